"""Distances on the ground, 180 degrees, the poles and spherical edges, against pyproj's geodesics."""

import json
from pathlib import Path

import geopandas
import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely
from commands import index, refused, run
from pyproj import Geod
from shapely import LineString, Point, Polygon, box
from test_crs import OSLO, coordinates, frame, read
from test_reprojection import INDEXES, ids, pairs, rows, scatter

ELLIPSOID = Geod(ellps="WGS84")
SPHERE = Geod(a=6_371_008.8, f=0)


def all_distances(left, right, geod=SPHERE):
    a, b = (coordinates(it.to_crs(4326)) for it in (left, right))
    a, b = np.repeat(a, len(b), axis=0), np.tile(b, (len(a), 1))
    return geod.inv(*a.T, *b.T)[2].reshape(len(left), len(right))


@pytest.mark.parametrize(
    ("crs", "area"),
    [
        (3857, (10, 59, 11, 60)),
        (2263, (-74.2, 40.5, -73.7, 40.9)),
        (27572, (1, 47, 3, 49)),
        (4807, (1, 47, 3, 49)),
        (3832, (179, -1, 181, 1)),
        (4326, (179, 60, 181, 61)),
        (3413, (-180, 89.5, 180, 90)),
        (4326, (-180, -90, 180, -89.5)),
    ],
)
def test_distances_are_on_the_ground_in_any_crs(crs, area):
    left, right = frame(scatter(60, area)).to_crs(crs), frame(scatter(200, area, seed=5))
    left.to_parquet("left")
    right.to_parquet("right")
    expected = all_distances(left, right, ELLIPSOID)
    for condition in ["--distance 15km", "--nearest 3"]:
        found = rows(f"join left right {condition}")
        places = tuple(np.array([(int(it["id"]), int(it["id_right"])) for it in found]).T)
        assert np.float64([it["distance"] for it in found]) == pytest.approx(
            expected[places], rel=0.006
        )
        is_found = np.zeros(expected.shape, bool)
        is_found[places] = True
        reach = 15_000 if "km" in condition else np.sort(expected)[:, 2:3]
        assert (
            is_found[expected < 0.988 * reach].all()
            and not is_found[expected > 1.012 * reach].any()
        )


@pytest.mark.parametrize("options", INDEXES)
def test_a_query_of_a_projected_index_measures_on_the_ground(options):
    table = frame(scatter(5000, (5, 55, 15, 65))).to_crs(3857)
    table.to_parquet("a.parquet")
    index(f"a.parquet --cells 16 {options}")
    for place in [OSLO, Point(40, 10)]:
        distances = all_distances(frame([place]), table)[0]
        near = "--near {},{}".format(*coordinates(frame([place]).to_crs(3857))[0])
        assert ids(f"query out {near} --distance 80km") == list(table.id[distances <= 80_000])
        found = [int(it["id"]) for it in rows(f"query out {near} --nearest 40")]
        assert found == list(np.argsort(distances)[:40])


def test_only_a_bare_number_plane_or_an_unknown_crs_measures_in_the_plane():
    Path("a.csv").write_text("id,lon,lat\n0,10,60\n")
    Path("b.csv").write_text("id,lon,lat\n0,10.015,60\n1,10,60.01\n")
    assert pairs("join a.csv b.csv --nearest 1") == [(0, 0)]
    assert ids("query b.csv --near 10,60 --nearest 1") == [0]
    for options in ["--nearest 1 --plane", "--distance 0.012"]:
        assert pairs(f"join a.csv b.csv {options}") == [(0, 1)]
    assert ids("query b.csv --near 10,60 --nearest 1 --crs unknown") == [1]
    assert "--plane" in run("join a.csv b.csv --distance 1km --plane", code=2)

    frame([Point(1e6, 2e5), Point(1e6 + 1000, 2e5)], 2263).to_parquet("feet")
    found = rows("join feet feet --distance 305m --plane")
    assert sorted(float(it["distance"]) for it in found) == [0, 0, 1000, 1000]


def test_a_projected_polygon_keeps_its_straight_edges_and_its_pole():
    square = box(-4e5, -4e5, 4e5, 4e5)
    table = frame(scatter(300, (-180, 80, 180, 90))).to_crs(3413)
    frame([square], 3413).to_parquet("cap")
    table.to_parquet("a")
    outline = frame(shapely.points(shapely.segmentize(square.exterior, 250).coords), 3413)
    expected = np.where(table.within(square), 0, all_distances(table, outline).min(axis=1))
    found = sorted((int(it["id"]), float(it["distance"])) for it in rows("join a cap --nearest 1"))
    assert [it[1] for it in found] == pytest.approx(expected, abs=50, rel=1e-4)


def test_the_nearest_are_right_from_the_other_side_of_the_globe():
    left, right = frame(scatter(200, (-4, 40, -3, 41))), frame(scatter(3000, (175, -42, 178, -39)))
    left.to_parquet("left")
    right.to_parquet("right")
    nearest = np.argsort(all_distances(left, right))[:, :2]
    assert pairs("join left right --nearest 2") == sorted(
        (at, it) for at, both in enumerate(nearest) for it in both
    )


def test_equal_points_are_ranked_as_a_query_ranks_them():
    Path("a.csv").write_text("id,x,y\n0,5,5\n")
    Path("b.csv").write_text("id,x,y\n" + "".join(f"{n},{n % 2},1\n" for n in range(5000)))
    expected = ids("query b.csv --near 5,5 --nearest 7")
    assert pairs("join a.csv b.csv --nearest 7") == [(0, it) for it in expected]


@pytest.mark.parametrize("options", INDEXES)
def test_a_window_may_cross_180_degrees(options):
    shapes = [Point(178, -18), Point(-172, -14), Point(188, -14), Point(-77, -12)]
    frame([*shapes, LineString([(-175, -5), (175, -5)])]).to_parquet("a.parquet")
    index(f"a.parquet --cells 4 {options}")
    for source in ["a.parquet", "out"]:
        assert ids(f"query {source} --rect 170,-30,-170,0") == [0, 1, 2, 4]
        assert run(f"query {source} --rect 170,-30,-170,0 --count") == "4\n"
    assert "x1 <= x2" in run("query out --rect 170,-30,-170,0 --crs 3857", code=2)


def test_a_latitude_a_hair_beyond_a_pole_is_the_pole():
    frame([Point(7, -90.00000000000003), Point(0, 90.00001)]).to_parquet("a.parquet")
    assert ids("query a.parquet --near 100,-90 --distance 0m") == [0]
    assert ids("query a.parquet --rect -180,80,180,90") == [1]
    run("query a.parquet --to-crs 8857 --output o.parquet")
    assert np.isfinite(coordinates(read("o.parquet"))).all()


def write_spherical(path, shapes):
    frame(shapes).to_parquet(path)
    table = pq.read_table(path)
    geo = json.loads(table.schema.metadata[b"geo"])
    geo["columns"]["geometry"]["edges"] = "spherical"
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)


def edges_of(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])["columns"]["geometry"].get("edges")


@pytest.mark.parametrize("kind", ["str", "grid"])
def test_spherical_lines_follow_great_circles_and_stay_spherical(kind):
    world = (-180, -80, 180, 80)
    ends = np.hstack([coordinates(frame(scatter(40, world, seed))) for seed in (1, 2)])
    write_spherical("a.parquet", shapely.linestrings(ends.reshape(-1, 2, 2)))
    index(f"a.parquet --cells 4 --sindex {kind}")
    run("query out --output o.parquet")
    assert edges_of("o.parquet") == edges_of(next(Path("out").glob("data*"))) == "spherical"

    on_the_way = [SPHERE.npts(*it, 7) for it in ends]
    frame(shapely.points(np.vstack(on_the_way))).to_parquet("points")
    expected = [(at, at // 7) for at in range(7 * len(ends))]
    assert pairs("join points out --distance 0.12m") == expected
    boxes = pq.read_table("o.parquet").sort_by("id")["bbox"].to_pylist()
    for places, edges in zip(on_the_way, boxes, strict=True):
        assert box(*edges.values()).covers(shapely.multipoints(places))
    for at, (x, y) in enumerate(it[3] for it in on_the_way[:10]):
        assert ids(f"query out --rect {x - 1e-4},{y - 1e-4},{x + 1e-4},{y + 1e-4}") == [at]


def unit_vectors(places):
    x, y = np.radians(places).T
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], axis=-1)


def is_in_convex(ring, places):
    corners = unit_vectors(np.array(ring))
    sides = unit_vectors(places) @ np.cross(corners, np.roll(corners, -1, axis=0)).T
    return (sides > 0).all(axis=1)


@pytest.mark.parametrize(
    ("shell", "hole"),
    [
        ([(-45, 30), (45, 30), (45, 60), (-45, 60)], [(-9, 45), (9, 45), (0, 55)]),
        ([(140, -30), (-140, -30), (-140, 30), (140, 30)], [(170, -9), (-170, -9), (179, 9)]),
        ([(140, -30), (-140, -30), (-140, 30), (140, 30)], [(-170, -9), (-150, -9), (-160, 9)]),
        ([(0, 40), (120, 40), (-120, 40)], [(50, 75), (170, 75), (-70, 75)]),
        ([(10, -50), (-80, -50), (-170, -50), (100, -50)], [(160, -75), (-160, -75), (180, -65)]),
    ],
)
def test_a_spherical_polygon_may_cross_180_degrees_and_hold_a_pole(shell, hole):
    write_spherical("a.parquet", [Polygon(shell, [hole])])
    index("a.parquet")
    points = frame(scatter(20_000, (-180, -90, 180, 90)))
    points.to_parquet("points")
    is_in = is_in_convex(shell, coordinates(points)) & ~is_in_convex(hole, coordinates(points))
    assert is_in.sum() > 300
    assert ids("join points out --predicate within") == list(points.id[is_in])
    run("query out --output o.geojson")
    straight = geopandas.read_file("o.geojson").geometry[0]
    assert straight.is_valid and list(points.within(straight)) == list(is_in)


def test_spherical_edges_become_straight_pieces_in_a_projection_and_never_silently():
    write_spherical("a.parquet", [LineString([(-45, 60), (45, 60)])])
    refused("a.parquet --format text", "row 1", "--format parquet")
    index("a.parquet --to-crs 3857")
    assert edges_of("out/data_00001.parquet") is None
    assert read().to_crs(4326).total_bounds[3] == pytest.approx(67.792, abs=0.001)
    write_spherical("b.parquet", [LineString([(0, 10), (180, -10)])])
    refused("b.parquet", "row 1", "opposite points")
