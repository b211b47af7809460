//! The encodings of text, and the types that a user gives its columns.

use std::fs;

use crate::support::Shell;

#[test]
fn bytes_that_are_not_utf8_need_their_encoding_wherever_they_become_strings() {
    let shell = Shell::new();
    let rows =
        [b"Stra\xdfe,lon,lat\n".as_slice(), &b"a,1,2\n".repeat(90_000), b"K\xf6ln \x80,7,51\n"]
            .concat();
    fs::write(shell.path("in"), &rows).unwrap();
    shell.ok("gridwright index in text; cmp in <(gridwright query text); echo POINT\\(7 51\\) >place; gridwright join text place");
    for command in [
        "index in no --format parquet --skip-bad",
        "query in --output no.geojson",
        "query text --output no.parquet",
        "join place in --output no.parquet",
    ] {
        shell.fails(&format!("gridwright {command}"), 1, "encoding windows-1252");
    }
    shell.fails("gridwright index in no --format parquet", 1, "in, line 90002");
    let last = "--rect 7,51,7,51 --select straße";
    shell.ok("gridwright index in named --encoding cp1252; cmp in <(gridwright query named)");
    for source in ["text --encoding 1252", "in --encoding latin1", "named"] {
        shell.ok(&format!("gridwright index {source} table --overwrite --format parquet; gridwright query {source} --output o.parquet --overwrite"));
        for result in [source, "table", "o.parquet"] {
            assert_eq!(
                shell.ok(&format!("gridwright query {result} {last}")).out,
                "Straße\nKöln €\n",
                "{result}"
            );
        }
    }
    shell.fails(
        "echo é,1,2 | gridwright append - named",
        1,
        "the encoding is not named here, and windows-1252 there",
    );
    shell.ok("echo é,8,8 | gridwright append - table");
    assert_eq!(
        shell.ok("gridwright query table --rect 8,8,8,8 --select straße").out,
        "Straße\né\n"
    );
}

#[test]
fn utf16_needs_its_mark_or_its_name() {
    let shell = Shell::new();
    let bytes = Vec::from_iter("v,lon,lat\n東,1,2\n".encode_utf16().flat_map(u16::to_be_bytes));
    fs::write(shell.path("in"), &bytes).unwrap();
    shell.fails("gridwright index in no", 1, "--encoding utf-16le");
    for query in ["gridwright query in", "gridwright query - <in", "gzip <in | gridwright query -"]
    {
        assert_eq!(shell.ok(&format!("{query} --encoding utf-16be")).out, "v,lon,lat\n東,1,2\n");
    }
    fs::write(shell.path("marked"), "\u{feff}v,lon,lat\né,1,2\n").unwrap();
    shell.fails("gridwright query marked --encoding cp850", 1, "byte-order mark says UTF-8");
    shell.fails("echo 'a|1.5|2.5' | gridwright query - --encoding sjis", 1, "half of a character");
}

#[test]
fn a_chosen_type_takes_what_fits_and_names_the_line_of_what_does_not() {
    let shell = Shell::new();
    let rows = "zip,n,price,seen,lon,lat\n501,007,1.5,2024-02-29 13:00+01,1,2\n1,NA,,,1,3\n";
    fs::write(shell.path("in"), rows).unwrap();
    let types = "--type zip=string --type 'n=int16,price=decimal(5,2)' --type seen=timestamptz";
    let typed = "zip,n,price,seen\n501,7,1.50,2024-02-29T12:00:00Z\n1,,,\n";
    shell.ok(&format!(
        "gridwright index in table --format parquet {types}; gridwright index in text {types}"
    ));
    shell.ok(&format!(
        "gridwright query text --output a.parquet; gridwright query in {types} --output b.parquet"
    ));
    for result in ["table", "a.parquet", "b.parquet"] {
        assert_eq!(
            shell.ok(&format!("gridwright query {result} --select zip,n,price,seen")).out,
            typed,
            "{result}"
        );
    }
    fs::write(shell.path("bad"), format!("{rows}1,40000,,,1,2\n1,1,\"1,5\",,1,2\n")).unwrap();
    for command in
        [format!("index bad no {types}"), "append bad table".into(), "append bad text".into()]
    {
        shell.fails(
            &format!("gridwright {command}"),
            1,
            "bad, line 4: the column \"n\" is of the type int16",
        );
    }
    shell.ok("gridwright append bad table --skip-bad; gridwright verify table");
    assert!(shell.ok("gridwright info table --skipped").out.contains("cannot hold \"1,5\""));
    shell.fails("gridwright index in no --type zap=string", 2, "none of the columns");
    shell.fails("gridwright index in no --type lon=string", 2, "gives the geometry");
    shell.fails("gridwright index in no --type zip=words", 2, "is none of string");
    shell.fails(
        "gridwright join in in --right-type zip=int8 --right-type n=int8 --output no.parquet",
        1,
        "--right-type zip=TYPE",
    );
}

#[test]
fn a_chosen_type_changes_that_of_the_whole_index() {
    let shell = Shell::new();
    let feature = |value: &str| {
        format!(
            r#"{{"type":"Feature","properties":{{"n":{value}}},"geometry":{{"type":"Point","coordinates":[1,2]}}}}"#
        )
    };
    for [first, second] in [
        ["n,x,y\n1,1,2\n1,,\n".into(), "n,x,y\n2.5,1,2\n".into()],
        [[feature("1"), feature("1")].join("\n"), feature("2.5")],
    ] {
        fs::write(shell.path("first"), first).unwrap();
        fs::write(shell.path("second"), second).unwrap();
        shell.ok("gridwright index first i --format parquet --overwrite");
        shell.fails("gridwright append second i", 1, "--type n=TYPE");
        shell.ok("gridwright append second i --type n=double; gridwright verify i");
        assert_eq!(shell.ok("gridwright query i --select n | sort").out, "1.0\n1.0\n2.5\nn\n");
    }
}

#[test]
fn a_table_with_line_breaks_can_become_csv() {
    let shell = Shell::new();
    fs::write(shell.path("in"), "v,lon,lat\n\"a\nb\",1,2\n").unwrap();
    shell.ok(
        "gridwright index in table --format parquet; gridwright query table --output t.parquet",
    );
    shell.fails("gridwright index t.parquet no --format text", 1, "--format csv");
    for input in ["t.parquet", "table"] {
        shell.ok(&format!(
            "gridwright index {input} csv --format csv --overwrite; gridwright verify csv"
        ));
        assert_eq!(shell.ok("gridwright query csv --select v").out, "v\n\"a\nb\"\n");
    }
}
