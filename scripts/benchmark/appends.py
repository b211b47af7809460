"""Appends, compactions and checksums."""

import shutil
import sys
from pathlib import Path

from .harness import GRIDWRIGHT, Bench, Command, Runs, ratio
from .local import ask, windows

APPENDS = 1000


def all_rows(bench: Bench) -> None:
    points, index = bench.point_file, bench.work / "living"
    few = bench.data("hundredth.csv", ["head", f"-{bench.points // 100}", points])
    ask("index", points, index, "--cells", "64", "--overwrite")
    runs: dict[str, Runs] = {"build": [], "bare": [], "append": []}
    for number in range(bench.rounds):
        commands: dict[str, Command] = {
            "build": bench.index(points),
            "bare": bench.index(points, "--no-checksums"),
            "append": [GRIDWRIGHT, "append", few, index, "--no-sync", "--id", str(number)],
        }
        for name, command in commands.items():
            runs[name].append(bench.run(command))
    ratio("`append` of 1% / `index`", runs["append"], runs["build"], "<= 0.1")
    ratio("`index` / the same without checksums", runs["build"], runs["bare"], "<= 1.05")
    after_many_appends(bench, index)
    shutil.rmtree(index)


def after_many_appends(bench: Bench, index: Path) -> None:
    """A tenth of the points, in 16 cells: half are built, and half appended."""
    count, fresh, piece = bench.points // 10, bench.work / "fresh", bench.work / "piece.csv"
    source = bench.generated("point", count)
    lines = source.read_bytes().splitlines(keepends=True)
    piece.write_bytes(b"".join(lines[: count // 2]))
    ask("index", piece, index, "--cells", "16", "--overwrite")
    for number in range(APPENDS):
        piece.write_bytes(b"".join(lines[count // 2 + number :: APPENDS]))
        ask("append", piece, index, "--no-sync")
    ask("compact", index)
    ask("index", source, fresh, "--cells", "16", "--overwrite")
    kept, built = [], []
    for window in windows(fresh, source, count // 10_000, bench.rounds):
        query: Command = [GRIDWRIGHT, "query", "--rect", window]
        kept.append(bench.run([*query, index]))
        built.append(bench.run([*query, fresh]))
        if sorted(kept[-1].output.splitlines()) != sorted(built[-1].output.splitlines()):
            sys.exit(f"the answers for {window} differ")
    ratio("`query` after 1,000 appends and `compact` / on a fresh build", kept, built, "<= 1.5")
    shutil.rmtree(fresh)
