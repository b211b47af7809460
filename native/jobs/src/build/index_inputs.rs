//! An index as an input is known by its build, and brings along the inputs that it holds.

use gridwright_catalog::known_input::{InputReading, KnownInput};
use gridwright_catalog::log::input_list::InputList;
use gridwright_catalog::master;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::Result;
use gridwright_storage::digest::Digest;

use super::inputs::identity_of;

/// What is remembered of the index itself. SpatialHadoop's has no id, so its master serves.
pub(crate) fn as_known_input(index: &Snapshot, reading: InputReading) -> Result<KnownInput> {
    let stored = index.files().iter().map(|file| file.records).sum();
    let (size, skipped) = index.manifest().map_or((stored, 0), |it| (it.indexed, it.skipped));
    let build = index.manifest().and_then(|it| it.build.clone());
    Ok(KnownInput {
        path: Some(identity_of(&index.store, index.dir())?),
        size,
        digest: Digest::of(build.unwrap_or_else(|| master::text(index.files())).as_bytes()),
        records: size + skipped,
        removed_in: index.manifest().map(|it| it.history.removed_in).filter(|&it| it > 0),
        reading,
        ..KnownInput::default()
    })
}

/// The inputs whose records are in this version of it.
pub(crate) fn inputs_held_by(index: &Snapshot) -> Result<Vec<KnownInput>> {
    let Some(state) = index.manifest() else { return Ok(Vec::new()) };
    let list = InputList::load(&index.store, index.dir(), state);
    let Some(list) = list.map_err(|error| index.version.explain(&index.store, error))? else {
        log::warn!("{:?} has lost its _inputs.json, so its inputs are not remembered", index.dir());
        return Ok(Vec::new());
    };
    let held = list.inputs.into_iter().filter(|it| it.version <= index.version() && it.records > 0);
    Ok(held.map(|it| KnownInput { id: None, version: 0, ..it }).collect())
}
