//! The type that is kept for the one that a file declares, and the type that its values travel in.

use arrow_schema::{DataType, Field, TimeUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::walk::rebuilt;

/// What holds for a saved schema too, whose stored types cannot change.
pub(crate) fn tidied(outermost: &Field) -> Field {
    rebuilt(outermost, &mut |path, mut field| {
        // Two inputs would repeat one another's ids, and our own columns have none.
        field.metadata_mut().remove(PARQUET_FIELD_ID_META_KEY);
        // pandas chooses the narrowest codes that one file needs, and two files may need more.
        if let DataType::Dictionary(codes, values) = field.data_type()
            && codes.primitive_width() < Some(size_of::<i32>())
        {
            // Polars reads an inner dictionary only with unsigned codes, as it writes them.
            let is_unsigned = codes.is_unsigned_integer() && path != outermost.name();
            let codes = if is_unsigned { DataType::UInt32 } else { DataType::Int32 };
            field.set_data_type(DataType::Dictionary(Box::new(codes), values.clone()));
        }
        field
    })
}

/// The field as an index or a result has it. A type that Parquet has no name for gives way to one that it has.
pub(crate) fn carried(field: &Field) -> Field {
    fn of(declared: &DataType) -> DataType {
        match declared {
            DataType::Dictionary(_, values) if !is_text(values) && !is_bytes(values) => of(values),
            DataType::Date64 => DataType::Date32,
            DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
            DataType::Timestamp(TimeUnit::Second, zone) => {
                DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
            }
            other => other.clone(),
        }
    }
    rebuilt(&tidied(field), &mut |_, field| field.clone().with_data_type(of(field.data_type())))
}

/// Dictionaries and views share their values between rows, so a few rows could hold on to the
/// memory of many, and their size in bytes would not be known.
pub(crate) fn plain_type(declared: &DataType) -> DataType {
    fn of(declared: &DataType) -> DataType {
        match declared {
            DataType::Dictionary(_, values) => of(values),
            DataType::Utf8View => DataType::Utf8,
            DataType::BinaryView => DataType::Binary,
            DataType::ListView(item) => DataType::List(item.clone()),
            DataType::LargeListView(item) => DataType::LargeList(item.clone()),
            other => other.clone(),
        }
    }
    let field = Field::new("", declared.clone(), true);
    rebuilt(&field, &mut |_, field| field.clone().with_data_type(of(field.data_type())))
        .data_type()
        .clone()
}

pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

pub(crate) fn is_bytes(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, FixedSizeBinary, LargeBinary};
    matches!(value_type(data_type), Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
}

pub(crate) fn is_text(data_type: &DataType) -> bool {
    matches!(value_type(data_type), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}
