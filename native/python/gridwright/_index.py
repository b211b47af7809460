"""Building, opening and changing an index."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error
from ._inputs import Inputs
from ._options import as_text, path_text
from ._progress import Bar
from ._records import DataFile, Picture, Update
from ._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _keywords


class Index:
    """An index, which serves as its own path. Each call sees its latest version.

    >>> trips = gw.index("trips.csv", "trips", format="parquet")
    >>> trips.append("corrections.csv", key="id").replaced
    1
    >>> trips.delete(where="fare < 10").deleted
    1
    >>> trips.compact().version, trips.info()["records"]
    (3, 7)
    """

    def __init__(self, path: _keywords.Path, **columns: Unpack[_keywords.Columns]) -> None:
        text = path_text(path)
        # A notebook's working directory may change while it holds an index.
        self.path = text if "://" in text else os.path.join(os.getcwd(), text)
        self._columns = as_text(columns)

    def __fspath__(self) -> str:
        return self.path

    def _description(self) -> str:
        info = self.info()
        records = info["stored"] if info["records"] is None else info["records"]
        return (
            f"{records:,} records in {info['cells']} {info['sindex']} cells, {info['format']},"
            f" version {info['version']}; {info['layout'] or 'its columns are unknown'}"
        )

    def __repr__(self) -> str:
        try:
            return f"<gridwright.Index {self.path!r}: {self._description()}>"
        except Error as error:
            return f"<gridwright.Index {self.path!r}, which cannot be read: {error}>"

    def _repr_html_(self) -> str:
        from html import escape

        heading = f"<p><b>{escape(self.path)}</b><br/>{escape(self._description())}</p>"
        return f'{heading}<div style="overflow-x: auto">{self.plot().data.decode()}</div>'

    def query(self, **options: Unpack[_keywords.Query]) -> Result:
        """Its rows that pass a filter. Only the files that can match are read.

        >>> trips = gw.index("trips.csv", "trips")
        >>> trips.query(rect=(4.9, 52.3, 5.0, 52.4), select="id").to_arrow()["id"].to_pylist()
        [4, 5]
        """
        inputs = Inputs()
        inputs.add(self)
        return Result(inputs, {**self._columns, **options})

    def append(self, source: _keywords.Source, **options: Unpack[_keywords.Append]) -> Update:
        """Adds rows, all or none. With `key`, they replace the rows that have their keys.

        A file that it holds is passed over. The same table again is an error, unless it has an `id`.
        """
        inputs = Inputs()
        inputs.add(source)
        keywords = as_text(options)
        with Bar() as bar:
            return Update(**_native.append(inputs.paths, inputs.tables(), self.path, keywords, bar))

    def delete(self, **options: Unpack[_keywords.Delete]) -> Update:
        """Removes the rows that a query would give, and leaves none of their values."""
        inputs = Inputs()
        keywords = inputs.keywords(options)
        with Bar() as bar:
            return Update(**_native.delete(inputs.tables(), self.path, keywords, bar))

    def compact(self, **options: Unpack[_keywords.Compact]) -> Update:
        """Merges the files that appends have added, and splits the cells that have grown."""
        with Bar() as bar:
            return Update(**_native.compact(self.path, as_text(options), bar))

    def verify(self) -> None:
        """Reads every file, and raises `DamagedError` with all that is wrong."""
        with Bar() as bar:
            _native.verify(self.path, self._columns, bar)

    def files(self) -> list[DataFile]:
        """The files that other tools read as its rows.

        >>> [it.records for it in gw.index("trips.csv", "trips", cells=2).files()]
        [3, 4]
        """
        with Bar() as bar:
            return [DataFile(*it) for it in _native.files(self.path, self._columns, bar)]

    def info(self, *, history: bool = False, geojson: bool = False, skipped: bool = False) -> Any:
        """A dictionary of what it holds; or else a list of its versions, its files' boxes as
        GeoJSON, or the text of the records that it has set aside, each after its cause and a tab.

        >>> gw.index("trips.csv", "trips").info(history=True)[0]["added"]
        7
        """
        chosen = {"history": history, "geojson": geojson, "skipped": skipped}
        keywords = self._columns | as_text({**chosen, "json": not (geojson or skipped)})
        with Bar() as bar:
            printed = _native.info(self.path, keywords, bar)
        return printed.decode(errors="surrogateescape") if skipped else json.loads(printed)

    def plot(
        self,
        path: _keywords.Path | None = None,
        *,
        rect: _keywords.Box | None = None,
        **options: Unpack[_keywords.Sync],
    ) -> Picture:
        """Draws its cells over a sample of its records, and with a path saves that as SVG or PNG."""
        keywords = self._columns | as_text({"rect": rect, **options})
        picture = None if path is None else path_text(path)
        with Bar() as bar:
            return Picture(_native.plot(self.path, picture, keywords, bar))


def index(
    source: _keywords.Source, path: _keywords.Path, **options: Unpack[_keywords.Build]
) -> Index:
    """Builds an index of files or tables, which ends up whole or absent.

    >>> gw.index(["trips.csv", "march.csv"], "trips", cells=2).info()["records"]
    9
    """
    inputs = Inputs()
    inputs.add(source)
    keywords = as_text(options)
    with Bar() as bar:
        _native.index(inputs.paths, inputs.tables(), path_text(path), keywords, bar)
    return Index(path)


def open(path: _keywords.Path, **columns: Unpack[_keywords.Columns]) -> Index:
    """Opens an index. The keywords name the columns of one that does not, as SpatialHadoop's.

    >>> gw.open("nowhere")
    Traceback (most recent call last):
    gridwright._errors.NotFoundError: cannot open ...nowhere: no such file or directory
    """
    opened = Index(path, **columns)
    opened.files()
    return opened
