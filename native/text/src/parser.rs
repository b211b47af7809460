//! Finds a record's geometry where its layout says it is.

use std::sync::Arc;

use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::{Extent, Kind, Outline, Parsed, Part};
use gridwright_geometry::rect::Rect;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::{geojson, number, wkt};
use gridwright_records::dialect::Dialect;
use gridwright_records::fields::Fields;
use gridwright_records::record_reader::RecordReader;
use gridwright_runtime::error::Result;

use crate::coordinates::{any_number, halves, is_nan, may_group_thousands, ungrouped};
use crate::json_keys;
use crate::layout::Layout;
use crate::layout::columns::{Columns, DecimalMark};
use crate::values::{geometry_field, is_null};

/// A layout, reduced to what reading a record needs.
#[derive(Debug, Clone)]
pub struct Parser {
    columns: Columns,
    pub dialect: Dialect,
    decimal_mark: DecimalMark,
    thousands: Option<u8>,
    json_keys: Option<Arc<[String]>>,
    is_strict: bool,
    doubts_commas: bool,
    /// That which a geometry must name, if it names one.
    srid: Option<u32>,
    /// The header's number of columns, if a longer row could shift the coordinates unnoticed.
    pub width: Option<usize>,
    /// How many plain numbers start a line and give its box, if they do.
    pub(crate) leading_numbers: u8,
    /// Those of x and y, if the dialect is the usual one.
    pub(crate) plain_columns: Option<[usize; 2]>,
}

impl Parser {
    pub fn new(layout: &Layout) -> Self {
        let dialect = layout.dialect();
        let header = layout.header.as_ref().filter(|_| layout.separator != ' ');
        let with_folders = layout.folder_columns.as_ref().map(|it| it.own_width + it.keys.len());
        let width =
            header.map(|header| with_folders.unwrap_or_else(|| dialect.split(&header.0).count()));
        let leading_numbers = match layout.columns {
            _ if layout.decimal_mark == DecimalMark::Comma || layout.thousands.is_some() => 0,
            Columns::Point([0, 1]) => 2,
            Columns::Box([0, 1, 2, 3]) => 4,
            _ => 0,
        };
        let is_usual = layout.quotes
            && layout.quoting.is_usual()
            && layout.separator != ' '
            && layout.decimal_mark != DecimalMark::Comma
            && layout.thousands.is_none();
        let plain_columns = match layout.columns {
            Columns::Point([x, y]) if is_usual && x != y => Some([x, y]),
            _ => None,
        };
        Self {
            plain_columns,
            columns: layout.columns,
            dialect,
            decimal_mark: layout.decimal_mark,
            thousands: layout.thousands.map(|mark| mark as u8),
            json_keys: (!layout.json_keys.is_empty()).then(|| layout.json_keys[..].into()),
            is_strict: false,
            doubts_commas: false,
            srid: None,
            width,
            leading_numbers,
        }
    }

    /// Also refuses what the first release took, and what its indexes may therefore hold.
    pub(crate) fn strict_if(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Also refuses a coordinate whose commas may group thousands.
    pub(crate) fn doubting_commas_if(self, doubts_commas: bool) -> Self {
        Self { doubts_commas, ..self }
    }

    pub(crate) fn expecting_srid(self, srid: Option<u32>) -> Self {
        Self { srid, ..self }
    }

    /// That which the line's geometry names.
    pub(crate) fn srid_of(&self, line: &[u8]) -> Option<u32> {
        Extent::srid_of(|extent| self.trace(line, extent))
    }

    pub fn bounds(&self, line: &[u8]) -> Parsed {
        match self.columns {
            Columns::Point(columns) => {
                Ok(self.numbers(line, columns)?.map(|[x, y]| Rect::point(x, y)))
            }
            Columns::Box(columns) => checked_box(self.numbers(line, columns)?),
            Columns::LatLon(column) => Ok(self.pair(line, column)?.map(|[y, x]| Rect::point(x, y))),
            Columns::LonLat(column) => Ok(self.pair(line, column)?.map(Rect::at)),
            _ => match self.json_keys.as_deref() {
                Some(keys @ [_, _]) => {
                    Ok(json_keys::numbers(line, keys)?.map(|[x, y, ..]| Rect::point(x, y)))
                }
                Some(keys @ [_, _, _, _]) => checked_box(json_keys::numbers(line, keys)?),
                _ => Extent::of(|extent| {
                    self.trace(line, extent.strict_if(self.is_strict))?;
                    extent.check_srid(self.srid)
                }),
            },
        }
    }

    fn pair(&self, line: &[u8], column: usize) -> Result<Option<[f64; 2]>, Malformed> {
        let mut fields = self.dialect.split(line);
        fields.by_ref().take(column).try_for_each(|field| field.map(drop))?;
        let field = fields.next().ok_or(Malformed::TooFewColumns)??;
        match self.width {
            Some(width) => check_width(fields, width.saturating_sub(column + 1))?,
            None => fields.check_quotes()?,
        }
        match halves(field).unwrap_or([field; 2]) {
            both if both.into_iter().all(|it| is_null(it) || is_nan(it)) => Ok(None),
            _ => halves(field)
                .and_then(|[a, b]| Some(Some([any_number(a)?, any_number(b)?])))
                .ok_or(Malformed::Pair),
        }
    }

    /// Reports the vertices of a record whose geometry is more than its box.
    pub fn trace(&self, line: &[u8], outline: &mut impl Outline) -> Result<(), Malformed> {
        let mut fields = self.dialect.split(line);
        let traced = match self.columns {
            Columns::Geometry(column) => geometry(&mut fields, column, outline),
            Columns::Polygon => polygon(&mut fields, outline),
            Columns::GeoJson => {
                return match self.json_keys.as_deref() {
                    Some([key]) => json_keys::trace(line, key, outline),
                    _ => geojson::trace(line, outline),
                };
            }
            _ => Ok(()),
        };
        fields.check_quotes().and(traced)
    }

    fn numbers<const N: usize>(
        &self,
        line: &[u8],
        columns: [usize; N],
    ) -> Result<Option<[f64; N]>, Malformed> {
        let mut fields = self.dialect.split(line);
        let mut texts: [&[u8]; N] = [&[]; N];
        let needed = columns.into_iter().max().unwrap_or(0).saturating_add(1);
        for at in 0..needed {
            let field = fields.next().ok_or(Malformed::TooFewColumns)??;
            for (text, column) in texts.iter_mut().zip(columns) {
                if column == at {
                    *text = field;
                }
            }
        }
        // Leading coordinates shift only if unquoted decimal commas split them.
        let may_shift = needed > N
            || fields.rest().is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
                && texts.iter().all(|text| !text.contains(&b'.'));
        match self.width.filter(|_| may_shift) {
            Some(width) => check_width(fields, width.saturating_sub(needed))?,
            None => fields.check_quotes()?,
        }
        let mut values = Some([0.0; N]);
        for (at, text) in texts.into_iter().enumerate() {
            match (self.coordinate(text), &mut values) {
                (Ok(Some(value)), Some(values)) => values[at] = value,
                (Err(cause), _) if !texts.iter().all(|it| is_nan(it) || is_null(it)) => {
                    return Err(cause);
                }
                _ => values = None,
            }
        }
        Ok(values)
    }

    #[inline(always)]
    fn coordinate(&self, text: &[u8]) -> Result<Option<f64>, Malformed> {
        match self.thousands {
            None => self.ungrouped_coordinate(text),
            Some(mark) => self.ungrouped_coordinate(&ungrouped(text, mark)),
        }
    }

    #[inline]
    fn ungrouped_coordinate(&self, text: &[u8]) -> Result<Option<f64>, Malformed> {
        if let Some(value) = number::whole(text) {
            let foreign = self.decimal_mark == DecimalMark::Comma && text.contains(&b'.');
            return if foreign { Err(Malformed::DecimalMark) } else { Ok(Some(value)) };
        }
        match number::with_decimal_comma(text) {
            _ if self.doubts_commas && may_group_thousands(text) => Err(Malformed::ThousandsComma),
            Some(_) if self.decimal_mark == DecimalMark::Point => Err(Malformed::DecimalMark),
            None if !is_null(text) => Err(Malformed::Number),
            value => Ok(value),
        }
    }
}

impl RecordReader for Parser {
    fn bounds(&self, record: &[u8]) -> Parsed {
        Parser::bounds(self, record)
    }

    fn box_is_exact(&self) -> bool {
        self.columns.are_coordinates() || self.json_keys.as_ref().is_some_and(|keys| keys.len() > 1)
    }

    fn trace_into(&self, record: &[u8], list: &mut GeometryList) -> Result<(), Malformed> {
        self.trace(record, list)
    }

    fn whole_geometry(&self, record: &[u8]) -> Result<Geometry, Malformed> {
        Geometry::of(|outline| self.trace(record, outline))
    }
}

fn checked_box(edges: Option<[f64; 4]>) -> Parsed {
    match edges.map(Rect::from) {
        Some(rect) if !rect.is_usable() => Err(Malformed::ReversedBox),
        rect => Ok(rect),
    }
}

#[inline(always)]
fn check_width(fields: Fields, remaining: usize) -> Result<(), Malformed> {
    let mut checked = Ok(());
    for (at, field) in fields.enumerate() {
        if !field?.is_empty() && at >= remaining {
            checked = Err(Malformed::TooManyColumns);
        }
    }
    checked
}

fn geometry(
    fields: &mut Fields,
    column: usize,
    outline: &mut impl Outline,
) -> Result<(), Malformed> {
    for _ in 0..column {
        fields.next().ok_or(Malformed::TooFewColumns)??;
    }
    // Unquoted WKT finds its own end, which saves a pass over most of the line.
    if let Some(rest) = fields.rest()
        && let Ok(length) = wkt::trace(rest, outline)
    {
        return if fields.pass(length) { Ok(()) } else { Err(Malformed::Geometry) };
    }
    geometry_field(fields.next().ok_or(Malformed::TooFewColumns)??, outline)
}

/// SpatialHadoop's `n,x1,y1,...,xn,yn`.
fn polygon(fields: &mut Fields, outline: &mut impl Outline) -> Result<(), Malformed> {
    let mut next =
        || number::whole(fields.next().ok_or(Malformed::TooFewColumns)??).ok_or(Malformed::Number);
    let corners = next()?;
    if corners < 0.0 || corners.fract() != 0.0 {
        return Err(Malformed::Number);
    }
    outline.open(Kind::Polygon);
    outline.open(Kind::Ring);
    for _ in 0..corners as u64 {
        outline.vertex(next()?, next()?);
    }
    for part in [Part::Ring, Part::Polygon] {
        outline.end(part);
        outline.close();
    }
    Ok(())
}
