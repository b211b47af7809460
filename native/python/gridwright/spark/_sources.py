"""From paths and DataFrames to files that every executor reads.

Spark writes a DataFrame to scratch once, so a sample, a retry and a later action see the same rows.
"""

from __future__ import annotations

import atexit
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .. import _native
from .._errors import InputError, StorageError
from .._options import GEOMETRY_CHOICES, as_text, is_from
from .._progress import no_bar
from ._application import SCRATCH, Application
from ._types import GEOMETRY

if TYPE_CHECKING:
    from typing_extensions import Self


class Sources:
    """Those of one call. Its scratch goes at the end of a `with`, unless it is kept."""

    def __init__(self, application: Application, options: Mapping[str, Any]) -> None:
        self.paths: list[str] = []
        self.lists: dict[str, list[str]] = {}
        self._application = application
        self._scratch: _native.Scratch | None = None
        shapes = options.get("intersects")
        if is_from(shapes, "pandas", "pyspark"):
            raise TypeError("intersects= takes a geometry or a path here; join a table instead")
        self.keywords = as_text(options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_raised: object) -> None:
        if self._scratch is not None:
            self._scratch.close()

    def keep(self) -> None:
        """Any DataFrame that is made from a result may read the scratch, until Python ends."""
        if self._scratch is not None:
            atexit.register(self._scratch.close)
        self._scratch = None

    def scratch(self) -> str:
        if self._scratch is None:
            application = self._application
            self._scratch = application.native.scratch(application.scratch_dir(), no_bar)
        return self._scratch.path

    def add(self, source: Any, side: str = "") -> None:
        if is_from(source, "pyspark"):
            self._describe(source, f"{side}_" if side else "")
            path = self._write(source, f"{self.scratch()}/{side}DataFrame")
        elif isinstance(source, list | tuple):
            if not source:
                raise InputError("a list of inputs is empty; give at least one")
            path = f"<{side} list>".replace("< ", "<")
            self.lists[path] = [self._application.path(it) for it in source]
        else:
            path = self._application.path(source)
        self.paths.append(path)

    def _describe(self, frame: Any, prefix: str) -> None:
        """A DataFrame that we have made still knows its geometry and its CRS."""
        known = {
            it.name: json.loads(it.metadata[GEOMETRY])
            for it in frame.schema
            if GEOMETRY in it.metadata
        }
        primary = [name for name, it in known.items() if it["is_primary"]]
        choices = {prefix + it for it in GEOMETRY_CHOICES}
        if len(primary) == 1 and not choices & self.keywords.keys():
            self.keywords[prefix + "geometry"] = primary[0]
        if known and not choices & self.keywords.keys():
            raise InputError(f"choose one of the geometries {list(known)} with {prefix}geometry=")
        chosen = known.get(self.keywords.get(prefix + "geometry", ""), {})
        if chosen.get("edges", "planar") != "planar":
            raise InputError("a DataFrame cannot carry curved edges; give the path of its files")
        if crs := chosen.get("crs"):
            self.keywords.setdefault(
                prefix + "crs", crs if isinstance(crs, str) else json.dumps(crs)
            )

    def _write(self, frame: Any, path: str) -> str:
        from pyspark.sql import Observation, functions

        written = Observation()
        counted = frame.observe(written, functions.count(functions.lit(1)).alias("rows"))
        counted.write.parquet(path)
        # On disks that the nodes do not share, Spark's write succeeds and leaves the rows behind.
        found = frame.sparkSession.read.schema(frame.schema).parquet(path).count()
        if found != written.get["rows"]:
            raise StorageError(
                f"{path} has {found} of the DataFrame's {written.get['rows']} rows;"
                f" set {SCRATCH} to a directory that every node shares"
            )
        return path
