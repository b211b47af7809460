//! Appends and compactions, one after another.

use std::fs;

use gridwright_core::{
    AppendOptions, Cell, CompactOptions, Error, GridRecordWriter, Progress, Query, Rect, Result,
    Shape, Sindex, Store, Update, WriterOptions, append, compact,
};

use crate::support::*;

impl Scratch {
    fn try_append(&self, text: impl AsRef<[u8]>, words: &str) -> Result<Update> {
        self.write("more", text);
        self.append_path("more", words)
    }

    fn append_path(&self, name: &str, words: &str) -> Result<Update> {
        let options = AppendOptions::parse(words.split_whitespace())?;
        append(&Store::local(), &[self.path(name)], &self.path("out"), &options, &Progress::new())
    }

    fn append(&self, text: impl AsRef<[u8]>, words: &str) -> Update {
        let update = self.try_append(text, words).unwrap();
        assert_eq!(self.problems(), "");
        update
    }

    fn try_compact(&self, words: &str) -> Result<Update> {
        compact(
            &Store::local(),
            &self.path("out"),
            &CompactOptions::parse(words.split_whitespace())?,
            &Progress::new(),
        )
    }

    fn compact(&self, words: &str) -> Update {
        let update = self.try_compact(words).unwrap();
        assert_eq!(self.problems(), "");
        update
    }

    fn refuses(&self, text: &str, words: &str, parts: &[&str]) {
        let before = self.records();
        assert_mentions(&self.try_append(text, words).unwrap_err().to_string(), parts);
        assert_eq!((self.records(), self.problems()), (before, String::new()));
        assert!(self.names("out/_staging").is_empty());
    }
}

fn boxes(count: usize, [x, y]: [f64; 2], seed: u64) -> Vec<(Rect, String)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let one = |id| {
        let [x1, y1] = [x, y].map(|low| low + f64::from(random.u32(..1000)) + 0.5);
        let (x2, y2) = (x1 + f64::from(random.u32(..20)), y1 + f64::from(random.u32(..20)));
        (Rect::new(x1, y1, x2, y2), format!("{x1},{y1},{x2},{y2},n{seed}-{id}"))
    };
    (0..count).map(one).collect()
}

fn text_of(records: &[(Rect, String)]) -> String {
    records.iter().fold("xmin,ymin,xmax,ymax,id\n".into(), |text, (_, line)| text + line + "\n")
}

#[test]
fn data_that_drifts_stays_exact_and_ends_balanced() {
    let formats = [
        "--format csv --sindex str+",
        "--format parquet",
        "--format parquet --sindex kdtree",
        "--compress gzip",
    ];
    for words in
        KINDS.map(|kind| format!("--sindex {kind}")).into_iter().chain(formats.map(Into::into))
    {
        let mut all = boxes(1000, [0.0, 0.0], 0);
        let scratch = Scratch::with(text_of(&all));
        scratch.index(&format!("{words} --cells 4"));
        let check = |all: &[(Rect, String)]| {
            for (window, _) in all
                .iter()
                .step_by(397)
                .map(|(it, id)| (Rect::new(it.x1, it.y1, it.x2 + 300.0, it.y2 + 300.0), id))
            {
                let id = |line: &String| line.split(',').nth(4).unwrap().to_owned();
                let expected = all
                    .iter()
                    .filter(|(bounds, _)| meets(bounds, &window))
                    .map(|(_, line)| id(line));
                assert_eq!(
                    sorted(matches(&scratch.open(), Query::window(window)).iter().map(id)),
                    sorted(expected),
                    "{words}"
                );
            }
            assert_eq!(scratch.open().statistics().records, Some(all.len() as u64));
        };
        assert!(
            !scratch.compact("").is_committed && !scratch.names("out").contains(&"_staging".into())
        );
        for (round, corner) in
            (1..).zip([[5000.0, 7000.0], [5000.0, 7000.0], [-9000.0, 300.0], [-500.0, -500.0]])
        {
            let more = boxes(1000, corner, round);
            assert_eq!(scratch.append(text_of(&more), "").indexed, 1000);
            all.extend(more);
            check(&all);
            if round % 2 == 0 {
                let before = scratch.open().files().to_vec();
                assert!(
                    scratch.compact("").is_committed && !scratch.compact("").is_committed,
                    "{words}"
                );
                check(&all);
                let untouched = before.iter().filter(|file| {
                    file.name.starts_with("data_")
                        && before.iter().filter(|it| it.cell == file.cell).count() == 1
                });
                assert!(
                    untouched.into_iter().all(|file| scratch.open().files().contains(file)),
                    "{words}"
                );
            }
        }
        let statistics = scratch.open().statistics();
        assert!(
            statistics.largest_to_mean < 1.6 && statistics.files == statistics.cells,
            "{words}: {statistics:?}"
        );
        assert!(statistics.cells >= 10 || words.contains("heap"), "{words}: {statistics:?}");
        assert_eq!(
            scratch
                .index_into("out", "again", &format!("--plan {}", scratch.path("out")))
                .unwrap()
                .indexed,
            5000
        );
    }
}

#[test]
fn a_second_compaction_writes_nothing_and_large_boxes_are_not_copied_over_and_over() {
    let large_boxes = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let line = |id| {
            let (x, y) = (random.f64() * 5.0, random.f64() * 5.0);
            format!("{x:.4},{y:.4},{:.4},{:.4},n{seed}-{id}\n", x + 5.0, y + 5.0)
        };
        format!("xmin,ymin,xmax,ymax,id\n{}", String::from_iter((0..500).map(line)))
    };
    for kind in ["kdtree", "str+", "grid --format parquet", "str", "heap --format parquet"] {
        for words in ["", "--block-size 9k"] {
            let scratch = Scratch::with(large_boxes(0));
            scratch.index(&format!("--cells 4 --sindex {kind}"));
            scratch.append(large_boxes(1), "");
            let stored = scratch.open().statistics().stored;
            scratch.compact(words);
            assert!(scratch.open().statistics().stored < 2 * stored, "{kind} {words}");
            let names = scratch.names("out");
            assert!(!scratch.compact(words).is_committed && !scratch.compact("").is_committed);
            assert_eq!((scratch.names("out"), scratch.records().len()), (names, 1000));
        }
    }
}

#[test]
fn text_that_differs_is_refused_with_the_difference() {
    for format in ["text", "csv", "parquet"] {
        let scratch = Scratch::with("name,lon,lat\na,1.5,2.5\nb,3.5,4.5\n");
        scratch.index(&format!("--format {format}"));
        scratch.refuses("name;lon;lat\nc;1.5;2.5\n", "", &["semicolon-separated"]);
        scratch.refuses("c;1.5;2.5\nd;1.5;2.5\n", "", &["semicolon-separated"]);
        scratch.refuses("name,lat,lon\nc,1.5,2.5\n", "", &["another order", "--add-columns"]);
        scratch.refuses(
            "name,lon,lat,z\nc,1.5,2.5,3\n",
            "",
            &[r#""z" is missing there"#, "--add-columns"],
        );
        scratch.refuses("name,x,y\nc,1.5,2.5\n", "", &[r#"["x", "y"] here"#]);
        scratch.refuses("c,1.5,2.5,9\n", "", &["4 columns"]);
        scratch.refuses("name,lon,lat\nc,1.5,2.5\n", "--crs EPSG:3857", &["EPSG:3857"]);
        scratch.refuses("name,lon,lat\n\"c \\\"d\\\", e\",1.5,2.5\n", "", &["backslashes"]);
        scratch.refuses(r#"{"type":"Point","coordinates":[1,2]}"#, "", &["JSON"]);
        scratch.refuses("name,lon,lat\nc,1.5,2.5\nd,oops,2.5\n", "", &["line 3"]);
        for text in ["c,1.5,2.5", "\u{feff}Stops,,\r\nNAME,LON,LAT\r\nd,1.5,2.5\r\n"] {
            assert_eq!(scratch.append(text, "").indexed, 1);
        }
        for nothing in ["", "name,lon,lat\n"] {
            assert_eq!(scratch.append(nothing, "").indexed, 0);
        }
        let broken = "name,lon,lat\n\"e\nf\",1.5,2.5\n";
        match format {
            "text" => scratch.refuses(broken, "", &["line 2", "line break"]),
            _ => assert_eq!(scratch.append(broken, "").indexed, 1),
        }
        scratch.compact("");
    }
}

#[test]
fn a_table_keeps_its_types_and_takes_columns_by_name() {
    let scratch = Scratch::with("code,count,share,x,y\n00501,1,0.5,1,2\n");
    scratch.index("--format parquet");
    scratch.append("code,count,share,x,y\n7,,2,3,4\n", "");
    scratch.refuses(
        "code,count,share,x,y\n7,1.5,2,3,4\n",
        "",
        &[r#"line 2: the column "count" is of the type int64"#, "--type count="],
    );
    for (name, text) in [
        ("reordered", "y,x,share,count,code\n6,5,0.25,9,z\n"),
        ("other", "code,count,x,y\nz,9,5,6\n"),
    ] {
        scratch.write("table.csv", text);
        scratch.index_into("table.csv", name, "--format parquet").unwrap();
    }
    scratch.append_path("reordered/data_00001.parquet", "").unwrap();
    assert_mentions(
        &scratch.append_path("other", "").unwrap_err().to_string(),
        &[r#""share" is missing here"#],
    );
    scratch.compact("");
    let values =
        scratch.records().into_iter().map(|line| line.split(",\"").next().unwrap().to_owned());
    assert_eq!(sorted(values), ["00501,1,0.5,1.0,2.0", "7,,2.0,3.0,4.0", "z,9,0.25,5.0,6.0"]);

    let feature = |properties: &str| {
        format!(
            r#"{{"type":"Feature","properties":{{{properties}}},"geometry":{{"type":"Point","coordinates":[1,2]}}}}"#
        )
    };
    let scratch = Scratch::with(feature(r#""b":"x","a":1"#));
    scratch.index("--format parquet");
    scratch.append(feature(r#""a":2"#), "");
    scratch.refuses(&feature(r#""c":2"#), "", &[r#""c" is missing there"#]);
    scratch.refuses(&feature(r#""b":2"#), "", &["line 1", r#""b" is of the type string"#]);
}

#[test]
fn an_id_lands_once_and_skipped_rows_add_up_until_they_are_cleared() {
    for format in ["text", "parquet"] {
        let scratch = Scratch::with("x,y,n\n1,2,a\nbad,2,b\n");
        scratch.index(&format!("--skip-bad --format {format}"));
        let more = "x,y,n\n3,4,c\n,,d\n5,worse,e\n";
        assert_eq!(scratch.append(more, "--id monday --skip-bad").skipped, 2);
        scratch.compact("");
        let again = scratch.append(more, "--id monday --skip-bad");
        assert_eq!((again.is_committed, again.version), (false, 2));
        assert_eq!(scratch.open().statistics().skipped, 3);
        assert_eq!(scratch.append("x,y,n\n0,2,b\n,,f\n", "--clear-skipped").cleared, 3);
        let statistics = scratch.open().statistics();
        assert_eq!((statistics.records, statistics.skipped), (Some(3), 1));
        assert_eq!(
            scratch
                .names("out")
                .iter()
                .filter(|it| it.contains("skipped") || it.contains("unplaced"))
                .count(),
            1
        );
        assert_eq!(scratch.index("--skip-bad").indexed, 1);
    }
}

#[test]
fn a_reader_outlasts_a_compaction_only_if_the_files_are_kept() {
    for words in ["", "--keep-for 1h"] {
        let scratch = Scratch::with("1,2\n");
        scratch.index("");
        let first = scratch.open();
        scratch.append("3,4\n", "");
        assert_eq!(matches(&first, Query::all()), ["1,2"]);
        let second = scratch.open();
        scratch.compact(words);
        match words {
            "" => assert!(matches!(second.query(Query::all(), |_| Ok(())), Err(Error::Changed(_)))),
            _ => assert_eq!(matches(&second, Query::all()), ["1,2", "3,4"]),
        }
        for kept in scratch
            .names("out")
            .iter()
            .filter(|it| *it == "_dropped")
            .flat_map(|_| scratch.names("out/_dropped"))
        {
            let expired = format!("out/_dropped/{}_1", kept.split('_').next().unwrap());
            fs::rename(scratch.path(&format!("out/_dropped/{kept}")), scratch.path(&expired))
                .unwrap();
            assert!(!scratch.compact("").is_committed && scratch.names("out/_dropped").is_empty());
        }
    }
}

#[test]
fn one_changed_digit_is_found_and_is_not_compacted_away() {
    let scratch = Scratch::with("1,2,a1\n9,9,b\n,,c1\n");
    scratch.index("--shape point");
    scratch.append("3,4,d\n", "");
    for name in ["_skipped", "data_00001"] {
        let path = format!("out/{name}");
        scratch.write(&path, scratch.read(&path).replace("1\n", "7\n"));
        assert_mentions(&scratch.problems(), &[&format!("{name}: it is damaged")]);
    }
    assert_mentions(
        &scratch.try_compact("").unwrap_err().to_string(),
        &["data_00001: it is damaged"],
    );
}

#[test]
fn an_empty_index_takes_any_columns() {
    let scratch = Scratch::with("");
    scratch.index("");
    scratch.append("id\twkt\n1\tPOINT (5 6)\n", "");
    assert_eq!(scratch.open().header().unwrap(), b"id\twkt");
    scratch.refuses("1,2\n", "", &["it differs"]);
}

#[test]
fn a_writers_index_takes_appends_and_then_no_more_writers() {
    for cells in [Vec::new(), Cell::grid(Rect::new(0.0, 0.0, 4.0, 4.0), 2, 2).unwrap()] {
        let scratch = Scratch::new();
        let writer = |prefix| {
            let options = WriterOptions::new(Sindex::Grid, cells.clone()).prefix(prefix);
            GridRecordWriter::create(&Store::local(), &scratch.path("out"), options)
        };
        let mut first = writer("a").unwrap();
        first.write(Shape::text(b"1,1")).unwrap();
        first.close(|| Ok(())).unwrap();
        scratch.append("1.5,1.5\n7,7\n", "");
        scratch.compact("");
        assert!(writer("b").is_err());
        assert_eq!(scratch.records(), ["1,1", "1.5,1.5", "7,7"]);
    }
}
