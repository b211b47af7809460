//! The table that holds the rows of several files.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;
use gridwright_text::arrangement::places_of;
use gridwright_text::value_type::ValueType;

use crate::folder_keys::{self, Folder};
use crate::rows::schema::TableSchema;
use crate::types::facts::{Facts, Role};
use crate::types::metadata;
use crate::types::pandas::UNNAMED_INDEX;
use crate::types::unify::{Conflict, FileColumn, common_field};
use crate::types::value_types::retyped;

/// A file's, a layer's or an index's own columns.
#[derive(Debug, Clone)]
pub struct FileTable {
    /// What messages call it.
    pub name: String,
    pub table: TableSchema,
    pub facts: Facts,
}

impl FileTable {
    pub fn new(name: &str, table: TableSchema) -> Self {
        Self { name: name.into(), table, facts: Facts::default() }
    }

    /// Adds a column for each key that it has none for.
    pub fn add_folders(&mut self, folders: &[Folder]) {
        let mut fields = self.table.own_fields();
        for (key, value) in folders {
            if fields.iter().all(|field| field.name() != key) {
                fields.push(folder_keys::field(key, value.as_deref()));
                self.facts.set_role(key, Role::FolderKey);
                self.facts.0.entry(key.clone()).or_default().has_only_nulls = value.is_none();
            }
        }
        self.table = self.table.clone().with_fields(fields);
    }

    /// Formats differ in what they call the geometry. This gives its own name, if it takes the `other`'s.
    pub fn name_geometry_as(&mut self, other: &TableSchema) -> Option<String> {
        let (column, name) =
            (self.table.encoded_column()?, other.fields()[other.encoded_column()?].name());
        let mut fields = self.table.own_fields();
        let own = fields[column].name().clone();
        (self.table.fields().find(name).is_none() && other.fields().find(&own).is_none())
            .then_some(())?;
        fields[column].set_name(name);
        self.table = self.table.clone().with_fields(fields);
        Some(own)
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.table.fields().find(name).map(|it| &**it.1)
    }

    /// Whether its file may be without the column, whose value is then that of a folder, or null.
    pub fn may_lack(&self, name: &str) -> bool {
        self.field(name).is_none() || self.facts.of(name).role == Role::FolderKey
    }

    /// Whether other files of its table need not have the column.
    fn is_optional(&self, name: &str) -> bool {
        self.facts.of(name).role != Role::Data || name == UNNAMED_INDEX
    }
}

/// Whether some column has several types, so that the values must decide.
pub fn differ_in_types(files: &[&TableSchema]) -> bool {
    let differs = |own: &Arc<Field>| {
        files[0].fields().find(own.name()).is_some_and(|it| it.1.data_type() != own.data_type())
    };
    files.iter().any(|it| it.fields().iter().any(differs))
}

/// The error for an input that has other columns than the index which it is appended to. Each comes as its
/// name and those of its columns.
pub(crate) fn other_columns(index: (&str, &[String]), input: (&str, &[String])) -> Error {
    let beyond = |names: &[String], known: &[String], place: &str| {
        let missing = Vec::from_iter(
            names.iter().filter(|it| !known.contains(it)).map(|it| format!("{it:?}")),
        );
        match &missing[..] {
            [] => None,
            [name] => Some(format!("the column {name} is missing {place}")),
            _ => Some(format!("the columns {} are missing {place}", listed(missing))),
        }
    };
    let differences = Vec::from_iter(
        beyond(input.1, index.1, "there").into_iter().chain(beyond(index.1, input.1, "here")),
    );
    let (difference, effect) = match differences.join(", and ") {
        none if none.is_empty() => {
            ("its columns are in another order".into(), "to go by their names")
        }
        some => (some, "to fill in nulls"),
    };
    let problem = format!("it differs from {}: {difference}. Pass ", index.0);
    Error::input(input.0, message![problem, Setting::AddColumns, " ", effect])
}

pub(crate) struct Unifier<'a> {
    /// The first gives the order of the columns.
    pub files: &'a [FileTable],
    /// The types that the user chose.
    pub types: &'a [(String, ValueType)],
    /// Whether the first is an index that the others are appended to. It
    /// keeps each type that holds their values.
    pub is_append: bool,
    /// Whether a column that some files lack is null in those.
    pub adds_columns: bool,
}

impl Unifier<'_> {
    fn refusal(&self, [there, here]: [usize; 2], difference: String, remedy: Message) -> Error {
        let problem = format!("it differs from {}: {difference}. ", self.files[there].name);
        Error::input(&self.files[here].name, message![problem, remedy])
    }

    fn apart(&self) -> Message {
        if self.is_append { "Convert it, or index it apart" } else { "Index the two apart" }.into()
    }

    /// `None` for a column that is left out.
    fn column(
        &self,
        name: &str,
        chosen: Option<ValueType>,
    ) -> Result<Option<(Field, Vec<String>)>> {
        let numbered = || self.files.iter().enumerate();
        let held = Vec::from_iter(numbered().filter_map(|(file, it)| {
            Some(FileColumn { file, field: it.field(name)?, facts: &it.facts })
        }));
        let lacking = numbered().position(|(_, it)| it.field(name).is_none());
        let are_row_numbers = || held.iter().all(|it| it.facts.of(name).role == Role::RowNumbers);
        let needing = held.iter().find(|it| {
            !self.files[it.file].is_optional(name) || self.is_append && lacking == Some(0)
        });
        match lacking.zip(needing) {
            Some((0, _)) if self.is_append && are_row_numbers() => {
                log::warn!(
                    "{} has no column {name:?}, so these numbers of the input's rows are left out",
                    self.files[0].name
                );
                return Ok(None);
            }
            Some((lacking, needing)) if self.adds_columns => {
                let is_like = |it: &String| it.to_lowercase() == name.to_lowercase();
                if let Some(own) = self.files[lacking].table.names().into_iter().find(is_like) {
                    let difference =
                        format!("the names {name:?} and {own:?} differ only in letter case. ");
                    let problem =
                        message![difference, "Give the column one name with ", Setting::Select];
                    return Err(Error::input(&self.files[lacking.max(needing.file)].name, problem));
                }
            }
            Some((lacking, needing)) if self.is_append => {
                let [index, file] = [0, if lacking == 0 { needing.file } else { lacking }]
                    .map(|at| &self.files[at]);
                return Err(other_columns(
                    (&index.name, &index.table.names()),
                    (&file.name, &file.table.names()),
                ));
            }
            Some((lacking, needing)) => {
                let place = if lacking > needing.file { "here" } else { "there" };
                let files = [lacking.min(needing.file), lacking.max(needing.file)];
                return Err(self.refusal(
                    files,
                    format!("the column {name:?} is missing {place}"),
                    self.apart(),
                ));
            }
            None => {}
        }
        let conflict = |Conflict { files, difference }| {
            let remedy = message![
                "Give it one type with ",
                Setting::Type.to(format!("{name}=TYPE")),
                ", or index them apart"
            ];
            self.refusal(files, difference, remedy)
        };
        let field = match chosen {
            Some(value_type) => retyped(held[0].field, value_type).with_nullable(true),
            None => common_field(name, &held, self.is_append).map_err(conflict)?,
        };
        // The first file with each type is enough to name, if a value does not fit.
        let is_first = |&at: &usize| {
            held[..at].iter().all(|it| it.field.data_type() != held[at].field.data_type())
        };
        let origins =
            (0..held.len()).filter(is_first).map(|at| self.files[held[at].file].name.clone());
        let origins = Some(Vec::from_iter(origins)).filter(|it| it.len() > 1 && chosen.is_none());
        let is_nullable = field.is_nullable() || lacking.is_some();
        Ok(Some((field.with_nullable(is_nullable), origins.unwrap_or_default())))
    }

    pub fn table(&self) -> Result<TableSchema> {
        let first = &self.files[0].table;
        let mut names = first.names();
        for file in self.files.iter().filter(|it| it.table.fields() != first.fields()) {
            names.extend(Vec::from_iter(
                file.table.names().into_iter().filter(|it| !names.contains(it)),
            ));
        }
        let chosen = first.chosen_types(&names, self.types)?;
        let (mut fields, mut type_origins) = (Vec::new(), BTreeMap::new());
        for (at, name) in names.iter().enumerate() {
            if let Some((field, origins)) = self.column(name, chosen.get(&at).copied())? {
                fields.push(field);
                type_origins.extend((!origins.is_empty()).then(|| (name.clone(), origins)));
            }
        }
        let mut further = first.further.clone();
        for (at, file) in self.files.iter().enumerate().skip(1) {
            if let Some(difference) = file.table.geometry_difference(first) {
                return Err(self.refusal([0, at], difference, self.apart()));
            }
            file.table.further.iter().for_each(|(name, it)| {
                _ = further.entry(name.clone()).or_insert_with(|| it.clone())
            });
        }
        let described = if self.is_append { &self.files[..1] } else { self.files };
        let arrow = metadata::schema_for(
            fields.into(),
            &Vec::from_iter(described.iter().map(|it| &*it.table.arrow)),
        );
        Ok(TableSchema {
            arrow: Arc::new(arrow),
            further,
            type_origins,
            header: Default::default(),
            ..first.clone()
        })
    }
}

/// That of the files of a build or a question, of which there is at least one.
pub fn common_table(files: &[FileTable], types: &[(String, ValueType)]) -> Result<TableSchema> {
    Unifier { files, types, is_append: false, adds_columns: false }.table()
}

impl TableSchema {
    /// With these columns first, which are null where it has none, and then its others.
    pub(crate) fn starting_with(&self, names: &[String]) -> Self {
        let (own, places) = (self.own_fields(), places_of(names, &self.as_layout().header_names()));
        let first = places.iter().zip(names).map(|(place, name)| {
            place.map_or_else(|| Field::new(name, DataType::Utf8, true), |at| own[at].clone())
        });
        let others =
            (0..own.len()).filter(|&at| !places.contains(&Some(at))).map(|at| own[at].clone());
        let fields = Vec::from_iter(first.chain(others));
        let source =
            self.source.renumbered(|at| fields.iter().position(|it| *it == own[at]).unwrap_or(at));
        Self { source, ..self.clone() }.with_fields(fields)
    }

    /// These stored columns, as they are read from files whose geometry is where `own` has it.
    pub(crate) fn as_read_from(&self, own: &Self) -> Self {
        if own.encoded_column().is_some() {
            return Self {
                encoding: own.encoding,
                text_input: own.text_input.clone(),
                ..self.clone()
            };
        }
        let mut fields = self.own_fields();
        self.encoded_column().into_iter().for_each(|made| _ = fields.remove(made));
        let moved = |column: usize| {
            fields.iter().position(|it| it.name() == own.fields()[column].name()).unwrap_or(column)
        };
        let source = own.source.renumbered(moved);
        Self { source, encoding: own.encoding, text_input: own.text_input.clone(), ..self.clone() }
            .with_fields(fields)
    }
}
