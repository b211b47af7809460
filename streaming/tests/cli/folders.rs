//! Directories as inputs: their `key=value` folders, and what else lies in them.

use crate::support::Shell;

fn sorted(shell: &Shell, query: &str) -> String {
    shell.ok(&format!("gridwright query {query} | tail -n +2 | sort")).out
}

fn with_files(files: &[(&str, &str)]) -> Shell {
    let shell = Shell::new();
    for (path, text) in files {
        std::fs::create_dir_all(shell.path(path).parent().unwrap()).unwrap();
        std::fs::write(shell.path(path), text).unwrap();
    }
    shell
}

#[test]
fn keys_give_columns_in_every_format() {
    let feature = |n: u8, properties: &str| {
        format!(
            r#"{{"type":"Feature","id":{n},{properties}"geometry":{{"type":"Point","coordinates":[1,2]}}}}"#
        )
    };
    let (first, second) = (feature(1, r#""properties":null,"#), feature(2, ""));
    for (id, first, second) in [
        ("id", "id,lon,lat,note\n1,1,2\n", "id,lon,lat,note\n2,,,a,,\n"),
        ("id", "id lon lat\n1  1 2 \n", "id lon lat\n2 1 2\n"),
        ("column_0", "1\tPOINT (1 2)\n", "2\tPOINT (1 2)\n"),
        ("id", &first, &second),
        ("id", r#"{"id":1,"lon":1,"lat":2}"#, r#"{"id":2,"lon":1,"lat":2}"#),
    ] {
        let shell = with_files(&[
            ("run=7/d/city=Oslo%2C %22Ø%22/_day=1/a", first),
            ("run=7/d/city=007/b", second),
        ]);
        let (select, expected) =
            (format!("--select {id},city,_day"), "1,\"Oslo, \"\"Ø\"\"\",1\n2,007,\n");
        shell.ok("gridwright index run=7/d i --format parquet; gridwright index 'run=7/d/*/{b,*/a}' j --format parquet");
        for source in ["i", "j", "run=7/d"] {
            assert_eq!(
                sorted(&shell, &format!("{source} {select}")),
                expected,
                "{source} of {first}"
            );
            shell.fails(
                &format!("gridwright query {source} --select run"),
                2,
                "none of the columns",
            );
        }
    }
}

#[test]
fn an_append_takes_the_keys_of_the_index_from_the_whole_path() {
    for convert in ["", "gridwright query $f --output ${f%.csv}.parquet; rm $f"] {
        let shell = with_files(&[
            ("d/day=1/a.csv", "v,lon,lat\na,1,2\n"),
            ("run=7/day=2/b.csv", "v,lon,lat\nb,1,2\n"),
            ("c/c.csv", "v,lon,lat\nc,1,2\n"),
        ]);
        shell.ok(&format!("for f in d/*/*.csv run=7/*/*.csv c/*.csv; do :; {convert}\ndone"));
        shell.ok(
            "gridwright index d i --format parquet; cd run=7/day=2; gridwright append b.* ../../i",
        );
        assert_eq!(sorted(&shell, "i --select v,day"), "a,1\nb,2\n");
        shell.fails("gridwright append c i", 1, "\"day\"");
        shell.fails("mkdir day=x; mv c/* day=x; gridwright append day=x i", 1, "\"x\"");
        shell.ok("gridwright append day=x i --type day=string; gridwright verify i");
        assert_eq!(sorted(&shell, "i --select v,day"), "a,1\nb,2\nc,x\n");
    }
}

#[test]
fn an_index_of_text_keeps_its_bytes_and_names_the_keys() {
    let shell = with_files(&[("d/city=Oslo/a.csv", "lon,lat\n1,2\n")]);
    for format in ["text", "csv"] {
        let said = shell.ok(&format!("gridwright index d {format} --format {format}")).err;
        assert!(said.contains("[\"city\"]") && said.contains("--format parquet"), "{said}");
        assert_eq!(shell.ok(&format!("gridwright query {format}")).out, "lon,lat\n1,2\n");
    }
}

#[test]
fn a_join_that_outgrows_its_memory_keeps_the_keys() {
    let shell = Shell::new();
    shell.ok("mkdir -p d/k={1,2}; for k in 1 2; do (echo id,x,y; seq -f '%.0f' 30000 | sed \"s/.*/&,&,$k/\") >d/k=$k/a.csv; done; gzip d/k=2/a.csv");
    assert_eq!(
        shell.ok("gridwright join d d --memory 1m --count-by k_right | tail -n +2 | sort").out,
        "1,30000\n2,30000\n"
    );
}

#[test]
fn a_table_with_a_log_of_its_own_is_refused_by_name() {
    for (log, name) in [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ] {
        let shell = with_files(&[("a.csv", "lon,lat\n1,2\n"), (&format!("lake/t/{log}"), "{}")]);
        shell.ok("mkdir -p lake/t/data/k=1; for n in a b; do gridwright query a.csv --output lake/t/data/k=1/$n.parquet; done");
        for input in [
            "lake",
            "lake/t",
            "lake/t/data",
            "'lake/*/data/*/*.parquet'",
            "lake/t/data/*/*.parquet",
        ] {
            shell.fails(&format!("gridwright index {input} no"), 1, name);
        }
        shell.ok("gridwright index lake/t/data/k=1/a.parquet one");
    }
}

#[test]
fn notes_and_styles_beside_a_layer_are_passed_over() {
    let inputs = Shell::with_inputs();
    for layer in ["towns.{shp,shx,dbf,prj,cpg}", "towns.gpkg", "towns.fgb"] {
        inputs.ok(&format!("rm -rf d i; mkdir d; cp {layer} d; cd d
            for name in README LICENSE.txt towns.README.html towns.VERSION.txt towns.qml towns.shp.xml; do echo a note >$name; done"));
        assert_eq!(inputs.ok("gridwright index d i; gridwright query i --count").out, "3\n");
        inputs.fails("echo 1,2 >d/more.txt; gridwright index d no --x 0 --y 1", 1, "d/");
    }
}
