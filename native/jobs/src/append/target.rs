//! The schema of an index before an append, and after it.

use std::sync::Arc;

use gridwright_catalog::manifest::Manifest;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_runtime::error::{Error, Result};
use gridwright_tables::appending::{AppendTarget, refusal};
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Layout;
use gridwright_text::value_type::ValueType;

use crate::build::planning::Planned;
use crate::first_records::crs_of_index;

/// An index that has seen neither a record nor a header takes any columns.
pub(super) fn is_blank(state: &Manifest) -> bool {
    state.history.files.is_empty()
        && state.skipped == 0
        && state.history.removed_in == 0
        && state.schema.as_ref().is_none_or(|it| {
            it.header().is_none() || it.as_table().is_ok_and(|it| it.text_input.is_some())
        })
}

/// `None` if it takes any columns.
pub(super) fn append_target(
    index: &Arc<Snapshot>,
    state: &Manifest,
    adds_columns: bool,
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
        adds_columns,
        find_facts: Arc::new(move || own.facts()),
    }))
}

/// That of the index called `name`, which has its `own`, once it holds files that were `planned` so and have
/// the `appended` one. It still names the files that gave its types. `None` if its columns have changed since the plan.
pub(super) fn schema_after(
    name: &str,
    own: &Schema,
    planned: &Planned,
    appended: &Schema,
    types: &[(String, ValueType)],
) -> Result<Option<Schema>> {
    let target = planned.append_target();
    let planned_for = target.map_or(appended, |it| &it.schema);
    if let (Schema::Text(own), Schema::Text(appended)) = (own, appended) {
        if own.header.as_ref().map(|it| &it.0[..]) != planned_for.header() {
            return Ok(None);
        }
        let adds_columns = target.is_some_and(|it| it.adds_columns);
        let own = Layout {
            header: if adds_columns { appended } else { own }.header.clone(),
            ..own.clone()
        };
        return own
            .widened_by(appended)
            .map(|it| Some(Schema::Text(it)))
            .map_err(|it| refusal(name, "the input", it));
    }
    let (own, appended, planned_for) =
        (own.as_table()?, appended.as_table()?, planned_for.as_table()?);
    if !own.is_stored_like(planned_for) || own.has_lost_categories_of(planned_for) {
        return Ok(None);
    }
    let table = match target {
        Some(target) => target.table_after(&planned.plan.schema, appended, types)?,
        None => appended
            .difference(own)
            .map_or(Ok(own.clone()), |it| Err(refusal(name, "the input", it)))?,
    };
    Ok(Some(table.into()))
}
