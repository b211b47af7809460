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
use serde::{Deserialize, Serialize};

use self::dbf::Dbf;
use self::parts::Layer;
use self::shapes::Shapes;
use super::columns::ColumnOptions;
use super::crs::{Crs, prj};
use super::rows::schema::{GeometrySource, TableSchema, free_name};
use super::rows::source::{ColumnReader, Columns, TableSource, unreadable};
use super::source::{
    Content, FileFraming, FileSplit, InputFile, Located, OpenSplit, ReadOptions, RecordForm,
    Source, UserFile,
};
use super::{Framing, Schema};
use crate::error::{Error, Result};
use crate::runtime::units::{KIB, MIB};
use crate::storage::store::Store;

pub(crate) use self::parts::{companions_of, is_input, main_file_of};

/// A split is one whole layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShapefileFraming {
    /// Its place among the `.shp` files of an archive.
    layer: usize,
}

pub(crate) struct ShapefileInput {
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
    ) -> Result<Located> {
        for layer in &self.layers {
            layer.table(options)?.check_like(&layer.name, schema, decided_by)?;
        }
        let UserFile { path, size, .. } = &self.file;
        let split =
            |layer| FileSplit::new(path, 0..*size, Framing::Shapefile(ShapefileFraming { layer }));
        Ok(Located { splits: (0..self.layers.len()).map(split).collect(), ..Located::default() })
    }
}

impl FileFraming for ShapefileFraming {
    fn open(&self, open: OpenSplit, options: ReadOptions) -> Result<Box<dyn Source>> {
        let OpenSplit { store, split, .. } = open;
        let gone = || Error::input(&split.path, "it changed after the plan was made");
        let layer = Layer::all(store, &split.path, split.end)?
            .into_iter()
            .nth(self.layer)
            .ok_or_else(gone)?;
        let schema = options.schema.ok_or_else(gone)?.as_table()?;
        let shp = layer.open("shp", u64::MAX)?.ok_or_else(gone)?;
        let attributes = layer.attributes(u64::MAX)?;
        // Where each of the schema's columns is among the file's; the geometry follows them.
        let own = attributes.fields();
        let place =
            |name: &String| own.iter().position(|it| it.name() == name).unwrap_or(own.len());
        let mut order: Vec<usize> = schema.names().iter().map(place).collect();
        if options.form == RecordForm::Geometry {
            order = schema.source_columns().iter().map(|&at| order[at]).collect();
        }
        let shapes = Shapes::open(shp, layer.open("shx", u64::MAX)?)
            .map_err(|it| parts::error(&layer.name, it))?;
        let rows = Rows { name: layer.name.clone(), shapes, attributes, order, next_row: 0 };
        TableSource::boxed(rows, &layer.name, schema, options)
    }
}

struct Rows {
    name: String,
    shapes: Shapes,
    attributes: Dbf,
    order: Vec<usize>,
    next_row: u64,
}

impl ColumnReader for Rows {
    fn next(&mut self) -> Result<Option<Columns>> {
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
        Ok(Some(Columns { arrays, first_row, bytes, progress: self.attributes.progress() }))
    }
}
