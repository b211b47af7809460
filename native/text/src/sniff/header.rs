//! Makes a header fit its rows. NumPy starts one with a `#` that is no column, and R has no name
//! for its column of row names.

use std::collections::HashSet;

use super::content::{self, Row, Value};
use super::trial::{SeparatorTrial, Unnamed};
use crate::layout::columns::Columns;
use crate::layout::names;

impl Columns {
    pub(crate) fn shifted(mut self) -> Self {
        match &mut self {
            Self::Point(columns) => columns.iter_mut().for_each(|it| *it += 1),
            Self::Box(columns) => columns.iter_mut().for_each(|it| *it += 1),
            Self::Geometry(it) | Self::LatLon(it) | Self::LonLat(it) => *it += 1,
            Self::Polygon | Self::GeoJson => {}
        }
        self
    }
}

impl SeparatorTrial<'_> {
    fn records_below(&self, header: usize) -> impl Iterator<Item = (&[u8], &Row)> {
        let below = (header + 1..self.lines.len()).filter(|&at| !self.is_blank(at));
        below.map(|at| (self.lines[at], &self.rows[at])).filter(|(_, row)| !row.is_empty())
    }

    /// That of most records; a few may be malformed.
    fn width_below(&self, header: usize) -> Option<usize> {
        let mut widths: Vec<usize> = self.records_below(header).map(|(_, row)| row.len()).collect();
        widths.sort_unstable();
        widths.get(widths.len().saturating_sub(1) / 2).copied()
    }

    /// The line without a `#` that stands in a field of its own, but has no column.
    fn unmarked(&self, at: usize) -> &[u8] {
        let (line, mut fields) = (self.lines[at], self.dialect.split(self.lines[at]));
        if !line.starts_with(b"#") || fields.next() != Some(Ok(b"#")) {
            return line;
        }
        let rest = fields.rest().unwrap_or_default();
        if self.width_below(at) == Some(fields.count()) { rest } else { line }
    }

    /// The line as it is kept, with a field for each column.
    pub fn header_line(&self, at: usize, unnamed: Option<Unnamed>) -> Vec<u8> {
        let (line, separator) = (self.unmarked(at), &[self.dialect.separator][..]);
        let empty: &[u8] = if separator == b" " { b"\"\"" } else { b"" };
        match unnamed {
            None => line.into(),
            Some(Unnamed::First) => [empty, separator, line].concat(),
            Some(Unnamed::Last) => [line, separator, empty].concat(),
        }
    }

    pub fn names(&self, at: usize, unnamed: Option<Unnamed>) -> Vec<String> {
        names::of(&self.header_line(at, unnamed), self.dialect, self.options.line_encoding())
    }

    /// Whether the rows have one field more than the header, and start with what could be row names.
    pub fn may_lack_first_name(&self, header: usize) -> bool {
        let mut seen = HashSet::new();
        let is_row_name = |(line, row): (&[u8], &Row)| {
            row[0].as_number().is_none_or(|number| number.fraction_digits == 0)
                && !matches!(row[0], Value::Geometry | Value::Empty)
                && seen.insert(
                    self.dialect.split(line).next().and_then(Result::ok).map(<[u8]>::to_vec),
                )
        };
        self.width_below(header) == Some(self.dialect.split(self.unmarked(header)).count() + 1)
            && self.records_below(header).all(is_row_name)
    }

    /// Where the columns that the header's names give really are. Both, if the values do not tell.
    pub fn placed(&self, header: usize, named: Columns) -> Vec<Columns> {
        if !self.may_lack_first_name(header) {
            return vec![named];
        }
        let rows = || self.records_below(header).map(|(_, row)| row);
        let merit = |columns: &Columns| {
            let has_fraction = |&at: &usize| {
                rows().any(|row| {
                    row.get(at).and_then(Value::as_number).is_some_and(|it| it.fraction_digits > 0)
                })
            };
            let fits = rows().any(|row| content::fits(row, columns));
            (fits, fits && columns.numbers().iter().all(has_fraction))
        };
        let ends_in_separator =
            |(line, _): (&[u8], &Row)| self.dialect.split(line).last() == Some(Ok(b""));
        let (own, shifted) = (merit(&named), merit(&named.shifted()));
        // Whole numbers may be the true coordinates, unless they are the row names themselves.
        let is_refuted = !own.0 || named.numbers().contains(&0);
        let is_numbered = |(number, (line, _)): (u64, (&[u8], &Row))| {
            self.dialect.split(line).next() == Some(Ok(number.to_string().as_bytes()))
        };
        // R quotes the names of rows as it does those of columns, and by default numbers them.
        let is_of_r = self.lines[header].starts_with(b"\"")
            && self.records_below(header).all(|(line, _)| line.starts_with(b"\""))
            || self.dialect.separator == b' '
                && (1..).zip(self.records_below(header)).all(is_numbered);
        match self.records_below(header).all(ends_in_separator) {
            _ if shifted > own && is_refuted => vec![named.shifted()],
            _ if shifted < own || !shifted.0 => vec![named],
            true => vec![named],
            false if is_of_r => vec![named.shifted()],
            false => vec![named.shifted(), named],
        }
    }
}
