"""Calls in Python, ours and the peers'.

python_peer.py sjoin|frames|sedonadb|arrow POINTS POLYGONS    prints a join's seconds and rows
python_peer.py write POINTS POLYGONS OUTPUT
python_peer.py index TRIPS OUTPUT CELLS
"""

import sys
import time
from collections.abc import Callable, Sized
from importlib import import_module

PAIRS = "SELECT l.*, r.id id_right FROM l JOIN r ON ST_Intersects(l.geometry, r.geometry)"


def prepared_join(way: str, points: str, polygons: str) -> Callable[[], Sized]:
    """The imports and the reading of frames are not timed."""
    import_module("geopandas")
    gridwright = import_module("gridwright")
    if way == "arrow":
        return lambda: gridwright.join(points, polygons).to_arrow()
    if way == "sedonadb":
        database = import_module(way).connect()
        database.read_parquet(points).to_view("l")
        database.read_parquet(polygons).to_view("r")
        return lambda: database.sql(PAIRS).to_arrow_table()
    left, right = map(import_module("geopandas").read_parquet, (points, polygons))
    if way == "sjoin":
        return lambda: left.sjoin(right)
    return lambda: gridwright.join(left, right).to_geopandas()


match sys.argv[1:]:
    case ["index", trips, output, cells]:
        import_module("gridwright").index(trips, output, geometry="t_pickuploc", cells=int(cells))
    case ["write", points, polygons, output]:
        import_module("gridwright").join(points, polygons).write(output)
    case [way, points, polygons]:
        call = prepared_join(way, points, polygons)
        started = time.perf_counter()
        result = call()
        print(time.perf_counter() - started, len(result))
    case _:
        sys.exit(__doc__)
