//! A table's columns, and which of them give a row's geometry.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field, Fields, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use gridwright_crs::Crs;
use gridwright_geometry::outline::Kind;
use gridwright_records::record_reader::RecordReader;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::layout::columns::{Columns, DecimalMark};
use gridwright_text::layout::{Layout, Line};
use gridwright_text::record_schema::RecordSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::csv_fields::header_line;
use super::dictionaries::with_wide_codes;
use super::record::{CAUSE_KEY, RowReader};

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

/// What is known of a column of geometries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GeometryColumn {
    /// The type of a GeoArrow encoding; `None` for WKB.
    pub geoarrow: Option<Kind>,
    pub crs: Crs,
    pub is_spherical: bool,
    pub epoch: Option<f64>,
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
    /// The columns that come from the names of folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) folder_keys: Vec<String>,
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

pub(crate) fn load_arrow<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<SchemaRef, D::Error> {
    let bytes =
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)?;
    let saved = arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).map_err(D::Error::custom)?;
    // Indexes of cd4ae1f have the codes of their first input.
    Ok(Arc::new(with_wide_codes(&saved)))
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
            folder_keys: Vec::new(),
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

    /// The same rows with only the columns that give their geometry, and then these.
    pub(crate) fn narrowed_to(&self, columns: &[usize]) -> Self {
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
        stored.source = GeometrySource::Encoded(column);
        stored.covering = Some(free_name(self.covering.as_deref().unwrap_or("bbox"), &fields));
        stored.folder_keys.clear();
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
            ..Layout::new(columns, b',')
        }
    }

    /// How the columns of `other` differ, if so much that both cannot share an index.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let type_in = |schema: &Self, name: &str| {
            schema.fields().find(name).map(|(_, field)| field.data_type().clone())
        };
        for name in self.names().iter().chain(&other.names()) {
            match (type_in(self, name), type_in(other, name)) {
                (Some(own), Some(theirs)) if own.equals_datatype(&theirs) => {}
                _ if self.folder_keys.contains(name) && other.folder_keys.contains(name) => {}
                (Some(own), Some(theirs)) => {
                    return Some(format!("the column {name:?} is {own} here, and {theirs} there"));
                }
                (Some(_), None) => return Some(format!("the column {name:?} is missing there")),
                (None, _) => return Some(format!("the column {name:?} is missing here")),
            }
        }
        let source = |it: &Self| -> Vec<String> {
            it.source_columns().iter().map(|&at| it.fields()[at].name().clone()).collect()
        };
        if source(self) != source(other) {
            let (own, theirs) = (source(self), source(other));
            return Some(format!("the geometry is in {own:?} here, and in {theirs:?} there"));
        }
        let further =
            self.further.iter().filter_map(|(name, it)| Some((it, other.further.get(name)?)));
        [(&self.primary, &other.primary)].into_iter().chain(further).find_map(|(own, theirs)| {
            if !own.crs.is_same_as(&theirs.crs) {
                let (own, theirs) = (&own.crs, &theirs.crs);
                return Some(format!(
                    "the CRS is {own} here, and {theirs} there; gridwright does not reproject"
                ));
            }
            let is_alike = (own.is_spherical, own.epoch) == (theirs.is_spherical, theirs.epoch);
            (!is_alike).then(|| "the geometries' edges or epochs differ".into())
        })
    }

    /// Makes room for the nulls of `other`, and for its folders' names that are no integers.
    pub fn widened_by(self, other: &Self) -> Self {
        let widen = |mut field: Field| {
            if let Some((_, theirs)) = other.fields().find(field.name()) {
                field.set_nullable(field.is_nullable() || theirs.is_nullable());
                if self.folder_keys.contains(field.name()) && *theirs.data_type() == DataType::Utf8
                {
                    field.set_data_type(DataType::Utf8);
                }
            }
            field
        };
        let fields = self.own_fields().into_iter().map(widen).collect();
        self.with_fields(fields)
    }
}

impl RecordSchema for TableSchema {
    fn reader(&self) -> Box<dyn RecordReader> {
        Box::new(RowReader)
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
