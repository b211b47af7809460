"""Jobs with a condition, expressions and groups, until their result is on disk."""

import shutil
import subprocess
from pathlib import Path

from .geoparquet import CELLS, PICKUP, duckdb, spatialbench
from .harness import GRIDWRIGHT, Bench, Command, ratio
from .joins import Table, join
from .local import ask
from .results import PICKUPS, fastest_peer, peer, race

REPORT_COLUMNS = (
    "name, date_trunc('month', t_pickuptime) AS month,"
    " count(*) AS trips, avg(t_fare) AS fare, sum(t_tip) AS tips"
)
REPORT = (
    f"SELECT {REPORT_COLUMNS} FROM l JOIN r ON ST_Intersects({{pickup}}, r.geometry)"
    " WHERE t_tip > 0 GROUP BY 1, 2"
)
EXTRACT_COLUMNS = "t_tripkey, t_fare, t_pickuploc"
EXTRACT = (
    f"SELECT {EXTRACT_COLUMNS} FROM l"
    " WHERE t_fare > 0.0001 AND ST_Intersects({pickup}, {window})"
)
WINDOW = "'POLYGON ((-10 30, 110 30, 110 70, -10 70, -10 30))'"
WINDOWS = {"DuckDB": f"ST_GeomFromText({WINDOW})", "SedonaDB": f"ST_GeomFromText({WINDOW}, 4326)"}


def peers(sql: str, output: Path, *tables: str) -> dict[str, Command]:
    return {
        name: peer(name.lower(), sql.format(pickup=pickup, window=WINDOWS[name]), output, *tables)
        for name, pickup in PICKUPS.items()
    }


def report(bench: Bench, trips: Path, output: Path) -> None:
    countries = bench.work / "countries.parquet"
    subprocess.run(peer("countries", countries), check=True)
    clauses = ("--where", "t_tip > 0", "--group-by", "name, month", "--select", REPORT_COLUMNS)
    ours = join(Table(trips, "t_pickuploc"), Table(countries), *clauses, "--output", output)
    commands = {**peers(REPORT, output, f"l={trips}", f"r={countries}"), "ours": ours}
    runs = race(bench, commands, output)
    best = fastest_peer(runs)
    ratio(f"{best} / `join`, a report by country and month", runs[best], runs["ours"], ">= 2")


def extract(bench: Bench, trips: Path, output: Path) -> None:
    index = bench.work / "trips"
    ask("index", trips, index, *PICKUP, "--cells", str(CELLS), "--overwrite")
    clauses = ("--rect", "-10,30,110,70", "--where", "t_fare > 0.0001", "--select", EXTRACT_COLUMNS)
    for name, source, target in (("raw Parquet", trips, 1.5), ("an index", index, 4)):
        ours: Command = [GRIDWRIGHT, "query", source, *PICKUP, *clauses, "--output", output]
        runs = race(bench, {**peers(EXTRACT, output, f"l={trips}"), "ours": ours}, output)
        best = fastest_peer(runs)
        ratio(f"{best} / `query`, an extract from {name}", runs[best], runs["ours"], f">= {target}")
    shutil.rmtree(index)


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    trips, output = spatialbench(bench, "trip"), bench.out / "result.parquet"
    report(bench, trips, output)
    extract(bench, trips, output)
