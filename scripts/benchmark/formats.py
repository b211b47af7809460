"""The same rows from GeoPackage, FlatGeobuf and Parquet, each as GDAL or GeoPandas writes it."""

import subprocess
from pathlib import Path

from .geoparquet import CELLS, spatialbench, tool
from .harness import Bench, peak, ratio

FORMATS = {"GeoPackage": "gpkg", "FlatGeobuf": "fgb"}
ROWS = 2_000_000


def trips_as(bench: Bench, extension: str) -> Path:
    """It is made once and kept."""
    path, draft = bench.work / f"trip-rows.{extension}", bench.work / f"draft.{extension}"
    if not path.exists():
        writer = [tool("python"), Path(__file__).with_name("format_peer.py")]
        draft.unlink(missing_ok=True)
        subprocess.run(
            [*writer, spatialbench(bench, "trip"), "t_pickuploc", str(ROWS), draft], check=True
        )
        draft.rename(path)
    return path


def all_rows(bench: Bench) -> None:
    commands = {
        name: bench.index(trips_as(bench, extension), cells=CELLS)
        for name, extension in {"Parquet": "parquet", **FORMATS}.items()
    }
    runs = bench.race(commands, 5)
    for name in FORMATS:
        ratio(
            f"`index` of {name} / of the same rows in Parquet",
            runs[name],
            runs["Parquet"],
            "<= 1.5",
        )
        peak(f"Memory of `index` of {name}", runs[name], "<= 400")
