//! An index as an input is known by its build, and brings along the inputs that it holds.

use super::inputs::identity_of;
use crate::error::Result;
use crate::storage::digest::Digest;
use crate::table::index::Index;
use crate::table::known_input::{InputReading, KnownInput};
use crate::table::log::input_list::InputList;
use crate::table::master;

/// What is remembered of the index itself. SpatialHadoop's has no id, so its master serves.
pub(in crate::jobs) fn as_known_input(index: &Index, reading: InputReading) -> Result<KnownInput> {
    let stored = index.files().iter().map(|file| file.records).sum();
    let (size, skipped) = index.manifest().map_or((stored, 0), |it| (it.indexed, it.skipped));
    let build = index.manifest().and_then(|it| it.build.clone());
    Ok(KnownInput {
        path: Some(identity_of(&index.store, index.dir())?),
        size,
        digest: Digest::of(build.unwrap_or_else(|| master::text(index.files())).as_bytes()),
        records: size + skipped,
        reading,
        ..KnownInput::default()
    })
}

/// The inputs whose records are in this version of it.
pub(in crate::jobs) fn inputs_held_by(index: &Index) -> Result<Vec<KnownInput>> {
    let Some(state) = index.manifest() else { return Ok(Vec::new()) };
    let list = InputList::load(&index.store, index.dir(), state);
    let Some(list) = list.map_err(|error| index.version.explain(&index.store, error))? else {
        log::warn!("{:?} has lost its _inputs.json, so its inputs are not remembered", index.dir());
        return Ok(Vec::new());
    };
    let held = list.inputs.into_iter().filter(|it| it.version <= index.version() && it.records > 0);
    Ok(held.map(|it| KnownInput { id: None, version: 0, ..it }).collect())
}
