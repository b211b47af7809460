//! The Rust items that the released manual and rustdoc's examples show, used as they are there. If
//! this file stops compiling, so does a program that follows them. Nothing else belongs here.

use gridwright_core::{
    AppendOptions, Cell, CompactOptions, Condition, Distance, GridRecordWriter, Index,
    IndexOptions, Join, Progress, Query, Rect, Search, Shape, Sindex, Store, WriterOptions, append,
    compact, index,
};

use crate::support::Scratch;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn an_index_is_built_and_searched() -> Result<(), gridwright_core::Error> {
    let scratch = Scratch::with("name,lon,lat\nUlm,9.99,48.4\nOslo,10.75,59.91\n");
    let (store, dir) = (Store::local(), scratch.path("towns"));
    let options = IndexOptions::parse(["--sindex", "grid", "--cells", "2"])?;
    assert_eq!(index(&store, &[scratch.path("in")], &dir, &options, &Progress::new())?.indexed, 2);

    let (towns, south) = (Index::open(&store, &dir)?, Rect::new(5.0, 45.0, 15.0, 55.0));
    assert_eq!(towns.count(Query::window(south))?, 1);
    let near_munich = Search::within(11.58, 48.14, Distance::Metres(150_000.0));
    assert_eq!(towns.count_matches(&near_munich)?, 1);
    towns.query(Query::window(south), |lines| {
        assert_eq!(lines, b"Ulm,9.99,48.4\n");
        Ok(())
    })?;
    towns.search(&Search::nearest_on_sphere(5.32, 60.39, 1), |lines| {
        assert_eq!(lines, b"Oslo,10.75,59.91\n");
        Ok(())
    })
}

#[test]
fn an_index_is_appended_to_and_compacted() -> Outcome {
    let scratch = Scratch::with("lon,lat\n9.99,48.4\n");
    scratch.write("more", "lon,lat\n10.75,59.91\n");
    let (store, progress, dir) = (Store::local(), Progress::new(), scratch.path("stops"));
    index(&store, &[scratch.path("in")], &dir, &IndexOptions::default(), &progress)?;
    let once = AppendOptions::parse(["--id", "tuesday"])?;
    assert_eq!(append(&store, &[scratch.path("more")], &dir, &once, &progress)?.indexed, 1);
    assert!(!append(&store, &[scratch.path("more")], &dir, &once, &progress)?.is_committed);
    assert_eq!(compact(&store, &dir, &CompactOptions::default(), &progress)?.files_dropped, 2);
    Ok(())
}

#[test]
fn two_inputs_are_joined() -> Outcome {
    let scratch = Scratch::with("id,x,y\n1,2,2\n2,3,1\n3,9,9\n");
    scratch.write("zones", "zone,wkt\nA,\"POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))\"\n");
    let (store, progress) = (Store::local(), Progress::new());
    let join = Join::new(&store, &scratch.path("in"), &scratch.path("zones")).on(Condition::Within);
    assert_eq!(join.count(&progress)?.rows, 2);
    let (counts, _) = join.count_by("zone", &progress)?;
    assert_eq!(counts, b"zone,count\nA,2\n");
    let summary = join.keep_unmatched(true).write(&scratch.path("pairs.parquet"), &progress)?;
    assert_eq!((summary.rows, summary.unmatched), (3, 1));
    Ok(())
}

#[test]
fn a_writer_takes_routed_and_keyed_records() -> Outcome {
    let scratch = Scratch::new();
    let (dir, cells) = (scratch.path("out"), Cell::grid(Rect::new(0.0, 0.0, 10.0, 10.0), 2, 2)?);
    let options = WriterOptions::new(Sindex::Grid, cells);
    let mut writer = GridRecordWriter::create(&Store::local(), &dir, options)?;
    writer.write(Shape::text(b"1,2,home"))?;
    writer.write_to(4, Shape::text(b"7,8,work"))?;
    writer.close(|| Ok(()))?;
    assert_eq!(Index::open(&Store::local(), &dir)?.files().len(), 2);
    Ok(())
}

#[test]
fn distances_are_parsed() {
    assert_eq!("1.5 km".parse(), Ok(Distance::Metres(1500.0)));
    assert_eq!("0.01".parse(), Ok(Distance::Units(0.01)));
}
