//! Lets one of several runs call the storage at a time, in a seeded order, and fails one call.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex};

use gridwright_core::frontend::{Durability, Entry, FileReader, FileWriter, Storage, StorageKind};
use gridwright_core::{Result, Store};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Error,
    LostReply,
    /// This call and all the run's later ones fail.
    Crash,
}

struct State {
    /// For each run that has not ended, how many of its threads wait.
    waiting: Vec<Option<usize>>,
    turn: Option<usize>,
    latest: usize,
    random: fastrand::Rng,
    calls: usize,
    /// The run whose call has failed.
    victim: Option<usize>,
}

pub struct Turns {
    state: Mutex<State>,
    changed: Condvar,
    fault: (usize, Fault),
}

impl State {
    /// Long stretches of one run are what let it pass another between two neighbouring calls.
    fn choose(&mut self) {
        let ready: Vec<usize> =
            (0..self.waiting.len()).filter(|&run| self.waiting[run].is_some()).collect();
        if self.turn.is_none() && !ready.is_empty() && !self.waiting.contains(&Some(0)) {
            if !ready.contains(&self.latest) || self.random.u8(..20) == 0 {
                self.latest = ready[self.random.usize(..ready.len())];
            }
            self.turn = Some(self.latest);
        }
    }
}

impl Turns {
    pub fn new(runs: usize, seed: u64, fault: (usize, Fault)) -> Arc<Self> {
        let (waiting, random) = (vec![Some(0); runs], fastrand::Rng::with_seed(seed));
        let state = State { waiting, turn: None, latest: runs, random, calls: 0, victim: None };
        Arc::new(Self { state: state.into(), changed: Condvar::new(), fault })
    }

    /// It serves as a clock too.
    pub fn calls(&self) -> usize {
        self.state.lock().unwrap().calls
    }

    pub fn has_failed(&self, run: usize) -> bool {
        self.state.lock().unwrap().victim == Some(run)
    }

    pub fn end(&self, run: usize) {
        let mut state = self.state.lock().unwrap();
        state.waiting[run] = None;
        state.choose();
        self.changed.notify_all();
    }
}

pub struct Gated {
    pub turns: Arc<Turns>,
    pub run: usize,
    pub storage: Arc<dyn Storage>,
}

impl Gated {
    fn call<T>(&self, call: impl FnOnce(&dyn Storage) -> io::Result<T>) -> io::Result<T> {
        let (Turns { state, changed, fault: (at, fault) }, run) = (&*self.turns, self.run);
        let mut state = state.lock().unwrap();
        state.waiting[run] = state.waiting[run].map(|it| it + 1);
        state.choose();
        if state.turn.is_some_and(|it| it != run) {
            changed.notify_all();
        }
        let mut state = changed.wait_while(state, |it| it.turn != Some(run)).unwrap();
        (state.waiting[run], state.turn) = (state.waiting[run].map(|it| it - 1), None);
        let is_faulty = state.calls == *at;
        state.calls += 1;
        if is_faulty {
            state.victim = Some(run);
        }
        let is_dead = state.victim == Some(run) && *fault == Fault::Crash;
        let done =
            (!is_dead && (!is_faulty || *fault == Fault::LostReply)).then(|| call(&*self.storage));
        state.choose();
        if state.turn.is_some() {
            changed.notify_all();
        }
        done.filter(|_| !is_faulty).unwrap_or_else(|| Err(io::Error::other("a fault")))
    }
}

impl Storage for Gated {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        self.call(|it| it.status(path))
    }
    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        self.call(|it| it.list(dir))
    }
    fn resolve(&self, path: &str) -> io::Result<String> {
        self.storage.resolve(path)
    }
    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        self.call(|it| it.open(path))
    }
    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        self.call(|it| it.create(path, durability))
    }
    fn make_dir(&self, path: &str) -> io::Result<()> {
        self.call(|it| it.make_dir(path))
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.call(|it| it.rename(from, to))
    }
    fn kind(&self, path: &str) -> io::Result<StorageKind> {
        self.storage.kind(path)
    }
    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        self.call(|it| it.rename_if_absent(from, to))
    }
    fn remove(&self, path: &str) -> io::Result<()> {
        self.call(|it| it.remove(path))
    }
    fn open_limit(&self, dir: &str) -> usize {
        self.storage.open_limit(dir)
    }
    fn spill_dir(&self, _: &str) -> PathBuf {
        std::env::temp_dir()
    }
}

pub struct Outcome<R, T> {
    pub run: R,
    pub began: usize,
    pub ended: usize,
    pub has_met_fault: bool,
    pub result: Result<T>,
}

/// Each list of runs has a thread. It also gives the number of calls.
pub fn run_in_turns<R: Copy + Send, T: Send>(
    storage: &Arc<dyn Storage>,
    threads: &[Vec<R>],
    (seed, fault): (u64, (usize, Fault)),
    perform: &(dyn Fn(&Store, R) -> Result<T> + Sync),
) -> (Vec<Outcome<R, T>>, usize) {
    let turns = Turns::new(threads.len(), seed, fault);
    let outcomes: Vec<Outcome<R, T>> = std::thread::scope(|scope| {
        let spawn = |(number, runs): (usize, &Vec<R>)| {
            let (turns, runs) = (turns.clone(), runs.clone());
            scope.spawn(move || {
                let store = Store::new(Gated {
                    turns: turns.clone(),
                    run: number,
                    storage: storage.clone(),
                });
                let outcome = |run| {
                    let (began, result) = (turns.calls(), perform(&store, run));
                    Outcome {
                        run,
                        began,
                        ended: turns.calls(),
                        has_met_fault: turns.has_failed(number),
                        result,
                    }
                };
                let outcomes = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    Vec::from_iter(runs.into_iter().map(outcome))
                }));
                turns.end(number);
                outcomes.unwrap_or_else(|_| panic!("seed {seed}, {fault:?}"))
            })
        };
        let running: Vec<_> = threads.iter().enumerate().map(spawn).collect();
        running.into_iter().flat_map(|it| it.join().unwrap()).collect()
    });
    (outcomes, turns.calls())
}
