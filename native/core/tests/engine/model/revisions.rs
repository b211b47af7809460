//! Deletes, corrections, appends with new columns and compactions race. What the queries see, and what is left,
//! must be what some order of them does to a plain map.

use std::collections::BTreeMap;
use std::sync::Mutex;

use gridwright_core::{
    AppendOptions, CompactOptions, DeleteOptions, Error, Index, Progress, Result, Scan, Store,
    append, compact, delete, index,
};

use super::turns::{self, Fault, run_in_turns};
use super::{FAULTS, NO_FAULT, World};
use crate::support::options;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Run {
    Append(&'static str, [usize; 3]),
    Correct(&'static str, [usize; 3]),
    AddColumn,
    /// The ids that leave this remainder by 5.
    Delete(usize),
    Compact(&'static str),
    Query,
}

const BUILT: [usize; 6] = [0, 1, 2, 3, 4, 6];
const WITH_COLUMN: [usize; 3] = [30, 31, 32];

#[derive(Debug, Clone, Default, PartialEq)]
struct Table {
    has_column: bool,
    /// For each id, the input that it is from.
    rows: BTreeMap<usize, String>,
}

impl Table {
    fn with(mut self, name: &str, ids: &[usize]) -> Self {
        self.rows.extend(ids.iter().map(|&id| (id, format!("{name}-{id}"))));
        self
    }

    fn after(mut self, run: Run) -> Self {
        match run {
            Run::Append(name, ids) | Run::Correct(name, ids) => return self.with(name, &ids),
            Run::AddColumn => return Self { has_column: true, ..self }.with("wide", &WITH_COLUMN),
            Run::Delete(remainder) => self.rows.retain(|id, _| id % 5 != remainder),
            Run::Compact(_) | Run::Query => {}
        }
        self
    }
}

type Outcome = turns::Outcome<Run, Option<Table>>;

impl World {
    fn input(&self, name: &str, ids: &[usize]) -> Vec<String> {
        let (path, extra) = (self.scratch.path(name), if name == "wide" { ",extra" } else { "" });
        let row = |id: &usize| {
            let x = (id * 7 + name.len() * 3) % 20;
            format!("{x},{id},{},{},{id},{name}-{id}{extra}\n", x + 6, id + 2)
        };
        let text = format!("xmin,ymin,xmax,ymax,id,source{extra}\n")
            + &String::from_iter(ids.iter().map(row));
        if self.store.status(&path).unwrap().is_none() {
            self.store.write(&path, text.as_bytes()).unwrap();
        }
        vec![path]
    }

    fn revise(&self, store: &Store, run: Run) -> Result<Option<Table>> {
        let (dir, progress) = (&self.dir(), &Progress::new());
        let add = |name, ids: &[usize], words: &[&str]| {
            let options =
                AppendOptions::parse([&["--threads=1", "--add-columns"], words].concat())?;
            append(store, &self.input(name, ids), dir, &options, progress)
        };
        match run {
            Run::Append(name, ids) => add(name, &ids, &[]),
            Run::Correct(name, ids) => add(name, &ids, &["--key=id"]),
            Run::AddColumn => add("wide", &WITH_COLUMN, &[]),
            Run::Delete(remainder) => {
                let options = DeleteOptions::parse([
                    "--threads=1",
                    &format!("--where=id % 5 = {remainder}"),
                ])?;
                delete(store, dir, &options, progress)
            }
            Run::Compact(option) => {
                compact(store, dir, &CompactOptions::parse(["--threads=1", option])?, progress)
            }
            Run::Query => return self.table(store).map(Some),
        }
        .map(|_| None)
    }

    /// Fails if a row is there twice.
    fn table(&self, store: &Store) -> Result<Table> {
        let text = Mutex::new(Vec::new());
        Scan::new(store, &self.dir()).print(&Progress::new(), |lines| {
            text.lock().unwrap().extend_from_slice(lines);
            Ok(())
        })?;
        let text = String::from_utf8(text.into_inner().unwrap()).unwrap();
        let has_column = text.lines().next().unwrap().contains("extra");
        let mut table = Table { has_column, ..Table::default() };
        for fields in text.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
            assert!(
                table.rows.insert(fields[4].parse().unwrap(), fields[5].into()).is_none(),
                "{text}"
            );
            assert!(
                !has_column || (fields[6] == "extra") == fields[5].starts_with("wide"),
                "{text}"
            );
        }
        Ok(table)
    }

    fn has_bytes(&self, path: &str, wanted: &[u8]) -> bool {
        self.storage.list(path).unwrap().iter().any(|entry| {
            match format!("{path}/{}", entry.name) {
                dir if entry.is_dir => self.has_bytes(&dir, wanted),
                file => {
                    self.store.read(&file).unwrap().windows(wanted.len()).any(|it| it == wanted)
                }
            }
        })
    }
}

/// Whether the runs have an order that agrees with their times and their results. One that failed may have
/// had its effect, or none.
fn can_be_ordered(table: Table, runs: &[&Outcome], last: &Table) -> bool {
    let comes_first = |at: usize| {
        let (own, rest) = (runs[at], [&runs[..at], &runs[at + 1..]].concat());
        rest.iter().all(|it| it.ended > own.began)
            && match &own.result {
                Ok(Some(seen)) if *seen != table => false,
                Err(_) if can_be_ordered(table.clone(), &rest, last) => true,
                _ => can_be_ordered(table.clone().after(own.run), &rest, last),
            }
    };
    if runs.is_empty() { table == *last } else { (0..runs.len()).any(comes_first) }
}

fn race(is_object_store: bool, seed: u64, fault: (usize, Fault)) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let kind = ["str+", "str --format parquet --compress none", "grid --format csv", "r+tree"]
        [seed as usize % 4];
    let world = World::empty(is_object_store, kind);
    let words = options(&format!("--threads 1 --cells 2 --sindex {kind}"));
    index(&world.store, &world.input("built", &BUILT), &world.dir(), &words, &Progress::new())
        .unwrap();
    let (mut first, earlier) =
        (Table::default().with("built", &BUILT), Run::Append("early", [10, 11, 12]));
    if !seed.is_multiple_of(3) {
        world.revise(&world.store, earlier).unwrap();
        first = first.after(earlier);
    }
    let mut runs = vec![
        Run::Delete(0),
        Run::Correct("fix", [1, 2, 40]),
        [Run::Delete(1), Run::Correct("second", [2, 3, 40])][random.usize(..2)],
        Run::Append("late", [20, 21, 22]),
        Run::AddColumn,
        Run::Compact(["--block-size=60", "--keep-for=1h"][random.usize(..2)]),
        Run::Query,
        Run::Query,
    ];
    random.shuffle(&mut runs);
    let threads = Vec::from_iter(runs.chunks(2).map(Vec::from));
    let (outcomes, calls) = run_in_turns(&world.storage, &threads, (seed, fault), &|store, run| {
        world.revise(store, run)
    });
    let results =
        Vec::from_iter(outcomes.iter().map(|it| (it.run, it.began, it.ended, &it.result)));
    let context = format!("seed {seed}, {fault:?}: {results:?}");
    for Outcome { run, result, has_met_fault, .. } in &outcomes {
        assert!(
            result.is_ok()
                || *has_met_fault
                || *run == Run::Query && matches!(result, Err(Error::Changed(_))),
            "{context}"
        );
    }
    let last = world.table(&world.store).expect(&context);
    assert!(can_be_ordered(first, &Vec::from_iter(&outcomes), &last), "{last:?} after {context}");
    let records = Index::open(&world.store, &world.dir()).unwrap().statistics().records;
    assert_eq!(records, Some(last.rows.len() as u64), "{context}");

    world.forget_owners();
    for outcome in
        outcomes.iter().filter(|it| it.result.is_ok() && !matches!(it.run, Run::Delete(_)))
    {
        world.revise(&world.store, outcome.run).expect(&context);
    }
    assert_eq!(
        world.table(&world.store).expect(&context),
        last,
        "a repeat has changed it; {context}"
    );
    world.revise(&world.store, Run::Delete(0)).expect(&context);
    assert!(!world.has_bytes(&world.dir(), b"built-0"), "{context}");
    world.check_sound(&context);
    calls
}

fn with_random_faults(is_object_store: bool, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let at = fastrand::Rng::with_seed(seed).usize(..race(is_object_store, seed, NO_FAULT));
        race(is_object_store, seed, (at, FAULTS[(seed / 4) as usize % 3]));
    }
}

#[test]
fn on_a_file_system_the_changes_have_an_order() {
    with_random_faults(false, 0..24);
}

#[test]
fn on_an_object_store_too() {
    with_random_faults(true, 24..48);
}

#[test]
#[ignore = "scripts/test slow runs it"]
fn on_a_file_system_whichever_call_fails() {
    (0..race(false, 4, NO_FAULT)).for_each(|at| _ = race(false, 4, (at, FAULTS[at % 3])));
}

#[test]
#[ignore = "scripts/test slow runs it"]
fn on_an_object_store_whichever_call_fails() {
    (0..race(true, 2, NO_FAULT)).for_each(|at| _ = race(true, 2, (at, FAULTS[at % 3])));
}
