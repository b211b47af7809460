"""Times gridwright against its peers, and prints Markdown."""

import argparse
import shutil
from pathlib import Path

from . import (
    appends,
    changes,
    clauses,
    client,
    crs,
    formats,
    geoparquet,
    jobs,
    joins,
    local,
    package,
    remote,
    results,
    safety,
    spark,
)
from .harness import ROOT, Bench, heading

PARTS = {
    "indexing": local.indexing,
    "defaults": safety.defaults,
    "checksums": safety.checksums,
    "codecs": local.codecs,
    "queries": local.queries,
    "geoparquet": geoparquet.all_rows,
    "joins": joins.all_rows,
    "formats": formats.all_rows,
    "results": results.all_rows,
    "clauses": clauses.all_rows,
    "crs": crs.all_rows,
    "remote": remote.all_rows,
    "appends": appends.all_rows,
    "changes": changes.all_rows,
    "python": package.all_rows,
    "spark": spark.all_rows,
    "jar": jobs.jar,
    "start-up": jobs.start_up,
    "writer": jobs.writer,
    "streaming": jobs.streaming,
    "scale": local.scale,
    "client": client.all_rows,
    "kinds": local.kinds,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--points", type=int, default=20_000_000)
    parser.add_argument("--dir", type=Path, default=ROOT / "target/bench", help="needs 30 GB")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")

    # A directory of our own, since the runs remove what they find at their outputs.
    bench = Bench(args.dir.resolve() / "gridwright-bench", args.rounds, args.points)
    bench.work.mkdir(parents=True, exist_ok=True)
    heading("Work", "Medians", "Result", "Target")
    for name, part in PARTS.items():
        if name in (args.parts or PARTS):
            part(bench)
    shutil.rmtree(bench.out, ignore_errors=True)


main()
