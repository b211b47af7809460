//! What a message offers is followed, and must give the right result or another clear message.

use std::fs;

use crate::support::{Shell, TWO};

fn offers(shell: &Shell, input: &str) -> Vec<String> {
    let ran = shell.run(&format!("gridwright index {input} no"));
    assert!(ran.code == Some(1) && ran.err.contains("ambiguous"), "{}", ran.err);
    ran.err.lines().filter_map(|line| line.strip_prefix("    ")).map(Into::into).collect()
}

/// The options after the word "pass", up to the end of their phrase.
fn advice(message: &str) -> Vec<String> {
    let options = |after: &str| {
        let words = after.split([' ', '\n']);
        let own = words
            .take_while(|word| !["if", "to", "or"].contains(word))
            .collect::<Vec<_>>()
            .join(" ");
        own.split(". ").next().unwrap().trim_end_matches(',').to_owned()
    };
    let lines = message.replace("Pass ", "pass ");
    lines.lines().flat_map(|line| line.split("pass ").skip(1)).map(options).collect()
}

#[test]
fn the_likely_columns_are_offered_first() {
    let shell = Shell::with_inputs();
    for (input, first, points) in [
        ("hash-column.csv", "--lat-lon Location", [[-87.5, 41.5], [-87.25, 41.75]]),
        ("many-numbers.tsv", "--x 18 --y 17", [[-92.5, 38.25], [-93.5, 39.25]]),
        ("pair-in-one-column.csv", "--lat-lon 'Location 1'", TWO),
    ] {
        let offers = offers(&shell, input);
        assert_eq!(offers[0], first);
        shell.gives(&format!("{input} {first}"), &points);
        for offer in offers.iter().flat_map(|it| it.trim_end_matches(')').split(" (or ")) {
            let said = shell.ok(&format!("gridwright index {input} out --overwrite {offer}")).err;
            assert!(said.contains("2 records read: 2 indexed"), "{offer}: {said}");
        }
    }
    shell.ok("printf 'n,norte,este\\na,50.25,10.5\\nb,51.25,11.5\\n' >in");
    assert_eq!(offers(&shell, "in"), ["--x norte --y este", "--x este --y norte"]);
}

#[test]
fn a_doubt_stops_every_command_and_names_the_option_that_settles_it() {
    let shell = Shell::with_inputs();
    shell.ok("printf '1\\tElm\\t50.25\\t10.5\\tDE\\n2\\tOak\\t51.25\\t11.5\\tDE\\n' >middle.tsv");
    for (input, doubt, points) in [
        (
            "thousands.csv",
            "line 2: a comma stands before three",
            [[512_300.0, 181_250.0], [513_900.0, 182_750.0]],
        ),
        (
            "headerless-lat-lon.csv",
            "line 1: nothing names the order",
            [[-122.5, 37.75], [-122.25, 37.5]],
        ),
        ("middle.tsv", "line 1: nothing names the order", TWO),
        ("totals-row.csv", "line 4: the row looks like one of totals", TWO),
    ] {
        for command in
            ["index IN no", "index IN no --format parquet", "query IN", "join IN IN --count"]
        {
            let command = format!("gridwright {}", command.replace("IN", input));
            shell.fails(&command, 1, &format!("{input}, {doubt}"));
            if input != "totals-row.csv" {
                shell.fails(&format!("{command} --skip-bad"), 1, doubt);
            }
        }
        let said = shell.run(&format!("gridwright index {input} no")).err;
        for format in ["text", "parquet"] {
            shell.gives(&format!("{input} --format {format} {}", advice(&said)[0]), &points);
        }
    }
    assert!(!shell.path("no").exists());
    shell.gives("thousands.csv --thousands none", &[[512.3, 181.25], [513.9, 182.75]]);
    shell.gives("totals-row.csv --valid=-180,-90,180,90", &TWO);
}

#[test]
fn a_doubt_is_found_however_deep_it_lies() {
    let shell = Shell::new();
    for (header, row, late, doubt) in [
        ("x,y\n", "12,34", "\"1,234\",5", "a comma stands before three"),
        ("", "12.5,34.5", "37.75,-122.5", "nothing names the order"),
        ("name,x,y\n", "a,12.5,34.5", "Total:,9000,9000", "the row looks like one of totals"),
        ("lon,lat\n", "12.5,34.5", "-9999,-9999", "the CRS or the columns' names say degrees"),
    ] {
        let rows = format!("{row}\n").repeat(150_000);
        fs::write(shell.path("in"), format!("{header}{rows}{late}\n{rows}")).unwrap();
        let place = format!("line {}: {doubt}", 150_001 + header.lines().count());
        for command in ["index in no", "query in --count", "index in.gz no --format parquet"] {
            shell.fails(&format!("gzip -1fk in; gridwright {command}"), 1, &place);
        }
    }
    let valid = shell.ok("gridwright index in out --format parquet --skip-bad").err;
    assert!(valid.contains("300000 indexed, 1 set aside in _skipped"), "{valid}");
    shell.ok("gridwright index in all --crs unknown; gridwright query all --output all.parquet");
    shell.fails("gridwright index all.parquet no --crs EPSG:4326", 1, "all.parquet, row ");
    shell
        .ok("gridwright index all.parquet some --crs EPSG:4326 --skip-bad; gridwright verify some");
}

#[test]
fn valid_files_gain_no_stop() {
    let shell = Shell::new();
    let settled_late = "a,12.5,34.5,b\n".repeat(50_000) + "a,120.5,34.5,b\n";
    for (text, options) in [
        ("512300.5,5181250.25\n-9999,-9999\n", ""),
        ("10,100\n20,150\n", ""),
        ("12.5,34.5\n13.5,35.5\n", ""),
        (&settled_late, ""),
        ("37.75,-122.5\n", "--shape point"),
        ("37.75,-122.5\n", "--x 0 --y 1"),
        ("x,y\n37.75,-122.5\n", ""),
        ("POINT (37.75 -122.5)\n", ""),
        ("lon,lat\n359.5,90.0005\n", ""),
        ("lon;lat\n10,500;50,250\n", ""),
        ("x;y\n10,500;50,25\n", ""),
        ("name,lon,lat\nShell,1,1\nTotal,1.2,1\nTotal,80,50\n", ""),
        ("name,lon,lat\nShell,1,1\nTotal Access,80,50\nSummit,85,55\n", ""),
        ("name,town,lon,lat\nShell,Accra,1,1\nTotal,Omsk,80,50\n", ""),
        ("\"elev\" \"lon\" \"lat\"\n\"1\" 300 10.5 50.25\n\"2\" 310 11.5 51.25\n", ""),
    ] {
        fs::write(shell.path("in"), text).unwrap();
        let said = shell
            .ok(&format!(
                "gridwright index in out --overwrite {options}; gridwright query in {options}"
            ))
            .err;
        assert!(said.contains(", 0 set aside") && !said.contains("warn:"), "{text}: {said}");
    }
    shell.gives("in", &TWO);
}

#[test]
fn no_advice_on_quotes_invents_or_drops_a_record() {
    let shell = Shell::with_inputs();
    shell.fails(
        "gridwright index quoted-line-break.csv no --format text",
        1,
        "line 2: a quoted field holds a line break",
    );
    shell.fails("gridwright index quoted-line-break.csv no --format text", 1, "--format csv");

    shell.ok("printf 'lon,lat,n\\n10.5,50.25,\"Tis\\n11.5,51.25,b\\n' >lone.csv");
    let said = shell.run("gridwright index lone.csv no --skip-bad").err;
    assert!(said.contains("line 2: a quote opens here"), "{said}");
    assert_eq!(advice(&said), ["--no-quotes"]);
    shell.gives("lone.csv --no-quotes", &TWO);

    shell.ok("(cat quoted-line-break.csv; echo '1,2,\"open') >both.csv");
    let said = shell.run("gridwright index both.csv no --skip-bad").err;
    assert!(said.contains("line 5: a quote opens here") && advice(&said).is_empty(), "{said}");
    shell.fails(
        "(cat both.csv; seq -f '1,2,%.0f' 9999) | gridwright index - no --max-record 1k",
        1,
        "line 5: a quote opens here",
    );
}

/// Its mappers cannot start the build again.
#[test]
fn a_pipeline_by_hand_is_told_what_to_plan_with() {
    let shell = Shell::new();
    let map = |options: &str| {
        format!(
            "gridwright plan in plan --splits splits {options}; gridwright map --text --plan plan <in"
        )
    };
    shell.ok("echo lon,lat,note >in; echo 1,2,a >>in");
    shell.ok(&map(""));
    for (late, option) in
        [("1,2,\"a\n3,4,b\"", "--multiline"), ("1,2,\"a \\\"b\\\", c\"", "--escape backslash")]
    {
        fs::write(shell.path("late"), late).unwrap();
        let ran = shell.run("gridwright map --text --plan plan <late");
        assert_eq!((ran.code, &*advice(&ran.err)[0]), (Some(1), option), "{}", ran.err);
    }
    shell.fails(
        r"printf '1,2,a\r3,4,b\r' | gridwright map --plan plan",
        2,
        "not lines that end in LF",
    );
    shell.fails(&map("--multiline"), 2, "--text cannot carry line breaks");
}

#[test]
fn grouped_digits_are_read_and_their_totals_are_found() {
    let shell = Shell::new();
    for [mark, decimal] in [["\u{a0}", ","], [".", ","], [",", "."], ["'", "."]] {
        let rows =
            "id;X;Y\n1;512_300:5;181_250:25\n2;513_900:5;182_750:75\nTotal;1_026_201;364_001:0\n";
        fs::write(shell.path("in"), rows.replace('_', mark).replace(':', decimal)).unwrap();
        let said = shell.run("gridwright index in no").err;
        assert!(said.contains("line 4: the row looks like one of totals"), "{said}");
        let points = [[512_300.5, 181_250.25], [513_900.5, 182_750.75]];
        let settled = shell.gives(&format!("in --format parquet {}", advice(&said)[0]), &points);
        assert!(!settled.contains("warn:"), "{settled}");
        assert!(shell.ok("gridwright query out").out.contains("1,512300.5,181250.25,"));
    }
}
