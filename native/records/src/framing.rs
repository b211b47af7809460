//! How the records are found among a file's bytes.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::codec::Codec;
use crate::record_syntax::RecordSyntax;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextFraming {
    /// Plain lines. Unless `aligned`, the range may start inside the previous split's last line.
    Lines { aligned: bool },
    /// Lines that must be decoded from the file's start; the first `preamble` are no records.
    Stream { preamble: usize },
    /// GeoJSON that is not one feature a line.
    Features,
    /// An `.rtree` file.
    Tree,
    /// Plain records that are not simply lines. The range starts and ends where records do.
    Records { syntax: RecordSyntax },
    /// Records that are not simply lines, and must be decoded from the file's start.
    RecordStream { syntax: RecordSyntax, preamble: usize },
}

impl TextFraming {
    pub(crate) const PLAIN: Self = Self::Lines { aligned: true };

    /// For records with this syntax, if they need one. With a `preamble` they are a stream.
    pub fn of(syntax: Option<RecordSyntax>, preamble: Option<usize>) -> Self {
        match (syntax, preamble) {
            (None, None) => Self::PLAIN,
            (None, Some(preamble)) => Self::Stream { preamble },
            (Some(syntax), None) => Self::Records { syntax },
            (Some(syntax), Some(preamble)) => Self::RecordStream { syntax, preamble },
        }
    }

    pub fn syntax(self) -> Option<RecordSyntax> {
        match self {
            Self::Records { syntax } | Self::RecordStream { syntax, .. } => Some(syntax),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Framing {
    Text(TextFraming),
    Table(TableFraming),
}

impl Framing {
    /// The framing of a range that starts anywhere in the file; `None` if it must be read whole.
    pub(crate) fn of_later_part(&self) -> Option<Self> {
        matches!(self, Self::Text(TextFraming::Lines { .. }))
            .then_some(Self::Text(TextFraming::Lines { aligned: false }))
    }

    /// Whether a reader that knows only lines and codecs would find the same records.
    pub fn suits_line_reader(&self, path: &str) -> bool {
        match (self, Codec::of(path)) {
            (Self::Text(TextFraming::Lines { .. }), _) => true,
            // A stream that is not compressed is UTF-16.
            (Self::Text(TextFraming::Stream { .. }), codec) => {
                codec != Codec::None && !codec.hadoop_hides_damage()
            }
            _ => false,
        }
    }
}

/// A part of a file that is a table. Its format says what the split's range means.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SavedTableFraming")]
pub struct TableFraming {
    /// The name of the format.
    pub table: Cow<'static, str>,
    pub file_size: u64,
    /// Its place among the tables of the file.
    pub layer: usize,
    /// The numbers or keys of its first and last rows, for a format whose range does not show them.
    pub rows: Option<RangeInclusive<i64>>,
    /// What the file calls its geometry, if the table that it is read as has another name for that.
    pub geometry_name: Option<String>,
}

impl TableFraming {
    pub fn new(table: impl Into<Cow<'static, str>>, file_size: u64, layer: usize) -> Self {
        Self { table: table.into(), file_size, layer, rows: None, geometry_name: None }
    }
}

/// The splits that cd4ae1f saved do not name their format.
#[derive(Deserialize)]
struct SavedTableFraming {
    table: Option<String>,
    file_size: Option<u64>,
    layer: Option<usize>,
    rows: Option<RangeInclusive<i64>>,
    geometry_name: Option<String>,
}

impl TryFrom<SavedTableFraming> for TableFraming {
    type Error = &'static str;

    fn try_from(saved: SavedTableFraming) -> Result<Self, Self::Error> {
        let SavedTableFraming { table, file_size, layer, rows, geometry_name } = saved;
        let implied = file_size.map(|_| "parquet").or(layer.map(|_| "shapefile"));
        let table = table.or(implied.map(Into::into)).ok_or("it names no format")?;
        Ok(Self {
            rows,
            geometry_name,
            ..Self::new(table, file_size.unwrap_or(0), layer.unwrap_or(0))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_split_of_a_table_keeps_its_format() {
        for (saved, table, file_size, layer) in
            [(r#"{"file_size":9}"#, "parquet", 9, 0), (r#"{"layer":2}"#, "shapefile", 0, 2)]
        {
            let expected = Framing::Table(TableFraming::new(table, file_size, layer));
            for text in [saved, &serde_json::to_string(&expected).unwrap()] {
                assert_eq!(serde_json::from_str::<Framing>(text).unwrap(), expected);
            }
        }
    }
}
