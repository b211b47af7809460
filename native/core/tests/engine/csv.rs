//! `--format csv`: files that other tools read as they are.

use std::fs;

use gridwright_core::frontend::sample_of;
use gridwright_core::{Query, Rect};

use crate::support::*;

const TOWNS: &str =
    "Towns\nname,lon,lat\n\"Ulm, Donau\",9.99,48.4\nAtlantis,,\nLima,-77.04,-12.05\nTypo,1x,2\n";

fn visible(scratch: &Scratch) -> Vec<String> {
    scratch.names("out").into_iter().filter(|name| !name.starts_with(['_', '.'])).collect()
}

#[test]
fn every_well_formed_row_is_in_a_visible_file_under_the_header() {
    let scratch = Scratch::with(TOWNS);
    let summary = scratch.index("--format csv --cells 2 --skip-bad");
    assert_eq!((summary.indexed, summary.skipped), (2, 2));
    assert_mentions(&summary.to_string(), &["1 in unplaced, 1 in _skipped"]);
    assert_eq!(visible(&scratch), ["data_00001.csv", "data_00002.csv", "unplaced.csv"]);
    assert_eq!(scratch.read("out/data_00001.csv"), "name,lon,lat\nLima,-77.04,-12.05\n");
    assert_eq!(scratch.read("out/unplaced.csv"), "name,lon,lat\nAtlantis,,\n");
    assert_eq!(scratch.read("out/_skipped"), "Typo,1x,2\n");
    assert_eq!(scratch.records(), ["\"Ulm, Donau\",9.99,48.4", "Lima,-77.04,-12.05"]);
    // The first release would take the header for a record, so it must refuse the index.
    assert!(scratch.read("out/_gridwright.json").starts_with("{\"format\":2,"));
}

#[test]
fn the_extension_follows_the_input() {
    for (input, words, name) in [
        ("1,2\n", "", "data_00001.csv"),
        ("x;y\n1;2\n", "--compress gzip", "data_00001.csv.gz"),
        ("id\twkt\n1\tPOINT(1 2)\n", "", "data_00001.tsv"),
        ("[{\"type\":\"Point\",\"coordinates\":[1,2]}]", "", "data_00001.geojsonl"),
    ] {
        let scratch = Scratch::with(input);
        scratch.index(&format!("--format csv {words}"));
        assert_eq!(visible(&scratch), [name]);
        assert_eq!(scratch.records().len(), 1);
    }
}

#[test]
fn it_holds_and_answers_as_text_does() {
    let boxes = points(3_000).into_iter().map(|it| format!("{it},100,100"));
    let scratch = Scratch::with(format!("x1,y1,x2,y2\n{}\n", boxes.collect::<Vec<_>>().join("\n")));
    let window = Query::window(Rect::new(20.0, 20.0, 40.0, 30.0));
    for kind in KINDS.into_iter().filter(|kind| !["rtree", "r+tree"].contains(kind)) {
        // More cells than open encoders, so some compressed files wait in a spill.
        for codec in ["none", "gzip"] {
            let [text, csv] = ["text", "csv"].map(|format| {
                scratch.index(&format!(
                    "--format {format} --sindex {kind} --cells 6 --compress {codec}"
                ));
                let files: Vec<_> = scratch
                    .open()
                    .files()
                    .iter()
                    .map(|it| (it.bounds, it.records, it.size))
                    .collect();
                (
                    files,
                    matches(&scratch.open(), window),
                    sample_of(scratch.open().snapshot(), 50, None).unwrap().len(),
                )
            });
            assert_eq!((&text.0, &text.1), (&csv.0, &csv.1), "{kind} {codec}");
            assert!(!csv.1.is_empty() && csv.2 > 0);
        }
    }
}

#[test]
fn an_index_changes_format_and_keeps_what_it_set_aside() {
    let scratch = Scratch::with(TOWNS);
    scratch.index_into("in", "text", "--skip-bad").unwrap();
    scratch.index_into("text", "csv", "--format csv --compress zstd").unwrap();
    assert_eq!(scratch.read("csv/_skipped"), "Typo,1x,2\n");
    scratch.index_into("csv", "out", "--format csv").unwrap();
    assert_eq!(scratch.read("out/unplaced.csv"), "name,lon,lat\nAtlantis,,\n");
    scratch.index_into("csv", "out", "").unwrap();
    assert_eq!(sorted(scratch.read("out/_skipped").lines()), ["Atlantis,,", "Typo,1x,2"]);
    assert_eq!(scratch.read("out/data_00001"), scratch.read("text/data_00001"));
}

#[test]
fn kinds_with_trees_are_wrong_usage() {
    for (kind, instead) in [("rtree", "--sindex str,"), ("r+tree", "--sindex str+")] {
        let refusal =
            Scratch::with("1,2").index_into("in", "out", &format!("--format csv --sindex {kind}"));
        let refusal = refusal.unwrap_err();
        assert!(
            matches!(refusal, gridwright_core::Error::Usage(_))
                && refusal.to_string().contains(instead)
        );
    }
}

#[test]
fn verify_covers_the_header_and_the_unplaced_rows() {
    for (name, from, to, problem) in [
        ("data_00001.csv", "name", "NAME", "header"),
        ("unplaced.csv", "name", "NAME", "header"),
        ("unplaced.csv", "Atlantis,,", "Atlant,1,2", "belongs elsewhere"),
        ("unplaced.csv", "Atlantis,,\n", "", "bytes"),
        ("unplaced.csv", "name,lon,lat\nAtlantis,,\n", "", "missing"),
    ] {
        let (scratch, path) = (Scratch::with(TOWNS), format!("out/{name}"));
        scratch.index("--format csv --skip-bad --no-checksums");
        match scratch.read(&path).replace(from, to) {
            nothing if nothing.is_empty() => fs::remove_file(scratch.path(&path)).unwrap(),
            changed => scratch.write(&path, changed),
        }
        assert_mentions(&scratch.problems(), &[name, problem]);
    }
}
