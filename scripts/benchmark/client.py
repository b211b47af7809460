"""The client's side of a 10 TB build: planning and committing, with no tasks between."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from .harness import GRIDWRIGHT, Bench, Run, judge, peak, ratio

BYTES, CELLS, REDUCERS = 10**13, 100_000, 10_000


def all_rows(bench: Bench) -> None:
    (small_plan, small_commit), (plan, commit) = (one_size(bench, share) for share in (10, 1))
    for step, large, small in (("`plan`", plan, small_plan), ("`commit`", commit, small_commit)):
        ratio(f"{step} of 10 TB / of 1 TB", [large], [small], "<= 12")
        peak(f"Memory of that {step}", [large], "")


def one_size(bench: Bench, share: int) -> tuple[Run, Run]:
    """The input is hard links to the points, so every byte that planning reads is real."""
    work = bench.work / "client"
    shutil.rmtree(work, ignore_errors=True)
    inputs, plan, tasks, index = (work / name for name in ("in", "plan", "tasks", "index"))
    inputs.mkdir(parents=True)
    for number in range(BYTES // share // bench.point_file.stat().st_size):
        (inputs / f"{number}.csv").hardlink_to(bench.point_file)
    cells = str(CELLS // share)
    planned = bench.run(
        [GRIDWRIGHT, "plan", inputs, plan, "--cells", cells, "--splits", tasks, "--no-sync"]
    )
    judge(f"The plan of {cells} cells", "", plan.stat().st_size / 2**20, "MiB")
    reduce_a_little(bench.generated("point", bench.points // 10), plan, index)
    deal(index, REDUCERS // share, tasks.read_bytes().count(b"\n"))
    committed = bench.run([GRIDWRIGHT, "commit", index, "--no-sync"])
    shutil.rmtree(work)
    return planned, committed


def reduce_a_little(source: Path, plan: Path, index: Path) -> None:
    """Gives nearly every cell a small file. The first of two reducers leaves its fragment."""
    tasks = '"$0" map --plan "$1" < "$2" | mapreduce_job_reduces=2 "$0" reduce --plan "$1" --output "$3"'
    subprocess.run(["sh", "-c", tasks, GRIDWRIGHT, plan, source, index], check=True)


def deal(index: Path, reducers: int, mappers: int) -> None:
    """Turns one reducer's fragment into those of many, with a receipt from each of many mappers."""
    (first,) = index.glob("_fragment*")
    whole: dict[str, Any] = json.loads(first.read_text())
    (receipt,) = whole["receipts"]
    nothing = dict.fromkeys(receipt["tally"], 0)
    receipts = [
        {
            "tasks": [{"input": 0, "number": number, "count": mappers}],
            "tally": nothing if number else receipt["tally"],
        }
        for number in range(mappers)
    ]
    for number in range(reducers):
        prefix = f"part-{number:05}"
        files = whole["files"][number::reducers]
        for file in files:
            name = file["name"].replace(whole["prefix"], prefix)
            os.rename(index / file["name"], index / name)
            file["name"] = name
        fragment = whole | {
            "prefix": prefix,
            "role": {"reducer": {"number": number, "count": reducers}},
            "cells": None if number else whole["cells"],
            "files": files,
            "receipts": receipts if number == reducers - 1 else [],
        }
        path = first.with_name(first.name.replace(whole["prefix"], prefix))
        path.write_text(json.dumps(fragment))
