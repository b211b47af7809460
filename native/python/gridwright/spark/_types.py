"""From Arrow's types to the fewer that Spark has. No value changes."""

import json
from typing import Any

import pyarrow
from pyarrow import types

from .._errors import InputError

# Under this key the metadata of a column of WKB has GeoArrow's, and whether it places its row.
GEOMETRY = "gridwright.geometry"

_WIDER = {
    pyarrow.uint8(): pyarrow.int16(),
    pyarrow.uint16(): pyarrow.int32(),
    pyarrow.uint32(): pyarrow.int64(),
    pyarrow.uint64(): pyarrow.decimal128(20, 0),
    pyarrow.float16(): pyarrow.float32(),
    pyarrow.large_string(): pyarrow.string(),
    pyarrow.string_view(): pyarrow.string(),
    pyarrow.large_binary(): pyarrow.binary(),
    pyarrow.binary_view(): pyarrow.binary(),
}


def _type_for_spark(kind: Any, column: str) -> Any:
    if isinstance(kind, pyarrow.BaseExtensionType):
        return _type_for_spark(kind.storage_type, column)
    if types.is_dictionary(kind):
        return _type_for_spark(kind.value_type, column)
    if types.is_map(kind):
        return pyarrow.map_(
            *(_type_for_spark(it, column) for it in (kind.key_type, kind.item_type))
        )
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pyarrow.list_(_type_for_spark(kind.value_type, column))
    if types.is_struct(kind):
        return pyarrow.struct([(it.name, _type_for_spark(it.type, column)) for it in kind])
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz and "UTC")
    if types.is_duration(kind):
        return pyarrow.duration("us")
    if types.is_fixed_size_binary(kind):
        return pyarrow.binary()
    if types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= 38:
        return pyarrow.decimal128(kind.precision, kind.scale)
    if types.is_decimal(kind) or types.is_time(kind):
        raise InputError(f"Spark has no type for {column!r}, a {kind}; leave it out with select=")
    return _WIDER.get(kind, kind)


def arrow_schema_for_spark(schema: Any) -> Any:
    return pyarrow.schema([(it.name, _type_for_spark(it.type, it.name)) for it in schema])


def spark_schema(schema: Any, geometries: list[tuple[int, str]]) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    converted = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    for rank, (at, metadata) in enumerate(geometries):
        described = {**json.loads(metadata), "is_primary": rank == 0}
        converted[at].metadata = {GEOMETRY: json.dumps(described)}
    return converted


def for_spark(batch: Any, schema: Any) -> Any:
    columns = []
    for field, column in zip(schema, batch.columns):
        try:
            columns.append(column if column.type == field.type else column.cast(field.type))
        except pyarrow.ArrowInvalid as cause:
            raise InputError(
                f"a value of {field.name!r} would change in Spark's {field.type} ({cause});"
                " round it or leave it out with select="
            ) from None
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)
