//! Every sink gets the same rows, which `geo` finds too.

use std::sync::Mutex;

use geo::Intersects;
use gridwright_core::arrow_array::cast::AsArray;
use gridwright_core::arrow_array::types::Int64Type;
use gridwright_core::{Batches, Error, Join, Progress, Query, Rect, Result, Scan, Search, Store};
use proptest::prelude::*;

use crate::shapes::*;
use crate::support::*;

const MIB: usize = 1 << 20;
const EXTENSIONS: [&str; 5] = ["parquet", "csv", "geojson", "arrow", "arrows"];

type Each<'a> = &'a (dyn Fn(&[u8]) -> Result<()> + Sync);

/// Without the header.
fn printed(print: impl FnOnce(Each)) -> Vec<String> {
    let text = Mutex::new(Vec::new());
    print(&|lines| {
        text.lock().unwrap().extend_from_slice(lines);
        Ok(())
    });
    sorted(String::from_utf8(text.into_inner().unwrap()).unwrap().lines().skip(1))
}

/// The first two columns, which are integers.
fn pulled(batches: Batches) -> Vec<String> {
    let mut rows = Vec::new();
    for batch in batches.map(Result::unwrap) {
        let [first, second] = [0, 1].map(|at| batch.column(at).as_primitive::<Int64Type>().iter());
        let text = |it: Option<i64>| it.map(|it| it.to_string()).unwrap_or_default();
        rows.extend(first.zip(second).map(|(a, b)| format!("{},{}", text(a), text(b))));
    }
    sorted(rows)
}

fn read_back(path: &str) -> Vec<String> {
    let scan = Scan::new(&Store::local(), path).select("a, b");
    printed(|each| _ = scan.print(&Progress::new(), each).unwrap())
}

/// The options of an index, or none for the raw input.
fn forms() -> impl Strategy<Value = Option<String>> {
    let formats = prop::sample::select(&["text", "csv", "parquet"][..]);
    let words = |(kind, format): (&str, &str)| match kind.contains("tree") && format == "csv" {
        true => format!("--format {format}"),
        false => format!("--format {format} --sindex {kind}"),
    };
    prop::option::weighted(0.8, (prop::sample::select(&KINDS[..]), formats).prop_map(words))
}

fn stored(scratch: &Scratch, name: &str, shapes: &Shapes, form: &Option<String>) -> String {
    // With so much padding, a side does not fit in 1 MiB.
    scratch.write(name, shapes.csv(2_500));
    let Some(form) = form else { return scratch.path(name) };
    let index = format!("{name}-index");
    scratch.index_into(name, &index, &format!("{form} --cells 5")).unwrap();
    scratch.path(&index)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_sink_has_the_rows_of_a_join(
        seed in 0..1000_u64,
        forms in [forms(), forms()],
        memory in prop::sample::select(&[MIB, MIB, 64 * MIB][..]),
        keeps_unmatched: bool,
    ) {
        let (left, right) = (Shapes::mixed(seed, 300, 60), Shapes::mixed(seed + 1, 280, 60));
        let mut expected = Vec::new();
        for id in 0..=left.0.len() {
            let meets = |other: &usize| left.0.get(id).is_some_and(|it| it.intersects(&right.0[*other]));
            let partners = Vec::from_iter((0..right.0.len()).filter(meets));
            expected.extend((partners.is_empty() && keeps_unmatched).then(|| format!("{id},")));
            expected.extend(partners.iter().map(|other| format!("{id},{other}")));
        }
        let (scratch, progress, expected) = (Scratch::new(), &Progress::new(), sorted(expected));
        let (left, right) = (stored(&scratch, "left", &left, &forms[0]), stored(&scratch, "right", &right, &forms[1]));
        let join = Join::new(&Store::local(), &left, &right).memory(memory).keep_unmatched(keeps_unmatched);
        let ids = join.clone().select("left.id, right.id");
        prop_assert!(printed(|each| _ = ids.print(progress, each).unwrap()) == expected);
        let join = join.select("left.id AS a, right.id AS b, left.pad, right.pad, left.wkt");
        prop_assert!(pulled(join.batches().unwrap()) == expected);
        for path in EXTENSIONS.map(|it| scratch.path(&format!("result.{it}"))) {
            prop_assert_eq!(join.write(&path, progress).unwrap().rows, expected.len() as u64);
            prop_assert!(read_back(&path) == expected, "{}", path);
        }
    }

    #[test]
    fn every_sink_has_the_rows_of_a_query(seed in 0..1000_u64, form in forms(), reach in 15.0..70.0) {
        let (shapes, window) = (Shapes::mixed(seed, 900, 60), geo::Rect::new((5.0, 5.0), (reach, reach)));
        let ids = (0..shapes.0.len()).filter(|&id| shapes.0[id].intersects(&window));
        let (scratch, progress, expected) = (Scratch::new(), &Progress::new(), sorted(ids.map(|id| format!("{id},{id}"))));
        let scan = Scan::new(&Store::local(), &stored(&scratch, "in", &shapes, &form));
        let scan = scan.matching(Query::window(Rect::new(5.0, 5.0, reach, reach)));
        prop_assert_eq!(scan.count(progress).unwrap(), expected.len() as u64);
        prop_assert!(printed(|each| _ = scan.clone().select("id, id").print(progress, each).unwrap()) == expected);
        let scan = scan.select("id AS a, id AS b, wkt, pad");
        prop_assert!(pulled(scan.batches().unwrap()) == expected);
        for path in EXTENSIONS.map(|it| scratch.path(&format!("result.{it}"))) {
            prop_assert_eq!(scan.write(&path, progress).unwrap(), expected.len() as u64);
            prop_assert!(read_back(&path) == expected, "{}", path);
        }
        let some = pulled(scan.limit(7).batches().unwrap());
        prop_assert!(some.len() == 7 && some.iter().all(|row| expected.contains(row)));
    }
}

#[test]
fn a_caller_who_stops_early_ends_a_join_that_would_take_days() {
    let scratch = Scratch::with(format!("x,y\n{}", "1,1\n".repeat(400_000)));
    let join = Join::new(&Store::local(), &scratch.path("in"), &scratch.path("in"));
    assert!(join.batches().unwrap().next().unwrap().unwrap().num_rows() > 0);
    let join = join.limit(10);
    assert_eq!(join.batches().unwrap().map(|it| it.unwrap().num_rows()).sum::<usize>(), 10);
    assert_eq!(join.count(&Progress::new()).unwrap().rows, 10);
}

#[test]
fn a_failure_is_the_last_item_of_the_batches() {
    let scratch = Scratch::with(format!("x,y\n{}", points(50_000).join("\n")));
    scratch.index("--format parquet --cells 2");
    let batches = Scan::new(&Store::local(), &scratch.path("out"));
    let file = scratch.path(&format!("out/{}", scratch.open().files()[1].name));
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[100] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    let mut items = Vec::from_iter(batches.batches().unwrap());
    assert!(matches!(items.pop(), Some(Err(Error::Io { path, .. })) if path == file));
    assert!(items.iter().all(Result::is_ok));
}

#[test]
fn threads_share_the_row_groups_of_one_file() {
    const ROWS: usize = 260_000;
    let lines =
        points(ROWS).into_iter().enumerate().map(|(id, point)| format!("{id},{id},{point}\n"));
    let scratch = Scratch::with(lines.fold("a,b,x,y\n".to_owned(), |all, line| all + &line));
    scratch.index_into("in", "out", "--format parquet --cells 1 --compress none").unwrap();
    assert!(scratch.open().files()[0].size > 16 * MIB as u64);
    let scan =
        Scan::new(&Store::local(), &scratch.path("out")).matching(Search::everything().threads(3));
    assert!(pulled(scan.batches().unwrap()) == sorted((0..ROWS).map(|id| format!("{id},{id}"))));
}
