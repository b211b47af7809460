//! The append job: a build into an index's own cells, which ends as its next version.

mod bad_keys;
mod repeats;
mod target;

use std::sync::Arc;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::commit::proved_part;
use gridwright_catalog::log::input_list::InputList;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::update::Update;
use gridwright_catalog::log::{ChangeKind, Delta};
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
use gridwright_tables::keys::KeyColumns;
use gridwright_tables::schema::Schema;

use self::repeats::{Repeats, check_same_as_id, have_all_landed};
use self::target::{append_target, is_blank, schema_after};
use crate::build::Build;
use crate::build::inputs::Inputs;
use crate::build::settings::{BuildSettings, CellChoice, SampleSize, codec_of};
use crate::revision::index_file::IndexFile;
use crate::revision::keys::NewKeys;
use crate::revision::marks::Marker;
use crate::revision::{Readiness, Revision};
use crate::steps::cluster::Cluster;
use crate::steps::workers::Workers;

#[derive(Debug, Clone)]
pub struct AppendSettings {
    pub id: Option<String>,
    pub clears_skipped: bool,
    /// The columns by which new rows replace old ones, if they do.
    pub key: Vec<String>,
    pub adds_columns: bool,
    pub build: BuildSettings,
}

pub struct Append {
    index: Arc<Snapshot>,
    settings: AppendSettings,
    /// The inputs that the index holds already.
    passed_over: Vec<String>,
    /// Whether rows have been removed since it took those, or the id.
    has_removed_since: bool,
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
            has_removed_since: false,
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
        if let Some(target) = settings.records.expected.as_ref().filter(|it| !it.adds_columns) {
            KeyColumns::new(&target.schema, &self.settings.key)?;
        }
        let known = list.as_ref().map_or(&[][..], |list| &list.inputs);
        let repeats = Repeats::new(store, known, &settings, progress)
            .after_removal(state.history.removed_in, !self.settings.key.is_empty());
        if let Some(id) = self.settings.id.as_ref().filter(|id| state.history.ids.contains(*id)) {
            repeats.check_same_bytes(id, names)?;
            self.has_removed_since = repeats.has_removed_since_id(id);
            return self.done_before();
        }
        let mut inputs = Inputs::find(store, names)?;
        if self.settings.id.is_none() {
            (self.passed_over, self.has_removed_since) = repeats.remove_known(&mut inputs)?;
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
        (update.passed_over, update.has_removed_since) =
            (self.passed_over.clone(), self.has_removed_since);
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
        (settings.records.expected, settings.is_addition) =
            (append_target(index, state, self.settings.adds_columns)?, true);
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
            if let Some(update) = self.commit(&mut build, Some(fragment), None, progress)? {
                return Ok(update);
            }
        };
        run().map_err(|error| self.explain(error))
    }

    /// Commits what a job's reducers have written, and has the cluster revise the old files. `None`
    /// if the index's cells or types have changed: the build then has a new plan, and is to run again.
    pub fn finish(
        &self,
        build: &mut Build,
        cluster: &dyn Cluster,
        progress: &Progress,
    ) -> Result<Option<Update>> {
        self.commit(build, None, Some(cluster), progress).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Error) -> Error {
        match self.index.version.check(&self.index.store) {
            Err(changed @ Error::Changed(_)) => changed,
            _ => error,
        }
    }

    /// Those of the files that it has written, which `part` describes.
    fn new_keys(
        &self,
        build: &Build,
        part: &Manifest,
        schema: &Schema,
        workers: &Workers,
    ) -> Result<Box<dyn Marker>> {
        let refuse = &|columns: &KeyColumns, values| {
            bad_keys::refusal(
                &build.store,
                &build.planned,
                &columns.names,
                values,
                workers.progress,
            )
        };
        let is_staged = build.transaction.as_ref().is_some_and(Transaction::is_staged);
        let files =
            IndexFile::uncommitted(&self.index.store, &build.files_dir(), part.clone(), is_staged)?;
        let columns = KeyColumns::new(schema, &self.settings.key)?;
        Ok(Box::new(NewKeys::read(&files, part.indexed + part.skipped, columns, workers, refuse)?))
    }

    fn commit(
        &self,
        build: &mut Build,
        fragment: Option<Fragment>,
        cluster: Option<&dyn Cluster>,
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

        if is_empty && !self.settings.clears_skipped {
            // Its id stays free for the run that has the records.
            return counting_filtered(self.update(self.index.version(), None));
        }
        inputs.iter_mut().for_each(|input| input.id.clone_from(&self.settings.id));
        let mut delta = Delta {
            id: self.settings.id.clone(),
            indexed: part.indexed,
            skipped: part.skipped,
            kind: if self.settings.key.is_empty() {
                ChangeKind::Append
            } else {
                ChangeKind::Correction
            },
            ..Delta::default()
        };
        let workers = &Workers::new(&self.index, &self.settings.build, cluster, progress);
        let keyed = schema.as_ref().filter(|_| !self.settings.key.is_empty() && !is_empty);
        let keys = keyed.map(|schema| self.new_keys(build, &part, schema, workers));
        let mut revision = Revision::new(workers, keys.transpose()?, false);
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
            let (own, types) = (state.schema.clone(), &self.settings.build.records.columns.types);
            let new_schema = match (&schema, &own) {
                _ if delta.files.iter().any(|file| !live.contains(&file.cell)) => None,
                _ if is_empty => Some(own.clone()),
                (Some(appended), Some(own)) if !is_blank(state) => {
                    schema_after(self.index.dir(), own, &build.planned, appended, types)?.map(Some)
                }
                _ => Some(schema.clone()),
            };
            let readiness = match &new_schema {
                Some(Some(schema)) => revision.settle(transaction, &self.index, schema, &delta)?,
                Some(None) => Readiness::Ready,
                None => Readiness::Outdated,
            };
            let (state, mut whole) = (&transaction.state, delta.clone());
            match readiness {
                Readiness::Ready => {
                    whole.schema = new_schema
                        .flatten()
                        .map(|it| it.as_table().map_or(it.clone(), |it| it.as_stored().into()))
                        .filter(|it| Some(it) != own.as_ref())
                }
                Readiness::Worked => continue,
                Readiness::Outdated => {
                    let latest = Arc::new(Snapshot::open(&self.index.store, self.index.dir())?);
                    let target = append_target(&latest, state, self.settings.adds_columns)?;
                    build.planned.plan_again(&build.store, cells, target, progress)?;
                    return build.discard_files().map(|()| None);
                }
            }
            whole.partitioning = state.partitioning.cells.is_empty().then_some(cells);
            // A file without rows only stood for the columns.
            let placeholders = state.unplaced.iter().filter(|it| it.records == 0 && !is_empty);
            whole.dropped.extend(placeholders.map(|it| (it.name.clone(), 0)));
            revision.add_to(&mut whole);
            if transaction.try_commit_delta(&whole)? {
                return counting_filtered(
                    self.update(transaction.state.history.version, Some(&whole)),
                );
            }
        }
    }
}
