//! Arrow: the columns of records, a folder for each format, and the sinks of results. Nothing here
//! knows a plan or a version.

#![forbid(unsafe_code)]

pub mod appending;
pub mod arrow;
pub mod cell_format;
pub mod common_table;
pub mod companions;
mod csv;
pub mod erased_categories;
mod flatgeobuf;
pub mod folder_keys;
pub mod formats;
mod geo_metadata;
mod geopackage;
pub mod input;
pub mod keys;
mod layers;
mod parquet;
pub mod results;
pub mod row_filter;
pub mod rows;
pub mod schema;
pub mod shapefile;
mod spatialhadoop;
pub mod stored_rows;
pub mod text_input;
pub mod types;
