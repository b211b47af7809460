"""Each writer saves a table of every type that it has, and reads it back equal from what we make of it."""

import datetime as dt
import json
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from commands import index, run
from geopandas.testing import assert_geodataframe_equal
from polars.testing import assert_frame_equal
from pyspark.sql import SparkSession

INTEGERS = [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]
TIME = dt.datetime(2024, 2, 29, 13, 5, 0, 250_000)
# The first two rows are indexed, and the others appended. The last has nulls and no geometry.
PLACES = {"id": [0, 1, 2, 3], "lon": [1.0, 50.0, 2.0, None], "lat": [2.0, 60.0, 3.0, None]}


def stages(first="a.parquet", second="b.parquet"):
    """Gives each place that should have the rows, and how many of the four it should have."""
    index(f"{first} --cells 2")
    yield "out", 2
    run(f"append {second} out")
    yield "out", 4
    run("compact out")
    run("verify out")
    yield "out", 4
    run("query out --output o.parquet")
    yield "o.parquet", 4


def files(path):
    return f"{path}/*.parquet" if path == "out" else path


def test_pyarrow():
    item = pa.struct(
        [("a", pa.list_(pa.dictionary(pa.int32(), pa.string()))), ("b", pa.timestamp("ns", "UTC"))]
    )
    typed = [
        *[(np.iinfo(name).max, pa.type_for_alias(name)) for name in INTEGERS],
        *[(0.1, own) for own in [pa.float16(), pa.float32(), pa.float64()]],
        *[
            (Decimal("-1.25"), own)
            for own in [
                pa.decimal32(5, 2),
                pa.decimal64(12, 2),
                pa.decimal128(9, 2),
                pa.decimal128(38, 9),
                pa.decimal256(60, 3),
            ]
        ],
        *[
            ('é "a",\nb', own)
            for own in [
                pa.string(),
                pa.large_string(),
                pa.string_view(),
                pa.dictionary(pa.int32(), pa.string()),
            ]
        ],
        *[
            (b"\0\xff", own)
            for own in [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)]
        ],
        *[
            (TIME, pa.timestamp(unit, zone))
            for unit in ["s", "ms", "us", "ns"]
            for zone in [None, "Asia/Tokyo"]
        ],
        *[
            (dt.time(13, 5), own)
            for own in [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]
        ],
        *[(dt.timedelta(days=-3), pa.duration(unit)) for unit in ["s", "ms", "us", "ns"]],
        *[(TIME.date(), own) for own in [pa.date32(), pa.date64()]],
        *[
            ([1, None], own(pa.int8()))
            for own in [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]
        ],
        ([1.5, 2.5], pa.list_(pa.float32(), 2)),
        ([{"a": ["x", None], "b": TIME}, None], pa.list_(item)),
        ([("k", [1]), ("l", None)], pa.map_(pa.string(), pa.list_(pa.int64()))),
        (True, pa.bool_()),
        (None, pa.null()),
        (uuid.UUID(int=7).bytes, pa.uuid()),
        ('{"a": 1}', pa.json_()),
    ]
    table = pa.table(
        PLACES
        | {f"c{n}": pa.array([value] * 3 + [None], own) for n, (value, own) in enumerate(typed)}
    )
    for name, start in [("a.parquet", 0), ("b.parquet", 2)]:
        pq.write_table(table.slice(start, 2), name)
    expected = pq.read_table(["a.parquet", "b.parquet"])
    for path, count in stages():
        found = pq.read_table(path, columns=table.column_names)
        assert found.schema == expected.schema
        assert sorted(found.to_pylist(), key=lambda it: it["id"]) == expected.to_pylist()[:count]


def data_frame():
    def nullable(value, dtype):
        return pd.Series([value] * 3 + [None], dtype=dtype)

    columns = {name: np.full(4, np.iinfo(name).max, name) for name in INTEGERS}
    columns |= {
        name: nullable(7, name)
        for name in ["Int8", "Int64", "UInt64", "Float32", "float32", "float64", "int64[pyarrow]"]
    }
    columns |= {name: nullable("é", name) for name in ["str", "string", "category"]}
    columns |= {
        name: nullable(TIME, name)
        for name in ["datetime64[ms]", "datetime64[ns]", "datetime64[us, Asia/Tokyo]"]
    }
    columns |= {
        "bool": [True, False] * 2,
        "boolean": nullable(True, "boolean"),
        "ordered": nullable("high", pd.CategoricalDtype(["low", "mid", "high"], ordered=True)),
        "duration": nullable(dt.timedelta(days=3), "timedelta64[ns]"),
        "period": nullable("2024-02", "period[M]"),
        "interval": nullable(pd.Interval(0.0, 1.5), "interval[float64, right]"),
    }
    objects = [TIME.date(), TIME.time(), Decimal("1.25"), b"\xff", {"a": 1.5}]
    columns |= {type(it).__name__: nullable(it, object) for it in objects}
    return pd.DataFrame(PLACES | columns).set_axis(pd.Index(list("pqrs"), name="label"))


def test_pandas():
    table = data_frame()
    table.iloc[:2].to_parquet("a.parquet")
    table.iloc[2:].to_parquet("b.parquet")
    expected = pd.read_parquet(["a.parquet", "b.parquet"])
    for path, count in stages():
        pd.testing.assert_frame_equal(
            pd.read_parquet(path, columns=list(table)).sort_index(), expected[:count]
        )


def test_geopandas():
    shapes = shapely.from_wkt(
        ["POINT Z (1 2 3)", "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))", "POINT EMPTY", None]
    )
    table = geopandas.GeoDataFrame(data_frame(), geometry=shapes, crs=2154)
    table["other"] = table.geometry.set_crs(3857, allow_override=True)
    table.iloc[:2].to_parquet("a.parquet", write_covering_bbox=True)
    table.iloc[2:].to_parquet("b.parquet")
    expected = pd.concat(map(geopandas.read_parquet, ["a.parquet", "b.parquet"]))
    for path, count in stages():
        assert_geodataframe_equal(geopandas.read_parquet(path).sort_index(), expected[:count])


def test_polars():
    typed = [
        *[
            (np.iinfo(name).max, getattr(pl, name.replace("u", "U").replace("i", "I")))
            for name in INTEGERS
        ],
        *[(0.1, own) for own in [pl.Float32, pl.Float64]],
        *[("high", own) for own in [pl.String, pl.Categorical, pl.Enum(["low", "mid", "high"])]],
        *[
            (TIME, pl.Datetime(unit, zone))
            for unit in ["ms", "us", "ns"]
            for zone in [None, "Asia/Tokyo"]
        ],
        (Decimal("1.25"), pl.Decimal(20, 2)),
        (True, pl.Boolean),
        (b"\xff", pl.Binary),
        (TIME.date(), pl.Date),
        (TIME.time(), pl.Time),
        (dt.timedelta(days=3), pl.Duration("ms")),
        (["high", None], pl.List(pl.Enum(["low", "high"]))),
        ([1, 2], pl.Array(pl.Int16, 2)),
        ({"a": [1.5], "b": "c"}, pl.Struct({"a": pl.List(pl.Float64), "b": pl.String})),
        (None, pl.Null),
    ]
    table = pl.DataFrame(
        PLACES
        | {
            f"c{n}": pl.Series([value] * 3 + [None], dtype=own)
            for n, (value, own) in enumerate(typed)
        }
    )
    table[:2].write_parquet("a.parquet")
    table[2:].write_parquet("b.parquet")
    for path, count in stages():
        assert_frame_equal(
            pl.read_parquet(files(path)).select(table.columns).sort("id"), table[:count]
        )


def test_duckdb():
    signed = ["tinyint", "smallint", "integer", "bigint"]
    typed = [
        *[f"127::{sign}{name}" for sign in ["", "u"] for name in signed],
        *[
            f"1.5::{name}"
            for name in [
                "hugeint",
                "float",
                "double",
                "decimal(4,1)",
                "decimal(18,3)",
                "decimal(38,9)",
            ]
        ],
        *[
            f"'{TIME}'::{name}"
            for name in [
                "date",
                "timestamp",
                "timestamp_s",
                "timestamp_ms",
                "timestamp_ns",
                "timestamptz",
            ]
        ],
        *[
            "'13:05'::time",
            "'13:05:00+02'::timetz",
            "'infinity'::timestamp",
            "'nan'::double",
            "true",
            "'é'",
            r"'\xff'::blob",
        ],
        *[
            f"'{uuid.UUID(int=7)}'::uuid",
            "'[1]'::json",
            "'b'::enum('a', 'b')",
            "'101'::bit",
            "[[1, NULL], []]",
            "[1, 2]::int[2]",
        ],
        *["{'a': [{'b': 1.5}]}", "map {1: 'a'}", "union_value(n := 2)::union(n int, s text)"],
    ]
    places = pa.table(PLACES)
    select = ", ".join(
        f"CASE WHEN id < 3 THEN {it} END c{n}" if "int[2]" not in it else f"{it} c{n}"
        for n, it in enumerate(typed)
    )
    for name, rows in [("a.parquet", "id < 2"), ("b.parquet", "id >= 2")]:
        duckdb.from_arrow(places).filter(rows).select(f"*, {select}").write_parquet(name)
    expected = duckdb.sql("FROM '?.parquet' ORDER BY id")
    types, rows = expected.types, expected.select("COLUMNS(*)::text").fetchall()
    for path, count in stages():
        found = duckdb.sql(f"SELECT * EXCLUDE (geometry, bbox) FROM '{files(path)}' ORDER BY id")
        assert (found.types, found.select("COLUMNS(*)::text").fetchall()) == (types, rows[:count])


def gdal_reads(path):
    """The types, the CRS and the features."""
    printed = subprocess.check_output(
        ["ogrinfo", "-json", "-features", "PARQUET:out" if path == "out" else path]
    )
    layer = json.loads(printed)["layers"][0]
    fields = {
        it["name"]: (it["type"], it.get("subType")) for it in layer["fields"] if it["name"] != "fid"
    }
    rows = [
        ({name: it["properties"].get(name) for name in fields}, it["geometry"])
        for it in layer["features"]
    ]
    crs = layer["geometryFields"][0]["coordinateSystem"]["projjson"]["id"]
    return fields, crs, sorted(rows, key=lambda it: it[0]["id"])


@pytest.mark.parametrize("extension", ["parquet", "gpkg", "fgb"])
def test_gdal(extension):
    typed = {
        "Integer": "7",
        "Integer(Boolean)": "1",
        "Integer(Int16)": "-7",
        "Integer64": str(2**62),
        "Real": "0.1",
        "Real(Float32)": "0.5",
        "String": "é",
        "DateTime": "2024-02-29T13:05:00.250Z",
    }
    # FlatGeobuf has one type for dates and times, and only Parquet has the others.
    typed |= {"Date": "2024-02-29"} if extension != "fgb" else {}
    typed |= (
        {"Time": "13:05:00", "JSONStringList": '"[""a""]"', "JSONRealList": "[1.5]"}
        if extension == "parquet"
        else {}
    )
    shapes = [
        "POINT (1 2)",
        '"POLYGON ((0 0, 9 0, 9 9, 0 0))"',
        '"MULTILINESTRING ((0 0, 1 1), (5 5, 6 7))"',
        "",
    ]
    lines = [
        ",".join([str(n), shape, *(it if shape else "" for it in typed.values())])
        for n, shape in enumerate(shapes)
    ]
    names = [f"a.{extension}", f"b.{extension}"]
    for name, rows in zip(names, [lines[:2], lines[2:]], strict=True):
        Path("t.csv").write_text(
            "\n".join([",".join(["id", "WKT", *(f"c{n}" for n in range(len(typed)))]), *rows])
        )
        Path("t.csvt").write_text(",".join(["Integer", "WKT", *typed]))
        options = [
            "-a_srs",
            "EPSG:2154",
            "-oo",
            "KEEP_GEOM_COLUMNS=NO",
            *["-lco", "SPATIAL_INDEX=NO"] * (extension == "fgb"),
        ]
        subprocess.run(["ogr2ogr", *options, name, "t.csv"], check=True)
    (fields, crs, first), (_, _, second) = map(gdal_reads, names)
    for path, count in stages(*names):
        assert gdal_reads(path) == (fields, crs, (first + second)[:count])


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


def test_spark_reads_an_index_that_has_gained_a_column(spark):
    pd.DataFrame(PLACES).assign(old="x").to_parquet("a.parquet")
    pd.DataFrame(PLACES)[1:2].assign(new=2.5).to_parquet("b.parquet")
    index("a.parquet --cells 2")
    run("append b.parquet out --add-columns --key id")
    run("delete out --where 'id = 2'")
    found = spark.read.parquet(str(Path("out").resolve())).select("id", "old", "new").sort("id")
    assert list(map(tuple, found.collect())) == [(0, "x", None), (1, None, 2.5), (3, "x", None)]


@pytest.mark.parametrize("times", ["INT96", "TIMESTAMP_MICROS"])
def test_spark(spark, times):
    typed = [
        *[
            f"CAST(7 AS {name})"
            for name in [
                "byte",
                "short",
                "int",
                "long",
                "float",
                "double",
                "decimal(5,2)",
                "decimal(38,9)",
            ]
        ],
        *[
            "true",
            "'é'",
            "X'ff'",
            "DATE'2024-02-29'",
            f"TIMESTAMP'{TIME}'",
            f"TIMESTAMP_NTZ'{TIME}'",
        ],
        *["array(named_struct('to', TIMESTAMP'9999-12-31'), NULL)", "map('a', array(1, NULL))"],
    ]
    spark.conf.set("spark.sql.parquet.outputTimestampType", times)
    places = [
        "id",
        "if(id < 3, id * 20.0D, NULL) AS lon",
        "2.0D AS lat",
        "CAST(id % 2 AS int) AS part",
    ]
    table = spark.range(4).selectExpr(
        *places, *(f"if(id < 3, {it}, NULL) AS c{n}" for n, it in enumerate(typed))
    )
    for name, rows in [("a", "id < 2"), ("b", "id >= 2")]:
        table.where(rows).write.parquet(str(Path(name).resolve()))
    expected = spark.read.parquet(*(str(Path(name).resolve()) for name in "ab"))
    rows = expected.sort("id").selectExpr("to_json(struct(*))").collect()
    for path, count in stages("a", "b"):
        found = spark.read.parquet(str(Path(path).resolve()))
        assert found.columns == [*table.columns, "geometry", "bbox"]
        found = found.select(table.columns).sort("id")
        assert found.schema == expected.schema
        assert found.selectExpr("to_json(struct(*))").collect() == rows[:count]
