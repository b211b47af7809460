//! How a query reads a split, and finds the geometries of its records.

use std::sync::Arc;

use gridwright_catalog::split::Split;
use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::{FlatGeometry, GeometryList};
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::SetAside;
use gridwright_records::policy::RecordPolicy;
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::{EscapeCheck, RecordForm, Source};
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::schema::Schema;
use serde::{Deserialize, Serialize};

use crate::matching::{Matching, Reread, add_reprojected};
use crate::measure::check_measurable;

/// How the records are read for one query.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// `None` if every record is wanted as it is, so that nothing needs parsing.
    pub schema: Option<Schema>,
    pub form: RecordForm,
    pub by_boxes: bool,
    pub policy: RecordPolicy,
    pub escape_check: EscapeCheck,
    /// In a cell of an index, a record without a geometry is damage.
    pub is_of_index: bool,
    /// Whether a record that cannot be reprojected is left out, even in an index.
    pub skips_bad: bool,
    pub matching: Matching,
    pub filter: Option<Arc<RowFilter>>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions<'_> {
        let Self { form, policy, escape_check, .. } = *self;
        ReadOptions {
            schema: self.schema.as_ref(),
            form,
            policy,
            escape_check,
            filter: self.filter.as_ref(),
            ..ReadOptions::UNPARSED
        }
    }

    pub fn open(
        self: &Arc<Self>,
        store: &Store,
        split: &Split,
    ) -> Result<(Box<dyn Source>, Geometries)> {
        let reader =
            self.schema.as_ref().filter(|_| !self.by_boxes).map(|schema| match self.form {
                RecordForm::Csv | RecordForm::Line => schema.line_reader(),
                RecordForm::Row | RecordForm::Geometry | RecordForm::Numbered => schema.reader(),
            });
        let geometries = Geometries {
            store: store.clone(),
            split: split.clone(),
            reading: self.clone(),
            reader: reader.filter(|reader| !reader.box_is_exact()),
            transformer: self.matching.transformer()?,
            list: GeometryList::default(),
            malformed: 0,
        };
        Ok((split.open(store, ReadOptions { window: split.window, ..self.options() })?, geometries))
    }
}

/// Gives the geometries of one split's records, in the CRS that they are tested in.
pub(crate) struct Geometries {
    pub store: Store,
    split: Split,
    reading: Arc<Reading>,
    /// `None` if a record is its box.
    reader: Option<Box<dyn RecordReader>>,
    transformer: Option<Transformer>,
    list: GeometryList,
    /// How many records have been left out.
    pub malformed: u64,
}

impl Geometries {
    /// The box that a record has in that CRS; `None` if it is left out. The other calls come after
    /// this one, and take that box.
    #[inline]
    pub fn place(&mut self, bounds: &Rect, record: &[u8]) -> Result<Option<Rect>> {
        let Some(transformer) = &mut self.transformer else { return Ok(Some(*bounds)) };
        self.list.clear();
        add_reprojected(transformer, self.reader.as_deref(), (bounds, record), &mut self.list)
            .or_else(|cause| {
                let reprojection = self.reading.matching.reprojection.clone();
                reprojection.map_or(Ok(()), |it| self.leave_out(&it, bounds, cause)).map(|()| None)
            })
    }

    /// For a record that cannot be reprojected. It fails unless bad records are skipped.
    #[cold]
    pub fn leave_out(
        &mut self,
        reprojection: &Reprojection,
        bounds: &Rect,
        cause: Malformed,
    ) -> Result<()> {
        let Self { store, split, reading, malformed, .. } = self;
        if reading.skips_bad && cause.can_be_skipped() {
            *malformed += 1;
            return Ok(());
        }
        let (name, splits) = (&split.file.path, std::slice::from_ref(split));
        Err(Reread { store, name, splits, options: reading.options() }.refusal(
            reprojection,
            bounds,
            cause,
        ))
    }

    pub fn of(&mut self, record: &[u8], bounds: &Rect) -> Result<FlatGeometry<'_>> {
        if self.transformer.is_none() {
            self.list.clear();
            match &self.reader {
                Some(reader) => reader
                    .add_geometry(record, bounds, &mut self.list)
                    .map_err(|cause| self.unreadable(record, cause))?,
                None => self.list.push_box(bounds),
            }
        }
        Ok(self.list.get(0))
    }

    #[inline]
    pub fn meets_window(&mut self, bounds: &Rect, record: &[u8], window: &Rect) -> Result<bool> {
        if !window.meets(bounds) || self.reader.is_none() || window.holds(bounds) {
            return Ok(window.meets(bounds));
        }
        self.of(record, bounds)?;
        // The whole window may be endless.
        self.list.push_box(&window.intersection(bounds));
        Ok(self.list.get(0).intersects(&self.list.get(1)))
    }

    /// `None` if it is more than `limit`.
    pub fn distance(
        &mut self,
        bounds: &Rect,
        record: &[u8],
        metric: Metric,
        point: [f64; 2],
        limit: f64,
    ) -> Result<Option<f64>> {
        check_measurable(metric, &self.split.file.path, bounds)?;
        if metric.gap(bounds, &Rect::at(point)) > limit {
            return Ok(None);
        }
        Ok(metric.distance(&self.of(record, bounds)?, &FlatGeometry::point(point), limit))
    }

    fn unreadable(&self, record: &[u8], problem: impl std::fmt::Display) -> Error {
        let remedy = if self.reading.is_of_index { "; run `gridwright verify`" } else { "" };
        Error::damaged(
            &self.split.file.path,
            format!("{problem}, in {:?}{remedy}", excerpt(record)),
        )
    }

    /// What an index has set aside was counted when it was built.
    pub fn note_set_aside(&mut self, reason: SetAside) {
        self.malformed += u64::from(reason == SetAside::Malformed && !self.reading.is_of_index);
    }

    /// Fails if the record, which has no geometry, is in a cell.
    pub fn check_may_be_unplaced(&self, record: &[u8]) -> Result<()> {
        if self.reading.is_of_index {
            Err(self.unreadable(record, "a record in a cell has no geometry"))
        } else {
            Ok(())
        }
    }
}
