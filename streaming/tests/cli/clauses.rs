//! `--where`, expressions and groups, on text and in builds. DuckDB is their oracle in the peers' tests.

use std::fs;

use crate::support::Shell;

const TRIPS: &str =
    "id,fare,zip,lon,lat\n1,10,00501,1,1\n2,2.50,0010,2,2\n3,,00501,3,3\n4,30,0010,,\n";

fn shell() -> Shell {
    let shell = Shell::new();
    fs::write(shell.path("trips.csv"), TRIPS).unwrap();
    shell
}

#[test]
fn a_condition_keeps_the_lines_as_they_are_in_every_kind_of_source() {
    let shell = shell();
    shell.ok("for it in text csv; do gridwright index trips.csv $it --format $it; done; gridwright index trips.csv tree --sindex rtree; gzip -k trips.csv");
    for source in ["trips.csv", "trips.csv.gz", "- < trips.csv", "text", "csv", "tree"] {
        let ask = |words: &str| {
            shell.ok(&format!("gridwright query {words} {source} | grep -v fare | sort")).out
        };
        assert_eq!(ask("--where \"zip = '0010'\""), "2,2.50,0010,2,2\n4,30,0010,,\n", "{source}");
        assert_eq!(ask("--where 'fare < 20' --count"), "2\n", "{source}");
        assert_eq!(ask("--where 'fare < 20' --rect 1.5,0,9,9"), "2,2.50,0010,2,2\n", "{source}");
        assert_eq!(
            ask("--where 'fare > 5' --near 3,3 --nearest 1"),
            "1,10,00501,1,1\n",
            "{source}"
        );
        assert_eq!(
            ask("--where 'geometry IS NULL' --select 'fare, id + 1 AS next'"),
            "30,5\n",
            "{source}"
        );
        assert_eq!(
            ask("--where 'id > 1' --count-by zip"),
            "0010,2\n00501,1\nzip,count\n",
            "{source}"
        );
        assert_eq!(ask("--group-by zip --limit 1"), "0010,2\nzip,count\n", "{source}");
    }
}

#[test]
fn a_type_comes_from_all_the_records_and_text_that_is_no_number_is_named_by_its_line() {
    let shell = shell();
    shell.ok("(echo n,x,y; seq 30000 | sed 's/$/,1,2/'; echo 0.5,1,2) > late.csv; (cat late.csv; echo n/a,1,2) > bad.csv");
    assert_eq!(shell.ok("gridwright query late.csv --where 'n < 1'").out, "n,x,y\n0.5,1,2\n");
    shell.ok("printf 'x,y,k\\n1,2,3\\n' > one.csv");
    for command in [
        "query bad.csv --where 'n > 5' --count",
        "query bad.csv --select 'n + 1'",
        "query bad.csv --select 'sum(n)'",
        "join bad.csv one.csv --where 'n > k' --count",
        "join one.csv bad.csv --select 'avg(n)'",
        "index bad.csv out --where 'n > 5'",
        "index bad.csv out --select 'n * 2 AS m, x, y'",
    ] {
        shell.fails(&format!("gridwright {command}"), 1, "bad.csv, line 30003");
    }
    assert_eq!(
        shell.ok("gridwright query bad.csv --where 'TRY_CAST(n AS DOUBLE) > 5' --count").out,
        "29995\n"
    );
    assert_eq!(
        shell.ok("gridwright query bad.csv --where \"n <> 'n/a'\" --select 'max(n + 0) AS m'").out,
        "m\n30000.0\n"
    );
}

#[test]
fn what_is_outside_the_language_is_refused_before_any_input_is_opened() {
    let shell = shell();
    let deep = format!("--where '{}1{}'", "(".repeat(100), ")".repeat(100));
    for (words, cause) in [
        ("--select 'median(fare)'", "median"),
        ("--where 'id IN (SELECT 1)'", "not in gridwright's SQL"),
        ("--where 'count(*) > 1'", "aggregate"),
        ("--select 'sum(id) OVER ()'", "OVER"),
        ("--where 'id = 1; DROP TABLE t'", "cannot stand there"),
        (&deep, "64 levels"),
    ] {
        for command in ["query nowhere", "join nowhere nowhere", "index nowhere out"] {
            shell.fails(&format!("gridwright {command} {words}"), 2, cause);
        }
    }
    shell.fails("gridwright query trips.csv --where 'fair > 1'", 2, "the nearest are \"fare\"");
    shell.fails(
        "gridwright query trips.csv --select 'id, count(*)'",
        2,
        "\"id\" must be in an aggregate",
    );
    shell.fails(
        "gridwright join trips.csv trips.csv --where 'id > 1'",
        2,
        "left.\"id\" or right.\"id\"",
    );
    shell.fails("gridwright index trips.csv out --select 'id, fare'", 2, "needs a geometry");
    shell.fails("gridwright index trips.csv out --select 'count(*)'", 2, "no aggregate");
}

#[test]
fn the_right_side_of_a_condition_chooses_among_the_nearest() {
    let shell = shell();
    shell.ok("(echo name,open,lon,lat; echo far,true,9,9; seq 40000 | sed 's/$/,false,1,1/') > stations.csv; gridwright index stations.csv stations --cells 3");
    for words in
        ["stations.csv", "stations", "stations.csv --memory 1m", "stations --keep-unmatched"]
    {
        let pairs = shell.ok(&format!("gridwright join trips.csv {words} --nearest 1 --where 'open AND id < 3' --select 'id, name' | sort"));
        assert_eq!(pairs.out, "1,far\n2,far\nid,name\n", "{words}");
    }
    let near = shell.ok("gridwright join trips.csv stations --nearest 1 --plane --where 'open AND distance < 9' --select id");
    assert!(near.out == "id\n3\n" && near.err.contains("1 pairs"), "{}", near.err);
}

#[test]
fn a_build_accounts_for_what_it_filters_out() {
    let shell = shell();
    shell.ok("gridwright query trips.csv --output trips.parquet; sed s/00501/7/ trips.csv > more.csv; gridwright query more.csv --output more.parquet");
    for (input, format) in [
        ("csv", "text"),
        ("csv", "csv"),
        ("csv", "parquet"),
        ("parquet", "parquet"),
        ("parquet", "csv"),
    ] {
        for select in [
            "",
            if input == "csv" {
                "--select 'lat, lon, id * 2 AS twice'"
            } else {
                "--select 'geometry, id * 2 AS twice'"
            },
        ] {
            let (out, counts) = (
                format!("{input}-{format}-{}", select.len()),
                "4 records read: 1 indexed, 2 filtered out, 1 set aside",
            );
            let built = shell.ok(&format!("gridwright index trips.{input} {out} --format {format} --where 'fare >= 10' {select}")).err;
            assert!(built.contains(counts), "{out}: {built}");
            let append = format!("gridwright append more.{input} {out} {select} --where");
            assert!(shell.ok(&format!("{append} 'fare >= 10'")).err.contains(counts), "{out}");
            assert!(
                shell.ok(&format!("{append} 'fare >= 10'")).err.contains("passed over"),
                "{out}"
            );
            shell.fails(&format!("{append} 'fare < 10'"), 1, "other options");
            let sum = if select.is_empty() { "sum(id * 2)" } else { "sum(twice)" };
            assert_eq!(
                shell
                    .ok(&format!(
                        "gridwright verify {out} >&2; gridwright query {out} --select '{sum} AS s'"
                    ))
                    .out,
                "s\n20\n",
                "{out}"
            );
        }
    }
    shell.ok("gridwright index trips.csv digits --select 'fare, zip, lon, lat' --where 'id = 2'");
    assert_eq!(shell.ok("gridwright query digits").out, "fare,zip,lon,lat\n2.50,0010,2,2\n");
}

#[test]
fn a_malformed_record_is_never_filtered_out_or_taken_for_a_selected_one() {
    let shell = shell();
    shell.ok("echo 5,1,,x,y >> trips.csv");
    shell.fails("gridwright index trips.csv out --where 'id < 3'", 1, "line 6");
    for format in ["text", "csv", "parquet"] {
        let built = shell.ok(&format!("gridwright index trips.csv {format} --format {format} --skip-bad --where 'id < 3' --select 'id, zip, lon, lat'"));
        assert!(built.err.contains("2 indexed, 2 filtered out, 1 set aside"), "{}", built.err);
        assert_eq!(
            shell
                .ok(&format!("gridwright verify {format} >&2; gridwright query {format} --count"))
                .out,
            "2\n"
        );
    }
    shell.ok("(echo id,lon,lat; echo 1,2,3; echo 2,999,999) > marked.csv");
    assert!(
        shell
            .ok("gridwright index marked.csv marked --where 'lon <> 999'")
            .err
            .contains("1 filtered out")
    );
}

#[test]
fn a_condition_sees_the_keys_of_folders() {
    let shell = shell();
    shell.ok("for year in 2023 2024; do mkdir -p text/year=$year table/year=$year; cp trips.csv text/year=$year; gridwright query trips.csv --output table/year=$year/a.parquet; done");
    for input in ["text", "table"] {
        assert_eq!(
            shell
                .ok(&format!("gridwright query {input} --where 'year > 2023 AND id < 4' --count"))
                .out,
            "3\n"
        );
        assert!(
            shell
                .ok(&format!("gridwright index {input} {input}-index --where 'year = 2023'"))
                .err
                .contains("3 indexed, 4 filtered out")
        );
    }
}

#[test]
fn a_result_becomes_an_index_that_replaces_nothing_unasked() {
    let shell = shell();
    shell.ok("gridwright query trips.csv --where 'id < 3' --select 'id, lon, lat' --output out --sindex grid --cells 2; gridwright verify out");
    assert!(shell.ok("gridwright info out").out.contains("grid"));
    shell.fails("gridwright query trips.csv --output out", 1, "--overwrite");
    shell.fails("gridwright query out --output out --overwrite", 1, "holds the input");
    shell.fails(
        "gridwright query trips.csv --where false --output out --overwrite",
        1,
        "no records",
    );
    shell.fails("gridwright query trips.csv --select id --output other", 2, "needs a geometry");
    shell.fails("gridwright query trips.csv --output out.csv --cells 2", 2, "for an index");
    shell.fails("gridwright query trips.csv --output out.csv --format parquet", 2, "extension");
    assert_eq!(shell.ok("gridwright query out --count").out, "2\n");
    shell.ok("gridwright join trips.csv trips.csv --output out --overwrite --format csv; gridwright verify out");
    assert_eq!(shell.ok("gridwright query out --count").out, "3\n");
    assert_eq!(shell.names(), ["out", "trips.csv"]);
}
