//! Real processes append and compact.

use std::fs;

use crate::support::Shell;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../native/core/tests");
const RACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../integration-tests/racing-appends");

#[test]
fn eight_processes_append_while_one_compacts_and_some_are_killed() {
    for options in ["--sindex str+", "--format parquet --sindex hilbert"] {
        Shell::new().ok(&format!("'{RACE}' gridwright out {options}"));
    }
}

#[test]
fn every_index_of_the_first_release_takes_appends() {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{TESTS}'/fixtures/format-1/indexes/. ."));
    assert!(shell.ok("gridwright verify skipped").err.contains("have no checksum"));
    for index in shell.names() {
        shell.ok(&format!(
            "gridwright query {index} --rect -999,-999,999,999 >.before; gridwright query {index} >.all
             gridwright append .before {index} --valid=-999,-999,999,999; gridwright verify {index}; gridwright compact {index}; gridwright verify {index}
             cmp <(gridwright query {index} --rect -999,-999,999,999 | sort -u) <(sort -u .before)"
        ));
        let count = |what: &str| shell.ok(what).out.trim().parse::<usize>().unwrap();
        let records = count(&format!("gridwright query {index} --rect -999,-999,999,999 --count"));
        assert_eq!(
            records / 2,
            count("wc -l <.before")
                - usize::from(
                    shell.ok(&format!("gridwright info {index}")).out.contains(", header")
                ),
            "{index}"
        );
        assert!(
            fs::read_to_string(shell.path(&format!("{index}/_gridwright.json")))
                .unwrap()
                .starts_with(r#"{"format":1,"#)
        );
    }
}

#[test]
fn spatialhadoops_index_is_converted_by_the_command_that_is_named() {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{TESTS}'/fixtures/spatialhadoop/2.* ."));
    for index in shell.names() {
        let said = shell.run(&format!("gridwright append - {index} </dev/null")).err;
        let command = said.split_once("convert it with: ").expect(&said).1.trim();
        let shape = if index.contains("rect") { "--shape rect" } else { "" };
        shell.ok(&format!("rm -rf NEW; {command} {shape}; gridwright query NEW | head -3 >.more; gridwright append .more NEW; gridwright verify NEW"));
    }
}

#[test]
fn info_shows_the_version_and_suggests_a_compaction() {
    let shell = Shell::new();
    shell.ok("gridwright generate point 999 >in; gridwright index in out --cells 4 --sync");
    assert!(!shell.ok("gridwright info out").out.contains("compact"));
    shell.ok(
        "head -200 in | gridwright append - out --sync; tail -200 in | gridwright append - out",
    );
    let info = shell.ok("gridwright info out").out;
    assert!(info.contains("version       2") && info.contains("`gridwright compact`"), "{info}");
    shell.fails("gridwright append out/data_00001 out", 1, "it holds the input");
    shell.fails("gridwright append in nowhere", 1, "nowhere");

    shell.ok("cp out/data_00001 out/c00000000100000000dead_data_00001; gridwright compact out");
    shell.fails("gridwright verify out", 1, "dead_data_00001: it is not in the master");
    shell.fails("gridwright index in out --overwrite", 1, "dead_data_00001");
    shell.ok("mkdir out/_staging/c00000000100000000dead_elsewhere");
    assert!(
        shell.ok("gridwright verify out").err.contains("left c00000000100000000dead_data_00001")
    );
    shell.ok("gridwright compact out; test ! -e out/c00000000100000000dead_data_00001");
    assert!(!shell.ok("gridwright info out").out.contains("compact"));
    shell.fails("sed -i 1d out/_master.str; gridwright verify out", 1, "`compact` writes it anew");
    assert!(shell.ok("gridwright compact out").err.contains("nothing to do"));
    shell.ok("gridwright verify out; echo mine >out/notes");
    shell.fails("gridwright index in out --overwrite", 1, "(notes)");
    shell.ok("gridwright append in out --id again; gridwright compact out; rm out/notes; gridwright index in out --overwrite");
}
