//! `append --key` replaces the rows that have the keys of new ones.

use std::fs;

use crate::support::Shell;

const FORMATS: [&str; 4] = [
    "--sindex r+tree",
    "--sindex grid --compress zstd",
    "--format csv",
    "--format parquet --sindex str+",
];

const OLD: &str = "day,id,fare,xmin,ymin,xmax,ymax
1,1,10,0,0,90,9
1,2,20,5,5,6,6
2,1,30,80,1,81,2
2,2,40,,,,
2,,50,40,4,41,5
1,2,60,70,7,71,8
";
const NEW: &str = "day,id,fare,xmin,ymin,xmax,ymax
1,1,11,85,0,86,1
1,2,21,,,,
2,2,41,0,0,99,9
3,1,70,1,1,2,2
";

fn shell() -> Shell {
    let shell = Shell::new();
    fs::write(shell.path("old.csv"), OLD).unwrap();
    fs::write(shell.path("new.csv"), NEW).unwrap();
    shell
}

#[test]
fn rows_are_replaced_wherever_they_are_and_move_to_their_new_cells() {
    let shell = shell();
    for options in FORMATS {
        shell.ok(&format!("rm -rf out; gridwright index old.csv out --cells 4 {options}"));
        let said = shell.ok("gridwright append new.csv out --key 'day, id'").err;
        assert!(
            said.contains("version 1") && said.contains("4 rows replaced"),
            "{options}: {said}"
        );
        assert_eq!(
            shell.rows("out", "day, id, fare"),
            "1,1,11\n1,2,21\n2,,50\n2,1,30\n2,2,41\n3,1,70\n",
            "{options}"
        );
        assert_eq!(shell.ok("gridwright query out --rect 84,0,87,1 --count").out, "2\n");
        let said = shell.ok("gridwright append new.csv out --key day,id").err;
        assert!(said.contains("nothing to do") && !said.contains("removed"), "{said}");
        shell.ok("gridwright delete out --where 'day = 3'");
        assert!(
            shell.ok("gridwright append new.csv out --key day,id").err.contains("removed since")
        );
        assert_eq!(shell.rows("out", "count(*)"), "5\n");
    }
}

#[test]
fn a_key_that_is_null_or_repeated_is_named_and_changes_nothing() {
    let shell = shell();
    shell.ok("gridwright query old.csv --where 'fare < 60' --output old.parquet; gridwright index old.parquet table");
    for options in FORMATS {
        shell.ok(&format!("rm -rf out; gridwright index new.csv out --cells 4 {options}"));
        shell.fails(
            "gridwright append old.csv out --key day,id",
            1,
            "old.csv, line 6: its key \"id\" is null",
        );
        shell.fails(
            "gridwright append old.csv out --key day,id --where 'id > 0'",
            1,
            "old.csv, line 3: its key, day = \"1\", id = \"2\", is that of another",
        );
        shell.fails(
            "gridwright append old.csv out --key days",
            2,
            "\"days\" is none of the columns",
        );
        assert_eq!(
            shell.ok("gridwright verify out >/dev/null; gridwright info out --history | wc -l").out,
            "2\n"
        );
    }
    shell.fails(
        "gridwright append old.parquet table --id again --key id --where 'fare = 50'",
        1,
        "old.parquet, row ",
    );
}

#[test]
fn keys_beyond_the_memory_all_count() {
    let shell = Shell::new();
    shell.ok(r#"rows() { echo id,round,x,y; seq $1 $2 $3 | awk -v OFS=, -v r=$4 '{ print $1, r, $1 % 977, $1 % 89 }'; }
              rows 1 1 150000 1 > a.csv; rows 60001 2 260000 2 > b.csv; (cat b.csv; echo 259999,3,1,1) > twice.csv"#);
    for format in ["text", "parquet"] {
        shell.ok(&format!("gridwright index a.csv {format} --format {format} --cells 5"));
        shell.fails(
            &format!("gridwright append twice.csv {format} --key id --memory 1m"),
            1,
            "line 100001",
        );
        assert!(
            shell
                .ok(&format!("gridwright append b.csv {format} --key id --memory 1m"))
                .err
                .contains("45000 rows replaced")
        );
        assert_eq!(
            shell.rows(format, "count(*), count(DISTINCT id), sum(round)"),
            "205000,205000,305000\n"
        );
    }
}

#[test]
fn a_key_of_text_goes_by_its_value() {
    let shell = Shell::new();
    shell.ok(r#"printf 'id,v,x,y\n7,a,1,1\n007,a,2,2\n"8",a,3,3\n' > a.csv; printf 'id,v,x,y\n7.0,b,1,1\n 8 ,b,3,3\n' > b.csv
                gridwright index a.csv text; gridwright append b.csv text --key ID
                feature() { echo '{"type":"Feature","id":'$1',"properties":{"v":"'$2'"},"geometry":{"type":"Point","coordinates":[1,2]}}'; }
                (feature 1 a; feature 2 a) > a.geojsonl; feature 2 b > b.geojsonl
                for it in text parquet; do gridwright index a.geojsonl json-$it --format $it; gridwright append b.geojsonl json-$it --key id; done"#);
    assert_eq!(shell.rows("text", "v"), "a\nb\nb\n");
    assert_eq!(
        shell.rows("json-text", "id, v") + &shell.rows("json-parquet", "id, v"),
        "1,a\n2,b\n".repeat(2)
    );
}

#[test]
fn a_file_that_grows_is_taken_again_unless_that_would_undo_a_change() {
    let shell = shell();
    let grow = |day: u32| {
        format!("echo {day},1,1,1,1,2,2 >> new.csv; gridwright append new.csv out --key day,id")
    };
    shell.ok(&format!("gridwright index new.csv out; {}; {}", grow(4), grow(5)));
    assert_eq!(shell.rows("out", "count(*)"), "6\n");
    shell.fails(
        &format!("gridwright delete out --where 'day = 4'; {}", grow(6)),
        1,
        "would undo later changes",
    );
}

#[test]
fn an_index_that_was_corrected_is_not_taken_for_the_one_that_was_appended() {
    let shell = shell();
    shell.ok("head -2 old.csv > a.csv; head -2 new.csv > b.csv; (head -1 new.csv; tail -1 new.csv) > c.csv
              gridwright index a.csv part; gridwright index c.csv all; gridwright append part all; gridwright append b.csv part --key id");
    shell.fails("gridwright append part all", 1, "another version");
}
