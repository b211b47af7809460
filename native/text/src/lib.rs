//! Text: the source for delimited lines and GeoJSON, and SpatialHadoop's R-tree files.
//!
//! Here a record is a line. Nothing allocates for a delimited or WKT record.

#![forbid(unsafe_code)]

pub mod arrangement;
mod chunks;
mod collection_crs;
pub mod column_options;
pub mod coordinates;
pub mod encoding;
pub mod features;
pub mod file_start;
pub mod folder_columns;
mod gatherer;
pub mod input;
pub mod json_keys;
pub mod layout;
pub mod line_filter;
pub mod line_values;
pub mod parser;
pub mod pipe;
pub mod record_schema;
pub mod reprojected_line;
pub mod rtree;
pub mod scan;
pub mod shape;
pub mod sniff;
pub mod source;
mod split;
pub mod typed_text;
mod unpack;
mod value_check;
pub mod value_type;
pub mod values;
pub mod whole_file;
pub mod written;
