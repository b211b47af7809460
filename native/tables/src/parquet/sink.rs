//! Writes GeoParquet, for a cell or a result. Each thread that brings batches fills a row group of
//! its own, and only the finished group is copied to the file under a lock.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufWriter};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{Field, Fields, Schema, SchemaRef};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::MIB;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, ArrowSchemaConverter, ArrowWriter, encode_arrow_schema,
};
use parquet::basic::{Compression, Encoding, Type, ZstdLevel};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use super::category_chunk::CategoryChunk;
use super::column_order::OlderOrder;
use super::copied_chunk::CopiedChunk;
use super::covering;
use crate::geo_metadata::{self, Contents};
use crate::results::projection::TextValues;
use crate::results::sink::{Output, Sink, SinkFormat};
use crate::rows::result_schema::ResultSchema;
use crate::types::categories;
use crate::types::walk::rebuilt;

pub(crate) const SINK: SinkFormat = SinkFormat {
    extension: "parquet",
    text_values: TextValues::Typed,
    needs_wgs84: false,
    recognises: |start| start.starts_with(b"PAR1"),
    open: |schema, file, memory| {
        Ok(Box::new(ParquetSink::new(
            schema,
            file,
            Compression::ZSTD(ZstdLevel::default()),
            memory,
        )))
    },
};

const ROW_GROUP_ROWS: usize = 100_000;
/// A query decodes whole pages, so these are smaller than usual.
const PAGE_ROWS: usize = 8_192;
const LEAST_ROW_GROUP_BYTES: usize = 16 * MIB;

pub(crate) struct ParquetSink<'a> {
    schema: &'a ResultSchema,
    compression: Compression,
    row_group_bytes: usize,
    /// The first rows decide the encodings, so the file waits for them.
    unopened: Mutex<Option<Output<'a>>>,
    file: Mutex<Option<OpenFile<'a>>>,
    /// The row groups that no thread is filling.
    idle: Mutex<Vec<RowGroup>>,
}

struct OpenFile<'a> {
    writer: SerializedFileWriter<OlderOrder<BufWriter<Output<'a>>>>,
    factory: ArrowRowGroupWriterFactory,
    /// With the types that the batches have.
    schema: SchemaRef,
    contents: Contents,
}

pub(super) struct RowGroup {
    schema: SchemaRef,
    pub leaves: SchemaDescriptor,
    /// For each column.
    pub first_leaves: Vec<usize>,
    /// One for each leaf.
    writers: Vec<ArrowColumnWriter>,
    /// By the places of their leaves, whose writers stay empty.
    categories: BTreeMap<usize, CategoryChunk>,
    /// Chunks of another file, which likewise stand for their leaves.
    pub copies: BTreeMap<usize, CopiedChunk>,
    rows: usize,
    pub contents: Contents,
}

impl RowGroup {
    /// Adds values to the column at `root`.
    pub fn write(&mut self, root: usize, column: &ArrayRef) -> Result<()> {
        let first = self.first_leaves[root];
        for (leaf, values) in (first..).zip(compute_leaves(self.schema.field(root), column)?) {
            match self.categories.get_mut(&leaf) {
                Some(chunk) => chunk.write(column)?,
                None => self.writers[leaf].write(&values)?,
            }
        }
        Ok(())
    }
}

/// A storage decides by an error's kind whether to try again.
pub(super) fn as_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |it| *it),
        other => io::Error::new(io::ErrorKind::Unsupported, other),
    }
}

/// Whether a dictionary would pay, to judge by the first rows.
fn has_many_repeats(column: &ArrayRef) -> Result<bool, ParquetError> {
    let converter = RowConverter::new(vec![SortField::new(column.data_type().clone())])?;
    let rows = converter.convert_columns(std::slice::from_ref(column))?;
    let distinct = rows.iter().collect::<HashSet<_>>().len();
    Ok(2 * distinct <= column.len() - column.null_count() + 2)
}

impl<'a> ParquetSink<'a> {
    /// Each row group takes up to so many bytes while it is filled.
    pub fn new(
        schema: &'a ResultSchema,
        file: Output<'a>,
        compression: Compression,
        row_group_bytes: usize,
    ) -> Self {
        Self {
            schema,
            compression,
            row_group_bytes: row_group_bytes.max(LEAST_ROW_GROUP_BYTES),
            unopened: Mutex::new(Some(file)),
            file: Mutex::new(None),
            idle: Mutex::default(),
        }
    }

    /// The columns may have other types than the schema's, if Parquet stores both alike.
    pub fn write_columns(&self, columns: &[ArrayRef]) -> io::Result<()> {
        self.encode(columns).map_err(as_io)
    }

    fn encode(&self, columns: &[ArrayRef]) -> Result<()> {
        let (mut columns, mut contents) = (columns.to_vec(), Contents::new());
        if let Some((at, primary)) = self.schema.primary_geometry() {
            columns.push(covering::compute(&columns[at], primary, &mut contents)?);
        }
        let (rows, mut done) = (columns[0].len(), 0);
        loop {
            let idle = lock(&self.idle).pop();
            let mut group = idle.map_or_else(|| self.start_row_group(&columns), Ok)?;
            let count = (rows - done).min(ROW_GROUP_ROWS - group.rows);
            for (root, column) in columns.iter().enumerate() {
                group.write(root, &column.slice(done, count))?;
            }
            (group.rows, done) = (group.rows + count, done + count);
            group.contents.absorb(&contents);
            let bytes: usize = group
                .writers
                .iter()
                .map(ArrowColumnWriter::get_estimated_total_bytes)
                .chain(group.categories.values().map(CategoryChunk::bytes))
                .sum();
            if group.rows == ROW_GROUP_ROWS || bytes >= self.row_group_bytes {
                self.append(group)?;
            } else {
                lock(&self.idle).push(group);
            }
            if done == rows {
                return Ok(());
            }
        }
    }

    /// The `first` rows include the covering.
    pub(super) fn start_row_group(&self, first: &[ArrayRef]) -> Result<RowGroup> {
        let mut file = lock(&self.file);
        if let Some(output) = lock(&self.unopened).take() {
            *file = Some(self.open(output, first)?);
        }
        let OpenFile { writer, factory, schema, .. } = file.as_ref().ok_or_else(not_open)?;
        let leaves = writer.schema_descr();
        let chunk = |leaf: usize| {
            let field = self.schema.arrow.fields().get(leaves.get_column_root_idx(leaf))?;
            Some((leaf, CategoryChunk::new(leaves.column(leaf), &categories::of(field)?)))
        };
        // The number of a row group matters only to encryption.
        Ok(RowGroup {
            schema: schema.clone(),
            leaves: leaves.clone(),
            first_leaves: (0..leaves.num_columns())
                .filter(|&at| {
                    at == 0 || leaves.get_column_root_idx(at - 1) != leaves.get_column_root_idx(at)
                })
                .collect(),
            copies: BTreeMap::new(),
            writers: factory.create_column_writers(0)?,
            categories: (0..leaves.num_columns()).filter_map(chunk).collect(),
            rows: 0,
            contents: Contents::new(),
        })
    }

    pub(super) fn append(&self, mut group: RowGroup) -> Result<()> {
        let chunks =
            group.writers.into_iter().map(ArrowColumnWriter::close).collect::<Result<Vec<_>>>()?;
        let mut file = lock(&self.file);
        let file = file.as_mut().ok_or_else(not_open)?;
        file.contents.absorb(&group.contents);
        let mut writer = file.writer.next_row_group()?;
        for (leaf, chunk) in chunks.into_iter().enumerate() {
            match (group.copies.remove(&leaf), group.categories.remove(&leaf)) {
                (Some(copy), _) => copy.append_to(&mut writer)?,
                (_, Some(own)) => own.append_to(&mut writer, PAGE_ROWS)?,
                _ => chunk.append_to_row_group(&mut writer)?,
            }
        }
        writer.close().map(drop)
    }

    /// The columns as readers are to see them.
    fn fields(&self) -> Vec<Field> {
        let name = self.schema.covering.as_ref().filter(|_| self.schema.primary.is_some());
        let written = |field: Field| {
            rebuilt(&field, &mut |_, it| {
                let is_ordered = categories::in_order(&it).is_some();
                categories::without_list(it).with_dict_is_ordered(is_ordered)
            })
        };
        self.schema.fields().map(written).chain(name.map(|name| covering::field(name))).collect()
    }

    fn open(&self, output: Output<'a>, first: &[ArrayRef]) -> Result<OpenFile<'a>> {
        let as_given =
            |(field, column): (Field, &ArrayRef)| field.with_data_type(column.data_type().clone());
        let schema = Arc::new(Schema::new(
            self.fields().into_iter().zip(first).map(as_given).collect::<Fields>(),
        ));
        let options = ArrowWriterOptions::new()
            .with_properties(self.properties(&schema, first)?)
            .with_skip_arrow_metadata(true);
        let output = OlderOrder::new(BufWriter::with_capacity(MIB, output));
        let (writer, factory) = ArrowWriter::try_new_with_options(output, schema.clone(), options)?
            .into_serialized_writer()?;
        Ok(OpenFile { writer, factory, schema, contents: Contents::new() })
    }

    fn properties(&self, schema: &Schema, first: &[ArrayRef]) -> Result<WriterProperties> {
        let mut properties = WriterProperties::builder()
            .set_created_by(format!("gridwright version {}", env!("CARGO_PKG_VERSION")))
            .set_compression(self.compression)
            .set_data_page_row_count_limit(PAGE_ROWS)
            .set_statistics_enabled(EnabledStatistics::Chunk);
        let leaves = ArrowSchemaConverter::new().convert(schema)?;
        for (at, leaf) in leaves.columns().iter().enumerate() {
            let (root, path) = (leaves.get_column_root_idx(at), leaf.path().clone());
            let is_covering = root == self.schema.geometries.len();
            let is_geometry = self.schema.geometries.get(root).is_some_and(Option::is_some);
            let wants_dictionary = match first[root].data_type().is_nested() {
                true => !matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE),
                false => has_many_repeats(&first[root])?,
            };
            properties = properties.set_column_dictionary_enabled(path.clone(), wants_dictionary);
            let is_packed =
                matches!(leaf.physical_type(), Type::INT32 | Type::INT64) && !wants_dictionary;
            // These hardly shrink, and a negative level gives up on them sooner.
            if (is_covering || is_packed) && matches!(self.compression, Compression::ZSTD(_)) {
                let quick = Compression::ZSTD(ZstdLevel::try_new(-1)?);
                properties = properties.set_column_compression(path.clone(), quick);
            }
            properties = match is_packed {
                _ if is_covering => {
                    properties.set_column_statistics_enabled(path, EnabledStatistics::Page)
                }
                _ if is_geometry => {
                    properties.set_column_statistics_enabled(path, EnabledStatistics::None)
                }
                // Byte-stream split would suit floats, but Spark 3 cannot read it.
                true => properties.set_column_encoding(path, Encoding::DELTA_BINARY_PACKED),
                false => properties,
            };
        }
        Ok(properties.build())
    }

    /// PyArrow looks for the keys in the embedded Arrow schema, and others in the footer.
    fn close(self) -> Result<()> {
        if lock(&self.unopened).is_some() {
            self.encode(RecordBatch::new_empty(self.schema.plain()).columns())?;
        }
        let unfinished = std::mem::take(&mut *lock(&self.idle));
        unfinished.into_iter().filter(|it| it.rows > 0).try_for_each(|group| self.append(group))?;
        let (fields, file) =
            (self.fields(), self.file.into_inner().unwrap_or_else(PoisonError::into_inner));
        let OpenFile { mut writer, contents, .. } = file.ok_or_else(not_open)?;
        let mut metadata = self.schema.arrow.metadata().clone();
        if let Some(geo) = geo_metadata::write(self.schema, Some(&contents)) {
            metadata.insert(geo_metadata::KEY.to_owned(), geo);
        }
        let schema = Schema::new_with_metadata(fields, metadata);
        let mut entries = Vec::from_iter(
            schema.metadata().iter().map(|(key, value)| (key.clone(), value.clone())),
        );
        entries.push((ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(&schema)));
        entries.sort();
        entries
            .into_iter()
            .for_each(|(key, value)| writer.append_key_value_metadata(KeyValue::new(key, value)));
        writer.flush()?;
        writer.inner_mut().hold_back();
        let leaves = ArrowSchemaConverter::new().convert(&schema)?.num_columns();
        Ok(writer.into_inner()?.finish(leaves)?)
    }
}

fn not_open() -> ParquetError {
    ParquetError::General("the file could not be started".into())
}

impl Sink for ParquetSink<'_> {
    fn write(&self, batch: &RecordBatch) -> io::Result<()> {
        if batch.num_rows() == 0 { Ok(()) } else { self.write_columns(batch.columns()) }
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.close().map_err(as_io)
    }
}
