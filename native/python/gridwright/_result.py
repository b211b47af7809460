"""Queries and joins, whose rows are found when they are asked for."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _frames, _native
from ._inputs import Inputs
from ._options import GEOMETRY_CHOICES, as_text, path_text
from ._progress import Bar

if TYPE_CHECKING:
    import geopandas
    import pandas
    import pyarrow
    from typing_extensions import Unpack

    from . import _keywords

METHODS = {"count": "count()", "count_by": "count_by()", "output": "write()"}


class Result:
    """The rows of a query or a join. Each use reads the inputs anew, and any thread may use it.

    It is an Arrow stream, so DuckDB, Polars and PyArrow read it in bounded memory:

    >>> import duckdb
    >>> pairs = gw.join("trips.csv", "zones.geojson")
    >>> duckdb.sql("SELECT zone, median(fare) FROM pairs GROUP BY ALL ORDER BY ALL").fetchall()
    [('East', 31.5), ('West', 20.25)]
    """

    def __init__(self, inputs: Inputs, keywords: Mapping[str, object]) -> None:
        for name in METHODS.keys() & keywords.keys():
            raise TypeError(f"{name} is no keyword here; call {METHODS[name]} on the result")
        self._inputs, self._keywords = inputs, inputs.keywords(keywords)
        _native.check(inputs.paths, self._keywords)

    def __repr__(self) -> str:
        short = reprlib.Repr()
        short.maxstring = 70
        shown = [*map(repr, self._inputs.paths)]
        shown += [f"{name}={short.repr(value)}" for name, value in self._keywords.items()]
        call = "query" if len(self._inputs.paths) == 1 else "join"
        return f"<gridwright.Result of {call}({', '.join(shown)})>"

    def _plan(self, bar: Bar, limit: int | None = None, numbers_rows: bool = False) -> _native.Rows:
        keywords = self._keywords
        if limit is not None:
            keywords = {**keywords, "limit": str(min(limit, int(keywords.get("limit", limit))))}
        tables = self._inputs.tables(numbers_rows)
        return _native.plan(self._inputs.paths, tables, keywords, limit is not None, bar)

    def _collect(
        self, limit: int | None = None, numbers_rows: bool = False
    ) -> tuple[pyarrow.Table, list[tuple[int, str]]]:
        import pyarrow

        with Bar() as bar:
            rows = self._plan(bar, limit, numbers_rows)
            rows.collect(bar)
        return pyarrow.RecordBatchReader.from_stream(rows).read_all(), rows.geometries

    def __arrow_c_schema__(self) -> object:
        with Bar() as bar:
            return self._plan(bar).__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        with Bar() as bar:
            return self._plan(bar).__arrow_c_stream__(requested_schema)

    @property
    def schema(self) -> pyarrow.Schema:
        """Its columns. Geometries are WKB, with their CRS, under GeoArrow's extension type.

        >>> gw.query("trips.csv", select="id, fare").schema.types
        [DataType(int64), DataType(double)]
        """
        import pyarrow

        return pyarrow.schema(self)

    def count(self) -> int:
        """The number of its rows, which are not made for this.

        >>> gw.query("trips.csv", where="fare > 20").count()
        4
        """
        with Bar() as bar:
            return _native.count(self._inputs.paths, self._inputs.tables(), self._keywords, bar)

    def count_by(self, column: str) -> dict[str, int]:
        """How many rows or pairs have each value of a column, as text, the most frequent first.

        >>> gw.join("trips.csv", "zones.geojson").count_by("zone")
        {'West': 4, 'East': 2}
        """
        import csv
        import io

        keywords = {**self._keywords, "count_by": column}
        with Bar() as bar:
            text = _native.count_by(
                self._inputs.paths, self._inputs.tables(), column, keywords, bar
            )
        _, *rows = csv.reader(io.StringIO(text.decode(errors="surrogateescape"), newline=""))
        counts: dict[str, int] = {}
        # A null and an empty text are one key here.
        for value, count in rows:
            counts[value] = counts.get(value, 0) + int(count)
        return counts

    def head(self, rows: int = 5) -> pyarrow.Table:
        """The first rows that are found. It stops there, and does not use an input up.

        >>> gw.query("trips.csv", select="id").head(2).to_pylist()
        [{'id': 1}, {'id': 2}]
        """
        return self._collect(limit=rows)[0]

    def to_arrow(self) -> pyarrow.Table:
        """All its rows, in no set order unless they are groups or the nearest."""
        return self._collect()[0]

    def to_pandas(self) -> pandas.DataFrame:
        """All its rows, with geometries as WKB. Integers stay integers beside nulls."""
        table, geometries = self._collect()
        return _frames.to_pandas(table, [at for at, _ in geometries])

    def to_geopandas(self) -> geopandas.GeoDataFrame:
        """All its rows, with their geometries and CRS.

        >>> gw.query("trips.csv", to_crs=28992).to_geopandas().crs.name
        'Amersfoort / RD New'
        """
        # With any of these, a row's geometry may not be the frame's own, or a new column matters.
        changes = {"select", "group_by", "to_crs", "crs", "left_crs", "near"}
        changes |= {side + it for side in ("", "left_") for it in GEOMETRY_CHOICES}
        source = None if changes & self._keywords.keys() else self._inputs.first_geometries()
        return _frames.to_geopandas(*self._collect(numbers_rows=source is not None), source)

    def write(self, path: _keywords.Path, **options: Unpack[_keywords.Write]) -> int:
        """Writes a .parquet, .csv, .geojson or .arrow file, or with no extension a new index.

        It gives the number of rows.

        >>> gw.join("trips.csv", "zones.geojson").write("tagged", cells=2)
        6
        """
        keywords = self._keywords | as_text(options)
        with Bar() as bar:
            return _native.write(
                self._inputs.paths, self._inputs.tables(), path_text(path), keywords, bar
            )


def query(source: _keywords.Source, **options: Unpack[_keywords.Query]) -> Result:
    """The rows of an index, files or a table that pass a filter, or all of them.

    >>> gw.query("trips.csv", near=(4.88, 52.37), distance="700m").count()
    2
    """
    inputs = Inputs()
    inputs.add(source)
    return Result(inputs, options)


def join(
    left: _keywords.Source, right: _keywords.Source, **options: Unpack[_keywords.Join]
) -> Result:
    """The pairs of rows that intersect, or that meet `predicate`, `distance` or `nearest`.

    >>> pairs = gw.join("trips.csv", "stations.csv", nearest=1, where="open AND id = 1")
    >>> pairs.to_arrow()["station"].to_pylist()
    ['Market']
    """
    inputs = Inputs()
    inputs.add(left, "left")
    inputs.add(right, "right")
    return Result(inputs, options)
