//! A run that fails leaves no draft and no rows for other tools, and costs nothing that was there.

use std::io::Write;

use crate::support::Shell;

#[test]
fn ctrl_c_stops_an_export_and_leaves_no_draft() {
    let shell = Shell::with_points(200_000);
    shell.ok("mkdir results tmp; gridwright index in out --format parquet");
    for (command, moment) in [
        ("query out --output results/o.geojson", "results -type f"),
        ("join out out --output results/o.parquet", "results -mindepth 1"),
        ("join - out --output results/o.csv", "tmp -mindepth 1"),
    ] {
        let mut run = shell.start(&format!("env TMPDIR=tmp gridwright {command} --threads 1"));
        let _silent_producer = run.stdin.take();
        shell.await_path(&mut run, moment);
        shell.ok(&format!("kill -INT {}", run.id()));
        assert_eq!(run.wait().unwrap().code(), Some(130), "{command}");
        assert_eq!(shell.ok("find results tmp -mindepth 1").out, "", "{command}");
    }
}

#[test]
fn a_full_disk_leaves_no_draft_and_no_rows() {
    let shell = Shell::with_points(9_000);
    shell.ok("mkdir results; head -3 in > few; gridwright index few out; gridwright index in all");
    let full = "trap '' XFSZ; ulimit -f 400; gridwright";
    shell.fails(&format!("{full} query all --output results/o.geojson"), 1, "File too large");
    shell.fails(&format!("{} append in out", full.replace("400", "50")), 1, "File too large");
    assert_eq!(
        shell.ok("find results out/_staging -mindepth 1; ls out | grep data_").out,
        "data_00001\n"
    );
}

#[test]
fn an_export_spares_a_file_that_was_made_meanwhile() {
    for (flag, content) in [("", "precious"), ("", ""), ("--overwrite", "a,b")] {
        let shell = Shell::with_points(10);
        let mut run = shell.start(&format!("gridwright join - in --output o.csv {flag}"));
        shell.await_path(&mut run, ". -name '.o.csv.*'");
        shell.ok(&format!("printf '{content}' > o.csv"));
        run.stdin.take().unwrap().write_all(b"1,2\n").unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(1));
        assert_eq!((&*shell.ok("cat o.csv").out, shell.names().len()), (content, 2));
    }
}

#[test]
fn overwrite_replaces_only_a_file_of_that_format_that_is_no_input() {
    let shell = Shell::with_points(10);
    shell.ok("cp in in.csv; gridwright index in out --format parquet; echo notes | tee notes.parquet > notes.geojson");
    for name in ["o.csv", "o.parquet", "o.geojson"] {
        shell.ok(&format!("gridwright join in in --output {name}; cp {name} before"));
        shell.fails(&format!("gridwright query out --output {name}"), 1, "--overwrite");
        shell.ok(&format!(
            "gridwright query out --output {name} --overwrite; ! cmp -s {name} before"
        ));
    }
    for (command, cause) in [
        ("query out --output notes.parquet", "no file of that format"),
        ("query out --output notes.geojson", "no file of that format"),
        ("query out --output out/data_00001.parquet", "it is an input"),
        ("query out --intersects o.geojson --output o.geojson", "it is an input"),
        ("join 'i*.csv' out --output in.csv", "it is an input"),
    ] {
        shell.fails(&format!("gridwright {command} --overwrite"), 1, cause);
    }
}

#[test]
fn an_append_that_cannot_commit_takes_its_files_away() {
    let shell = Shell::with_points(10);
    shell.ok("gridwright index in out --format parquet; touch out/_versions; echo 1,2 > more");
    shell.fails("gridwright append more out", 1, "_versions");
    assert_eq!(shell.ok("find out -name '*.parquet*'").out, "out/data_00001.parquet\n");
}

#[test]
fn an_input_without_records_replaces_no_index_that_has_some() {
    let shell = Shell::with_points(10);
    shell.ok("echo x,y > header; gridwright index in out; gridwright index header empty");
    for command in [
        "false | gridwright index - out",
        "gridwright index header out",
        "gridwright index empty out",
    ] {
        shell.fails(&format!("{command} --overwrite"), 1, "the input has no records");
    }
    shell.holds("out", "in");
    shell.ok("gridwright index header empty --overwrite; gridwright index in empty --overwrite");
}

#[test]
fn a_recursive_glob_meets_only_the_files_of_the_index() {
    for format in ["parquet", "csv"] {
        let shell = Shell::with_points(10);
        shell.ok(&format!(
            "gridwright index in out --format {format}; echo 1,2 > a; gridwright append a out"
        ));
        shell
            .ok("gridwright compact out --keep-for 1h; gridwright query out --output rows.parquet");
        let mut run = shell.start("gridwright append - out");
        let rows = std::fs::read(shell.path("rows.parquet")).unwrap();
        run.stdin.as_mut().unwrap().write_all(&rows).unwrap();
        shell.await_path(&mut run, "out/_staging -name 'input*'");
        let found =
            shell.ok("find out -name '*.parquet' -o -name '*.csv'; ls out/_dropped/*/* >&2");
        assert_eq!((found.out.lines().count(), found.err.lines().count()), (1, 2));
        run.kill().unwrap();
        run.wait().unwrap();
    }
}
