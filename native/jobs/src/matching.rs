//! Records that are tested in another CRS than their own. Only their geometries and boxes are
//! reprojected, and the records stay as they are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_crs::reprojection::{Edges, Reprojection};
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::box_tree::BoxTree;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_records::batch::EachRecord;
use gridwright_records::record_reader::RecordReader;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::parallel::lock;
use gridwright_runtime::remedy::remedy_for;
use gridwright_storage::store::Store;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::row_filter::RowFilter;
use serde::{Deserialize, Serialize};

/// Adds a record's geometry in the transformer's CRS, and gives its box there. It adds nothing for
/// one that can meet nothing in that CRS. Without a `reader`, the record is its box.
#[inline]
pub(crate) fn add_reprojected(
    transformer: &mut Transformer,
    reader: Option<&(dyn RecordReader + 'static)>,
    (bounds, record): (&Rect, &[u8]),
    list: &mut GeometryList,
) -> Result<Option<Rect>, Malformed> {
    if let Some(Ok(point)) = bounds.as_point().map(|it| transformer.point(it).map(Rect::at)) {
        list.push_box(&point);
        return Ok(Some(point));
    }
    let own =
        reader.map_or_else(|| Ok(Geometry::of_bounds(bounds)), |it| it.geometry(record, bounds))?;
    Ok(transformer.for_matching(&own)?.map(|moved| {
        list.push_geometry(&moved);
        list.get(list.len() - 1).bounds
    }))
}

/// An input whose records have been read, and are reprojected afterwards.
pub(crate) struct Reread<'a> {
    pub store: &'a Store,
    /// What messages call it.
    pub name: &'a str,
    pub splits: &'a [Split],
    pub options: ReadOptions<'a>,
}

impl Reread<'_> {
    /// The error that a source has with this filter, if it has one.
    #[cold]
    pub fn first_error(&self, filter: &Arc<RowFilter>) -> Option<Error> {
        let read = |split: &Split| {
            let options = ReadOptions {
                window: split.window,
                form: RecordForm::Geometry,
                filter: Some(filter),
                ..self.options
            };
            let mut source = split.open(self.store, options)?;
            while source.read(&mut EachRecord(|_: &[u8]| Ok(())))?.is_some() {}
            Ok(())
        };
        self.splits.iter().try_for_each(read).err()
    }

    /// The error for the record in `bounds` that could not be reprojected. Only a source knows lines
    /// and rows, so one reads the records at that place again, and reprojects them itself.
    #[cold]
    pub fn refusal(&self, reprojection: &Reprojection, bounds: &Rect, cause: Malformed) -> Error {
        let read = |split: &Split| {
            let mut split = Split { window: Some(*bounds), ..split.clone() };
            split.file.crs.reprojection = Some(reprojection.clone());
            let options =
                ReadOptions { window: split.window, form: RecordForm::Row, ..self.options };
            let mut source = split.open(self.store, options)?;
            while source.read(&mut EachRecord(|_: &[u8]| Ok(())))?.is_some() {}
            Ok(())
        };
        self.splits.iter().try_for_each(read).err().unwrap_or_else(|| {
            let place = excerpt(bounds.to_string().as_bytes());
            Error::input(
                self.name,
                message![
                    format!("{cause}, in the record whose box is {place}. "),
                    remedy_for(cause)
                ],
            )
        })
    }
}

/// The CRS that an input's records are tested in: their own, or the one that a reprojection gives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Matching {
    pub reprojection: Option<Reprojection>,
    /// The boxes of an index's files in that CRS, by their own.
    #[serde(skip)]
    known_boxes: Arc<Mutex<HashMap<[u64; 4], Rect>>>,
}

impl Matching {
    pub fn new(reprojection: Option<Reprojection>) -> Self {
        Self { reprojection, known_boxes: Arc::default() }
    }

    pub fn is_reprojected(&self) -> bool {
        self.reprojection.is_some()
    }

    pub fn transformer(&self) -> Result<Option<Transformer>> {
        self.reprojection.as_ref().map(Transformer::new).transpose()
    }

    /// Whether a record stays within the image of its box. An edge that is straight again in the
    /// new CRS does not, so only whole files can then be passed over.
    pub fn keeps_boxes(&self) -> bool {
        self.reprojection.as_ref().is_none_or(|it| it.edges == Edges::Followed)
    }

    /// A box that holds the records of a file, whose own box this is.
    pub fn box_of_file(&self, own: &Rect) -> Result<Rect> {
        const STEPS: u8 = 16;
        let Some(reprojection) = &self.reprojection else { return Ok(*own) };
        if let Some(known) = lock(&self.known_boxes).get(&own.bits()) {
            return Ok(*known);
        }
        let moved = Transformer::new(reprojection)?.enclosing(own, STEPS);
        lock(&self.known_boxes).insert(own.bits(), moved);
        Ok(moved)
    }

    /// Windows in the index's own CRS, which have every record that meets one of these.
    pub fn own_windows(&self, index: &Snapshot, windows: Vec<Rect>) -> Result<Vec<Rect>> {
        let Some(transformer) = self.transformer()? else { return Ok(windows) };
        if !self.keeps_boxes() || index.has_gap_in(None) {
            return Ok(vec![Rect::FINITE]);
        }
        let is_wanted = |moved: &Rect| windows.iter().any(|it| it.meets(moved));
        let mut all = Rect::EMPTY;
        for file in index.regions.iter().map(|it| it.closed().intersection(&Rect::FINITE)) {
            let moved = self.box_of_file(&file)?;
            if is_wanted(&moved) && !all.holds(&file) {
                let is_whole = windows.iter().any(|it| it.holds(&moved));
                all = all.union(&if is_whole {
                    file
                } else {
                    narrowed(&transformer, file, &is_wanted)
                });
            }
        }
        Ok(Vec::from_iter(Some(all).filter(|it| !it.is_empty())))
    }

    /// At least the records within `distance` of a box in the tree, each once.
    pub fn splits_near(
        &self,
        index: &Snapshot,
        tree: &BoxTree,
        metric: Metric,
        distance: f64,
    ) -> Result<Vec<(Rect, Split)>> {
        if tree.bounds().is_empty() {
            return Ok(Vec::new());
        }
        let (windows, mut near) =
            (self.own_windows(index, metric.windows(&tree.bounds(), distance))?, Vec::new());
        for (own, split) in index.splits_meeting(&windows, &[])? {
            let windows = metric.windows(&self.box_of_file(&own)?, distance);
            // The file that reports a replica need not be near what the record is near.
            if index.has_replicas() || windows.iter().any(|it| tree.any(it, |_| true)) {
                near.push((own, split));
            }
        }
        Ok(near)
    }
}

/// The part of a box whose image may be wanted. It drops the tiles that cannot be, and tiles what is
/// left again for as long as that shrinks.
fn narrowed(
    transformer: &Transformer,
    mut bounds: Rect,
    is_wanted: &dyn Fn(&Rect) -> bool,
) -> Rect {
    const TILES: u8 = 8;
    const STEPS: u8 = 4;
    const MOST_ROUNDS: usize = 10;
    for _ in 0..MOST_ROUNDS {
        let edge = |axis: usize, at: u8| match bounds.span(axis) {
            (_, high) if at == TILES => high,
            (low, high) => low + (high - low) * f64::from(at) / f64::from(TILES),
        };
        let tile = |at: u8| {
            let (column, row) = (at % TILES, at / TILES);
            Rect::new(edge(0, column), edge(1, row), edge(0, column + 1), edge(1, row + 1))
        };
        if !bounds.margin().is_finite() {
            break;
        }
        let tiles =
            (0..TILES * TILES).map(tile).filter(|it| is_wanted(&transformer.enclosing(it, STEPS)));
        let Some(smaller) = Rect::around(tiles) else { return Rect::EMPTY };
        if smaller.margin() > 0.7 * std::mem::replace(&mut bounds, smaller).margin() {
            break;
        }
    }
    bounds
}
