//! `append --add-columns` fills in nulls, in the old rows and in the new.

use crate::support::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.ok(r#"printf 'id,"old, note",lon,lat\n1,"a, b",1,2\n2,c,,\n' > a.csv
                printf 'lat,toll,ID,lon,"new ""name"""\n4,2.5,3,3,"x, y"\n,0.5,4,,z\n' > b.csv
                printf 'id,"old, note",lon,lat\n5,d,5,6\n' > c.csv"#);
    shell
}

const COLUMNS: &str = r#"id, "old, note", toll, "new ""name""", lon"#;

#[test]
fn text_is_arranged_by_its_names() {
    let shell = shell();
    for options in ["--sindex rtree", "--format csv --compress gzip", "--format parquet"] {
        shell.ok(&format!("rm -rf out; gridwright index a.csv out {options}"));
        shell.fails(
            "gridwright append b.csv out",
            1,
            r#"the column "old, note" is missing here. Pass --add-columns"#,
        );
        shell.fails("gridwright append b.csv out", 1, "\"toll\"");
        shell.ok("gridwright append c.csv b.csv out --add-columns");
        let rows = shell.rows("out", COLUMNS).replace(".0\n", "\n");
        assert_eq!(
            rows, "1,\"a, b\",,,1\n2,c,,,\n3,,2.5,\"x, y\",3\n4,,0.5,z,\n5,d,,,5\n",
            "{options}"
        );
        assert_eq!(
            shell.ok("gridwright query out --rect 2.5,3.5,3.5,4.5 --select id").out,
            "id\n3\n"
        );
        assert!(shell.ok("gridwright append '?.csv' out").err.contains("3 inputs passed over"));
        shell.fails("gridwright append a.csv out --id again", 1, "--add-columns");
        shell.ok(
            "gridwright append a.csv out --id again --add-columns --key id; gridwright compact out",
        );
        assert_eq!(shell.rows("out", "count(*)"), "5\n");
    }
}

#[test]
fn tables_and_selections_gain_and_lack_columns_too() {
    let shell = shell();
    shell.ok("sed -i s/ID/id/ b.csv; for it in a b c; do gridwright query $it.csv --output $it.parquet; done");
    for format in ["parquet", "csv"] {
        shell.ok(&format!("gridwright index a.parquet {format} --format {format}"));
        shell.fails(&format!("gridwright append b.parquet {format}"), 1, "--add-columns");
        shell.ok(&format!("gridwright append b.parquet c.parquet {format} --add-columns"));
        shell.ok(&format!("gridwright append c.csv {format} --add-columns --select 'id + 1 AS id, 7 AS seven, geometry'"));
        assert_eq!(
            shell.rows(format, "id, toll, seven, lat"),
            "1,,,2.0\n2,,,\n3,2.5,,4.0\n4,0.5,,\n5,,,6.0\n6,,7,\n",
            "{format}"
        );
    }
    shell.fails(
        "gridwright append c.csv parquet --id 1 --add-columns --select 'id AS \"ID\", geometry'",
        1,
        "letter case",
    );
}

#[test]
fn a_table_joins_text_under_the_header_that_this_has() {
    let shell = Shell::new();
    shell.ok(r#"printf '"ID","wkt"\n1,POINT (1 2)\n' > a.csv; printf 'id,wkt\n2,POINT (3 4)\n' | gridwright query - --output b.parquet
                gridwright index a.csv out --format csv; gridwright append b.parquet out"#);
    assert_eq!(shell.rows("out", "id"), "1\n2\n");
}

#[test]
fn folders_properties_and_a_new_crs_go_with_new_columns() {
    let shell = shell();
    shell.ok("mkdir -p in/day=1 in/day=2; mv a.csv in/day=1; gridwright index in out --format parquet; mv b.csv in/day=2; gridwright append in out --add-columns");
    assert_eq!(shell.rows("out", "id, toll, day"), "1,,1\n2,,1\n3,2.5,2\n4,0.5,2\n");

    shell.ok(r#"feature() { echo '{"type":"Feature","properties":{'$1'},"geometry":{"type":"Point","coordinates":[1,2]}}'; }
                feature '"a":1' > a.geojsonl; feature '"b":"x"' > b.geojsonl; gridwright index a.geojsonl json --format parquet"#);
    shell.fails(
        "gridwright append b.geojsonl json",
        1,
        "\"b\" is missing there. Pass --add-columns",
    );
    shell.ok("gridwright append b.geojsonl json --add-columns");
    assert_eq!(shell.rows("json", "a, b"), ",x\n1,\n");

    shell.ok("printf 'n;x;y\\n1;5;5\\n' > m.csv; printf 'y;k;x\\n0;new;1\\n0;bad;oops\\n' > n.csv; gridwright index m.csv metres --crs EPSG:3857
              gridwright append n.csv metres --add-columns --crs EPSG:4326 --to-crs EPSG:3857 --skip-bad");
    assert_eq!(shell.rows("metres", "n, round(x), k"), ",111319.0,new\n1,5.0,\n");
    assert!(shell.ok("gridwright info metres --skipped").out.ends_with("\t;oops;0;bad\n"));
}

#[test]
fn an_index_without_names_and_one_that_is_an_input_are_refused() {
    let shell = shell();
    shell.ok("echo 1,2 > bare.csv; gridwright index bare.csv bare; gridwright index c.csv out; gridwright index b.csv other");
    shell.fails("gridwright append b.csv bare --add-columns", 1, "no header");
    shell.fails(
        "gridwright append other out --add-columns",
        1,
        "an index of text, with other columns",
    );
    assert_eq!(shell.rows("out", "id"), "5\n");
}
