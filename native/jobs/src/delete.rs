//! The delete job: it marks what a query would give, and commits the files without those rows.

use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::log::update::Update;
use gridwright_catalog::log::{ChangeKind, Delta};
use gridwright_catalog::snapshot::Snapshot;
use gridwright_records::block::Destination;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_storage::store::Store;
use gridwright_tables::schema::Schema;
use gridwright_text::column_options::ColumnOptions;

use crate::build::settings::BuildSettings;
use crate::query::filter::{Filter, Search};
use crate::result::clauses::ParsedClauses;
use crate::retry::until_unraced;
use crate::revision::index_file::IndexFile;
use crate::revision::matches::Matches;
use crate::revision::{Readiness, Revision};
use crate::steps::cluster::Cluster;
use crate::steps::workers::Workers;

#[derive(Debug, Clone)]
pub struct DeleteSettings {
    pub search: Search,
    pub only_counts: bool,
    /// It has the condition, and what the options say of the index's values.
    pub build: BuildSettings,
}

impl DeleteSettings {
    fn check(&self) -> Result<()> {
        const HALF_TURN: f64 = 180.0;
        Err(Error::Usage(match self.search.filter {
            Filter::Everything | Filter::InCells
                if self.build.records.clauses.condition.is_none() =>
            {
                message![
                    "say which rows are to go, with ",
                    Setting::Where,
                    ", ",
                    Setting::Rect,
                    ", ",
                    Setting::Intersects,
                    " or ",
                    Setting::Near
                ]
            }
            Filter::Window(it) if it.x1 > it.x2 && it.x1 - it.x2 < HALF_TURN => message![format!(
                "the window {it} crosses 180 degrees and is over 180 wide, so x1 and x2 may be swapped; if it is meant, delete its two sides in turn"
            )],
            Filter::Nearest { .. } => message![
                "a delete takes no ",
                Setting::Nearest,
                ", since a second run would remove other rows"
            ],
            _ if self.search.target.crs.is_some() => {
                message!["a delete gives no rows, and so takes no ", Setting::ToCrs]
            }
            _ => return Ok(()),
        }))
    }
}

pub fn delete(
    store: &Store,
    dir: &str,
    settings: &DeleteSettings,
    cluster: Option<&dyn Cluster>,
    progress: &Progress,
) -> Result<Update> {
    settings.check()?;
    let (clauses, store) = (
        &settings.build.records.clauses.parse()?,
        &store.limited_to(settings.build.records.durability),
    );
    until_unraced(store, dir, progress, |index| {
        delete_from(
            index,
            settings,
            clauses,
            &Workers::new(index, &settings.build, cluster, progress),
        )
    })
}

fn delete_from(
    index: &Snapshot,
    settings: &DeleteSettings,
    clauses: &ParsedClauses,
    workers: &Workers,
) -> Result<Update> {
    let DeleteSettings { search, only_counts, build } = settings;
    let (columns, progress) = (&build.records.columns, workers.progress);
    let unreadable = || {
        Error::input(
            index.dir(),
            "its boxes cannot be read from its records, so they cannot be rewritten",
        )
    };
    let schema = index.changeable_state()?.schema.ok_or_else(unreadable)?;
    // What the options say of its values holds for the test, and is not to be saved.
    let described = (*columns != ColumnOptions::default())
        .then(|| Snapshot::open_with_columns(&index.store, index.dir(), columns))
        .transpose()?;
    if described.as_ref().is_some_and(|it| it.version != index.version) {
        return Err(Error::Changed(index.dir().into()));
    }
    let files = IndexFile::all_of(index)?;
    let matches =
        Matches::plan(described.as_ref().unwrap_or(index), &files, search, clauses, progress)?;
    let mut revision = Revision::new(workers, matches.map(|it| Box::new(it) as _), true);
    let (found, untested) =
        (revision.mark(&files)?.total(), count_malformed(index, &files, &schema, progress)?);
    let mut update = match found {
        _ if *only_counts => Update::of(index.version(), None),
        // An earlier run may have died between its commit and the erasure.
        0 => Update::of(index.repair()?.version, None),
        _ => commit(index, revision, &schema, progress)?,
    };
    update.untested = untested;
    if *only_counts {
        update.deleted = found;
    }
    Ok(update)
}

fn commit(
    index: &Snapshot,
    mut revision: Revision,
    schema: &Schema,
    progress: &Progress,
) -> Result<Update> {
    let (mut transaction, _) = Transaction::begin(index)?;
    transaction.write_in_place_if_cheaper()?;
    loop {
        progress.check()?;
        let (schema, mut delta) = (
            transaction.state.schema.clone().unwrap_or_else(|| schema.clone()),
            Delta { kind: ChangeKind::Delete, ..Delta::default() },
        );
        match revision.settle(&mut transaction, index, &schema, &delta)? {
            Readiness::Outdated => return Err(transaction.changed()),
            Readiness::Worked => {}
            Readiness::Ready => {
                revision.add_to(&mut delta);
                delta.schema = Some(revision.without_erased(&schema)).filter(|it| *it != schema);
                if transaction.try_commit_delta(&delta)? {
                    return Ok(Update::of(transaction.state.history.version, Some(&delta)));
                }
            }
        }
        transaction.catch_up_with_changes()?;
    }
}

fn count_malformed(
    index: &Snapshot,
    files: &[IndexFile],
    schema: &Schema,
    progress: &Progress,
) -> Result<u64> {
    let mut count = index
        .manifest()
        .filter(|it| it.data_format.is_for_other_tools())
        .map_or(0, |it| it.hidden_records());
    for file in files.iter().filter(|it| it.destination == Destination::Skipped) {
        file.read(&index.store, schema, progress, |stored| {
            count += stored.rows.iter().filter(|it| it.is_malformed()).count() as u64;
            Ok(())
        })?;
    }
    Ok(count)
}
