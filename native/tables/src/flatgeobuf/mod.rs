//! FlatGeobuf files as tables. A split is a range of whole features.
//!
//! ```text
//! file = magic, sized header, R-tree?, sized feature*        sized = u32 length, FlatBuffer
//! ```
//!
//! Of the `flatgeobuf` crate only the checked accessors are used: its reader allocates whatever a
//! damaged feature declares, and cannot start in the middle.

mod file;
mod geometry;
mod properties;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::BinaryBuilder;
use arrow_schema::{DataType, Field};
use gridwright_crs::Crs;
use gridwright_records::codec::damage::invalid;
use gridwright_records::file_split::{FileSplit, OpenSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::source::Source;
use gridwright_records::unreadable::{guarded, read_error};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::path::without_suffix;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::encoding::TextEncoding;

use self::file::FlatGeobuf;
use self::properties::{Values, for_each_property};
use crate::common_table::FileTable;
use crate::input::{ReadOptions, TableFile, TableFormat, split_count};
use crate::rows::schema::{GeometrySource, TableSchema, free_name};
use crate::rows::source::{ColumnBatch, ColumnReader, MOST_BATCH_ROWS, RowNumbers, TableSource};
use crate::rows::wanted::{WantedColumn, wanted_columns};

const NAME: &str = "flatgeobuf";

pub(crate) const TABLE: TableFormat = TableFormat {
    name: NAME,
    title: "FlatGeobuf",
    has_row_groups: true,
    is_named: |_, file| Ok(without_suffix(&file.path, ".fgb").is_some()),
    has_magic: file::has_magic,
    inspect: |store, file, _| {
        Ok(Box::new(FlatGeobufInput { store: store.clone(), file: file.clone() }))
    },
    open,
};

struct FlatGeobufInput {
    store: Store,
    file: UserFile,
}

impl FlatGeobufInput {
    fn read<T>(&self, read: impl FnOnce(FlatGeobuf) -> std::io::Result<T>) -> Result<T> {
        let UserFile { path, size, .. } = &self.file;
        let file = self.store.open(path)?;
        guarded(path, || {
            FlatGeobuf::open(file, *size).and_then(read).map_err(|it| read_error(path, it))
        })
    }
}

fn geometry_name(fields: &[Field]) -> String {
    free_name("geometry", fields)
}

impl TableFile for FlatGeobufInput {
    fn name(&self) -> &str {
        &self.file.path
    }

    fn may_have_rows(&self) -> bool {
        true
    }

    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>> {
        let name = &self.file.path;
        let (mut fields, crs) =
            self.read(|mut file| Ok((properties::fields(&mut file)?, file.crs)))?;
        let crs = Crs::choose(options.crs.as_ref(), crs).map_err(|it| Error::input(name, it))?;
        fields.push(Field::new(geometry_name(&fields), DataType::Binary, true));
        let source = GeometrySource::Encoded(fields.len() - 1);
        Ok(vec![FileTable::new(
            name,
            TableSchema::new(fields, source, crs).with_options(name, options)?,
        )])
    }

    fn splits(&self) -> Result<Vec<FileSplit>> {
        let UserFile { path, size, .. } = &self.file;
        let edges = self.read(|mut file| file.edges(split_count(*size, 256 * KIB)))?;
        let split = |pair: &[(u64, u64)]| {
            let rows = Some(pair[0].1 as i64..=pair[1].1 as i64 - 1);
            FileSplit::new(
                path,
                pair[0].0..pair[1].0,
                Framing::Table(TableFraming { rows, ..TableFraming::new(NAME, *size, 0) }),
            )
        };
        Ok(edges.windows(2).map(split).collect())
    }
}

fn open(open: OpenSplit, framing: &TableFraming, options: ReadOptions) -> Result<Box<dyn Source>> {
    let OpenSplit { split, file, origin, .. } = open;
    let incomplete = || Error::input(&split.path, "its split lacks its columns or its rows");
    let (schema, rows) = options.schema.zip(framing.rows.as_ref()).ok_or_else(incomplete)?;
    let (schema, rows) =
        (schema.as_table()?, *rows.start() as u64..rows.end().saturating_add(1) as u64);
    let mut file =
        FlatGeobuf::open(file, framing.file_size).map_err(|it| read_error(&split.path, it))?;
    file.read_range(split.start..split.end).map_err(|it| read_error(&split.path, it))?;
    let wanted = wanted_columns(split, framing, origin, schema, options);
    let encoding = schema.encoding.unwrap_or(TextEncoding::utf8());
    let features =
        Features { path: split.path.clone(), file, encoding, next_row: rows.start, rows };
    TableSource::boxed(features, wanted, &split.path, &split.crs, schema, options)
}

struct Features {
    path: String,
    file: FlatGeobuf,
    encoding: TextEncoding,
    rows: Range<u64>,
    next_row: u64,
}

impl ColumnReader for Features {
    fn next(&mut self, wanted: &[WantedColumn]) -> Result<Option<ColumnBatch>> {
        let (own, first_row) = (self.file.layer.clone(), self.next_row);
        let is_wanted = |name: &str| wanted.iter().any(|it| it.name == name);
        let mut columns = Vec::from_iter(
            own.columns
                .iter()
                .map(|(field, kind)| is_wanted(field.name()).then(|| Values::new(*kind))),
        );
        let needs_properties = columns.iter().any(Option::is_some);
        let (mut geometries, mut wkb, mut bytes) = (BinaryBuilder::new(), Vec::new(), 0);
        let mut found: Vec<Option<Range<usize>>> = vec![None; columns.len()];
        while self.next_row - first_row < MOST_BATCH_ROWS as u64 && bytes < MIB {
            let mut read = || {
                let (feature, size) =
                    match (self.file.next_feature()?, self.next_row < self.rows.end) {
                        (Some(feature), true) => feature,
                        (None, false) => return Ok(false),
                        _ => {
                            return Err(invalid(
                                "it has another number of features than it declares",
                            ));
                        }
                    };
                wkb.clear();
                feature.geometry().iter().try_for_each(|it| {
                    geometry::write_wkb(it, own.geometry_type, own.axes, &mut wkb)
                })?;
                geometries.append_option(Some(&wkb).filter(|it| !it.is_empty()));
                let properties = feature
                    .properties()
                    .filter(|_| needs_properties)
                    .map_or(&[][..], |it| it.bytes());
                for_each_property(&own.columns, properties, |at, value| found[at] = Some(value))?;
                for (values, value) in columns.iter_mut().zip(&mut found) {
                    let value = value.take().map(|it| &properties[it]);
                    values.iter_mut().for_each(|it| it.push(value));
                }
                bytes += size;
                Ok(true)
            };
            if !read().map_err(|it| {
                read_error(&format!("{}, row {}", self.path, self.next_row + 1), it)
            })? {
                break;
            }
            self.next_row += 1;
        }
        let (rows, geometries) = (
            RowNumbers::Places(first_row..self.next_row),
            Arc::new(geometries.finish()) as ArrayRef,
        );
        let geometry = geometry_name(&Vec::from_iter(own.columns.iter().map(|it| it.0.clone())));
        let column = |wanted: &WantedColumn| match own
            .columns
            .iter()
            .position(|it| *it.0.name() == wanted.name)
        {
            Some(at) => columns[at]
                .take()
                .map(|it| it.finish(self.encoding, &|row| rows.place(&self.path, row)))
                .transpose(),
            None => Ok((wanted.name == geometry).then(|| geometries.clone())),
        };
        let columns = wanted.iter().map(column).collect::<Result<_>>()?;
        let progress = (self.next_row - self.rows.start) as f32
            / (self.rows.end - self.rows.start).max(1) as f32;
        Ok((self.next_row > first_row).then_some(ColumnBatch { columns, rows, bytes, progress }))
    }
}
