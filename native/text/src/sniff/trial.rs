//! A file's first lines under one separator, and the columns that they suggest.

use std::cell::OnceCell;

use gridwright_records::dialect::Dialect;

use super::content::{self, Row, Value};
use super::head::Head;
use super::offers::MOST_OFFERS;
use crate::column_options::{ColumnOptions, HeaderChoice, RecordShape, Thousands};
use crate::coordinates::{any_number, may_group_thousands};
use crate::layout::columns::{Columns, DecimalMark};
use crate::layout::{Layout, Line, names};
use crate::scan::is_blank;

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// The options name the columns, though no row fits them.
    OnlyOptions,
    /// Words divided by spaces are everywhere, so they count for little.
    SpacedNumbers,
    Numbers,
    Geometry,
    Names,
}

pub(crate) struct Candidate {
    pub evidence: Evidence,
    /// How many rows fit.
    pub support: usize,
    pub layout: Layout,
}

/// The lines as one separator divides them.
pub(crate) struct SeparatorTrial<'a> {
    pub lines: &'a [&'a [u8]],
    pub options: &'a ColumnOptions,
    pub dialect: Dialect,
    pub rows: Vec<Row>,
    /// The columns that hold geometries, once they have been asked for.
    filled: OnceCell<Vec<Columns>>,
}

impl<'a> SeparatorTrial<'a> {
    pub fn new(head: &'a Head, options: &'a ColumnOptions, separator: u8) -> Self {
        let quotes = !options.no_quotes && !options.is_osm();
        let dialect = Dialect { separator, quotes, quoting: head.quoting, wkt: true };
        let row = |line: &&[u8]| match line {
            // A column may be called `#`.
            [b'#', next, ..] if *next == separator && separator != b' ' => {
                content::row(line, dialect)
            }
            [b'#', ..] => Row::new(),
            _ => content::row(line, dialect),
        };
        let rows = head.lines.iter().map(row).collect();
        Self { lines: &head.lines, options, dialect, rows, filled: OnceCell::new() }
    }

    pub fn is_blank(&self, at: usize) -> bool {
        is_blank(self.lines[at], self.dialect.separator)
    }

    pub fn first_fit(&self, columns: &Columns) -> Option<usize> {
        self.rows.iter().position(|row| content::fits(row, columns))
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        let (options, shape) = (self.options, self.options.shape);
        let fixed = shape.filter(|shape| {
            !matches!(shape, RecordShape::Point | RecordShape::Rect | RecordShape::Wkt)
        });
        if !options.chosen_by_name()
            && let Some(columns) = options.resolve(&[]).or(fixed.map(RecordShape::usual_columns))
        {
            return vec![self.candidate_by_content(columns)];
        }
        if let Some((at, mut found)) = self.named_header() {
            if options.chosen.is_empty() {
                let mut unnamed = self.geometry_columns(at + 1);
                unnamed.retain(|column| !found.contains(column));
                found.extend(unnamed);
            }
            return found
                .into_iter()
                .take(MOST_OFFERS)
                .map(|it| self.candidate(Evidence::Names, it, Some(at)))
                .collect();
        }
        let mut found = self.geometry_columns(0);
        if options.chosen_by_name() {
            found.clear();
        } else if found.is_empty() {
            // Two are enough to know that the user must choose.
            let by_values = || content::number_columns(&self.rows).take(2).collect();
            found = shape.map_or_else(by_values, |it| vec![it.usual_columns()]);
        }
        found.truncate(MOST_OFFERS);
        found.into_iter().map(|columns| self.candidate_by_content(columns)).collect()
    }

    fn geometry_columns(&self, from: usize) -> Vec<Columns> {
        let mut found = content::geometry_columns(&self.rows[from..]);
        found.retain(|columns| self.options.shape.is_none_or(|shape| shape.allows(columns)));
        found
    }

    /// The line that names coordinates and has no record above it. Of several, the last is the
    /// header and the others are titles.
    pub fn named_header(&self) -> Option<(usize, Vec<Columns>)> {
        let mut header = None;
        for at in (0..self.lines.len()).filter(|_| self.options.header != HeaderChoice::Absent) {
            if header.as_ref().is_some_and(|(_, found): &(usize, Vec<Columns>)| {
                found.iter().any(|columns| self.holds_values(at, columns))
            }) {
                break;
            }
            let mut found = self.named_columns(at, self.options);
            found =
                found.into_iter().take(MOST_OFFERS).flat_map(|it| self.placed(at, it)).collect();
            found.retain(|columns| self.first_fit(columns).is_none_or(|first| first > at));
            if !found.is_empty() {
                header = Some((at, found));
            }
        }
        header
    }

    fn holds_values(&self, at: usize, columns: &Columns) -> bool {
        let is_value =
            |&column: &usize| self.rows[at].get(column).is_some_and(|&it| it != Value::Text);
        !self.is_blank(at) && columns.numbers().iter().all(is_value)
    }

    fn named_columns(&self, at: usize, options: &ColumnOptions) -> Vec<Columns> {
        let names = self.names(at, None);
        if options.chosen_by_name() {
            return options.resolve(&names).into_iter().collect();
        }
        let mut found = names::coordinate_columns(&names);
        if found.is_empty() {
            // A column called "geometry" may hold only the type's name, beside one that holds WKT.
            let filled = self.filled.get_or_init(|| self.geometry_columns(0));
            found = names::geometry_columns(&names);
            let is_filled =
                |it: &Columns| self.placed(at, *it).iter().any(|it| filled.contains(it));
            found.retain(|column| filled.is_empty() || is_filled(column));
            if found.is_empty() && filled.is_empty() {
                found = names::loose_coordinate_columns(&names);
            }
        }
        found.retain(|columns| options.shape.is_none_or(|shape| shape.allows(columns)));
        found
    }

    fn candidate_by_content(&self, columns: Columns) -> Candidate {
        let evidence = match (self.first_fit(&columns), columns) {
            (None, _) => Evidence::OnlyOptions,
            (_, Columns::Geometry(_)) => Evidence::Geometry,
            _ if self.dialect.separator == b' ' => Evidence::SpacedNumbers,
            _ => Evidence::Numbers,
        };
        self.candidate(evidence, columns, self.unnamed_header(&columns))
    }

    /// The last line above the records that has words where they have their geometry.
    pub fn unnamed_header(&self, columns: &Columns) -> Option<usize> {
        let first =
            (0..self.lines.len()).find(|&at| !self.is_blank(at) && !self.rows[at].is_empty());
        // A spreadsheet fills a title's row with empty fields.
        let is_title = |row: &Row| row.iter().all(|it| matches!(it, Value::Text | Value::Empty));
        let is_record = |&at: &usize| self.holds_values(at, columns) && !is_title(&self.rows[at]);
        let records = (0..self.lines.len()).find(is_record);
        let records =
            records.or_else(|| (0..self.lines.len()).find(|&at| self.holds_values(at, columns)));
        let is_header = |&at: &usize| {
            let row = &self.rows[at];
            let is_word = |&column: &usize| row.get(column) == Some(&Value::Text);
            let is_value = |value: &Value| value.is_number() || *value == Value::Geometry;
            columns.numbers().iter().all(is_word) && !row.iter().any(is_value)
        };
        let found = (0..records.unwrap_or(0))
            .rfind(is_header)
            .filter(|&at| self.first_fit(columns).is_none_or(|first| first > at));
        match self.options.header {
            HeaderChoice::Present => found.or(first),
            HeaderChoice::Absent => None,
            HeaderChoice::Detect => found,
        }
    }

    /// The column that the header lacks, if the geometry is in these.
    fn unnamed(&self, header: usize, columns: &Columns) -> Option<Unnamed> {
        self.may_lack_first_name(header).then_some(())?;
        let as_found = ColumnOptions::default();
        let options = if self.options.chosen_by_name() { self.options } else { &as_found };
        let named = self.named_columns(header, options);
        match named.iter().find(|it| *it == columns).map(|it| self.placed(header, *it).len()) {
            None if named.is_empty() && columns.numbers().contains(&0) => None,
            None => Some(Unnamed::First),
            Some(1) => None,
            Some(_) => Some(Unnamed::Last),
        }
    }

    /// Whether every coordinate that has a decimal mark has a comma before three digits.
    fn may_group_thousands(&self, header: Option<usize>, columns: &Columns) -> bool {
        let lines = self.lines[header.map_or(0, |at| at + 1)..].iter();
        let fields =
            lines.flat_map(|line| self.dialect.split(line).map_while(Result::ok).enumerate());
        let coordinates = fields.filter(|(at, _)| columns.numbers().contains(at)).map(|it| it.1);
        let is_marked =
            |text: &&[u8]| text.iter().any(|it| b".,".contains(it)) && any_number(text).is_some();
        coordinates.filter(is_marked).all(may_group_thousands)
    }

    fn candidate(&self, evidence: Evidence, columns: Columns, header: Option<usize>) -> Candidate {
        let rows = &self.rows[header.map_or(0, |at| at + 1)..];
        let mut layout = Layout {
            quotes: self.dialect.quotes,
            quoting: if self.dialect.quotes { self.dialect.quoting } else { Default::default() },
            header: header.map(|at| Line(self.header_line(at, self.unnamed(at, &columns)))),
            encoding: self.options.line_encoding(),
            ..Layout::new(columns, self.dialect.separator)
        };
        layout.thousands = match self.options.thousands {
            _ if !matches!(columns, Columns::Point(_) | Columns::Box(_)) => None,
            // Degrees have no thousands; a spreadsheet has mangled them.
            Thousands::Detect if !layout.implied_crs().is_unknown() => None,
            Thousands::Detect => content::thousands_mark(rows, &columns).map(char::from),
            chosen => chosen.mark(),
        };
        layout.decimal_mark = match layout.thousands {
            Some(',') => DecimalMark::Point,
            Some('.') => DecimalMark::Comma,
            _ if self.options.leaves_commas_open(&layout)
                && self.may_group_thousands(header, &columns) =>
            {
                DecimalMark::Either
            }
            _ => content::decimal_mark(rows, &columns),
        };
        let support = rows.iter().filter(|row| content::fits(row, &columns)).count();
        // A title can mention "lat" and "lon" too.
        let evidence = if support == 0 { Evidence::OnlyOptions } else { evidence };
        Candidate { evidence, support, layout }
    }
}

/// Which end of the rows has the column that the header does not name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unnamed {
    First,
    Last,
}
