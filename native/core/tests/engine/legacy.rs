//! Indexes that SpatialHadoop wrote.

use std::fs;

use geo::{Geometry, Intersects};
use gridwright_core::frontend::sample_of;
use gridwright_core::{Index, LayoutOptions, Query, Rect, Store};
use wkt::TryFromWkt;

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/spatialhadoop");

fn geometry(shape: &str, line: &str) -> Geometry {
    let numbers = || line.split(',').map(|it| it.parse().unwrap()).collect::<Vec<f64>>();
    match shape {
        "point" => geo::Point::new(numbers()[0], numbers()[1]).into(),
        "rect" => geo::Rect::new((numbers()[0], numbers()[1]), (numbers()[2], numbers()[3])).into(),
        _ => Geometry::try_from_wkt_str(line.split('\t').nth(1).unwrap()).unwrap(),
    }
}

#[test]
fn all_eight_verify_answer_as_a_scan_does_and_index_again() {
    let names = fs::read_dir(FIXTURES)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = sorted(names.filter(|name| name.starts_with("2.")));
    assert_eq!(names.len(), 8);
    for name in names {
        let (shape, input) = match name.split('-').nth(1).unwrap() {
            "points" => ("point", "points.csv"),
            "rects" => ("rect", "rects.csv"),
            _ => ("osm", "osm.tsv"),
        };
        let text = fs::read_to_string(format!("{FIXTURES}/inputs/{input}")).unwrap();
        let records: Vec<_> = text.lines().map(|line| (line, geometry(shape, line))).collect();
        let dir = format!("{FIXTURES}/{name}");
        let index = Index::open_with(
            &Store::local(),
            &dir,
            &LayoutOptions::parse(["--shape", shape]).unwrap(),
        )
        .unwrap();
        assert!(index.verify().unwrap().is_empty(), "{name}");
        assert!(!sample_of(index.snapshot(), 100, None).unwrap().is_empty());

        let mut random = fastrand::Rng::with_seed(3);
        let anywhere = (0..40).map(|_| {
            let (x, y) = (random.f64() * 260.0 - 100.0, random.f64() * 140.0 - 70.0);
            Rect::new(x, y, x + random.f64() * 90.0, y + random.f64() * 50.0)
        });
        let on_edges = index.files().iter().flat_map(|file| {
            let Rect { x1, y1, x2, y2 } = file.bounds;
            [
                file.bounds,
                Rect::new(x2, y1, x2, y2),
                Rect::new(x1, y2, x2, y2 + 9.0),
                Rect::new(x1 - 9.0, y1, x1, y2),
            ]
        });
        for window in anywhere.chain(on_edges) {
            let area = geo::Rect::new((window.x1, window.y1), (window.x2, window.y2));
            let expected = records
                .iter()
                .filter(|(_, geometry)| geometry.intersects(&area))
                .map(|(line, _)| *line);
            assert_eq!(matches(&index, Query::window(window)), sorted(expected), "{name} {window}");
        }

        let scratch = Scratch::new();
        scratch.index_into(&dir, "out", &format!("--shape {shape} --cells 3")).unwrap();
        assert_eq!(scratch.records(), sorted(text.lines()), "{name}");
    }
}
