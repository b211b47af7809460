//! Holds a file's columns, covering and metadata to its records.

use gridwright_geometry::rect::Rect;
use gridwright_records::file_split::FileSplit;
use gridwright_records::record_reader::RecordChecker;
use gridwright_runtime::error::{Error, Result};
use gridwright_storage::reader::Reader;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::metadata::PageIndexPolicy;

use super::file::{GroupRows, ParquetFile};

use super::prune::{boxes, covering_leaves};
use crate::rows::schema::TableSchema;

pub(crate) struct CoveringChecker {
    file: ParquetFile,
    batches: ParquetRecordBatchReader,
    boxes: std::vec::IntoIter<Option<Rect>>,
    /// The `bbox` in its metadata.
    declared: Option<Rect>,
}

impl CoveringChecker {
    pub fn open(file: Reader, split: &FileSplit, schema: &TableSchema) -> Result<Self> {
        let damaged = |problem: String| Error::damaged(&split.path, problem);
        let file = ParquetFile::open(file, &split.path, split.end, PageIndexPolicy::Optional)?;
        if let Some(difference) = file.stored_table()?.difference(schema) {
            return Err(damaged(format!("it differs from the index's manifest: {difference}")));
        }
        let leaves =
            covering_leaves(&file, schema).ok_or_else(|| damaged("it has no covering".into()))?;
        let mask = ProjectionMask::leaves(file.footer.parquet_schema(), leaves);
        let bbox = file.declared(None)?.description["bbox"].clone();
        file.expect(&leaves, &GroupRows::all(0..file.row_groups().len()));
        Ok(Self {
            batches: file.call(|| file.reader().with_projection(mask).build())?,
            file,
            boxes: Vec::new().into_iter(),
            declared: serde_json::from_value::<[f64; 4]>(bbox).ok().map(Rect::from),
        })
    }
}

impl RecordChecker for CoveringChecker {
    fn check(&mut self, _: usize, bounds: &Rect) -> Result<(), &'static str> {
        const UNREADABLE: &str = "has no readable box in the covering";
        if self.boxes.len() == 0 {
            let batch = self
                .file
                .call(|| self.batches.next().transpose())
                .ok()
                .flatten()
                .ok_or(UNREADABLE)?;
            self.boxes = boxes(&batch).ok_or(UNREADABLE)?.collect::<Vec<_>>().into_iter();
        }
        if self.boxes.next().flatten() != Some(*bounds) {
            return Err("has another box in the covering");
        }
        let is_inside = self.declared.is_some_and(|it| it.half_open().holds(bounds));
        if is_inside { Ok(()) } else { Err("lies outside the bbox of the file's metadata") }
    }

    fn records(&self) -> u64 {
        self.file.footer.metadata().file_metadata().num_rows() as u64
    }
}
