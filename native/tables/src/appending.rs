//! Whether input may join the records of an index, and the schema that it is then read with.

use std::sync::Arc;

use gridwright_crs::Crs;
use gridwright_runtime::error::{Error, Result};
use gridwright_text::column_options::{AxisOrder, ColumnOptions, RecordShape, Thousands};
use gridwright_text::layout::Layout;
use gridwright_text::layout::column_type::{ColumnKey, ColumnType};
use gridwright_text::layout::columns::Columns;
use gridwright_text::value_type::ValueType;

use crate::common_table::{FileTable, Unifier, differ_in_types};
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
            let chosen = table
                .source_columns()
                .iter()
                .map(|&at| table.fields()[at].name().clone())
                .collect();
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
        let (own, Schema::Table(_)) = (self.folder_keys(), &self.schema) else { return Ok(()) };
        match (keys.iter().find(|it| !own.contains(it)), own.iter().find(|it| !keys.contains(it))) {
            (Some(key), _) => Err(self.refusal(
                name,
                format!("its folders give the column {key:?}, which is missing there"),
            )),
            (_, Some(key)) => {
                Err(self.refusal(name, format!("no folder gives the column {key:?} here")))
            }
            _ => Ok(()),
        }
    }

    /// The layout to read the text called `name` with, whose own is `own`.
    pub fn reading_text(&self, name: &str, own: &Layout) -> Result<Layout> {
        let layout = self
            .layout()
            .ok_or_else(|| self.refusal(name, "this is text, and that was built from a table"))?;
        // The CRS is settled once each file has named its own.
        let widened = layout
            .widened_by(&Layout { crs: None, ..own.clone() })
            .map_err(|it| self.refusal(name, it))?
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
        let is_folder_key =
            |name: &String| layout.folder_columns.as_ref().is_some_and(|it| it.keys.contains(name));
        let own_type = |(key, field): (ColumnKey, &arrow_schema::Field)| {
            let value_type = value_type_of(field.data_type()).filter(|_| !is_json_column(field))?;
            let (name, is_inferred) = (field.name().clone(), layout.type_of(&key).is_none());
            let needs_no_check = matches!(key, ColumnKey::Position(at)
                if value_type == ValueType::String || layout.columns.numbers().contains(&at));
            (!needs_no_check || is_folder_key(&name)).then_some(ColumnType {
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
        let (first, stored) = match &self.schema {
            Schema::Table(stored) => (&files[0], stored.as_ref().clone().with_wkb()),
            Schema::Text(layout) => {
                let table = Unifier { files, types, is_append: false }.table()?;
                return layout
                    .widened_by(&table.as_layout())
                    .map(|_| table)
                    .map_err(|it| self.refusal(&files[0].name, it));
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
        Ok(Unifier { files: &all, types, is_append: true }.table()?.as_read_from(&first.table))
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
