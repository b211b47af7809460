//! What the columns of a file are, where the `parquet` crate's own reading of them would lose something.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::schema::types::{ColumnDescriptor, Type};

use crate::rows::schema::decode_arrow;
use crate::types::carried::{carried, plain_type};
use crate::types::walk::{children, leaves, rebuilt};

pub(crate) struct FileColumns {
    /// With the types that are kept.
    pub carried: Fields,
    /// With the types that they are decoded to.
    pub as_read: Fields,
    /// A column that cannot be kept whole, and the name of its type.
    pub unsupported: Option<(String, &'static str)>,
}

fn unsupported_group(group: &Type) -> Option<&'static str> {
    match group.get_basic_info().logical_type_ref() {
        _ if group.is_primitive() => None,
        Some(LogicalType::Variant(_)) => Some("VARIANT"),
        _ => group.get_fields().iter().find_map(|it| unsupported_group(it)),
    }
}

/// The types in the Arrow schema that the writer has embedded, by the paths of the leaves.
fn embedded_types(footer: &ArrowReaderMetadata) -> Option<HashMap<String, Field>> {
    let entries = footer.metadata().file_metadata().key_value_metadata()?;
    let saved = entries.iter().find(|it| it.key == ARROW_SCHEMA_META_KEY)?.value.as_ref()?;
    Some(leaves(decode_arrow(saved).ok()?.fields()).into_iter().collect())
}

/// Passes each leaf through `change`, with its path and how it is stored.
fn with_leaves(
    footer: &ArrowReaderMetadata,
    fields: &Fields,
    mut change: impl FnMut(&str, Field, &ColumnDescriptor) -> Field,
) -> Fields {
    let mut stored = footer.parquet_schema().columns().iter();
    let mut each = |path: &str, field: Field| match children(field.data_type())
        .is_empty()
        .then(|| stored.next())
        .flatten()
    {
        Some(leaf) => change(path, field, leaf),
        None => field,
    };
    fields.iter().map(|it| rebuilt(it, &mut each)).collect()
}

impl FileColumns {
    pub fn of(footer: &ArrowReaderMetadata) -> Self {
        let (own, embedded) =
            (footer.schema().fields(), std::cell::LazyCell::new(|| embedded_types(footer)));
        let embedded_type = |path: &str| Some(embedded.as_ref()?.get(path)?.data_type().clone());
        let decoded = with_leaves(footer, own, |_, field, stored| match field.data_type() {
            _ if stored.physical_type() == PhysicalType::INT96 => {
                field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
            }
            DataType::Binary
                if stored.converted_type() == ConvertedType::ENUM
                    || stored.logical_type_ref() == Some(&LogicalType::Enum) =>
            {
                field.with_data_type(DataType::Utf8)
            }
            _ => field,
        });
        let roots = footer.parquet_schema().root_schema().get_fields();
        let mut unsupported =
            roots.iter().find_map(|it| Some((it.name().into(), unsupported_group(it)?)));
        let declared = with_leaves(footer, &decoded, |path, mut field, stored| {
            match (field.data_type(), stored.logical_type_ref()) {
                // Arrow's intervals each have only a part of Parquet's.
                (DataType::Interval(_), _)
                    if embedded_type(path).as_ref() != Some(field.data_type()) =>
                {
                    unsupported = Some((path.into(), "INTERVAL"));
                }
                // The crate takes a zone only with its unit, and Parquet has no seconds.
                (&DataType::Timestamp(unit, Some(_)), Some(LogicalType::Timestamp(_))) => {
                    if let Some(DataType::Timestamp(_, zone @ Some(_))) = embedded_type(path) {
                        field.set_data_type(DataType::Timestamp(unit, zone));
                    }
                }
                // The crate's writer looks for this key.
                (_, Some(LogicalType::Time(time))) if time.is_adjusted_to_u_t_c => {
                    field.metadata_mut().insert("adjusted_to_utc", "");
                }
                _ => {}
            }
            field
        });
        let plain = |field: &Arc<Field>| {
            field.as_ref().clone().with_data_type(plain_type(field.data_type()))
        };
        Self {
            carried: declared.iter().map(|it| carried(it)).collect(),
            as_read: decoded.iter().map(plain).collect(),
            unsupported,
        }
    }
}
