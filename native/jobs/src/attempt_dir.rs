//! Each attempt of a task writes in a directory of its own, and the client takes the files of the one
//! attempt whose answer it has got. So a task that dies or runs twice changes nothing.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;

pub(crate) fn new_attempt_name(task: impl std::fmt::Display) -> String {
    format!("attempt-{task}-{:016x}", fastrand::u64(..))
}

/// Moves what these directories hold into `dir`.
pub(crate) fn adopt_files(store: &Store, attempts: &[String], dir: &str) -> Result<()> {
    const CALLS_AT_ONCE: usize = 8;
    store.make_lasting_dir(dir)?;
    let listings = parallel::map(CALLS_AT_ONCE, attempts, |own| store.list_if_there(own))?;
    let moves = attempts.iter().zip(&listings).flat_map(|(own, entries)| {
        entries.iter().map(move |it| [own.as_str(), dir].map(|dir| join(dir, &it.name)))
    });
    parallel::map(CALLS_AT_ONCE, &Vec::from_iter(moves), |[from, to]| store.rename(from, to))?;
    store.sync(dir)
}

/// Says why a task may not find its plan.
pub(crate) fn explain_missing_plan(path: &str, error: Error) -> Error {
    match error.is_not_found() {
        true => Error::input(
            path,
            "this node does not see it; either the job has ended, or the output is on a disk that the nodes do not share",
        ),
        false => error,
    }
}

/// An attempt that outlives its job has made the plan's directory anew, and nobody else would remove that.
pub(crate) fn clear_if_job_has_ended(store: &Store, plan_path: &str) -> Result<()> {
    if store.status(plan_path)?.is_none() {
        store.discard(split_name(plan_path).0);
    }
    Ok(())
}
