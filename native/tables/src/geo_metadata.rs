//! What a file says about its geometries: GeoParquet's `geo` key, Parquet's own GEOMETRY and
//! GEOGRAPHY types, or GeoArrow's extension types, in that order.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use arrow_schema::{Field, Metadata, Schema};
use gridwright_crs::Crs;
use gridwright_geometry::outline::{Axes, Kind};
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;
use gridwright_runtime::message::Message;
use gridwright_text::column_options::ColumnOptions;
use parquet::basic::LogicalType;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rows::column_choice::Candidates;
use crate::rows::result_schema::ResultSchema;
use crate::rows::schema::{GeometryColumn, GeometrySource, TableSchema};
use crate::types::metadata::schema_for;

pub(crate) const KEY: &str = "geo";
pub(crate) const COVERING_FIELDS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

#[derive(Default, Deserialize)]
struct Geo {
    primary_column: Option<String>,
    columns: BTreeMap<String, Value>,
}

#[derive(Default)]
pub(crate) struct Declared {
    pub columns: BTreeMap<String, GeometryColumn>,
    pub primary: Option<String>,
    pub covering: Option<String>,
    /// The primary column's own entry under the `geo` key.
    pub description: Value,
}

impl Declared {
    /// A CRS that cannot be understood is an error, unless one is `chosen` in its place.
    /// `entry` looks up the file's metadata, and `logical_type` gives that of a column of Parquet.
    pub fn of<'a>(
        schema: &Schema,
        entry: impl Fn(&str) -> Option<&'a str> + Copy,
        logical_type: impl Fn(usize) -> Option<&'a LogicalType>,
        chosen: Option<&Crs>,
    ) -> Result<Self, Message> {
        let geo = entry(KEY).map_or(Ok(Geo::default()), serde_json::from_str::<Geo>);
        let geo = geo.map_err(|cause| format!("its GeoParquet metadata is damaged: {cause}"))?;
        let crs = |crs: &Value| {
            let parsed = match crs {
                Value::Null => Ok(Crs::Unknown),
                Value::String(text) => {
                    text.strip_prefix("projjson:").and_then(entry).unwrap_or(text).parse()
                }
                definition => Ok(Crs::ProjJson(definition.clone())),
            };
            parsed.or_else(|problem| Crs::choose(chosen, Err(format!("its CRS: {problem}"))))
        };
        let mut columns = BTreeMap::new();
        for (at, field) in schema.fields().iter().enumerate() {
            let described = (geo.columns.get(field.name()).cloned())
                .or_else(|| of_logical_type(logical_type(at)?))
                .or_else(|| of_extension_type(field));
            let Some(described) = described else { continue };
            let geoarrow = match described["encoding"].as_str().unwrap_or_default() {
                name if ["wkb", "wkt"].iter().any(|it| it.eq_ignore_ascii_case(name)) => None,
                name => Some(
                    Kind::TYPES[..6]
                        .iter()
                        .find(|it| it.name().eq_ignore_ascii_case(name))
                        .copied()
                        .ok_or_else(|| {
                            format!(
                                "the column {:?} has the unknown encoding {name:?}",
                                field.name()
                            )
                        })?,
                ),
            };
            let column = GeometryColumn {
                geoarrow,
                crs: described.get("crs").map_or(Ok(Crs::Crs84), crs)?,
                is_spherical: described["edges"].as_str().is_some_and(|edges| edges != "planar"),
                epoch: described["epoch"].as_f64(),
                srid: None,
            };
            columns.insert(field.name().clone(), column);
        }
        let description = geo.primary_column.as_ref().and_then(|name| geo.columns.get(name));
        let description = description.cloned().unwrap_or_default();
        let covering = covering_of(&description, schema);
        Ok(Self { columns, primary: geo.primary_column, covering, description })
    }

    /// The table of the file called `name`, which has these `fields` and this `metadata`.
    pub fn table(
        self,
        name: &str,
        (mut fields, metadata): (Vec<Field>, Metadata),
        first_rows: &dyn Fn() -> Result<Option<RecordBatch>>,
        options: &ColumnOptions,
    ) -> Result<TableSchema> {
        let Self { columns, primary, covering, .. } = self;
        fields.retain(|field| Some(field.name()) != covering.as_ref());
        let own = Schema::new_with_metadata(fields, metadata);
        let table = TableSchema {
            arrow: schema_for(own.fields().clone(), &[&own]).into(),
            further: columns,
            covering,
            ..TableSchema::new(Vec::new(), GeometrySource::Encoded(0), Crs::Unknown)
        };
        Candidates { name, table, primary, first_rows }.choose(options)
    }
}

/// The column that holds nothing but the geometries' boxes.
fn covering_of(description: &Value, schema: &Schema) -> Option<String> {
    let name = description["covering"]["bbox"]["xmin"][0].as_str()?;
    let arrow_schema::DataType::Struct(fields) = schema.field_with_name(name).ok()?.data_type()
    else {
        return None;
    };
    let is_edge = |name: &str| COVERING_FIELDS.contains(&name) || ["zmin", "zmax"].contains(&name);
    fields.iter().all(|field| is_edge(field.name())).then(|| name.into())
}

fn of_logical_type(logical_type: &LogicalType) -> Option<Value> {
    let (crs, edges) = match logical_type {
        LogicalType::Geometry(geometry) => (&geometry.crs, "planar"),
        LogicalType::Geography(geography) => (&geography.crs, "spherical"),
        _ => return None,
    };
    let crs = crs.as_deref().filter(|crs| !crs.is_empty()).unwrap_or("OGC:CRS84");
    Some(json!({ "encoding": "WKB", "edges": edges, "crs": crs }))
}

fn of_extension_type(field: &Field) -> Option<Value> {
    let encoding = field.extension_type_name()?.strip_prefix("geoarrow.")?;
    let metadata: Value = field
        .extension_type_metadata()
        .and_then(|it| serde_json::from_str(it).ok())
        .unwrap_or_default();
    (encoding != "box").then(
        || json!({ "encoding": encoding, "edges": metadata["edges"], "crs": metadata["crs"] }),
    )
}

/// What the geometries of one file have in common.
pub(crate) struct Contents {
    pub bounds: Rect,
    /// Each type, and whether it has Z and M.
    types: BTreeSet<(u8, bool, bool)>,
}

impl Contents {
    pub fn new() -> Self {
        Self { bounds: Rect::EMPTY, types: BTreeSet::new() }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.bounds = self.bounds.union(&other.bounds);
        self.types.extend(&other.types);
    }

    pub fn add_type(&mut self, (kind, Axes { z, m }): (Kind, Axes)) {
        self.types.insert((kind as u8, z, m));
    }

    /// GeoParquet 1.1 has no names for measures, so with any the types are given as unknown.
    pub fn type_names(&self) -> Vec<String> {
        let name = |&(kind, z, m): &(u8, bool, bool)| {
            (!m).then(|| Kind::TYPES[usize::from(kind) - 1].name() + if z { " Z" } else { "" })
        };
        self.types.iter().map(name).collect::<Option<_>>().unwrap_or_default()
    }
}

fn describe(column: &GeometryColumn) -> Value {
    let encoding = column.geoarrow.map_or("WKB".into(), |kind| kind.name().to_lowercase());
    let mut description = json!({ "encoding": encoding, "geometry_types": [] });
    match &column.crs {
        Crs::Crs84 => {}
        Crs::Unknown => description["crs"] = Value::Null,
        Crs::ProjJson(definition) => description["crs"] = definition.clone(),
    }
    if column.is_spherical {
        description["edges"] = "spherical".into();
    }
    if let Some(epoch) = column.epoch {
        description["epoch"] = epoch.into();
    }
    description
}

/// The value of the `geo` key, if there are geometries. A file with `contents` has a covering.
pub(crate) fn write(schema: &ResultSchema, contents: Option<&Contents>) -> Option<String> {
    let described = schema.arrow.fields().iter().zip(&schema.geometries);
    let mut columns = Value::from_iter(
        described.filter_map(|(field, it)| Some((field.name().clone(), describe(it.as_ref()?)))),
    );
    let first = schema.geometries.iter().position(Option::is_some)?;
    let name = schema.arrow.field(schema.primary.unwrap_or(first)).name();
    if let Some(contents) = contents.filter(|_| schema.primary.is_some()) {
        let primary = &mut columns[name];
        primary["geometry_types"] = contents.type_names().into();
        if contents.bounds.is_usable() {
            primary["bbox"] = json!(<[f64; 4]>::from(contents.bounds));
        }
        let paths = COVERING_FIELDS.map(|edge| (edge, json!([schema.covering, edge])));
        primary["covering"] = json!({ "bbox": Value::from_iter(paths) });
    }
    Some(json!({ "version": "1.1.0", "primary_column": name, "columns": columns }).to_string())
}
