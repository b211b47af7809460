//! What `join` and the filters of `query` print, write and refuse.

use std::fs;

use crate::support::Shell;

const STOPS: &str = "name;lon;lat\nEdge;0;1\nInside;1,5;1\n\"Far; away\";50;1\nLost;;\n";
const ZONES: &str = r#"{"type":"FeatureCollection","features":[
{"type":"Feature","properties":{"name":"West, old"},"geometry":{"type":"Polygon","coordinates":[[[0,0],[2,0],[2,2],[0,2],[0,0]]]}},
{"type":"Feature","properties":{"name":"Dot","fee":3},"geometry":{"type":"Point","coordinates":[50,2]}}]}"#;
const WEST: &str = "\"West, old\",";

fn shell() -> Shell {
    let shell = Shell::new();
    fs::write(shell.path("stops.csv"), STOPS).unwrap();
    fs::write(shell.path("zones.geojson"), ZONES).unwrap();
    shell
}

#[test]
fn a_join_prints_both_sides_columns_as_csv() {
    let shell = shell();
    let within = shell.ok("gridwright join stops.csv zones.geojson --predicate within");
    assert_eq!(within.out, format!("name,lon,lat,name_right,fee\nInside,\"1,5\",1,{WEST}\n"));
    assert_eq!(within.err, "1 pairs\n  no geometry: 1 on the left, 0 on the right\n");

    let near = shell
        .ok("gridwright join - zones.geojson --distance 1 --keep-unmatched < stops.csv | sort");
    let far = "Far; away,50,1,Dot,3,1.0";
    let header = "name,lon,lat,name_right,fee,distance";
    assert_eq!(
        near.out,
        format!("Edge,0,1,{WEST},0.0\n{far}\nInside,\"1,5\",1,{WEST},0.0\nLost,,,,,\n{header}\n")
    );
}

#[test]
fn counts_are_those_of_the_rows() {
    let shell = shell();
    shell.ok("gridwright index zones.geojson zones --format parquet");
    for zones in ["zones.geojson", "zones"] {
        let count =
            |words: &str| shell.ok(&format!("gridwright join stops.csv {zones} {words}")).out;
        assert_eq!(count("--count"), "2\n");
        assert_eq!(count("--count --keep-unmatched"), "4\n");
        assert_eq!(count("--count --nearest 9"), "6\n");
        assert_eq!(count("--count-by name"), "name,count\nEdge,1\nInside,1\n");
        assert_eq!(
            count("--count-by NAME_right --nearest 1"),
            "name_right,count\n\"West, old\",2\nDot,1\n"
        );
        assert_eq!(
            count("--count-by name_right --keep-unmatched"),
            "name_right,count\n\"West, old\",2\n,0\n"
        );
    }
    shell.fails("gridwright join stops.csv zones --count-by zone", 2, "\"name_right\"");
}

#[test]
fn the_result_can_be_a_file_that_is_indexed_again() {
    let shell = shell();
    let join = "gridwright join stops.csv zones.geojson --nearest 1 --sphere --keep-unmatched --select 'left.*, right.*, distance'";
    shell.ok(&format!("cmp <({join} | sort) <({join} --output a.csv && sort a.csv)"));
    for name in ["a.parquet", "a.geojson"] {
        shell.ok(&format!(
            "{join} --output {name}; gridwright index {name} again --format parquet --overwrite"
        ));
        let rows = shell.ok("gridwright query again").out;
        assert_eq!(rows.lines().count(), 5, "{rows}");
        assert!(
            rows.contains(",Dot,3,\"POINT (50 2)\",111195.08") && rows.contains("geometry_right"),
            "{rows}"
        );
        shell.fails(&format!("{join} --output {name}"), 1, "already exists");
    }
}

#[test]
fn a_unit_is_on_the_ground_in_a_projected_crs_and_refused_where_it_has_no_meaning() {
    let shell = shell();
    shell.ok("printf 'x,y\\n1000000,200000\\n1000000,203000\\n' > a.csv; gridwright index a.csv a");
    let count = |words: &str| shell.ok(&format!("gridwright join a.csv a --count {words}")).out;
    assert_eq!(count("--distance 1km --left-crs EPSG:2263"), "4\n");
    assert_eq!(count("--distance 1km --right-crs EPSG:32618"), "2\n");
    shell.ok("gridwright index a.csv feet --crs EPSG:2263");
    assert_eq!(
        shell.ok("gridwright query feet --near 1000000,200000 --distance 0.6mi --count").out,
        "2\n"
    );
    for command in [
        "join a.csv a.csv --distance 1km",
        "query a --near 1,1 --distance 1km",
        "join a a --nearest 1 --sphere",
    ] {
        shell.fails(&format!("gridwright {command}"), 1, "as a bare number");
    }
    let metres = shell.ok("gridwright join feet feet --nearest 2 --select distance").out;
    assert_eq!(metres.lines().filter(|it| it.starts_with("91")).count(), 2, "{metres}");
    let in_degrees = "--intersects 'SRID=4326;POLYGON((-75 40, -73 40, -74 42, -75 40))'";
    assert_eq!(shell.ok(&format!("gridwright query feet {in_degrees} --count")).out, "2\n");
}

#[test]
fn advice_names_the_side_and_works() {
    let shell = shell();
    shell.ok("printf 'a,b,c\\n7,1,1\\n8,9,9\\n9,1,x\\n' > a.csv");
    shell.fails("gridwright join zones.geojson a.csv", 1, "--right-x");
    let named = "gridwright join zones.geojson a.csv --right-x b --right-y c --count";
    shell.fails(named, 1, "a.csv, line 4");
    let skipping = shell.ok(&format!("{named} --skip-bad"));
    assert!(
        skipping.out == "1\n"
            && skipping.err.contains("malformed, left out: 0 on the left, 1 on the right")
    );
    shell.fails("gridwright join zones.geojson a.csv --right-x b", 2, "--right-y");
}

#[test]
fn short_rows_are_filled_and_long_ones_refused() {
    let shell = shell();
    shell.ok("printf 'x,y,a,b\\n1,1\\n1,1,c,d,,\\n' > a.csv; printf 'x,y\\n1.0,1.0\\n' > b.csv");
    let rows = shell.ok("gridwright join a.csv b.csv | sort").out;
    assert_eq!(rows, "1,1,,,1.0,1.0\n1,1,c,d,1.0,1.0\nx,y,a,b,x_right,y_right\n");
    shell.ok("(yes 9.0,9.0 | head -200000; echo 1.0,1.0,more) >> b.csv");
    shell.fails("gridwright join a.csv b.csv", 1, "in Parquet has room");
    shell.ok("gridwright join a.csv b.csv --output ab.parquet; gridwright index ab.parquet ab; gridwright query ab | grep more");
}

#[test]
fn a_query_takes_one_filter() {
    let shell = shell();
    shell.ok("gridwright index stops.csv stops; cp zones.geojson 'polygon (1).geojson'");
    let names = |words: &str| {
        shell.ok(&format!("gridwright query stops {words} | cut -c1-4 | xargs -d '\\n'")).out
    };
    assert_eq!(names("--near 49,-1 --nearest 2"), "name \"Far Insi\n");
    assert_eq!(names("--near -1,1 --distance 112km"), "name Edge\n");
    assert_eq!(names("--near -1,1 --distance 111000 --sphere"), "name\n");
    assert_eq!(names("--intersects 'polygon (1).geojson'"), "name Edge Insi\n");
    assert_eq!(names("--intersects 'linestring z (0 0 1, 0 9 1)'"), "name Edge\n");
    for (words, cause) in [
        ("--near 1,1", "--distance"),
        ("--nearest 1", "--near"),
        ("--near 1,1 --nearest 0", "--nearest"),
        ("--near 1,1 --distance -1", "zero or more"),
        ("--near 1,1 --distance 3ft", "m, km or mi"),
        ("--rect 0,0,1,1 --near 1,1 --nearest 1", "cannot be used with"),
        ("--intersects 'POLYGON((0 0, 1 1'", "not valid WKT"),
    ] {
        shell.fails(&format!("gridwright query stops {words}"), 2, cause);
    }
    shell.fails(
        "gridwright query stops --near 1,95 --distance 1km",
        1,
        "cannot be longitude and latitude",
    );
    shell.fails("gridwright query stops --intersects polygons", 1, "polygons");
}

#[test]
fn threads_that_share_one_split_give_the_rows_of_one_thread() {
    let shell = Shell::new();
    shell.ok("gridwright generate point 9001 > points.csv; echo , >> points.csv");
    shell.ok("gridwright generate wkt 200 > zones.wkt");
    for sides in ["points.csv zones.wkt", "zones.wkt points.csv"] {
        let join = |threads: u32| {
            let options = format!("--distance 1 --keep-unmatched --threads {threads}");
            shell.ok(&format!("gridwright join {sides} {options} | sort"))
        };
        let (alone, shared) = (join(1), join(4));
        assert!(alone.out.lines().count() > 200, "{}", alone.err);
        assert_eq!((alone.out, alone.err), (shared.out, shared.err));
    }
}
