//! The schema of an index after an append. If a type of a table widens, its files are written anew in the
//! same commit, since other tools take the schema of one file for that of all.

use std::sync::Arc;

use gridwright_catalog::log::Delta;
use gridwright_catalog::log::transaction::Transaction;
use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_tables::appending::{AppendTarget, refusal};
use gridwright_tables::rows::schema::TableSchema;
use gridwright_tables::schema::Schema;

use crate::build::planning::Planned;
use crate::build::settings::BuildSettings;
use crate::first_records::crs_of_index;
use crate::rewrite::{OldFiles, Rewriter};

/// An index that has seen neither a record nor a header takes any columns.
pub(super) fn is_blank(state: &Manifest) -> bool {
    state.history.files.is_empty()
        && state.skipped == 0
        && state.schema.as_ref().is_none_or(|it| {
            it.header().is_none() || it.as_table().is_ok_and(|it| it.text_input.is_some())
        })
}

/// `None` if it takes any columns.
pub(super) fn append_target(
    index: &Arc<Snapshot>,
    state: &Manifest,
) -> Result<Option<AppendTarget>> {
    let unreadable = || {
        Error::input(index.dir(), "its boxes cannot be read from its records, so none can be added")
    };
    if is_blank(state) {
        return Ok(None);
    }
    let (schema, own) = (state.schema.clone().ok_or_else(unreadable)?, index.clone());
    Ok(Some(AppendTarget {
        name: index.dir().into(),
        crs: crs_of_index(index, &schema)?,
        schema,
        find_facts: Arc::new(move || own.facts()),
    }))
}

#[expect(clippy::large_enum_variant, reason = "a commit has only one")]
pub(super) enum Outcome {
    /// The append can commit, with this schema if that is new.
    Ready(Option<Schema>),
    /// That took time, in which other changes may have landed.
    Rewrote,
    /// Another change has come between, so the append must run again.
    Outdated,
}

pub(super) struct Widening<'a> {
    settings: &'a BuildSettings,
    rewriter: Rewriter<'a>,
}

impl<'a> Widening<'a> {
    pub fn new(settings: &'a BuildSettings, progress: &'a Progress) -> Self {
        Self { settings, rewriter: Rewriter::new(settings, progress) }
    }

    /// For files that were `planned` so, have the `appended` schema, and make up this `delta`.
    pub fn settle(
        &mut self,
        planned: &Planned,
        appended: &Schema,
        delta: &Delta,
        transaction: &mut Transaction,
    ) -> Result<Outcome> {
        let (name, Some(own)) = (transaction.held.dir.clone(), transaction.state.schema.clone())
        else {
            return Ok(Outcome::Ready(Some(appended.clone())));
        };
        let schema = match (&own, appended) {
            (Schema::Text(own), Schema::Text(appended)) => Schema::Text(
                own.widened_by(appended).map_err(|it| refusal(&name, "the input", it))?,
            ),
            _ => {
                let (own, appended, target) =
                    (own.as_table()?, appended.as_table()?, planned.append_target());
                let planned_for = target.map_or(Ok(appended), |it| it.schema.as_table())?;
                if !own.is_stored_like(planned_for)
                    || !transaction.state.has_all(self.rewriter.delta.dropped.keys())
                {
                    return Ok(Outcome::Outdated);
                }
                let table = match target {
                    Some(target) => target.table_after(
                        &planned.plan.schema,
                        appended,
                        &self.settings.records.columns.types,
                    )?,
                    None => appended
                        .difference(own)
                        .map_or(Ok(own.clone()), |it| Err(refusal(&name, "the input", it)))?,
                };
                if !table.is_stored_like(own)
                    && let Some(outcome) = self.rewrite(&table, delta, transaction)?
                {
                    return Ok(outcome);
                }
                table.as_stored().into()
            }
        };
        Ok(Outcome::Ready(Some(schema).filter(|it| *it != own)))
    }

    /// `None` if no file is left to write.
    fn rewrite(
        &mut self,
        table: &TableSchema,
        delta: &Delta,
        transaction: &mut Transaction,
    ) -> Result<Option<Outcome>> {
        let is_old = |name: &String| {
            !self.rewriter.delta.dropped.contains_key(name) && !delta.dropped.contains_key(name)
        };
        let state = transaction.state.clone();
        let files = Vec::from_iter(state.history.files.iter().filter(|it| is_old(&it.name)));
        let unplaced =
            Vec::from_iter(state.unplaced.iter().filter(|it| it.records > 0 && is_old(&it.name)));
        if files.is_empty() && unplaced.is_empty() {
            return Ok(None);
        }
        let mut write = || {
            let index = Snapshot::open(&transaction.store, &transaction.held.dir)?;
            let in_cells =
                files.iter().map(|&it| OldFiles::of_cell(&index, std::slice::from_ref(it), None));
            let old = in_cells
                .chain(unplaced.iter().map(|it| OldFiles::unplaced(&index, it)))
                .collect::<Result<Vec<_>>>()?;
            self.rewriter.rewrite(
                &index,
                &old,
                &table.clone().into(),
                &state.partitioning,
                transaction,
            )
        };
        let Err(error) = write() else { return Ok(Some(Outcome::Rewrote)) };
        // A compaction may have taken the files away.
        transaction.catch_up_with_changes()?;
        if transaction.state.has_all(state.names()) {
            Err(error)
        } else {
            Ok(Some(Outcome::Outdated))
        }
    }

    /// Adds the files that it has written, and drops those that they replace.
    pub fn add_to(&self, delta: &mut Delta) {
        let own = self.rewriter.delta.clone();
        delta.files.extend(own.files);
        delta.unplaced.extend(own.unplaced);
        delta.checksums.extend(own.checksums);
        delta.dropped.extend(own.dropped);
    }
}
