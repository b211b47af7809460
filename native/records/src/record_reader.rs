//! Reads and checks single records, whatever their format.

use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Parsed;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;

/// Reads single records.
pub trait RecordReader: Send + Sync {
    fn bounds(&self, record: &[u8]) -> Parsed;

    /// Whether a record's box is its whole geometry.
    fn box_is_exact(&self) -> bool;

    /// Reports the vertices of a record that is more than its box.
    fn trace_into(&self, record: &[u8], list: &mut GeometryList) -> Result<(), Malformed>;
}

impl dyn RecordReader {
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
