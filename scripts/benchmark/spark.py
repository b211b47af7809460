"""`gridwright.spark` beside plain Spark, on two executors of one core each."""

import subprocess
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
    for name, seconds, rows in map(str.split, session.output.splitlines()):
        runs[name].append(Run(float(seconds), 0, rows))
    for work, theirs, ours, target in (
        ("Spark's sort / `gs.index` from paths", "sort", "paths", 2),
        ("Spark's sort / `gs.index` from a DataFrame", "sort", "dataframe", 1.2),
        ("Shapely in `mapInArrow` / `gs.join`, counted by country", "shapely", "join", 3),
    ):
        check_counts(work, {it: runs[it] for it in (theirs, ours)})
        ratio(work, runs[theirs], runs[ours], f">= {target}")
