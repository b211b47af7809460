"""Shapely finds the pairs that we find, and GeoPandas reads them.

The variable GRIDWRIGHT names the executable.
"""

import io
import os
import subprocess
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

GRIDWRIGHT = Path(os.environ["GRIDWRIGHT"]).resolve()


def shapes(seed):
    """Every type, on a lattice, with vertices that many of them share."""
    random = np.random.default_rng(seed)

    def vertices(count):
        return random.integers(0, 24, 2) + random.integers(0, 7, (count, 2))

    def area():
        return shapely.MultiPoint(vertices(5)).convex_hull

    makers = [
        lambda: shapely.Point(vertices(1)[0]),
        lambda: shapely.MultiPoint(vertices(2)),
        lambda: shapely.LineString(vertices(2)),
        lambda: shapely.MultiLineString([vertices(2), vertices(2)]),
        area,
        lambda: shapely.box(0, 0, 20, 20).difference(area()),
        lambda: shapely.union(area(), area(), grid_size=1),
        lambda: shapely.GeometryCollection([area(), shapely.Point(vertices(1)[0])]),
    ]
    made = [makers[at % len(makers)]() for at in range(400)]
    frame = geopandas.GeoDataFrame(geometry=[it for it in made if it.is_valid], crs="EPSG:32618")
    return frame.assign(id=range(len(frame)), day=pd.Timestamp("2024-02-29", tz="UTC"))


@pytest.fixture
def sides(tmp_path):
    left, right = shapes(1), shapes(2)
    left.to_parquet(tmp_path / "left.parquet")
    right.to_parquet(tmp_path / "right.parquet")
    return left, right


def join(tmp_path, *options):
    command = [GRIDWRIGHT, "join", "left.parquet", "right.parquet", *options]
    return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout


def polygons_of_collections(geometries):
    first = shapely.get_geometry(geometries, 0)
    is_collection = shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION
    return np.where(is_collection & (shapely.get_dimensions(first) == 2), first, None)


@pytest.mark.parametrize("predicate", ["intersects", "within", "contains"])
def test_predicates_are_those_of_geos(tmp_path, sides, predicate):
    left, right = (side.geometry.to_numpy() for side in sides)
    holds = getattr(shapely, predicate)
    is_pair = holds(left[:, None], right[None, :])
    # GEOS 3.14 can deny that a collection contains an area which its own polygon contains.
    if predicate == "within":
        is_pair |= holds(left[:, None], polygons_of_collections(right)[None, :])
    if predicate == "contains":
        is_pair |= holds(polygons_of_collections(left)[:, None], right[None, :])
    expected = np.argwhere(is_pair)
    found = pd.read_csv(io.BytesIO(join(tmp_path, "--predicate", predicate)))
    assert len(expected) > 1000
    assert sorted(found[["id", "id_right"]].values.tolist()) == expected.tolist()


def test_geopandas_reads_the_pairs_with_their_types_and_distances(tmp_path, sides):
    left, right = sides
    both = ("--select", "left.*, right.*, distance")
    near = ("--distance", "0.3m", "--plane")
    join(tmp_path, *near, "--keep-unmatched", *both, "--output", "pairs.parquet")
    pairs = geopandas.read_parquet(tmp_path / "pairs.parquet")
    assert pairs.crs == pairs.geometry_right.crs == left.crs
    assert pairs.day_right.dtype == right.day.dtype
    distances = shapely.distance(left.geometry.to_numpy()[:, None], right.geometry.to_numpy())
    assert len(pairs) == np.maximum((distances <= 0.3).sum(axis=1), 1).sum()
    matched = pairs.dropna(subset="id_right")
    partners = matched.id_right.astype(int)
    assert np.allclose(matched["distance"], distances[matched.id, partners])
    assert list(matched.geometry_right) == list(right.geometry[partners])
