"""The Python package, which is installed beside its peers."""

import subprocess
from dataclasses import replace
from pathlib import Path

from .geoparquet import CELLS, PICKUP, duckdb, spatialbench, tool
from .harness import GRIDWRIGHT, ROOT, Bench, Command, Runs, ratio
from .joins import Table, check_counts, generated, join

ROUNDS = 5


def install() -> None:
    subprocess.run([tool("pip"), "install", "--quiet", ROOT], check=True)


def python(*words: str | Path) -> Command:
    return [tool("python"), Path(__file__).with_name("python_peer.py"), *words]


def timed_inside(bench: Bench, commands: dict[str, Command]) -> dict[str, Runs]:
    """Each command prints the seconds of its call, and then its rows, which must be equally many."""
    runs = bench.race(commands, ROUNDS)
    for own in runs.values():
        for at, run in enumerate(own):
            seconds, rows = run.output.split()
            own[at] = replace(run, seconds=float(seconds), output=rows)
    check_counts(" and ".join(commands), runs)
    return runs


def frames(bench: Bench, points: Table, polygons: Table) -> None:
    for work, peer, ours in (
        ("GeoPandas' `sjoin` / `gw.join`, frames to a frame", "sjoin", "frames"),
        ("SedonaDB / `gw.join`, Parquet to an Arrow table", "sedonadb", "arrow"),
    ):
        runs = timed_inside(
            bench, {it: python(it, points.path, polygons.path) for it in (peer, ours)}
        )
        ratio(work, runs[peer], runs[ours], ">= 3")


def files(bench: Bench, points: Table, polygons: Table) -> None:
    """Both are whole processes, so Python's start counts against it."""
    trips, pairs = spatialbench(bench, "trip"), bench.out / "pairs.parquet"
    jobs: dict[str, tuple[Command, Command]] = {
        "index": (
            python("index", trips, bench.out, str(CELLS)),
            [GRIDWRIGHT, "index", trips, bench.out, *PICKUP, "--cells", str(CELLS)],
        ),
        "join": (
            bench.in_new_out(python("write", points.path, polygons.path, pairs)),
            bench.in_new_out(join(points, polygons, "--output", pairs)),
        ),
    }
    for name, (ours, command) in jobs.items():
        runs = bench.race({"python": ours, "command": command}, ROUNDS)
        ratio(f"`gw.{name}` on files / the command", runs["python"], runs["command"], "<= 1.1")


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    install()
    points, polygons = generated(bench, "point", 4_000_000), generated(bench, "wkt", 100_000)
    frames(bench, points, polygons)
    files(bench, points, polygons)
    runs = bench.race(
        {it: [tool("python"), "-c", f"import {it}"] for it in ("gridwright", "pyarrow")}
    )
    ratio("`import gridwright` / `import pyarrow`", runs["gridwright"], runs["pyarrow"], "<= 1")
