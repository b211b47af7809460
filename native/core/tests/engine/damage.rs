//! Whatever file of an index is damaged, and wherever, a read gives the right rows or an error.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gridwright_core::frontend::{ScanTask, report_skipped, scan_tasks};
use gridwright_core::{
    AppendOptions, CompactOptions, Index, Join, Progress, Query, Rect, Result, Scan, Search, Store,
    append, compact,
};

use crate::support::*;

fn rows(count: usize, tag: &str) -> String {
    let row = |(number, point)| format!("{point},{tag}{number}\n");
    let rows = String::from_iter(points(count).into_iter().enumerate().map(row));
    format!("x,y,name\n{rows},,{tag} nowhere\nbad,1,{tag}\n")
}

fn lines(
    read: impl FnOnce(&(dyn Fn(&[u8]) -> Result<()> + Sync)) -> Result<()>,
) -> Result<Vec<String>> {
    let text = Mutex::new(Vec::new());
    read(&|lines| {
        text.lock().unwrap().extend_from_slice(lines);
        Ok(())
    })?;
    Ok(sorted(String::from_utf8_lossy(&text.into_inner().unwrap()).lines()))
}

/// What each way of reading `out` gives.
fn answers(scratch: &Scratch) -> Vec<Result<Vec<String>>> {
    let (store, dir, progress) = (&Store::local(), &scratch.path("out"), &Progress::new());
    let open = || Index::open(store, dir);
    let window = Query::window(Rect::new(20.0, 20.0, 60.0, 45.0));
    let join = Join::new(store, dir, &scratch.path("zone")).keep_unmatched(true).skip_bad(true);
    let as_tasks = || {
        let mut found = Vec::new();
        for scan in scan_tasks(open()?.snapshot(), window, 20_000)? {
            let mut scanner = ScanTask::from_json(&scan.to_json())?.start(store)?;
            while scanner.read(|record| found.push(String::from_utf8_lossy(record).into_owned()))? {
            }
        }
        Ok(sorted(found))
    };
    let exported = || {
        Scan::new(store, dir)
            .matching(window)
            .overwrite(true)
            .write(&scratch.path("rows.geojson"), progress)?;
        Ok(sorted(scratch.read("rows.geojson").lines().map(|it| it.trim_end_matches(','))))
    };
    let as_input = || {
        let summary = scratch.index_into("out", "copy", "--no-sync --format csv --skip-bad")?;
        let copy = matches(&Index::open(store, &scratch.path("copy"))?, Query::all());
        Ok([copy, vec![summary.skipped.to_string()]].concat())
    };
    vec![
        lines(|each| open()?.query(Query::all(), each)),
        lines(|each| open()?.query(window, each)),
        open().and_then(|index| Ok(vec![index.count(window)?.to_string()])),
        lines(|each| open()?.search(&Search::nearest(50.0, 50.0, 300), each)),
        lines(|each| join.print(progress, each).map(drop)),
        lines(|each| report_skipped(open()?.snapshot(), each)),
        as_tasks(),
        exported(),
        as_input(),
    ]
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut all =
        Vec::from_iter(paths.flat_map(|it| if it.is_dir() { files_under(&it) } else { vec![it] }));
    // The names of a commit's files are random, and the seed alone is to decide what is damaged.
    all.sort_by_key(|path| {
        (path.extension().map(ToOwned::to_owned), fs::metadata(path).unwrap().len())
    });
    all
}

/// `None` removes the file.
fn damaged(whole: &[u8], kind: usize, random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let (mut bytes, at) = (whole.to_vec(), random.usize(..whole.len()));
    match kind {
        0 => bytes[at] ^= 1 << random.u8(..8),
        1 => bytes[at..]
            .iter_mut()
            .find(|it| it.is_ascii_digit())
            .into_iter()
            .for_each(|it| *it ^= 1),
        2 => bytes[at..(at + 4096).min(whole.len())].fill(0),
        3 => bytes.truncate(at),
        4 => bytes.clear(),
        _ => return None,
    }
    Some(bytes)
}

fn damage_each_file(scratch: &Scratch, random: &mut fastrand::Rng, context: &str) {
    let right = Vec::from_iter(answers(scratch).into_iter().map(Result::unwrap));
    for path in files_under(Path::new(&scratch.path("out"))) {
        let (whole, name) = (fs::read(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        for kind in (0..6).filter(|_| !whole.is_empty()) {
            match damaged(&whole, kind, random) {
                Some(bytes) => fs::write(&path, bytes).unwrap(),
                None => fs::remove_file(&path).unwrap(),
            }
            for (way, (found, right)) in answers(scratch).into_iter().zip(&right).enumerate() {
                let context = format!("{context}: damage {kind} to {name}, reader {way}");
                match found.map_err(|error| error.to_string()) {
                    Ok(found) => assert!(found == *right, "{context}"),
                    Err(error) if name.starts_with("_master") => {
                        assert!(error.contains("/out"), "{context}: {error}")
                    }
                    Err(error) => assert!(error.contains(name), "{context}: {error}"),
                }
            }
        }
        fs::write(&path, whole).unwrap();
    }
}

fn holds(words: &str, seed: u64) {
    let (scratch, mut random) = (Scratch::with(rows(3000, "a")), fastrand::Rng::with_seed(seed));
    scratch.write("zone", "zone,wkt\nz,\"POLYGON((0 0,90 0,90 30,0 0))\"\n");
    scratch.index(&format!("--cells 2 --skip-bad --no-sync {words}"));
    damage_each_file(&scratch, &mut random, words);
    if !words.contains("--compress") {
        scratch.write("more", rows(20, "b"));
        let (store, dir, progress) = (&Store::local(), &scratch.path("out"), &Progress::new());
        let options = AppendOptions::parse(["--skip-bad"]).unwrap();
        append(store, &[scratch.path("more")], dir, &options, progress).unwrap();
        compact(store, dir, &CompactOptions::default(), progress).unwrap();
        damage_each_file(&scratch, &mut random, &format!("{words}, compacted"));
    }
}

#[test]
fn in_text() {
    holds("--sindex grid", 1);
    holds("--sindex rtree", 2);
}

#[test]
fn in_compressed_text() {
    holds("--compress snappy", 3);
    holds("--compress lz4 --sindex r+tree", 4);
    holds("--compress gzip --format csv", 5);
}

#[test]
fn in_csv() {
    holds("--format csv", 6);
}

#[test]
fn in_parquet() {
    holds("--format parquet", 7);
}

#[test]
fn a_small_query_checks_only_the_pieces_that_it_reads() {
    let scratch = Scratch::with(points(40_000).join("\n"));
    scratch.index("--sindex rtree");
    let corners = [0.0, 99.0].map(|at| Query::window(Rect::new(at, at, at + 1.0, at + 1.0)));
    let right = corners.map(|corner| matches(&scratch.open(), corner));
    let mut bytes = fs::read(scratch.path("out/data_00001.rtree")).unwrap();
    let at = memchr::memmem::rfind(&bytes, right[1][0].as_bytes()).unwrap();
    bytes[at + 4] ^= 1;
    scratch.write("out/data_00001.rtree", bytes);
    assert_eq!(matches(&scratch.open(), corners[0]), right[0]);
    let error = scratch.open().count(corners[1]).unwrap_err().to_string();
    assert_mentions(&error, &["data_00001.rtree", "checksum"]);
}

#[test]
fn a_file_with_only_the_checksum_that_cd4ae1f_wrote_is_checked_whole() {
    for words in ["--sindex rtree", "--format parquet", "--compress lz4"] {
        let scratch = Scratch::with(points(9_000).join("\n"));
        scratch.index(words);
        let mut manifest: serde_json::Value =
            serde_json::from_str(&scratch.read("out/_gridwright.json")).unwrap();
        manifest.as_object_mut().unwrap().remove("crc32");
        let checksums = manifest["checksums"].as_object_mut().unwrap();
        checksums
            .values_mut()
            .for_each(|it| _ = it.as_object_mut().unwrap().remove("pieces").unwrap());
        scratch.write("out/_gridwright.json", manifest.to_string());
        fs::remove_file(scratch.path("out/_checksums")).unwrap();
        assert_eq!(scratch.records().len(), 9_000);

        let path = scratch.path(&format!("out/{}", scratch.open().files()[0].name));
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&path, bytes).unwrap();
        let corner = Query::window(Rect::new(0.0, 0.0, 2.0, 2.0));
        assert_mentions(&scratch.open().count(corner).unwrap_err().to_string(), &[&path]);
    }
}
