//! One attempt of a step's task on a cluster: what it is given, and what it answers.

use gridwright_catalog::split::Split;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::Durability;
use gridwright_storage::path::{join, split_name};
use gridwright_storage::store::Store;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::stash::Stash;
use super::step::{Context, Step};
use crate::attempt_dir::{clear_if_job_has_ended, new_attempt_name};

#[derive(Serialize, Deserialize)]
pub(crate) struct StepPlan<S> {
    pub name: String,
    /// Its own, on shared storage. A task may have been given a copy.
    pub(super) path: String,
    pub(super) memory: usize,
    pub(super) durability: Durability,
    pub(super) step: S,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StepTask<Items> {
    pub number: usize,
    pub splits: Vec<Split>,
    pub items: Items,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer<Outcome> {
    pub number: usize,
    /// Where it has written files of the index, if it has.
    pub files_dir: String,
    pub outcomes: Result<Vec<Outcome>, Refusal>,
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::Bug(cause.to_string()))
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|cause| Error::damaged("a task's plan or answer", cause))
}

/// Gives its `Answer`.
pub(crate) fn attempt<S: Step>(
    store: &Store,
    plan: &[u8],
    task: &str,
    progress: &Progress,
) -> Result<String> {
    let StepPlan::<S> { path, memory, durability, step, .. } = from_json(plan)?;
    let StepTask::<Vec<S::Item>> { number, items, .. } = from_json(task.as_bytes())?;
    let (store, dir) =
        (&store.limited_to(durability), join(split_name(&path).0, &new_attempt_name(number)));
    let (stash, files_dir) = (&Stash::bound_for(&join(&dir, "stash")), join(&dir, "files"));
    let run = || {
        store.make_private_dir(&dir)?;
        let context =
            &Context { store, progress, stash, files_dir: &files_dir, memory, threads: 1 };
        let outcomes = items.iter().map(|it| step.run(it, context)).collect::<Result<Vec<_>>>()?;
        stash.save(store)?;
        // The files may be on a disk that the client cannot sync.
        for file in store.list_if_there(&files_dir)? {
            store.sync(&join(&files_dir, &file.name))?;
        }
        Ok(outcomes)
    };
    let outcomes = run();
    clear_if_job_has_ended(store, &path)?;
    let outcomes = outcomes.map(Ok).or_else(|error| Refusal::of(error).map(Err))?;
    to_json(&Answer { number, files_dir, outcomes })
}
