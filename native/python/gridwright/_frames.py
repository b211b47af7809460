"""Between pandas' and GeoPandas' frames and Arrow's tables. The libraries are imported on first use."""

import json
from typing import Any

from ._errors import InputError, UsageError

# It comes back in a result in the place of a row's geometry, which is then taken from the frame.
ROW_NUMBER = "__gridwright_row"


def _points_as_wkb(geometries: Any) -> Any:
    """None unless all are plain points, whose bytes NumPy lays out ten times as fast as GEOS."""
    import numpy
    import pyarrow
    import shapely

    count = len(geometries)
    if not count or (shapely.get_type_id(geometries) != shapely.GeometryType.POINT).any():
        return None
    if (shapely.get_coordinate_dimension(geometries) != 2).any():
        return None
    coordinates = shapely.get_coordinates(geometries)
    # An empty point has none.
    if len(coordinates) != count:
        return None
    points = numpy.empty(count, [("order", "u1"), ("type", "<u4"), ("place", "<f8", 2)])
    points["order"], points["type"], points["place"] = 1, 1, coordinates
    # A piece keeps within 32-bit offsets.
    pieces = numpy.array_split(points, -(-points.nbytes // 2**30))
    offsets = numpy.arange(len(pieces[0]) + 1, dtype="int32") * points.itemsize
    buffers = ([None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(it)] for it in pieces)
    arrays = (
        pyarrow.Array.from_buffers(pyarrow.binary(), len(piece), own)
        for piece, own in zip(pieces, buffers)
    )
    return pyarrow.chunked_array(arrays)


def _geometry_column(name: str, values: Any) -> tuple[Any, Any]:
    import numpy
    import pyarrow
    import shapely

    geometries = numpy.asarray(values)
    column = _points_as_wkb(geometries)
    if column is None:
        column = pyarrow.array(shapely.to_wkb(geometries, flavor="iso"), pyarrow.binary())
    described = {"crs": values.crs.to_json_dict()} if values.crs else {}
    metadata = {
        "ARROW:extension:name": "geoarrow.wkb",
        "ARROW:extension:metadata": json.dumps(described),
    }
    return pyarrow.field(name, pyarrow.binary(), metadata=metadata), column


def table_of(frame: Any, called: str) -> Any:
    """An index other than 0, 1, 2 and so on becomes columns."""
    import pandas
    import pyarrow

    if isinstance(frame, pandas.Series):
        frame = frame.to_frame(frame.name or "geometry")
    if frame.index.names != [None] or not frame.index.equals(pandas.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(it) for it in frame.columns]
    if repeated := sorted({it for it in names if names.count(it) > 1}):
        raise InputError(f"{called}: several of its columns and its index are named {repeated}")
    fields, columns = [], []
    for name, (_, series) in zip(names, frame.items()):
        if series.dtype.name == "geometry":
            field, column = _geometry_column(name, series.array)
        else:
            try:
                column = pyarrow.array(series, from_pandas=True)
            except (pyarrow.ArrowException, OverflowError) as cause:
                problem = f"the column {name!r} has no type of Arrow's ({cause}); convert it"
                raise InputError(f"{called}: {problem}") from cause
            field = pyarrow.field(name, column.type)
        fields.append(field)
        columns.append(column)
    primary = getattr(frame, "active_geometry_name", None)
    geo = {} if primary is None else {"primary_column": str(primary), "columns": {}}
    metadata = {"geo": json.dumps(geo)} if geo else None
    return pyarrow.table(columns, schema=pyarrow.schema(fields, metadata))


def with_row_numbers(table: Any) -> Any:
    import numpy
    import pyarrow

    return table.append_column(ROW_NUMBER, pyarrow.array(numpy.arange(len(table))))


def _without_extension(column: Any) -> Any:
    """GeoArrow's types are extension types once another library has registered them."""
    import pyarrow

    if not isinstance(column.type, pyarrow.BaseExtensionType):
        return column
    return pyarrow.chunked_array([it.storage for it in column.chunks], column.type.storage_type)


def to_pandas(table: Any, geometries: list[int]) -> Any:
    """The columns of geometries stay WKB."""
    import pandas
    import pyarrow

    for at in geometries:
        table = table.set_column(at, table.field(at).name, _without_extension(table.column(at)))
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns):
        # Floats would lose the digits of large integers.
        if pyarrow.types.is_integer(column.type) and column.null_count and name in frame.columns:
            nullable = pandas.api.types.pandas_dtype(str(column.type).title().replace("Ui", "UI"))
            frame[name] = column.to_pandas(types_mapper={column.type: nullable}.get).array
    return frame


def to_geopandas(table: Any, geometries: list[tuple[int, str]], source: Any) -> Any:
    """With a `source` of geometries, the table has the number of each row's in that."""
    import geopandas
    import pyarrow

    if not geometries:
        raise UsageError("the result has no geometry; add one to select=, or call to_pandas()")
    columns: dict[str, Any] = {}
    for at, metadata in geometries:
        name = table.field(at).name
        if source is not None and not columns:
            columns[name] = source.take(table[ROW_NUMBER].to_numpy())
        else:
            crs, wkb = json.loads(metadata).get("crs"), _without_extension(table.column(at))
            columns[name] = geopandas.array.from_wkb(wkb.to_numpy(zero_copy_only=False), crs=crs)
        # It keeps the column's place, and is quick to convert.
        table = table.set_column(at, name, pyarrow.repeat(False, len(table)))
    frame = to_pandas(table if source is None else table.drop_columns(ROW_NUMBER), [])
    for name, column in columns.items():
        frame[name] = column
    return geopandas.GeoDataFrame(frame, geometry=next(iter(columns)), copy=False)
