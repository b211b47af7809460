"""Jobs in one Spark session, ours and plain Spark's.

spark_peer.py TRIPS COUNTRIES DIR ROUNDS    prints the name, the seconds, the most MiB of a Python
    worker and the rows of each run

The first round warms the session, and is not printed.
"""

import contextlib
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

CELLS = 16
PICKUP = "t_pickuploc"
trips, countries, work, rounds = sys.argv[1:]
output = f"{work}/index"
gs, sql = import_module("gridwright.spark"), import_module("pyspark.sql")

os.environ |= {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_HOME": import_module("pyspark").__path__[0],
    "SPARK_SCALA_VERSION": "2.13",
    "PYSPARK_PYTHON": sys.executable,
}
settings = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.gridwright.scratch": work,
}
spark = (
    sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
)


def z_order() -> None:
    """Spark has no cast from bytes to a double, so the key interleaves the leading bytes of x and y."""
    key = ", ".join(f"substring({PICKUP}, {end - at}, 1)" for at in range(4) for end in (13, 21))
    keyed = spark.read.parquet(trips).selectExpr("*", f"concat({key}) AS z")
    ordered = keyed.repartitionByRange(CELLS, "z").sortWithinPartitions("z").drop("z")
    ordered.write.parquet(output, compression="zstd")


def shapely_pairs() -> Any:
    table = import_module("pyarrow.parquet").read_table(countries, columns=["name", "geometry"])
    shared = spark.sparkContext.broadcast(table.to_pydict())

    def names(batches: Iterator[Any]) -> Iterator[Any]:
        shapely, pyarrow = import_module("shapely"), import_module("pyarrow")
        areas, own = shapely.from_wkb(shared.value["geometry"]), pyarrow.array(shared.value["name"])
        shapely.prepare(areas)
        for batch in batches:
            points = shapely.from_wkb(batch.column(0).to_numpy(zero_copy_only=False))
            found, _ = shapely.STRtree(points).query(areas, predicate="intersects")
            yield pyarrow.record_batch({"name": own.take(found)})

    return spark.read.parquet(trips).select(PICKUP).mapInArrow(names, "name string")


def counted(pairs: Any) -> int:
    return sum(it["count"] for it in pairs.groupBy("name").count().collect())


def ten_times() -> None:
    gs.index(copies, output, geometry=PICKUP, cells=10 * CELLS)


def descendants(process: Path) -> Iterator[Path]:
    for thread in process.glob("task/*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in thread.read_text().split():
                yield Path("/proc", child)
                yield from descendants(Path("/proc", child))


def take_peak_of_workers() -> float:
    """In MiB, since the last call. Spark keeps its Python workers between tasks."""
    peaks = [0]
    for process in descendants(Path("/proc/self")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if b"pyspark.daemon" in (process / "cmdline").read_bytes():
                peaks += map(int, re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text()))
                (process / "clear_refs").write_text("5")
    return max(peaks) / 1024


copies = [f"{work}/trips-{number}.parquet" for number in range(10)]
for copy in copies:
    os.link(trips, copy)

JOBS: dict[str, Callable[[], int | None]] = {
    "sort": z_order,
    "paths": lambda: gs.index(trips, output, geometry=PICKUP, cells=CELLS),
    "dataframe": lambda: gs.index(spark.read.parquet(trips), output, geometry=PICKUP, cells=CELLS),
    "shapely": lambda: counted(shapely_pairs()),
    "join": lambda: counted(gs.join(trips, countries, left_geometry=PICKUP, select="name")),
}


def measure(name: str, job: Callable[[], int | None]) -> str:
    shutil.rmtree(output, ignore_errors=True)
    os.sync()
    take_peak_of_workers()
    started = time.perf_counter()
    rows = job()
    seconds, peak = time.perf_counter() - started, take_peak_of_workers()
    return f"{name} {seconds} {peak} {rows or spark.read.parquet(output).count()}"


with spark:
    # These come before any worker has loaded Shapely or held its batches.
    measure("warming", JOBS["paths"])
    print(measure("once", JOBS["paths"]), measure("ten", ten_times), sep="\n")
    for number in range(int(rounds) + 1):
        lines = [measure(name, job) for name, job in JOBS.items()]
        if number:
            print(*lines, sep="\n")
