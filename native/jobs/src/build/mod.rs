//! The build job: stage and plan, run map and reduce tasks, commit and publish.
//!
//! A `MapTask` and a `Plan` go to a `Mapper`; its `MapOutput` goes to a reducer, whose `Fragment`
//! goes to the commit. `local` carries them between threads, and the fronts through Hadoop.

pub mod attempts;
mod clauses;
mod common_columns;
mod digesting;
mod doubts;
pub(crate) mod index_inputs;
mod input_crs;
pub(crate) mod input_files;
pub mod inputs;
mod lakehouse;
pub(crate) mod local;
pub mod map_task;
pub mod mapper;
pub(crate) mod order_watch;
pub mod plan;
pub mod planning;
mod restart;
pub mod saved_cells;
pub(crate) mod selection;
pub mod settings;
pub mod shuffle;
pub mod survey;

use gridwright_catalog::commit::fragment::Fragment;
use gridwright_catalog::commit::{commit_fragment, proved_part};
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::scratch;
use gridwright_catalog::staging::{IfExists, Staging};
use gridwright_catalog::summary::Summary;
use gridwright_records::file_split::Origin;
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;

use self::inputs::{Input, Inputs};
use self::planning::Planned;
use self::settings::BuildSettings;
use self::survey::Survey;
use crate::commit::commit;

/// A build that is planned, and whose tasks are still to run. Dropping it leaves nothing.
pub struct Build {
    pub store: Store,
    pub planned: Planned,
    /// If it ends as a version.
    pub(crate) transaction: Option<Transaction>,
    pub staging: Staging,
    if_exists: IfExists,
}

impl Build {
    /// Makes a scratch directory beside the output, and plans.
    pub fn begin(
        store: &Store,
        inputs: &[String],
        output: &str,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        settings.records.clauses.parse()?;
        Self::begin_with(store, output, settings, progress, |_| Inputs::find(store, inputs))
    }

    /// Like `begin`, for inputs that are found or made once the output is known to be free.
    pub(crate) fn begin_with(
        store: &Store,
        output: &str,
        settings: &BuildSettings,
        progress: &Progress,
        inputs: impl FnOnce(&Staging) -> Result<Inputs>,
    ) -> Result<Self> {
        let store = &store.limited_to(settings.records.durability);
        let reads_back = settings.reads_back
            && store.status(&scratch::current_index_dir(store, output)?)?.is_some();
        let settings = &BuildSettings { reads_back, ..settings.clone() };
        if store.is_object_store(output)? {
            let begun = Transaction::begin_build(store, output, settings.if_exists)?;
            return Self::in_transaction(store, inputs(&begun.1)?, begun, settings, progress);
        }
        let staging = Staging::begin(store, output, settings.if_exists)?;
        let mut build = Self::plan(store, inputs(&staging)?, staging, settings, progress)?;
        build.attach_plan().map(|()| build)
    }

    pub(crate) fn in_transaction(
        store: &Store,
        inputs: Inputs,
        (transaction, staging): (Transaction, Staging),
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let settings = BuildSettings { prefix: transaction.id.clone(), ..settings.clone() };
        let mut build = Self::plan(store, inputs, staging, &settings, progress)?;
        build.transaction = Some(transaction);
        build.attach_plan().map(|()| build)
    }

    /// Begins a build of input that has been surveyed.
    pub(crate) fn of_survey(
        store: &Store,
        survey: Survey,
        output: &str,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let store = &store.limited_to(settings.records.durability);
        let (transaction, staging) = match store.is_object_store(output)? {
            true => Transaction::begin_build(store, output, settings.if_exists)
                .map(|it| (Some(it.0), it.1))?,
            false => (None, Staging::begin(store, output, settings.if_exists)?),
        };
        let mut planned = Planned::of_survey(store, survey, settings, progress)?;
        if let Some(transaction) = &transaction {
            (planned.plan.prefix, planned.plan.is_staged) = (transaction.id.clone(), true);
        }
        Ok(Self {
            store: store.clone(),
            planned,
            transaction,
            staging,
            if_exists: settings.if_exists,
        })
    }

    /// Plans for commands that others will run, and writes nothing.
    pub fn propose(
        store: &Store,
        inputs: &[String],
        output: &str,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let staging = Staging::propose(store, output, settings.if_exists)?;
        Self::plan(store, Inputs::find(store, inputs)?, staging, settings, progress)
    }

    fn plan(
        store: &Store,
        inputs: Inputs,
        staging: Staging,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let is_named = |it: &&Input| it.as_file().is_none_or(|file| file.origin == Origin::User);
        staging.check_apart_from(store, inputs.found().iter().filter(is_named).map(Input::path))?;
        let planned = Planned::new(store, inputs, staging.scratch(), settings, progress)?;
        Ok(Self {
            store: store.clone(),
            planned,
            transaction: None,
            staging,
            if_exists: settings.if_exists,
        })
    }

    /// Commits what the reducers have written to the staging's directory, and puts it in place.
    pub fn finish(self) -> Result<Summary> {
        self.commit(None)
    }

    pub(crate) fn files_dir(&self) -> String {
        self.transaction.as_ref().map_or_else(|| self.staging.dir(), |it| it.files_dir.clone())
    }

    /// The fragment of a run in this process is never saved.
    fn commit(mut self, fragment: Option<Fragment>) -> Result<Summary> {
        let (store, dir) = (&self.store, self.files_dir());
        let summary = match (&mut self.transaction, fragment) {
            (Some(transaction), fragment) => {
                let built;
                (built, transaction.inputs) = proved_part(store, &dir, fragment)?;
                return transaction.commit_build(built, self.if_exists);
            }
            (None, Some(fragment)) => commit_fragment(store, &dir, fragment)?,
            (None, None) => commit(store, &dir)?,
        };
        self.staging.publish(&summary).map(|()| summary)
    }
}
