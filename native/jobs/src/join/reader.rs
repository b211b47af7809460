//! Reads one side's records, many at a time.

use arrow_array::ArrayRef;
use gridwright_catalog::split::Split;
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::flat::{FlatGeometry, GeometryList};
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::side::Side;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::results::records::Records;

use super::plan::{JoinInput, JoinPlan};
use super::summary::JoinSummary;
use crate::matching::{Reread, add_reprojected};
use crate::measure::check_measurable;
use crate::result::Deliver;
use crate::result::plan::LeftOut;

/// What the threads or the tasks of a join have in common.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub store: &'a Store,
    pub plan: &'a JoinPlan,
    pub deliver: Deliver<'a>,
    pub left_out: &'a LeftOut,
    /// Is called often, and may stop the run.
    pub tick: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Some records of one side.
pub(crate) struct SideRecords<'a> {
    /// What messages call the side.
    name: &'a str,
    reader: Box<dyn RecordReader>,
    /// `Rect::EMPTY` for a record with no geometry.
    pub boxes: Vec<Rect>,
    pub records: Records,
    /// Their geometries, if those are tested in another CRS. The boxes are then in that too.
    reprojected: Option<GeometryList>,
}

impl SideRecords<'_> {
    #[inline]
    pub fn add_geometry(&self, at: usize, list: &mut GeometryList) -> Result<()> {
        if let Some(reprojected) = &self.reprojected {
            list.push_copy(&reprojected.get(at));
            return Ok(());
        }
        let record = self.records.bytes.get(at);
        let added = self.reader.add_geometry(record, &self.boxes[at], list);
        added.map_err(|cause| Error::input(self.name, format!("{cause}, in {:?}", excerpt(record))))
    }

    /// It is built in `scratch`, unless it is a point.
    #[inline(always)]
    pub fn geometry<'b>(
        &self,
        at: usize,
        scratch: &'b mut GeometryList,
    ) -> Result<FlatGeometry<'b>> {
        if let Some(point) = self.boxes[at].as_point() {
            return Ok(FlatGeometry::point(point));
        }
        scratch.clear();
        self.add_geometry(at, scratch).map(|()| scratch.get(0))
    }
}

/// Takes records, and says whether to go on.
pub(crate) type Consume<'a> = &'a mut dyn FnMut(&SideRecords) -> Result<bool>;

pub(crate) struct SideReader<'a> {
    context: Context<'a>,
    side: Side,
    /// The bytes that are gathered before they are consumed.
    limit: usize,
    gathered: SideRecords<'a>,
    transformer: Option<Transformer>,
    /// Of the records that were set aside.
    pub summary: JoinSummary,
}

impl<'a> SideReader<'a> {
    pub fn new(context: Context<'a>, side: Side, limit: usize) -> Self {
        let JoinInput { data, matching, .. } = &context.plan.inputs[side];
        let gathered = SideRecords {
            name: &data.name,
            reader: data.schema.reader(),
            boxes: Vec::new(),
            records: Records::default(),
            reprojected: matching.is_reprojected().then(GeometryList::default),
        };
        Self { context, side, limit, gathered, transformer: None, summary: JoinSummary::default() }
    }

    /// The last records wait for the next split, or for `flush`.
    pub fn read(&mut self, split: &Split, consume: Consume) -> Result<()> {
        let Context { store, plan, tick, .. } = self.context;
        let (side, input) = (self.side, &plan.inputs[self.side]);
        let form = input.projection.form(&input.data.schema);
        let mut source = split.open(store, ReadOptions { form, ..input.data.read_options() })?;
        if self.transformer.is_none() {
            self.transformer = input.matching.transformer()?;
        }
        let mut sink = Gathering { reader: self, split, consume, form, goes_on: true };
        let on_side =
            |error| if let Error::Record { .. } = error { error.on_side(side) } else { error };
        while sink.goes_on && source.read(&mut sink).map_err(on_side)?.is_some() {
            tick()?;
        }
        Ok(())
    }

    pub fn flush(&mut self, consume: Consume) -> Result<bool> {
        let goes_on = self.gathered.boxes.is_empty() || consume(&self.gathered)?;
        self.gathered.boxes.clear();
        self.gathered.records.clear();
        self.gathered.reprojected.iter_mut().for_each(GeometryList::clear);
        Ok(goes_on)
    }
}

struct Gathering<'a, 'b, 'c> {
    reader: &'b mut SideReader<'a>,
    split: &'b Split,
    consume: Consume<'c>,
    form: RecordForm,
    goes_on: bool,
}

impl Gathering<'_, '_, '_> {
    fn take_reprojected(&mut self, batch: Batch) -> Result<()> {
        let SideReader { context, side, gathered, transformer, summary, .. } = &mut *self.reader;
        let SideRecords { reader, boxes, records, reprojected, .. } = gathered;
        let (Some(transformer), Some(list)) = (transformer, reprojected) else { return Ok(()) };
        for (bounds, record) in batch.records() {
            match add_reprojected(transformer, Some(&**reader), (bounds, record), list) {
                Ok(Some(moved)) => {
                    boxes.push(moved);
                    records.push(record, self.form == RecordForm::Row);
                }
                Ok(None) => {}
                Err(cause) if context.plan.skips_bad && cause.can_be_skipped() => {
                    summary.malformed[*side] += 1
                }
                Err(cause) => {
                    let all = context.plan.inputs[*side].data.reread(context.store);
                    let reread = Reread { splits: std::slice::from_ref(self.split), ..all };
                    return Err(reread
                        .refusal(transformer.reprojection(), bounds, cause)
                        .on_side(*side));
                }
            }
        }
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<()> {
        /// Each record is also given a place in an order.
        const PER_RECORD: usize = size_of::<Rect>() + size_of::<u64>();
        let SideRecords { boxes, records, reprojected, .. } = &self.reader.gathered;
        if boxes.len() * PER_RECORD
            + records.size()
            + reprojected.as_ref().map_or(0, GeometryList::bytes)
            >= self.reader.limit
        {
            self.goes_on &= self.reader.flush(self.consume)?;
        }
        Ok(())
    }
}

impl BatchSink for Gathering<'_, '_, '_> {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.reader.gathered.records.begin_columns(columns);
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        if self.reader.transformer.is_some() {
            return self.take_reprojected(batch);
        }
        let SideRecords { name, reader, boxes, records, .. } = &mut self.reader.gathered;
        let (metric, _) = self.reader.context.plan.test.reach();
        batch
            .boxes
            .iter()
            .try_for_each(|bounds| check_measurable(metric, name, bounds))
            .map_err(|it| it.on_side(self.reader.side))?;
        let has_shapes =
            || !reader.box_is_exact() && batch.boxes.iter().any(|it| it.as_point().is_none());
        match (self.form, self.form == RecordForm::Row || has_shapes()) {
            (RecordForm::Geometry, false) => records.skip(batch.boxes.len()),
            (_, keeps_bytes) => batch.records().for_each(|(_, it)| records.push(it, keeps_bytes)),
        }
        boxes.extend_from_slice(batch.boxes);
        self.flush_if_full()
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        let SideReader { context, side, gathered, summary, .. } = &mut *self.reader;
        match reason {
            SetAside::NoGeometry => summary.without_geometry[*side] += 1,
            SetAside::Malformed => summary.malformed[*side] += 1,
        }
        if reason == SetAside::NoGeometry && context.plan.keeps_unmatched_of(*side) {
            gathered.records.push(record, true);
            gathered.boxes.push(Rect::EMPTY);
            gathered.reprojected.iter_mut().for_each(|list| list.push_box(&Rect::EMPTY));
        }
        self.flush_if_full()
    }
}
