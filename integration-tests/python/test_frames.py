"""What goes in and what comes out."""

import datetime
import decimal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import duckdb
import geopandas
import gridwright as gw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyproj
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal


def points(count, crs=4326):
    places = np.random.default_rng(1).uniform((-170, -55), (170, 75), (count, 2))
    frame = geopandas.GeoDataFrame({"id": range(count)}, geometry=shapely.points(places), crs=4326)
    return frame.to_crs(crs)


def countries():
    fixtures = files("pyogrio") / "tests/fixtures"
    return geopandas.read_file(fixtures / "naturalearth_lowres/naturalearth_lowres.shp")


def by_id(frame):
    return frame.sort_values("id", ignore_index=True)


def ids(result):
    return sorted(result.to_arrow()["id"].to_pylist())


class OnlyStream:
    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


def trips_table():
    return pa.Table.from_pandas(pd.read_csv("trips.csv"))


SOURCES = {
    "path": lambda: Path("trips.csv"),
    "glob": lambda: "tri*.csv",
    "url": lambda: Path("trips.csv").resolve().as_uri(),
    "list": lambda: [Path("trips.csv")],
    "index": lambda: gw.index("trips.csv", "source", overwrite=True),
    "pandas": lambda: pd.read_csv("trips.csv"),
    "polars": lambda: pl.read_csv("trips.csv"),
    "pyarrow": trips_table,
    "tables": lambda: [trips_table()[:3], trips_table()[3:]],
    "reader": lambda: trips_table().to_reader(2),
    "duckdb": lambda: duckdb.read_csv("trips.csv"),
    "stream": lambda: OnlyStream(trips_table()),
    "geopandas": lambda: gw.query("trips.csv").to_geopandas(),
    "result": lambda: gw.query("trips.csv"),
}


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_every_source_serves_every_call(make):
    assert ids(gw.query(make(), rect=(4.9, 52.3, 5, 52.4))) == [4, 5]
    assert ids(gw.join(make(), "zones.geojson")) == [1, 2, 3, 4, 5, 6]
    assert ids(gw.join("zones.geojson", make())) == [1, 2, 3, 4, 5, 6]
    index = gw.index(make(), "out", cells=2)
    assert index.append(make(), id="again").indexed == 7
    index.verify()
    assert ids(index.query()) == sorted([*range(1, 8)] * 2)


@pytest.mark.parametrize("crs", [4326, 3857, "+proj=laea +lat_0=7 +lon_0=3 +datum=WGS84"])
def test_types_and_the_crs_survive(crs):
    frame = points(3, crs).assign(
        big=pd.array([2**62 + 1, None, 3], "Int64"),
        small=np.array([1, 2, 3], "uint8"),
        price=[decimal.Decimal(it) for it in ("1.10", "2.25", "3.00")],
        day=[datetime.date(2024, 2, it) for it in (27, 28, 29)],
        time=pd.date_range("2024-03-31", periods=3, tz="Europe/Oslo", unit="ns"),
        size=pd.Categorical(["small", "large", None], ["small", "large"], ordered=True),
        name=["é", "", None],
    )
    index = gw.index(frame, "out", cells=2)
    for result in (gw.query(frame), gw.query(frame, select="*"), index.query()):
        assert_geodataframe_equal(by_id(result.to_geopandas()), frame)
    assert geopandas.read_parquet(index.path).crs == frame.crs
    assert geopandas.GeoDataFrame.from_arrow(index.query()).crs == frame.crs


def test_every_kind_of_geometry_survives():
    texts = ["POINT Z (1 2 3)", "POINT EMPTY", None, "LINESTRING (0 0, 1 1)", "POINT (0.1 0.2)"]
    frame = geopandas.GeoDataFrame(
        {"id": range(5), "shape": shapely.from_wkt(texts)}, geometry="shape", crs=3857
    )
    for result in (gw.query(frame), gw.index(frame, "out").query()):
        found = by_id(result.to_geopandas())
        assert list(shapely.to_wkt(found["shape"].array)) == texts
        assert found.active_geometry_name == "shape"


def test_the_active_geometry_of_several_places_a_row():
    frame = points(50).assign(end=points(50).translate(1, 1).to_crs(3857)).set_geometry("end")
    found = by_id(gw.index(frame, "out").query(rect=(0, 0, 1e7, 1e7)).to_geopandas())
    assert_geodataframe_equal(found, by_id(frame.cx[0:1e7, 0:1e7]))


def test_a_frame_without_a_crs_gets_none():
    frame = points(5).set_crs(None, allow_override=True)
    assert gw.query(frame).to_geopandas().crs is None
    assert gw.index(frame, "out").query().to_geopandas().crs is None


def test_an_index_of_a_frame_becomes_a_column():
    frame = points(9).set_index("id").iloc[[7, 2]]
    assert_geodataframe_equal(by_id(gw.query(frame).to_geopandas()), by_id(frame.reset_index()))


def test_a_frame_without_rows_keeps_its_columns():
    found = gw.join(points(9).iloc[:0], countries(), select="id, name, geometry").to_geopandas()
    assert (list(found.columns), len(found), found.crs) == (["id", "name", "geometry"], 0, 4326)


def pairs(frame):
    return sorted(zip(frame["id"], frame["name"].fillna("")))


@pytest.mark.parametrize("predicate", ["intersects", "within"])
@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_join_gives_the_pairs_of_sjoin(predicate, how):
    left, right = points(20_000), countries()
    found = gw.join(left, right, predicate=predicate, keep_unmatched=how == "left").to_geopandas()
    assert pairs(found) == pairs(left.sjoin(right, how, predicate))
    assert (found.geometry.array == left.geometry.array.take(found["id"])).all()
    assert list(found.columns) == ["id", "geometry", *right.columns.drop("geometry")]


def test_countries_meet_the_neighbours_that_sjoin_finds():
    right = countries()
    left = right[["geometry"]].assign(id=range(len(right)))
    assert pairs(gw.join(left, right).to_pandas()) == pairs(left.sjoin(right))


def test_the_nearest_are_those_of_sjoin_nearest():
    left, right = points(2_000, 8857), countries().to_crs(8857)
    found = by_id(gw.join(left, right, nearest=1, plane=True).to_geopandas())
    expected = by_id(left.sjoin_nearest(right, distance_col="distance"))
    # GeoPandas gives all that are equally near, and we give one of them.
    assert set(pairs(found)) <= set(pairs(expected))
    assert np.allclose(found["distance"], expected.drop_duplicates("id")["distance"])


def test_keywords_have_their_natural_types():
    frame = points(2_000)
    disc = shapely.Point(10 / 3, 20 / 3).buffer(30)
    inside = list(frame["id"][frame.intersects(disc)])
    assert ids(gw.query(frame, intersects=disc)) == inside
    assert ids(gw.query(frame, intersects=geopandas.GeoSeries([disc], crs=4326))) == inside
    assert ids(gw.query(frame, intersects=frame.geometry[7])) == [7]
    assert ids(gw.query(frame, near=frame.geometry[7], nearest=np.int64(1))) == [7]
    assert gw.query(frame, rect=frame.total_bounds).count() == len(frame)
    moved = gw.query(frame, to_crs=pyproj.CRS(3857), select=["id", "geometry"]).to_geopandas()
    assert_geodataframe_equal(by_id(moved), frame.to_crs(3857), check_less_precise=True)
    assert gw.query("trips.csv", type={"id": "text"}).schema.field("id").type == pa.string()
    index = gw.index(frame, "out", sync=False, cells=3, memory=2**27)
    assert index.delete(intersects=disc, count=True).deleted == len(inside)
    assert not index.compact(keep_for=datetime.timedelta(hours=1)).is_committed


def test_other_libraries_stream_a_result_again_and_again():
    result = gw.query(points(50_000), select="id")
    total = sum(range(50_000))
    for _ in range(2):
        assert duckdb.sql("SELECT sum(id) FROM result").fetchall() == [(total,)]
        assert pl.DataFrame(result)["id"].sum() == total
        assert sum(pa.table(result)["id"].to_pylist()) == total
    assert (result.count(), len(result.head(3)), result.write("ids.csv")) == (50_000, 3, 50_000)


@pytest.mark.parametrize("wrap", [lambda it: it, OnlyStream])
def test_a_stream_that_is_spent_says_so(wrap):
    stream = wrap(
        pa.RecordBatchReader.from_batches(trips_table().schema, trips_table().to_batches(2))
    )
    result = gw.query(stream)
    assert "fare" in result.schema.names and len(result.head(2)) == 2
    assert duckdb.sql("SELECT count(*) FROM result").fetchall() == [(7,)]
    for read in (
        result.count,
        result.to_arrow,
        gw.query(stream).count,
        lambda: gw.index(stream, "out"),
    ):
        with pytest.raises(gw.InputError, match="only once"):
            read()


def test_a_stream_beyond_its_memory_loses_no_row(monkeypatch):
    monkeypatch.setattr(gw._inputs, "STREAM_MEMORY", 100_000)
    table = gw.query(points(50_000)).to_arrow()
    assert ids(gw.index(table.to_reader(1_000), "out", cells=4).query()) == [*range(50_000)]


def test_a_frame_needs_no_disk(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/nonexistent")
    assert len(gw.join(points(50_000), countries()).to_geopandas()) > 10_000


def test_the_same_table_is_not_appended_twice():
    index = gw.index("trips.csv", "out", format="parquet")
    more = pd.read_csv("march.csv", parse_dates=["pickup"])
    assert index.append(more, id="march").indexed == 2
    assert not index.append(more, id="march").is_committed
    with pytest.raises(gw.Error, match="id="):
        index.append(more)
    assert index.query().count() == 9


def test_the_import_brings_no_other_library():
    code = "import gridwright as gw, sys; gw.query('trips.csv').count(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gridwright" in modules
    assert not {"geopandas", "numpy", "pandas", "pyarrow", "pyproj", "shapely"} & set(modules)


def test_a_result_has_a_frame_as_it_was_at_the_call():
    frame = points(9)
    result = gw.query(frame)
    frame.loc[0, "id"] = 99
    frame.loc[1, "geometry"] = shapely.Point(0, 0)
    assert_geodataframe_equal(by_id(result.to_geopandas()), points(9))


def test_duckdb_reads_a_result_of_its_own_relation():
    tagged = gw.join(duckdb.read_csv("trips.csv"), "zones.geojson")
    assert duckdb.sql("SELECT count(*) FROM tagged").fetchall() == [(tagged.count(),)] == [(6,)]


def test_the_categories_of_polars_reach_pandas():
    frame = pl.read_csv("stations.csv", schema_overrides={"station": pl.Categorical})
    for result in (gw.query(frame), gw.index(frame, "out").query()):
        found = result.to_geopandas()["station"]
        assert (found.dtype, sorted(found)) == ("category", ["Canal", "Market", "Park"])


def test_an_append_takes_the_geometry_that_the_index_has():
    def trip(x):
        return pa.table({"start": [shapely.Point(x, 2).wkb], "end": [shapely.Point(50, 50).wkb]})

    index = gw.index(trip(1), "out", geometry="start")
    index.append(trip(2))
    assert index.query(rect=(0, 0, 3, 3)).count() == 2


def test_a_geometry_that_a_keyword_chooses_is_not_the_frames():
    frame = points(1).assign(east=3.0, north=4.0)
    found = gw.query(frame.rename_geometry("own"), x="east", y="north").to_geopandas()
    assert (found.geometry[0], found["own"][0]) == (shapely.Point(3, 4), frame.geometry[0])
