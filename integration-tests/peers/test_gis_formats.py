"""Shapefiles, GeoPackages and FlatGeobuf, as GDAL writes them and as other writers bend them."""

import math
import sqlite3
import struct
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely
from commands import index, refused, run
from test_geoparquet import SHAPES, frame, read

TWO = ["POINT (1 2)", "POINT (3 4)"]


def values(name="v"):
    return sorted(pq.read_table("out")[name].to_pylist(), key=str)


def patch(path, old, new):
    data = Path(path).read_bytes()
    assert data.count(old) == 1
    Path(path).write_bytes(data.replace(old, new))


def shapefile(fields, kind=b"C", name=b"v", language=0, cpg=None):
    """Writes a.shp, with a .dbf of one column that has these bytes."""
    frame(["POINT (1 2)"] * len(fields)).to_file("a.shp")
    width = max(map(len, fields))
    header = struct.pack("<4BIHH17xB2x", 3, 124, 1, 1, len(fields), 65, 1 + width, language)
    rows = b"".join(b" " + it.ljust(width) for it in fields)
    Path("a.dbf").write_bytes(header + struct.pack("<11sc4xB15x", name, kind, width) + b"\r" + rows)
    Path("a.cpg").write_text(cpg or "")


@pytest.mark.parametrize(
    ("text", "codec", "declared"),
    [
        ("Åse", "cp437", {"language": 1}),
        ("Мир", "cp866", {"cpg": "OEM 866"}),
        ("Łódź", "cp852", {"cpg": "852", "language": 87}),
        ("臺北", "big5", {"cpg": "Big-5"}),
        ("Köln", "cp1252", {"cpg": "LDID/87"}),
        ("Köln", "utf8", {"cpg": "System"}),
    ],
)
def test_a_declared_code_page_is_read(text, codec, declared):
    shapefile([text.encode(codec)], **declared)
    index("a.shp")
    assert values() == [text]


@pytest.mark.parametrize("text", ["Köln", "Café"])
def test_an_encoding_that_is_not_declared_is_never_guessed(text):
    shapefile([text.encode("cp1252")], cpg="ANSI")
    refused("a.shp", "a.shp, row 1", "--encoding")
    index("a.shp --encoding windows-1252")
    assert values() == [text]


def test_a_character_cut_by_its_field_is_dropped():
    shapefile(["東京都".encode()[:8]], name="都道府県".encode()[:10], cpg="UTF-8")
    index("a.shp")
    assert values("都道府") == ["東京"]


def test_a_column_of_integers_may_hold_other_numbers():
    shapefile([b"12"] * 3000 + [b"12.75", b"1.#QNAN", b"-inf", b"****"], kind=b"N")
    index("a.shp")
    assert {str(it) for it in values()} == {"12.0", "12.75", "nan", "-inf", "None"}
    shapefile([b"9007199254740993", b"0.5"], kind=b"N")
    refused("a.shp", "row 1", "--type v=string")
    index("a.shp --type v=string --overwrite")
    assert values() == ["0.5", "9007199254740993"]


def test_a_point_of_no_data_is_a_row_without_a_geometry():
    frame([*TWO, "POINT (5 6)"]).to_file("a.shp")
    patch("a.shp", struct.pack("<2d", 3, 4), struct.pack("<2d", *[-sys.float_info.max] * 2))
    index("a.shp")
    assert read().geometry.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("reversed_rings", [[], [0], [1], [0, 1], [0, 1, 2]])
def test_rings_are_grouped_however_they_are_wound(reversed_rings):
    shell, hole, island = (shapely.box(n, n, 10 - n, 10 - n, ccw=n == 1).exterior for n in range(3))
    shape = shapely.MultiPolygon([shapely.Polygon(shell, [hole]), shapely.Polygon(island)])
    frame([shape.wkt]).to_file("a.shp")
    for number in reversed_rings:
        vertices = shapely.get_coordinates([shell, hole, island][number])
        patch("a.shp", vertices.tobytes(), vertices[::-1].tobytes())
    index("a.shp")
    assert read().geometry[0].normalize() == shape.normalize()


def test_a_roof_is_no_hole_in_its_floor():
    floor, roof = (shapely.force_3d(shapely.box(n, n, 9 - n, 9 - n, ccw=False), n) for n in [0, 3])
    frame([shapely.MultiPolygon([floor, roof]).wkt]).to_file("a.shp")
    index("a.shp")
    assert list(read().geometry[0].geoms) == [floor, roof]


def test_each_of_many_holes_finds_its_shell():
    corners = [(x, y) for x in range(0, 1230, 10) for y in range(0, 1230, 10)]
    holes = [shapely.box(x + 2, y + 2, x + 4, y + 4).exterior for x, y in corners]
    parts = [
        shapely.Polygon(shapely.box(x, y, x + 8, y + 8).exterior, [hole])
        for (x, y), hole in zip(corners, holes, strict=True)
    ]
    shapes = [
        shapely.MultiPolygon(parts),
        shapely.Polygon(shapely.box(-1, -1, 1300, 1300).exterior, holes),
    ]
    frame([it.wkt for it in shapes]).to_file("a.shp")
    index("a.shp")
    assert list(read().geometry.normalize()) == list(shapely.normalize(shapes))


def test_a_zip_may_spell_its_extensions_in_any_case_and_hold_several_layers():
    frame(TWO).to_file("a.shp")
    frame(TWO).assign(other=1).to_file("b.shp")
    with zipfile.ZipFile("z.zip", "w") as archive:
        for file in sorted(Path().glob("?.[scdp]*")):
            archive.write(file, file.stem + file.suffix[:2] + file.suffix[2:].upper())
    refused("z.zip", "b.shp", '"other"')
    index("z.zip --layer b")
    assert values("other") == [1, 1]


@pytest.mark.parametrize("name", ["a.gpkg", "a.fgb"])
@pytest.mark.parametrize(
    "shapes", [SHAPES[:7] + SHAPES[-1:], SHAPES[7:8], ["LINESTRING Z (1 2 3, 4 5 6)"], []]
)
def test_geometries_and_their_crs_are_those_that_gdal_reads(name, shapes):
    frame(shapes).to_file(name, SPATIAL_INDEX="NO")
    index(name)
    expected = geopandas.read_file(name).sort_values("id") if shapes else frame([])
    assert (read().crs, list(read().geometry)) == ("EPSG:32618", list(expected.geometry))


@pytest.mark.parametrize(("name", "tree"), [("a.gpkg", "YES"), ("a.fgb", "YES"), ("a.fgb", "NO")])
def test_a_large_file_is_read_in_parts_and_each_row_once(name, tree):
    count = 30_000
    places = shapely.points(np.random.default_rng(1).uniform(-80, 80, (count, 2)))
    table = geopandas.GeoDataFrame(
        {"id": range(count), "v": [f"{n:400}" for n in range(count)]}, geometry=places, crs=4326
    )
    table.to_file(name, SPATIAL_INDEX=tree)
    run(f"plan {name} plan --splits splits")
    assert Path("splits").read_text().count('"rows"') > 4
    index(f"{name} --cells 4")
    assert read().v.equals(table.v) and list(read().geometry) == list(places)


def change(sql, *parameters):
    with closing(sqlite3.connect("a.gpkg")) as database, database:
        database.execute(sql, parameters)


def test_a_layer_is_chosen_by_a_name_that_is_never_sql():
    odd = 'x"; DROP TABLE gpkg_contents; --'
    frame(TWO).to_file("a.gpkg", layer="roads")
    frame(TWO[:1]).rename(columns={"id": 'a"b'}).to_file("a.gpkg", layer=odd, SPATIAL_INDEX="NO")
    before = Path("a.gpkg").read_bytes()
    refused("a.gpkg", "roads", "DROP TABLE", "--layer")
    refused("a.gpkg --layer 'roads\" --'", "has no layer")
    index(f"a.gpkg --layer '{odd}'")
    assert values('a"b') == [0]
    assert run("join a.gpkg a.gpkg --left-layer ROADS --right-layer roads --count") == "2\n"
    assert Path("a.gpkg").read_bytes() == before and len(list(Path().glob("a.gpkg*"))) == 1


def test_a_view_and_keys_that_lie_far_apart_are_read():
    frame(TWO).to_file("a.gpkg", layer="t", SPATIAL_INDEX="NO")
    change("UPDATE t SET fid = iif(fid = 1, ?, ?)", -(2**63), 2**63 - 1)
    change("CREATE VIEW w AS SELECT geom, id * 1.5 AS v FROM t")
    change("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('w', 'features')")
    change("INSERT INTO gpkg_geometry_columns VALUES ('w', 'geom', 'POINT', 32618, 0, 0)")
    index("a.gpkg --layer t")
    assert values("fid") == [-(2**63), 2**63 - 1]
    index("a.gpkg --layer w --overwrite")
    assert values() == [0.0, 1.5]


def test_a_value_of_another_type_than_its_column_is_named():
    frame(TWO).assign(f=np.float32(0.1), when=pd.Timestamp("2024-02-29")).to_file(
        "a.gpkg", SPATIAL_INDEX="NO"
    )
    change(
        "UPDATE a SET id = 'many', f = ?, \"when\" = '2024-02-29T01:00:00+01:00' WHERE fid = 2",
        math.pi,
    )
    refused("a.gpkg", "the key 2", '"many"', "--type id=")
    index("a.gpkg --type id=string")
    assert values("id") == ["0", "many"] and values("f")[1] == math.pi
    assert values("when")[1] == "2024-02-29T01:00:00+01:00"


def test_rows_that_are_still_in_the_log_are_not_lost():
    frame(TWO).to_file("a.gpkg", SPATIAL_INDEX="NO")
    with closing(sqlite3.connect("a.gpkg", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO a (id) VALUES (2)")
        refused("a.gpkg", "-wal")
    index("a.gpkg")
    assert values("id") == [0, 1, 2]


def test_the_formats_join_one_table():
    for name in ["a.fgb", "b.gpkg", "c.shp"]:
        frame(TWO).to_file(name)
    frame(TWO).to_parquet("d.parquet")
    index("a.fgb b.gpkg c.shp d.parquet")
    assert (len(read()), read().fid.count()) == (8, 2)
    index("d.parquet --overwrite")
    run("append b.gpkg out")
    assert list(read()) == ["id", "geometry"] and len(read()) == 4
