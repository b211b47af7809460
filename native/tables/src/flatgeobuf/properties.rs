//! The properties of the features, as columns.
//!
//! ```text
//! properties = (u16 column, value)*        value = a number | u32 length, bytes
//! ```

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, NullBufferBuilder};
use arrow_array::{ArrayRef, BooleanArray, StringArray, make_array};
use arrow_buffer::MutableBuffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use flatgeobuf::ColumnType;
use gridwright_geometry::malformed::Malformed;
use gridwright_records::codec::damage::invalid;
use gridwright_runtime::error::{Error, Place, Result};
use gridwright_text::encoding::TextEncoding;

use super::file::FlatGeobuf;
use crate::rows::field_marks::as_json_column;
use crate::types::value_types::type_of_times;

/// Times are text until they are converted. An unknown type has no known length, so its values are an error.
fn stored_type(kind: ColumnType) -> DataType {
    match kind {
        ColumnType::Byte => DataType::Int8,
        ColumnType::UByte => DataType::UInt8,
        ColumnType::Bool => DataType::Boolean,
        ColumnType::Short => DataType::Int16,
        ColumnType::UShort => DataType::UInt16,
        ColumnType::Int => DataType::Int32,
        ColumnType::UInt => DataType::UInt32,
        ColumnType::Long => DataType::Int64,
        ColumnType::ULong => DataType::UInt64,
        ColumnType::Float => DataType::Float32,
        ColumnType::Double => DataType::Float64,
        ColumnType::Binary => DataType::Binary,
        _ => DataType::Utf8,
    }
}

/// `None` if each value has its own length.
#[inline]
fn width(kind: ColumnType) -> Option<usize> {
    const WIDTHS: [usize; 11] = [1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8];
    WIDTHS.get(usize::from(kind.0)).copied()
}

/// Gives `each` the column and the range of every value.
#[inline]
pub(crate) fn for_each_property(
    columns: &[(Field, ColumnType)],
    bytes: &[u8],
    mut each: impl FnMut(usize, Range<usize>),
) -> io::Result<()> {
    let value_at = |start: usize| {
        let column = usize::from(u16::from_le_bytes(*bytes.get(start..)?.first_chunk()?));
        let (kind, start) = (
            columns.get(column).filter(|it| it.1 <= ColumnType::Binary)?.1,
            start + size_of::<u16>(),
        );
        let value = match width(kind) {
            Some(width) => start..start + width,
            None => {
                let length = u32::from_le_bytes(*bytes.get(start..)?.first_chunk()?) as usize;
                start + size_of::<u32>()..start + size_of::<u32>() + length
            }
        };
        (value.end <= bytes.len()).then_some((column, value))
    };
    let mut start = 0;
    // Some writers leave a single byte at the end.
    while start + 1 < bytes.len() {
        let (column, value) = value_at(start)
            .ok_or_else(|| invalid("a feature's properties do not fit its columns"))?;
        start = value.end;
        each(column, value);
    }
    Ok(())
}

/// The first values of a column of times show its type.
pub(crate) fn fields(file: &mut FlatGeobuf) -> io::Result<Vec<Field>> {
    const FIRST_VALUES: usize = 200;
    let layer = file.layer.clone();
    let mut times = Vec::from_iter(
        layer.columns.iter().map(|it| (it.1 == ColumnType::DateTime).then(Vec::new)),
    );
    file.read_all()?;
    let mut rows = 0;
    while times.iter().flatten().any(|it| it.is_empty() || rows < FIRST_VALUES)
        && let Some((feature, _)) = file.next_feature()?
    {
        let properties = feature.properties().map_or(&[][..], |it| it.bytes());
        for_each_property(&layer.columns, properties, |at, value| {
            times[at]
                .iter_mut()
                .filter(|it| it.len() < FIRST_VALUES)
                .for_each(|it| it.push(properties[value.clone()].to_vec()))
        })?;
        rows += 1;
    }
    let field = |((field, kind), times): (&(Field, ColumnType), Option<Vec<Vec<u8>>>)| {
        let data_type = times
            .map_or_else(|| stored_type(*kind), |it| type_of_times(it.iter().map(Vec::as_slice)));
        let field = field.clone().with_data_type(data_type);
        if *kind == ColumnType::Json { as_json_column(field) } else { field }
    };
    Ok(layer.columns.iter().zip(times).map(field).collect())
}

/// A column of a batch.
pub(crate) enum Values {
    Numbers { data_type: DataType, width: usize, bytes: MutableBuffer, nulls: NullBufferBuilder },
    Bytes { is_text: bool, all: BinaryBuilder },
}

impl Values {
    pub fn new(kind: ColumnType) -> Self {
        match width(kind) {
            Some(width) => Self::Numbers {
                data_type: stored_type(kind),
                width,
                bytes: MutableBuffer::new(0),
                nulls: NullBufferBuilder::new(0),
            },
            None => Self::Bytes { is_text: kind != ColumnType::Binary, all: BinaryBuilder::new() },
        }
    }

    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        match self {
            Self::Numbers { width, bytes, nulls, .. } => {
                nulls.append(value.is_some());
                bytes.extend_from_slice(value.unwrap_or(&[0; 8][..*width]));
            }
            Self::Bytes { all, .. } => all.append_option(value),
        }
    }

    pub fn finish(
        self,
        encoding: TextEncoding,
        place_of: &dyn Fn(usize) -> Place,
    ) -> Result<ArrayRef> {
        match self {
            Self::Numbers { data_type: DataType::Boolean, bytes, mut nulls, .. } => Ok(Arc::new(
                BooleanArray::new(bytes.iter().map(|&it| it != 0).collect(), nulls.finish()),
            )),
            Self::Numbers { data_type, width, bytes, mut nulls } => {
                let numbers = ArrayData::builder(data_type)
                    .len(bytes.len() / width)
                    .add_buffer(bytes.into())
                    .nulls(nulls.finish());
                numbers.build().map(make_array).map_err(|cause| Error::Bug(cause.to_string()))
            }
            Self::Bytes { is_text: false, mut all } => Ok(Arc::new(all.finish())),
            Self::Bytes { mut all, .. } => {
                let all = all.finish();
                let decoded = |(row, value): (usize, Option<_>)| {
                    value
                        .map(|it| {
                            encoding.decode(it).ok_or_else(|| {
                                Error::record(place_of(row), Malformed::Encoding, it)
                            })
                        })
                        .transpose()
                };
                match StringArray::try_from_binary(all.clone()) {
                    Ok(text) if encoding == TextEncoding::utf8() => Ok(Arc::new(text)),
                    _ => Ok(Arc::new(
                        all.iter().enumerate().map(decoded).collect::<Result<StringArray>>()?,
                    )),
                }
            }
        }
    }
}
