//! A table's file that is cut off, or declares more than it has, is an error that names it.

use std::fs;

use crate::support::Shell;

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let shell = Shell::with_inputs();
    shell.ok("rm towns.prj");
    for (extension, input) in [
        ("parquet", "parquet"),
        ("gpkg", "gpkg"),
        ("fgb", "fgb"),
        ("arrow", "arrow"),
        ("arrows", "arrows"),
        ("shp", "shp"),
        ("shx", "shp"),
        ("dbf", "shp"),
    ] {
        let path = shell.path(&format!("towns.{extension}"));
        let whole = fs::read(&path).unwrap();
        // A .dbf ends in a byte that marks its end.
        for length in (0..16).map(|part| whole.len() * part / 16).chain([whole.len() - 2]) {
            fs::write(&path, &whole[..length]).unwrap();
            shell.fails(
                &format!("gridwright index towns.{input} no"),
                1,
                &format!("towns.{input}"),
            );
        }
        fs::write(&path, whole).unwrap();
        assert_eq!(shell.ok(&format!("gridwright query towns.{input} --count")).out, "3\n");
    }
}

#[test]
fn a_declared_size_is_not_allocated() {
    let shell = Shell::with_inputs();
    shell.ok("rm towns.prj");
    let features = fs::read(shell.path("towns.fgb")).unwrap();
    let shapes = fs::read(shell.path("towns.shp")).unwrap();
    for (name, whole) in [("towns.fgb", features), ("towns.shp", shapes)] {
        // The last record lies in these.
        for at in (0..whole.len() - 4).step_by(4).rev().take(60) {
            let mut damaged = whole.clone();
            damaged[at..at + 4].copy_from_slice(&[0x7f, 0xff, 0xff, 0x7f]);
            fs::write(shell.path(name), damaged).unwrap();
            let ran = shell.run(&format!("ulimit -d 500000; gridwright query {name} --threads 1"));
            assert!(
                ran.code == Some(0) || ran.code == Some(1) && ran.err.contains(name),
                "{name} at {at}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn a_table_must_be_a_plain_file() {
    let shell = Shell::with_inputs();
    for (name, title) in [("towns.gpkg", "a GeoPackage"), ("towns.fgb", "FlatGeobuf")] {
        shell.fails(&format!("gridwright index - no <{name}"), 1, &format!("it is {title}"));
        shell.fails(
            &format!("gzip -k {name}; gridwright index {name}.gz no"),
            1,
            &format!("it is {title}"),
        );
        assert_eq!(
            shell.ok(&format!("cp {name} nameless; gridwright query nameless --count")).out,
            "3\n"
        );
    }
}
