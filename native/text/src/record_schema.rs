//! What the layers above may ask about records, whatever their format.

use std::fmt::Display;

use gridwright_records::record_reader::RecordReader;

use crate::column_options::ColumnOptions;
use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::parser::Parser;

pub const NO_GEOMETRY: &str = "the record has no geometry";

/// Describes records. It displays as the line that a summary shows.
pub trait RecordSchema: Display {
    fn reader(&self) -> Box<dyn RecordReader>;

    /// The line that stands above a query's results.
    fn header(&self) -> Option<&[u8]>;

    /// Whether every record is a point, and so has no replica.
    fn has_only_points(&self) -> bool;

    /// Whether the options ask for nothing but what it does.
    fn agrees_with(&self, options: &ColumnOptions) -> bool;

    /// False if it comes from a damaged file, and could not be used.
    fn is_sound(&self) -> bool;

    /// Why a line is in `_skipped`, if that can be told.
    fn cause_of_skipped(&self, line: &[u8]) -> Option<String>;
}

impl RecordSchema for Layout {
    fn reader(&self) -> Box<dyn RecordReader> {
        Box::new(Parser::new(self))
    }

    fn header(&self) -> Option<&[u8]> {
        Some(&self.header.as_ref()?.0)
    }

    fn has_only_points(&self) -> bool {
        matches!(self.columns, Columns::Point(_))
            || !self.columns.is_plain()
            || self.json_keys.len() == 2
    }

    fn agrees_with(&self, options: &ColumnOptions) -> bool {
        options.agree_with(self)
    }

    fn is_sound(&self) -> bool {
        self.separator.is_ascii() && [0, 1, 2, 4].contains(&self.json_keys.len())
    }

    fn cause_of_skipped(&self, line: &[u8]) -> Option<String> {
        match Parser::new(&self.clone().without_folder_columns()).strict_if(true).bounds(line) {
            Ok(None) => Some(NO_GEOMETRY.into()),
            Ok(Some(_)) => self.wrong_value(line).map(|it| it.cause()),
            Err(cause) => Some(cause.to_string()),
        }
    }
}
