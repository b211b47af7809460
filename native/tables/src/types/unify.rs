//! The one field that holds the values which several files have in a column.

use std::sync::Arc;

use arrow_schema::{DataType, Field};

use super::categories;
use super::common_type::{Family, Held, are_compatible, common_type};
use super::facts::{ColumnFacts, Facts, Role};
use super::metadata::agreed;
use super::value_types::type_name;
use super::walk::{child_path, children, with_children};

/// A column as one file has it.
#[derive(Clone, Copy)]
pub(crate) struct FileColumn<'a> {
    /// The file's place among all of them.
    pub file: usize,
    pub field: &'a Field,
    pub facts: &'a Facts,
}

/// Two files whose columns no type can join.
pub(crate) struct Conflict {
    /// The later one is "here".
    pub files: [usize; 2],
    pub difference: String,
}

/// If it `keeps_first`, the first file's field stays as it is wherever it holds the others' values.
pub(crate) fn common_field(
    path: &str,
    all: &[FileColumn],
    keeps_first: bool,
) -> Result<Field, Conflict> {
    let facts = |it: &FileColumn| -> ColumnFacts { it.facts.of(path) };
    let deciding = deciding(all, facts);
    let keeps_first = keeps_first && deciding[0].file == 0;
    let held: Vec<Held> = deciding.iter().map(|it| (it.field.data_type(), facts(it))).collect();
    // One of each type stands for the others.
    let is_new = |&at: &usize| {
        held[..at]
            .iter()
            .all(|it| (it.0, it.1.has_assumed_zone) != (held[at].0, held[at].1.has_assumed_zone))
    };
    let distinct = Vec::from_iter((0..held.len()).filter(is_new));
    let mut pairs = distinct
        .iter()
        .flat_map(|&b| distinct.iter().take_while(move |&&a| a < b).map(move |&a| (a, b)));
    if let Some((there, here)) = pairs.find(|&(a, b)| !are_compatible(held[a], held[b])) {
        let [own, other] = [here, there].map(|at| type_name(held[at].0));
        let difference = format!("the column {path:?} is {own} here, and {other} there");
        return Err(Conflict { files: [there, here].map(|at| deciding[at].file), difference });
    }
    let data_type = match Family::of(held[0].0) {
        Family::List | Family::Struct | Family::Map => nested_type(path, &deciding, keeps_first)?,
        _ => common_type(&held, keeps_first),
    };
    let may_have_nulls = |it: &FileColumn| {
        it.field.is_nullable() && !(keeps_first && it.file > 0 && facts(it).has_no_nulls)
    };
    let metadata = match keeps_first && data_type == *held[0].0 {
        true => deciding[0].field.metadata().clone(),
        false => {
            let mut common = agreed(deciding.iter().map(|it| it.field.metadata()));
            common.retain(|key, _| deciding.iter().all(|it| it.field.metadata().contains_key(key)));
            common
        }
    };
    let field = Field::new(all[0].field.name(), data_type, all.iter().any(may_have_nulls))
        .with_metadata(metadata);
    with_categories(path, field, &deciding, keeps_first)
}

/// Those whose types count. A column without values has whatever type its writer fell back on.
fn deciding<'a>(
    all: &[FileColumn<'a>],
    facts: impl Fn(&FileColumn) -> ColumnFacts,
) -> Vec<FileColumn<'a>> {
    let family = |it: &FileColumn| Family::of(it.field.data_type());
    let (keys, typed): (Vec<&FileColumn>, Vec<_>) = all
        .iter()
        .filter(|it| !it.field.data_type().is_null())
        .partition(|it| facts(it).role == Role::FolderKey);
    let Some(valued) = typed.iter().find(|it| !facts(it).has_only_nulls) else {
        let text_key =
            keys.iter().find(|it| family(it) == Family::Text && !facts(it).has_only_nulls);
        let valued_key = keys.iter().find(|it| !facts(it).has_only_nulls);
        return vec![
            **text_key.or(valued_key).or(typed.first()).or(keys.first()).unwrap_or(&&all[0]),
        ];
    };
    let held = |it: &FileColumn<'a>| (it.field.data_type(), facts(it));
    let counts = |it: &&&FileColumn<'a>| {
        !facts(it).has_only_nulls
            || family(it) == family(valued) && are_compatible(held(it), held(valued))
    };
    typed.iter().filter(counts).map(|it| **it).collect()
}

fn nested_type(path: &str, all: &[FileColumn], keeps_first: bool) -> Result<DataType, Conflict> {
    let first = all[0].field.data_type();
    let child = |(at, own): (usize, &Arc<Field>)| {
        let inner = all.iter().filter_map(|it| {
            let field = match it.field.data_type() {
                DataType::Struct(fields) => fields.find(own.name())?.1,
                other => children(other).get(at)?,
            };
            Some(FileColumn { field, ..*it })
        });
        common_field(&child_path(path, first, at), &Vec::from_iter(inner), keeps_first)
            .map(Arc::new)
    };
    let fields = children(first).iter().enumerate().map(child).collect::<Result<Vec<_>, _>>()?;
    let types = || all.iter().map(|it| it.field.data_type());
    let common = with_children(first, fields.clone());
    Ok(match &common {
        DataType::Map(entries, _) => {
            DataType::Map(entries.clone(), types().all(|it| matches!(it, DataType::Map(_, true))))
        }
        DataType::Struct(_) => common,
        _ if types().all(|it| with_children(it, fields.clone()) == common) => common,
        _ if keeps_first && !matches!(first, DataType::FixedSizeList(..)) => common,
        _ if types().any(|it| matches!(it, DataType::LargeList(_))) => {
            DataType::LargeList(fields[0].clone())
        }
        _ => DataType::List(fields[0].clone()),
    })
}

fn with_categories(
    path: &str,
    field: Field,
    all: &[FileColumn],
    keeps_first: bool,
) -> Result<Field, Conflict> {
    if !matches!(field.data_type(), DataType::Dictionary(..)) {
        return Ok(categories::without_list(field));
    }
    let (files, orders): (Vec<_>, Vec<_>) =
        all.iter().filter_map(|it| Some((it.file, categories::in_order(it.field)?))).unzip();
    if !(orders.len() == all.len() || keeps_first && files.first() == Some(&0)) {
        let lists = Vec::from_iter(all.iter().filter_map(|it| categories::of(it.field)));
        return Ok(categories::with(
            field,
            (!lists.is_empty()).then(|| categories::union(&lists)),
            false,
        ));
    }
    let order = categories::common_order(&orders).ok_or_else(|| Conflict {
        files: [files[0], files[orders.iter().rposition(|it| *it != orders[0]).unwrap_or(0)]],
        difference: format!(
            "the ordered categories of the column {path:?} have no one order that suits both"
        ),
    })?;
    Ok(categories::with(field, Some(order), true))
}

/// Whether files that have the one and files that have the other are one table for other tools.
pub(crate) fn are_stored_alike(a: &Field, b: &Field) -> bool {
    a.data_type().equals_datatype(b.data_type())
        && a.is_nullable() == b.is_nullable()
        && categories::in_order(a) == categories::in_order(b)
}
