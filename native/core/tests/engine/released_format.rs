//! What released versions wrote still opens, and this version writes what they can read.

use std::fs;

use geo::{Geometry, Intersects};
use gridwright_core::{Index, Query, Rect, Store};
use serde_json::Value;
use wkt::TryFromWkt;

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

fn read(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

/// The index's name, its input and its options.
fn builds() -> Vec<[String; 3]> {
    let fields = |line: &str| line.splitn(3, ' ').map(String::from).collect::<Vec<_>>().try_into();
    read("builds.txt").lines().map(|line| fields(line).unwrap()).collect()
}

/// `None` for a header, and for a row that cannot be placed.
fn geometry(input: &str, line: &str) -> Option<Geometry> {
    Some(match input {
        "boxes.csv" => {
            let edge = |column| line.split(',').nth(column)?.parse::<f64>().ok();
            geo::Rect::new((edge(0)?, edge(1)?), (edge(2)?, edge(3)?)).into()
        }
        "towns.csv" => {
            let from_end = |column| line.rsplit(';').nth(column)?.replace(',', ".").parse().ok();
            geo::Point::new(from_end(0)?, from_end(1)?).into()
        }
        "shapes.tsv" => Geometry::try_from_wkt_str(line.split('\t').nth(1)?).unwrap(),
        _ => {
            let feature: Value = serde_json::from_str(line).unwrap();
            let axis = |axis: usize| feature["geometry"]["coordinates"][axis].as_f64();
            geo::Point::new(axis(0)?, axis(1)?).into()
        }
    })
}

#[test]
fn every_released_index_verifies_and_gives_its_exact_records() {
    let mut indexes: Vec<_> = builds().into_iter().map(|[name, input, _]| (name, input)).collect();
    indexes.push(("jar-job".into(), "towns.csv".into()));
    indexes.push(("user-job".into(), "boxes.csv".into()));
    assert_eq!(indexes.len(), fs::read_dir(format!("{FIXTURES}/indexes")).unwrap().count());
    assert!(KINDS.iter().all(|kind| indexes.iter().any(|(name, _)| name == kind)));

    for (name, input) in indexes {
        let (dir, text) = (format!("{FIXTURES}/indexes/{name}"), read(&format!("inputs/{input}")));
        let records: Vec<_> =
            text.lines().filter_map(|line| Some((line, geometry(&input, line)?))).collect();
        let all = sorted(records.iter().map(|(line, _)| *line));
        let index = Index::open(&Store::local(), &dir).unwrap();
        assert!(index.verify().unwrap().is_empty(), "{name}");
        assert_eq!(matches(&index, Query::all()), all, "{name}");
        let has_header = input.ends_with(".csv") && name != "user-job";
        assert_eq!(index.header(), text.lines().next().filter(|_| has_header).map(str::as_bytes));

        for corner in [0.0, 20.0, 44.0, 47.25, 70.0] {
            let area = geo::Rect::new((corner, 30.0), (corner + 25.0, 54.5));
            let inside = records.iter().filter(|(_, geometry)| geometry.intersects(&area));
            let window = Query::window(Rect::new(corner, 30.0, corner + 25.0, 54.5));
            assert_eq!(matches(&index, window), sorted(inside.map(|(line, _)| *line)), "{name}");
        }

        let scratch = Scratch::new();
        let summary = scratch.index_into(&dir, "out", "").unwrap();
        assert_eq!(scratch.records(), all, "{name}");
        assert_eq!(summary.skipped, if input == "towns.csv" { 2 } else { 0 }, "{name}");
    }
}

/// Later versions may add keys, which earlier ones ignore.
fn has_every_field(written: &Value, released: &Value) -> bool {
    match (written, released) {
        (Value::Object(written), Value::Object(released)) => released
            .iter()
            .all(|(key, value)| written.get(key).is_some_and(|it| has_every_field(it, value))),
        (Value::Array(written), Value::Array(released)) => {
            written.len() == released.len()
                && written.iter().zip(released).all(|(a, b)| has_every_field(a, b))
        }
        _ => written == released,
    }
}

#[test]
fn a_text_build_writes_the_released_files() {
    for [name, input, words] in builds() {
        let (scratch, released) = (Scratch::new(), format!("{FIXTURES}/indexes/{name}"));
        // Some of the inputs have latitudes beyond 90.
        let anywhere = format!("{words} --valid=-999,-999,999,999");
        scratch.index_into(&format!("{FIXTURES}/inputs/{input}"), "out", &anywhere).unwrap();
        let mut names = scratch.names("out");
        // Readers of earlier releases pass over these, as they do over any hidden name.
        names.retain(|name| name != "_inputs.json" && name != "_checksums");
        assert_eq!(names, scratch.names(&released), "{name}");
        for file in names {
            let [ours, theirs] = [scratch.path("out"), released.clone()]
                .map(|dir| fs::read(format!("{dir}/{file}")).unwrap());
            if file.ends_with(".json") {
                let [ours, theirs] = [ours, theirs].map(|it| serde_json::from_slice(&it).unwrap());
                assert!(has_every_field(&ours, &theirs), "{ours} lacks a part of {theirs}");
            } else if file.starts_with('_') || !words.contains("--compress") {
                // A codec's bytes may change with its library.
                assert!(ours == theirs, "{name}/{file}");
            }
        }
    }
}

#[test]
fn a_released_plan_or_index_gives_its_cells_again() {
    for (plan, kind) in
        [("plan.json", "str+"), ("curve-plan.json", "hilbert"), ("indexes/zcurve", "zcurve")]
    {
        let scratch = Scratch::with(read("inputs/boxes.csv"));
        scratch.index(&format!("--plan {FIXTURES}/{plan}"));
        assert_eq!(
            scratch.read(&format!("out/_master.{kind}")),
            read(&format!("indexes/{kind}/_master.{kind}"))
        );
    }
}
