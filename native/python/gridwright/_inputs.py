"""From what a caller gives as an input to paths, and to the tables that some of those stand for."""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from . import _frames, _native
from ._errors import InputError
from ._options import as_text, is_from, path_text

# So many bytes of a stream stay in memory.
STREAM_MEMORY = 128 * 2**20

# For each stream that has been read, whether that went to its end.
_taken: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()


def _is_batch_reader(value: object) -> bool:
    return is_from(value, "pyarrow") and hasattr(value, "read_next_batch")


class _Frame:
    """Rows that are in memory. The engine reads them where they are.

    A pandas frame is converted at once, since DuckDB asks for a stream on threads of its own, where
    pyproj crashes.
    """

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value
        self.geometries: Any = None
        if is_from(value, "pandas"):
            # While a view lives, pandas copies a column before it changes that.
            self._view = value.copy(deep=False)
            self.value = _frames.table_of(self._view, name)
            if is_from(value, "geopandas") and hasattr(value, "geometry"):
                self.geometries = value.geometry.array.copy()

    def table(self, numbers_rows: bool) -> _native.Table:
        value = _frames.with_row_numbers(self.value) if numbers_rows else self.value
        return _native.Table(self.name, [value.__arrow_c_stream__()], None)


class _Relation:
    """DuckDB's. It is read at once, since its connection cannot serve it while it reads our result."""

    def __init__(self, name: str, value: Any) -> None:
        self._table = _native.Table(name, [value.__arrow_c_stream__()], STREAM_MEMORY)

    def table(self, _numbers_rows: bool) -> _native.Table:
        return self._table


class _Stream:
    """It is read anew for each reading of a result. Nothing says whether it can be, so one that
    had rows and then has none is taken for spent."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value
        self._lock = threading.Lock()
        self._latest: _native.Table | None = None
        self._has_ended: bool | None = None

    def __reduce__(self) -> tuple[type, tuple[str, Any]]:
        return _Stream, (self.name, self.value)

    def _capsules(self) -> Iterator[object]:
        if not _is_batch_reader(self.value):
            yield self.value.__arrow_c_stream__()
            return
        # Through a stream, an exception of the caller's would become mere text.
        yield self.value.schema.empty_table().__arrow_c_stream__()
        for batch in self.value:
            yield batch.__arrow_c_stream__()

    def _note(self, has_ended: bool) -> None:
        self._has_ended = has_ended
        # Not every object can be a weak key, and this one is then known only to its own result.
        with contextlib.suppress(TypeError):
            _taken[self.value] = has_ended

    def table(self, _numbers_rows: bool) -> _native.Table:
        with self._lock:
            if self._latest is None or self._latest.is_read:
                self._latest = None
                self._latest = self._read()
            return self._latest

    def _read(self) -> _native.Table:
        with contextlib.suppress(TypeError):
            self._has_ended = _taken.get(self.value, self._has_ended)
        has_ended = self._has_ended
        spent = InputError(
            f"{self.name}: it can be read only once, and has been; make it anew, or keep its rows"
            " with to_arrow() or write()"
        )
        spent.path = self.name
        is_known_to_repeat = is_from(self.value, "gridwright")
        if has_ended is False and not is_known_to_repeat:
            raise spent
        self._note(False)
        try:
            table = _native.Table(self.name, self._capsules(), STREAM_MEMORY)
        except Exception as cause:
            if has_ended and not is_known_to_repeat:
                raise spent from cause
            raise
        if has_ended and not table.rows and not is_known_to_repeat:
            raise spent
        self._note(True)
        if has_ended is None and not table.rows:
            self._forget()
        return table

    def _forget(self) -> None:
        """A stream without rows gives the same at every reading."""
        self._has_ended = None
        with contextlib.suppress(TypeError):
            del _taken[self.value]


class Inputs:
    """Those of one call. A table or a list gets a name in angle brackets, which messages show."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self._named: dict[str, _Frame | _Relation | _Stream | list[str]] = {}

    def add(self, source: object, role: str = "") -> None:
        self.paths.append(self._name_of(source, role))

    def keywords(self, keywords: Mapping[str, object]) -> dict[str, str]:
        """As text. The filter of `intersects` may be an input too."""
        shapes = keywords.get("intersects")
        if shapes is None or isinstance(shapes, str) or is_from(shapes, "shapely"):
            return as_text(keywords)
        return as_text({**keywords, "intersects": self._name_of(shapes, "filter")})

    def _name_of(self, source: Any, role: str) -> str:
        if isinstance(source, str | bytes | os.PathLike):
            return path_text(source)
        name = f"<{role} {type(source).__name__}>".replace("< ", "<")
        if isinstance(source, list | tuple):
            if not source:
                raise InputError(f"{name}: it is empty; give at least one input")
            # The engine reads its inputs in the order of their names.
            roles = (f"{role} {at:0{len(str(len(source) - 1))}}" for at in range(len(source)))
            self._named[name] = [self._name_of(it, own.strip()) for it, own in zip(source, roles)]
        elif is_from(source, "pandas"):
            self._named[name] = _Frame(name, source)
        elif not hasattr(source, "__arrow_c_stream__"):
            kinds = "a path, an Index, a DataFrame, a list, or anything with __arrow_c_stream__"
            raise TypeError(f"an input is {kinds}, and not {type(source).__name__}")
        elif is_from(source, "pyarrow", "polars") and hasattr(source, "__len__"):
            self._named[name] = _Frame(name, source)
        elif is_from(source, "duckdb", "_duckdb"):
            self._named[name] = _Relation(name, source)
        else:
            self._named[name] = _Stream(name, source)
        return name

    def first_geometries(self) -> Any:
        """Those of the first input, if it is a GeoDataFrame."""
        first = self._named.get(self.paths[0])
        return first.geometries if isinstance(first, _Frame) else None

    def tables(self, numbers_first: bool = False) -> dict[str, _native.Table | list[str]]:
        """What the names stand for, in one reading."""
        return {
            name: it if isinstance(it, list) else it.table(numbers_first and name == self.paths[0])
            for name, it in self._named.items()
        }
