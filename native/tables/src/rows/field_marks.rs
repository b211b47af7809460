//! What a column's metadata says of the text that it came from.

use arrow_schema::Field;

/// In a field's metadata: its key in GeoJSON, after a `.` for a property or a `/` for a feature's member.
pub const MEMBER_KEY: &str = "gridwright:geojson";

/// In a field's metadata: its bytes are text in an unknown encoding.
pub const RAW_TEXT_KEY: &str = "gridwright:text";

pub(crate) const JSON_EXTENSION: [&str; 2] = ["ARROW:extension:name", "arrow.json"];

pub(crate) fn is_json_column(field: &Field) -> bool {
    field.extension_type_name() == Some(JSON_EXTENSION[1])
}
