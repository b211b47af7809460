"""Reprojection, joins across two CRSs, and distances on the ground."""

import subprocess

from .geoparquet import duckdb, spatialbench
from .harness import GRIDWRIGHT, Bench, Command, ratio
from .joins import Table, generated, join
from .local import ask
from .results import fastest_peer, peer, race

EQUAL_EARTH = {
    "DuckDB": "ST_Transform(geometry, 'OGC:CRS84', 'EPSG:8857', always_xy := true)",
    "SedonaDB": "ST_Transform(geometry, 'EPSG:8857')",
}


def reproject(bench: Bench, points: Table) -> None:
    output = bench.out / "result.parquet"
    commands: dict[str, Command] = {
        name: peer(name.lower(), f"SELECT id, {moved} geometry FROM l", output, f"l={points.path}")
        for name, moved in EQUAL_EARTH.items()
    }
    ours: Command = [GRIDWRIGHT, "query", points.path, "--to-crs", "EPSG:8857", "--output", output]
    runs = race(bench, {**commands, "ours": ours}, output)
    best = fastest_peer(runs)
    ratio(f"{best} / `query --to-crs`, points as Parquet", runs[best], runs["ours"], ">= 1.5")


def pairs_across(bench: Bench, points: Table, polygons: Table) -> None:
    moved, output = bench.work / "equal-earth.parquet", bench.out / "result.parquet"
    ask("query", polygons.path, "--to-crs", "EPSG:8857", "--output", moved, "--overwrite")
    sides = {"another": Table(moved), "the same": polygons}
    commands = {
        name: bench.in_new_out(join(points, side, "--output", output))
        for name, side in sides.items()
    }
    runs = bench.race(commands, 5)
    row = "The pairs, with the polygons in another CRS / in the same"
    ratio(row, runs["another"], runs["the same"], "<= 1.3")


def nearest_on_ground(bench: Bench) -> None:
    trips = Table(spatialbench(bench, "trip"), "t_pickuploc")
    buildings = Table(spatialbench(bench, "building"), "b_boundary")
    commands = {
        surface: join(trips, buildings, "--count", "--nearest", "5", f"--{surface}")
        for surface in ("sphere", "plane")
    }
    runs = bench.race(commands, 3)
    ratio("The 5 nearest, on the ground / in the plane", runs["sphere"], runs["plane"], "<= 1.5")


def all_rows(bench: Bench) -> None:
    subprocess.run(duckdb("install"), check=True)
    points = generated(bench, "point", 4_000_000)
    reproject(bench, points)
    pairs_across(bench, points, generated(bench, "wkt", 100_000))
    nearest_on_ground(bench)
