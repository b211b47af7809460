"""gridwright's jobs on Spark's executors. Paths resolve as those of the active session do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _native
from .._options import as_text
from .._progress import no_bar
from .._records import Update
from ._application import Application
from ._jobs import complete, dataframe_of, step_runner
from ._sources import Sources

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from typing_extensions import Unpack

    from .. import _keywords

    Source: TypeAlias = _keywords.Path | list[_keywords.Path] | DataFrame

__all__ = ["append", "compact", "delete", "index", "join", "read"]


def index(source: Source, path: _keywords.Path, **options: Unpack[_keywords.Build]) -> None:
    """Builds an index of files or of a DataFrame, which ends up whole or absent."""
    application = Application.of(source)
    with Sources(application, options) as sources:
        sources.add(source)
        output = application.path(path)
        build = application.native.plan_build(
            sources.paths, sources.lists, output, sources.keywords, no_bar
        )
        complete(application, build)


def append(source: Source, path: _keywords.Path, **options: Unpack[_keywords.Append]) -> Update:
    """Adds files or a DataFrame to an index, all or none."""
    application = Application.of(source)
    with Sources(application, options) as sources:
        sources.add(source)
        output = application.path(path)
        build = application.native.plan_append(
            sources.paths, sources.lists, output, sources.keywords, no_bar
        )
        return Update(**(build if isinstance(build, dict) else complete(application, build)))


def delete(path: _keywords.Path, **options: Unpack[_keywords.Delete]) -> Update:
    """Removes the rows that a query would give, and leaves none of their values."""
    application = Application.of()
    with Sources(application, options) as sources:
        index, steps = application.path(path), step_runner(application)
        fields = application.native.delete(sources.lists, index, sources.keywords, steps, no_bar)
        return Update(**fields)


def compact(path: _keywords.Path, **options: Unpack[_keywords.Compact]) -> Update:
    """Merges the files that appends have added, and splits the cells that have grown."""
    application = Application.of()
    index, steps = application.path(path), step_runner(application)
    return Update(**application.native.compact(index, as_text(options), steps, no_bar))


def read(
    spark: SparkSession, path: _keywords.Path, **options: Unpack[_keywords.Query]
) -> DataFrame:
    """The rows of an index or of files that pass a filter. Only the files that can match are read."""
    return _answer(Application(spark), {"": path}, options)


def join(left: Source, right: Source, **options: Unpack[_keywords.Join]) -> DataFrame:
    """The pairs of rows that intersect, or that meet `predicate`, `distance` or `nearest`."""
    return _answer(Application.of(left, right), {"left": left, "right": right}, options)


def _answer(application: Application, sides: dict[str, Source], options: Any) -> DataFrame:
    for name in options.keys() & {"count", "count_by", "output", "format"}:
        raise TypeError(f"{name} is no keyword here; use the DataFrame's own methods")
    with Sources(application, options) as sources:
        for side, source in sides.items():
            sources.add(source, side)
        planned = application.native.plan_question(
            sources.paths, sources.lists, sources.keywords, no_bar
        )
        if isinstance(planned, _native.ClusterJoin):
            while planned.needs_builds and (build := planned.next_build(sources.scratch(), no_bar)):
                complete(application, build)
            planned = planned.tasks(no_bar)
        rows = dataframe_of(application, *planned)
        sources.keep()
        return rows
