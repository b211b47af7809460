//! Makes a projection's columns for some of the records that were read.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use gridwright_geometry::malformed::Malformed;
use gridwright_records::source::RecordForm;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_text::layout::Layout;

use super::projection::Projection;
use super::records::Records;
use crate::rows::columns::{ColumnBuilder, Geometries, as_plain};
use crate::rows::from_text::RowMaker;
use crate::rows::record::{ArrowResult, RowRecord};
use crate::rows::schema::TableSchema;
use crate::schema::Schema;

pub struct Decoder<'a> {
    /// What messages call the input.
    name: &'a str,
    projection: &'a Projection,
    fields: Vec<Field>,
    method: Method<'a>,
}

enum Method<'a> {
    /// For each column its place among those that were read; `None` for a geometry that is made.
    Gather(&'a TableSchema, Vec<Option<usize>>),
    Rows(Box<ColumnBuilder>),
    Parse(Box<ColumnBuilder>, Box<RowMaker>),
    Split(&'a Layout, Box<RowMaker>),
}

impl<'a> Decoder<'a> {
    /// For records that are read with `schema`, in the projection's form.
    pub fn new(name: &'a str, schema: &'a Schema, projection: &'a Projection) -> Result<Self> {
        let builder = |table: &TableSchema| {
            ColumnBuilder::new(schema, table).map_err(|it| Error::input(name, it))
        };
        let method = match schema {
            Schema::Text(layout) if projection.is_verbatim => {
                Method::Split(layout, RowMaker::new(layout).into())
            }
            Schema::Text(layout) => {
                // What nobody takes stays bytes, which is quick, and cannot fail.
                let mut fields = projection.table.own_fields();
                for (_, field) in
                    fields.iter_mut().enumerate().filter(|(at, _)| !projection.columns.contains(at))
                {
                    field.set_data_type(DataType::Binary);
                }
                Method::Parse(
                    builder(&projection.table.clone().with_fields(fields))?.into(),
                    RowMaker::new(layout).into(),
                )
            }
            Schema::Table(_) if projection.form(schema) == RecordForm::Row => {
                Method::Rows(builder(&projection.table)?.into())
            }
            Schema::Table(read) => {
                let place = |&column: &usize| match column == projection.geometry_column() {
                    true => read.encoded_column().filter(|_| read.primary.geoarrow.is_none()),
                    false => {
                        read.fields().find(projection.table.fields()[column].name()).map(|it| it.0)
                    }
                };
                Method::Gather(read, projection.columns.iter().map(place).collect())
            }
        };
        let fields = projection.columns.iter().map(|&at| projection.describe(at).0).collect();
        Ok(Self { name, projection, fields, method })
    }

    /// The columns of the records with these numbers, which may repeat.
    pub fn decode(&mut self, records: &Records, numbers: &[u32]) -> Result<Vec<ArrayRef>> {
        if self.fields.is_empty() {
            return Ok(Vec::new());
        }
        let name = self.name;
        let failed = |cause| Error::input(name, format!("its rows cannot be converted: {cause}"));
        let columns = match &self.method {
            Method::Gather(read, places) => {
                gather(read, places, records, numbers).map_err(failed)?
            }
            _ => {
                // A record that has several partners is parsed once.
                let runs = || numbers.chunk_by(|a, b| a == b);
                let distinct = Vec::from_iter(runs().map(|run| records.bytes.get(run[0] as usize)));
                let columns = self.parse(&distinct)?;
                if distinct.len() == numbers.len() {
                    columns
                } else {
                    let rows = UInt32Array::from_iter_values(
                        (0..).zip(runs()).flat_map(|(at, run)| run.iter().map(move |_| at)),
                    );
                    columns
                        .iter()
                        .map(|it| take(it, &rows, None))
                        .collect::<ArrowResult<_>>()
                        .map_err(failed)?
                }
            }
        };
        columns
            .iter()
            .zip(&self.fields)
            .map(|(it, field)| as_plain(it, field))
            .collect::<ArrowResult<_>>()
            .map_err(failed)
    }

    pub fn decode_all(&mut self, records: &Records) -> Result<Vec<ArrayRef>> {
        self.decode(records, &Vec::from_iter(0..records.len() as u32))
    }

    pub(crate) fn parse(&mut self, records: &[&[u8]]) -> Result<Vec<ArrayRef>> {
        let (name, projection, mut rows) = (self.name, self.projection, ByteList::default());
        let malformed = |cause: Malformed, record: &[u8]| {
            let remedy = if cause == Malformed::TooManyColumns {
                "; a result in Parquet has room for it"
            } else {
                ""
            };
            Error::input(name, format!("{cause}, in {:?}{remedy}", excerpt(record)))
        };
        let (builder, records) = match &mut self.method {
            Method::Gather(..) => return Err(Error::Bug("columns are parsed".into())),
            Method::Rows(builder) => (builder, records.to_vec()),
            Method::Parse(builder, maker) => {
                for line in records {
                    let row = maker.parse_row(line).map_err(|it| malformed(it, line))?;
                    rows.push_with(|out| row.write(out));
                }
                (builder, Vec::from_iter((0..records.len()).map(|at| rows.get(at))))
            }
            Method::Split(layout, maker) => {
                let mut splitter = Splitter::new(layout, projection, records.len());
                records.iter().try_for_each(|line| {
                    splitter.add(line, maker).map_err(|it| malformed(it, line))
                })?;
                return Ok(splitter
                    .columns
                    .iter_mut()
                    .map(|it| Arc::new(it.finish()) as _)
                    .collect());
            }
        };
        let read = records
            .iter()
            .map(|record| RowRecord::read(record).map_err(|it| malformed(it, record)));
        let all = builder
            .build(&read.collect::<Result<Vec<_>>>()?)
            .map_err(|it| Error::input(name, it))?;
        Ok(projection.columns.iter().map(|&at| all[at].clone()).collect())
    }
}

fn gather(
    read: &TableSchema,
    places: &[Option<usize>],
    records: &Records,
    numbers: &[u32],
) -> ArrowResult<Vec<ArrayRef>> {
    let numbers = Vec::from_iter(numbers.iter().copied().map(Some));
    let mut columns =
        records.columns.gather(&Vec::from_iter(places.iter().copied().flatten()), &numbers)?;
    if let Some(made) = places.iter().position(Option::is_none) {
        let sources = records.columns.gather(read.source_columns(), &numbers)?;
        columns.insert(
            made,
            Geometries::new(read, &Vec::from_iter(&sources))?.as_column(numbers.len()),
        );
    }
    Ok(columns)
}

/// Cuts lines of delimited text into columns of their bytes.
struct Splitter<'a> {
    layout: &'a Layout,
    /// For each field of a line, its place among the `columns`.
    places: Vec<Option<usize>>,
    made_geometry: Option<usize>,
    columns: Vec<BinaryBuilder>,
    /// Whether a field that the table lacks would be lost without the user's asking.
    takes_every_field: bool,
}

impl<'a> Splitter<'a> {
    fn new(layout: &'a Layout, projection: &Projection, lines: usize) -> Self {
        let place = |column: usize| projection.columns.iter().position(|&it| it == column);
        let place_of_text =
            |column: usize| place(column).filter(|_| projection.is_kept_as_text(column));
        let (places, geometry) = (
            Vec::from_iter((0..projection.own_columns()).map(place_of_text)),
            projection.geometry_column(),
        );
        Self {
            layout,
            takes_every_field: !projection.is_of_filter
                && (0..places.len()).all(|at| places[at].is_some() || projection.is_geometry(at)),
            made_geometry: place(geometry).filter(|_| !projection.is_kept_as_text(geometry)),
            places,
            columns: projection
                .columns
                .iter()
                .map(|_| BinaryBuilder::with_capacity(lines, 8 * lines))
                .collect(),
        }
    }

    fn add(&mut self, line: &[u8], maker: &mut RowMaker) -> Result<(), Malformed> {
        let decoded = self
            .layout
            .other_encoding()
            .map(|it| it.decode(line).ok_or(Malformed::Encoding))
            .transpose()?;
        let mut fields =
            self.layout.dialect().split(decoded.as_deref().map_or(line, str::as_bytes));
        for place in &self.places {
            let value = fields.next_value()?.flatten();
            place.iter().for_each(|&at| self.columns[at].append_option(value.as_deref()));
        }
        if let Some(at) = self.made_geometry {
            self.columns[at].append_option(maker.parse_row(line)?.wkb);
        }
        let has_more = self.takes_every_field && fields.any(|field| field != Ok(b""));
        if has_more { Err(Malformed::TooManyColumns) } else { Ok(()) }
    }
}
