//! The released commands, flags, exit codes and JSON keys, and what released tasks wrote.

use serde_json::{Value, json};

use crate::support::Shell;

const FIXTURES: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../native/core/tests/fixtures/format-1");

fn with_fixtures() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{FIXTURES}'/. ."));
    shell
}

#[test]
fn every_released_flag_is_taken() {
    let shell = Shell::new();
    // Words are read in order, so a wrong one fails before `--help` is reached.
    for wrong in ["--cell=4", "--sindex=none", "--overwrite=1"] {
        shell.fails(&format!("gridwright index {wrong} --help"), 2, "error");
    }
    let lines = include_str!("released-flags.txt").lines().filter(|line| !line.starts_with('#'));
    for (commands, flags) in lines.map(|line| line.split_once(": ").unwrap()) {
        for command in commands.split(' ').filter(|command| !command.starts_with("jar-")) {
            shell.ok(&format!(
                "for flag in {flags}; do gridwright {command} \"$flag\" --help > /dev/null; done"
            ));
        }
    }
    assert!(shell.ok("gridwright --version").out.starts_with("gridwright "));
}

#[test]
fn spatialhadoops_words_are_options_and_not_paths() {
    let shell = with_fixtures();
    shell.ok("gridwright index inputs/shapes.tsv out shape:wkt column:1 separator:tab sindex:grid rect:0,0,8,8 blocksize:64.mb -overwrite");
    assert_eq!(shell.ok("gridwright rangequery out mbr:-9,-9,999,999 --count").out, "40\n");
}

#[test]
fn info_keeps_its_json_keys() {
    let shell = with_fixtures();
    let info: Value =
        serde_json::from_str(&shell.ok("gridwright info indexes/skipped --json").out).unwrap();
    let released = json!({
        "area": 7990.750000000004,
        "bytes": 857,
        "cells": 2,
        "extent": [2.5, 0.25, 92.50000000000001, 93.75000000000001],
        "files": 2,
        "largest_to_mean": 1.0058343057176196,
        "layout": "points: x = lon, y = lat, semicolon-separated, decimal commas, header",
        "margin": 267.75000000000006,
        "master": {"box": [2.5, 0.25, 43.25000000000001, 86.25000000000001], "cell": 1, "name": "data_00001", "records": 20, "size": 426},
        "overlap": 0.0,
        "records": 40,
        "replication": 1.0,
        "sindex": "str",
        "skipped": 2,
        "stored": 40,
    });
    for (key, value) in released.as_object().unwrap() {
        match key.as_str() {
            "master" => {
                for (key, value) in value.as_object().unwrap() {
                    assert_eq!(&info["master"][0][key], value, "{key}");
                }
            }
            _ => assert_eq!(&info[key], value, "{key}"),
        }
    }
}

#[test]
fn exit_codes_keep_their_meanings() {
    let shell = with_fixtures();
    for (script, code) in [
        ("gridwright verify indexes/str", 0),
        ("gridwright query indexes/str --rect -9,-9,-8,-8", 0),
        ("rm indexes/grid/data_00001; gridwright verify indexes/grid", 1),
        ("gridwright index inputs/towns.csv out", 1),
        ("gridwright index inputs/boxes.csv indexes/str", 1),
        ("gridwright index inputs/boxes.csv", 2),
        ("gridwright frobnicate", 2),
    ] {
        assert_eq!(shell.run(script).code, Some(code), "{script}");
    }
}

#[test]
fn released_plans_splits_and_fragments_still_build() {
    let shell = with_fixtures();
    shell.ok("gridwright map --plan plan.json --splits < splits.json | gridwright reduce --plan plan.json --output from-splits");
    shell.ok("gridwright map --plan curve-plan.json < <(cat inputs/boxes.csv; echo bad) | gridwright reduce --plan curve-plan.json --output piped");
    shell.ok("gridwright commit uncommitted");
    for index in ["from-splits", "piped", "uncommitted"] {
        shell.holds(index, "inputs/boxes.csv");
    }
    shell.ok("test -f piped/part-00000_data_00004.gz; grep -qx bad piped/_skipped-part-00000");
}

/// The sorted ids of the rows that a command prints or that some files hold.
fn ids(shell: &Shell, command: &str) -> String {
    shell.ok(&format!("{command} | grep -v malformed | cut -d, -f5 | grep -vx id | sort")).out
}

#[test]
fn indexes_of_formats_2_and_3_open_whole_and_take_changes() {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{FIXTURES}'/../formats-2-and-3/. ."));
    shell.ok("sed s/monday/thursday/ inputs/monday.csv > inputs/thursday.csv");
    for format in ["text", "rtree", "csv", "parquet"] {
        for stage in ["fresh", "appended", "compacted"] {
            let index = format!("indexes/{format}-{stage}");
            let days = if stage == "fresh" { "monday" } else { "{monday,tuesday,wednesday}" };
            let check = |inputs: &str| {
                shell.ok(&format!("gridwright verify {index}"));
                let rows = ids(&shell, &format!("gridwright query {index}"));
                assert_eq!(rows, ids(&shell, &format!("cat {inputs}")), "{index}");
                let west = ids(&shell, &format!("gridwright query {index} --rect 0,0,50,99"));
                let expected = format!("awk -F, '$1 ~ /^[0-9]/ && $1 <= 50' {inputs}");
                assert_eq!(west, ids(&shell, &expected), "{index}");
                let aside = shell.ok(&format!("gridwright info {index} --skipped | wc -l")).out;
                assert_eq!(aside, shell.ok(&format!("cat {inputs} | grep -c 'day-[nm]'")).out);
            };
            check(&format!("inputs/{days}.csv"));
            if stage != "fresh" {
                shell.ok(&format!("gridwright append inputs/tuesday.csv {index} --id tuesday"));
            }
            shell.ok(&format!("gridwright append inputs/thursday.csv {index} --skip-bad"));
            check(&format!("inputs/{days}.csv inputs/thursday.csv"));
            shell.ok(&format!("gridwright compact {index}"));
            check(&format!("inputs/{days}.csv inputs/thursday.csv"));
            shell.ok(&format!("gridwright index inputs/monday.csv {index} --skip-bad --overwrite"));
        }
    }
}

#[test]
fn categories_that_outgrew_their_codes_are_read_again() {
    let shell = Shell::new();
    shell.ok(&format!("cp -R '{FIXTURES}'/../formats-2-and-3/. ."));
    let distinct = "gridwright query indexes/categories | tail -n +2 | sort -u | wc -l";
    assert_eq!(shell.ok(distinct).out, "200\n");
    shell.ok("gridwright append inputs/categories-a.parquet indexes/categories --id again");
    shell.ok("gridwright compact indexes/categories; gridwright verify indexes/categories");
    assert_eq!(shell.ok("gridwright query indexes/categories --count").out, "300\n");
}

#[test]
fn what_a_released_version_wrote_can_be_replaced() {
    let shell = with_fixtures();
    shell.ok(
        "for index in indexes/*; do gridwright index inputs/boxes.csv $index --overwrite; done",
    );
    shell.ok("gridwright plan inputs/boxes.csv plan.json --splits splits.json");
    shell.ok("gridwright plot indexes/str picture.svg; gridwright plot indexes/str picture.png");
}
