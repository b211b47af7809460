//! Builds, appends, compactions and queries race, while one storage call fails. Each call does in turn.

mod objects;
mod revisions;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gridwright_core::frontend::{LocalStorage, Storage};
use gridwright_core::{
    AppendOptions, CompactOptions, Error, Index, Progress, Query, Rect, Result, Store, append,
    compact, index,
};

use self::objects::Objects;
use self::turns::{Fault, run_in_turns};
use crate::support::{Scratch, options};

const RECORDS: usize = 6;
const INPUTS: [&str; 5] = ["built", "rebuilt", "a", "b", "c"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Run {
    Append(&'static str),
    Compact(&'static str),
    Overwrite,
    Query,
}

/// The inputs whose records an index holds.
type State = BTreeSet<String>;

struct World {
    scratch: Scratch,
    storage: Arc<dyn Storage>,
    /// Reaches it with no fault and no waiting.
    store: Store,
    kind: &'static str,
}

impl World {
    fn empty(is_object_store: bool, kind: &'static str) -> Self {
        let objects = Objects::default();
        let (store, storage): (_, Arc<dyn Storage>) = match is_object_store {
            true => (Store::new(objects.clone()), Arc::new(objects)),
            false => (Store::local(), Arc::new(LocalStorage)),
        };
        Self { scratch: Scratch::new(), storage, store, kind }
    }

    fn new(is_object_store: bool, kind: &'static str) -> Self {
        let world = Self::empty(is_object_store, kind);
        for (shift, name) in INPUTS.into_iter().enumerate() {
            let row = |at: usize| {
                format!(
                    "{0},{at},{1},{2},{name},{at}\n",
                    at * 2 + shift,
                    at * 3 + shift + 1,
                    at + 2
                )
            };
            world
                .store
                .write(
                    &world.scratch.path(name),
                    (0..RECORDS).map(row).collect::<String>().as_bytes(),
                )
                .unwrap();
        }
        world.build(&world.store, "built").unwrap();
        world
    }

    fn dir(&self) -> String {
        self.scratch.path("out")
    }

    fn build(&self, store: &Store, input: &str) -> Result<()> {
        let words =
            format!("--overwrite --threads 1 --cells 2 --shape rect --sindex {}", self.kind);
        index(store, &[self.scratch.path(input)], &self.dir(), &options(&words), &Progress::new())
            .map(drop)
    }

    fn run(&self, store: &Store, run: Run) -> Result<Option<State>> {
        let progress = &Progress::new();
        match run {
            Run::Append(name) => {
                let options = AppendOptions::parse(["--threads=1", "--id", name])?;
                append(store, &[self.scratch.path(name)], &self.dir(), &options, progress)?;
            }
            Run::Compact(option) => {
                _ = compact(
                    store,
                    &self.dir(),
                    &CompactOptions::parse(["--threads=1", option])?,
                    progress,
                )?
            }
            Run::Overwrite => self.build(store, "rebuilt")?,
            Run::Query => return self.state(store).map(Some),
        }
        Ok(None)
    }

    /// Fails unless there is one build, and each input is there whole and once, or not at all.
    fn state(&self, store: &Store) -> Result<State> {
        let found = Mutex::new(BTreeMap::<String, Vec<usize>>::new());
        Index::open(store, &self.dir())?.query(
            Query::window(Rect::new(0.0, 0.0, 99.0, 99.0)),
            |lines| {
                for fields in str::from_utf8(lines)
                    .unwrap()
                    .lines()
                    .map(|line| Vec::from_iter(line.split(',')))
                {
                    found
                        .lock()
                        .unwrap()
                        .entry(fields[4].into())
                        .or_default()
                        .push(fields[5].parse().unwrap());
                }
                Ok(())
            },
        )?;
        let mut found = found.into_inner().unwrap();
        found.values_mut().for_each(|numbers| numbers.sort());
        assert!(found.values().all(|numbers| numbers.iter().copied().eq(0..RECORDS)), "{found:?}");
        assert!(found.contains_key("built") != found.contains_key("rebuilt"), "{found:?}");
        Ok(found.into_keys().collect())
    }

    fn check_sound(&self, context: &str) {
        let index = Index::open(&self.store, &self.dir()).unwrap();
        assert_eq!(
            index.verify().unwrap().iter().map(Error::to_string).collect::<String>(),
            "",
            "{context}"
        );
        let listing = self.storage.list(&self.dir()).unwrap();
        let visible = listing.iter().filter(|it| !it.name.starts_with(['_', '.']));
        assert_eq!(visible.count(), index.files().len(), "{context}");
    }

    /// This process lives on, so what its crashed runs left would pass for work in progress.
    fn forget_owners(&self) {
        for entry in self
            .storage
            .list(&self.scratch.path(""))
            .unwrap()
            .iter()
            .filter(|it| it.name.starts_with(".out"))
        {
            self.storage
                .rename(
                    &self.scratch.path(&entry.name),
                    &self.scratch.path(".out.gridwright-job-1"),
                )
                .unwrap();
        }
        let stagings = self.storage.list(&self.scratch.path("out/_staging")).unwrap_or_default();
        for path in
            stagings.iter().map(|it| self.scratch.path(&format!("out/_staging/{}", it.name)))
        {
            // An owner's name ends in the time when its process started.
            let of_dead_owner = format!("{}-1", path.rsplit_once('-').unwrap().0);
            self.storage.remove(&path).unwrap();
            self.storage.make_dir(&of_dead_owner).unwrap();
            self.store.write(&format!("{of_dead_owner}/owner"), b"").unwrap();
        }
    }
}

type Outcome = turns::Outcome<Run, Option<State>>;

/// Each list of runs has a thread. Gives the number of calls.
fn race(world: &World, threads: &[Vec<Run>], seed: u64, fault: (usize, Fault)) -> usize {
    let (outcomes, calls) =
        run_in_turns(&world.storage, threads, (seed, fault), &|store, run| world.run(store, run));
    let results: Vec<_> =
        outcomes.iter().map(|it| (it.run, it.began, it.ended, &it.result)).collect();
    let context = format!("seed {seed}, {fault:?}: {results:#?}");
    let last = world.state(&world.store).expect(&context);
    check_history(&outcomes, &last, calls, &context);

    world.forget_owners();
    for run in threads
        .iter()
        .flatten()
        .filter(|run| matches!(run, Run::Append(_)))
        .chain([&Run::Compact("--keep-for=0s")])
    {
        world.run(&world.store, *run).expect(&context);
    }
    let state = world.state(&world.store).expect(&context);
    assert!(state.is_superset(&last), "{context}");
    assert!(
        outcomes.iter().all(|it| !matches!(it.run, Run::Append(name) if !state.contains(name))),
        "{context}"
    );
    world.check_sound(&context);
    calls
}

fn check_history(outcomes: &[Outcome], last: &State, end: usize, context: &str) {
    let overwrite = outcomes.iter().find(|it| it.run == Run::Overwrite);
    for Outcome { run, result, has_met_fault, .. } in outcomes {
        let Err(error) = result else { continue };
        let may_change = overwrite.is_some() || *run == Run::Query;
        assert!(*has_met_fault || may_change && matches!(error, Error::Changed(_)), "{context}");
    }
    let queries =
        outcomes.iter().filter_map(|it| Some((it.began, it.result.as_ref().ok()?.as_ref()?)));
    let states: Vec<(usize, &State)> = queries.chain([(end, last)]).collect();
    for &(began, state) in &states {
        let is_rebuilt = state.contains("rebuilt");
        for earlier in outcomes.iter().filter(|it| it.result.is_ok() && it.ended <= began) {
            let may_be_replaced =
                is_rebuilt && overwrite.is_some_and(|it| it.ended > earlier.began);
            match earlier.run {
                Run::Append(name) => {
                    assert!(state.contains(name) || may_be_replaced, "{name} is lost; {context}")
                }
                Run::Overwrite => assert!(is_rebuilt, "{context}"),
                Run::Compact(_) | Run::Query => {}
            }
        }
        // The committed states of one build form a chain.
        let mut same_build =
            states.iter().filter(|(_, other)| other.contains("rebuilt") == is_rebuilt);
        assert!(
            same_build.all(|(_, other)| other.is_subset(state) || other.is_superset(state)),
            "{context}"
        );
    }
}

/// A seeded choice of runs, on a world of its own each time.
fn scenario(is_object_store: bool, seed: u64) -> impl Fn((usize, Fault)) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let kind = ["str+", "hilbert", "grid", "str"][seed as usize % 4];
    let compaction = ["--block-size=60", "--keep-for=1h", "--keep-for=0s"].map(Run::Compact);
    let mut runs = vec![
        Run::Append("b"),
        Run::Append(["b", "c"][random.usize(..2)]),
        compaction[0],
        Run::Query,
        Run::Query,
    ];
    runs.push(if seed % 2 == 1 { Run::Overwrite } else { compaction[random.usize(1..3)] });
    random.shuffle(&mut runs);
    let (threads, has_history): (Vec<Vec<Run>>, _) =
        (runs.chunks(2).map(Into::into).collect(), !seed.is_multiple_of(3));
    move |fault| {
        let world = World::new(is_object_store, kind);
        if has_history {
            world.run(&world.store, Run::Append("a")).unwrap();
        }
        race(&world, &threads, seed, fault)
    }
}

const FAULTS: [Fault; 3] = [Fault::Error, Fault::LostReply, Fault::Crash];
const NO_FAULT: (usize, Fault) = (usize::MAX, Fault::Error);

fn with_random_faults(is_object_store: bool) {
    for seed in 2..62 {
        let run = scenario(is_object_store, seed);
        let calls = run(NO_FAULT);
        run((fastrand::Rng::with_seed(seed).usize(..calls), FAULTS[seed as usize % 3]));
    }
}

fn with_each_fault(is_object_store: bool) {
    let run = scenario(is_object_store, 1);
    (0..run(NO_FAULT)).for_each(|at| FAULTS.into_iter().for_each(|fault| _ = run((at, fault))));
}

#[test]
fn on_a_file_system_every_query_sees_a_committed_state() {
    with_random_faults(false);
}

#[test]
fn on_an_object_store_too() {
    with_random_faults(true);
}

#[test]
#[ignore = "scripts/test slow runs it"]
fn on_a_file_system_whichever_call_fails() {
    with_each_fault(false);
}

#[test]
#[ignore = "scripts/test slow runs it"]
fn on_an_object_store_whichever_call_fails() {
    with_each_fault(true);
}
