//! Reprojects the records that a table's source makes.

use gridwright_crs::transformer::Transformer;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_text::reprojected_line::LineReprojector;

use super::record::RowRecord;
use super::schema::{GeometryColumn, TableSchema};

enum Records {
    Lines(Box<LineReprojector>),
    /// It has what the column is afterwards, and room for one geometry.
    Rows(Box<Transformer>, GeometryColumn, Vec<u8>),
}

pub(crate) struct Reprojector {
    records: Records,
    new_record: Vec<u8>,
}

impl Reprojector {
    pub fn new(transformer: Transformer, schema: &TableSchema, is_text: bool) -> Self {
        let records = match is_text {
            true => Records::Lines(LineReprojector::new(&schema.as_layout(), transformer).into()),
            false => Records::Rows(transformer.into(), schema.primary.clone(), Vec::new()),
        };
        Self { records, new_record: Vec::new() }
    }

    /// Replaces the record from `start` on, whose box is `bounds`, and gives the new box.
    pub fn replace_last(
        &mut self,
        bytes: &mut Vec<u8>,
        start: usize,
        bounds: &Rect,
    ) -> Result<Rect, Malformed> {
        self.new_record.clear();
        let moved = match &mut self.records {
            Records::Lines(lines) => lines.write(&bytes[start..], bounds, &mut self.new_record)?,
            Records::Rows(transformer, column, wkb) => {
                let row = RowRecord::read(&bytes[start..])?;
                wkb.clear();
                transformer.write_wkb(row.wkb.unwrap_or_default(), wkb)?;
                RowRecord { wkb: Some(wkb), ..row }.write(&mut self.new_record);
                column.bounds_of(wkb)?.ok_or(Malformed::Untransformable)?
            }
        };
        bytes.truncate(start);
        bytes.extend_from_slice(&self.new_record);
        Ok(moved)
    }
}
