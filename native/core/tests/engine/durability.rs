//! What a power cut would lose, at each step of every call that writes.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};

use gridwright_core::frontend::{
    Durability, Entry, FileReader, FileWriter, LocalStorage, Storage, StorageKind, split_name,
};
use gridwright_core::{
    AppendOptions, CompactOptions, GridRecordWriter, Join, Progress, Shape, Sindex, Store,
    WriterOptions, append, compact, index,
};

use crate::support::*;

/// The paths whose bytes, and those whose names, are not yet on disk.
#[derive(Default)]
struct Unsynced {
    bytes: BTreeSet<String>,
    names: BTreeSet<String>,
    /// For each commit and each deletion of an old file, what a power cut would then have lost.
    steps: Vec<(&'static str, Vec<String>)>,
    /// Whether it reports a write to a data file as done, and stores other bytes.
    garbles: bool,
}

impl Unsynced {
    fn visible(&self) -> Vec<String> {
        let is_scratch = |path: &str| path.contains("_staging") || path.contains(".gridwright-");
        let is_result =
            |it: &&String| !is_scratch(it) || it.contains("/new/") && !it.contains("_staging");
        self.bytes.union(&self.names).filter(is_result).cloned().collect()
    }

    fn step(&mut self, name: &'static str) {
        // The log's directories are synced together with the version in them.
        let mut lost = self.visible();
        lost.retain(|path| name != "commit" || !path.contains("_versions"));
        self.steps.push((name, lost));
    }

    fn rename(&mut self, from: &str, to: &str) {
        for paths in [&mut self.bytes, &mut self.names] {
            *paths = paths
                .iter()
                .map(|it| it.strip_prefix(from).map_or(it.clone(), |rest| [to, rest].concat()))
                .collect();
        }
        self.names.insert(to.into());
    }
}

#[derive(Clone, Default)]
struct Disk(Arc<Mutex<Unsynced>>);

struct Garbling(Box<dyn FileWriter>);

impl io::Write for Garbling {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&Vec::from_iter(bytes.iter().map(|&it| if it == b'2' { b'7' } else { it })))
    }
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Garbling {
    fn finish(self: Box<Self>) -> io::Result<()> {
        self.0.finish()
    }
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("file:").trim_end_matches('/')
}

impl Storage for Disk {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        LocalStorage.status(path)
    }
    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        LocalStorage.list(dir)
    }
    fn resolve(&self, path: &str) -> io::Result<String> {
        LocalStorage.resolve(path)
    }
    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        LocalStorage.open(path)
    }
    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        let mut unsynced = self.0.lock().unwrap();
        unsynced.bytes.insert(plain(path).into());
        unsynced.names.insert(plain(path).into());
        let file = LocalStorage.create(path, durability)?;
        Ok(if unsynced.garbles && path.contains("data_") { Box::new(Garbling(file)) } else { file })
    }
    fn make_dir(&self, path: &str) -> io::Result<()> {
        if LocalStorage.status(path)?.is_none() {
            self.0.lock().unwrap().names.insert(plain(path).into());
        }
        LocalStorage.make_dir(path)
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut unsynced = self.0.lock().unwrap();
        if from.ends_with("/new")
            || to.contains("/_master") && !to.contains("_staging") && !from.contains("_staging")
        {
            let draft = plain(from).to_owned();
            unsynced.names.remove(&draft);
            unsynced.step("commit");
        } else if from.contains("data_") && to.contains("_staging") {
            unsynced.step("delete");
        }
        unsynced.rename(plain(from), plain(to));
        LocalStorage.rename(from, to)
    }
    fn kind(&self, _: &str) -> io::Result<StorageKind> {
        Ok(StorageKind::FileSystem)
    }
    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        let mut unsynced = self.0.lock().unwrap();
        unsynced.step("commit");
        unsynced.rename(plain(from), plain(to));
        LocalStorage.rename_if_absent(from, to)
    }
    fn sync(&self, path: &str) -> io::Result<()> {
        let mut unsynced = self.0.lock().unwrap();
        unsynced.bytes.remove(plain(path));
        unsynced.names.retain(|it| plain(split_name(it).0) != plain(path));
        Ok(())
    }
    fn remove(&self, path: &str) -> io::Result<()> {
        if LocalStorage.status(&format!("{path}/old"))?.is_some() {
            self.0.lock().unwrap().step("delete");
        }
        LocalStorage.remove(path)
    }
    fn open_limit(&self, dir: &str) -> usize {
        LocalStorage.open_limit(dir)
    }
}

/// The steps of a run, with what each would have lost, and last what its end would have.
fn steps(run: impl FnOnce(&Store)) -> Vec<(&'static str, Vec<String>)> {
    let disk = Disk::default();
    run(&Store::new(disk.clone()));
    let mut unsynced = disk.0.lock().unwrap();
    unsynced.step("end");
    unsynced.steps.dedup();
    std::mem::take(&mut unsynced.steps)
}

#[test]
fn files_are_synced_before_the_commit_and_that_before_anything_is_deleted() {
    for flag in ["--threads=2", "--sync", "--no-sync"] {
        let (scratch, progress) = (Scratch::with(points(9000).join("\n")), &Progress::new());
        scratch.write("more", "1,2\n");
        let (input, dir) = ([scratch.path("in")], scratch.path("deep/down/out"));
        let build = |store: &Store| {
            let options = options(&format!("--cells 2 --overwrite {flag}"));
            index(store, &input, &dir, &options, progress).unwrap();
        };
        let add = |store: &Store| {
            let options = AppendOptions::parse([flag]).unwrap();
            append(store, &[scratch.path("more")], &dir, &options, progress).unwrap();
        };
        let merge = |store: &Store| {
            compact(store, &dir, &CompactOptions::parse([flag]).unwrap(), progress).unwrap();
        };
        for (taken, expected) in [
            (steps(build), &["commit", "end"][..]),
            (steps(build), &["commit", "delete", "end"]),
            (steps(add), &["commit", "end"]),
            (steps(merge), &["commit", "delete", "end"]),
        ] {
            if flag == "--no-sync" {
                assert!(taken[taken.len() - 1].1.iter().any(|it| it.contains("data_")));
            } else {
                assert_eq!(taken, Vec::from_iter(expected.iter().map(|it| (*it, Vec::new()))));
            }
        }
    }
}

#[test]
fn a_writer_and_an_export_sync_too() {
    let scratch = Scratch::with("1,2\n");
    let write = |store: &Store| {
        let options = WriterOptions::new(Sindex::Heap, Vec::new());
        let mut writer = GridRecordWriter::create(store, &scratch.path("a/out"), options).unwrap();
        writer.write(Shape::text(b"1,2")).unwrap();
        writer.close(|| Ok(())).unwrap();
    };
    let export = |store: &Store| {
        let join = Join::new(store, &scratch.path("in"), &scratch.path("in"));
        join.write(&scratch.path("pairs.csv"), &Progress::new()).unwrap();
    };
    for taken in [steps(write), steps(export)] {
        assert!(taken.iter().all(|(_, lost)| lost.is_empty()), "{taken:?}");
    }
}

#[test]
fn nothing_is_dropped_for_files_that_do_not_read_back() {
    for format in ["text", "csv", "parquet"] {
        let (scratch, progress) = (Scratch::with("x,y\n1,2\n,\n"), &Progress::new());
        scratch.index(&format!("--format {format}"));
        let (dir, [more, repaired]) =
            (&scratch.path("out"), ["more", "repaired"].map(|it| [scratch.path(it)]));
        scratch.write("more", "x,y\n2,3\n");
        scratch.write("repaired", "x,y\n2,2\n");
        append(&Store::local(), &more, dir, &AppendOptions::default(), progress).unwrap();
        let before = (scratch.names("out"), scratch.records());

        let store =
            &Store::new(Disk(Arc::new(Unsynced { garbles: true, ..Unsynced::default() }.into())));
        let clearing = AppendOptions::parse(["--clear-skipped"]).unwrap();
        for outcome in [
            compact(store, dir, &CompactOptions::default(), progress).map(drop),
            append(store, &repaired, dir, &clearing, progress).map(drop),
            index(store, &more, dir, &options("--overwrite"), progress).map(drop),
        ] {
            assert_mentions(&outcome.unwrap_err().to_string(), &["data_00001", "checksum"]);
            assert_eq!((scratch.names("out"), scratch.records()), before);
        }
    }
}
