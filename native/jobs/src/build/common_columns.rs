//! The columns that all the inputs are read with: the common types of their own, and their folders' keys.

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_records::framing::Framing;
use gridwright_runtime::error::Result;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::common_table::{FileTable, common_table, differ_in_types};
use gridwright_tables::folder_keys::{self, Folder};
use gridwright_tables::input::LocatedInput;
use gridwright_tables::rows::schema::TableSchema;
use gridwright_tables::schema::Schema;
use gridwright_text::arrangement::names_beyond;
use gridwright_text::layout::Layout;
use gridwright_text::layout::columns::Columns;

use super::inputs::Input;
use crate::writer::options::RecordSettings;

/// An input whose start has been seen.
pub(crate) struct FoundInput {
    pub splits: Vec<Split>,
    pub located: LocatedInput,
    /// If it is an index, the version that the splits are of.
    pub index: Option<Snapshot>,
}

/// Those below the path that the user named. An append also takes the index's columns from the others.
fn folders_of(store: &Store, input: &Input, known: &[String]) -> Result<Vec<Folder>> {
    let Input::File(file) = input else { return Ok(Vec::new()) };
    let below = folder_keys::of(file.path.strip_prefix(&file.named_path).unwrap_or(&file.path));
    let mut all =
        if known.is_empty() { Vec::new() } else { folder_keys::of(&store.resolve(&file.path)?) };
    all.retain(|(key, _)| known.contains(key));
    all.extend(below);
    // Of two folders with one key, the inner one counts.
    let is_last = |at: &usize| all[at + 1..].iter().all(|it| it.0 != all[*at].0);
    Ok((0..all.len()).filter(is_last).map(|at| all[at].clone()).collect())
}

/// `first` is the schema of the input called `decided_by`. The splits learn what their files lack.
pub(crate) fn common_schema(
    store: &Store,
    inputs: &[Input],
    found: &mut [FoundInput],
    first: Schema,
    decided_by: &str,
    settings: &RecordSettings,
) -> Result<Schema> {
    let known = match (&settings.expected, &first) {
        (Some(target), Schema::Table(_)) => target.column_names(),
        (Some(target), Schema::Text(_)) => target.folder_keys(),
        (None, _) => Vec::new(),
    };
    for (input, found) in inputs.iter().zip(&mut *found) {
        let folders = folders_of(store, input, &known)?;
        found.located.tables.iter_mut().for_each(|it| it.add_folders(&folders));
        found.located.folders = folders;
    }
    let (schema, keys) = match first {
        Schema::Text(layout) => {
            let layout = match &settings.expected {
                Some(target) => with_names_of_all(layout, found, target)?,
                None => layout,
            };
            let layout = with_folder_keys(layout, found, decided_by, settings)?;
            let keys = layout.folder_columns.as_ref().map_or(Vec::new(), |it| it.keys.clone());
            (Schema::Text(layout), keys)
        }
        Schema::Table(table) => {
            let table = unified(&table, found, decided_by, settings)?;
            let lacks = |name: &String| {
                found.iter().flat_map(|it| &it.located.tables).any(|it| it.may_lack(name))
            };
            let keys = table.names().into_iter().filter(lacks).collect();
            (table.into(), keys)
        }
    };
    for FoundInput { splits, located, .. } in found {
        let value_of = |key: &String| {
            (
                key.clone(),
                located.folders.iter().find(|it| it.0 == *key).and_then(|it| it.1.clone()),
            )
        };
        splits
            .iter_mut()
            .for_each(|split| split.file.folder_values = keys.iter().map(value_of).collect());
    }
    Ok(schema)
}

/// If the header gains names, the lines of every file must be arranged for it.
fn with_names_of_all(
    own: Layout,
    found: &mut [FoundInput],
    target: &AppendTarget,
) -> Result<Layout> {
    let mut layout = own.clone();
    for file in found.iter().flat_map(|it| &it.splits).map(|it| &it.file) {
        layout =
            target.with_names(layout, &file.path, file.own_names.as_deref().unwrap_or_default())?;
    }
    for FoundInput { splits, index, .. } in found {
        let Some(index) = index else {
            let unarranged = splits
                .iter_mut()
                .filter(|it| it.file.own_names.is_none() && layout.header != own.header);
            unarranged.for_each(|it| it.file.own_names = Some(own.header_names()));
            continue;
        };
        if index.saved_schema().is_some_and(|it| it.as_layout().has_other_names_than(&layout)) {
            return Err(target.refusal(index.dir(), "it is an index of text, with other columns"));
        }
    }
    Ok(layout)
}

fn with_folder_keys(
    layout: Layout,
    found: &[FoundInput],
    decided_by: &str,
    settings: &RecordSettings,
) -> Result<Layout> {
    let (folders, own) =
        (|| found.iter().flat_map(|it| &it.located.folders), layout.named_columns().0);
    let mut keys: Vec<String> = Vec::new();
    for (key, _) in folders().filter(|it| !own.contains(&it.0)) {
        keys.extend((!keys.contains(key)).then(|| key.clone()));
    }
    let widest = found.iter().map(|it| it.located.records.widest).max().unwrap_or(0);
    let mut own_width = if layout.columns == Columns::GeoJson { 0 } else { widest };
    if let Some(target) = settings.expected.as_ref().filter(|_| {
        folders().next().is_some() || found.iter().any(|it| !it.located.records.lacks_records)
    }) {
        target.check_folder_keys(decided_by, &keys)?;
        if let Some(stored) = target.layout().and_then(|it| it.folder_columns.clone()) {
            (keys, own_width) = (
                [stored.keys.clone(), names_beyond(&keys, &stored.keys)].concat(),
                stored.own_width,
            );
        }
    }
    let typed = |key: String| {
        let value_type = folder_keys::type_of(
            folders().filter(|it| it.0 == key).filter_map(|it| it.1.as_deref()),
        );
        (key, value_type)
    };
    let layout = layout.with_folder_columns(keys.into_iter().map(typed).collect(), own_width);
    settings
        .expected
        .iter()
        .fold(layout, |layout, it| it.with_own_types(layout))
        .with_value_options(&settings.columns)
}

fn unified(
    first: &TableSchema,
    found: &mut [FoundInput],
    decided_by: &str,
    settings: &RecordSettings,
) -> Result<TableSchema> {
    let (target, types) = (settings.expected.as_ref(), &settings.columns.types);
    let model = target.and_then(|it| it.schema.as_table().ok()).unwrap_or(first);
    for FoundInput { splits, located, .. } in &mut *found {
        let own_name = located.tables.iter_mut().filter_map(|it| it.name_geometry_as(model)).last();
        for split in splits {
            if let Framing::Table(framing) = &mut split.file.framing {
                framing.geometry_name.clone_from(&own_name);
            }
        }
    }
    if target.is_some()
        || differ_in_types(&Vec::from_iter(
            found.iter().flat_map(|it| &it.located.tables).map(|it| &it.table),
        ))
    {
        for FoundInput { located, index, .. } in &mut *found {
            if let Some((table, index)) = located.tables.first_mut().zip(index.as_ref()) {
                table.facts = index.facts()?;
            }
        }
    }
    let files = Vec::from_iter(found.iter().flat_map(|it| &it.located.tables).cloned());
    match target {
        None if files.is_empty() => {
            common_table(&[FileTable::new(decided_by, first.clone())], types)
        }
        None => common_table(&files, types),
        Some(_) if files.is_empty() => Ok(model.clone()),
        Some(target) => target.reading_tables(&files, types),
    }
}
