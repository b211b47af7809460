//! A reader holds one version of an index, and writes nothing.

use std::fs;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use gridwright_core::frontend::{
    Durability, Entry, FileReader, FileWriter, LocalStorage, Storage, scan_tasks,
};
use gridwright_core::{Error, Index, Query, Rect, Result, Store};

use crate::support::*;

/// Local files that cannot be written, with something that happens before one of the calls.
struct ReadOnly {
    calls_left: AtomicUsize,
    event: Box<dyn Fn() + Send + Sync>,
}

impl ReadOnly {
    fn store(calls: usize, event: impl Fn() + Send + Sync + 'static) -> Store {
        Store::new(Self { calls_left: calls.into(), event: Box::new(event) })
    }

    fn next_call(&self) -> LocalStorage {
        if self.calls_left.fetch_sub(1, SeqCst) == 0 {
            (self.event)();
        }
        LocalStorage
    }
}

impl Storage for ReadOnly {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        self.next_call().status(path)
    }
    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        self.next_call().list(dir)
    }
    fn resolve(&self, path: &str) -> io::Result<String> {
        self.next_call().resolve(path)
    }
    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        self.next_call().open(path)
    }
    fn create(&self, path: &str, _: Durability) -> io::Result<Box<dyn FileWriter>> {
        panic!("a reader creates {path}")
    }
    fn make_dir(&self, path: &str) -> io::Result<()> {
        panic!("a reader makes {path}")
    }
    fn rename(&self, from: &str, _: &str) -> io::Result<()> {
        panic!("a reader renames {from}")
    }
    fn remove(&self, path: &str) -> io::Result<()> {
        panic!("a reader removes {path}")
    }
    fn open_limit(&self, _: &str) -> usize {
        0
    }
}

/// The two versions have the same names, sizes and boxes, so only their build tells them apart.
fn version(mark: &str) -> Vec<String> {
    sorted(points(40).iter().map(|point| format!("{point},{mark}")))
}

fn read(store: &Store, dir: &str) -> Result<Vec<String>> {
    let (index, text) = (Index::open(store, dir)?, Mutex::new(Vec::new()));
    index.query(Query::window(Rect::new(0.0, 0.0, 100.0, 100.0)).threads(1), |lines| {
        text.lock().unwrap().extend_from_slice(lines);
        Ok(())
    })?;
    assert!(index.verify()?.is_empty());
    Ok(sorted(String::from_utf8(text.into_inner().unwrap()).unwrap().lines()))
}

const SCRATCH: &str = ".out.gridwright-elsewhere";

/// `out` holds the old version, and a writer has the new one ready in its scratch.
fn ready_to_replace(words: &str, is_spatialhadoops: bool) -> Scratch {
    let scratch = Scratch::with(version("old").join("\n"));
    scratch.write("next", version("new").join("\n"));
    scratch.index(words);
    scratch.index_into("next", &format!("{SCRATCH}/new"), words).unwrap();
    if is_spatialhadoops {
        for name in ["out/_gridwright.json", "out/_inputs.json"] {
            fs::remove_file(scratch.path(name)).unwrap();
        }
    }
    scratch
}

#[test]
fn a_query_that_races_an_overwrite_gives_one_version_or_says_so() {
    for (words, is_spatialhadoops) in [
        ("", false),
        ("--sindex r+tree", false),
        ("--format csv --compress gzip", false),
        ("", true),
    ] {
        // The writer gets through its first rename, or both, before each of the reader's calls.
        for renames in [1, 2] {
            let (mut whole, mut changed) = ([0, 0], 0);
            for call in 0..60 {
                let scratch = ready_to_replace(&format!("--cells 4 {words}"), is_spatialhadoops);
                let [out, old, new] =
                    ["out".into(), format!("{SCRATCH}/old"), format!("{SCRATCH}/new")]
                        .map(|it| scratch.path(&it));
                let replace = move || {
                    [(&out, &old), (&new, &out)][..renames]
                        .iter()
                        .for_each(|(from, to)| fs::rename(from, to).unwrap())
                };
                match read(&ReadOnly::store(call, replace), &scratch.path("out")) {
                    Ok(records) if records == version("old") => whole[0] += 1,
                    Ok(records) if records == version("new") => whole[1] += 1,
                    Err(error @ Error::Changed(_)) => {
                        assert_mentions(&error.to_string(), &["the index changed"]);
                        changed += 1;
                    }
                    other => panic!("{words}, {renames} renames before call {call}: {other:?}"),
                }
            }
            assert!(
                changed > 0 && whole[0] > 0 && (whole[1] > 0) == (renames == 2),
                "{whole:?} {changed}"
            );
        }
    }
}

#[test]
fn an_index_that_a_crash_left_aside_is_read_there_until_a_writer_restores_it() {
    let scratch = ready_to_replace("--cells 4", false);
    fs::rename(scratch.path("out"), scratch.path(&format!("{SCRATCH}/old"))).unwrap();
    let store = ReadOnly::store(usize::MAX, || ());
    assert_eq!(read(&store, &scratch.path("out")).unwrap(), version("old"));
    assert_eq!(scratch.index_into("out", "copy", "").unwrap().indexed, 40);
    assert!(!scratch.names("").contains(&"out".into()));

    scratch.index_into("nowhere", "out", "").unwrap_err();
    assert_eq!(scratch.names(SCRATCH), ["new"]);
    assert_eq!(scratch.records(), version("old"));
}

#[test]
fn tasks_hold_the_version_that_they_were_planned_on() {
    let scratch = ready_to_replace("--cells 4", false);
    let scans = scan_tasks(scratch.open().snapshot(), Query::all(), 1_000).unwrap();
    scratch.index_into("next", "out", "--cells 4").unwrap();
    for scan in scans {
        let scan = gridwright_core::frontend::ScanTask::from_json(&scan.to_json()).unwrap();
        assert!(matches!(scan.start(&Store::local()), Err(Error::Changed(_))));
    }
}
