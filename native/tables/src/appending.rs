//! Whether input may join the records of an index, and the schema that it is then read with.

use std::sync::Arc;

use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::arrangement::{names_beyond, places_of};
use gridwright_text::column_options::{AxisOrder, ColumnOptions, RecordShape, Thousands};
use gridwright_text::layout::Layout;
use gridwright_text::layout::column_type::{ColumnKey, ColumnType};
use gridwright_text::layout::columns::Columns;
use gridwright_text::value_type::ValueType;

use crate::common_table::{FileTable, Unifier, differ_in_types, other_columns};
use crate::input::InputFile;
use crate::rows::column_types::ColumnTypes;
use crate::rows::field_marks::is_json_column;
use crate::rows::schema::TableSchema;
use crate::schema::Schema;
use crate::types::facts::Facts;
use crate::types::value_types::value_type_of;

/// The schema of the index that is appended to.
#[derive(Clone)]
pub struct AppendTarget {
    /// What messages call the index.
    pub name: String,
    pub schema: Schema,
    pub crs: Crs,
    /// Whether the input may have columns that it lacks, and lack some that it has.
    pub adds_columns: bool,
    /// Reads the footers of its files, which only a difference of types calls for.
    pub find_facts: Arc<dyn Fn() -> Result<Facts> + Send + Sync>,
}

impl std::fmt::Debug for AppendTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl AppendTarget {
    /// That of the text which it holds, or was made from.
    pub fn layout(&self) -> Option<&Layout> {
        match &self.schema {
            Schema::Text(layout) => Some(layout),
            Schema::Table(table) => table.text_input.as_ref(),
        }
    }

    pub fn refusal(&self, name: &str, difference: impl std::fmt::Display) -> Error {
        refusal(&self.name, name, difference)
    }

    /// A file's own schema. Unless the options say otherwise, its geometry is sought where the index has it.
    pub fn detect(&self, file: &dyn InputFile, options: &ColumnOptions) -> Result<Schema> {
        if !options.chosen.is_empty() || options.shape.is_some() {
            return file.detect_schema(options);
        }
        if let Schema::Table(table) = &self.schema {
            let chosen = table.source_names();
            if let Ok(own @ Schema::Table(_)) =
                file.detect_schema(&ColumnOptions { chosen, ..options.clone() })
            {
                return Ok(own);
            }
        }
        let layout = self.layout().cloned().unwrap_or_else(|| self.schema.as_layout());
        let (names, columns) = layout.named_columns();
        let choosing = |chosen: Vec<String>| ColumnOptions {
            chosen,
            pair: match columns {
                Columns::LatLon(_) => Some(AxisOrder::LatLon),
                Columns::LonLat(_) => Some(AxisOrder::LonLat),
                _ => None,
            },
            shape: (columns == Columns::Polygon).then_some(RecordShape::Polygon),
            no_quotes: options.no_quotes || !layout.quotes,
            thousands: match options.thousands {
                Thousands::Detect => layout.thousands.map_or(Thousands::None, Thousands::Mark),
                chosen => chosen,
            },
            ..options.clone()
        };
        let own_names: Option<Vec<String>> =
            columns.numbers().iter().map(|&at| names.get(at).cloned()).collect();
        let by_name = own_names.map(|names| file.detect_schema(&choosing(names)));
        // A header with other names is found, so that the refusal can show them.
        let has_names = |it: &Schema| {
            it.header().is_some() && layout.header.is_some()
                || it.as_text().is_ok_and(|it| it.columns == Columns::GeoJson)
        };
        let found = by_name.and_then(Result::ok).or_else(|| {
            file.detect_schema(options).ok().filter(|it| has_names(it) || it.as_table().is_ok())
        });
        found.map_or_else(
            || {
                file.detect_schema(&choosing(
                    columns.numbers().iter().map(usize::to_string).collect(),
                ))
            },
            Ok,
        )
    }

    /// The names of its columns, which the folders of an input may give wherever they are in its path.
    pub fn column_names(&self) -> Vec<String> {
        self.schema
            .as_table()
            .map_or_else(|_| self.schema.as_layout().column_names(), TableSchema::names)
    }

    /// Those that the text had which its table was made from.
    pub fn folder_keys(&self) -> Vec<String> {
        self.layout().and_then(|it| it.folder_columns.clone()).map_or(Vec::new(), |it| it.keys)
    }

    /// Refuses the text called `name` unless its folders' `keys` are those of the table.
    pub fn check_folder_keys(&self, name: &str, keys: &[String]) -> Result<()> {
        let (own, Schema::Table(_), false) = (self.folder_keys(), &self.schema, self.adds_columns)
        else {
            return Ok(());
        };
        if !names_beyond(keys, &own).is_empty() {
            return Err(other_columns((&self.name, &own), (name, keys)));
        }
        own.iter().find(|it| !keys.contains(it)).map_or(Ok(()), |key| {
            Err(self.refusal(name, format!("no folder gives the column {key:?} here")))
        })
    }

    /// Its `layout`, with room for the lines of the input called `name`, if those can join it.
    fn widened_by(&self, layout: &Layout, name: &str, own: &Layout) -> Result<Layout> {
        if self.adds_columns && layout.header.is_none() && layout.columns != Columns::GeoJson {
            return Err(Error::input(
                &self.name,
                "it has no header, so its columns have no names to go by",
            ));
        }
        let arranged = own.arranged_like(layout).filter(|_| own.has_other_names_than(layout));
        let widened = layout
            .widened_by(arranged.as_ref().unwrap_or(own))
            .map_err(|it| self.refusal(name, it))?;
        match arranged.is_some() && !self.adds_columns {
            true => {
                let (known, names) = (layout.header_names(), own.header_names());
                let spelt_alike = names
                    .iter()
                    .zip(places_of(&names, &known))
                    .map(|(it, at)| at.map_or(it, |at| &known[at]));
                Err(other_columns(
                    (&self.name, &known),
                    (name, &Vec::from_iter(spelt_alike.cloned())),
                ))
            }
            false => Ok(widened),
        }
    }

    /// With those of the `names`, which the input called `name` has, that its header lacks.
    pub fn with_names(&self, layout: Layout, name: &str, names: &[String]) -> Result<Layout> {
        let problem = "the separator or the encoding there cannot spell the names here";
        layout.with_names(names).ok_or_else(|| self.refusal(name, problem))
    }

    /// The layout to read the text called `name` with, whose own is `own`.
    pub fn reading_text(&self, name: &str, own: &Layout) -> Result<Layout> {
        let layout = self
            .layout()
            .ok_or_else(|| self.refusal(name, "this is text, and that was built from a table"))?;
        // The CRS is settled once each file has named its own.
        let widened = self
            .widened_by(layout, name, &Layout { crs: None, ..own.clone() })?
            .without_folder_columns();
        if self.schema.as_table().is_ok() {
            // A table has values, and so does not care how its text spelt them.
            let decimal_mark = if own.thousands == widened.thousands {
                widened.decimal_mark
            } else {
                own.decimal_mark
            };
            let unspellable = || {
                self.refusal(name, "its encoding lacks letters that the names of the columns have")
            };
            let recoded = widened.in_encoding(own.encoding).ok_or_else(unspellable)?;
            return Ok(Layout {
                thousands: own.thousands.or(recoded.thousands),
                decimal_mark,
                ..recoded
            });
        }
        let encoding =
            |it: &Layout| it.other_encoding().map_or("not named".into(), |it| it.to_string());
        match own.thousands.filter(|&it| Some(it) != layout.thousands) {
            _ if own.other_encoding() != layout.other_encoding() => Err(self.refusal(
                name,
                format!("the encoding is {} here, and {} there", encoding(own), encoding(layout)),
            )),
            Some(mark) => {
                Err(self.refusal(name, format!("{mark:?} groups the thousands only here")))
            }
            None => Ok(widened),
        }
    }

    /// Holds text to the types that the index has, unless the user has chosen others.
    pub fn with_own_types(&self, mut layout: Layout) -> Layout {
        let Ok(table) = self.schema.as_table() else { return layout };
        let place_of_key = |name: &String| {
            let folders = layout.folder_columns.as_ref()?;
            Some(folders.own_width + folders.keys.iter().position(|it| it == name)?)
        };
        let own_type = |(key, field): (ColumnKey, &arrow_schema::Field)| {
            let key = match (key, place_of_key(field.name())) {
                (ColumnKey::Position(_), Some(at)) => ColumnKey::Position(at),
                (key, _) => key,
            };
            let value_type = value_type_of(field.data_type()).filter(|_| !is_json_column(field))?;
            let (name, is_inferred) = (field.name().clone(), layout.type_of(&key).is_none());
            let needs_no_check = matches!(key, ColumnKey::Position(at)
                if value_type == ValueType::String || layout.columns.numbers().contains(&at));
            (!needs_no_check || place_of_key(&name).is_some()).then_some(ColumnType {
                key,
                name,
                value_type,
                is_inferred,
            })
        };
        Vec::from_iter(table.text_columns().filter_map(own_type))
            .into_iter()
            .for_each(|it| layout.set_type(it));
        layout
    }

    /// The table to read these `files` as, of which there is at least one.
    pub fn reading_tables(
        &self,
        files: &[FileTable],
        types: &[(String, ValueType)],
    ) -> Result<TableSchema> {
        let adds_columns = self.adds_columns;
        let (first, stored) = match &self.schema {
            Schema::Table(stored) => (&files[0], stored.as_ref().clone().with_wkb()),
            Schema::Text(layout) => {
                let table = Unifier { files, types, is_append: false, adds_columns }.table()?;
                let own = table.as_layout();
                self.widened_by(layout, &files[0].name, &own)?;
                let is_arranged = own.has_other_names_than(layout);
                return Ok(if is_arranged {
                    table.starting_with(&layout.header_names())
                } else {
                    table
                });
            }
        };
        if let Some((file, difference)) =
            files.iter().find_map(|it| Some((it, it.table.geometry_difference(&first.table)?)))
        {
            return Err(Error::input(
                &file.name,
                format!("it differs from {}: {difference}. Append the two apart", first.name),
            ));
        }
        let as_stored = |it: &FileTable| FileTable { table: it.table.as_stored(), ..it.clone() };
        let mut all = Vec::from_iter(
            [FileTable::new(&self.name, stored)].into_iter().chain(files.iter().map(as_stored)),
        );
        if differ_in_types(&Vec::from_iter(all.iter().map(|it| &it.table))) {
            all[0].facts = (self.find_facts)()?;
        }
        Ok(Unifier { files: &all, types, is_append: true, adds_columns }
            .table()?
            .as_read_from(&first.table))
    }

    /// The columns that all the files of its table are to have, once rows that were `read` so have
    /// been written as `appended`.
    pub fn table_after(
        &self,
        read: &Schema,
        appended: &TableSchema,
        types: &[(String, ValueType)],
    ) -> Result<TableSchema> {
        let own = self.schema.as_table()?;
        let mut table = match read {
            Schema::Table(read) => TableSchema {
                type_origins: read.type_origins.clone(),
                text_input: own.text_input.clone(),
                ..appended.clone()
            },
            Schema::Text(_) if appended.fields().len() > own.fields().len() => {
                self.with_columns_of(appended)?
            }
            Schema::Text(_) => own.with_types(types)?,
        };
        if let Some(difference) = appended.difference(&table) {
            return Err(self.refusal("the input", difference));
        }
        if let Some((layout, appended)) =
            table.text_input.as_mut().zip(appended.text_input.as_ref())
        {
            layout.types.clone_from(&appended.types);
        }
        Ok(table)
    }

    /// Its table, once text with further columns has been written as `appended`.
    fn with_columns_of(&self, appended: &TableSchema) -> Result<TableSchema> {
        let (own, input) = (self.schema.as_table()?, "the input");
        let keeps_all = own.names().iter().all(|it| appended.fields().find(it).is_some());
        if !self.adds_columns || !keeps_all {
            return Err(other_columns((&self.name, &own.names()), (input, &appended.names())));
        }
        let widened = |(own, read): (&Layout, &Layout)| {
            let layout = Layout { folder_columns: read.folder_columns.clone(), ..own.clone() };
            self.with_names(layout, input, &read.header_names())
        };
        let text_input =
            own.text_input.as_ref().zip(appended.text_input.as_ref()).map(widened).transpose()?;
        Ok(TableSchema { text_input, ..appended.clone() })
    }

    /// What a mapper starts from, so that text gets the types which the index has.
    pub fn column_types(&self) -> ColumnTypes {
        self.schema.as_table().map_or_else(|_| ColumnTypes::default(), ColumnTypes::of)
    }
}

/// The error for the input called `name`, which cannot join the index at `index`.
pub fn refusal(index: &str, name: &str, difference: impl std::fmt::Display) -> Error {
    Error::input(
        name,
        format!("it differs from {index}: {difference}. Convert it, or index it apart"),
    )
}
