//! Shapefiles, loose or zipped, as tables.
//!
//! The `shapefile` crate is not used: it allocates whatever a damaged record declares, and its
//! rows and shapes part ways after a deleted row.

mod dbf;
mod parts;
mod shapes;

use std::io::Read;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_schema::{DataType, Field};
use gridwright_crs::{Crs, prj};
use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::{RecordForm, Source};
use gridwright_records::unreadable::unreadable;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::input::Content;

use self::dbf::Dbf;
use self::parts::{Layer, is_input};
use self::shapes::Shapes;
use crate::input::{InputFile, LocatedInput, ReadOptions, TableFormat};
use crate::rows::schema::{GeometrySource, TableSchema, free_name};
use crate::rows::source::{ColumnBatch, ColumnReader, TableSource};
use crate::schema::Schema;

pub use self::parts::{companions_of, main_file_of};

pub(crate) const TABLE: TableFormat = TableFormat {
    name: "shapefile",
    has_row_groups: false,
    is_named: is_input,
    has_magic: |_| false,
    inspect: |store, file| Ok(Box::new(ShapefileInput::open(store, file)?)),
    open,
};

struct ShapefileInput {
    file: UserFile,
    layers: Vec<Layer>,
}

impl ShapefileInput {
    pub fn open(store: &Store, file: &UserFile) -> Result<Self> {
        Ok(Self { layers: Layer::all(store, &file.path, file.size)?, file: file.clone() })
    }
}

impl Layer {
    fn text(&self, extension: &str) -> Result<Option<String>> {
        const LONGEST: u64 = 64 * KIB as u64;
        let read = |part: Box<dyn parts::Part>| {
            let mut bytes = Vec::new();
            part.take(LONGEST).read_to_end(&mut bytes).map_err(Error::io("read", &self.name))?;
            Ok(encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned())
        };
        Ok(self.open(extension, LONGEST)?.map(read).transpose()?.filter(|text| !text.is_empty()))
    }

    /// Of an archived table, only the first `bytes` can be read.
    fn attributes(&self, bytes: u64) -> Result<Dbf> {
        let missing =
            || Error::input(&self.name, "its .dbf is missing; keep a Shapefile's files together");
        Dbf::open(
            self.open("dbf", bytes)?.ok_or_else(missing)?,
            self.text("cpg")?.as_deref(),
            &self.name,
        )
    }

    fn table(&self, options: &ColumnOptions) -> Result<TableSchema> {
        let mut fields = self.attributes(dbf::LONGEST_HEADER)?.fields();
        fields.push(Field::new(free_name("geometry", &fields), DataType::Binary, true));
        let declared = match self.text("prj")?.filter(|_| options.crs.is_none()) {
            Some(text) => prj::parse(&text),
            None => Ok(Crs::Unknown),
        };
        let crs = Crs::choose(options.crs.as_ref(), declared)
            .map_err(|it| Error::input(&self.name, it))?;
        let source = GeometrySource::Encoded(fields.len() - 1);
        TableSchema::new(fields, source, crs).with_options(&self.name, options)
    }
}

impl InputFile for ShapefileInput {
    fn name(&self) -> &str {
        &self.layers[0].name
    }

    fn content(&self) -> Content {
        Content::Records
    }

    fn detect_schema(&self, options: &ColumnOptions) -> Result<Schema> {
        Ok(self.layers[0].table(options)?.into())
    }

    fn locate(
        &self,
        schema: &Schema,
        options: &ColumnOptions,
        decided_by: &str,
    ) -> Result<LocatedInput> {
        for layer in &self.layers {
            layer.table(options)?.check_like(&layer.name, schema, decided_by)?;
        }
        let UserFile { path, size, .. } = &self.file;
        let split = |layer| {
            FileSplit::new(
                path,
                0..*size,
                Framing::Table(TableFraming { table: TABLE.name.into(), file_size: *size, layer }),
            )
        };
        Ok(LocatedInput::of_table((0..self.layers.len()).map(split).collect(), None))
    }
}

/// A split is one whole layer.
fn open(open: OpenSplit, framing: &TableFraming, options: ReadOptions) -> Result<Box<dyn Source>> {
    let OpenSplit { store, split, .. } = open;
    let gone = || Error::input(&split.path, "it changed after the plan was made");
    let layer = Layer::all(store, &split.path, split.end)?
        .into_iter()
        .nth(framing.layer)
        .ok_or_else(gone)?;
    let schema = options.schema.ok_or_else(gone)?.as_table()?;
    let shp = layer.open("shp", u64::MAX)?.ok_or_else(gone)?;
    let attributes = layer.attributes(u64::MAX)?;
    // Where each of the schema's columns is among the file's; the geometry follows them.
    let own = attributes.fields();
    let place = |name: &String| own.iter().position(|it| it.name() == name).unwrap_or(own.len());
    let mut order: Vec<usize> = schema.names().iter().map(place).collect();
    if options.form == RecordForm::Geometry {
        order = schema.source_columns().iter().map(|&at| order[at]).collect();
    }
    let shapes = Shapes::open(shp, layer.open("shx", u64::MAX)?)
        .map_err(|it| parts::error(&layer.name, it))?;
    let rows = Rows { name: layer.name.clone(), shapes, attributes, order, next_row: 0 };
    TableSource::boxed(rows, &layer.name, schema, options)
}

struct Rows {
    name: String,
    shapes: Shapes,
    attributes: Dbf,
    order: Vec<usize>,
    next_row: u64,
}

impl ColumnReader for Rows {
    fn next(&mut self) -> Result<Option<ColumnBatch>> {
        const MOST_ROWS: usize = 2048;
        let (mut geometries, mut rows, mut wkb) = (BinaryBuilder::new(), Vec::new(), Vec::new());
        let (mut first_row, mut count, mut is_at_end) = (self.next_row, 0, false);
        while count < MOST_ROWS && geometries.values_slice().len() + rows.len() < MIB {
            let place = || format!("{}, row {}", self.name, self.next_row + 1);
            let shape = self.shapes.next().map_err(|it| parts::error(&place(), it))?;
            let row =
                self.attributes.next_row(&mut rows).map_err(|it| parts::error(&place(), it))?;
            self.next_row += 1;
            match (shape, row) {
                (Some(shape), Some(dbf::Row::Present)) => {
                    wkb.clear();
                    shape.write_wkb(&mut wkb);
                    geometries.append_option(Some(&wkb).filter(|_| !shape.is_null()));
                    count += 1;
                }
                // A batch's rows follow one another, so that errors can number them.
                (Some(_), Some(dbf::Row::Deleted)) if count > 0 => break,
                (Some(_), Some(dbf::Row::Deleted)) => first_row += 1,
                (None, None) => {
                    is_at_end = true;
                    break;
                }
                _ => {
                    return Err(unreadable(
                        &self.name,
                        "its .shp and .dbf differ in their numbers of rows",
                    ));
                }
            }
        }
        if is_at_end && count == 0 {
            return Ok(None);
        }
        let bytes = geometries.values_slice().len() + rows.len();
        let mut all = self.attributes.columns(&rows, first_row)?;
        all.push(Arc::new(geometries.finish()));
        let arrays = self.order.iter().map(|&at| all[at].clone()).collect();
        Ok(Some(ColumnBatch { arrays, first_row, bytes, progress: self.attributes.progress() }))
    }
}
