//! Every condition against all pairs, by `geo`, with one side held and with the cells paired.

use std::sync::Mutex;

use geo::{Geometry, Relate};
use gridwright_core::{AppendOptions, Condition, Distance, Join, Progress, Store, append};

use crate::faults::calls_of;
use crate::shapes::*;
use crate::support::*;

const MIB: usize = 1 << 20;
/// With this, neither side fits in 1 MiB.
const PADDING: usize = 2_000;

/// The left id, and the right one.
type Row = (usize, Option<usize>);

fn join(scratch: &Scratch, left: &str, right: &str) -> Join {
    Join::new(&Store::local(), &scratch.path(left), &scratch.path(right))
}

fn printed(join: &Join) -> Vec<String> {
    let text = Mutex::new(Vec::new());
    let add = |lines: &[u8]| {
        text.lock().unwrap().extend_from_slice(lines);
        Ok(())
    };
    let summary = join.print(&Progress::new(), add).unwrap();
    assert_eq!(summary.without_geometry, [1, 1]);
    let text = String::from_utf8(text.into_inner().unwrap()).unwrap();
    assert_eq!(summary.rows + 1, text.lines().count() as u64);
    text.lines().skip(1).map(Into::into).collect()
}

/// By the left id, and otherwise as they came.
fn rows(join: &Join) -> Vec<Row> {
    let row = |line: &String| {
        let right = line.split_once("\",").and_then(|(_, it)| it.split(',').next()?.parse().ok());
        (line.split(',').next().unwrap().parse().unwrap(), right)
    };
    let mut rows: Vec<Row> = printed(join).iter().map(row).collect();
    rows.sort_by_key(|row| row.0);
    rows
}

fn all_pairs(
    left: &Shapes,
    right: &Shapes,
    passes: impl Fn(&Geometry, &Geometry) -> bool,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for (id, own) in left.0.iter().enumerate() {
        let partners = right.0.iter().enumerate().filter(|(_, other)| passes(own, other));
        rows.extend(partners.map(|(other, _)| (id, Some(other))));
    }
    assert!(rows.len() > 20);
    rows
}

fn with_unmatched(mut rows: Vec<Row>, left: &Shapes) -> Vec<Row> {
    let unmatched = (0..=left.0.len()).filter(|&id| rows.iter().all(|row| row.0 != id));
    rows.extend(unmatched.map(|id| (id, None)).collect::<Vec<_>>());
    rows.sort_unstable();
    rows
}

/// Raw input, and every kind and format, on the left and on the right.
fn pairs_of_sides(scratch: &Scratch) -> Vec<[String; 2]> {
    let others =
        ["--format parquet", "--format parquet --sindex grid", "--format csv --sindex str+"];
    let forms: Vec<String> =
        KINDS.iter().map(|it| format!("--sindex {it}")).chain(others.map(Into::into)).collect();
    let names = |side: &str, cells: usize| {
        let build = |(at, form)| {
            let name = format!("{side}-{at}");
            scratch.index_into(side, &name, &format!("{form} --cells {cells}")).unwrap();
            name
        };
        forms.iter().enumerate().map(build).chain([side.into()]).collect::<Vec<String>>()
    };
    let (left, right) = (names("left", 2), names("right", 7));
    let count = left.len();
    let places = (0..count).flat_map(|at| [(at, at), (at, (at * 4 + 1) % count)]);
    places.map(|(own, other)| [left[own].clone(), right[other].clone()]).collect()
}

fn sides(left: &Shapes, right: &Shapes) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("left", left.csv(PADDING));
    scratch.write("right", right.csv(PADDING));
    scratch
}

#[track_caller]
fn assert_nearest(join: &Join, left: &Shapes, distances: &[Vec<f64>], count: usize) -> Vec<Row> {
    let rows = rows(&join.clone().keep_unmatched(true));
    let by_record: Vec<&[Row]> = rows.chunk_by(|a, b| a.0 == b.0).collect();
    assert_eq!(by_record[left.0.len()..], [[(left.0.len(), None)]]);
    for (rows, distances) in by_record.iter().zip(distances) {
        let found: Vec<usize> = rows.iter().map(|row| row.1.unwrap()).collect();
        assert!(are_nearest(&found, distances, count), "{rows:?}");
    }
    rows
}

fn distances(
    left: &Shapes,
    right: &Shapes,
    distance: fn(&Geometry, &Geometry) -> f64,
) -> Vec<Vec<f64>> {
    left.0.iter().map(|own| right.0.iter().map(|it| distance(own, it)).collect()).collect()
}

#[test]
fn each_pair_comes_once_whatever_the_kinds_and_the_memory() {
    let (left, right) = (Shapes::mixed(1, 380, 60), Shapes::mixed(2, 340, 60));
    let relates = |passes: fn(&geo::relate::IntersectionMatrix) -> bool| {
        all_pairs(&left, &right, |a, b| boxes_meet(a, b) && passes(&a.relate(b)))
    };
    let cases = [
        (Condition::Intersects, relates(|it| it.is_intersects())),
        (Condition::Within, relates(|it| it.is_within())),
        (Condition::Contains, relates(|it| it.is_contains())),
        (
            Condition::Distance(Distance::Units(1.25)),
            all_pairs(&left, &right, |a, b| in_the_plane(a, b) <= 1.25),
        ),
    ];
    let scratch = sides(&left, &right);
    for (turn, [own, other]) in pairs_of_sides(&scratch).iter().enumerate() {
        for (number, (condition, pairs)) in cases.iter().enumerate() {
            // Each pair of kinds meets every condition, and each condition every mix of these.
            let mix = turn + number;
            let (memory, keeps) = (if mix % 4 == 0 { 64 * MIB } else { MIB }, mix % 3 == 0);
            let join =
                join(&scratch, own, other).on(*condition).memory(memory).keep_unmatched(keeps);
            let expected = if keeps { with_unmatched(pairs.clone(), &left) } else { pairs.clone() };
            let mut found = rows(&join);
            found.sort_unstable();
            assert!(found == expected, "{own} {other} {condition:?} {memory} {keeps}");
            assert_eq!(join.count(&Progress::new()).unwrap().rows, expected.len() as u64);
        }
    }
}

#[test]
fn nearest_is_the_same_whatever_the_kinds_and_the_memory() {
    let (left, right) = (Shapes::mixed(3, 200, 90), Shapes::mixed(4, 340, 60));
    let (scratch, distances) = (sides(&left, &right), distances(&left, &right, in_the_plane));
    for [own, other] in pairs_of_sides(&scratch).iter().skip(1).step_by(2) {
        let join = join(&scratch, own, other).on(Condition::Nearest(3));
        let held = assert_nearest(&join, &left, &distances, 3);
        assert!(held == assert_nearest(&join.memory(MIB), &left, &distances, 3), "{own} {other}");
    }
    for memory in [MIB, 64 * MIB] {
        scratch.write("few", Shapes(left.0[..3].to_vec()).csv(0));
        let join = join(&scratch, "few", "right").on(Condition::Nearest(usize::MAX)).memory(memory);
        assert_eq!(rows(&join).len(), 3 * right.0.len());
    }
}

#[test]
fn distances_on_the_sphere_reach_across_the_date_line_and_the_poles() {
    let (left, right) = (Shapes::on_the_globe(5, 340), Shapes::on_the_globe(6, 380));
    let (scratch, distances) = (sides(&left, &right), distances(&left, &right, on_the_sphere));
    let expected = all_pairs(&left, &right, |a, b| on_the_sphere(a, b) <= 9e4);
    scratch.index_into("right", "grid", "--sindex grid --cells 16").unwrap();
    for (other, memory) in [("right", MIB), ("grid", MIB), ("grid", 64 * MIB)] {
        let join = join(&scratch, "left", other).memory(memory);
        let mut found = rows(&join.clone().on(Condition::Distance(Distance::Metres(9e4))));
        found.sort_unstable();
        assert!(found == expected, "{other} {memory}");
        assert_nearest(&join.on(Condition::NearestOnSphere(2)), &left, &distances, 2);
    }
}

#[test]
fn sides_too_large_even_to_count_are_partitioned() {
    let lattice = (0..150 * 150).map(|id| format!("{id},{},{}\n", id % 150, id / 150));
    let scratch = Scratch::with(lattice.fold("id,x,y\n".to_owned(), |all, line| all + &line));
    scratch.index_into("in", "one-cell", "--format parquet --cells 1").unwrap();
    scratch.index_into("in", "heap", "--format parquet --sindex heap").unwrap();
    for (left, right) in [("in", "in"), ("one-cell", "one-cell"), ("heap", "in")] {
        let join = join(&scratch, left, right).memory(MIB);
        let neighbours = join.clone().on(Condition::Distance(Distance::Units(1.0)));
        assert_eq!(neighbours.count(&Progress::new()).unwrap().rows, 150 * 150 + 4 * 149 * 150);
        let (counts, _) =
            join.on(Condition::Nearest(1)).count_by("id_right", &Progress::new()).unwrap();
        let counts = String::from_utf8(counts).unwrap();
        assert_eq!(counts.lines().filter(|line| line.ends_with(",1")).count(), 150 * 150);
    }
}

#[test]
fn the_work_of_a_join_of_indexes_grows_with_their_appends_and_not_with_the_square() {
    let (records, progress) = (points(25_000), &Progress::new());
    let scratch = Scratch::with(records[..23_000].join("\n"));
    scratch.index("--format parquet --cells 2");
    let dir = scratch.path("out");
    let calls_after = |appended: &[String], rows: u64| {
        for some in appended.chunks(20) {
            scratch.write("more", some.join("\n"));
            append(
                &Store::local().without_sync(),
                &[scratch.path("more")],
                &dir,
                &AppendOptions::default(),
                progress,
            )
            .unwrap();
        }
        calls_of(|store| {
            assert_eq!(
                Join::new(store, &dir, &dir).memory(MIB).threads(2).count(progress).unwrap().rows,
                rows
            )
        })
    };
    let (after_25, after_100) =
        (calls_after(&records[23_000..23_500], 23_500), calls_after(&records[23_500..], 25_000));
    assert!(after_100 < 7 * after_25, "{after_25} {after_100}");
}
