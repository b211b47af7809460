//! Records that are rows of a table with typed columns: what Parquet and Shapefiles hold.

pub(crate) mod column_choice;
pub mod column_types;
pub(crate) mod columns;
pub mod csv_fields;
pub mod field_marks;
pub mod from_text;
mod geoarrow;
mod packed_text;
mod quick_fields;
pub mod record;
mod reprojector;
pub mod result_schema;
pub mod schema;
pub mod selected;
pub(crate) mod sort;
pub(crate) mod source;
mod text_columns;
pub mod to_text;
pub(crate) mod wanted;
