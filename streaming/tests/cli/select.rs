//! `--select`, `--limit`, and queries of raw input.

use std::fs;

use crate::support::Shell;

const TOWNS: &str =
    "name,\"zip, code\",lon,lat\nUlm,089073,9.99,48.40\nOslo,0010,10.75,59.91\nAtlantis,,,\n";
const SOURCES: [&str; 4] = ["towns.csv", "- < towns.csv", "text", "parquet"];

fn shell() -> Shell {
    let shell = Shell::new();
    fs::write(shell.path("towns.csv"), TOWNS).unwrap();
    fs::write(shell.path("zones.csv"), "name,wkt\nSouth,\"POLYGON ((0 40, 20 40, 20 50, 0 40))\"\nAll,\"POLYGON ((0 0, 20 0, 20 50, 0 50, 0 0))\"\n").unwrap();
    shell
        .ok("gridwright index towns.csv text; gridwright index towns.csv parquet --format parquet");
    shell
}

#[test]
fn raw_input_answers_as_its_index_does() {
    let shell = shell();
    for filter in [
        "",
        "--rect 9,48,10,49",
        "--near 11,60 --nearest 1",
        "--near 11,60 --distance 50km",
        "--intersects zones.csv",
    ] {
        for ending in ["| sort", "--count"] {
            let [raw, indexed] = ["towns.csv", "text"]
                .map(|it| shell.ok(&format!("gridwright query {it} {filter} {ending}")).out);
            assert!(raw == indexed && raw != "0\n", "{filter}: {raw}");
        }
    }
    shell.fails("echo Typo,1,9.x,48 >> towns.csv; gridwright query towns.csv", 1, "line 5");
    let ran = shell.ok("gridwright query towns.csv --skip-bad --count");
    assert!(ran.out == "3\n" && ran.err.contains("1 malformed"), "{}", ran.err);
    shell.fails("gridwright query nowhere", 1, "no such file");
}

#[test]
fn a_query_gives_the_chosen_columns_under_their_names() {
    let shell = shell();
    for source in SOURCES {
        let select = |list: &str| {
            shell.ok(&format!("gridwright query --rect 9,48,10,49 --select '{list}' {source}")).out
        };
        assert_eq!(select(r#""zip, code" AS zip, NAME"#), "zip,name\n089073,Ulm\n");
        assert_eq!(
            select(r#"name, name, name as "a ""b""""#),
            "name,name_1,\"a \"\"b\"\"\"\nUlm,Ulm,Ulm\n"
        );
        assert_eq!(select("geometry"), "geometry\n\"POINT (9.99 48.4)\"\n");
        assert!(select("*, name AS again").starts_with("name,\"zip, code\",lon,lat,"));
    }
    for (list, cause) in [
        ("town", "\"name\""),
        ("", "Expected: an expression"),
        ("name,", "Expected: an expression"),
        ("\"name", "close delimiter"),
        ("left.name", "in a join"),
        ("bbox", "none of the columns"),
    ] {
        shell.fails(&format!("gridwright query parquet --select '{list}'"), 2, cause);
    }
}

#[test]
fn a_join_leaves_out_the_right_geometry_unless_it_is_chosen() {
    let shell = shell();
    let header = |words: &str| {
        shell.ok(&format!("gridwright join towns.csv zones.csv {words} | sed -n 1p")).out
    };
    assert_eq!(header(""), "name,\"zip, code\",lon,lat,name_right\n");
    assert_eq!(header("--select 'right.*'"), "name,wkt\n");
    assert_eq!(
        header("--select 'left.name, right.*, distance' --distance 1"),
        "name,name_right,wkt,distance\n"
    );
    let zone =
        shell.ok("gridwright join parquet zones.csv --select 'right.name AS zone, left.name'").out;
    assert_eq!(zone, "zone,name\nAll,Ulm\n");
}

#[test]
fn a_limit_gives_so_many_rows() {
    let shell = shell();
    for limit in [0, 2, 9] {
        for command in SOURCES
            .map(|it| format!("query {it}"))
            .into_iter()
            .chain(["join text parquet --keep-unmatched".into()])
        {
            let run = |words: &str| {
                shell.ok(&format!("gridwright {command} --limit {limit} {words}")).out
            };
            assert_eq!(run("").lines().count(), 1 + limit.min(3), "{command}");
            assert_eq!(run("--count"), format!("{}\n", limit.min(3)), "{command}");
            let written = run("--output o.parquet --overwrite; gridwright query o.parquet --count");
            assert_eq!(written, format!("{}\n", limit.min(3)), "{command}");
        }
    }
}

#[test]
fn the_boxes_of_one_geometry_hide_no_match_of_another() {
    let shell = Shell::new();
    fs::write(shell.path("trips.csv"), "id,x,y,to_x,to_y\n1,1,1,50,50\n2,50,50,1,1\n").unwrap();
    shell.ok("gridwright query trips.csv --x x --y y --output trips.parquet");
    shell.ok("gridwright index trips.csv tree/i --x x --y y --sindex rtree; gridwright index trips.parquet table/i");
    for source in ["trips.parquet", "tree", "'table/*'", "tree/i", "table/i"] {
        let found = shell
            .ok(&format!("gridwright query {source} --x to_x --y to_y --rect 0,0,2,2 --select id"));
        assert_eq!(found.out, "id\n2\n", "{source}");
    }
}
