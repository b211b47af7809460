//! Shapefiles, loose or zipped, as tables.
//!
//! The `shapefile` and `dbase` crates are not used: the first allocates whatever a damaged record
//! declares, and its rows and shapes part ways after a deleted row. The second reads every number as a
//! double, which changes long integers.

mod code_page;
mod dbf;
mod parts;
mod rings;
mod shapes;

use std::io::Read;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::BinaryBuilder;
use arrow_schema::{DataType, Field};
use gridwright_crs::Crs;
use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::Source;
use gridwright_records::unreadable::{read_error, unreadable};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::encoding::TextEncoding;

use self::dbf::Dbf;
use self::parts::{Layer, is_input};
use self::shapes::Shapes;
use crate::common_table::FileTable;
use crate::input::{ReadOptions, TableFile, TableFormat};
use crate::layers::chosen_layer;
use crate::rows::schema::{GeometrySource, TableSchema, free_name};
use crate::rows::source::{ColumnBatch, ColumnReader, MOST_BATCH_ROWS, RowNumbers, TableSource};
use crate::rows::wanted::{WantedColumn, wanted_columns};

pub use self::parts::companions_of;
pub(crate) use self::parts::{is_main_file, main_file_of};

pub(crate) const TABLE: TableFormat = TableFormat {
    name: "shapefile",
    title: "a Shapefile",
    has_row_groups: false,
    is_named: is_input,
    has_magic: |_| false,
    inspect: |store, file, options| Ok(Box::new(ShapefileInput::open(store, file, options)?)),
    open,
};

struct ShapefileInput {
    file: UserFile,
    /// Those that are read, with their places among all of the file's.
    layers: Vec<(usize, Layer)>,
}

impl ShapefileInput {
    fn open(store: &Store, file: &UserFile, options: &ColumnOptions) -> Result<Self> {
        let mut layers =
            Vec::from_iter(Layer::all(store, &file.path, file.size)?.into_iter().enumerate());
        if let Some(name) = &options.layer {
            let chosen = chosen_layer(
                &file.path,
                &Vec::from_iter(layers.iter().map(|it| it.1.short_name())),
                name,
            )?;
            layers.retain(|it| it.0 == chosen);
        }
        Ok(Self { layers, file: file.clone() })
    }
}

fn geometry_name(fields: &[Field]) -> String {
    free_name("geometry", fields)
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

    fn attributes(&self, encoding: Option<TextEncoding>) -> Result<Dbf> {
        let missing =
            || Error::input(&self.name, "its .dbf is missing; keep a Shapefile's files together");
        Dbf::open(
            self.open("dbf", u64::MAX)?.ok_or_else(missing)?,
            self.text("cpg")?.as_deref(),
            encoding,
            &self.name,
        )
    }

    fn table(&self, options: &ColumnOptions) -> Result<TableSchema> {
        let mut fields = self.attributes(options.encoding)?.settled_fields()?;
        fields.push(Field::new(geometry_name(&fields), DataType::Binary, true));
        let declared = match self.text("prj")?.filter(|_| options.crs.is_none()) {
            Some(text) => {
                Crs::of_code_or_wkt(None, Some(&text)).map_err(|it| format!("its .prj: {it}"))
            }
            None => Ok(Crs::Unknown),
        };
        let crs = Crs::choose(options.crs.as_ref(), declared)
            .map_err(|it| Error::input(&self.name, it))?;
        let source = GeometrySource::Encoded(fields.len() - 1);
        TableSchema::new(fields, source, crs).with_options(&self.name, options)
    }
}

impl TableFile for ShapefileInput {
    fn name(&self) -> &str {
        &self.layers[0].1.name
    }

    fn may_have_rows(&self) -> bool {
        true
    }

    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>> {
        self.layers
            .iter()
            .map(|(_, layer)| Ok(FileTable::new(&layer.name, layer.table(options)?)))
            .collect()
    }

    fn splits(&self) -> Result<Vec<FileSplit>> {
        let UserFile { path, size, .. } = &self.file;
        let split = |(place, _): &(usize, Layer)| {
            FileSplit::new(
                path,
                0..*size,
                Framing::Table(TableFraming::new(TABLE.name, *size, *place)),
            )
        };
        Ok(self.layers.iter().map(split).collect())
    }
}

/// A split is one whole layer.
fn open(open: OpenSplit, framing: &TableFraming, options: ReadOptions) -> Result<Box<dyn Source>> {
    let OpenSplit { store, split, origin, .. } = open;
    let gone = || Error::input(&split.path, "it changed after the plan was made");
    let layer = Layer::all(store, &split.path, split.end)?
        .into_iter()
        .nth(framing.layer)
        .ok_or_else(gone)?;
    let schema = options.schema.ok_or_else(gone)?.as_table()?;
    let shp = layer.open("shp", u64::MAX)?.ok_or_else(gone)?;
    let attributes = layer.attributes(schema.encoding)?;
    let shapes = Shapes::open(shp, layer.open("shx", u64::MAX)?)
        .map_err(|it| read_error(&layer.name, it))?;
    let geometry = geometry_name(&attributes.fields());
    let rows = Rows { name: layer.name.clone(), shapes, attributes, geometry, next_row: 0 };
    TableSource::boxed(
        rows,
        wanted_columns(split, framing, origin, schema, options),
        &layer.name,
        &split.crs,
        schema,
        options,
    )
}

struct Rows {
    name: String,
    shapes: Shapes,
    attributes: Dbf,
    /// The name of the column of shapes.
    geometry: String,
    next_row: u64,
}

impl ColumnReader for Rows {
    fn next(&mut self, wanted: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let (mut geometries, mut rows, mut wkb) = (BinaryBuilder::new(), Vec::new(), Vec::new());
        let (mut first_row, mut count, mut is_at_end) = (self.next_row, 0, false);
        while count < MOST_BATCH_ROWS && geometries.values_slice().len() + rows.len() < MIB {
            let place = || format!("{}, row {}", self.name, self.next_row + 1);
            let shape = self.shapes.next().map_err(|it| read_error(&place(), it))?;
            let row = self.attributes.next_row(&mut rows).map_err(|it| read_error(&place(), it))?;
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
        let geometries: ArrayRef = Arc::new(geometries.finish());
        let column = |it: &WantedColumn| match it.name == self.geometry {
            true => Ok(Some(geometries.clone())),
            false => self.attributes.column(&it.name, &it.data_type, &rows, first_row),
        };
        Ok(Some(ColumnBatch {
            columns: wanted.iter().map(column).collect::<Result<_>>()?,
            rows: RowNumbers::Places(first_row..first_row + count as u64),
            bytes,
            progress: self.attributes.progress(),
        }))
    }
}
