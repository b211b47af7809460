//! Damage to an index is found, and named.

use std::fs;

use gridwright_core::{Query, Rect};

use crate::support::*;

/// Without checksums, as in the first release, the records themselves must show the damage.
fn damaged(words: &str, damage: impl Fn(&Scratch)) -> String {
    let scratch = Scratch::with("1,1,2,2,a\n4,4,6,6,b\n7,7,8,8,c\n9,9,9,9,d\n,,,,e\n");
    scratch.index(&format!("--shape rect --cells 4 --mbr 0,0,10,10 --no-checksums {words}"));
    damage(&scratch);
    scratch.problems()
}

fn edit(name: &'static str, from: &'static str, to: &'static str) -> impl Fn(&Scratch) {
    move |scratch| scratch.write(name, scratch.read(name).replace(from, to))
}

#[test]
fn missing_truncated_added_and_altered_files_are_named() {
    let remove =
        |name: &'static str| move |scratch: &Scratch| fs::remove_file(scratch.path(name)).unwrap();
    assert_mentions(&damaged("", remove("out/data_00002")), &["data_00002", "missing"]);
    assert_mentions(&damaged("", remove("out/_skipped")), &["_skipped"]);
    assert_mentions(&damaged("", edit("out/data_00001", "a\n", "")), &["data_00001", "bytes"]);
    assert_mentions(
        &damaged("", |scratch| scratch.write("out/extra", "1,1,1,1\n")),
        &["extra", "not in the master"],
    );
    assert_mentions(&damaged("", edit("out/data_00001", "2,2", "2,9")), &["data_00001", "outside"]);
    assert_mentions(
        &damaged("--sindex grid", edit("out/data_00001", "1,1,2,2", "6,6,7,7")),
        &["data_00001", "outside"],
    );
}

#[test]
fn a_replica_that_differs_or_is_due_is_found() {
    assert_mentions(
        &damaged("--sindex grid", edit("out/data_00002", ",b", ",B")),
        &["data_00002", "differ"],
    );
    assert_mentions(
        &damaged("--sindex grid", edit("out/data_00001", "1,1,2,2", "1,1,7,2")),
        &["data_00001", "differ"],
    );
}

#[test]
fn a_master_may_not_reach_outside_its_directory_or_lose_lines() {
    for name in ["../in", "/etc/hostname", "hdfs://elsewhere/x", ".."] {
        assert_mentions(
            &damaged("", edit("out/_master.str", "data_00001", name)),
            &["outside the index's directory"],
        );
    }
    assert_mentions(&damaged("", |scratch| scratch.write("out/_master.str", "")), &["lost lines"]);
    assert_mentions(
        &damaged("", edit("out/_gridwright.json", "\"format\":1", "\"format\":99")),
        &["upgrade"],
    );
}

#[test]
fn a_damaged_tree_is_an_error() {
    let scratch = Scratch::with(points(2_000).join("\n"));
    scratch.index("--sindex rtree");
    let whole = fs::read(scratch.path("out/data_00001.rtree")).unwrap();
    let (signature, size, height, degree, first_child) = (0, 8, 12, 16, 60);
    for offset in [signature, size, height, degree, first_child] {
        for value in [0, 1, 30, i32::MAX, -1] {
            let mut bytes = whole.clone();
            bytes[offset..offset + 4].copy_from_slice(&value.to_be_bytes());
            scratch.write("out/data_00001.rtree", bytes);
            assert_mentions(&scratch.problems(), &["data_00001.rtree"]);
            assert!(
                scratch.open().count(Query::window(Rect::new(0.0, 0.0, 9.0, 9.0))).is_err(),
                "{offset} {value}"
            );
        }
    }
}

#[test]
fn an_earlier_reading_does_not_vouch_for_a_file() {
    let scratch = Scratch::with(points(20_000).join("\n"));
    scratch.index("--format parquet --cells 1");
    let index = scratch.open();
    assert!(index.verify().unwrap().is_empty());
    let path = scratch.path(&format!("out/{}", index.files()[0].name));
    let bytes = std::fs::read(&path).unwrap();
    for at in (0..bytes.len()).step_by(30_000) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        std::fs::write(&path, damaged).unwrap();
        assert!(!index.verify().unwrap().is_empty(), "byte {at}");
    }
}
