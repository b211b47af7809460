"""Records, results and filters in another CRS, against GeoPandas and pyproj."""

import csv
import io
import json
from importlib.resources import files
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from commands import index, refused, run, told
from geopandas.testing import assert_geodataframe_equal
from shapely import Point, box
from test_crs import LONDON, OSLO, coordinates, frame, read

INDEXES = ["--format parquet", "--format parquet --sindex grid", "--sindex rtree", "--sindex str+"]
BRITAIN = (-5, 50.5, 1, 56)


def rows(words):
    return list(csv.DictReader(io.StringIO(run(words))))


def ids(words):
    return sorted(int(row["id"]) for row in rows(words))


def pairs(words):
    return sorted((int(row["id"]), int(row["id_right"])) for row in rows(words))


def scatter(count, area=BRITAIN, seed=1):
    return shapely.points(np.random.default_rng(seed).uniform(area[:2], area[2:], (count, 2)))


def shapes(count, area=BRITAIN, seed=2):
    """Points, lines and polygons with holes."""
    places = scatter(count, area, seed)
    rings = shapely.buffer(places, 0.2, quad_segs=2) - shapely.buffer(places, 0.05, quad_segs=1)
    kinds = [places, shapely.get_exterior_ring(rings), rings]
    return shapely.from_wkb(shapely.to_wkb([kinds[at % 3][at] for at in range(count)]))


def countries():
    path = files("pyogrio") / "tests/fixtures/naturalearth_lowres/naturalearth_lowres.shp"
    return frame(geopandas.read_file(str(path)).geometry)


def assert_close(found, expected):
    assert_geodataframe_equal(found, expected, check_less_precise=True, check_dtype=False)


@pytest.mark.parametrize("options", INDEXES)
def test_a_build_an_append_and_a_query_reproject_each_record_once(options):
    table = frame([*shapes(600), None])
    table[:400].to_parquet("a.parquet")
    table[400:].to_crs(3857).to_parquet("b.parquet")
    index(f"a.parquet {options} --cells 9 --to-crs EPSG:27700")
    assert "--to-crs" in run("append b.parquet out", code=1)
    run("append b.parquet out --to-crs EPSG:27700")
    run("verify out")
    run("query out --output found.parquet")
    assert_close(read("found.parquet"), table.to_crs(27700))

    expected = table.to_crs(27700).to_crs(3035)
    index("out --to-crs EPSG:3035 --format parquet", "again")
    assert_close(read("again"), expected)
    run("query out --to-crs EPSG:3035 --output moved.parquet")
    assert_close(read("moved.parquet"), expected)
    printed = sorted(rows("query out --to-crs EPSG:3035"), key=lambda it: int(it["id"]))
    assert_close(
        frame(shapely.from_wkt([it["geometry"] or None for it in printed]), 3035), expected
    )


def test_files_in_several_crss_make_one_index():
    for crs in [25832, 25833]:
        frame([OSLO]).to_crs(crs).to_file(f"{crs}.shp")
    refused("25832.shp 25833.shp", "25833.shp", "--to-crs EPSG:25832")
    index("25832.shp 25833.shp --to-crs EPSG:4258")
    assert coordinates(read()) == pytest.approx(coordinates(frame([OSLO, OSLO])))


def test_heights_and_measures_stay_unless_both_systems_have_heights():
    Path("a.csv").write_text('id,wkt\n0,"LINESTRING ZM (4 52 7 1, 5 53 9 2)"\n')
    moved = shapely.from_wkt(rows("query a.csv --crs 4326 --to-crs 7415")[0]["wkt"])
    further = shapely.get_coordinates(moved, include_z=True, include_m=True)[:, 2:]
    assert further.tolist() == [[7, 1], [9, 2]]
    assert "--allow-ballpark" in run("query a.csv --crs 4979 --to-crs 7415", code=1)


X, Y = "111319.49079327357", "222684.20850554405"


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ('name,lat,lon\n"a, b", 2 ,"1"', f'name,lat,lon\n"a, b", {Y} ,"{X}"'),
        ("x;y;v\n1,0;2,0;3,5", f"x;y;v\n{X};{Y};3.5".replace(".", ",")),
        ('id,latlon\n1,"(2.0, 1.0)"', f'id,latlon\n1,"({Y}, {X})"'),
        ("xmin,ymin,xmax,ymax\n0,0,1,2", f"xmin,ymin,xmax,ymax\n0,0,{X},{Y}"),
        ("7\tSRID=4326;POINT(1 2)\tx", f"7\tPOINT ({X} {Y})\tx"),
        (
            f"id,geom\n1,{Point(1, 2).wkb_hex}",
            f"id,geom\n1,{Point(float(X), float(Y)).wkb_hex}",
        ),
        (
            'id,geom\n1,"{""type"":""Point"",""coordinates"":[1,2]}"',
            f'id,geom\n1,"{{""type"":""Point"",""coordinates"":[{X},{Y}]}}"',
        ),
        ('{"v":NaN,"at":{"lon":1,"lat":"2"}}', f'{{"v":NaN,"at":{{"lon":{X},"lat":"{Y}"}}}}'),
        (
            '{"type":"Feature","bbox":[1,2,1,2],"geometry":{"coordinates":[1, 2],"type":"Point"}}',
            (
                f'{{"type":"Feature","bbox":[{X},{Y},{X},{Y}],'
                f'"geometry":{{"coordinates":[{X},{Y}],"type":"Point"}}}}'
            ),
        ),
    ],
    ids=range(9),
)
def test_a_line_of_text_changes_only_in_its_coordinates(text, moved):
    Path("a").write_text(text + "\n")
    options = "--crs 4326 --to-crs 3857" + " --lat-lon latlon" * ("latlon" in text)
    options += " --x at.lon --y at.lat" * ('"at"' in text)
    assert run(f"query a {options}") == moved + "\n"
    index(f"a {options}")
    assert run("query out --rect 1e5,2e5,2e5,3e5") == moved + "\n"


@pytest.mark.parametrize("form", ["text", "parquet"])
def test_a_reprojected_index_takes_no_append_in_the_old_crs(form):
    Path("a.csv").write_text("id,x,y\n0,530000,180000\n")
    refused("a.csv --to-crs 3857", "unknown", "--crs")
    index(f"a.csv --crs 27700 --to-crs 3857 --format {form}")
    assert "--crs" in run("append a.csv out --id again", code=1)
    run("append a.csv out --id again --crs 27700 --to-crs 3857")
    assert ids("query out --rect -1,51,0,52 --filter-crs 4326") == [0, 0]


def test_an_input_without_records_needs_no_crs():
    Path("a.csv").write_text("id,wkt\n")
    assert run("query a.csv --to-crs 3857 --rect 0,0,1,1 --filter-crs 4326") == "id,wkt\n"
    assert run("join a.csv a.csv --to-crs 3857") == "id,wkt,id_right\n"
    index("a.csv --to-crs 3857 --format parquet")
    assert read().crs == 3857


def test_a_table_keeps_its_columns_of_coordinates_as_values():
    Path("a.csv").write_text("id,lon,lat\n0,1,2\n")
    index("a.csv --format parquet --to-crs 3857")
    assert read().to_wkt(rounding_precision=0).values.tolist() == [
        [0, 1, 2, "POINT (111319 222684)"]
    ]
    assert run("query a.csv --select '*' --to-crs 3857").endswith(f'0,1,2,"POINT ({X} {Y})"\n')
    assert "--select" in run("query a.csv --select lon,lat --to-crs 3857", code=2)


@pytest.mark.parametrize(("name", "place"), [("a.csv", "line 3"), ("a.parquet", "row 2")])
@pytest.mark.parametrize("command", ["index {} out", "query {}", "query {} --output o.parquet"])
def test_a_vertex_that_cannot_be_transformed_makes_a_malformed_record(command, name, place):
    table = frame([LONDON, Point(150, -40), OSLO])
    table.to_parquet("a.parquet")
    table.assign(lon=table.geometry.x, lat=table.geometry.y)[["id", "lon", "lat"]].to_csv(
        "a.csv", index=False
    )
    words = command.format(name) + " --to-crs '+proj=ortho +lat_0=50 +datum=WGS84'"
    message = run(words, code=1)
    assert all(it in message for it in [f"{name}, {place}", "transformed", "--skip-bad"]), message
    message = told(f"{words} --skip-bad")
    assert "2 indexed, 1 set aside" in message or "1 malformed" in message


def test_a_ballpark_stops_and_the_summary_names_any_other_transformation():
    frame([LONDON], "+proj=longlat +ellps=airy").to_parquet("a.parquet")
    frame([LONDON.buffer(0.1)]).to_crs(27700).to_parquet("zone.parquet")
    frame([LONDON]).to_parquet("b.parquet")
    for words in [
        "index a.parquet out --to-crs 4326",
        "join b.parquet a.parquet",
        "query b.parquet --intersects a.parquet",
        "query a.parquet --output o.geojson",
    ]:
        assert "--allow-ballpark" in run(words, code=1)
        assert "ballpark" in told(f"{words} --allow-ballpark")
    message = told("join b.parquet zone.parquet --count")
    assert "OSGB36 to WGS 84" in message and "accuracy of 2 m" in message


def test_a_ballpark_stops_at_a_place_that_no_better_transformation_covers():
    Path("a.csv").write_text("lon,lat\n-100,40\n-130,20\n")
    message = run("query a.csv --crs 4267 --to-crs 4326", code=1)
    assert "line 3" in message and "--allow-ballpark" in message


@pytest.mark.parametrize(("left_crs", "right_crs"), [(4326, 27700), (27700, 4326), (3035, 3857)])
@pytest.mark.parametrize("options", [None, *INDEXES])
def test_a_join_across_crss_gives_the_pairs_of_geopandas(left_crs, right_crs, options):
    left, right = frame(shapes(900, seed=3)).to_crs(left_crs), frame(shapes(900)).to_crs(right_crs)
    left.to_parquet("left")
    right.to_parquet("right")
    sides = "left right"
    if options:
        index(f"left --cells 9 {options}", "a")
        index(f"right --cells 9 {options}", "b")
        sides = "a b"
    found = left.sjoin(right.to_crs(left_crs))
    expected = sorted(zip(found.id_left, found.id_right, strict=True))
    assert pairs(f"join {sides}") == expected
    assert ids("query {} --intersects {}".format(*sides.split())) == sorted(set(found.id_left))


@pytest.mark.parametrize("options", ["", "--nearest 2", "--nearest 2 --plane", "--distance 9km"])
def test_sides_that_do_not_fit_in_memory_give_the_same_pairs(options):
    small = shapely.buffer(scatter(6000, seed=4), 0.02, quad_segs=2)
    frame(scatter(12_000)).to_crs(27700).to_parquet("left")
    frame(small).to_crs(3857).to_parquet("right")
    index("right --cells 9 --sindex grid", "replicas")
    expected = pairs(f"join left right {options}")
    assert len(expected) > 1000
    for right in ["right", "replicas"]:
        assert pairs(f"join left {right} {options} --memory 1m") == expected


def test_a_result_has_both_geometries_in_the_left_crs_or_in_the_one_asked_for():
    zone = frame([LONDON.buffer(0.1)])
    frame([LONDON]).to_crs(27700).to_parquet("a.parquet")
    Path("zone.csv").write_text(f'wkt\n"SRID=4326;{zone.geometry[0]}"\n')
    join = "join a.parquet zone.csv --select 'id, geometry, right.wkt'"
    for crs, option in [(27700, ""), (3857, "--to-crs 3857")]:
        run(f"{join} {option} --output o.parquet --overwrite")
        found, expected = read("o.parquet"), zone.to_crs(crs).geometry[0]
        assert (found.crs, found.wkt.crs) == (crs, crs)
        assert found.wkt[0].equals_exact(expected, 0.01) and expected.contains(found.geometry[0])
        assert shapely.from_wkt(rows(f"{join} {option}")[0]["wkt"]).equals_exact(expected, 0.01)


@pytest.mark.parametrize("crs", [27700, 32630, 3832, 3857, 3413])
def test_countries_that_have_no_shape_in_a_grid_match_nothing_there(crs):
    place = {3832: Point(140, 66), 3413: Point(-40, 72)}.get(crs, LONDON)
    frame([place]).to_crs(crs).to_parquet("a.parquet")
    world = countries()
    world.to_parquet("world.parquet")
    expected = [(0, at) for at in world.id[world.contains(place)]]
    assert pairs("join a.parquet world.parquet") == expected


def test_a_polygon_over_180_degrees_does_not_go_round_the_globe():
    fiji = frame([Point(179, -18), Point(-179, -16)]).to_crs(3832).total_bounds
    frame([box(*fiji)], 3832).to_parquet("fiji.parquet")
    frame([Point(179.5, -17), Point(-179.5, -17), Point(0, -17)]).to_parquet("a.parquet")
    assert pairs("join a.parquet fiji.parquet") == [(0, 0), (1, 0)]
    run("query fiji.parquet --output o.geojson")
    assert geopandas.read_file("o.geojson").geometry[0].area == pytest.approx(4)


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("join a.csv zone.parquet", "--left-crs"),
        ("join zone.parquet a.csv", "--right-crs"),
        ("query a.csv --intersects zone.parquet", "--crs"),
        ("query zone.parquet --intersects a.csv", "--filter-crs"),
    ],
)
def test_an_unknown_crs_that_fits_degrees_does_not_meet_a_projected_one(words, option):
    frame([box(529000, 179000, 531000, 181000)], 27700).to_parquet("zone.parquet")
    Path("a.csv").write_text("x,y\n-0.128,51.504\n")
    assert f"{option} EPSG:4326" in run(f"{words} --count", code=1)
    assert run(f"{words} --count {option} EPSG:4326") == "1\n"
    Path("a.csv").write_text("x,y\n1,1\n530000,180000\n")
    assert run(f"{words} --count") == "1\n"


@pytest.mark.parametrize("source", ["a.parquet", "out"])
@pytest.mark.parametrize(
    "words",
    [
        "--rect -1,51,0,52",
        "--near -0.1,51.5 --distance 9km",
        "--near -0.1,51.5 --nearest 1",
        "--intersects 'POLYGON ((-1 51, 1 51, 0 53, -1 51))'",
    ],
)
def test_a_filter_in_degrees_that_misses_a_projected_source_stops(source, words):
    frame([LONDON]).to_crs(27700).to_parquet("a.parquet")
    index("a.parquet")
    assert "--filter-crs" in run(f"query {source} {words}", code=1)
    assert ids(f"query {source} {words} --filter-crs EPSG:4326") == [0]


@pytest.mark.parametrize("options", INDEXES)
@pytest.mark.parametrize(
    ("crs", "filter_crs", "area", "window"),
    [
        (27700, 4326, BRITAIN, (-4, 52, 0.5, 52.3)),
        (27700, 4326, BRITAIN, (-180, -90, 180, 90)),
        (4326, 27700, BRITAIN, (200000, 300000, 600000, 330000)),
        (3035, 27700, BRITAIN, (200000, 300000, 600000, 330000)),
        (3413, 4326, (-180, 70, 180, 89.7), (-180, 84, 180, 90)),
        (4326, 3413, (-179, 70, 179, 89.7), (-9e5, -3e5, 4e5, 8e5)),
        (3832, 4326, (170, -20, 190, -10), (176, -18, -177, -15)),
        (4326, 3832, (170, -20, 190, -10), (29e5, -20e5, 37e5, -16e5)),
    ],
)
def test_a_window_in_another_crs_has_curved_edges(crs, filter_crs, area, window, options):
    table = frame(scatter(4000, area)).to_crs(crs)
    table.to_parquet("a.parquet")
    index(f"a.parquet --cells 16 {options}")
    (x, y), (x1, y1, x2, y2) = coordinates(table.to_crs(filter_crs)).T, window
    is_in = ((x1 <= x) & (x <= x2) if x1 < x2 else (x1 <= x) | (x <= x2)) & (y1 <= y) & (y <= y2)
    assert is_in.sum() > 100
    words = f"--rect {x1},{y1},{x2},{y2} --filter-crs {filter_crs}"
    assert ids(f"query out {words}") == ids(f"query a.parquet {words}") == list(table.id[is_in])
    assert run(f"query out {words} --count") == f"{is_in.sum()}\n"


@pytest.mark.parametrize("words", ["--rect -0.2,51.4,0,51.6", "--near -0.1,51.5 --nearest 3"])
def test_a_filter_in_another_crs_reads_only_the_files_near_it(words):
    frame(scatter(20_000)).to_crs(27700).to_parquet("a.parquet")
    index("a.parquet --cells 25")
    expected = ids(f"query a.parquet {words} --filter-crs 4326")
    far = [it for it in Path("out").glob("data*") if read(it).total_bounds[1] > 300_000]
    for path in far:
        path.write_bytes(bytes(path.stat().st_size))
    assert len(far) > 10 and ids(f"query out {words} --filter-crs 4326") == expected


def test_geojson_is_in_degrees_and_wound_as_its_standard_says():
    ring = box(10, 59, 11, 60, ccw=False).exterior
    frame([shapely.Polygon(ring, [OSLO.buffer(0.05).exterior.reverse()])]).to_crs(25832).to_parquet(
        "a"
    )
    run("query a --output o.geojson")
    shell, hole = json.loads(Path("o.geojson").read_text())["features"][0]["geometry"][
        "coordinates"
    ]
    assert shapely.LinearRing(shell).is_ccw and not shapely.LinearRing(hole).is_ccw
    assert shapely.LinearRing(shell).bounds == pytest.approx(ring.bounds)
    assert "--to-crs" in run("query a --to-crs 3857 --output other.geojson", code=2)

    Path("m.csv").write_text('wkt\n"LINESTRING ZM (1 2 3 4, 5 6 7 8)"\n"POINT M (1 2 3)"\n')
    run("query m.csv --output m.geojson")
    found = [
        it["geometry"]["coordinates"]
        for it in json.loads(Path("m.geojson").read_text())["features"]
    ]
    assert found == [[[1, 2, 3], [5, 6, 7]], [1, 2]]
