//! Writes a file of an index anew, without some rows or with other columns. The rows keep their order and
//! their groups, so a chunk in which nothing changes is copied.

use std::io;
use std::ops::ControlFlow;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;
use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::{OpenSplit, Origin};
use gridwright_records::framing::TableFraming;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::basic::Compression;
use parquet::file::metadata::PageIndexPolicy;

use super::copied_chunk::CopiedChunk;
use super::covering;
use super::file::{GroupRows, ParquetFile};
use super::read::{NAME, Supplier};
use super::sink::{ParquetSink, RowGroup, as_io};
use crate::erased_categories::Categories;
use crate::geo_metadata::Contents;
use crate::input::ReadOptions;
use crate::results::sink::{Output, Sink, refusal};
use crate::rows::result_schema::ResultSchema;
use crate::rows::schema::TableSchema;
use crate::rows::source::{RowNumbers, batch_rows};
use crate::rows::wanted::{WantedColumn, wanted_columns};
use crate::schema::Schema;
use crate::types::unify::are_stored_alike;

pub struct Edit<'a> {
    pub old: &'a TableSchema,
    pub new: &'a TableSchema,
    /// By a row's place in the file.
    pub is_removed: Option<&'a dyn Fn(u64) -> bool>,
    pub erased: &'a Categories,
}

fn open_file(
    OpenSplit { split, file, .. }: OpenSplit,
    index: PageIndexPolicy,
) -> Result<ParquetFile> {
    ParquetFile::open(file, &split.path, split.end, index)
}

/// Whether a dictionary in the file lists one of them.
pub fn lists_any_of(open: OpenSplit, categories: &Categories) -> Result<bool> {
    let file = open_file(open, PageIndexPolicy::Skip)?;
    for (name, values) in &categories.0 {
        let leaves = file.leaves_of(file.footer.schema().index_of(name).ok().as_slice());
        for (group, &leaf) in
            file.row_groups().iter().flat_map(|group| leaves.iter().map(move |it| (group, it)))
        {
            let listed = file.dictionary(group.column(leaf), group.num_rows() as u64)?;
            if listed
                .iter()
                .flatten()
                .any(|it| str::from_utf8(it).is_ok_and(|it| values.contains(it)))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Edit<'_> {
    /// It gives the number of rows that are written, and their box. A failure to read is an `Error` inside
    /// the one that it gives.
    pub fn write(&self, open: OpenSplit, out: Output) -> io::Result<(u64, Rect)> {
        let (schema, written) = (Schema::from(self.new.clone()), ResultSchema::from(self.new));
        let (framing, options) = (
            TableFraming::new(NAME, open.split.end, 0),
            ReadOptions::new(&schema, RecordPolicy::STORED),
        );
        let columns = wanted_columns(open.split, &framing, Origin::Index, self.new, options);
        let file = open_file(open, PageIndexPolicy::Optional).map_err(refusal)?;
        let editor = Editor { edit: self, file, columns };
        let sink = Box::new(ParquetSink::new(&written, out, editor.compression(), 0));
        let (mut first, mut contents, mut start, mut rows) = (None, Contents::new(), 0, 0);
        for (at, count) in
            editor.file.row_groups().iter().map(|it| it.num_rows() as usize).enumerate()
        {
            let kept = self
                .is_removed
                .map(|it| BooleanBuffer::collect_bool(count, |row| !it(start + row as u64)));
            let kept = kept.filter(|it| it.count_set_bits() < count);
            let left = kept.as_ref().map_or(count, BooleanBuffer::count_set_bits);
            if left > 0 {
                let first = match &first {
                    Some(first) => first,
                    None => first.insert(editor.first_rows(at)?),
                };
                let mut group = sink.start_row_group(first).map_err(as_io)?;
                editor.fill(&mut group, (at, start), kept.as_ref())?;
                contents.absorb(&group.contents);
                sink.append(group).map_err(as_io)?;
            }
            (start, rows) = (start + count as u64, rows + left as u64);
        }
        sink.finish().map(|()| (rows, contents.bounds))
    }
}

struct Editor<'a> {
    edit: &'a Edit<'a>,
    file: ParquetFile,
    /// Those of the new schema, after which comes the covering.
    columns: Vec<WantedColumn>,
}

/// Takes some rows of each column that is read, by its place in the new file, and what their geometries are.
type TakeColumns<'a> =
    &'a mut dyn FnMut(Vec<(usize, ArrayRef)>, &Contents) -> io::Result<ControlFlow<()>>;

impl Editor<'_> {
    fn geometry(&self) -> usize {
        self.edit.new.source_columns()[0]
    }

    fn old_root(&self, name: &str) -> Option<usize> {
        self.file.footer.schema().index_of(name).ok()
    }

    fn old_leaves(&self, name: &str) -> Vec<usize> {
        self.file.leaves_of(self.old_root(name).as_slice())
    }

    /// That which the index was given.
    fn compression(&self) -> Compression {
        let (leaves, group) =
            (self.old_leaves(&self.columns[self.geometry()].name), self.file.row_groups().first());
        group
            .zip(leaves.first())
            .map_or(Compression::UNCOMPRESSED, |(it, &leaf)| it.column(leaf).compression())
    }

    /// They decide the encodings.
    fn first_rows(&self, group: usize) -> io::Result<Vec<ArrayRef>> {
        let (all, mut first) = (Vec::from_iter(0..self.columns.len()), Vec::new());
        self.read((group, 0), &all, None, &mut |columns, _| {
            first = columns.into_iter().map(|it| it.1).collect();
            Ok(ControlFlow::Break(()))
        })?;
        Ok(first)
    }

    /// The leaves of the old file that hold the column at `root`, if they can stay as they are.
    fn unchanged_leaves(&self, group: &RowGroup, root: usize) -> Option<Vec<usize>> {
        let Edit { old, new, erased, .. } = self.edit;
        let name = match new.fields().get(root) {
            Some(field) => Some(field.name()).filter(|&it| {
                !erased.0.contains_key(it)
                    && old.fields().find(it).is_some_and(|it| are_stored_alike(it.1, field))
            }),
            None => new.covering.as_ref().filter(|_| old.covering == new.covering),
        };
        let (leaves, stored) = (self.old_leaves(name?), self.file.footer.parquet_schema());
        let end = group.first_leaves.get(root + 1).copied().unwrap_or(group.leaves.num_columns());
        let wanted = group.leaves.columns()[group.first_leaves[root]..end].iter().cloned();
        wanted.eq(leaves.iter().map(|&it| stored.column(it))).then_some(leaves)
    }

    /// From the old row group with this number, which starts at this row.
    fn fill(
        &self,
        group: &mut RowGroup,
        old: (usize, u64),
        kept: Option<&BooleanBuffer>,
    ) -> io::Result<()> {
        let unchanged = Vec::from_iter(
            (0..=self.columns.len())
                .map(|root| self.unchanged_leaves(group, root).filter(|_| kept.is_none())),
        );
        self.file.expect(
            &Vec::from_iter(unchanged.iter().flatten().flatten().copied()),
            &GroupRows::all(old.0..old.0 + 1),
        );
        for (root, leaves) in unchanged.iter().enumerate() {
            for (new, &leaf) in (group.first_leaves[root]..).zip(leaves.iter().flatten()) {
                group
                    .copies
                    .insert(new, CopiedChunk::read(&self.file, old.0, leaf).map_err(refusal)?);
            }
        }
        // The file's metadata describes its geometries, so those are always read.
        let read = Vec::from_iter(
            (0..self.columns.len()).filter(|&it| unchanged[it].is_none() || it == self.geometry()),
        );
        self.read(old, &read, kept, &mut |columns, contents| {
            group.contents.absorb(contents);
            for (root, column) in columns.iter().filter(|it| unchanged[it.0].is_none()) {
                group.write(*root, column).map_err(as_io)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn read(
        &self,
        (group, start): (usize, u64),
        wanted: &[usize],
        kept: Option<&BooleanBuffer>,
        take: TakeColumns,
    ) -> io::Result<()> {
        let file = &self.file;
        let mut roots =
            Vec::from_iter(wanted.iter().filter_map(|&it| self.old_root(&self.columns[it].name)));
        roots.sort_unstable();
        let suppliers =
            wanted.iter().map(|&it| Ok((it, Supplier::of(file, &roots, &self.columns[it])?)));
        let (suppliers, leaves) =
            (suppliers.collect::<Result<Vec<_>>>().map_err(refusal)?, file.leaves_of(&roots));
        let row_size = file.row_size(&file.row_groups()[group], &leaves).map_err(refusal)?;
        let reader = (file.reader().with_row_groups(vec![group]))
            .with_projection(ProjectionMask::roots(file.footer.parquet_schema(), roots))
            .with_batch_size(batch_rows(row_size as usize));
        let (mut batches, mut done) = (file.call(|| reader.build()).map_err(refusal)?, 0);
        file.expect(&leaves, &GroupRows::all(group..group + 1));
        while let Some(batch) = file.call(|| batches.next().transpose()).map_err(refusal)? {
            let (count, mut contents) = (batch.num_rows(), Contents::new());
            let rows = RowNumbers::Places(start + done as u64..start + (done + count) as u64);
            let kept = kept.map(|it| it.slice(done, count));
            let columns = self
                .new_columns(&batch, &rows, &suppliers, kept, &mut contents)
                .map_err(refusal)?;
            if take(columns, &contents)?.is_break() {
                break;
            }
            done += count;
        }
        Ok(())
    }

    fn new_columns(
        &self,
        batch: &RecordBatch,
        rows: &RowNumbers,
        suppliers: &[(usize, Supplier)],
        kept: Option<BooleanBuffer>,
        contents: &mut Contents,
    ) -> Result<Vec<(usize, ArrayRef)>> {
        let (file, path) = (&self.file, &*self.file.path);
        let kept = kept.filter(|it| it.count_set_bits() < it.len());
        let filter =
            kept.map(|it| FilterBuilder::new(&BooleanArray::new(it, None)).optimize().build());
        let column = |(root, supplier): &(usize, Supplier)| {
            let own = supplier.column(file, batch, rows)?;
            let whole = self.columns[*root]
                .conform(own, batch.num_rows(), path, &|row| rows.place(path, row))?;
            Ok((
                *root,
                filter.as_ref().map_or(Ok(whole.clone()), |it| file.call(|| it.filter(&whole)))?,
            ))
        };
        let mut columns = suppliers.iter().map(column).collect::<Result<Vec<_>>>()?;
        let geometries = columns.iter().find(|it| it.0 == self.geometry());
        let geometries =
            geometries.ok_or_else(|| Error::Bug("an edit has read no geometry".into()))?;
        let boxes =
            file.call(|| covering::compute(&geometries.1, &self.edit.new.primary, contents))?;
        columns.push((self.columns.len(), boxes));
        Ok(columns)
    }
}
