//! Running numbered jobs on scoped threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::error::{Error, Result};

/// Locks a mutex. A panic elsewhere has become that thread's error, so poison adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn all_cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

pub fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(panic)))
}

/// Runs `step` for each of `0..jobs`, with one state a thread, and returns the states.
///
/// After a failure no job starts. Of several failures the lowest job's is returned, so the error
/// names an input's first bad record whatever the threads' timing.
pub fn fold<S: Send>(
    threads: usize,
    jobs: usize,
    start: impl Fn() -> S + Sync,
    step: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut state = start();
        loop {
            let job = next.fetch_add(1, Ordering::Relaxed);
            if job >= jobs {
                return Ok(state);
            }
            if let Err(error) = catching_panics(|| step(&mut state, job)) {
                next.fetch_max(jobs, Ordering::Relaxed);
                return Err((job, error));
            }
        }
    };
    let mut outcomes = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(jobs))
            .map(|_| thread::Builder::new().spawn_scoped(scope, work))
            .collect();
        let mut outcomes = vec![work()];
        outcomes.extend(helpers.into_iter().map(|helper| match helper {
            Ok(helper) => helper.join().unwrap_or_else(|panic| Err((0, Error::from_panic(panic)))),
            Err(refusal) => Err((0, Error::io("start", "a thread")(refusal))),
        }));
        outcomes
    });
    outcomes.sort_by_key(|outcome| outcome.as_ref().err().map_or(usize::MAX, |(job, _)| *job));
    outcomes.into_iter().map(|outcome| outcome.map_err(|(_, error)| error)).collect()
}

/// Applies `work` to every item, keeping their order.
pub fn map<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let parts = fold(threads, items.len(), Vec::new, |done, job| {
        done.push((job, work(&items[job])?));
        Ok(())
    })?;
    let mut done: Vec<_> = parts.into_iter().flatten().collect();
    done.sort_unstable_by_key(|(job, _)| *job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

/// Like `map`, for work that consumes its items.
pub fn map_owned<T: Send, R: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
    map(threads, &slots, |slot| work(lock(slot).take().expect("each job runs once")))
}
