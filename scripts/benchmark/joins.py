"""Joins from unindexed Parquet, beside SedonaDB and DuckDB."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .geoparquet import duckdb, spatialbench, tool
from .harness import GRIDWRIGHT, Bench, Command, Runs, peak, ratio

INTERSECTS = "ST_Intersects(l.g, r.g)"


@dataclass(frozen=True)
class Table:
    path: Path
    # A column of plain WKB, if the file is no GeoParquet.
    wkb: str = ""

    @property
    def geometry(self) -> str:
        return f"ST_GeomFromWKB({self.wkb})" if self.wkb else "geometry"


def generated(bench: Bench, shape: str, count: int) -> Table:
    path = bench.work / f"{shape}-{count}.parquet"
    if not path.exists():
        text, draft = bench.generated(shape, count), bench.work / "draft"
        subprocess.run(duckdb("shapes", shape, text, draft), check=True)
        draft.rename(path)
    return Table(path)


def join(left: Table, right: Table, *options: str | Path) -> Command:
    sides = (("left", left), ("right", right))
    columns = [f"--{side}-geometry={table.wkb}" for side, table in sides if table.wkb]
    return [GRIDWRIGHT, "join", left.path, right.path, *columns, *options]


def check_counts(work: str, runs: dict[str, Runs]) -> None:
    counts = {run.output for some in runs.values() for run in some}
    if len(counts) != 1:
        sys.exit(f"the counts of {work} differ: {counts}")


def race(
    bench: Bench, work: str, sides: tuple[Table, Table], sql: str, target: int, *options: str
) -> Runs:
    left, right = sides
    # DuckDB has no nearest join, and SedonaDB's takes a minute.
    is_nearest = "KNN" in sql
    peers = ["SedonaDB"] if is_nearest else ["SedonaDB", "DuckDB"]
    script: Command = [tool("python"), Path(__file__).with_name("join_peer.py")]
    question: Command = [left.path, right.path, left.geometry, right.geometry, sql]
    commands: dict[str, Command] = {peer: [*script, peer.lower(), *question] for peer in peers}
    runs = bench.race(
        {**commands, "ours": join(left, right, "--count", *options)}, 1 if is_nearest else 5
    )
    check_counts(work, runs)
    for peer in peers:
        wanted = f">= {target}" if peer == "SedonaDB" else ""
        ratio(f"{peer} / `join`, {work}", runs[peer], runs["ours"], wanted)
    return runs["ours"]


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    points, polygons = generated(bench, "point", 4_000_000), generated(bench, "wkt", 100_000)
    trips = (
        Table(spatialbench(bench, "trip"), "t_pickuploc"),
        Table(spatialbench(bench, "building"), "b_boundary"),
    )
    runs = race(bench, "points in polygons", (points, polygons), INTERSECTS, 5)
    runs += race(bench, "polygons with each other", (polygons, polygons), INTERSECTS, 2)
    runs += race(
        bench,
        "trips near a building",
        trips,
        "ST_DWithin(l.g, r.g, 0.0045)",
        3,
        "--distance",
        "0.0045",
    )
    runs += race(
        bench,
        "5 buildings nearest each trip",
        trips,
        "ST_KNN(l.g, r.g, 5, false)",
        8,
        "--nearest",
        "5",
    )
    peak("Memory of these joins", runs, "<= 256")

    pairs = bench.out / "pairs.parquet"
    writing = bench.in_new_out(join(points, polygons, "--output", pairs, "--no-sync"))
    both = bench.race({"count": join(points, polygons, "--count"), "write": writing}, 5)
    ratio("Points in polygons: to Parquet / `--count`", both["write"], both["count"])
    too_large(bench)


def too_large(bench: Bench) -> None:
    """Each side has more than ten times `--memory` in text."""
    sides = Table(bench.point_file), Table(bench.polygon_file)
    memory = min(side.path.stat().st_size for side in sides) // 10
    commands = {
        "paired": join(*sides, "--count", "--memory", str(memory)),
        "held": join(*sides, "--count", "--memory", "2g"),
    }
    runs = bench.race(commands, 3)
    check_counts("the large join", runs)
    ratio("Two sides of ten times `--memory` / one held", runs["paired"], runs["held"])
    peak(f"Its memory, with `--memory {memory >> 20}m`", runs["paired"], f"<= {memory >> 20}")
