//! Reads and checks single records, whatever their format.

use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Parsed;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_runtime::error::Result;

/// Reads single records.
pub trait RecordReader: Send + Sync {
    fn bounds(&self, record: &[u8]) -> Parsed;

    /// Whether a record's box is its whole geometry.
    fn box_is_exact(&self) -> bool;

    /// Reports the vertices of a record that is more than its box.
    fn trace_into(&self, record: &[u8], list: &mut GeometryList) -> Result<(), Malformed>;

    /// All of such a record's geometry, with edges that are straight.
    fn whole_geometry(&self, record: &[u8]) -> Result<Geometry, Malformed>;
}

/// Reads records whose edges are great circles.
pub struct Spherical(pub Box<dyn RecordReader>);

impl RecordReader for Spherical {
    fn bounds(&self, record: &[u8]) -> Parsed {
        match self.0.bounds(record)? {
            Some(bounds) if bounds.as_point().is_none() => {
                self.0.whole_geometry(record)?.spherical_bounds()
            }
            point => Ok(point),
        }
    }

    fn box_is_exact(&self) -> bool {
        false
    }

    fn trace_into(&self, record: &[u8], list: &mut GeometryList) -> Result<(), Malformed> {
        self.whole_geometry(record).map(|geometry| geometry.trace_flat(list))
    }

    fn whole_geometry(&self, record: &[u8]) -> Result<Geometry, Malformed> {
        self.0.whole_geometry(record)?.along_great_circles()
    }
}

impl dyn RecordReader {
    /// That of a record whose box is known.
    pub fn geometry(&self, record: &[u8], bounds: &Rect) -> Result<Geometry, Malformed> {
        if self.box_is_exact() {
            Ok(Geometry::of_bounds(bounds))
        } else {
            self.whole_geometry(record)
        }
    }

    /// Adds the geometry of a record whose box is known.
    #[inline]
    pub fn add_geometry(
        &self,
        record: &[u8],
        bounds: &Rect,
        list: &mut GeometryList,
    ) -> Result<(), Malformed> {
        if bounds.as_point().is_some() || bounds.is_empty() || self.box_is_exact() {
            list.push_box(bounds);
            return Ok(());
        }
        list.push(|list| self.trace_into(record, list))
    }
}

/// Holds a file's records to what the rest of the file says about them.
pub trait RecordChecker {
    /// Takes the next record's size and box, and says what is wrong with it.
    fn check(&mut self, size: usize, bounds: &Rect) -> Result<(), &'static str>;

    /// How many records the file says that it has.
    fn records(&self) -> u64;
}
