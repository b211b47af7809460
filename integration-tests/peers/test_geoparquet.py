"""PyArrow, GeoPandas, GDAL and DuckDB write our input and read our output.

The variable GRIDWRIGHT names the executable.
"""

import datetime
import io
import json
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from commands import index, refused, run
from geopandas.testing import assert_geodataframe_equal

SHAPES = [
    "POINT (1 2)",
    "LINESTRING (0.1 0.2, 3 4.000000000000001)",
    "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1))",
    "MULTIPOINT ((1 1), (-7 2))",
    "MULTILINESTRING ((0 0, 1 1), (5 5, 6 7))",
    "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
    "GEOMETRYCOLLECTION (POINT (8 8), LINESTRING (1 1, 2 2))",
    "POINT Z (1 2 3)",
    "POINT EMPTY",
    "POLYGON EMPTY",
    None,
]


def frame(shapes, crs="EPSG:32618"):
    return geopandas.GeoDataFrame(
        {"id": range(len(shapes))}, geometry=shapely.from_wkt(shapes), crs=crs
    )


def read(path="out", **options):
    return geopandas.read_parquet(path, **options).sort_values("id").reset_index(drop=True)


def assert_same(found, expected):
    assert_geodataframe_equal(found, expected)
    assert list(found.geometry.to_wkb()) == list(expected.geometry.to_wkb())


def geo(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


def points(count):
    x, y = np.random.default_rng(1).uniform(-80, 80, (2, count))
    return geopandas.GeoDataFrame({"id": range(count)}, geometry=shapely.points(x, y), crs=4326)


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "brotli", "lz4", None])
def test_geopandas_gets_back_its_rows_and_crs(codec):
    written = frame(SHAPES)
    written.to_parquet("in.parquet", compression=codec, write_covering_bbox=codec == "zstd")
    index("in.parquet --cells 3")
    assert_same(read(), written)
    assert pq.read_table("out/unplaced.parquet")["id"].sort().to_pylist() == [8, 9, 10]
    assert duckdb.sql("SELECT count(DISTINCT id) FROM 'out/*.parquet'").fetchall() == [
        (len(SHAPES),)
    ]


@pytest.mark.parametrize("shape", SHAPES[:6] + ["LINESTRING Z (1 2 3, 4 5 6)"])
def test_geoarrow_becomes_wkb(shape):
    written = frame([shape, None, shape])
    written.to_parquet("in.parquet", geometry_encoding="geoarrow")
    index("in.parquet")
    assert_same(read(), written)


def test_every_column_keeps_its_name_type_and_values():
    when = datetime.datetime(2024, 3, 31, 1, 30, tzinfo=datetime.UTC)
    columns = {
        "decimal": pa.array([Decimal("1.10"), Decimal("-99.99"), None], pa.decimal128(6, 2)),
        "wide": pa.array([Decimal(10**50), None, Decimal(1)], pa.decimal256(60, 0)),
        "unsigned": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "small": pa.array([-128, 127, None], pa.int8()),
        "single": pa.array([0.1, float("inf"), -0.0], pa.float32()),
        "zoned": pa.array([when, None, when], pa.timestamp("ns", "Europe/Oslo")),
        "day": pa.array([datetime.date(1, 1, 1), datetime.date(9999, 12, 31), None]),
        "time": pa.array([datetime.time(1, 2, 3, 4), None, None]),
        "span": pa.array([1, None, -5], pa.duration("ms")),
        "dictionary": pa.array(["a", None, "a"]).dictionary_encode(),
        "map": pa.array([[("z", 1), ("a", None)], [], None], pa.map_(pa.string(), pa.int32())),
        "numbered": pa.array([[(1, "x")], None, []], pa.map_(pa.int32(), pa.string())),
        "nested": pa.array([[[1, None], []], None, [None]]),
        "struct": pa.array([{"a": [1.5], "b": {"c": "d"}}, None, {"a": None, "b": None}]),
        "fixed": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
        "large": pa.array(['a "b",\nc', "", None], pa.large_string()),
        "uuid": pa.array([uuid.UUID(int=7).bytes, None, bytes(16)], pa.uuid()),
        "nothing": pa.nulls(3),
        "bbox": pa.array(["mine", None, "too"]),
        "geometry": pa.array([True, False, None]),
        "lon": pa.array([1.5, 2.5, None]),
        "lat": pa.array([3, 4, 5]),
        "id": pa.array([0, 1, 2]),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    written = pq.read_table("in.parquet")
    index("in.parquet --cells 2")
    index("out --sindex grid --cells 4", "again")
    run("query again --output all.parquet")
    for path in ("out", "again", "all.parquet"):
        found = pq.read_table(path)
        assert found.column_names == [*written.column_names, "geometry_1", "bbox_1"]
        assert [field.type for field in found.schema][:-2] == written.schema.types
        rows = sorted(found.select(written.column_names).to_pylist(), key=lambda row: row["id"])
        assert rows == written.to_pylist()
    assert read().crs == "OGC:CRS84"
    printed = pd.read_csv(io.StringIO(run("query out"))).sort_values("id")
    assert printed["large"].iloc[0] == 'a "b",\nc'
    run("query out --output all.geojson")
    assert len(json.loads(Path("all.geojson").read_text())["features"]) == 3
    refused("in.parquet --format text", "in.parquet, row 1", "line break")


def test_further_geometries_and_measures_survive():
    written = frame(["POINT M (1 2 3)", "LINESTRING ZM (1 2 3 4, 5 6 7 8)"])
    table = pa.table({"id": [0, 1], "wkb": shapely.to_wkb(written.geometry, flavor="iso")})
    pq.write_table(table, "measures.parquet")
    index("measures.parquet --format csv", "text")
    index("text --format parquet", "measures")
    assert pq.read_table("measures").sort_by("id")["wkb"] == table["wkb"]
    assert geo("measures/data_00001.parquet")["columns"]["wkb"]["crs"] is None

    written = frame(SHAPES[:3])
    written["middle"] = written.centroid.set_crs(3857, allow_override=True)
    written.to_parquet("in.parquet")
    index("in.parquet --cells 2")
    assert_same(read(), written)
    index("out --geometry middle", "by-middle")
    assert read("by-middle").crs == 3857
    assert read("by-middle")["geometry"].crs == 32618


def test_the_metadata_is_true_and_lets_others_prune():
    written = points(250_000).sort_values("geometry")
    written.to_parquet("in.parquet", row_group_size=10_000, index=False)
    index("in.parquet --cells 2 --memory 2m")
    for path in Path("out").glob("*.parquet"):
        column, cell = geo(path)["columns"]["geometry"], geopandas.read_parquet(path)
        assert column["bbox"] == list(cell.total_bounds)
        assert column["geometry_types"] == ["Point"]
        assert abs(len(cell) - 125_000) < 5_000
        first = pq.read_metadata(path).row_group(0)
        assert (first.num_rows, first.column(0).compression) == (100_000, "ZSTD")
        assert first.column(2).statistics.min == cell[:100_000].total_bounds[0]
        # In curve order a row is near the one before it; at random it would be 50 away.
        assert np.hypot(cell.geometry.x.diff(), cell.geometry.y.diff()).mean() < 0.5
    inside = written.cx[-5:5, 10:12].sort_values("id").reset_index(drop=True)
    assert_same(read(bbox=(-5, 10, 5, 12)), inside)
    run("query out --rect -5,10,5,12 --output window.parquet")
    assert_same(read("window.parquet"), inside)


def test_hive_keys_become_columns():
    for number, folder in enumerate(["year=2024/zip=1", "year=-5/zip=00501", "year=7/zip=a%2Fb"]):
        Path("in", folder).mkdir(parents=True)
        points(1).assign(id=number).to_parquet(f"in/{folder}/000000_0")
    index("in")
    assert read()[["year", "zip"]].values.tolist() == [[2024, "1"], [-5, "00501"], [7, "a/b"]]


def test_inputs_that_disagree_are_named():
    points(2).to_parquet("a.parquet")
    points(2).astype({"id": str}).to_parquet("b.parquet")
    points(2).to_crs(3857).to_parquet("c.parquet")
    refused("a.parquet b.parquet", "a.parquet", "b.parquet", '"id"')
    refused("a.parquet c.parquet", "EPSG:4326", "EPSG:3857", "--to-crs")
    Path("d.csv").write_text("x,y\n1,2\n")
    refused("a.parquet d.csv", "a.parquet", "d.csv")
    wkb = shapely.to_wkb(shapely.set_srid(points(1).geometry.array, 3857), include_srid=True)
    pq.write_table(pa.table({"from": wkb, "to": wkb}), "two.parquet")
    refused("two.parquet", "--geometry from", "--geometry to")
    index("two.parquet --geometry to", "by-srid")
    assert geopandas.read_parquet("by-srid").crs == 3857
    index("two.parquet --geometry to --crs EPSG:2263")
    assert geopandas.read_parquet("out").crs.equals("EPSG:2263")


def test_spherical_points_stay_spherical():
    frame(SHAPES[:1], 4326).to_parquet("points")
    description, table = geo("points"), pq.read_table("points")
    description["columns"]["geometry"]["edges"] = "spherical"
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(description)}), "points")
    index("points")
    assert geo("out/data_00001.parquet")["columns"]["geometry"]["edges"] == "spherical"


def test_duckdb_writes_and_reads():
    rows = (
        "SELECT i id, 'POINT (' || i || ' 1)' wkt, [i, NULL] list, i / 7 part FROM range(999) t(i)"
    )
    duckdb.sql(f"COPY ({rows}) TO 'in.parquet' (PARQUET_VERSION v2)")
    index("in.parquet --cells 5")
    ours = "SELECT * EXCLUDE (geometry, bbox) FROM 'out/*.parquet' ORDER BY id"
    assert duckdb.sql(ours).fetchall() == duckdb.sql(rows).fetchall()
    assert read().crs is None


def test_text_gets_types_and_no_value_changes():
    header = "id,zip,serial,late,share,ok,day,when,note,lon,lat\n"
    rows = (
        f'{i},{i:05},{10**22 + i},{i},{i / 8},true,2024-02-29,2024-02-29T01:02:03Z," a ""{i}""",{i % 90},1\n'
        for i in range(200_000)
    )
    Path("in.csv").write_text(header + "".join(rows) + '200000,1,1,none,,FALSE,,,"",,\n')
    index("in.csv --format parquet --cells 4")
    table = pq.read_table("out").sort_by("id")
    types = "int64 string string string double bool date32[day] timestamp[us,tz=UTC] string"
    assert [str(it).replace(" ", "") for it in table.schema.types[:9]] == types.split()
    when = datetime.datetime(2024, 2, 29, 1, 2, 3, tzinfo=datetime.UTC)
    values = [list(table.slice(at, 1).to_pylist()[0].values())[1:9] for at in (501, 200_000)]
    assert values == [
        ["00501", str(10**22 + 501), "501", 62.625, True, when.date(), when, ' a "501"'],
        ["1", "1", "none", None, False, None, None, ""],
    ]
    assert read().crs == "OGC:CRS84"


def test_wkt_and_geojson_make_the_round_trip():
    written = frame(SHAPES, None)
    written.to_csv("in.csv", index=False)
    index("in.csv --format parquet --cells 2")
    assert_same(read(), written)

    values = [{"n": 1, "mixed": "1", "deep": {"a": [1]}}, {"n": 2.5, "mixed": 1, "deep": None}]
    geometry = {"type": "LineString", "coordinates": [[1, 2, 3], [4.5, 5, 6]]}
    features = [
        {"type": "Feature", "id": at, "properties": it, "geometry": geometry if at else None}
        for at, it in enumerate(values)
    ]
    Path("in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    for form in ("parquet", "text"):
        index(f"in.geojson --format {form}", form)
        run(f"query {form} --output {form}.geojson")
        found = json.loads(Path(f"{form}.geojson").read_text())["features"]
        assert sorted(found, key=lambda feature: feature["id"]) == features
    assert read("parquet").crs == "OGC:CRS84"


@pytest.mark.parametrize(
    "shapes",
    [
        ["POINT Z (1 2 3)", None],
        [SHAPES[1], SHAPES[4], None],
        [SHAPES[3]],
        [
            SHAPES[2],
            SHAPES[5],
            # An island with a pond, in a lake.
            (
                "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 8, 8 8, 8 1, 1 1)),"
                "((2 2, 7 2, 7 7, 2 7, 2 2), (3 3, 3 4, 4 4, 3 3)))"
            ),
        ],
    ],
)
def test_shapefiles_read_as_gdal_reads_them(shapes):
    Path("in").mkdir()
    written = frame(shapes).assign(name="Besançon", share=0.125)
    written.to_file("in/roads.shp", encoding="cp1252")
    with zipfile.ZipFile("in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in Path("in").iterdir():
            archive.write(path)
    for source in ("in", "in/roads.shp", "in.zip"):
        index(f"{source} --overwrite")
        assert_same(read(), geopandas.read_file("in/roads.shp"))


def test_a_shapefile_is_known_by_all_its_files():
    shapes = frame(["POINT (0 0)", "POINT (1 1)"])
    shapes.assign(name="old").to_file("in.shp")
    run("index in.shp known")
    run("append in.shp known")
    assert run("query known --count") == "2\n"
    shapes.assign(name="new").to_file("in.shp")
    run("append in.shp known")
    for part in Path().glob("in.*"):
        part.rename(f"copy{part.suffix}")
    assert "--id" in run("append copy.shp known", 1)
    assert run("query known --count") == "4\n"


def test_categories_that_outgrow_their_codes_stay_readable():
    for name in "ab":
        values = pd.Categorical([f"{name}{number}" for number in range(100)])
        frame(["POINT (0 0)"] * 100).assign(kind=values).to_parquet(f"{name}.parquet")
    run("index a.parquet b.parquet together")
    run("index a.parquet merged")
    run("append b.parquet merged")
    run("query merged --output exported.parquet")
    run("compact merged")
    for result in ("together", "merged", "exported.parquet"):
        assert geopandas.read_parquet(result).kind.nunique() == 200


def test_deleted_rows_take_their_shapes_with_them():
    frame(["POINT (0 0)", "POINT (1 1)", "POINT (2 2)"]).to_file("in.shp")
    table = bytearray(Path("in.dbf").read_bytes())
    table[int.from_bytes(table[8:10], "little") + int.from_bytes(table[10:12], "little")] = ord("*")
    Path("in.dbf").write_bytes(table)
    index("in.shp")
    assert list(read()["id"]) == list(read().geometry.x) == [0, 2]
    Path("in.shp").write_bytes(Path("in.shp").read_bytes()[:-3])
    refused("in.shp", "in.shp, row 3", "cut off")


@pytest.mark.parametrize(
    "code", [4326, 4269, 3857, 3395, 32633, 26918, 25832, 27700, 2263, 5070, 3035, 2056, 28992]
)
def test_a_prj_gives_its_crs(code):
    frame(SHAPES[:1], code).to_file("in.shp")
    index("in.shp")
    assert read().crs.equals(f"EPSG:{code}", ignore_axis_order=True)


def test_a_prj_is_never_guessed_at():
    frame(SHAPES[:1]).to_file("in.shp")
    Path("in.prj").write_text("Projection UTM")
    refused("in.shp", ".prj", "--crs")
    index("in.shp --crs unknown")
    assert read().crs is None
