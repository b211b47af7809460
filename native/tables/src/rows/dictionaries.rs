//! Gives dictionaries codes of at least 32 bits. pandas chooses the narrowest codes that one file
//! needs, and the categories of two files together may not fit them.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema};

pub(crate) fn with_wide_codes(schema: &Schema) -> Schema {
    Schema::new_with_metadata(wide_fields(schema.fields()), schema.metadata().clone())
}

fn wide_fields(fields: &Fields) -> Fields {
    fields.iter().map(wide_field).collect()
}

fn wide_field(field: &FieldRef) -> FieldRef {
    use DataType::*;
    let data_type = match field.data_type() {
        Dictionary(codes, values) if matches!(**codes, Int8 | Int16 | UInt8 | UInt16) => {
            Dictionary(Box::new(Int32), values.clone())
        }
        Struct(fields) => Struct(wide_fields(fields)),
        List(item) => List(wide_field(item)),
        LargeList(item) => LargeList(wide_field(item)),
        ListView(item) => ListView(wide_field(item)),
        LargeListView(item) => LargeListView(wide_field(item)),
        FixedSizeList(item, size) => FixedSizeList(wide_field(item), *size),
        Map(entries, is_sorted) => Map(wide_field(entries), *is_sorted),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
