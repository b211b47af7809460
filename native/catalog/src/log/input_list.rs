//! `_inputs.json`: the inputs that an index holds. No query reads it.
//!
//! Each version names the inputs that it adds, so this file is a checkpoint, as the manifest is.
//! Only those of a build that was no version are nowhere else.

use gridwright_runtime::error::Result;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use super::{Change, Log};
use crate::json::read_json;
use crate::known_input::KnownInput;
use crate::manifest::Manifest;
use crate::names;

#[derive(Debug, Serialize, Deserialize)]
pub struct InputList {
    format: u32,
    build: String,
    version: u64,
    pub inputs: Vec<KnownInput>,
}

impl InputList {
    /// That of the build which `state` rests on, before any version of the log.
    pub(crate) fn of_build(state: &Manifest, inputs: Vec<KnownInput>) -> Self {
        let (build, version) =
            (state.build.clone().unwrap_or_default(), state.history.built_in.saturating_sub(1));
        Self { format: 1, build, version, inputs }
    }

    /// That of the version `state`, or of a later one. `None` if the build's inputs are lost.
    pub fn load(store: &Store, dir: &str, state: &Manifest) -> Result<Option<Self>> {
        let saved = match read_json::<Self>(store, &join(dir, names::INPUTS), "a list of inputs") {
            Err(error) if error.is_not_found() => None,
            read => Some(read?),
        };
        let is_current = |it: &Self| {
            Some(&it.build) == state.build.as_ref() && it.version >= state.history.built_in
        };
        let mut list = match saved.filter(is_current) {
            Some(list) => list,
            None if state.has_input_list => return Ok(None),
            None => Self::of_build(state, Vec::new()),
        };
        list.catch_up(store, dir, state)?;
        Ok(Some(list))
    }

    /// Takes in the versions up to that of `state`, and gives the inputs that those have added.
    pub fn catch_up(
        &mut self,
        store: &Store,
        dir: &str,
        state: &Manifest,
    ) -> Result<&[KnownInput]> {
        let (log, mut known) = (Log::new(store, dir), self.inputs.len());
        self.build = state.build.clone().unwrap_or_default();
        for number in self.version + 1..=state.history.version {
            let (commit, _) = log.existing(&self.build, number)?;
            if matches!(&commit.change, Change::Whole(whole) if whole.history.built_in == number) {
                (known, self.inputs) = (0, Vec::new());
            }
            self.inputs.extend(commit.inputs);
            self.version = number;
        }
        Ok(&self.inputs[known..])
    }
}
