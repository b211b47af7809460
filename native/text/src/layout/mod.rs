//! Where a record keeps its geometry.

pub mod column_type;
pub mod columns;
pub mod names;
mod options;
pub mod separator;
pub mod types;
mod widening;

use std::fmt;

use gridwright_crs::Crs;
use gridwright_records::dialect::{Dialect, Escape, Quoting};
use gridwright_records::record_syntax::RecordSyntax;
use serde::{Deserialize, Serialize};

use self::column_type::ColumnType;
use self::columns::{Columns, DecimalMark};
use self::separator::separator_name;
use crate::encoding::TextEncoding;

/// A line of input: a JSON string if it is UTF-8, else an array of bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "SavedLine", into = "SavedLine")]
pub struct Line(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SavedLine {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<SavedLine> for Line {
    fn from(saved: SavedLine) -> Self {
        match saved {
            SavedLine::Text(text) => Self(text.into_bytes()),
            SavedLine::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<Line> for SavedLine {
    fn from(line: Line) -> Self {
        String::from_utf8(line.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

/// How records are parsed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub columns: Columns,
    pub separator: char,
    pub quotes: bool,
    pub decimal_mark: DecimalMark,
    pub header: Option<Line>,
    /// That which the user or the input named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crs: Option<Crs>,
    /// Whether that CRS differs from what such text would be taken to be in, as after a reprojection.
    /// Text that is appended must then name its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_named_crs: bool,
    #[serde(default, skip_serializing_if = "Quoting::is_usual")]
    pub quoting: Quoting,
    /// The mark that groups the digits of coordinates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thousands: Option<char>,
    /// Where JSON that is no GeoJSON has its geometry, its x and y, or its box.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json_keys: Vec<String>,
    /// If it is known, every line must be in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<TextEncoding>,
    /// The columns whose types do not follow from their values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<ColumnType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder_columns: Option<FolderColumns>,
    /// The keys of the input's folders, which an index that keeps the lines as they are cannot hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted_keys: Vec<String>,
}

/// The columns that lines gain from the `key=value` folders of their files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderColumns {
    pub keys: Vec<String>,
    /// How many columns of delimited text stand before them.
    pub own_width: usize,
}

impl Layout {
    /// Whether the records of both can share an index.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.columns == other.columns
            && (self.separator, self.quoting, self.thousands)
                == (other.separator, other.quoting, other.thousands)
            && self.json_keys == other.json_keys
            && self.other_encoding() == other.other_encoding()
    }

    pub fn new(columns: Columns, separator: u8) -> Self {
        let separator = char::from(separator);
        Self {
            columns,
            separator,
            quotes: true,
            decimal_mark: DecimalMark::Either,
            header: None,
            crs: None,
            needs_named_crs: false,
            quoting: Quoting::default(),
            thousands: None,
            json_keys: Vec::new(),
            encoding: None,
            types: Vec::new(),
            folder_columns: None,
            omitted_keys: Vec::new(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        let wkt = matches!(self.columns, Columns::Geometry(_));
        Dialect { separator: self.separator as u8, quotes: self.quotes, quoting: self.quoting, wkt }
    }

    /// `None` if every record is a line.
    pub fn record_syntax(&self) -> Option<RecordSyntax> {
        self.quoting
            .spans_lines
            .then(|| RecordSyntax { dialect: self.dialect(), ends_in_return: false })
    }

    /// Whether the first release would read its records rightly.
    pub fn is_of_first_release(&self) -> bool {
        self.columns.is_plain()
            && self.quoting.is_usual()
            && self.thousands.is_none()
            && self.json_keys.is_empty()
    }

    /// The names and which of them give the geometry, with JSON's keys taken for columns.
    pub fn named_columns(&self) -> (Vec<String>, Columns) {
        match self.json_keys.len() {
            0 => (self.column_names(), self.columns),
            1 => (self.json_keys.clone(), Columns::Geometry(0)),
            2 => (self.json_keys.clone(), Columns::Point([0, 1])),
            _ => (self.json_keys.clone(), Columns::Box([0, 1, 2, 3])),
        }
    }

    /// That which the names imply.
    pub fn implied_crs(&self) -> Crs {
        let (names, columns) = self.named_columns();
        names::crs_of(&names, columns)
    }

    pub fn known_crs(&self) -> Crs {
        self.crs.clone().unwrap_or_else(|| self.implied_crs())
    }

    /// Those in its header.
    pub fn own_names(&self) -> Vec<String> {
        self.header
            .as_ref()
            .map_or_else(Vec::new, |header| names::of(&header.0, self.dialect(), self.encoding))
    }

    /// Its `own_names` as a table has them, without the doubling of their quotes.
    pub fn header_names(&self) -> Vec<String> {
        self.own_names().iter().map(|it| it.replace("\"\"", "\"")).collect()
    }

    pub fn column_names(&self) -> Vec<String> {
        let mut names = self.own_names();
        if let Some(folders) =
            self.folder_columns.as_ref().filter(|_| self.columns != Columns::GeoJson)
        {
            names.resize(folders.own_width, String::new());
            names.extend_from_slice(&folders.keys);
        }
        names
    }
}

/// As in `points: x = lon, y = lat, comma-separated, header`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, columns) = self.named_columns();
        let name = |column: usize| match names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => name.replace(char::is_control, "?"),
            None => format!("column {column}"),
        };
        match columns {
            Columns::LatLon(column) => {
                write!(f, "points: latitude and longitude in {}", name(column))?
            }
            Columns::LonLat(column) => {
                write!(f, "points: longitude and latitude in {}", name(column))?
            }
            Columns::Point([x, y]) => write!(f, "points: x = {}, y = {}", name(x), name(y))?,
            Columns::Box(edges) => write!(f, "boxes: {}", edges.map(name).join(", "))?,
            Columns::Geometry(column) => write!(f, "geometries in {}", name(column))?,
            Columns::Polygon => write!(f, "polygons: n, x1, y1, ...")?,
            Columns::GeoJson => write!(f, "GeoJSON features")?,
        }
        self.crs.iter().try_for_each(|crs| write!(f, ", CRS {crs}"))?;
        if self.columns == Columns::GeoJson {
            return f.write_str(if self.json_keys.is_empty() { "" } else { ", JSON objects" });
        }
        write!(f, ", {}-separated", separator_name(self.separator as u8))?;
        let traits = [
            (self.decimal_mark == DecimalMark::Comma, "decimal commas"),
            (self.thousands.is_some(), "grouped thousands"),
            (self.quoting.escape == Escape::Backslash, "backslash escapes"),
            (self.quoting.spans_lines, "line breaks in quotes"),
        ];
        traits.iter().filter(|it| it.0).try_for_each(|(_, name)| write!(f, ", {name}"))?;
        self.other_encoding().iter().try_for_each(|it| write!(f, ", {it}"))?;
        write!(f, ", {}", if self.header.is_some() { "header" } else { "no header" })
    }
}

impl Layout {
    /// Whether its lines are what a result in CSV would have.
    pub fn is_plain_csv(&self) -> bool {
        self.separator == ','
            && self.quotes
            && self.quoting.escape == Escape::Quote
            && self.columns != Columns::GeoJson
            && self.other_encoding().is_none()
    }

    /// Whether its numbers have a decimal point, and nothing between their thousands.
    pub fn has_plain_numbers(&self) -> bool {
        self.decimal_mark != DecimalMark::Comma && self.thousands.is_none()
    }
}
