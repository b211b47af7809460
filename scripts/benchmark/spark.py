"""`gridwright.spark` beside plain Spark, on two executors of one core each."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from .geoparquet import spatialbench, tool
from .harness import Bench, Run, Runs, ratio
from .joins import check_counts
from .package import install
from .results import peer

ROUNDS = 2


def all_rows(bench: Bench) -> None:
    install()
    countries, script = bench.work / "countries.parquet", Path(__file__).with_name("spark_peer.py")
    subprocess.run(peer("countries", countries), check=True)
    inputs, rounds = (spatialbench(bench, "trip"), countries), str(min(ROUNDS, bench.rounds))
    session = bench.run(bench.in_new_out([tool("python"), script, *inputs, bench.out, rounds]))
    runs: dict[str, Runs] = defaultdict(list)
    for name, seconds, mebibytes, rows in map(str.split, session.output.splitlines()):
        runs[name].append(Run(float(seconds), float(mebibytes), rows))
    for work, theirs, ours, target in (
        ("Spark's sort / `gs.index` from paths", "sort", "paths", 2),
        ("Spark's sort / `gs.index` from a DataFrame", "sort", "dataframe", 1.2),
        ("Shapely in `mapInArrow` / `gs.join`, counted by country", "shapely", "join", 3),
    ):
        check_counts(work, {it: runs[it] for it in (theirs, ours)})
        ratio(work, runs[theirs], runs[ours], f">= {target}")
    work, once, ten = "`gs.index` of ten times the trips", runs["once"], runs["ten"]
    if int(ten[0].output) != 10 * int(once[0].output):
        sys.exit(f"{work} has {ten[0].output} rows")
    ratio(f"{work}: time", ten, once, "<= 11")
    ratio(f"{work}: a task's memory", ten, once, "<= 1.1", memory=True)
