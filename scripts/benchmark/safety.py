"""What the safe defaults cost: waiting for the disk, and checking what is read."""

import shutil
import sys

from .harness import GRIDWRIGHT, Bench, Command, Runs, ratio
from .local import PEERS, ask, windows

FORMS = {
    "`str`": ["--sindex", "str"],
    "`rtree`": ["--sindex", "rtree"],
    "Parquet": ["--format", "parquet"],
}


THEN_SYNC = ["sh", "-c", '"$@" && sync', "sh"]


def defaults(bench: Bench) -> None:
    points = bench.point_file
    runs = bench.race(
        {
            "polars": [*PEERS, "polars", points, bench.out],
            "duckdb": [*PEERS, "duckdb", points, bench.out],
            "polars synced": [*THEN_SYNC, *PEERS, "polars", points, bench.out],
            "duckdb synced": [*THEN_SYNC, *PEERS, "duckdb", points, bench.out],
            "cp": ["sh", "-c", 'cp "$0" "$1" && sync "$1"', points, bench.out],
            "synced": bench.synced_index(points),
            "unsynced": bench.index(points),
        }
    )
    ratio("`index` / `cp` and `sync`, both until on disk", runs["synced"], runs["cp"], "<= 1.4")
    ratio("`index` until on disk / with `--no-sync`", runs["synced"], runs["unsynced"])
    ratio("Polars and `sync` / `index`, both until on disk", runs["polars synced"], runs["synced"])
    ratio("DuckDB and `sync` / `index`, both until on disk", runs["duckdb synced"], runs["synced"])
    ratio("Polars, unsynced / `index` until on disk", runs["polars"], runs["synced"])
    ratio("DuckDB, unsynced / `index` until on disk", runs["duckdb"], runs["synced"])


def checksums(bench: Bench) -> None:
    points, checked, bare = bench.point_file, bench.work / "checked", bench.work / "bare"
    for form, options in FORMS.items():
        ask("index", points, checked, "--cells", "64", "--overwrite", *options)
        ask("index", points, bare, "--cells", "64", "--overwrite", "--no-checksums", *options)
        scan: Command = ["sh", "-c", 'exec "$0" query "$1" > /dev/null', GRIDWRIGHT]
        scans = bench.race({"checked": [*scan, checked], "bare": [*scan, bare]})
        ratio(
            f"A full scan of {form}, with checksums / without",
            scans["checked"],
            scans["bare"],
            "<= 1.1",
        )

        small: dict[str, Runs] = {"checked": [], "bare": []}
        for window in windows(bare, points, bench.points // 10_000, bench.rounds) * 5:
            query: Command = [GRIDWRIGHT, "query", "--rect", window]
            for index in (checked, bare):
                small[index.name].append(bench.run([*query, index]))
            if len({runs[-1].output.count("\n") for runs in small.values()}) != 1:
                sys.exit(f"the answers for {window} differ")
        ratio(
            f"A query of 0.01% of {form}, with checksums / without",
            small["checked"],
            small["bare"],
            "<= 1.1",
        )
    shutil.rmtree(checked)
    shutil.rmtree(bare)
