//! The append job: a build into an index's own cells, which ends as its next version.

mod repeats;
mod widening;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::commit::proved_part;
use gridwright_catalog::log::Delta;
use gridwright_catalog::log::input_list::InputList;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::update::Update;
use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::names;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_geometry::rect::Rect;
use gridwright_partition::cell::Cell;
use gridwright_partition::partitioning::Partitioning;
use gridwright_records::file_split::STANDARD_INPUT;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_storage::store::Store;
use std::sync::Arc;

use self::repeats::{Repeats, check_same_as_id, have_all_landed};
use self::widening::{Outcome, Widening, append_target, is_blank};
use crate::build::Build;
use crate::build::inputs::Inputs;
use crate::build::settings::{BuildSettings, CellChoice, SampleSize};
use crate::rewrite::codec_of;

#[derive(Debug, Clone)]
pub struct AppendSettings {
    pub id: Option<String>,
    pub clears_skipped: bool,
    pub build: BuildSettings,
}

pub struct Append {
    index: Arc<Snapshot>,
    settings: AppendSettings,
    /// The inputs that the index holds already.
    passed_over: Vec<String>,
}

pub enum AppendPlan {
    /// The index has all its inputs, or its id.
    Done(Update),
    ToRun(Box<Build>),
}

/// A writer that was given no cells has put everything in the first.
fn cells_of(state: &Manifest) -> Partitioning {
    let mut partitioning = state.partitioning.clone();
    if partitioning.cells.is_empty() {
        partitioning.cells.push(Cell::new(1, Rect::new(0.0, 0.0, 1.0, 1.0)));
    }
    partitioning
}

impl Append {
    pub fn open(store: &Store, dir: &str, settings: AppendSettings) -> Result<Self> {
        let store = &store.limited_to(settings.build.records.durability);
        Ok(Self {
            index: Snapshot::open_to_change(store, dir)?.into(),
            settings,
            passed_over: Vec::new(),
        })
    }

    /// `store` reaches the inputs.
    pub fn plan(
        &mut self,
        store: &Store,
        inputs: &[String],
        progress: &Progress,
    ) -> Result<AppendPlan> {
        let store = &store.limited_to(self.settings.build.records.durability);
        self.plan_unless_repeated(store, inputs, progress).map_err(|error| self.explain(error))
    }

    fn plan_unless_repeated(
        &mut self,
        store: &Store,
        names: &[String],
        progress: &Progress,
    ) -> Result<AppendPlan> {
        self.settings.build.records.clauses.parse()?;
        let state = self.index.changeable_state()?;
        let (settings, list) = (self.build_settings(&state)?, self.input_list(&state)?);
        let known = list.as_ref().map_or(&[][..], |list| &list.inputs);
        let repeats = Repeats::new(store, known, &settings, progress);
        if let Some(id) = self.settings.id.as_ref().filter(|id| state.history.ids.contains(*id)) {
            repeats.check_same_bytes(id, names)?;
            return self.done_before();
        }
        let mut inputs = Inputs::find(store, names)?;
        if self.settings.id.is_none() {
            self.passed_over = repeats.remove_known(&mut inputs)?;
            if !self.passed_over.is_empty()
                && inputs.found().is_empty()
                && !inputs.has_standard_input()
            {
                return self.done_before();
            }
        }
        let (mut transaction, staging) = Transaction::begin(&self.index)?;
        inputs.spool_into(
            &store.storage.spill_dir(staging.scratch()),
            &settings.records,
            progress,
        )?;
        if self.settings.id.is_none() {
            repeats.check_standard_input(&inputs)?;
        }
        if self.settings.clears_skipped && inputs.spool().is_some_and(|it| it.received.0 == 0) {
            let remedy = "check what made it; to clear them and add nothing, name an empty file";
            return Err(Error::input(
                STANDARD_INPUT,
                format!("it is empty, so no records are cleared; {remedy}"),
            ));
        }
        transaction.input_list = list;
        let build =
            Build::in_transaction(store, inputs, (transaction, staging), &settings, progress)?;
        Ok(AppendPlan::ToRun(build.into()))
    }

    /// The first run may have died between its commit and the master.
    fn done_before(&self) -> Result<AppendPlan> {
        Ok(AppendPlan::Done(self.update(self.index.repair()?.version, None)))
    }

    fn update(&self, version: u64, delta: Option<&Delta>) -> Update {
        let mut update = Update::of(version, delta);
        update.passed_over.clone_from(&self.passed_over);
        update
    }

    /// An append with a new id needs none.
    fn input_list(&self, state: &Manifest) -> Result<Option<InputList>> {
        let problem = match InputList::load(&self.index.store, self.index.dir(), state) {
            Ok(Some(list)) => return Ok(Some(list)),
            Ok(None) => format!("its {} is missing", names::INPUTS),
            Err(error) if error.is_damage() => error.to_string(),
            Err(error) => return Err(error),
        };
        if self.settings.id.is_some() {
            log::warn!("only the id keeps this append from being repeated: {problem}");
            return Ok(None);
        }
        let problem =
            format!("its inputs are not known, so a repeated append would go unseen ({problem})");
        Err(Error::input(self.index.dir(), message![problem, "; pass ", Setting::Id]))
    }

    fn build_settings(&self, state: &Manifest) -> Result<BuildSettings> {
        let (index, mut settings) = (&self.index, self.settings.build.clone());
        (settings.records.expected, settings.is_addition) = (append_target(index, state)?, true);
        (settings.cells, settings.format) =
            (CellChoice::Given(cells_of(state)), Some(state.data_format));
        settings.reads_back = self.settings.clears_skipped;
        settings.records.compress = settings.records.compress.or(codec_of(index));
        Ok(settings)
    }

    pub fn run_here(
        mut self,
        store: &Store,
        inputs: &[String],
        progress: &Progress,
    ) -> Result<Update> {
        self.settings.build.sample = SampleSize::FirstRecords;
        let mut build = match self.plan(store, inputs, progress)? {
            AppendPlan::Done(update) => return Ok(update),
            AppendPlan::ToRun(build) => build,
        };
        let mut run = || loop {
            let fragment = build.run_tasks(self.settings.build.threads, progress)?;
            if let Some(update) = self.commit(&mut build, Some(fragment), progress)? {
                return Ok(update);
            }
        };
        run().map_err(|error| self.explain(error))
    }

    /// Commits what a job's reducers have written. `None` if the index's cells or types have changed:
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
        let (part, mut inputs) = proved_part(&self.index.store, &build.files_dir(), fragment)?;
        if self.settings.build.records.policy.skip_bad {
            part.check_some_placed()?;
        }
        let (schema, is_empty, filtered) =
            (part.schema.clone(), part.names().next().is_none(), part.filtered);
        let counting_filtered = |mut update: Update| {
            update.filtered = filtered;
            Ok(Some(update))
        };
        let mut widening = Widening::new(&self.settings.build, progress);
        if is_empty && !self.settings.clears_skipped {
            // Its id stays free for the run that has the records.
            return counting_filtered(self.update(self.index.version(), None));
        }
        inputs.iter_mut().for_each(|input| input.id.clone_from(&self.settings.id));
        let mut delta = Delta {
            id: self.settings.id.clone(),
            indexed: part.indexed,
            skipped: part.skipped,
            ..Delta::default()
        };
        delta.add_files(part);
        if let Some(seen) = self.index.manifest().filter(|_| self.settings.clears_skipped) {
            let placeholder = seen.unplaced.iter().find(|it| it.records == 0).map(|it| &it.name);
            let aside = seen.names_aside().filter(|it| Some(*it) != placeholder);
            (delta.cleared, delta.dropped) =
                (seen.skipped, aside.map(|name| (name.clone(), 0)).collect());
        }
        let transaction = build
            .transaction
            .as_mut()
            .ok_or_else(|| Error::Bug("an append has no transaction".into()))?;
        transaction.inputs = inputs;
        loop {
            progress.check()?;
            transaction.catch_up_with_changes()?;
            let state = &transaction.state;
            let landed = match &mut transaction.input_list {
                Some(list) => list.catch_up(&self.index.store, self.index.dir(), state)?,
                None => &[],
            };
            let is_repeated = match &delta.id {
                Some(id) if state.history.ids.contains(id) => {
                    let list = transaction.input_list.iter().flat_map(|list| &list.inputs);
                    check_same_as_id(id, list, &transaction.inputs).map(|()| true)?
                }
                Some(_) => false,
                None => have_all_landed(&transaction.inputs, landed)?,
            };
            if is_repeated {
                let mut update = self.update(state.history.version, None);
                update
                    .passed_over
                    .extend(transaction.inputs.iter().filter_map(|it| it.path.clone()));
                return Ok(Some(update));
            }
            if !state.has_all(delta.dropped.keys()) {
                return Err(transaction.changed());
            }
            let cells = cells_of(state);
            let live = cells.live_ids();
            let outcome = match &schema {
                _ if delta.files.iter().any(|file| !live.contains(&file.cell)) => Outcome::Outdated,
                Some(appended) if !is_empty && !is_blank(state) => {
                    widening.settle(&build.planned, appended, &delta, transaction)?
                }
                _ => Outcome::Ready(schema.clone().filter(|_| !is_empty)),
            };
            let (state, mut whole) = (&transaction.state, delta.clone());
            whole.schema = match outcome {
                Outcome::Ready(schema) => schema,
                Outcome::Rewrote => continue,
                Outcome::Outdated => {
                    let latest = Arc::new(Snapshot::open(&self.index.store, self.index.dir())?);
                    build.planned.plan_again(
                        &build.store,
                        cells,
                        append_target(&latest, state)?,
                        progress,
                    )?;
                    return build.discard_files().map(|()| None);
                }
            };
            whole.partitioning = state.partitioning.cells.is_empty().then_some(cells);
            // A file without rows only stood for the columns.
            let placeholders = state.unplaced.iter().filter(|it| it.records == 0 && !is_empty);
            whole.dropped.extend(placeholders.map(|it| (it.name.clone(), 0)));
            widening.add_to(&mut whole);
            if transaction.try_commit_delta(&whole)? {
                return counting_filtered(
                    self.update(transaction.state.history.version, Some(&whole)),
                );
            }
        }
    }
}
