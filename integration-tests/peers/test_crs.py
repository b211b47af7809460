"""A CRS is what GDAL and pyproj say it is, wherever a file names it."""

import gzip
import json
import os
import random
import shlex
import struct
import subprocess
from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from commands import GRIDWRIGHT, index, refused, run, told
from pyproj import CRS, Transformer
from pyproj.database import query_crs_info
from pyproj.exceptions import ProjError
from shapely import Point

OSLO = Point(10.75, 59.91)
LONDON = Point(-0.128, 51.504)


def frame(shapes, crs=4326):
    return geopandas.GeoDataFrame({"id": range(len(shapes))}, geometry=list(shapes), crs=crs)


def read(path="out"):
    return geopandas.read_parquet(path).sort_values("id").reset_index(drop=True)


def coordinates(table):
    return shapely.get_coordinates(table.geometry)


def assert_lands_as_in_gdal(path):
    run(f"index {path} out --format parquet --overwrite")
    ours, gdals = read(), geopandas.read_file(path)
    assert coordinates(ours.to_crs(4326)) == pytest.approx(
        coordinates(gdals.to_crs(4326)), abs=1e-7
    )
    assert ours.crs.is_compound == gdals.crs.is_compound
    return ours.crs, gdals.crs


def seeded_systems(count):
    """Each with a point in the middle of its area, which pyproj can take there and back."""
    kinds = ["PROJECTED_CRS", "GEOGRAPHIC_2D_CRS"]
    # Newer codes may be missing from the database of either side.
    known = [it for it in query_crs_info("EPSG", kinds) if not 9900 < int(it.code) < 20000]
    known.sort(key=lambda it: int(it.code))
    random.Random(7).shuffle(known)
    for system in known:
        west, south, east, north = system.area_of_use.bounds
        place = Point((west + east + 360 * (west > east)) / 2, (south + north) / 2)
        try:
            there = frame([place]).to_crs(int(system.code))
        except ProjError:
            continue
        if np.isfinite(coordinates(there)).all():
            yield int(system.code), place, there
            count -= 1
        if count == 0:
            return


def test_seeded_systems_land_where_gdal_and_pyproj_put_them():
    for code, place, there in seeded_systems(200):
        there.to_file("a.shp")
        assert_lands_as_in_gdal("a.shp")
        Path("a.csv").write_text(f"lon,lat\n{place.x},{place.y}\n")
        moved = run(f"query a.csv --to-crs EPSG:{code} --allow-ballpark").split()[1].split(",")
        centimetre = 1e-7 if there.crs.is_geographic else 0.01
        assert np.float64(moved) == pytest.approx(coordinates(there)[0], abs=centimetre), code
        run("query out --to-crs EPSG:4326 --allow-ballpark --output back.parquet --overwrite")
        back = coordinates(read().to_crs(4326))
        assert coordinates(read("back.parquet")) == pytest.approx(back, abs=1e-7), code


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        (2154, Point(2.35, 48.85)),
        (3067, Point(24.94, 60.17)),
        (2048, Point(18.42, -33.92)),
        (7415, Point(4.9, 52.37)),
        ("ESRI:102008", Point(-100, 40)),
        ("+proj=cea +lon_0=30 +datum=WGS84", OSLO),
    ],
)
@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.fgb"])
def test_a_file_of_gdal_keeps_its_crs(name, crs, place):
    frame([place]).to_crs(crs).to_file(name)
    ours, gdals = assert_lands_as_in_gdal(name)
    assert ours.to_json_dict().get("id") == gdals.to_json_dict().get("id")


def test_web_mercator_without_its_code_is_not_world_mercator():
    frame([OSLO]).to_crs(3857).to_file("a.shp")
    wkt = CRS(3857).to_wkt("WKT1_GDAL").replace(',AUTHORITY["EPSG","3857"]', "")
    Path("a.prj").write_text("\ufeff" + wkt + "\r\n")
    assert_lands_as_in_gdal("a.shp")


def test_a_code_that_its_definition_contradicts_is_not_believed():
    frame([OSLO]).to_crs(25833).to_file("a.shp")
    wkt = CRS(25832).to_wkt("WKT1_GDAL").replace('"central_meridian",9', '"central_meridian",15')
    Path("a.prj").write_text(wkt)
    frame([OSLO.buffer(0.01)]).to_crs(25832).to_parquet("b.parquet")
    assert run("join a.shp b.parquet --count") == "1\n"


@pytest.mark.parametrize(
    "text",
    [
        "epsg:27700",
        "27700",
        "urn:ogc:def:crs:EPSG::27700",
        "http://www.opengis.net/def/crs/EPSG/0/27700",
        CRS(27700).to_wkt("WKT1_ESRI"),
        CRS(27700).to_wkt(pretty=True),
        CRS(27700).to_json(),
    ],
    ids=range(7),
)
def test_every_spelling_of_a_crs_is_the_same(text):
    Path("a.csv").write_text("id,x,y\n0,530000,180000\n")
    index(f"a.csv --format parquet --crs {shlex.quote(text)}")
    assert read().crs == CRS(27700)


@pytest.mark.parametrize("text", ["foo", "EPSG:1", "+proj=nothing", "PROJCS[", "a:b", ""])
def test_text_that_is_no_crs_is_refused(text):
    assert "--crs" in run(f"index a.csv out --crs '{text}'", code=2)


@pytest.mark.parametrize(("one", "twin"), [(25832, 3044), (4326, "OGC:CRS84")])
def test_the_order_of_the_axes_makes_no_other_crs(one, twin):
    table = frame([OSLO]).to_crs(one)
    table.to_parquet("a.parquet")
    table.set_crs(twin, allow_override=True).to_parquet("b.parquet")
    assert "transforming" not in told("index a.parquet b.parquet out")
    assert list(read().geometry) == [table.geometry[0]] * 2


def collection(crs, features=1, is_last=False):
    geometry = {"type": "Point", "coordinates": [530000, 180000]}
    members = {
        "crs": {"type": "name", "properties": {"name": crs}},
        "features": [{"type": "Feature", "properties": {"id": 0}, "geometry": geometry}] * features,
    }
    return json.dumps(
        {"type": "FeatureCollection", **dict(sorted(members.items())[:: 1 - 2 * is_last])}
    )


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("name", ["a.geojson", "a.geojson.gz", "-"])
def test_a_crs_member_counts_before_and_after_the_features(name, is_last):
    text = collection("urn:ogc:def:crs:EPSG::27700", 20_000, is_last).encode()
    Path("a.geojson").write_bytes(text)
    Path("a.geojson.gz").write_bytes(gzip.compress(text))
    subprocess.run([GRIDWRIGHT, "index", name, "out"], input=text, check=True)
    run("query out --limit 1 --output one.parquet")
    assert read("one.parquet").crs == CRS(27700)


def test_geojson_in_two_crss_is_not_mixed():
    Path("a.geojson").write_text(collection("EPSG:27700"))
    Path("both.geojson").write_text(collection("EPSG:27700") + collection("EPSG:3857"))
    refused("both.geojson", "crs differs")
    frame([LONDON]).to_file("b.geojson", RFC7946="YES")
    frame([LONDON]).to_file("named.geojson")
    Path("same.geojson").write_text(
        Path("b.geojson").read_text() + Path("named.geojson").read_text()
    )
    assert run("query same.geojson --count") == "2\n"
    refused("a.geojson b.geojson", "EPSG:27700", "--to-crs")
    index("a.geojson")
    assert "--to-crs" in run("append b.geojson out", code=1)
    run("append b.geojson out --to-crs EPSG:27700")
    assert run("query out --near 530000,180000 --distance 500m --count") == "2\n"


def test_a_geometry_of_postgis_names_its_own_crs():
    crs = {"type": "name", "properties": {"name": "EPSG:27700"}}
    geometry = {"type": "Point", "crs": crs, "coordinates": [530000, 180000]}
    line = json.dumps({"type": "Feature", "properties": {"id": 0}, "geometry": geometry})
    Path("a.json").write_text(f"{line}\n{line}\n")
    index("a.json --format parquet")
    assert read().crs == CRS(27700)


def test_geoarrow_wkt_keeps_its_crs():
    about = json.dumps({"crs": CRS(27700).to_wkt()})
    metadata = {"ARROW:extension:name": "geoarrow.wkt", "ARROW:extension:metadata": about}
    schema = pa.schema([("id", pa.int8()), pa.field("shape", pa.string(), metadata=metadata)])
    pq.write_table(pa.table([[0], ["POINT (530000 180000)"]], schema=schema), "a.parquet")
    index("a.parquet")
    assert read().crs == CRS(27700)


@pytest.mark.parametrize("encoding", ["wkb", "hex", "wkt"])
@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_another_srid_stops_the_run_however_deep_it_lies(name, encoding):
    points = shapely.set_srid([Point(500000, 5500000)] * 30_000, [25832] * 29_999 + [25833])
    values = shapely.to_wkb(points, include_srid=True, hex=encoding == "hex" or name == "a.csv")
    if encoding == "wkt":
        values = [f"SRID={shapely.get_srid(it)};{it.wkt}" for it in points]
    if name == "a.csv":
        Path(name).write_text("\n".join(["geom", *values]))
    else:
        pq.write_table(pa.table({"geom": values}), name)
    refused(f"{name} --skip-bad", "line 30001" if name == "a.csv" else "row 30000", "25833")
    assert "25833" in run(f"query {name} --count", code=1)


@pytest.mark.parametrize("form", ["text", "csv", "parquet"])
def test_an_index_remembers_its_srid(form):
    for name, srid in [("a.csv", 25832), ("b.csv", 25833)]:
        place = frame([OSLO]).to_crs(srid).geometry[0]
        Path(name).write_text(f"id,wkt\n0,SRID={srid};{place}\n")
    index(f"a.csv --format {form}")
    assert "--to-crs EPSG:25832" in run("append b.csv out", code=1)
    assert "EPSG:25832" in run("append b.csv out --to-crs EPSG:25833", code=1)
    run("append b.csv out --to-crs EPSG:25832")
    assert run("query out --near 10.75,59.91 --filter-crs 4326 --distance 1m --count") == "2\n"


def write_ntv2(path, seconds):
    """A grid over Britain that moves every place north by so many seconds of arc."""

    def fields(**values):
        formats = {int: "<i4x", float: "<d", bytes: "8s"}
        return b"".join(
            name.ljust(8).encode() + struct.pack(formats[type(value)], value)
            for name, value in values.items()
        )

    header = fields(NUM_OREC=11, NUM_SREC=11, NUM_FILE=1, GS_TYPE=b"SECONDS ").ljust(176)
    names = fields(SUB_NAME=b"ALL", PARENT=b"NONE", CREATED=b"", UPDATED=b"")
    edges = {"S_LAT": 49, "N_LAT": 61, "E_LONG": -3, "W_LONG": 9, "LAT_INC": 12, "LONG_INC": 12}
    edges = fields(**{name: degrees * 3600.0 for name, degrees in edges.items()}, GS_COUNT=4)
    Path(path).write_bytes(header + names + edges + struct.pack("<4f", seconds, 0, 0, 0) * 4)


def write_geotiff(path, north, east):
    """The same area, with these offsets at its four corners, row by row from the north-west."""
    bands = ["latitude_offset", "longitude_offset"]
    items = [f'<Item name="DESCRIPTION" sample="{at}">{it}</Item>' for at, it in enumerate(bands)]
    tags = [
        (256, 3, "H", [2]),
        (257, 3, "H", [2]),
        (258, 3, "H", [32, 32]),
        (262, 3, "H", [1]),
        (273, 4, "I", [8, 24]),
        (277, 3, "H", [2]),
        (278, 3, "H", [2]),
        (279, 4, "I", [16, 16]),
        (284, 3, "H", [2]),
        (338, 3, "H", [0]),
        (339, 3, "H", [3, 3]),
        (33550, 12, "d", [12, 12, 0]),
        (33922, 12, "d", [0, 0, 0, -9, 61, 0]),
        (34735, 3, "H", [1, 1, 0, 2, 1024, 0, 1, 2, 1025, 0, 1, 2]),
        (42112, 2, "B", f"<GDALMetadata>{''.join(items)}</GDALMetadata>\0".encode()),
    ]
    data, entries = struct.pack("<8f", *north, *east), b""
    for tag, kind, letter, values in tags:
        packed = struct.pack(f"<{len(values)}{letter}", *values)
        place = packed if len(packed) <= 4 else struct.pack("<I", 8 + len(data))
        entries += struct.pack("<HHI4s", tag, kind, len(values), place)
        data += packed.ljust(len(packed) + len(packed) % 2, b"\0")
    start = struct.pack("<2sHI", b"II", 42, 8 + len(data))
    Path(path).write_bytes(start + data + struct.pack("<H", len(tags)) + entries + bytes(4))


TO_ETRS89 = "query a.csv --crs EPSG:4277 --to-crs EPSG:4258"


def moved_point(words=TO_ETRS89):
    return np.float64(run(words).split()[1].split(","))


def test_the_grids_in_proj_data_are_used_and_its_database_is_not(monkeypatch):
    Path("a.csv").write_text("x,y\n-1,52\n")
    Path("grids").mkdir()
    for junk in ["proj.db", "grids/proj.db", "grids/proj.ini"]:
        Path(junk).write_text("network = on")
    write_ntv2("OSTN15_NTv2_OSGBtoETRS.gsb", 36)
    without_grid = moved_point()
    assert abs(without_grid - [-1, 52]).max() < 0.005

    monkeypatch.setenv("PROJ_DATA", str(Path("grids").resolve()))
    monkeypatch.setenv("PROJ_NETWORK", "ON")
    assert list(moved_point()) == list(without_grid)
    write_ntv2("grids/OSTN15_NTv2_OSGBtoETRS.gsb", 36)
    assert moved_point() == pytest.approx([-1, 52.01], abs=1e-8)
    assert "accuracy of 0.03 m" in told(TO_ETRS89)


def test_a_geotiff_grid_moves_a_point_as_in_pyproj(monkeypatch):
    Path("a.csv").write_text("x,y\n-1,52\n")
    grid = Path("uk_os_OSTN15_NTv2_OSGBtoETRS.tif").resolve()
    write_geotiff(grid, north=[1, 2, 3, 5], east=[7, 11, 13, 17])
    expected = Transformer.from_pipeline(f"+proj=hgridshift +grids={grid}").transform(-1, 52)
    monkeypatch.setenv("PROJ_DATA", str(grid.parent))
    assert moved_point() == pytest.approx(expected, abs=1e-9)
    grid.write_bytes(b"II*\0")
    assert "is not used" in told(TO_ETRS89)


@pytest.mark.parametrize("form", ["+proj=longlat +ellps=airy +nadgrids={}", "+init={}:1"])
@pytest.mark.parametrize("name", ["pipe", "./pipe", "{here}/pipe"])
def test_a_file_that_a_crs_names_is_never_opened(form, name):
    # Opening it would wait for a writer for ever.
    os.mkfifo("pipe")
    Path("a.csv").write_text("x,y\n-1,52\n")
    crs = form.format(name.format(here=Path.cwd()))
    words = [GRIDWRIGHT, "query", "a.csv", "--crs", crs, "--to-crs", "EPSG:4326"]
    ran = subprocess.run(words, capture_output=True, timeout=60, check=False)
    assert ran.returncode in (1, 2) and not ran.stdout
