//! What a column's metadata says of the text that it came from.

use arrow_schema::Field;

/// In a field's metadata: its key in GeoJSON, after a `.` for a property or a `/` for a feature's member.
pub const MEMBER_KEY: &str = "gridwright:geojson";

/// In a field's metadata: its bytes are text, which is printed as it is.
pub const RAW_TEXT_KEY: &str = "gridwright:text";

const JSON_EXTENSION: &str = "arrow.json";

pub(crate) fn is_json_column(field: &Field) -> bool {
    field.extension_type_name() == Some(JSON_EXTENSION)
}

pub(crate) fn as_json_column(mut field: Field) -> Field {
    field.metadata_mut().insert("ARROW:extension:name", JSON_EXTENSION);
    field.metadata_mut().insert("ARROW:extension:metadata", "");
    field
}
