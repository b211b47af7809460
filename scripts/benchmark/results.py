"""Joins and queries that end in a file, until that is on disk."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from .geoparquet import CELLS, PICKUP, duckdb, spatialbench, tool
from .harness import GRIDWRIGHT, Bench, Command, Runs, peak, ratio
from .joins import Table, generated, join
from .local import ask

PAIRS = "SELECT l.*, r.id id_right FROM l JOIN r ON ST_Intersects(l.geometry, r.geometry)"
TAG = "SELECT l.*, r.name FROM l LEFT JOIN r ON ST_Intersects({pickup}, r.geometry)"
PICKUPS = {"DuckDB": "ST_GeomFromWKB(t_pickuploc)", "SedonaDB": "ST_GeomFromWKB(t_pickuploc, 4326)"}


def peer(*words: str | Path) -> Command:
    return [tool("python"), Path(__file__).with_name("result_peer.py"), *words]


def race(bench: Bench, commands: Mapping[str, Command], output: Path) -> dict[str, Runs]:
    """Each command writes `output`, and all must write equally many rows."""
    commands = {name: bench.in_new_out(command) for name, command in commands.items()}
    rows = {}
    for name, command in commands.items():
        bench.run(command)
        rows[name] = subprocess.check_output(peer("rows", output))
    if len(set(rows.values())) != 1:
        sys.exit(f"the numbers of rows differ: {rows}")
    return bench.race(commands, 5)


def fastest_peer(runs: Mapping[str, Runs]) -> str:
    peers = [name for name in runs if name != "ours"]
    return min(peers, key=lambda name: median(run.seconds for run in runs[name]))


def race_join(bench: Bench, sql: str, left: Table, right: Table, *options: str) -> dict[str, Runs]:
    output, tables = bench.out / "result.parquet", (f"l={left.path}", f"r={right.path}")
    commands = {
        name: peer(name.lower(), sql.format(pickup=pickup), output, *tables)
        for name, pickup in PICKUPS.items()
    }
    return race(
        bench, {**commands, "ours": join(left, right, *options, "--output", output)}, output
    )


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    points, polygons = generated(bench, "point", 4_000_000), generated(bench, "wkt", 100_000)
    runs = race_join(bench, PAIRS, points, polygons)
    best = fastest_peer(runs)
    ratio(f"{best} / `join`, the pairs as Parquet", runs[best], runs["ours"], ">= 3")

    trips, countries = spatialbench(bench, "trip"), bench.work / "countries.parquet"
    subprocess.run(peer("countries", countries), check=True)
    tagged = ("--keep-unmatched", "--select", "left.*, name")
    runs = race_join(bench, TAG, Table(trips, "t_pickuploc"), Table(countries), *tagged)
    best = fastest_peer(runs)
    ratio(f"{best} / `join`, each trip with its country", runs[best], runs["ours"], ">= 1.5")
    peak("Its memory", runs["ours"], "<= 300")
    exports(bench, trips)


def exports(bench: Bench, trips: Path) -> None:
    index, output = bench.work / "trips", bench.out / "trips.parquet"
    ask("index", trips, index, *PICKUP, "--cells", str(CELLS), "--overwrite")
    files = f"l={index}/*.parquet"
    commands: dict[str, Command] = {
        "DuckDB": peer("duckdb", "FROM l", output, files),
        "PyArrow": peer("pyarrow", index, output),
        "ours": [GRIDWRIGHT, "query", index, "--output", output],
    }
    runs = race(bench, commands, output)
    best = fastest_peer(runs)
    ratio(f"An index as one Parquet file / {best}'s rewrite", runs["ours"], runs[best], "<= 1.2")

    output = bench.out / "trips.csv"
    commands = {
        "DuckDB": peer("duckdb", "SELECT * EXCLUDE bbox FROM l", output, files),
        "ours": ["sh", "-c", '"$0" query "$1" >"$2" && sync "$2"', GRIDWRIGHT, index, output],
    }
    runs = race(bench, commands, output)
    ratio("DuckDB / `query`, an index printed as CSV", runs["DuckDB"], runs["ours"], ">= 1.5")
    shutil.rmtree(index)
