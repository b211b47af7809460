//! What the column options mean for text.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

use super::Layout;
use super::columns::{Columns, DecimalMark};
use super::separator::SEPARATORS;
use crate::column_options::{AxisOrder, ColumnOptions, RecordShape, Thousands};

impl RecordShape {
    /// The columns that the shape has when no header says otherwise.
    #[doc(hidden)]
    pub fn usual_columns(self) -> Columns {
        match self {
            Self::Point => Columns::Point([0, 1]),
            Self::Rect => Columns::Box([0, 1, 2, 3]),
            Self::Wkt => Columns::Geometry(0),
            Self::Osm => Columns::Geometry(1),
            Self::OsmPoint => Columns::Point([1, 2]),
            Self::Polygon => Columns::Polygon,
            Self::GeoJson => Columns::GeoJson,
        }
    }

    #[doc(hidden)]
    pub fn allows(self, columns: &Columns) -> bool {
        std::mem::discriminant(&self.usual_columns()) == std::mem::discriminant(columns)
            || self == Self::Point && !columns.is_plain()
    }
}

impl ColumnOptions {
    /// The chosen columns, if there are any and `names` has them all.
    #[doc(hidden)]
    pub fn resolve(&self, names: &[String]) -> Option<Columns> {
        match self.chosen_numbers(names)?[..] {
            [column] => Some(match self.pair {
                None => Columns::Geometry(column),
                Some(AxisOrder::LatLon) => Columns::LatLon(column),
                Some(AxisOrder::LonLat) => Columns::LonLat(column),
            }),
            [x, y] => Some(Columns::Point([x, y])),
            [x1, y1, x2, y2] => Some(Columns::Box([x1, y1, x2, y2])),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn check(&self, columns: &Columns) -> Result<()> {
        if self.shape.is_some_and(|shape| !shape.allows(columns)) {
            return Err(Error::Usage(message![
                Setting::Shape,
                " and the chosen columns disagree; drop one"
            ]));
        }
        if matches!(columns, Columns::Point([x, y]) if x == y) {
            return Err(Error::Usage(message![
                Setting::X,
                " and ",
                Setting::Y,
                " name the same column"
            ]));
        }
        Ok(())
    }

    /// Whether they ask for nothing but what `layout` does.
    pub(crate) fn agree_with(&self, layout: &Layout) -> bool {
        let (names, columns) = layout.named_columns();
        (self.chosen.is_empty() || self.resolve(&names) == Some(columns))
            && (self.thousands == Thousands::Detect || self.thousands.mark() == layout.thousands)
            && self.shape.is_none_or(|shape| shape.allows(&layout.columns))
            && self.separator.is_none_or(|separator| separator == layout.separator as u8)
            && !(self.no_quotes && layout.quotes)
    }

    /// Whether neither they nor the layout say if a coordinate's comma can group thousands. Degrees have none.
    pub fn leaves_commas_open(&self, layout: &Layout) -> bool {
        let crs = self.crs.clone().unwrap_or_else(|| layout.known_crs());
        self.thousands == Thousands::Detect
            && layout.thousands.is_none()
            && layout.decimal_mark != DecimalMark::Comma
            && !crs.is_in_degrees()
    }

    /// Whether a file that starts like JSON is JSON.
    #[doc(hidden)]
    pub fn allows_json(&self) -> bool {
        (self.chosen.is_empty() || self.chosen_by_name())
            && self.shape.is_none_or(|shape| shape == RecordShape::GeoJson)
    }

    /// The layout of an input that has no lines.
    #[doc(hidden)]
    pub fn layout_of_nothing(&self) -> Layout {
        let columns = self.resolve(&[]).or(self.shape.map(RecordShape::usual_columns));
        let separator = self.separator.unwrap_or(if self.is_osm() { b'\t' } else { b',' });
        Layout::new(columns.unwrap_or(Columns::Point([0, 1])), separator)
    }

    pub(crate) fn is_osm(&self) -> bool {
        matches!(self.shape, Some(RecordShape::Osm | RecordShape::OsmPoint))
    }

    pub(crate) fn separators(&self) -> Vec<u8> {
        match self.separator {
            Some(separator) => vec![separator],
            None if self.is_osm() => vec![b'\t'],
            None => SEPARATORS.map(|(_, separator)| separator).to_vec(),
        }
    }
}
