//! The append job: a build into an index's own cells, which ends as its next version.

use super::build::Build;
use super::build::settings::{BuildSettings, CellChoice, SampleSize};
use crate::cells::cell::Cell;
use crate::cells::partitioning::Partitioning;
use crate::error::{Error, Result};
use crate::formats::appending::Expected;
use crate::formats::codec::Codec;
use crate::geometry::rect::Rect;
use crate::runtime::progress::Progress;
use crate::storage::store::Store;
use crate::table::commit::fragment::Fragment;
use crate::table::commit::proved_part;
use crate::table::index::Index;
use crate::table::log::Delta;
use crate::table::log::transaction::Transaction;
use crate::table::log::update::Update;
use crate::table::manifest::Manifest;

#[derive(Debug, Clone)]
pub struct AppendSettings {
    pub id: Option<String>,
    pub clears_skipped: bool,
    pub build: BuildSettings,
}

pub struct Append {
    index: Index,
    settings: AppendSettings,
}

/// An index that has seen neither a record nor a header takes any columns.
fn is_blank(state: &Manifest) -> bool {
    state.names().next().is_none()
        && state.schema.as_ref().is_none_or(|it| {
            it.header().is_none() || it.as_table().is_ok_and(|it| it.text_input.is_some())
        })
}

/// A writer that was given no cells has put everything in the first.
fn cells_of(state: &Manifest) -> Partitioning {
    let mut partitioning = state.partitioning.clone();
    if partitioning.cells.is_empty() {
        partitioning.cells.push(Cell::new(1, Rect::new(0.0, 0.0, 1.0, 1.0)));
    }
    partitioning
}

impl Index {
    /// That of its files. `None` leaves the choice to a format that compresses itself.
    pub(super) fn codec(&self) -> Option<Codec> {
        self.files()
            .first()
            .filter(|_| self.format().stores_text())
            .map(|file| Codec::of(&file.name))
    }
}

impl Append {
    pub fn open(store: &Store, dir: &str, settings: AppendSettings) -> Result<Self> {
        let store = &store.limited_to(settings.build.records.durability);
        Ok(Self { index: Index::open_to_change(store, dir)?, settings })
    }

    /// What to report, if its id has been appended already.
    pub fn repeated(&self) -> Result<Option<Update>> {
        let ids = self.index.manifest().map(|it| &it.history.ids);
        if !self.settings.id.iter().zip(ids).any(|(id, ids)| ids.contains(id)) {
            return Ok(None);
        }
        // The first run may have died between its commit and the master.
        let repaired = self.index.repair().map_err(|error| self.explain(error))?;
        Ok(Some(Update::of(repaired.version, None)))
    }

    /// `store` reaches the inputs.
    pub fn plan(&self, store: &Store, inputs: &[String], progress: &Progress) -> Result<Build> {
        let (index, mut settings) = (&self.index, self.settings.build.clone());
        let begun = Transaction::begin(index)?;
        let store = &store.limited_to(settings.records.durability);
        let state = &begun.0.state;
        let unreadable = || {
            Error::input(
                index.dir(),
                "its boxes cannot be read from its records, so none can be added",
            )
        };
        if !is_blank(state) {
            let schema = state.schema.clone().ok_or_else(unreadable)?;
            settings.records.expected = Some(Expected { name: index.dir().into(), schema });
        }
        (settings.cells, settings.format) =
            (CellChoice::Given(cells_of(state)), Some(state.data_format));
        settings.reads_back = self.settings.clears_skipped;
        settings.records.compress = settings.records.compress.or(index.codec());
        Build::in_transaction(store, inputs, begun, &settings, progress)
    }

    pub(crate) fn run_here(
        mut self,
        store: &Store,
        inputs: &[String],
        progress: &Progress,
    ) -> Result<Update> {
        self.settings.build.sample = SampleSize::FirstRecords;
        let run = || {
            let mut build = self.plan(store, inputs, progress)?;
            loop {
                let fragment = build.run_tasks(self.settings.build.threads, progress)?;
                if let Some(update) = self.commit(&mut build, Some(fragment), progress)? {
                    return Ok(update);
                }
            }
        };
        self.repeated()?.map_or_else(run, Ok).map_err(|error| self.explain(error))
    }

    /// Commits what a job's reducers have written. `None` if a compaction has split their cells:
    /// the build then has a new plan, and is to run again.
    pub fn finish(&self, build: &mut Build, progress: &Progress) -> Result<Option<Update>> {
        self.commit(build, None, progress).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Error) -> Error {
        match self.index.version.check(&self.index.store) {
            Err(changed @ Error::Changed(_)) => changed,
            _ => error,
        }
    }

    fn commit(
        &self,
        build: &mut Build,
        fragment: Option<Fragment>,
        progress: &Progress,
    ) -> Result<Option<Update>> {
        let part = proved_part(&self.index.store, &build.files_dir(), fragment)?;
        if self.settings.build.records.policy.skip_bad {
            part.check_some_placed()?;
        }
        let (schema, is_empty) = (part.schema.clone(), part.names().next().is_none());
        let mut delta = Delta {
            id: self.settings.id.clone(),
            indexed: part.indexed,
            skipped: part.skipped,
            ..Delta::default()
        };
        delta.add_files(part);
        if let Some(seen) = self.index.manifest().filter(|_| self.settings.clears_skipped) {
            (delta.cleared, delta.dropped) =
                (seen.skipped, seen.names_aside().map(|name| (name.clone(), 0)).collect());
        }
        let transaction = build
            .transaction
            .as_mut()
            .ok_or_else(|| Error::Bug("an append has no transaction".into()))?;
        loop {
            progress.check()?;
            transaction.catch_up_with_changes()?;
            let state = &transaction.state;
            if delta.id.as_ref().is_some_and(|id| state.history.ids.contains(id)) {
                return Ok(Some(Update::of(state.history.version, None)));
            }
            if !state.has_all(delta.dropped.keys()) {
                return Err(transaction.changed());
            }
            let cells = cells_of(state);
            let live = cells.live_ids();
            if delta.files.iter().any(|file| !live.contains(&file.cell)) {
                build.planned.move_to(&build.store, cells, progress)?;
                return build.discard_files().map(|()| None);
            }
            delta.partitioning = state.partitioning.cells.is_empty().then_some(cells);
            delta.schema = match (&state.schema, &schema) {
                _ if is_empty => None,
                (Some(own), Some(appended)) if !is_blank(state) => {
                    let expected = Expected { name: self.index.dir().into(), schema: own.clone() };
                    let widened = own
                        .widened_for(appended)
                        .map_err(|it| expected.refusal("the input", it))?;
                    Some(widened).filter(|it| it != own)
                }
                _ => schema.clone(),
            };
            if transaction.try_commit_delta(&delta)? {
                return Ok(Some(Update::of(transaction.state.history.version, Some(&delta))));
            }
        }
    }
}
