//! A writer's cells, by id and by box. A slot's position is that of its bin.

use std::collections::HashMap;

use gridwright_catalog::commit::fragment::TaskFile;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::cell::MAX_CELLS;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::block::Destination;
use gridwright_runtime::error::{Error, Result};

use crate::output::bins::Bins;

struct Slot {
    destination: Destination,
    /// `None` for a slot that is only a name.
    region: Option<Region>,
    /// That of a cell which a write added.
    added_region: Option<Region>,
}

/// The plan's cells, then the records that are set aside, then the cells that writes have added.
pub(crate) struct Slots {
    slots: Vec<Slot>,
    planned: usize,
    sindex: Sindex,
    is_kind_chosen: bool,
    by_id: HashMap<u32, usize>,
    by_region: HashMap<[u64; 4], usize>,
    /// Keyed writes mostly come cell by cell.
    latest: usize,
    highest_id: u32,
}

impl Slots {
    pub fn new(partitioning: &Partitioning, is_kind_chosen: bool) -> Self {
        let Partitioning { sindex, cells, .. } = partitioning;
        let mut open = partitioning.open_regions().into_iter();
        let slot = |destination| Slot { destination, region: open.next(), added_region: None };
        let by_id: HashMap<_, _> =
            cells.iter().enumerate().map(|(at, cell)| (cell.id, at)).collect();
        Self {
            slots: Bins::destinations(partitioning).map(slot).collect(),
            planned: cells.len(),
            sindex: *sindex,
            is_kind_chosen,
            by_region: cells
                .iter()
                .enumerate()
                .map(|(at, cell)| (cell.bounds.bits(), at))
                .collect(),
            latest: 0,
            // Id 1 stays free for the records that are routed when there are no cells.
            highest_id: by_id.keys().copied().max().unwrap_or(1),
            by_id,
        }
    }

    /// The slot for a position that the router gave.
    #[inline]
    pub fn routed(&mut self, position: u32, bins: &mut Bins) -> Result<usize> {
        if self.sindex != Sindex::Heap && self.planned > 0 {
            return Ok(position as usize);
        }
        self.find(1).map_or_else(|| self.add(1, None, bins), Ok)
    }

    #[inline]
    fn find(&mut self, id: u32) -> Option<usize> {
        if self.slots[self.latest].destination != Destination::Cell(id) {
            self.latest = *self.by_id.get(&id)?;
        }
        Some(self.latest)
    }

    #[inline]
    pub fn by_id(&mut self, id: u32, bins: &mut Bins) -> Result<usize> {
        // With no cells and no replicas, an id is only a name for a file.
        let is_free =
            self.planned == 0 && !self.sindex.replicates() && (1..=i32::MAX as u32).contains(&id);
        match self.find(id) {
            Some(at) => Ok(at),
            None if is_free => self.add(id, None, bins),
            None => Err(Error::UnknownCell(id.into())),
        }
    }

    pub fn by_region(&mut self, edges: Rect, bins: &mut Bins) -> Result<usize> {
        let region = Region::from_edges(edges);
        if let Some(&at) = self.by_region.get(&edges.bits()) {
            return Ok(at);
        }
        if !region.is_finite_with_area() {
            return Err(Error::usage(format!(
                "a region needs finite edges with x1 < x2 and y1 < y2, not {edges}"
            )));
        }
        let at = self.add(self.highest_id + 1, Some(region), bins)?;
        self.by_region.insert(edges.bits(), at);
        Ok(at)
    }

    fn add(&mut self, id: u32, region: Option<Region>, bins: &mut Bins) -> Result<usize> {
        if self.slots.len() > MAX_CELLS {
            return Err(Error::usage(format!("the writes name more than {MAX_CELLS} cells")));
        }
        self.slots.push(Slot { destination: Destination::Cell(id), region, added_region: region });
        self.highest_id = self.highest_id.max(id);
        self.by_id.insert(id, self.slots.len() - 1);
        Ok(bins.add(Destination::Cell(id)))
    }

    /// Checks that a query could find the shape in this slot, and says whether it is a replica there.
    #[inline]
    pub fn admit(&self, at: usize, shape: &Rect) -> Result<bool> {
        let Slot { destination, region, .. } = &self.slots[at];
        match region.as_ref().filter(|_| self.sindex.replicates()) {
            None => Ok(false),
            Some(region) if region.touches(shape) => {
                Ok(!region.holds(&Rect::point(shape.x1, shape.y1)))
            }
            Some(_) => Err(Error::OutsideCell { cell: (*destination).into(), shape: *shape }),
        }
    }

    /// The id of the slot's cell, if the plan has that and must have the shape in further cells.
    #[inline]
    pub fn planned_cell_left_by(&self, at: usize, shape: &Rect) -> Result<Option<u32>> {
        let is_crossed = |region: &Region| !region.holds(shape) && region.touches(shape);
        if self.is_kind_chosen && !self.sindex.replicates()
            || !self.slots[at].region.as_ref().is_some_and(is_crossed)
        {
            return Ok(None);
        }
        if !self.is_kind_chosen {
            return Err(Error::usage(format!(
                "the shape at {shape} reaches beyond cell {}, and sindex is not set. Set it to grid if you \
                 write such a shape to every cell that it touches, or to str if to one",
                self.id_at(at)
            )));
        }
        Ok((at < self.planned).then(|| self.id_at(at)))
    }

    pub fn id_at(&self, at: usize) -> u32 {
        self.slots[at].destination.into()
    }

    pub fn mark_regions(&self, files: &mut [TaskFile]) {
        for file in files {
            let at = file.destination.cell().and_then(|id| self.by_id.get(&id));
            file.region = at.and_then(|&at| self.slots[at].added_region);
        }
    }
}
