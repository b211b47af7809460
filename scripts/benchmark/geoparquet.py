"""GeoParquet, on SpatialBench's six million trips."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .harness import GRIDWRIGHT, Bench, Command, judge, peak, ratio
from .local import ask, windows

CELLS = 16
TRIPS = 6_000_000
PICKUP = ("--geometry", "t_pickuploc")


def tool(name: str) -> Path:
    return Path(os.environ["SPATIAL_VENV"], "bin", name)


def duckdb(*words: str | Path) -> Command:
    return [tool("python"), Path(__file__).with_name("spatial_peer.py"), *words]


def spatialbench(bench: Bench, table: str) -> Path:
    """The generator keeps a file that it has made."""
    generate: Command = [tool("spatialbench-cli"), "-s", "1", "-T", table, "-o", bench.work]
    subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
    return bench.work / f"{table}.parquet"


def inputs(bench: Bench) -> tuple[Path, Path]:
    """The trips as Parquet and as CSV, made once and kept."""
    subprocess.run(duckdb("install"), check=True)
    parquet, csv = spatialbench(bench, "trip"), bench.work / "trip.csv"
    if not csv.exists():
        subprocess.run(duckdb("csv", parquet, bench.work / "draft"), check=True)
        (bench.work / "draft").rename(csv)
    return parquet, csv


def output_size(bench: Bench, command: Command) -> float:
    bench.run(command)
    return sum(path.stat().st_size for path in bench.out.glob("*.parquet")) / 2**20


def all_rows(bench: Bench) -> None:
    parquet, csv = inputs(bench)
    commands = {
        "duckdb": duckdb("sort", parquet, bench.out),
        "ours": bench.index(parquet, *PICKUP, cells=CELLS),
        "duckdb csv": duckdb("sort", csv, bench.out),
        "ours csv": bench.index(csv, "--format", "parquet", cells=CELLS),
    }
    runs = bench.race(commands, 5)
    ratio("DuckDB / `index`, Parquet to GeoParquet", runs["duckdb"], runs["ours"], ">= 2.3")
    ratio("DuckDB / `index`, CSV to GeoParquet", runs["duckdb csv"], runs["ours csv"], ">= 2")
    peak("Memory of `index` to GeoParquet", runs["ours"] + runs["ours csv"], "<= 400")
    peak("Memory of DuckDB", runs["duckdb"] + runs["duckdb csv"], "")
    ours, theirs = (output_size(bench, commands[name]) for name in ("ours", "duckdb"))
    figures = f"{ours:.0f} MiB / {theirs:.0f} MiB"
    judge("Size of the GeoParquet, ours / DuckDB's", figures, ours / theirs, "x", "<= 1.1")
    queries(bench, parquet, csv)
    ten_times(bench, parquet)


def queries(bench: Bench, parquet: Path, csv: Path) -> None:
    index = bench.work / "trips"
    ask("index", parquet, index, *PICKUP, "--cells", str(CELLS), "--overwrite")
    last_two = r"NR > 1 && NR < 999 { print $(NF - 1), $NF }"
    pickups = bench.data("pickups.csv", ["awk", "-F,", "-vOFS=,", last_two, csv])
    theirs, ours = [], []
    for window in windows(index, pickups, TRIPS // 10_000, bench.rounds):
        theirs.append(bench.run(duckdb("window", index, window)))
        ours.append(bench.run([GRIDWRIGHT, "query", index, "--rect", window]))
        if theirs[-1].output.count("\n") != ours[-1].output.count("\n"):
            sys.exit(f"the answers for {window} differ")
    ratio("DuckDB / `query` of 0.01%, on our GeoParquet", theirs, ours, ">= 3")
    warm = [replace(run, seconds=float(run.output.rsplit("\n", 1)[1])) for run in theirs]
    ratio("The same, without DuckDB's start", warm, ours, ">= 3")
    shutil.rmtree(index)


def ten_times(bench: Bench, parquet: Path) -> None:
    large = bench.work / "ten-times"
    shutil.rmtree(large, ignore_errors=True)
    large.mkdir()
    for number in range(10):
        shutil.copy(parquet, large / f"{number}.parquet")
    run = bench.run(bench.index(large, *PICKUP, cells=CELLS))
    peak("Memory of `index` to GeoParquet, ten times the rows", [run], "<= 400")
    shutil.rmtree(large)
