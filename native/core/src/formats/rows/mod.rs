//! Records that are rows of a table with typed columns: what Parquet and Shapefiles hold.

pub(crate) mod column_choice;
pub(crate) mod column_types;
pub(crate) mod columns;
pub(crate) mod dictionaries;
pub(crate) mod from_text;
mod geoarrow;

pub(crate) mod record;
pub(crate) mod result_schema;
pub(crate) mod schema;
pub(crate) mod sort;
pub(crate) mod source;
mod text_columns;

pub(crate) mod to_text;
pub(crate) mod typed_text;
