//! Every storage call of a run fails once, by an error and by a panic.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use gridwright_core::frontend::{
    Durability, Entry, FileReader, FileWriter, LocalStorage, ReduceTask, Storage, commit,
};
use gridwright_core::{
    Cell, GridRecordWriter, Index, Progress, Query, Rect, Result, Shape, Sindex, Store,
    WriterOptions, index,
};

use crate::support::*;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Error,
    /// The call takes effect, but its reply is lost.
    LostReply,
    Panic,
    /// This call and all later ones fail, as if the process had died.
    Crash,
}

struct Faults {
    fault: Fault,
    at: usize,
    calls: AtomicUsize,
    open_limit: usize,
}

/// Every file and thread of a run holds one of these, so the count of them shows any leak.
#[derive(Clone)]
struct Faulty(Arc<Faults>);

impl Faulty {
    fn call<T>(&self, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let number = self.0.calls.fetch_add(1, SeqCst);
        match self.0.fault {
            _ if number < self.0.at => return call(),
            Fault::Crash => {}
            _ if number > self.0.at => return call(),
            Fault::Error => {}
            Fault::LostReply => drop(call()?),
            Fault::Panic => std::panic::resume_unwind(Box::new("a fault")),
        }
        Err(io::Error::new(io::ErrorKind::StorageFull, "a fault"))
    }
}

impl Storage for Faulty {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        self.call(|| LocalStorage.status(path))
    }
    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        self.call(|| LocalStorage.list(dir))
    }
    fn resolve(&self, path: &str) -> io::Result<String> {
        self.call(|| LocalStorage.resolve(path))
    }
    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        Ok(Box::new(File(self.clone(), self.call(|| LocalStorage.open(path))?)))
    }
    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        Ok(Box::new(File(self.clone(), self.call(|| LocalStorage.create(path, durability))?)))
    }
    fn make_dir(&self, path: &str) -> io::Result<()> {
        self.call(|| LocalStorage.make_dir(path))
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.call(|| LocalStorage.rename(from, to))
    }
    fn sync(&self, _: &str) -> io::Result<()> {
        self.call(|| Ok(()))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.call(|| LocalStorage.remove(path))
    }
    fn open_limit(&self, _: &str) -> usize {
        self.0.open_limit
    }
    fn spill_dir(&self, dir: &str) -> PathBuf {
        LocalStorage.spill_dir(dir)
    }
}

struct File<F>(Faulty, F);

impl FileReader for File<Box<dyn FileReader>> {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.call(|| self.1.read_at(offset, buffer))
    }
}

impl Write for File<Box<dyn FileWriter>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.call(|| self.1.write(bytes))
    }
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for File<Box<dyn FileWriter>> {
    fn finish(self: Box<Self>) -> io::Result<()> {
        let Self(faulty, file) = *self;
        faulty.call(|| file.finish())
    }
}

/// How many calls a run makes to its storage.
pub fn calls_of(run: impl FnOnce(&Store)) -> usize {
    let faults = Arc::new(Faults {
        fault: Fault::Error,
        at: usize::MAX,
        calls: AtomicUsize::new(0),
        open_limit: 2,
    });
    run(&Store::new(Faulty(faults.clone())));
    faults.calls.load(SeqCst)
}

/// Runs with the fault at each call in turn; `check` learns whether the run succeeded.
fn fail_each_call(
    faults: &[Fault],
    prepare: impl Fn() -> Scratch,
    run: impl Fn(&Store, &Scratch) -> Result<()>,
    check: impl Fn(&Scratch, bool),
) {
    for &fault in faults {
        for at in 0.. {
            let (scratch, faulty) = (
                prepare(),
                Faulty(Arc::new(Faults { fault, at, calls: AtomicUsize::new(0), open_limit: 2 })),
            );
            // A panic on the caller's own thread is for the front ends to catch, and they do.
            let outcome =
                catch_unwind(AssertUnwindSafe(|| run(&Store::new(faulty.clone()), &scratch)));
            assert!(outcome.is_ok() || fault == Fault::Panic);
            assert_eq!(
                Arc::strong_count(&faulty.0),
                1,
                "a thread or file outlives {fault:?} at call {at}"
            );
            if let Ok(Err(error)) = &outcome {
                assert_mentions(&error.to_string(), &["a fault"]);
            }
            check(&scratch, matches!(outcome, Ok(Ok(()))));
            if faulty.0.calls.load(SeqCst) <= at {
                assert!(at > 5 && matches!(outcome, Ok(Ok(()))));
                break;
            }
        }
    }
}

const ALL: [Fault; 4] = [Fault::Error, Fault::LostReply, Fault::Panic, Fault::Crash];

fn build(store: &Store, scratch: &Scratch, words: &str) -> Result<()> {
    index(store, &[scratch.path("in")], &scratch.path("out"), &options(words), &Progress::new())
        .map(drop)
}

#[test]
fn a_run_leaves_a_whole_index_or_none() {
    let records = sorted(points(200));
    for words in [
        "--cells 4",
        "--cells 3 --sindex r+tree",
        "--cells 3 --compress gzip",
        "--cells 3 --format csv",
    ] {
        let prepare = || Scratch::with(records.join("\n") + "\nNULL,NULL\n");
        fail_each_call(
            &ALL,
            prepare,
            |store, scratch| build(store, scratch, words),
            |scratch, succeeded| {
                if succeeded || scratch.names("").contains(&"out".into()) {
                    assert_eq!(
                        (scratch.records(), scratch.problems()),
                        (records.clone(), String::new())
                    );
                }
            },
        );
    }
}

#[test]
fn overwrite_leaves_the_old_index_or_the_new() {
    let prepare = || {
        let scratch = Scratch::with("1,1");
        scratch.index("");
        scratch.write("in", "2,2\n3,3");
        scratch
    };
    fail_each_call(
        &ALL,
        prepare,
        |store, scratch| build(store, scratch, "--overwrite"),
        |scratch, succeeded| {
            // The run's process is this one, so its scratch must be given to one that is gone.
            for name in scratch.names("").into_iter().filter(|name| name.starts_with(".out")) {
                std::fs::rename(scratch.path(&name), scratch.path(".out.gridwright-elsewhere"))
                    .unwrap();
            }
            let records = scratch.records();
            assert!(records == ["2,2", "3,3"] || !succeeded && records == ["1,1"]);
            assert_eq!(scratch.problems(), "");
        },
    );
}

#[test]
fn a_writer_that_failed_writes_no_master_even_if_its_caller_goes_on() {
    let records = sorted(points(40));
    let run = |store: &Store, scratch: &Scratch| {
        let options =
            WriterOptions::new(Sindex::Grid, Cell::grid(Rect::new(0.0, 0.0, 100.0, 100.0), 2, 2)?);
        let mut writer = GridRecordWriter::create(store, &scratch.path("out"), options)?;
        for (number, record) in (0..).zip(&records) {
            _ = writer.write(Shape::text(record.as_bytes()));
            if number % 7 == 0 {
                _ = writer.close_cell(number % 4 + 1);
            }
        }
        writer.close(|| Ok(()))
    };
    fail_each_call(&ALL, Scratch::new, run, |scratch, succeeded| {
        if succeeded || Index::open(&Store::local(), &scratch.path("out")).is_ok() {
            assert_eq!(scratch.records(), records);
        }
    });
}

/// The output of two reducers, one record each, before the commit.
fn reduced() -> Scratch {
    let (scratch, store) = (Scratch::with("1,1\n9,9\n"), Store::local());
    let plan = scratch.plan("--cells 2").plan;
    for (number, record) in (0..).zip(["1,1", "9,9"]) {
        let options = plan.reducer(ReduceTask { number, count: 2 }).needing_receipts(false);
        let mut writer = GridRecordWriter::create(&store, &scratch.path("out"), options).unwrap();
        writer.write(Shape::text(record.as_bytes())).unwrap();
        writer.close(|| Ok(())).unwrap();
    }
    // What an earlier attempt, and Streaming without -lazyOutput, leave behind.
    scratch.write("out/part-00000_data_00001_1", "1,1\n");
    scratch.write("out/part-00001", "");
    scratch
}

#[test]
fn an_interrupted_commit_can_be_repeated() {
    let run = |store: &Store, scratch: &Scratch| commit(store, &scratch.path("out")).map(drop);
    fail_each_call(&ALL, reduced, run, |scratch, _| {
        let names = scratch.names("out");
        assert!(names.contains(&"_master.str".into()) || !names.contains(&"_SUCCESS".into()));
        run(&Store::local(), scratch).unwrap();
        assert_eq!(
            (scratch.records(), scratch.problems()),
            (sorted(["1,1", "9,9"]), String::new())
        );
    });
}

#[test]
fn a_commit_names_what_is_missing() {
    for (name, mention) in [
        ("_fragment-part-00001.json", "reducer 1 of 2"),
        ("part-00001_data_00002", "part-00001_data_00002"),
    ] {
        let scratch = reduced();
        scratch.write("out/_SUCCESS", "");
        std::fs::remove_file(scratch.path(&format!("out/{name}"))).unwrap();
        assert_mentions(
            &commit(&Store::local(), &scratch.path("out")).unwrap_err().to_string(),
            &[mention],
        );
        assert!(
            !scratch
                .names("out")
                .iter()
                .any(|name| name.starts_with("_master") || name == "_SUCCESS")
        );
    }
}

#[test]
fn a_query_answers_in_full_or_fails() {
    let prepare = || {
        let scratch = Scratch::with(points(900).join("\n"));
        scratch.index("--sindex rtree --cells 2");
        scratch
    };
    let query = Query::window(Rect::new(10.0, 10.0, 70.0, 70.0));
    let expected = prepare().open().count(query).unwrap();
    let run = |store: &Store, scratch: &Scratch| {
        Index::open(store, &scratch.path("out"))?
            .count(query)
            .map(|count| assert_eq!(count, expected))
    };
    fail_each_call(&[Fault::Error], prepare, run, |_, _| {});
}
