//! The values of many rows. All the types share three forms, so that each operation is written once.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, NullBufferBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float64Array, Int64Array,
    UInt64Array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, TimeUnit};

use crate::types::{MOST_DIGITS, Type};
use crate::value::Value;

#[derive(Clone)]
pub(crate) enum Values {
    /// The same in every row.
    Constant(Option<Value<'static>>),
    Truths(BooleanBuffer),
    Exact(ScalarBuffer<i128>),
    Real(ScalarBuffer<f64>),
    Bytes(BinaryArray),
}

#[derive(Clone)]
pub(crate) struct Vector {
    pub values: Values,
    pub nulls: Option<NullBuffer>,
}

fn cast(column: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(column, to, &CastOptions { safe: false, ..CastOptions::default() })
}

impl Vector {
    pub fn constant(value: Option<Value<'static>>) -> Self {
        Self { values: Values::Constant(value), nulls: None }
    }

    /// Of `Type::Other` it keeps only which are null.
    pub fn of(column: &ArrayRef, own: Type) -> Result<Self, ArrowError> {
        let ticks = |column: &dyn Array, factor: i128| {
            let longs = cast(column, &DataType::Int64)?;
            let longs = longs.as_primitive::<Int64Type>().values().iter();
            Ok::<_, ArrowError>(Values::Exact(longs.map(|&it| i128::from(it) * factor).collect()))
        };
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        };
        let values = match (own, column.data_type()) {
            (Type::Null, _) => Values::Constant(None),
            (Type::Other, _) => Values::Constant(Some(true.into())),
            (_, DataType::Dictionary(_, values)) => return Self::of(&cast(column, values)?, own),
            (Type::Boolean, _) => {
                Values::Truths(cast(column, &DataType::Boolean)?.as_boolean().values().clone())
            }
            (Type::Float | Type::Double, _) => Values::Real(
                cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().values().clone(),
            ),
            (Type::Text | Type::Bytes | Type::Uuid, _) => {
                Values::Bytes(cast(column, &DataType::Binary)?.as_binary().clone())
            }
            (Type::Decimal { .. } | Type::HUGEINT, _) => Values::Exact(
                cast(column, &own.as_arrow())?.as_primitive::<Decimal128Type>().values().clone(),
            ),
            (_, DataType::UInt64) => Values::Exact(
                column.as_primitive::<UInt64Type>().values().iter().map(|&it| it.into()).collect(),
            ),
            (_, DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit)) => {
                ticks(column, nanoseconds(unit) / own.tick())?
            }
            (Type::Date, _) => ticks(&cast(column, &DataType::Date32)?, 1)?,
            _ => ticks(column, 1)?,
        };
        Ok(Self { values, nulls: column.logical_nulls() })
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<Value<'_>> {
        if self.nulls.as_ref().is_some_and(|it| it.is_null(row)) {
            return None;
        }
        Some(match &self.values {
            Values::Constant(value) => match value.as_ref()? {
                Value::Bytes(bytes) => Value::Bytes(bytes[..].into()),
                other => other.clone(),
            },
            Values::Truths(all) => all.value(row).into(),
            Values::Exact(all) => Value::Exact(all[row]),
            Values::Real(all) => Value::Real(all[row]),
            Values::Bytes(all) => Value::Bytes(all.value(row).into()),
        })
    }

    /// Which of so many rows are not null.
    pub fn valid(&self, rows: usize) -> BooleanBuffer {
        match (&self.values, &self.nulls) {
            (Values::Constant(None), _) => BooleanBuffer::new_unset(rows),
            (_, Some(nulls)) => nulls.inner().clone(),
            (_, None) => BooleanBuffer::new_set(rows),
        }
    }

    /// For a boolean: which rows are true, and which are false.
    pub fn truths(&self, rows: usize) -> (BooleanBuffer, BooleanBuffer) {
        let (valid, truths) = match &self.values {
            Values::Truths(truths) => (self.valid(rows), truths.clone()),
            _ => (
                self.valid(rows),
                BooleanBuffer::collect_bool(rows, |row| {
                    self.get(row).is_some_and(|it| it.exact() != 0)
                }),
            ),
        };
        (&valid & &truths, &valid & &!&truths)
    }

    /// Asks `value_of` for each row.
    #[inline(always)]
    pub fn build<'a, E>(
        own: Type,
        rows: usize,
        mut value_of: impl FnMut(usize) -> Result<Option<Value<'a>>, E>,
    ) -> Result<Self, E> {
        let mut nulls = NullBufferBuilder::new(rows);
        let (mut exact, mut real, mut bytes) = (Vec::new(), Vec::new(), None);
        match own {
            Type::Float | Type::Double => real.reserve(rows),
            Type::Text | Type::Bytes | Type::Uuid => {
                bytes = Some(BinaryBuilder::with_capacity(rows, 0))
            }
            _ => exact.reserve(rows),
        }
        for row in 0..rows {
            let value = value_of(row)?;
            nulls.append(value.is_some());
            match &mut bytes {
                Some(bytes) => bytes.append_option(value.as_ref().map(Value::bytes)),
                None if own.is_real() => real.push(value.map_or(0.0, |it| it.real())),
                None => exact.push(value.map_or(0, |it| it.exact())),
            }
        }
        let values = match bytes {
            Some(mut bytes) => Values::Bytes(bytes.finish()),
            None if own.is_real() => Values::Real(real.into()),
            None => Values::Exact(exact.into()),
        };
        Ok(Self { values, nulls: nulls.finish() })
    }

    /// As a column of the type's own kind in Arrow.
    pub fn to_column(&self, own: Type, rows: usize) -> Result<ArrayRef, ArrowError> {
        let (values, arrow_type) = ((0..rows).map(|row| self.get(row)), own.as_arrow());
        let exact = values.clone().map(|it| Some(it?.exact()));
        let column: ArrayRef = match own {
            Type::Null | Type::Other => new_null_array(&arrow_type, rows),
            Type::Boolean => Arc::new(BooleanArray::from_iter(exact.map(|it| Some(it? != 0)))),
            Type::Float | Type::Double => {
                Arc::new(Float64Array::from_iter(values.map(|it| Some(it?.real()))))
            }
            Type::Text | Type::Bytes | Type::Uuid => Arc::new(BinaryArray::from_iter(
                values.map(|it| if let Value::Bytes(bytes) = it? { Some(bytes) } else { None }),
            )),
            Type::Decimal { .. } | Type::HUGEINT => {
                let decimals = Decimal128Array::from_iter(exact).with_data_type(arrow_type.clone());
                decimals.validate_decimal_precision(MOST_DIGITS)?;
                Arc::new(decimals)
            }
            Type::Integer { is_signed: false, .. } => {
                Arc::new(UInt64Array::from_iter(exact.map(|it| Some(it? as u64))))
            }
            Type::Time => Arc::new(Int64Array::from_iter(exact.map(|it| Some(it? as i64 / 1_000)))),
            _ => Arc::new(Int64Array::from_iter(exact.map(|it| Some(it? as i64)))),
        };
        cast(&column, &arrow_type)
    }
}
