//! `delete` removes what a query gives, and leaves none of it.

use std::fs;

use crate::support::Shell;

const KINDS: [&str; 11] = [
    "grid", "str", "str+", "heap", "rtree", "r+tree", "kdtree", "quadtree", "zcurve", "hilbert",
    "rsgrove",
];

/// Lines that are long enough to have replicas. Every 50th row has no geometry, and one is malformed.
fn roads() -> Shell {
    let (shell, mut random) = (Shell::new(), fastrand::Rng::with_seed(3));
    let mut row = |id: usize| {
        let [x, y, length] = [80, 60, 30].map(|it| random.u32(..it));
        let line = format!("\"LINESTRING ({x} {y}, {} {})\"", x + length, y + 20 - length.min(20));
        format!("{id},owner-{},{}\n", id % 7, if id.is_multiple_of(50) { "" } else { &line })
    };
    let rows = String::from_iter((1..=600).map(&mut row));
    fs::write(shell.path("roads.csv"), format!("id,owner,wkt\n{rows}601,owner-3,POINT (oops)\n"))
        .unwrap();
    shell
}

#[test]
fn every_kind_and_format_loses_just_what_the_query_gives() {
    let shell = roads();
    let filters = [
        "--rect 20,20,30,30",
        "--where \"owner = 'owner-3'\"",
        "--intersects 'POLYGON ((60 0, 70 40, 61 1, 60 0))' --where 'id % 2 = 0'",
        "--near 5,70 --distance 9",
    ];
    let formats = ["text", "csv --compress gzip", "parquet"];
    for (kind, format) in KINDS.into_iter().flat_map(|it| formats.map(|format| (it, format))) {
        if kind.contains("tree") && kind.starts_with('r') && format.starts_with("csv") {
            continue;
        }
        shell.ok(&format!("gridwright index roads.csv out --overwrite --skip-bad --no-sync --cells 9 --sindex {kind} --format {format}"));
        shell.ok("gridwright query roads.csv --skip-bad --select id | sort > left");
        for filter in filters {
            let found = shell.ok(&format!(
                "gridwright query roads.csv --skip-bad --select id {filter} | tail -n +2 | sort | comm -12 - left > found; comm -23 left found > next; mv next left; wc -l < found"
            ));
            assert_eq!(
                shell.ok(&format!("gridwright delete out {filter} --count")).out,
                found.out,
                "{kind} {format} {filter}"
            );
            let said = shell.ok(&format!("gridwright delete out {filter} --no-sync")).err;
            assert!(
                said.contains(&format!(" {} rows deleted", found.out.trim()))
                    && said.contains(" 1 malformed"),
                "{kind} {format} {filter}: {said}"
            );
            shell.ok("gridwright verify out; cmp left <(gridwright query out --select id | sort)");
        }
        let counts =
            "gridwright info out | awk '/^records|^skipped/ { sum += $2 } END { print sum }'";
        assert_eq!(shell.ok(counts).out, shell.ok("wc -l < left").out, "{kind} {format}");
    }
}

#[test]
fn only_the_files_that_can_match_are_read_and_only_those_that_do_are_written() {
    let shell = Shell::new();
    shell.ok("(echo id,x,y; seq 4000 | sed 's/.*/&,&,1/') > line.csv");
    for format in ["csv", "parquet"] {
        shell.ok(&format!("gridwright index line.csv {format} --format {format} --sindex kdtree --cells 4; cp -r {format} saved-{format}"));
        // A read of the last file would now fail.
        shell.ok(&format!(
            "printf xxxx | dd of=$(echo {format}/data_00004*) bs=1 seek=20 conv=notrunc"
        ));
        let said = shell.ok(&format!("gridwright delete {format} --rect 0,0,1500,2")).err;
        assert!(
            said.contains("1 files added, 2 dropped") && said.contains("1500 rows deleted"),
            "{said}"
        );
        shell.ok(&format!("cmp {format}/data_00003* saved-{format}/data_00003*"));
        shell.fails(&format!("gridwright delete {format} --rect 3900,0,4000,2"), 1, "damaged");
    }
}

#[test]
fn no_byte_of_the_index_has_the_erased_values() {
    let shell = Shell::new();
    shell.ok("(echo name,lon,lat; seq 300 | sed 's/.*/m&,1.&,2.&/') > all.csv
              printf 'name,lon,lat\\nzz-secret,33.987654,44.123456\\n' > one.csv; printf 'name,lon,lat\\naa-secret,,\\nb,,\\nc,1,2\\n' > two.csv");
    for (at, options) in
        ["--sindex rtree", "--format csv", "--format parquet"].into_iter().enumerate()
    {
        shell.ok(&format!(
            "gridwright index all.csv out{at} --cells 3 {options} --compress none; cd out{at}
             for it in one two; do gridwright append ../$it.csv . --compress none; done; gridwright compact . --keep-for 1d --compress none
             grep -rq 33.987654 _versions; grep -rq zz-secret _dropped"
        ));
        assert!(
            shell
                .ok(&format!("gridwright delete out{at} --where \"name LIKE '%-secret'\""))
                .err
                .contains("2 rows deleted")
        );
        for entry in shell.ok(&format!("find out{at} -type f")).out.lines() {
            let bytes = fs::read(shell.path(entry)).unwrap();
            for value in [&b"secret"[..], b"33.9876", b"44.1234", &33.987654_f64.to_le_bytes()] {
                assert!(!bytes.windows(value.len()).any(|it| it == value), "{entry}");
            }
        }
        assert_eq!(shell.rows(&format!("out{at}"), "count(*)"), "302\n");
        let history = shell
            .ok(&format!(
                "gridwright info out{at} --history | awk 'NR > 1 {{ print $1, $3, $4, $5, $6 }}'"
            ))
            .out;
        assert_eq!(
            history,
            "0 build 300 0 all.csv\n1 append 1 0 one.csv\n2 append 3 0 two.csv\n3 compaction 0 0 \n4 delete 0 2 \n"
        );
        let said = shell.ok(&format!("gridwright append one.csv out{at}")).err;
        assert!(
            said.contains("nothing to do")
                && said.contains("removed since")
                && said.contains("--id"),
            "{said}"
        );
        assert!(
            shell
                .ok(&format!("gridwright append one.csv out{at} --id again"))
                .err
                .contains("1 indexed")
        );
        assert!(
            !shell.ok(&format!("gridwright append one.csv out{at}")).err.contains("removed since")
        );
    }
}

#[test]
fn an_index_without_rows_keeps_its_columns_and_takes_appends() {
    let shell = Shell::new();
    shell.ok("printf 'id,x,y\\n1,1,1\\n2,,\\n' > a.csv; printf 'id,x,y\\n3,5,5\\n' > b.csv; printf 'key,x,y\\n3,5,5\\n' > c.csv");
    for format in ["text", "csv", "parquet"] {
        shell.ok(&format!("gridwright index a.csv {format} --format {format}; gridwright delete {format} --where true"));
        assert_eq!(shell.rows(format, "id"), "");
        assert!(
            shell
                .ok(&format!("gridwright delete {format} --where 'id > 0'"))
                .err
                .contains("nothing to do")
        );
        shell.fails(&format!("gridwright append c.csv {format}"), 1, "--add-columns");
        shell.ok(&format!("gridwright append b.csv {format}; gridwright compact {format}"));
        assert_eq!(shell.rows(format, "id"), "3\n");
    }
}

#[test]
fn a_delete_that_is_likely_a_mistake_is_refused() {
    let shell = Shell::new();
    shell.ok("printf 'id,lon,lat\\n1,179,1\\n2,-179,1\\n3,0,1\\nx,5,5\\n' > a.csv; gridwright index a.csv out");
    shell.fails("gridwright delete out", 2, "--where, --rect, --intersects or --near");
    shell.fails("gridwright delete out --rect 10,0,-10,5", 2, "swapped");
    shell.fails("gridwright delete out --near 0,0 --nearest 1", 2, "--nearest");
    shell.fails("gridwright delete out --where 'idd = 1'", 2, "\"id\"");
    shell.fails("gridwright delete out --where 'id > 2'", 1, "row 4");
    shell.fails("gridwright delete a.csv --where true", 1, "an index is a directory");
    assert_eq!(
        shell
            .ok("gridwright delete out --where true --count; ls out | grep -c _versions || true")
            .out,
        "4\n0\n"
    );
    shell.ok("gridwright delete out --rect 170,0,-170,5");
    assert_eq!(shell.rows("out", "id"), "3\nx\n");
}

#[test]
fn the_indexes_of_earlier_releases_take_every_change() {
    let (shell, fixtures) =
        (Shell::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../native/core/tests/fixtures"));
    let names = shell.ok(&format!("cp -r '{fixtures}'/format*/indexes/* .; rm -r categories geojson jar-job skipped user-job wkt; ls")).out;
    assert_eq!(names.lines().count(), 29);
    for index in names.lines() {
        let key = if index.contains('-') && index != "gzip-rtree" { "id" } else { "name" };
        let before = shell.rows(index, key);
        let (gone, moved) = (before.lines().nth(2).unwrap(), before.lines().nth(3).unwrap());
        shell.ok(&format!(
            "gridwright delete {index} --where \"{key} = '{gone}'\"
             printf '{key},xmin,ymin,xmax,ymax,note\\n{moved},1.5,1.5,80.5,80.5,new\\n' > {index}.csv
             gridwright append {index}.csv {index} --key {key} --add-columns; gridwright info {index} --history"
        ));
        let row = |it: &str| format!("{it},{}\n", if it == moved { "new" } else { "" });
        let expected = String::from_iter(before.lines().filter(|it| *it != gone).map(row));
        assert_eq!(shell.rows(index, &format!("{key}, note")), expected, "{index}");
        shell.ok(&format!("gridwright compact {index}; gridwright verify {index}"));
    }
    let kinds =
        shell.ok("gridwright info csv-compacted --history | awk 'NR > 1 { print $3 }' | xargs").out;
    assert_eq!(kinds, "build append append compaction delete correction compaction\n");
}
