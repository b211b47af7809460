//! Columns by what the first rows hold.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Extent;
use gridwright_geometry::{number, wkt};
use gridwright_records::dialect::Dialect;
use gridwright_runtime::error::Result;

use crate::coordinates::{THOUSANDS_MARKS, any_number, halves, is_nan, ungrouped};
use crate::layout::columns::{Columns, DecimalMark};
use crate::values::{geometry_field, is_null};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Number {
    pub value: f64,
    pub mark: DecimalMark,
    pub fraction_digits: u8,
    /// The mark between its thousands, if it can be read in no other way.
    pub grouped_by: Option<u8>,
}

impl Number {
    fn of(field: &[u8]) -> Option<Self> {
        let plain = |text: &[u8], grouped_by| {
            let at = text.iter().position(|byte| b".,".contains(byte));
            let mark = match at.map(|at| text[at]) {
                Some(b'.') => DecimalMark::Point,
                Some(_) => DecimalMark::Comma,
                None => DecimalMark::Either,
            };
            let value = any_number(text)?;
            let digits = at.filter(|_| value.fract() != 0.0).map_or(0, |at| text.len() - at - 1);
            Some(Self {
                value,
                mark,
                fraction_digits: digits.min(u8::MAX.into()) as u8,
                grouped_by,
            })
        };
        let grouped = |&(_, mark): &(&str, u8)| plain(&ungrouped(field, mark), Some(mark));
        number::prefix(field)?;
        plain(field, None).or_else(|| THOUSANDS_MARKS.iter().find_map(grouped))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value {
    Empty,
    Number(Number),
    /// Two numbers, as in `(50.25, 10.5)`.
    Pair([Number; 2]),
    Geometry,
    /// Text that starts as a number does, or has numbers in brackets: a value, though a bad one.
    Spoilt,
    Text,
}

impl Value {
    fn of(field: &[u8]) -> Self {
        let pair = || {
            let [first, second] = halves(field)?.map(Number::of);
            Some(Self::Pair([first?, second?]))
        };
        if is_null(field) || is_nan(field) {
            Self::Empty
        } else if is_geometry(field) {
            Self::Geometry
        } else if let Some(value) = Number::of(field).map(Self::Number).or_else(pair) {
            value
        } else if number::prefix(field).is_some() || has_bracketed_number(field) {
            Self::Spoilt
        } else {
            Self::Text
        }
    }

    pub fn as_number(&self) -> Option<Number> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    pub fn is_number(self) -> bool {
        self.as_number().is_some()
    }
}

/// Broken WKT counts too, so that it is reported as such. A name such as `Point (3rd gate)` does not.
fn is_geometry(field: &[u8]) -> bool {
    let has_only_numbers = || {
        let inside = field.iter().skip_while(|&&byte| byte != b'(');
        inside.clone().any(u8::is_ascii_digit)
            && inside.filter(|it| it.is_ascii_alphabetic()).count() < 3
    };
    match Extent::of(|extent| geometry_field(field, extent)) {
        Ok(_) | Err(Malformed::Curve(_) | Malformed::TooDeep) => true,
        Err(_) => wkt::bracketed_length(field) == Some(field.len()) && has_only_numbers(),
    }
}

fn has_bracketed_number(field: &[u8]) -> bool {
    field.split(|&c| c == b'(').skip(1).any(|inside| number::prefix(inside.trim_ascii()).is_some())
}

pub(crate) type Row = Vec<Value>;

pub(crate) fn row(line: &[u8], dialect: Dialect) -> Row {
    const MAX_COLUMNS: usize = 100_000;
    dialect.split(line).take(MAX_COLUMNS).map_while(Result::ok).map(Value::of).collect()
}

/// The numbers that a row has in the columns, if it has them all.
pub(crate) fn coordinates(row: &Row, columns: &Columns) -> Option<Vec<Number>> {
    match (columns, row.get(*columns.numbers().first()?)?) {
        (Columns::LonLat(_), &Value::Pair(pair)) => Some(pair.into()),
        (Columns::LatLon(_), &Value::Pair([latitude, longitude])) => {
            Some(vec![longitude, latitude])
        }
        (Columns::Point(_) | Columns::Box(_), _) => {
            columns.numbers().iter().map(|&at| row.get(at)?.as_number()).collect()
        }
        _ => None,
    }
}

/// Whether the row has the right kind of value in each of the columns.
pub(crate) fn fits(row: &Row, columns: &Columns) -> bool {
    match columns {
        Columns::Geometry(column) => row.get(*column) == Some(&Value::Geometry),
        // `50,10` passes for one number too.
        Columns::LatLon(column) | Columns::LonLat(column) => row.get(*column).is_some_and(|it| {
            matches!(it, Value::Pair(_) | Value::Number(Number { mark: DecimalMark::Comma, .. }))
        }),
        Columns::Polygon | Columns::GeoJson => {
            row.len() > 2 && row[..3].iter().all(|it| it.is_number())
        }
        _ => columns.numbers().iter().all(|&at| row.get(at).is_some_and(|it| it.is_number())),
    }
}

/// Whether a line that starts with `#` may be no comment, as a row with a spreadsheet's `#N/A` is not.
pub(crate) fn may_be_record(line: &[u8], dialect: Dialect, columns: &Columns) -> bool {
    let is_error = |field: &[u8]| {
        field == b"#N/A"
            || !field.contains(&b' ') && matches!(field.last(), Some(b'!' | b'?' | b'#'))
    };
    let row = row(line, dialect);
    let is_value = |&at: &usize| row.get(at).is_some_and(|it| it.is_number());
    let first = dialect.split(line).next().and_then(Result::ok).unwrap_or_default();
    let is_spoilt = columns.numbers().iter().any(is_value)
        || first.iter().any(u8::is_ascii_uppercase) && is_error(first);
    fits(&row, columns) || !line.starts_with(b"# ") && is_spoilt
}

pub(crate) fn width(rows: &[Row]) -> usize {
    rows.iter().map(Vec::len).max().unwrap_or(0)
}

pub(crate) fn geometry_columns(rows: &[Row]) -> Vec<Columns> {
    let all = (0..width(rows)).map(Columns::Geometry);
    all.filter(|column| is_usual(rows, column, fits)).collect()
}

/// Every run of neighbouring numbers that could be a point or a box, and every column of pairs.
pub(crate) fn number_columns(rows: &[Row]) -> impl Iterator<Item = Columns> {
    let points = (0..width(rows)).map(|at| Columns::Point([at, at + 1]));
    let boxes = (0..width(rows)).map(|at| Columns::Box([at, at + 1, at + 2, at + 3]));
    let pairs = (0..width(rows)).map(Columns::LatLon);
    points.chain(boxes).chain(pairs).filter(|columns| is_usual(rows, columns, could_be_coordinates))
}

/// With nothing but the values to go by, sums of money do not count, nor a whole line taken for a pair.
pub(crate) fn could_be_coordinates(row: &Row, columns: &Columns) -> bool {
    let is_likely = |it: &Number| {
        it.grouped_by.is_none() && (columns.is_plain() || it.mark != DecimalMark::Either)
    };
    row.len() > 1 && coordinates(row, columns).is_some_and(|numbers| numbers.iter().all(is_likely))
}

/// Whether a good share of the rows fit; the others may be titles, empty or malformed.
pub(crate) fn is_usual(rows: &[Row], columns: &Columns, fits: fn(&Row, &Columns) -> bool) -> bool {
    let is_filled = |row: &&Row| {
        columns.numbers().iter().all(|&at| row.get(at).is_some_and(|&value| value != Value::Empty))
    };
    let fitting = rows.iter().filter(|row| fits(row, columns)).count();
    fitting > 0 && fitting * 4 >= rows.iter().filter(is_filled).count()
}

fn numbers_in<'a>(rows: &'a [Row], columns: &'a Columns) -> impl Iterator<Item = Number> + Clone {
    rows.iter().flat_map(|row| columns.numbers().iter().filter_map(|&at| row.get(at)?.as_number()))
}

/// The mark that most of the coordinates use.
pub(crate) fn decimal_mark(rows: &[Row], columns: &Columns) -> DecimalMark {
    let count = |mark| numbers_in(rows, columns).filter(|it| it.mark == mark).count();
    match (count(DecimalMark::Point), count(DecimalMark::Comma)) {
        (0, 0) => DecimalMark::Either,
        (points, commas) if points >= commas => DecimalMark::Point,
        _ => DecimalMark::Comma,
    }
}

/// The mark between thousands, if at least half the coordinates leave no doubt of it.
pub(crate) fn thousands_mark(rows: &[Row], columns: &Columns) -> Option<u8> {
    let numbers = numbers_in(rows, columns);
    let mark = numbers.clone().find_map(|number| number.grouped_by)?;
    let sure = numbers.clone().filter(|number| number.grouped_by == Some(mark)).count();
    (2 * sure >= numbers.count()).then_some(mark)
}
