//! The columns of a result or of a file that is written. Unlike a table's, they need no geometry.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_cast::cast;
use arrow_schema::{Field, Schema, SchemaRef};
use arrow_select::concat::concat;
use gridwright_crs::Crs;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::record::ArrowResult;
use super::schema::{GeometryColumn, TableSchema, load_arrow, save_arrow};
use crate::types::carried::plain_type;
use crate::types::categories;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResultSchema {
    /// As readers are to see them. Batches have their `plain_type`.
    #[serde(serialize_with = "save_arrow", deserialize_with = "load_arrow")]
    pub arrow: SchemaRef,
    /// For each column, what is known of its geometries if it has some.
    pub geometries: Vec<Option<GeometryColumn>>,
    /// The column that gives a row its place.
    pub primary: Option<usize>,
    /// What a file calls the boxes that it computes from that column.
    pub covering: Option<String>,
}

impl From<&TableSchema> for ResultSchema {
    fn from(table: &TableSchema) -> Self {
        let geometry = |(at, field): (usize, &Arc<Field>)| match table.encoded_column() == Some(at)
        {
            true => Some(table.primary.clone()),
            false => table.further.get(field.name()).cloned(),
        };
        Self {
            arrow: table.arrow.clone(),
            geometries: table.fields().iter().enumerate().map(geometry).collect(),
            primary: table.encoded_column(),
            covering: table.covering.clone(),
        }
    }
}

impl ResultSchema {
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.arrow.fields().iter().map(|field| (**field).clone())
    }

    pub fn primary_geometry(&self) -> Option<(usize, &GeometryColumn)> {
        self.primary.and_then(|at| Some((at, self.geometries[at].as_ref()?)))
    }

    /// That of its batches.
    pub fn plain(&self) -> SchemaRef {
        let plain = |field: Field| field.clone().with_data_type(plain_type(field.data_type()));
        Arc::new(Schema::new(Vec::from_iter(self.fields().map(plain))))
    }

    /// For a caller, who learns of the geometries and their CRS from GeoArrow's extension types.
    pub fn with_extension_types(&self) -> SchemaRef {
        let marked = |(mut field, geometry): (Field, &Option<GeometryColumn>)| {
            if let Some(geometry) = geometry {
                let encoding =
                    geometry.geoarrow.map_or("wkb".into(), |it| it.name().to_lowercase());
                field.metadata_mut().insert("ARROW:extension:name", format!("geoarrow.{encoding}"));
                field
                    .metadata_mut()
                    .insert("ARROW:extension:metadata", extension_metadata(geometry).to_string());
            }
            field
        };
        let fields = Vec::from_iter(self.fields().zip(&self.geometries).map(marked));
        Arc::new(Schema::new_with_metadata(fields, self.arrow.metadata().clone()))
    }
}

/// A batch that has the plain types of `schema`, with the declared ones. A dictionary starts with its categories.
pub fn as_declared(schema: &SchemaRef, batch: &RecordBatch) -> ArrowResult<RecordBatch> {
    let declared = |(column, field): (&ArrayRef, &Arc<Field>)| {
        let Some(list) = categories::of(field) else { return cast(column, field.data_type()) };
        let list = cast(&StringArray::from(list), column.data_type())?;
        Ok(cast(&concat(&[&list, column])?, field.data_type())?.slice(list.len(), column.len()))
    };
    RecordBatch::try_new(
        schema.clone(),
        batch.columns().iter().zip(schema.fields()).map(declared).collect::<ArrowResult<_>>()?,
    )
}

fn extension_metadata(geometry: &GeometryColumn) -> Value {
    let mut metadata = match &geometry.crs {
        Crs::Unknown => json!({}),
        Crs::Crs84 => json!({ "crs": "OGC:CRS84", "crs_type": "authority_code" }),
        Crs::ProjJson(definition) => json!({ "crs": definition, "crs_type": "projjson" }),
    };
    if geometry.is_spherical {
        metadata["edges"] = "spherical".into();
    }
    metadata
}
