"""Deletes, corrections and a new column, until on disk. Each run changes a fresh copy."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from .geoparquet import CELLS, PICKUP, TRIPS, duckdb, spatialbench, tool
from .harness import GRIDWRIGHT, Bench, Command, Runs, peak, ratio
from .local import ask
from .results import peer

ROUNDS = 5
KEY = "t_tripkey"
SPREAD = f"{KEY} % 1000 = 7"


def delta(*words: str | Path) -> Command:
    return [tool("python"), Path(__file__).with_name("delta_peer.py"), *words]


def ours(*words: str | Path) -> Command:
    """The summary goes to standard output, so that its counts can be compared."""
    return ["sh", "-c", 'exec "$@" 2>&1', "sh", GRIDWRIGHT, *words]


def race(bench: Bench, copy: Path, changes: Mapping[str, tuple[Path, Command]]) -> dict[str, Runs]:
    runs: dict[str, Runs] = {name: [] for name in changes}
    for _ in range(min(ROUNDS, bench.rounds)):
        for name, (original, command) in changes.items():
            shutil.copytree(original, copy)
            runs[name].append(bench.run(command))
            shutil.rmtree(copy)
    return runs


def removed(runs: Runs) -> list[str]:
    return re.findall(r"(\d+)(?: rows (?:deleted|replaced))?$", runs[0].output.strip())


def small_window(index: Path) -> str:
    """One around a trip, with about 0.01% of them."""
    point = ask("query", index, "--select", "t_pickuploc", "--where", f"{KEY} = 1")
    x, y = map(float, re.findall(r"-?[\d.]+", point.splitlines()[1]))
    reach = 0.01
    while True:
        window = f"{x - reach},{y - reach},{x + reach},{y + reach}"
        if int(ask("query", index, "--rect", window, "--count")) >= TRIPS // 10_000:
            return window
        reach *= 1.1


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    trips = spatialbench(bench, "trip")
    index, table, copy = (bench.work / name for name in ("trips", "delta", "changed"))
    fixes, wider = bench.work / "fixes.parquet", bench.work / "wider.parquet"
    ask("index", trips, index, *PICKUP, "--cells", str(CELLS), "--overwrite")
    for path in (table, copy):
        shutil.rmtree(path, ignore_errors=True)
    subprocess.run(delta("load", index, table), check=True)
    for path, sql in (
        (fixes, f"SELECT * REPLACE (t_tip AS t_fare) FROM l WHERE hash({KEY}) % 100 = 0"),
        (wider, "SELECT *, 2.5::DOUBLE AS toll FROM l LIMIT 1000"),
    ):
        subprocess.run(peer("duckdb", sql, path, f"l={trips}"), check=True)
    runs = race(
        bench,
        copy,
        {
            "their delete": (table, delta("delete", copy, SPREAD)),
            "delete": (index, ours("delete", copy, "--where", SPREAD)),
            "their merge": (table, delta("merge", copy, fixes, KEY)),
            "correct": (index, ours("append", fixes, copy, *PICKUP, "--key", KEY)),
            "build": (index, bench.synced_index(trips, *PICKUP, cells=CELLS)),
            "window": (index, ours("delete", copy, "--rect", small_window(index))),
            "column": (index, ours("append", wider, copy, *PICKUP, "--add-columns")),
        },
    )
    for theirs, own in (("their delete", "delete"), ("their merge", "correct")):
        if removed(runs[theirs]) != removed(runs[own]):
            sys.exit(f"the rows differ: {runs[theirs][0].output} and {runs[own][0].output}")
    ratio(
        "Delta Lake / `delete` of 0.1%, in every file", runs["their delete"], runs["delete"], ">= 1"
    )
    ratio("Delta Lake / `append --key` of 1%", runs["their merge"], runs["correct"], ">= 1.2")
    ratio("`delete` of a window of 0.01% / `index`", runs["window"], runs["build"], "<= 0.1")
    ratio("`append --add-columns` / `index`", runs["column"], runs["build"], "<= 0.4")
    peak("Memory of these changes", runs["delete"] + runs["correct"] + runs["column"], "<= 256")
    for path in (index, table):
        shutil.rmtree(path)
