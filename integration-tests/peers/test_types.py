"""Files that hold one table unify, and no value changes."""

import datetime as dt
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import geopandas
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from commands import GRIDWRIGHT, index, refused, run

INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}
END = dt.datetime(9999, 12, 31)


def write(path, values, first=0, **options):
    """The last row has no geometry."""
    count = len(values)
    lon = pa.array([1.0] * (count - 1) + [None if count > 1 else 1.0], pa.float64())
    columns = {"n": range(first, first + count), "lon": lon, "lat": [2.0] * count, "v": values}
    pq.write_table(pa.table(columns), path, **options)


def column(path="out"):
    table = pq.read_table(path)
    order = sorted(range(len(table)), key=table["n"].to_pylist().__getitem__)
    return pa.concat_tables(table.slice(row, 1) for row in order)["v"]


def points(**columns):
    count = len(next(iter(columns.values())))
    return geopandas.GeoDataFrame(
        columns, geometry=shapely.points(range(count, 0, -1), 0), crs=4326
    )


def times(values, unit, zone=None):
    return pa.array(values, pa.timestamp(unit, zone))


def in_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def in_map(values):
    return pa.MapArray.from_arrays([0, len(values)], ["k"] * len(values), values)


PAIRS = {
    "null": (pa.array([None]), pa.array([1.5, None])),
    "only nulls": (pa.array([None, None], pa.int32()), pa.array(["a"])),
    "only NaN's nulls": (pa.array([None], pa.float64()), pa.array([2**60])),
    "null and struct": (pa.array([None]), pa.array([{"a": 1}])),
    "large": (pa.array(["a"]), pa.array(["b"], pa.large_string())),
    "view": (pa.array(["a"], pa.string_view()), pa.array(["b"]).dictionary_encode()),
    "bytes": (pa.array([b"a"], pa.binary(1)), pa.array([b"bc"])),
    "widths": (pa.array([-1, 5], pa.int8()), pa.array([2**40])),
    "signs": (pa.array([255], pa.uint8()), pa.array([-1], pa.int8())),
    "small uint64": (pa.array([1], pa.uint64()), pa.array([-1])),
    "large uint64": (pa.array([2**64 - 1], pa.uint64()), pa.array([1])),
    "gaps": (pa.array([1]), pa.array([2.5, None])),
    "floats": (pa.array([0.1], pa.float32()), pa.array([0.1])),
    "decimals": (pa.array([Decimal("123.4")]), pa.array([Decimal("0.125")])),
    "units": (times([5001], "ns"), times([1], "ms")),
    "year 9999": (times([5000], "ns"), times([END], "us")),
    "zones": (times([1], "us", "UTC"), times([2], "ms", "Europe/Oslo")),
    "struct": (pa.array([{"a": {"x": 1, "y": "p"}}]), pa.array([{"a": {"y": None, "x": 2**40}}])),
    "list": (in_list(pa.array([{"a": 1, "b": 2}])), in_list(pa.array([{"b": 3, "a": 4}]))),
    "empty list": (pa.array([[]]), pa.array([["a"]], pa.large_list(pa.string()))),
    "fixed list": (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), pa.array([[3]])),
    "map": (in_map(pa.array([1], pa.int8())), in_map(pa.array([2**40]))),
}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", PAIRS)
def test_files_of_one_table_unify_in_any_order(kind, step):
    first, second = PAIRS[kind][::step]
    write("a.parquet", first)
    write("b.parquet", second, len(first))
    index("a.parquet b.parquet", "together")
    index("a.parquet", "appended")
    index("b.parquet", "other")
    index("appended other", "merged")
    run("append b.parquet appended")
    run("verify appended")
    run("query appended --output o.parquet")
    for path in ["together", "merged", "appended", "o.parquet"]:
        assert column(path).to_pylist() == first.to_pylist() + second.to_pylist(), path
    schemas = [pq.read_schema(it) for it in Path("appended").glob("*.parquet")]
    assert all(schema.equals(schemas[0]) for schema in schemas)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "pair",
    [
        (pa.array([1]), pa.array(["a"])),
        (pa.array([2**53 + 1]), pa.array([0.5])),
        (pa.array([2**64 - 1], pa.uint64()), pa.array([-1])),
        (times([5001], "ns"), times([END], "us")),
        (times([1], "us"), times([1], "us", "UTC")),
        (pa.array([{"a": 1}]), pa.array([{"b": 1}])),
        (in_list(pa.array([2**53 + 1])), in_list(pa.array([0.5]))),
    ],
)
def test_a_value_that_would_change_stops_the_run(pair, step):
    write("a.parquet", pair[::step][0])
    write("b.parquet", pair[::step][1])
    refused("a.parquet b.parquet", "a.parquet", "b.parquet", '"v')
    index("a.parquet", "first")
    before = sorted(Path("first").glob("*.parquet"))
    message = run("append b.parquet first", code=1)
    assert all(it in message for it in ["first", "b.parquet", '"v']), message
    assert sorted(Path("first").glob("*.parquet")) == before


def test_a_chosen_type_settles_a_conflict():
    write("a.parquet", [1])
    write("b.parquet", ["a"], 1)
    index("a.parquet b.parquet --type v=string")
    assert column().to_pylist() == ["1", "a"]


def test_an_append_rewrites_only_if_it_must():
    required = pa.schema(
        [("lon", pa.float64()), ("lat", pa.float64()), pa.field("v", pa.int64(), False)]
    )
    pq.write_table(pa.table([[1.0], [2.0], [1]], schema=required), "a.parquet")
    index("a.parquet --sindex str+")
    for value, keeps in [(2, True), (None, False)]:
        pq.write_table(
            pa.table({"lon": [1.0], "lat": [2.0], "v": pa.array([value], pa.int8())}), "b.parquet"
        )
        run("append b.parquet out")
        assert Path("out/data_00001.parquet").exists() == keeps
    assert duckdb.sql("SELECT v FROM 'out/*.parquet' ORDER BY v").fetchall() == [
        (1,),
        (2,),
        (None,),
    ]


def test_appends_of_other_widths_may_race():
    types = [pa.int8(), pa.int16(), pa.int8(), pa.int64(), pa.int32(), pa.int8(), pa.int16()]
    for number, own in enumerate(types):
        write(f"{number}.parquet", pa.array([number] * 50, own), 50 * number)
    index("0.parquet")
    lines = [["append", f"{number}.parquet"] for number in range(1, len(types))] + [["compact"]]
    racers = [subprocess.Popen([GRIDWRIGHT, *line, "out"]) for line in lines]
    assert [it.wait() for it in racers] == [0] * len(lines)
    run("verify out")
    assert {pq.read_schema(it).field("v").type for it in Path("out").glob("*.parquet")} == {
        pa.int64()
    }
    assert column().to_pylist() == [number // 50 for number in range(350)]


def test_geoarrow_encodings_may_differ_and_all_become_iso_wkb():
    shapes = [shapely.box(0, 0, 1, 1), shapely.LineString([(5, 5), (9, 9)]), shapely.Point(1, 2, 3)]
    for number, shape in enumerate(shapes):
        table = geopandas.GeoDataFrame({"n": [number]}, geometry=[shape], crs=2154)
        table.assign(v=table.geometry).to_parquet(f"{number}.parquet", geometry_encoding="geoarrow")
    extended = [shapely.to_wkb(shapely.set_srid(shapes[2], 2154), include_srid=True)]
    table.assign(v=table.geometry).to_parquet("2.parquet")
    plain = pq.read_table("2.parquet")
    pq.write_table(plain.from_arrays([[2], extended, extended], schema=plain.schema), "2.parquet")
    index("?.parquet")
    run("query ?.parquet --output o.parquet")
    for path in ["out", "o.parquet"]:
        found = pq.read_table(path).sort_by("n")
        assert (
            found["v"].to_pylist()
            == found["geometry"].to_pylist()
            == list(shapely.to_wkb(shapes, flavor="iso"))
        )


def test_categories_keep_their_order_and_those_that_no_row_has():
    def risks(path, values, order):
        points(
            v=pd.Categorical(values, order, ordered=True), w=pd.Categorical(values, ["z", *order])
        ).to_parquet(path, row_group_size=9000)

    values = ["high"] * 20_000 + [None, "low", "high"] * 5
    risks("a.parquet", values[-90:], ["low", "high"])
    risks("b.parquet", values[:80] + ["top"], ["low", "mid", "high", "top"])
    index("a.parquet --cells 3")
    run("append b.parquet out")
    for command in ["verify out", "compact out", "query out --output o.parquet"]:
        run(command)
        found = geopandas.read_parquet("o.parquet" if "o.parquet" in command else "out")
        assert found.v.dtype == pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True)
        assert set(found.w.cat.categories) == {"z", "low", "mid", "high", "top"}
        assert found.v.value_counts().to_dict() == {"high": 160, "low": 5, "top": 1, "mid": 0}
    risks("c.parquet", ["low"], ["high", "low"])
    refused("a.parquet c.parquet", "a.parquet", "c.parquet", "ordered categories")
    points(v=["new"], w=["new"]).to_parquet("d.parquet")
    assert "ordered categories" in run("append d.parquet out", code=1)


def test_many_rows_of_categories_are_read_by_others():
    values = [
        None if n % 11 == 0 else f"c{n // 7 % 300 if n % 5000 < 2500 else 3}"
        for n in range(130_000)
    ]
    order = [f"c{n}" for n in range(300)][::-1]
    table = pd.DataFrame(
        {
            "n": range(len(values)),
            "x": 1.0,
            "y": 2.0,
            "v": pd.Categorical(values, order, ordered=True),
        }
    )
    table.to_parquet("a.parquet")
    index("a.parquet")
    assert pq.read_table("out").sort_by("n")["v"].to_pylist() == values
    assert [
        it for (it,) in duckdb.sql("SELECT v FROM 'out/*.parquet' ORDER BY n").fetchall()
    ] == values
    assert run("query out --rect 0,0,9,9 --select v").count("c3\n") == values.count("c3")


def test_an_index_of_pandas_that_is_a_range_becomes_a_column():
    table = points(v=list("abcd"))
    table.iloc[:2].to_parquet("a.parquet")
    table.iloc[2:].to_parquet("b.parquet")
    table.set_axis(pd.RangeIndex(109, 100, -2, name="station")[:4]).to_parquet("named.parquet")
    for inputs, labels in [
        ("a.parquet b.parquet", [0, 1, 2, 3]),
        ("named.parquet", [109, 107, 105, 103]),
    ]:
        index(f"{inputs} --overwrite")
        assert geopandas.read_parquet("out").v.to_dict() == dict(zip(labels, "abcd", strict=True))
    index("a.parquet --overwrite")
    run("append b.parquet out")
    assert pq.read_table("out").column_names == ["v", "geometry", "bbox"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([dt.date(1970, 1, 2)], pa.date64()), "DATE"),
        (pa.array([True]).dictionary_encode(), "BOOLEAN"),
        (pa.array([5]).dictionary_encode(), "BIGINT"),
        (times([1], "s", "Europe/Oslo"), "TIMESTAMP WITH TIME ZONE"),
    ],
)
def test_a_type_that_parquet_lacks_stays_what_it_means(values, expected):
    write("a.parquet", values)
    index("a.parquet")
    assert duckdb.sql("SELECT typeof(v) FROM 'out/*.parquet'").fetchall() == [(expected,)]
    assert column().equals(column("a.parquet"))


def test_an_enum_stays_text():
    write("a.parquet", ["BUS"], store_schema=False)
    # PyArrow cannot write ENUM, so the annotation in the footer is changed.
    data = Path("a.parquet").read_bytes()
    assert data.count(b"v\x25\x00\x4c\x1c\0\0") == 1
    Path("a.parquet").write_bytes(data.replace(b"v\x25\x00\x4c\x1c\0\0", b"v\x25\x08\x4c\x4c\0\0"))
    index("a.parquet")
    assert column().to_pylist() == ["BUS"]


def duckdb_writes(value):
    duckdb.sql(f"COPY (SELECT 0 n, 1.0::double lon, 2.0::double lat, {value} v) TO 'a.parquet'")


@pytest.mark.parametrize(
    ("name", "value"), [("INTERVAL", "[interval '1 year']"), ("VARIANT", "1::variant")]
)
def test_a_type_that_cannot_be_kept_is_refused_by_name(name, value):
    duckdb_writes(value)
    refused("a.parquet", name, '"v')


@pytest.mark.parametrize("value", ["'infinity'::timestamp", "['infinity'::timestamp]"])
def test_a_time_that_text_cannot_hold_is_an_error_and_no_value(value):
    duckdb_writes(value)
    for name in ["o.geojson", "o.csv"]:
        assert '"v"' in run(f"query a.parquet --output {name}", code=1)


def test_int96_becomes_microseconds_in_utc_at_any_depth():
    write("a.parquet", [{"to": END, "all": [END]}], **INT96)
    index("a.parquet")
    end = END.replace(tzinfo=dt.UTC)
    assert column().to_pylist() == [{"to": end, "all": [end]}]


def test_the_nanoseconds_of_int96_are_never_cut():
    write("a.parquet", times([1001], "ns"), **INT96)
    refused("a.parquet", "INT96", "--type 'v=timestamptz[ns]'")
    index("a.parquet --type v=timestamptz[ns]")
    assert column().cast(pa.int64()).to_pylist() == [1001]
    write("b.parquet", [END], **INT96)
    assert "1677 to 2262" in run("append b.parquet out", code=1)


def test_metadata_about_the_input_is_dropped_and_the_users_own_is_kept():
    ids = [
        pa.field(name, pa.float64(), metadata={"PARQUET:field_id": str(n)})
        for n, name in enumerate("xy")
    ]
    metadata = {
        "org.apache.spark.sql.parquet.row.metadata": "{}",
        "parquet.avro.schema": "{}",
        "licence": "ODbL",
    }
    pq.write_table(pa.table([[1.0], [2.0]], schema=pa.schema(ids, metadata)), "a.parquet")
    index("a.parquet")
    assert set(pq.read_metadata("out/data_00001.parquet").metadata) == {
        b"ARROW:schema",
        b"geo",
        b"licence",
    }
    run("join a.parquet a.parquet --output o.parquet")
    assert "field_id=0" not in str(pq.read_metadata("o.parquet").schema)


def test_a_chunk_that_understates_its_size_is_read():
    def thrift(*sizes):
        return b"".join(bytes([0x16, 2 * size & 127 | 128, 2 * size >> 7]) for size in sizes)

    line = shapely.LineString([(n % 7, 1) for n in range(200)]).wkb
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    pq.write_table(pa.table({"geometry": [line]}), "a.parquet", **options)
    chunk = pq.read_metadata("a.parquet").row_group(0).column(0)
    true = thrift(chunk.total_uncompressed_size, chunk.total_compressed_size)
    data = Path("a.parquet").read_bytes()
    assert data.count(true) == 1
    Path("a.parquet").write_bytes(data.replace(true, thrift(*[chunk.total_compressed_size] * 2)))
    index("a.parquet")
    assert pq.read_table("out")["geometry"].to_pylist() == [line]


def test_an_index_of_no_rows_is_a_table_until_rows_come():
    points(v=[1]).iloc[:0].to_parquet("none.parquet")
    points(v=[1]).to_parquet("one.parquet")
    index("none.parquet")
    empty = geopandas.read_parquet("out")
    assert (len(empty), list(empty), empty.crs) == (0, ["v", "geometry"], "EPSG:4326")
    run("append one.parquet out")
    run("verify out")
    assert len(list(Path("out").glob("*.parquet"))) == 1
    assert json.loads(geopandas.read_parquet("out").to_json())["features"][0]["properties"] == {
        "v": 1
    }
