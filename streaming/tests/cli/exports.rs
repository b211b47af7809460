//! Getting records and cells back out, from an index of each format.

use std::fs;

use crate::support::Shell;

const FORMATS: [&str; 3] = ["text", "csv", "parquet"];

fn towns(format: &str) -> Shell {
    let shell = Shell::new();
    let text =
        "name,wkt\nUlm,\"LINESTRING (0 0, 9 9)\"\nOslo,\"POINT (8 1)\"\nAtlantis,\nTypo,POINT(1)\n";
    fs::write(shell.path("in.csv"), text).unwrap();
    shell.ok(&format!(
        "gridwright index in.csv out --format {format} --sindex grid --cells 4 --skip-bad"
    ));
    shell
}

#[test]
fn with_no_filter_every_well_formed_record_comes_out_once() {
    for format in FORMATS {
        let shell = towns(format);
        shell.ok(
            "grep -v Typo in.csv | sort > expected; gridwright query out | sort | cmp - expected",
        );
        shell.ok("test $(gridwright query out --count) = 3");
        for extension in ["csv", "parquet", "geojson"] {
            shell.ok(&format!("gridwright query out --output all.{extension}"));
            shell.ok(&format!("gridwright index all.{extension} {extension} --format parquet"));
            shell.ok(&format!(
                "gridwright query {extension} | sed 's/,geometry$/,wkt/' | sort | cmp - expected"
            ));
        }
    }
}

#[test]
fn an_export_replaces_nothing() {
    let shell = towns("text");
    shell.fails("gridwright query out --output in.csv", 1, "already exists");
    shell.fails("gridwright query out --output all.shp", 2, ".parquet, .csv, .geojson");
    shell.ok("gridwright query out --rect 20,20,30,30 --output none.parquet; gridwright index none.parquet none");
}

#[test]
fn info_gives_the_causes_and_the_cells() {
    for format in FORMATS {
        let shell = towns(format);
        shell.ok("gridwright info out --skipped > causes; test $(wc -l < causes) = 2");
        shell.ok(
            "grep -P 'no geometry\\tAtlantis,$' causes && grep -P 'not valid WKT.*\\tTypo' causes",
        );
        shell.ok(
            "gridwright info out --geojson > cells.geojson; gridwright index cells.geojson cells",
        );
        shell.ok("test $(gridwright query cells --count) = $(wc -l < out/_master.grid)");
    }
}

#[test]
fn a_plot_of_a_window_has_only_its_cells() {
    let shell = towns("parquet");
    shell.ok("gridwright plot out all.svg; gridwright plot out part.svg --rect 7,0,9,2");
    shell.ok("test $(grep -o '<title>cell' part.svg | wc -l) = 1 -a $(grep -o '<title>cell' all.svg | wc -l) -gt 1");
}

#[test]
fn rows_pass_through_map_and_reduce_but_not_as_text() {
    let shell = towns("parquet");
    shell.ok("gridwright plan out plan.json --splits splits");
    shell.ok("gridwright map --plan plan.json --splits < splits | gridwright reduce --plan plan.json --output piped");
    shell.ok("gridwright verify piped; test $(gridwright query piped --count) = 3");
    shell.fails("gridwright map --plan plan.json --text --splits < splits", 2, "--format parquet");
}
