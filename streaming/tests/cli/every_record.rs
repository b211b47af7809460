//! Every record of the inputs is read once, and every query finds it.

use std::fs;

use crate::support::Shell;

/// The records of an index built from `inputs`, on one line.
#[track_caller]
fn indexed(shell: &Shell, inputs: &str) -> String {
    let query = "gridwright query out --rect -999,-999,999,999 | sort | xargs";
    shell
        .ok(&format!(
            "rm -rf out; gridwright index {inputs} out; gridwright verify out >&2; {query}"
        ))
        .out
        .trim()
        .into()
}

#[test]
fn a_file_that_several_paths_lead_to_is_read_once() {
    let shell = Shell::new();
    shell.ok("mkdir dir; echo 1,1 > dir/a.csv; ln -s dir link; ln -s dir/a.csv b.csv; gridwright index dir index");
    for inputs in [
        "dir/a.csv ./dir/a.csv",
        "dir link",
        "b.csv dir/",
        "dir file:$PWD/dir/a.csv",
        "index ./index index/data_00001",
    ] {
        assert_eq!(indexed(&shell, inputs), "1,1", "{inputs}");
    }
    shell.ok("ln -s .. dir/up; rm -r index out; cp dir/a.csv dir/copy.csv");
    assert_eq!(indexed(&shell, "dir"), "1,1 1,1");
}

#[test]
fn a_master_hides_no_file() {
    let shell = Shell::new();
    shell.ok(
        "mkdir dir; echo 1,1 > dir/a; echo 2,2 > dir/b; echo 0,1,1,2,2,1,4,a > dir/_master.heap",
    );
    assert_eq!(indexed(&shell, "dir"), "1,1 2,2");
    assert_eq!(shell.ok("gridwright query dir --rect 0,0,9,9 | sort").out, "1,1\n2,2\n");
    shell.ok("mv dir/_master.heap dir/_master.xlsx");
    assert_eq!(indexed(&shell, "dir"), "1,1 2,2");
    shell.fails("echo 3,3 > out/new.csv; gridwright index out again", 1, "omits new.csv");
}

#[test]
fn globs_mean_what_they_mean_to_hadoop() {
    let shell = Shell::new();
    shell.ok("mkdir x y; echo 1,1 > a.csv; echo 2,2 | gzip > b.csv.gz; echo 3,3 > x/1; echo 4,4 > y/2; echo 5,5 > y/é; echo 6,6 > 'y/*'");
    for (glob, records) in [
        ("*.csv{,.gz}", "1,1 2,2"),
        ("{x/1,y/2}", "3,3 4,4"),
        ("{a.csv,{x,y}/{1,2}}", "1,1 3,3 4,4"),
        ("{x/,y/}[0-9]", "3,3 4,4"),
        ("y/?", "4,4 5,5 6,6"),
        ("y/[^2é]", "6,6"),
        ("y/[!*2]", "5,5"),
        (r"y/\*", "6,6"),
        ("{x/*,x/1}", "3,3"),
    ] {
        assert_eq!(indexed(&shell, &format!("'{glob}'")), records, "{glob}");
    }
    for broken in ["y/[2", "{x/1,y/2", r"y/2\"] {
        shell.fails(&format!("gridwright index '{broken}' never"), 1, "the pattern");
    }
}

#[test]
fn column_options_apply_to_an_index_as_input() {
    let shell = Shell::new();
    let trips = "a,b,c,d,lon,lat\n1,1,9,9,50,60\n2,2,3,3,,\n,,,,70,80\n";
    fs::write(shell.path("in"), trips).unwrap();
    shell.ok("gridwright index in first --box a,b,c,d --sindex grid --cells 4");
    shell.fails("gridwright index first never --x nowhere --y lat", 1, "nowhere");
    shell.fails("gridwright index first never --geometry 4", 1, "WKT");
    for columns in ["--x lon --y lat", "--x 4 --y 5", "--shape point"] {
        let ran = shell.ok(&format!("gridwright index first out --overwrite {columns}; gridwright query out --rect 40,40,90,90 | sort; cat out/_skipped"));
        assert_eq!(ran.out, ",,,,70,80\n1,1,9,9,50,60\na,b,c,d,lon,lat\n2,2,3,3,,\n", "{columns}");
    }
    assert!(shell.ok("gridwright index first same --shape rect").err.contains("boxes: a, b, c, d"));
}

#[test]
fn queries_find_what_reaches_into_a_gap_between_the_cells() {
    let shell = Shell::new();
    shell.ok("printf '4,4,6,6\\n7,7,8,8\\n' > in");
    for kind in ["grid", "str+", "r+tree"] {
        shell.ok("gridwright plan in plan --shape rect --sindex grid --cells 4 --mbr 0,0,10,10");
        let mut plan: serde_json::Value =
            serde_json::from_slice(&fs::read(shell.path("plan")).unwrap()).unwrap();
        plan["cells"].as_array_mut().unwrap().remove(0);
        fs::write(shell.path("plan"), plan.to_string()).unwrap();
        assert_eq!(
            indexed(&shell, &format!("in --shape rect --plan plan --sindex {kind}")),
            "4,4,6,6 7,7,8,8"
        );
        for window in ["0,0,4.5,4.5", "0,0,6.5,6.5", "5.5,0,6,6.5"] {
            assert_eq!(
                shell.ok(&format!("gridwright query out --rect {window}")).out,
                "4,4,6,6\n",
                "{kind} {window}"
            );
        }
    }
    shell.fails("echo 1,1,2,2 | gridwright index - never --shape rect --plan plan", 1, "gap");
}

#[test]
fn a_count_needs_its_files() {
    let shell = Shell::new();
    let count = "gridwright query out --rect -999,-999,999,999 --count";
    shell.ok("gridwright generate point 100 | gridwright index - out --cells 4");
    shell.fails(&format!("truncate -s 23 out/data_00003; {count}"), 1, "data_00003");
    shell.fails(&format!("rm out/data_00002; {count}"), 1, "missing");
}

#[test]
fn verify_needs_little_memory_when_one_record_touches_every_cell() {
    let shell = Shell::new();
    shell.ok("echo 0,0,100,100 | gridwright index - out --shape rect --sindex grid --cells 4000");
    // Eight million pairs of cells would not fit. One arena keeps the threads' reserves out of it.
    let verify = "ulimit -d 150000; MALLOC_ARENA_MAX=1 taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') gridwright verify out";
    shell.ok(verify);
}
