"""Arrow's files and streams as inputs and outputs, and results that become indexes."""

import datetime
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import geopandas
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely
from commands import GRIDWRIGHT, index, refused, run

COUNT = 500


def shell(script, code=0):
    script = script.replace("gridwright", shlex.quote(str(GRIDWRIGHT)))
    ran = subprocess.run(["bash", "-c", script], capture_output=True, check=False)
    assert ran.returncode == code, ran.stderr
    return ran.stderr.decode() if code else ran.stdout


@pytest.fixture
def trips():
    start = datetime.datetime(2024, 1, 1, 0, 0, 0, 250, tzinfo=datetime.UTC)
    sizes = pd.Categorical(["large", "small"] * (COUNT // 2), ["small", "mid", "large"], True)
    frame = geopandas.GeoDataFrame(
        {
            "id": range(COUNT),
            "fare": [Decimal(it) / 100 + Decimal("0.00") for it in range(COUNT)],
            "pickup": [start + datetime.timedelta(hours=7 * it) for it in range(COUNT)],
            "size": sizes,
            "vendor": pd.Categorical([f"v{it % 3}" for it in range(COUNT)]),
        },
        geometry=shapely.points([500_000.0 + it for it in range(COUNT)], 4_000_000.0),
        crs="EPSG:32618",
    )
    frame.to_parquet("trips.parquet")
    zones = [shapely.box(500_000 + it - 0.5, 0, 500_250 + it - 0.5, 5e6) for it in (0, 250)]
    geopandas.GeoDataFrame({"zone": ["a", "b"]}, geometry=zones, crs=frame.crs).to_file("zones.shp")
    return frame


def assert_same(found, expected):
    found = found.sort_values("id", ignore_index=True)
    assert found.crs == expected.crs
    for name in expected.columns:
        assert list(found[name]) == list(expected[name]), name


def test_a_query_piped_into_a_join_becomes_an_index(trips):
    shell(
        "gridwright query trips.parquet --where 'fare >= 1' --format arrow"
        " | gridwright join - zones.shp --output zoned --cells 4"
    )
    run("verify zoned")
    found = geopandas.read_parquet("zoned")
    expected = trips[100:].reset_index(drop=True)
    assert_same(found, expected.assign(zone=["a"] * 150 + ["b"] * 250))
    assert (found.pickup.dtype, found["size"].dtype) == (trips.pickup.dtype, trips["size"].dtype)
    assert found.vendor.dtype == "category"
    assert len(list(Path("zoned").glob("*.parquet"))) == 4


def test_other_tools_read_our_stream_and_file(trips):
    stream = shell("gridwright query trips.parquet --format arrow")
    table = pa.ipc.open_stream(stream).read_all()
    assert_same(geopandas.GeoDataFrame.from_arrow(table), trips)
    assert duckdb.from_arrow(table).sum("fare").fetchall() == [(trips.fare.sum(),)]
    assert pl.read_ipc_stream(stream)["vendor"].to_list() == list(trips.vendor)
    run("query trips.parquet --output trips.arrow")
    found = geopandas.read_feather("trips.arrow")
    assert_same(found, trips)
    assert found["size"].dtype == trips["size"].dtype
    assert pl.read_ipc("trips.arrow").height == COUNT


def write_stream(table, name, **options):
    with pa.ipc.new_stream(name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        out.write_table(table, max_chunksize=64)


WRITERS = {
    "feather": lambda it: it.to_feather("in.arrow"),
    "zstd": lambda it: it.to_feather("in.arrow", compression="zstd", chunksize=64),
    "stream": lambda it: write_stream(pa.table(it.to_arrow()), "in.arrow"),
    "old stream": lambda it: write_stream(
        pa.table(it.to_arrow()), "in.arrow", use_legacy_format=True
    ),
    "geoarrow": lambda it: write_stream(
        pa.table(it.to_arrow(geometry_encoding="geoarrow")), "in.arrow", compression="lz4"
    ),
    "polars file": lambda it: pl.from_arrow(pa.table(it.to_arrow())).write_ipc("in.arrow"),
    "polars stream": lambda it: pl.from_arrow(pa.table(it.to_arrow())).write_ipc_stream("in.arrow"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_other_tools_write_is_an_input(trips, writer):
    WRITERS[writer](trips)
    crs = "--crs EPSG:32618" if "polars" in writer else ""
    index(f"in.arrow {crs}")
    assert_same(geopandas.read_parquet("out"), trips)
    assert run("join in.arrow zones.shp --count --where \"vendor = 'v0'\"") == "167\n"
    if writer != "old stream":
        shell(f"gridwright append - out {crs} --id again < in.arrow")
        assert run("query out --count") == f"{2 * COUNT}\n"


def test_a_large_file_is_read_in_splits():
    count = 400_000
    table = pa.table({"x": [1.0] * count, "y": [2.0] * count, "n": range(count)})
    table = table.append_column("t", pa.array(["1"] * (count - 1) + ["?"]))
    for new in (pa.ipc.new_file, pa.ipc.new_stream):
        with new("in.arrow", table.schema) as out:
            out.write_table(table, max_chunksize=30_000)
        found = run("query in.arrow --select 'count(*) AS c, sum(n) AS s'")
        assert found == f"c,s\n{count},{count * (count - 1) // 2}\n"
        assert f"row {count}" in run("query in.arrow --select 'sum(t::INT)'", code=1)


def test_a_stream_that_is_cut_anywhere_is_refused(trips):
    table = pa.table(trips[["id", "geometry"]].to_arrow())
    write_stream(table, "whole.arrows")
    whole = Path("whole.arrows").read_bytes()
    between_batches = whole.rindex(b"\xff" * 4, 0, -8)
    for length in (4, 8, 100, between_batches, len(whole) // 2, len(whole) - 8, len(whole) - 1):
        Path("cut").write_bytes(whole[:length])
        assert "end marker" in shell("gridwright query - --count < cut", code=1)
        refused("cut", "end marker")
    Path("twice").write_bytes(whole * 2)
    refused("twice", "more bytes follow")


@pytest.mark.parametrize("fault", ["nowhere.parquet", "trips.parquet --select 'zone::INT'"])
def test_a_producer_that_fails_never_passes_for_a_short_table(trips, fault):
    script = f"gridwright query {fault} --format arrow | gridwright index - out"
    assert "end marker" in shell(script, code=1)
    assert not Path("out").exists()


def test_an_empty_result_keeps_its_columns(trips):
    shell("gridwright query trips.parquet --where false --format arrow | gridwright index - out")
    run("query trips.parquet --where false --output direct")
    for name in ("out", "direct"):
        found = geopandas.read_parquet(name)
        assert found.empty and list(found.columns) == list(trips.columns)
        assert found.crs == trips.crs


def test_a_result_with_two_geometries_is_indexed_by_the_left_one(trips):
    run("join trips.parquet zones.shp --select 'right.geometry AS area, left.*' --output out")
    found = geopandas.read_parquet("out")
    assert found.geometry.name == "geometry" and found["area"].crs == trips.crs


def test_a_build_selects_and_filters_a_table(trips):
    items = "id, fare * 2 AS twice, size, geometry"
    index(f"trips.parquet --select '{items}' --where 'id < 50' --to-crs EPSG:4326")
    run(f"append trips.parquet out --select '{items}' --where 'id >= 450' --to-crs 4326 --id 2")
    expected = trips.assign(twice=trips.fare * 2)[["id", "twice", "size", "geometry"]]
    expected = expected[(trips.id < 50) | (trips.id >= 450)].to_crs("OGC:CRS84")
    found = geopandas.read_parquet("out").sort_values("id")
    assert list(found.columns) == list(expected.columns)
    assert list(found.twice) == list(expected.twice)
    assert shapely.equals_exact(found.geometry.array, expected.geometry.array, 1e-9).all()
