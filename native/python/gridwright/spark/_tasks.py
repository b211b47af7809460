"""What runs on the executors."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow

from .. import _native
from .._progress import no_bar
from ._types import for_spark


def map_task(
    application: _native.Application, plan: str, reducers: int, task: str
) -> Iterator[tuple[int, bytes]]:
    mapper = application.mapper(plan, task, reducers)
    while (values := mapper.step()) is not None:
        yield from values


def reduce_task(
    application: _native.Application,
    plan: str,
    reducers: int,
    number: int,
    pairs: Iterable[tuple[int, bytes]],
) -> list[str]:
    return [application.reduce(plan, number, reducers, (value for _, value in pairs))]


def change_task(application: _native.Application, plan: str, task: str) -> list[str]:
    return [application.run_change_task(plan, task, no_bar)]


def rows_task(
    application: _native.Application,
    plan: str,
    tasks: list[str],
    schema: Any,
    numbers: Iterable[Any],
) -> Iterator[Any]:
    for batch_of_numbers in numbers:
        for number in batch_of_numbers.column(0).to_pylist():
            rows = application.rows(plan, tasks[number], no_bar)
            for batch in pyarrow.RecordBatchReader.from_stream(rows):
                yield for_spark(batch, schema)
