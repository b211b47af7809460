"""The engine's tasks as Spark's jobs."""

import contextlib
import operator
from collections.abc import Callable
from typing import Any

import pyarrow

from .. import _native
from .._progress import no_bar
from ._application import Application
from ._types import arrow_schema_for_spark, spark_schema


def step_runner(application: Application) -> Callable[[str, str, list[str]], list[str]]:
    """It runs one step of a change, and gives an answer for each task."""

    def run_step(name: str, plan: str, tasks: list[str]) -> list[str]:
        shares = application.spark.sparkContext.parallelize(tasks, len(tasks))
        answers = shares.flatMap(application.task("change_task", plan))
        return list(answers.setName(f"gridwright: {name}").collect())

    return run_step


def complete(application: Application, build: _native.ClusterBuild) -> dict[str, Any]:
    """Runs a build's tasks and commits it. It gives the fields of an append's `Update`."""
    with contextlib.closing(build):
        while True:
            plan, tasks, reducers = build.tasks(no_bar)
            job = (
                application.spark.sparkContext.parallelize(tasks, len(tasks))
                .flatMap(application.task("map_task", plan, reducers))
                .partitionBy(reducers, operator.index)
                .mapPartitionsWithIndex(application.task("reduce_task", plan, reducers))
            )
            try:
                attempts = job.collect()
            except Exception:
                if build.start_again(no_bar):
                    continue
                raise
            if (fields := build.finish(attempts, step_runner(application), no_bar)) is not None:
                return fields


def dataframe_of(application: Application, plan: str, tasks: list[str]) -> Any:
    """It has a partition for each task, and is lazy."""
    rows = application.native.rows(plan, tasks[0], no_bar)
    schema = arrow_schema_for_spark(pyarrow.schema(rows))
    numbers = application.spark.range(len(tasks), numPartitions=len(tasks))
    task = application.task("rows_task", plan, tasks, schema)
    return numbers.mapInArrow(task, spark_schema(schema, rows.geometries))
