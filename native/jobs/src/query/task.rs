//! One task of a query: it reads a split, and tests the records whose boxes are not enough.

use std::sync::Arc;

use arrow_array::ArrayRef;
use gridwright_catalog::split::Split;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::{FlatGeometry, GeometryList};
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::{EscapeCheck, RecordForm, Source};
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::results::records::Records;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Line;
use gridwright_text::record_schema::RecordSchema;
use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::measure::check_measurable;

/// What a record must pass.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RecordTest {
    None,
    /// None, and the records with no geometry are wanted too.
    EvenUnplaced,
    Window(Rect),
    Intersects(Arc<Target>),
    Within(Metric, [f64; 2], f64),
}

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
}

impl Reading {
    pub fn open(&self, store: &Store, split: &Split) -> Result<(Box<dyn Source>, Geometries)> {
        let schema = self.schema.as_ref();
        let reader = schema.filter(|_| !self.by_boxes).map(|schema| match self.form {
            RecordForm::Csv | RecordForm::Line => schema.as_layout().reader(),
            RecordForm::Row | RecordForm::Geometry | RecordForm::Numbered => schema.reader(),
        });
        let Self { form, policy, escape_check, .. } = *self;
        let options = ReadOptions {
            schema,
            form,
            policy,
            escape_check,
            window: split.window,
            refuses_returns: false,
        };
        let geometries = Geometries {
            path: split.file.path.clone(),
            is_of_index: self.is_of_index,
            reader: reader.filter(|reader| !reader.box_is_exact()),
            list: GeometryList::default(),
        };
        Ok((split.open(store, options)?, geometries))
    }
}

/// Gives the geometries of one file's records.
pub(crate) struct Geometries {
    path: String,
    is_of_index: bool,
    /// `None` if a record is its box.
    reader: Option<Box<dyn RecordReader>>,
    list: GeometryList,
}

impl Geometries {
    fn of(&mut self, record: &[u8], bounds: &Rect) -> Result<FlatGeometry<'_>> {
        self.list.clear();
        match &self.reader {
            Some(reader) => reader
                .add_geometry(record, bounds, &mut self.list)
                .map_err(|cause| self.unreadable(record, cause))?,
            None => self.list.push_box(bounds),
        }
        Ok(self.list.get(0))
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
        check_measurable(metric, &self.path, bounds)?;
        if metric.gap(bounds, &Rect::at(point)) > limit {
            return Ok(None);
        }
        Ok(metric.distance(&self.of(record, bounds)?, &FlatGeometry::point(point), limit))
    }

    fn unreadable(&self, record: &[u8], problem: impl std::fmt::Display) -> Error {
        let remedy = if self.is_of_index { "; run `gridwright verify`" } else { "" };
        Error::damaged(&self.path, format!("{problem}, in {:?}{remedy}", excerpt(record)))
    }

    /// Fails if the record, which has no geometry, is in a cell.
    pub fn check_may_be_unplaced(&self, record: &[u8]) -> Result<()> {
        if self.is_of_index {
            Err(self.unreadable(record, "a record in a cell has no geometry"))
        } else {
            Ok(())
        }
    }
}

/// One task's part of a query.
#[derive(Clone, Serialize, Deserialize)]
pub struct ScanTask(pub(crate) Work);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Read(Box<Split>, Arc<Reading>, RecordTest),
    /// The nearest records, which had to be found while planning.
    Give(Vec<Line>),
}

impl ScanTask {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a scan has only plain fields")
    }

    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|cause| Error::damaged("a query's split", cause))
    }

    pub fn splits(&self) -> &[Split] {
        if let Work::Read(split, ..) = &self.0 { std::slice::from_ref(split) } else { &[] }
    }

    pub fn start(&self, store: &Store) -> Result<Scanner> {
        Ok(Scanner(match &self.0 {
            Work::Give(records) => Running::Giving(records.clone()),
            Work::Read(split, reading, test) => {
                let (source, geometries) = reading.open(store, split)?;
                let (store, test) = (store.clone(), test.clone());
                Running::Reading(source, Selection { store, geometries, test, malformed: 0 }.into())
            }
        }))
    }
}

/// Reads a scan's matches.
pub struct Scanner(Running);

enum Running {
    Reading(Box<dyn Source>, Box<Selection>),
    Giving(Vec<Line>),
}

impl Scanner {
    /// Gives some more matches to `each`; false at the end. There may be none, so that a task can
    /// show that it is alive.
    pub fn read(&mut self, each: impl FnMut(&[u8])) -> Result<bool> {
        self.read_into(&mut EachMatch(each))
    }

    pub(crate) fn read_into(&mut self, receiver: &mut impl Receiver) -> Result<bool> {
        match &mut self.0 {
            Running::Reading(source, selection) => {
                Ok(source.read(&mut Matches { selection, receiver })?.is_some())
            }
            Running::Giving(records) => {
                records.iter().for_each(|record| receiver.take(&record.0));
                Ok(!std::mem::take(records).is_empty())
            }
        }
    }

    /// How many records it has left out.
    pub fn malformed(&self) -> u64 {
        if let Running::Reading(_, selection) = &self.0 { selection.malformed } else { 0 }
    }

    /// About what share of the split has been read.
    pub fn progress(&self) -> f32 {
        if let Running::Reading(source, _) = &self.0 { source.progress() } else { 1.0 }
    }
}

struct Selection {
    store: Store,
    geometries: Geometries,
    test: RecordTest,
    malformed: u64,
}

impl Selection {
    #[inline]
    fn passes(&mut self, bounds: &Rect, record: &[u8]) -> Result<bool> {
        let geometries = &mut self.geometries;
        Ok(match &self.test {
            RecordTest::None | RecordTest::EvenUnplaced => true,
            RecordTest::Window(window) if !window.meets(bounds) => false,
            RecordTest::Window(window) if geometries.reader.is_none() || window.holds(bounds) => {
                true
            }
            RecordTest::Window(window) => {
                geometries.of(record, bounds)?;
                // The whole window may be endless.
                geometries.list.push_box(&window.intersection(bounds));
                geometries.list.get(0).intersects(&geometries.list.get(1))
            }
            RecordTest::Intersects(target) => {
                let target = target.load(&self.store)?;
                target.tree.any(bounds, |_| true) && {
                    let own = geometries.of(record, bounds)?;
                    target
                        .tree
                        .any(bounds, |at| own.intersects(&target.geometries.get(at as usize)))
                }
            }
            &RecordTest::Within(metric, point, limit) => {
                geometries.distance(bounds, record, metric, point, limit)?.is_some()
            }
        })
    }
}

/// Takes the matches.
pub(crate) trait Receiver {
    fn take(&mut self, record: &[u8]);

    fn begin_columns(&mut self, _columns: &[ArrayRef]) {}
}

struct EachMatch<F>(F);

impl<F: FnMut(&[u8])> Receiver for EachMatch<F> {
    #[inline]
    fn take(&mut self, record: &[u8]) {
        self.0(record);
    }
}

impl Receiver for Records {
    #[inline]
    fn take(&mut self, record: &[u8]) {
        self.push(record, !self.has_columns());
    }

    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        Records::begin_columns(self, columns);
    }
}

struct Matches<'a, R> {
    selection: &'a mut Selection,
    receiver: &'a mut R,
}

impl<R: Receiver> BatchSink for Matches<'_, R> {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.receiver.begin_columns(columns);
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        for (bounds, record) in batch.records() {
            if self.selection.passes(bounds, record)? {
                self.receiver.take(record);
            }
        }
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        self.selection.malformed += u64::from(reason == SetAside::Malformed);
        if !matches!(self.selection.test, RecordTest::EvenUnplaced) {
            return self.selection.geometries.check_may_be_unplaced(record);
        }
        if reason == SetAside::NoGeometry {
            self.receiver.take(record);
        }
        Ok(())
    }
}
