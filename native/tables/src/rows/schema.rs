//! A table's columns, and which of them give a row's geometry.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Fields, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use gridwright_crs::Crs;
use gridwright_crs::reprojection::{Edges, Reprojection};
use gridwright_geometry::outline::{Kind, Parsed};
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::wkb;
use gridwright_records::dialect::Quoting;
use gridwright_records::record_reader::{RecordReader, Spherical};
use gridwright_runtime::error::Result;
use gridwright_text::column_options::{ColumnOptions, column_number};
use gridwright_text::encoding::TextEncoding;
use gridwright_text::layout::columns::{Columns, DecimalMark};
use gridwright_text::layout::types::{is_geometry_column, unknown_column};
use gridwright_text::layout::{Layout, Line};
use gridwright_text::record_schema::RecordSchema;
use gridwright_text::value_type::ValueType;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::csv_fields::header_line;
use super::record::{CAUSE_KEY, RowReader};
use crate::types::carried::{carried, plain_type, tidied};
use crate::types::metadata::schema_for;
use crate::types::unify::are_stored_alike;
use crate::types::value_types::{retyped, type_name};

/// The 0-based columns that give a row's geometry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GeometrySource {
    /// One of the schema's `geometries`.
    Encoded(usize),
    /// WKT or hex WKB.
    Text(usize),
    Point([usize; 2]),
    Box([usize; 4]),
}

impl GeometrySource {
    pub(crate) fn renumbered(self, number: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Encoded(it) => Self::Encoded(number(it)),
            Self::Text(it) => Self::Text(number(it)),
            Self::Point(columns) => Self::Point(columns.map(number)),
            Self::Box(columns) => Self::Box(columns.map(number)),
        }
    }
}

/// What is known of a column of geometries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GeometryColumn {
    /// The type of a GeoArrow encoding; `None` for WKB.
    pub geoarrow: Option<Kind>,
    pub crs: Crs,
    pub is_spherical: bool,
    pub epoch: Option<f64>,
    /// That which its first values name, as they do in EWKB.
    #[serde(skip)]
    pub srid: Option<u32>,
}

impl GeometryColumn {
    /// The way to another CRS for the input called `name`, and what the column is after it.
    pub fn reprojected(
        &self,
        name: &str,
        to: &Crs,
        allows_ballpark: bool,
    ) -> Result<Option<(Reprojection, Self)>> {
        let Some(mut reprojection) = Reprojection::between(name, &self.crs, to, allows_ballpark)?
        else {
            return Ok(None);
        };
        let is_spherical = self.is_spherical && to.is_in_degrees();
        reprojection.epoch = self.epoch;
        if is_spherical != self.is_spherical {
            reprojection.edges = Edges::FromGreatCircles;
        }
        Ok(Some((reprojection, Self { crs: to.clone(), is_spherical, ..Self::default() })))
    }

    /// The box of one of its values.
    #[inline]
    pub(crate) fn bounds_of(&self, bytes: &[u8]) -> Parsed {
        match self.is_spherical && wkb::plain_point(bytes).is_none() {
            true => Geometry::of(|outline| wkb::trace(bytes, outline))?.spherical_bounds(),
            false => wkb::bounds(bytes),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    /// Without the covering. It is saved in Arrow's IPC format, as Parquet files save theirs.
    #[serde(serialize_with = "save_arrow", deserialize_with = "load_arrow")]
    pub arrow: SchemaRef,
    pub source: GeometrySource,
    /// That of the geometry which `source` gives.
    pub primary: GeometryColumn,
    /// The other columns of geometries, by name.
    pub further: BTreeMap<String, GeometryColumn>,
    /// The column of boxes, which is computed anew for every file.
    pub covering: Option<String>,
    /// For each column whose files differ in its type, the first file that has each.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) type_origins: BTreeMap<String, Vec<String>>,
    /// Whether its values may hold line breaks when they are CSV.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spans_lines: bool,
    /// That which the user named for the text in its files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) encoding: Option<TextEncoding>,
    /// The text that the rows came from, which explains the lines in `_skipped`.
    pub text_input: Option<Layout>,
    #[serde(skip)]
    pub header: Header,
}

/// The line of names, once it has been asked for.
#[derive(Debug, Clone, Default)]
pub struct Header(OnceLock<Vec<u8>>);

impl PartialEq for Header {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

pub(crate) fn save_arrow<S: Serializer>(
    schema: &SchemaRef,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&parquet::arrow::encode_arrow_schema(schema))
}

/// From the text that `save_arrow` makes.
pub(crate) fn decode_arrow(text: &str) -> Result<arrow_schema::Schema, String> {
    let bytes = BASE64_STANDARD.decode(text).map_err(|it| it.to_string())?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).map_err(|it| it.to_string())
}

pub(crate) fn load_arrow<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<SchemaRef, D::Error> {
    let saved = decode_arrow(&String::deserialize(deserializer)?).map_err(D::Error::custom)?;
    // Indexes of cd4ae1f have the codes and the metadata of their first input.
    let saved = arrow_schema::Schema::new_with_metadata(
        Fields::from_iter(saved.fields().iter().map(|it| tidied(it))),
        saved.metadata().clone(),
    );
    Ok(Arc::new(schema_for(saved.fields().clone(), &[&saved])))
}

/// `wanted`, or else the first of `wanted_1`, `wanted_2` and so on that is free. Many readers
/// ignore letter case.
pub fn free_name(wanted: &str, taken: &[Field]) -> String {
    let is_taken = |name: &str| taken.iter().any(|it| it.name().eq_ignore_ascii_case(name));
    let (mut name, mut number) = (wanted.to_owned(), 0);
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

impl TableSchema {
    pub fn new(fields: Vec<Field>, source: GeometrySource, crs: Crs) -> Self {
        Self {
            arrow: Arc::new(arrow_schema::Schema::new(fields)),
            source,
            primary: GeometryColumn { crs, ..GeometryColumn::default() },
            further: BTreeMap::new(),
            covering: None,
            type_origins: BTreeMap::new(),
            spans_lines: false,
            encoding: None,
            text_input: None,
            header: Header::default(),
        }
    }

    pub fn fields(&self) -> &Fields {
        self.arrow.fields()
    }

    pub(crate) fn own_fields(&self) -> Vec<Field> {
        self.fields().iter().map(|field| (**field).clone()).collect()
    }

    pub(crate) fn with_fields(self, fields: Vec<Field>) -> Self {
        let arrow = arrow_schema::Schema::new_with_metadata(fields, self.arrow.metadata.clone());
        Self { arrow: Arc::new(arrow), header: Header::default(), ..self }
    }

    pub fn names(&self) -> Vec<String> {
        self.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The column that a record holds as its WKB, and not among its other values.
    pub(crate) fn encoded_column(&self) -> Option<usize> {
        if let GeometrySource::Encoded(column) = self.source { Some(column) } else { None }
    }

    pub fn source_columns(&self) -> &[usize] {
        match &self.source {
            GeometrySource::Encoded(it) | GeometrySource::Text(it) => std::slice::from_ref(it),
            GeometrySource::Point(columns) => columns,
            GeometrySource::Box(columns) => columns,
        }
    }

    /// The names of the columns that give a row its geometry.
    pub fn source_names(&self) -> Vec<String> {
        self.source_columns().iter().map(|&at| self.fields()[at].name().clone()).collect()
    }

    /// The same rows with only the columns that give their geometry, and then these.
    pub fn narrowed_to(&self, columns: &[usize]) -> Self {
        let source = match self.source {
            GeometrySource::Encoded(_) => GeometrySource::Encoded(0),
            GeometrySource::Text(_) => GeometrySource::Text(0),
            GeometrySource::Point(_) => GeometrySource::Point([0, 1]),
            GeometrySource::Box(_) => GeometrySource::Box([0, 1, 2, 3]),
        };
        let own = self.source_columns();
        let kept = own
            .iter()
            .chain(columns.iter().filter(|&&at| at < self.fields().len() && !own.contains(&at)));
        let fields = kept.map(|&at| self.fields()[at].as_ref().clone()).collect();
        let mut narrowed = Self { source, ..self.clone() }.with_fields(fields);
        let names = narrowed.names();
        narrowed.further.retain(|name, _| names.contains(name));
        narrowed
    }

    /// The schema of GeoParquet files for these rows: the geometry is a column of WKB, and has a covering.
    pub fn as_stored(&self) -> Self {
        let (mut stored, mut fields) = (self.clone(), self.own_fields());
        let column = self.encoded_column().unwrap_or_else(|| {
            fields.push(Field::new(free_name("geometry", &fields), DataType::Binary, true));
            fields.len() - 1
        });
        let field = &mut fields[column];
        // An extension type would repeat the encoding and the CRS, and could contradict them.
        field.metadata_mut().retain(|key, _| !key.starts_with("ARROW:extension:"));
        if stored.primary.geoarrow.take().is_some() {
            field.set_data_type(DataType::Binary);
        }
        (stored.source, stored.primary.srid) = (GeometrySource::Encoded(column), None);
        stored.covering = Some(free_name(self.covering.as_deref().unwrap_or("bbox"), &fields));
        (stored.type_origins, stored.spans_lines, stored.encoding) = Default::default();
        stored.with_fields(fields)
    }

    /// How the same rows are parsed once they are CSV.
    pub fn as_layout(&self) -> Layout {
        let columns = match self.source {
            GeometrySource::Encoded(it) | GeometrySource::Text(it) => Columns::Geometry(it),
            GeometrySource::Point(columns) => Columns::Point(columns),
            GeometrySource::Box(columns) => Columns::Box(columns),
        };
        Layout {
            decimal_mark: DecimalMark::Point,
            header: self.header().map(|line| Line(line.to_vec())),
            crs: Some(self.primary.crs.clone()),
            quoting: Quoting { spans_lines: self.spans_lines, ..Quoting::default() },
            ..Layout::new(columns, b',')
        }
    }

    /// With WKB in the place of GeoArrow's encodings, in which the files of one table may differ.
    pub fn with_wkb(mut self) -> Self {
        let (mut fields, primary) = (self.own_fields(), self.encoded_column());
        for (at, field) in fields.iter_mut().enumerate() {
            let column = if Some(at) == primary {
                Some(&mut self.primary)
            } else {
                self.further.get_mut(field.name())
            };
            if column.and_then(|it| it.geoarrow.take()).is_some() {
                *field = Field::new(field.name(), DataType::Binary, field.is_nullable());
            }
        }
        self.with_fields(fields)
    }

    /// The types that the user chose, by their places among these `names`, which start with its own.
    pub(crate) fn chosen_types(
        &self,
        names: &[String],
        types: &[(String, ValueType)],
    ) -> Result<BTreeMap<usize, ValueType>> {
        let place = |(name, value_type): &(String, ValueType)| match column_number(name, names)
            .filter(|&at| at < names.len())
        {
            Some(at)
                if Some(at) == self.encoded_column() || self.further.contains_key(&names[at]) =>
            {
                Err(is_geometry_column(name))
            }
            Some(at) => Ok((at, *value_type)),
            None => Err(unknown_column(name, names)),
        };
        types.iter().map(place).collect()
    }

    pub(crate) fn with_types(&self, types: &[(String, ValueType)]) -> Result<Self> {
        let mut fields = self.own_fields();
        for (at, value_type) in self.chosen_types(&self.names(), types)? {
            fields[at] = retyped(&fields[at], value_type);
        }
        Ok(Self { arrow: Arc::new(schema_for(fields.into(), &[&self.arrow])), ..self.clone() })
    }

    /// Whether files of both are one table for other tools.
    pub fn is_stored_like(&self, other: &Self) -> bool {
        let has = |own: &Arc<Field>| {
            other.fields().find(own.name()).is_some_and(|it| are_stored_alike(own, it.1))
        };
        self.fields().len() == other.fields().len() && self.fields().iter().all(has)
    }

    /// How the columns of `other` differ, if the one cannot describe files of the other.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let type_in = |schema: &Self, name: &str| {
            let (_, field) = schema.fields().find(name)?;
            Some(if schema.further.contains_key(name) {
                DataType::Binary
            } else {
                plain_type(carried(field).data_type())
            })
        };
        for name in self.names().iter().chain(&other.names()) {
            match (type_in(self, name), type_in(other, name)) {
                (Some(own), Some(theirs)) if own.equals_datatype(&theirs) => {}
                (Some(own), Some(theirs)) => {
                    let (own, theirs) = (type_name(&own), type_name(&theirs));
                    return Some(format!("the column {name:?} is {own} here, and {theirs} there"));
                }
                (Some(_), None) => return Some(format!("the column {name:?} is missing there")),
                (None, _) => return Some(format!("the column {name:?} is missing here")),
            }
        }
        self.geometry_difference(other)
    }

    pub(crate) fn geometry_difference(&self, other: &Self) -> Option<String> {
        if self.source_names() != other.source_names() {
            let (own, theirs) = (self.source_names(), other.source_names());
            return Some(format!("the geometry is in {own:?} here, and in {theirs:?} there"));
        }
        let further =
            self.further.iter().filter_map(|(name, it)| Some((it, other.further.get(name)?)));
        [(&self.primary, &other.primary)].into_iter().chain(further).find_map(|(own, theirs)| {
            if !own.crs.is_same_as(&theirs.crs) {
                let (own, theirs) = (&own.crs, &theirs.crs);
                return Some(format!("the CRS is {own} here, and {theirs} there"));
            }
            let is_alike = (own.is_spherical, own.epoch) == (theirs.is_spherical, theirs.epoch);
            (!is_alike).then(|| "the geometries' edges or epochs differ".into())
        })
    }
}

impl RecordSchema for TableSchema {
    fn reader(&self) -> Box<dyn RecordReader> {
        if self.primary.is_spherical {
            Box::new(Spherical(Box::new(RowReader)))
        } else {
            Box::new(RowReader)
        }
    }

    fn header(&self) -> Option<&[u8]> {
        Some(self.header.0.get_or_init(|| header_line(self.fields())))
    }

    fn has_only_points(&self) -> bool {
        matches!(self.source, GeometrySource::Point(_))
    }

    fn agrees_with(&self, options: &ColumnOptions) -> bool {
        options.chosen.is_empty()
            || options.chosen_numbers(&self.names()).is_some_and(|it| it == self.source_columns())
    }

    fn is_sound(&self) -> bool {
        self.source_columns().iter().all(|&column| column < self.fields().len())
    }

    fn cause_of_skipped(&self, line: &[u8]) -> Option<String> {
        let saved = serde_json::from_slice::<serde_json::Value>(line).ok();
        let saved = saved.and_then(|json| Some(json.get(CAUSE_KEY)?.as_str()?.to_owned()));
        saved.or_else(|| self.text_input.as_ref()?.cause_of_skipped(line))
    }
}

/// As in `12 columns, geometries in pickup, CRS EPSG:4326`.
impl fmt::Display for TableSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |column: usize| self.fields()[column].name().replace(char::is_control, "?");
        match self.source {
            GeometrySource::Point([x, y]) => write!(f, "points: x = {}, y = {}", name(x), name(y)),
            GeometrySource::Box(edges) => write!(f, "boxes: {}", edges.map(name).join(", ")),
            GeometrySource::Encoded(it) | GeometrySource::Text(it) => {
                write!(f, "geometries in {}", name(it))
            }
        }?;
        write!(f, ", {} columns, CRS {}", self.fields().len(), self.primary.crs)
    }
}
