//! The column options, as every way in spells them.

use clap::Args;
use gridwright_records::dialect::Escape;
use gridwright_runtime::error::Result;
use gridwright_text::column_options::{
    AxisOrder, ColumnOptions, HeaderChoice, RecordShape, Thousands,
};
use gridwright_text::coordinates::THOUSANDS_MARKS;
use gridwright_text::encoding::TextEncoding;
use gridwright_text::layout::separator::SEPARATORS;
use gridwright_text::value_type::ValueType;

use crate::parsing::parse_options;
use crate::values::one_of;

/// The options that say how records are parsed. What they leave open, the first lines decide.
#[derive(Debug, Clone, Default, PartialEq, Args)]
#[command(next_help_heading = "Columns (COL is a header name or a 0-based number)")]
pub struct LayoutOptions {
    /// What a record holds
    #[arg(long, value_name = "NAME", value_parser = one_of::<RecordShape>(), ignore_case = true)]
    shape: Option<RecordShape>,
    /// A character, or tab, comma, semicolon, pipe or space
    #[arg(long, value_name = "C", value_parser = parse_separator)]
    separator: Option<u8>,
    /// Each file starts with a header
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// No file starts with a header
    #[arg(long)]
    no_header: bool,
    /// Quotes are ordinary characters
    #[arg(long)]
    no_quotes: bool,
    /// What stands before a quote inside quotes
    #[arg(long, value_name = "NAME", value_parser = one_of::<Escape>(), ignore_case = true, conflicts_with = "no_quotes")]
    escape: Option<Escape>,
    /// Records are not lines: quoted fields span lines, or JSON objects share them
    #[arg(long, conflicts_with = "no_quotes")]
    multiline: bool,
    /// What stands between the thousands of coordinates: comma, point, space, apostrophe or none
    #[arg(long, value_name = "NAME", value_parser = parse_thousands)]
    thousands: Option<Thousands>,
    /// The column of x, the longitude
    #[arg(long, value_name = "COL", requires = "y", conflicts_with_all = ["edges", "geometry"])]
    x: Option<String>,
    /// The column of y, the latitude
    #[arg(long, value_name = "COL", requires = "x")]
    y: Option<String>,
    /// The columns of x1, y1, x2 and y2
    #[arg(long = "box", value_name = "COL,COL,COL,COL", value_parser = parse_edges)]
    edges: Option<[String; 4]>,
    /// The column of WKT, hex WKB or GeoJSON
    #[arg(long, value_name = "COL", conflicts_with = "edges")]
    geometry: Option<String>,
    /// The column of pairs such as "(50.25, 10.5)", the latitude first
    #[arg(long, value_name = "COL", conflicts_with_all = ["x", "edges", "geometry", "lon_lat"])]
    lat_lon: Option<String>,
    /// The column of pairs such as "(10.5, 50.25)", the longitude first
    #[arg(long, value_name = "COL", conflicts_with_all = ["x", "edges", "geometry"])]
    lon_lat: Option<String>,
    /// The encoding of the text, such as windows-1252 [default: what the file declares, or UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,
    /// A column's type: string, bool, int64, double, decimal(P,S), date, timestamp and others; may be repeated
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = parse_types)]
    types: Vec<ChosenTypes>,
    /// The layer of a GeoPackage, or of a zip of Shapefiles
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ChosenTypes(pub Vec<(String, ValueType)>);

impl LayoutOptions {
    /// Reads options as they are typed on the command line.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        parse_options(args)
    }

    pub(crate) fn columns(&self) -> ColumnOptions {
        let chosen =
            self.x.iter().chain(&self.y).chain(self.edges.iter().flatten()).chain(&self.geometry);
        ColumnOptions {
            shape: self.shape,
            separator: self.separator,
            header: match (self.header, self.no_header) {
                (true, _) => HeaderChoice::Present,
                (_, true) => HeaderChoice::Absent,
                _ => HeaderChoice::Detect,
            },
            no_quotes: self.no_quotes,
            crs: None,
            encoding: self.encoding,
            types: self.types.iter().flat_map(|it| it.0.clone()).collect(),
            layer: self.layer.clone(),
            escape: self.escape,
            found_escape: None,
            spans_lines: self.multiline,
            thousands: self.thousands.unwrap_or_default(),
            pair: (self.lat_lon.as_ref().map(|_| AxisOrder::LatLon))
                .or(self.lon_lat.as_ref().map(|_| AxisOrder::LonLat)),
            chosen: chosen.chain(&self.lat_lon).chain(&self.lon_lat).cloned().collect(),
        }
    }
}

fn parse_separator(text: &str) -> Result<u8, String> {
    let named = SEPARATORS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    match (named, text.as_bytes()) {
        (Some(&(_, separator)), _) => Ok(separator),
        (_, br"\t") => Ok(b'\t'),
        (_, &[c]) if !c.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&c) => Ok(c),
        _ => Err("expected tab, comma, semicolon, pipe, space, or one ASCII character that \
                  cannot be part of a number"
            .into()),
    }
}

fn parse_thousands(text: &str) -> Result<Thousands, &'static str> {
    let is_meant =
        |(name, mark): &(&str, u8)| name.eq_ignore_ascii_case(text) || text.as_bytes() == [*mark];
    match THOUSANDS_MARKS.into_iter().find(is_meant) {
        Some((_, mark)) => Ok(Thousands::Mark(mark.into())),
        None if text.eq_ignore_ascii_case("none") => Ok(Thousands::None),
        None => Err("expected comma, point, space, apostrophe or none"),
    }
}

/// One or more, with commas between them. A name may hold commas too, and so does `decimal(P,S)`.
pub(crate) fn parse_types(text: &str) -> Result<ChosenTypes, String> {
    let one = |text: &str| -> Result<(String, ValueType), String> {
        let (name, value_type) =
            text.rsplit_once('=').ok_or("expected COL=TYPE, such as zip=string")?;
        Ok((name.trim().into(), value_type.parse()?))
    };
    let (mut all, mut start) = (Vec::new(), 0);
    for (comma, _) in text.match_indices(',') {
        match one(&text[start..comma]) {
            Ok(found) => all.push(found),
            Err(problem)
                if text[start..comma].contains('=')
                    && !text[start..comma].ends_with(|it: char| it.is_ascii_digit()) =>
            {
                return Err(problem);
            }
            Err(_) => continue,
        }
        start = comma + 1;
    }
    all.push(one(&text[start..])?);
    Ok(ChosenTypes(all))
}

fn parse_edges(text: &str) -> Result<[String; 4], String> {
    let columns: Vec<String> = text.split(',').map(|column| column.trim().into()).collect();
    columns.try_into().map_err(|_| "expected four columns: x1,y1,x2,y2".into())
}

impl From<&LayoutOptions> for ColumnOptions {
    fn from(options: &LayoutOptions) -> Self {
        options.columns()
    }
}
