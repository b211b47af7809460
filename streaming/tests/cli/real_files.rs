//! Files as people bring them, which are read without being asked about.

use std::fs;
use std::io::Write;

use crate::support::{Shell, TWO};

#[test]
fn each_kind_gives_its_two_points_in_every_format() {
    let shell = Shell::with_inputs();
    for arguments in [
        "row-names.tsv",
        "hash-header.txt",
        "cr-lines.csv",
        "backslash-shift.csv --x 3 --y 4",
        "backslash-quotes.csv",
        "quoted-line-break.csv",
        "run-together-names.tsv",
        "spanish-names.csv",
        "names-like-wkt.csv",
        "geojson-column.csv",
        "plain-objects.jsonl",
        "plain-objects.jsonl --x lon --y lat",
        "nan-pair.csv",
        "nan-property.geojson",
        "0x-wkb.csv",
        "pair-in-one-column.csv --lat-lon 'Location 1'",
    ] {
        for format in ["", "--format csv", "--format parquet"] {
            let said = shell.gives(&format!("{arguments} {format}"), &TWO);
            assert!(!said.contains("warn:"), "{arguments}: {said}");
            shell.ok("rm -rf first; mv out first");
            shell.gives("first", &TWO);
        }
    }
    assert!(shell.gives("nan-pair.csv", &TWO).contains("2 indexed, 1 set aside"));
    shell.gives("comma-ended-features.json", &[[10.5, 50.25], [11.5, 50.25]]);
}

#[test]
fn their_relatives_do_too() {
    let shell = Shell::new();
    let feature = |[x, y]: [f64; 2]| {
        format!(r#"{{"type":"Feature","geometry":{{"type":"Point","coordinates":[{x},{y}]}}}}"#)
    };
    let [first, second] = TWO.map(feature);
    let (names, gap) = (
        (0..20_000).map(|it| format!("column_number_{it},")).collect::<String>(),
        ",".repeat(20_000),
    );
    for (text, options) in [
        ("\"lon\" \"lat\"\n\"a\" 10.5 50.25\n\"b\" 11.5 51.25\n", ""),
        ("name;lon;lat\n1;a;10,5;50,25\n2;b;11,5;51,25\n", ""),
        ("# made by NumPy\n#\tlon\tlat\n10.5\t50.25\n11.5\t51.25\n", ""),
        ("lon\tlat\tz\tw\n\t\t5\t6\n10.5\t50.25\t7\t8\n11.5\t51.25\t\t9\n", ""),
        ("Routes,\n,\nid,path\n1,POINT (10.5 50.25)\n2,POINT (11.5 51.25)\n", ""),
        ("# lon,lat\n10.5,50.25\n11.5,51.25\n", ""),
        ("#,lon,lat\n1,10.5,50.25\n2,11.5,51.25\n", ""),
        ("10.5,50.25\r11.5,51.25", ""),
        ("lon,lat,note\r10.5,50.25,\"a\nb\"\r11.5,51.25,\"c\rd\"\r", ""),
        ("\"the\r\nname\";lon;lat\r\n\"a\r\n\r\n1;2;3\";10,5;50,25\r\nb;11,5;51,25\r\n", ""),
        ("path,lon,lat\n\"C:\\data\\\",10.5,50.25\n\"D:\\\",11.5,51.25\n", ""),
        ("path,lon,lat\n\"C:\\data\\\",10.5,50.25\n\"a \\\"b\\\", c\",11.5,51.25\n", ""),
        ("Name;Breitengrad;Längengrad\na;50,25;10,5\nb;51,25;11,5\n", ""),
        ("名称,纬度,经度\na,50.25,10.5\nb,51.25,11.5\n", ""),
        ("a\t[10.5,50.25]\nb\t11.5 51.25\n", "--lon-lat 1"),
        ("id;at\n1;\"50,25; 10,5\"\n2;51,25 11,5\n3;\n", "--lat-lon at"),
        (
            "g\n\\x010100000000000000000025400000000000204940\n0X010100000000000000000027400000000000A04940\n",
            "",
        ),
        (
            "id\tg\n1\t{\"type\":\"Point\",\"coordinates\":[10.5,50.25]}\n2\tPOINT (11.5 51.25)\n",
            "",
        ),
        (r#"[{"at":{"lat":"50.25","lng":"10.5"}},{"at":{"lat":51.25,"lng":11.5},"v":NaN}]"#, ""),
        (
            "{\"id\":1,\"wkt\":\"POINT (10.5 50.25)\"}\n{\"id\":2,\"wkt\":\"POINT (11.5 51.25)\"}\n",
            "",
        ),
        (&format!("{first}{second}"), ""),
        (&format!("{first},\r\n{second},\r\n"), "--skip-bad"),
        (&format!("{first}\n{second},\n"), "--skip-bad"),
        (&format!("{names}lon,lat\n{gap}10.5,50.25\n{gap}11.5,51.25\n"), ""),
    ] {
        fs::write(shell.path("in"), text).unwrap();
        let said = shell.gives(&format!("in {options}"), &TWO);
        assert!(!said.contains("warn:"), "{text:?}: {said}");
    }
}

fn write_zip(shell: &Shell, name: &str, members: &[(&str, &str)]) {
    let mut archive = zip::ZipWriter::new(fs::File::create(shell.path(name)).unwrap());
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
}

#[test]
fn archives_and_compressed_pipes_are_unpacked() {
    let (shell, text) = (Shell::with_inputs(), "lon,lat,note\n10.5,50.25,\"a\nb\"\n11.5,51.25,c\n");
    let extras =
        [("__MACOSX/data/._p.csv", "\0\x05"), ("data/.DS_Store", "\0"), ("README.txt", "1,2")];
    write_zip(&shell, "p.zip", &[&extras[..], &[("data/p.csv", text)]].concat());
    fs::write(shell.path("p.csv"), text).unwrap();
    shell.ok("gzip --keep p.csv");
    for name in ["p.zip", "two-streams.csv.xz", "p.csv.gz"] {
        shell.gives(name, &TWO);
        shell.gives(&format!("- <{name}"), &TWO);
        shell.fails(
            &format!("head -c -9 {name} >cut-{name}; gridwright index cut-{name} no"),
            1,
            &format!("cut-{name}"),
        );
    }
    write_zip(&shell, "two.zip", &[("a.csv", text), ("b.csv", text)]);
    shell.fails("gridwright index two.zip no", 1, r#"it holds ["a.csv", "b.csv"]"#);
    write_zip(&shell, "book.zip", &[("xl/workbook.xml", "")]);
    shell.fails("gridwright index book.zip no", 1, "Excel");
    shell.fails("mv book.zip book.xlsx; gridwright index book.xlsx no", 1, "Excel");
}

/// The build reads a decoded copy, which has neither the title nor the header.
#[test]
fn a_compressed_file_gives_the_plain_ones_records_and_line_numbers() {
    let shell = Shell::new();
    shell.ok("(gridwright generate point 90000; echo 9000.5,1.5; echo 2.5,3.5) >rows
        cat <(printf 'Stops\n\nlon,lat\n') rows | tee p.csv | gzip >p.csv.gz");
    for name in ["p.csv", "p.csv.gz"] {
        let index = format!("gridwright index {name} out --cells 4 --overwrite");
        shell.fails(&index, 1, &format!("{name}, line 90004"));
        shell.ok(&format!("{index} --crs unknown"));
        shell.ok(
            "gridwright verify out; cmp <(gridwright query out | tail -n +2 | sort) <(sort rows)",
        );
    }
    assert_eq!(shell.names(), ["out", "p.csv", "p.csv.gz", "rows"]);
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    let shell = Shell::with_inputs();
    shell.fails("gridwright index curves.csv no", 1, "line 2: the geometry is a MULTISURFACE");
    shell.fails(
        "gridwright index wkt-missing-comma.csv no",
        1,
        "line 2: a vertex has four numbers",
    );
    for (text, name) in [
        ("<?xml version=\"1.0\"?>\n<kml>", "KML"),
        (r#"{"features":[{"attributes":{},"geometry":{"x":1,"y":2}}]}"#, "Esri JSON"),
        ("id\tg\n1\tCompoundCurve Z ((0 0 0,1 1 1))\n", "COMPOUNDCURVE"),
        ("id,g\n1,010800000000000000\n", "CIRCULARSTRING"),
    ] {
        fs::write(shell.path("in"), text).unwrap();
        shell.fails("gridwright index in no", 1, name);
        shell.fails("gridwright index in no", 1, "ogr2ogr");
    }
    shell.fails(
        "printf 'x,y\\n1,MULTIPOINT(1 2,3 4 5 6)' | gridwright index - no --geometry 1",
        1,
        "four numbers",
    );
    shell.fails(
        "printf '# x y\\n# 1.5 2.5\\n' | gridwright index - no --x 0 --y 1",
        1,
        "no records found",
    );
    shell.ok("printf 'x,y\\n' | gridwright index - empty");
}

#[test]
fn one_wild_value_leaves_the_curves_balanced() {
    let shell = Shell::with_inputs();
    for kind in ["hilbert", "zcurve"] {
        shell.ok(&format!("gridwright index no-data-outlier.csv {kind} --sindex {kind} --cells 8; gridwright verify {kind}"));
        let counts = shell.ok(&format!("cut -d, -f6 {kind}/_master.{kind}")).out;
        let counts: Vec<u32> = counts.lines().map(|it| it.parse().unwrap()).collect();
        assert!(counts.len() == 8 && counts.iter().all(|it| (4..=6).contains(it)), "{counts:?}");
    }
}

#[test]
fn a_join_takes_the_new_forms() {
    let shell = Shell::with_inputs();
    shell.ok("(seq -f '0,0,%.0f' 400000 | sed '1i lon,lat,note'; tail -n+2 quoted-line-break.csv) >late.csv");
    let pairs = shell.ok("gridwright join late.csv backslash-quotes.csv --threads 1").out;
    assert!(pairs.contains("10.5,50.25,\"rooms\n3,4,5\",\"pipe 12\"\"\",50.25,10.5\n"), "{pairs}");
    let count =
        "gridwright join plain-objects.jsonl pair-in-one-column.csv --right-lat-lon 3 --count";
    assert_eq!(shell.ok(count).out, "2\n");
}
