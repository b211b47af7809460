//! `--format parquet`, by our own reader. `integration-tests/peers` has the other readers.

use std::fs;

use gridwright_core::{Index, Query, Rect, Store};

use crate::support::*;

const TOWNS: &str = "name,zip,lon,lat\n\"Ulm, Donau\",089,9.99,48.4\nAtlantis,1,,\nTypo,2,1x,2\n";

/// Boxes, with their lines, of which some reach over many cells.
fn boxes(count: usize) -> (Vec<Rect>, String) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut number = |limit: u32| f64::from(random.u32(..limit));
    let rect = |_| {
        let (x, y) = (number(1000), number(1000));
        Rect::new(x, y, x + number(90), y + number(90))
    };
    let boxes: Vec<Rect> = (0..count).map(rect).collect();
    let lines = boxes.iter().enumerate().map(|(id, it)| format!("{id},{it}\n"));
    (boxes.clone(), lines.fold("id,xmin,ymin,xmax,ymax\n".into(), |all, line| all + &line))
}

fn ids(index: &Index, query: Query) -> Vec<String> {
    sorted(matches(index, query).iter().map(|line| line.split(',').next().unwrap()))
}

#[test]
fn every_kind_answers_as_a_scan_does() {
    let (boxes, text) = boxes(3_000);
    let scratch = Scratch::with(text);
    for kind in KINDS {
        scratch.index(&format!("--format parquet --sindex {kind} --cells 9"));
        for window in [Rect::new(300.0, 300.0, 520.0, 400.0), Rect::point(500.0, 500.0)] {
            let inside = (0..boxes.len()).filter(|&id| meets(&boxes[id], &window));
            let expected = sorted(inside.map(|id| id.to_string()));
            assert_eq!(ids(&scratch.open(), Query::window(window)), expected, "{kind}");
            assert_eq!(scratch.open().count(Query::window(window)).unwrap(), expected.len() as u64);
        }
        assert_eq!(scratch.records().len(), boxes.len(), "{kind}");
        assert!(!["rtree", "r+tree"].contains(&&*scratch.open().sindex().to_string()));
    }
}

#[test]
fn a_cell_larger_than_memory_is_one_file_with_the_same_rows() {
    let (boxes, text) = boxes(20_000);
    let scratch = Scratch::with(text + &format!("{},1,1,2,2\n", "long".repeat(300_000)));
    let rows = ["1m", "64m"].map(|memory| {
        scratch.index(&format!("--format parquet --cells 1 --memory {memory}"));
        assert_eq!(scratch.open().files().len(), 1);
        scratch.records()
    });
    assert_eq!(rows[0].len(), boxes.len() + 1);
    assert!(rows[0] == rows[1]);
}

#[test]
fn rows_that_are_set_aside_pass_from_format_to_format() {
    let scratch = Scratch::with(TOWNS);
    scratch.index("--format parquet --skip-bad");
    assert_eq!(scratch.records(), ["\"Ulm, Donau\",089,9.99,48.4,\"POINT (9.99 48.4)\""]);
    assert!(scratch.names("out").contains(&"unplaced.parquet".into()));
    assert!(scratch.read("out/_gridwright.json").starts_with("{\"format\":3,"));
    for (input, format) in [("out", "parquet"), ("parquet", "csv")] {
        let summary = scratch.index_into(input, format, &format!("--format {format}")).unwrap();
        assert_eq!((summary.indexed, summary.skipped), (1, 2));
        assert_eq!(scratch.read(&format!("{format}/_skipped")), "Typo,2,1x,2\n");
    }
    assert_eq!(scratch.read("csv/unplaced.csv"), "name,zip,lon,lat,geometry\nAtlantis,1,,,\n");
}

#[test]
fn a_crs_is_never_guessed() {
    for (input, words, crs) in [
        ("lon,lat\n1,2\n", "", "OGC:CRS84"),
        ("x,y\n1,2\n", "", "unknown"),
        ("lon,lat\n1,2\n", "--x lat --y lon", "unknown"),
        ("lon,lat\n1,2\n", "--crs unknown", "unknown"),
        ("lon,lat\n1,2\n", "--crs 4269", "EPSG:4269"),
        ("SRID=3857;POINT(1 2)\n", "", "EPSG:3857"),
    ] {
        let scratch = Scratch::with(input);
        scratch.index(&format!("--format parquet {words}"));
        assert_mentions(
            &scratch.open().snapshot().describe_layout().unwrap(),
            &[&format!("CRS {crs}")],
        );
    }
    let mixed = Scratch::with("SRID=3857;POINT(1 2)\nSRID=4326;POINT(1 2)\n");
    assert_mentions(&mixed.refusal("--format parquet"), &["SRID 4326, and the input has 3857"]);
}

#[test]
fn a_damaged_file_is_named_whichever_byte_it_is() {
    let scratch = Scratch::with(boxes(20).1);
    scratch.index("--format parquet --compress snappy");
    let whole = fs::read(scratch.path("out/data_00001.parquet")).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..300 {
        let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
        match round % 3 {
            0 => bytes.truncate(at),
            1 => bytes[at] = random.u8(..),
            _ => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xfe),
        }
        scratch.write("damaged.parquet", &bytes);
        match scratch.index_into("damaged.parquet", "again", "--threads 1") {
            Ok(summary) => assert_eq!(summary.indexed + summary.skipped, 20, "byte {at}"),
            Err(error) => assert_mentions(&error.to_string(), &["damaged.parquet"]),
        }
    }
}

#[test]
fn verify_finds_a_file_that_is_cut_or_exchanged() {
    let scratch = Scratch::with("x,y\n1,1\n2,2\n");
    scratch.index("--format parquet --cells 2 --compress none --no-checksums");
    let [first, second] = [1, 2].map(|cell| scratch.path(&format!("out/data_0000{cell}.parquet")));
    fs::copy(&first, &second).unwrap();
    assert_mentions(&scratch.problems(), &["data_00002.parquet", "outside the file's box"]);
    fs::write(&first, &fs::read(&second).unwrap()[..100]).unwrap();
    let index = Index::open(&Store::local(), &scratch.path("out")).unwrap();
    assert_mentions(&index.count(Query::all()).unwrap_err().to_string(), &["data_00001.parquet"]);
}
