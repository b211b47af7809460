//! Turns the records that a mapper reads into those of the columns that `--select` asks for.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, NullArray};
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::Projection;
use gridwright_tables::results::records::Records;
use gridwright_tables::rows::from_text::RowMaker;
use gridwright_tables::rows::record::RowRecord;
use gridwright_tables::rows::schema::TableSchema;
use gridwright_tables::rows::selected::{SelectedRecords, as_skipped};
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use crate::matching::Reread;
use crate::result::plan::{GatheredInput, LeftOut, ResultPlan};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selection {
    /// That which the input is read with.
    pub(crate) input: Schema,
    pub(crate) projection: Projection,
    pub(crate) result: ResultPlan,
    /// That of the records which come of it.
    pub(crate) table: Arc<TableSchema>,
    /// For each of that table's columns, its place in the result, unless it is null.
    pub(crate) order: Vec<Option<usize>>,
}

impl Selection {
    pub(crate) fn input_form(&self) -> RecordForm {
        self.projection.form(&self.input)
    }
}

/// Gathers what one read of a source gives, until it is flushed.
pub(crate) struct Selecting<'a> {
    selection: &'a Selection,
    form: RecordForm,
    records: Records,
    boxes: Vec<Option<Rect>>,
    sink: &'a mut dyn BatchSink,
}

impl<'a> Selecting<'a> {
    /// The `sink` takes records of that form.
    pub fn new(selection: &'a Selection, form: RecordForm, sink: &'a mut dyn BatchSink) -> Self {
        Self { selection, form, records: Records::default(), boxes: Vec::new(), sink }
    }

    /// The geometries as the source has reprojected them. For text, that takes the `maker`.
    fn reprojected(&self, name: &str, mut maker: Option<&mut RowMaker>) -> Result<ArrayRef> {
        let mut column = BinaryBuilder::new();
        for (at, bounds) in self.boxes.iter().enumerate() {
            let record = self.records.bytes.get(at);
            let row = maker
                .as_mut()
                .map_or_else(|| RowRecord::read(record), |it| it.row(record, bounds.as_ref()));
            column.append_option(
                row.map_err(|cause| {
                    Error::input(name, format!("{cause}, in {:?}", excerpt(record)))
                })?
                .wkb,
            );
        }
        Ok(Arc::new(column.finish()))
    }

    pub fn flush(self, reread: Reread, maker: Option<&mut RowMaker>) -> Result<()> {
        let (Selection { input, projection, result, table, order }, name) =
            (self.selection, reread.name);
        if self.records.is_empty() {
            return Ok(());
        }
        let mut columns = Decoder::new(name, input, projection)?.decode_all(&self.records)?;
        if let Some(place) = projection
            .columns
            .iter()
            .position(|&it| it == projection.geometry_column())
            .filter(|_| projection.is_reprojected)
        {
            columns[place] = self.reprojected(name, maker)?;
        }
        let batch = result.batch_of_one(
            &columns,
            self.boxes.len(),
            &[GatheredInput { reread, projection }],
            &LeftOut::default(),
        )?;
        let nulls: ArrayRef = Arc::new(NullArray::new(batch.num_rows()));
        let columns = Vec::from_iter(
            order.iter().map(|place| place.map_or(&nulls, |at| batch.column(at)).clone()),
        );
        SelectedRecords::new(table.clone(), self.form)?.write(
            name,
            &columns,
            &self.boxes,
            self.sink,
        )
    }
}

impl BatchSink for Selecting<'_> {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.records.begin_columns(columns);
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        for (bounds, record) in batch.records() {
            self.records.push(record, true);
            self.boxes.push(Some(*bounds));
        }
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        match (reason, &self.selection.input) {
            (SetAside::Malformed, Schema::Table(_)) if self.form == RecordForm::Row => {
                self.sink.set_aside(record, reason)
            }
            (SetAside::Malformed, input) => {
                self.sink.set_aside(&as_skipped(input.cause_of_skipped(record), record), reason)
            }
            (SetAside::NoGeometry, _) => {
                self.records.push(record, true);
                self.boxes.push(None);
                Ok(())
            }
        }
    }

    fn filter_out(&mut self, count: u64) {
        self.sink.filter_out(count);
    }
}
