use std::fs;

use crate::support::Shell;

fn with_towns() -> Shell {
    let shell = Shell::new();
    fs::write(
        shell.path("towns.csv"),
        "name,lon,lat\nUlm,9.99,48.4\nLima,-77.04,-12.05\nAtlantis,,\n",
    )
    .unwrap();
    shell
}

#[test]
fn results_go_to_stdout_and_the_summary_to_stderr() {
    let shell = with_towns();
    let ran = shell.ok("gridwright index towns.csv --cells 2 out");
    assert_eq!(ran.out, "");
    assert!(ran.err.contains("points: x = lon, y = lat, comma-separated, header"), "{}", ran.err);
    assert!(ran.err.contains("3 records read: 2 indexed, 1 set aside"), "{}", ran.err);
    assert_eq!(
        shell.ok("gridwright query out --rect -80,-20,-70,0").out,
        "name,lon,lat\nLima,-77.04,-12.05\n"
    );
    assert_eq!(shell.ok("gridwright query out --rect -80,-20,70,90 --count").out, "2\n");
    let info: serde_json::Value =
        serde_json::from_str(&shell.ok("gridwright info out --json").out).unwrap();
    assert_eq!([&info["records"], &info["skipped"], &info["master"][1]["cell"]], [2, 1, 2]);
}

#[test]
fn spatialhadoops_spellings_work() {
    let shell = Shell::new();
    shell.ok("echo 'a,POINT(-1 -1)' > in; gridwright index in out");
    shell.ok("gridwright index in out shape:wkt column:1 separator:, sindex:grid mbr:-2,-2,2,2 blocksize:64.mb -overwrite");
    assert_eq!(shell.ok("cat out/_master.grid").out, "1,-2.0,-2.0,2.0,2.0,1,15,data_00001\n");
    assert_eq!(shell.ok("gridwright rangequery out rect:-1,-1,0,0").out, "a,POINT(-1 -1)\n");
}

#[test]
fn exit_codes_tell_failure_from_wrong_usage() {
    let shell = with_towns();
    shell.fails("gridwright index towns.csv", 2, "OUTPUT");
    shell.fails("gridwright index towns.csv out --cells 0", 2, "--cells");
    shell.fails("gridwright query out --rect 3,3,1,1", 2, "Y1 <= Y2");
    shell.fails("gridwright index nowhere.csv out", 1, "nowhere.csv: no such file");
    shell.fails("gridwright index towns.csv gs://bucket/out", 1, "hadoop jar");
    shell.fails("gridwright submit towns.csv out", 1, "cannot find the hadoop command");
    shell.fails("gridwright info .", 1, "not an index");
    shell.fails(
        "gridwright index towns.csv out; echo 1,2 >> out/data_00001; gridwright verify out",
        1,
        "out/data_00001",
    );
    assert!(shell.ok("gridwright index --help").out.contains("Examples:"));
    assert!(shell.ok("gridwright completions bash").out.contains("--sindex"));
}

#[test]
fn standard_input_is_indexed_and_leaves_no_copy() {
    let shell = Shell::new();
    shell.ok(
        "gridwright generate wkt 2000 | tee in | gridwright index - out --cells 5 --sindex kdtree",
    );
    shell.holds("out", "in");
    assert_eq!(shell.names(), ["in", "out"]);
    shell.fails("printf '1,2\\n3,x\\n' | gridwright index - bad", 1, "standard input, line 2");
}

#[test]
fn generate_follows_its_seed_and_a_closed_pipe_is_quiet() {
    let shell = Shell::new();
    let [first, again, other] =
        [1, 1, 2].map(|seed| shell.ok(&format!("gridwright generate rect 3 --seed {seed}")).out);
    assert!(first == again && first != other && first.lines().count() == 3);
    assert_eq!(shell.ok("set -o pipefail; gridwright generate point 9000000 | head -1").err, "");
}

#[test]
fn info_hints_at_skew() {
    let shell = Shell::new();
    shell.ok("gridwright generate point 9000 > in; gridwright index in grid --cells 64 --sindex grid; gridwright index in str --cells 64");
    assert!(shell.ok("gridwright info grid").out.contains("badly skewed"));
    assert!(!shell.ok("gridwright info str").out.contains("badly skewed"));
}

#[test]
fn pictures_show_every_cell_and_keep_names_as_text() {
    let shell = with_towns();
    shell.ok("gridwright index towns.csv '<b>&' --cells 2; gridwright plot '<b>&' a.svg; gridwright plot '<b>&' a.PNG");
    let svg = fs::read_to_string(shell.path("a.svg")).unwrap();
    assert!(
        svg.contains("&lt;b&gt;&amp;: str, 2 cells") && svg.matches("<title>cell").count() == 2,
        "{svg}"
    );
    assert!(
        tiny_skia::Pixmap::load_png(shell.path("a.PNG"))
            .unwrap()
            .pixels()
            .iter()
            .any(|pixel| pixel.blue() < 200)
    );
    shell.fails("gridwright plot '<b>&' a.jpg", 2, ".svg or .png");
    for input in ["", "0,0", "-1e308,5\\n1e308,5"] {
        shell.ok(&format!("printf -- '{input}' | gridwright index - odd --overwrite; gridwright plot odd b.png; gridwright plot odd b.svg"));
        let svg = fs::read_to_string(shell.path("b.svg")).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
    }
}

#[test]
fn every_command_takes_a_csv_index() {
    let shell = with_towns();
    shell.ok("gridwright index towns.csv out --format csv --cells 2; gridwright verify out; gridwright plot out a.svg");
    assert_eq!(
        shell.ok("gridwright query out --rect -80,-20,-70,0").out,
        "name,lon,lat\nLima,-77.04,-12.05\n"
    );
    assert!(shell.ok("gridwright info out").out.contains("format        csv"));
    assert!(shell.ok("gridwright info out --json").out.contains(r#""format": "csv""#));
    shell.ok("gridwright plan towns.csv plan --format csv --cells 2; gridwright map --plan plan --text < towns.csv | sort | gridwright reduce --plan plan --text --output piped");
    shell.ok(
        "cmp <(cat out/*data*.csv out/unplaced*.csv) <(cat piped/*data*.csv piped/unplaced*.csv)",
    );
    shell.fails("gridwright index towns.csv never --format csv --sindex rtree", 2, "--sindex str");
    let replicas = shell.ok("gridwright generate rect 9 | gridwright index - grid --format csv --shape rect --sindex grid");
    assert!(replicas.err.contains("more than once"), "{}", replicas.err);
}
