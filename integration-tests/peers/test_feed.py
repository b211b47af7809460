"""An index that is corrected, pruned and extended stays one table for other tools."""

import datetime as dt
import json
import random
from pathlib import Path

import duckdb
import geopandas
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import index, run, told

COLUMNS = ["id", "day", "customer", "fare", "lon", "lat", "toll"]
FIRST_DAY = dt.date(2026, 3, 1)


def save(rows, name):
    frame = pd.DataFrame(rows)
    if name.endswith(".csv"):
        frame.to_csv(name, index=False)
    else:
        frame.to_parquet(name)
    return name


def held(pattern):
    """Without an option that would unite the files' columns."""
    found = duckdb.sql(f"FROM '{pattern}'")
    names = [name for name in COLUMNS if name in found.columns]
    # In CSV, a column that is empty in the files that DuckDB samples is text to it.
    rows = found.select(", ".join(names).replace("toll", "toll::DOUBLE")).fetchall()
    by_id = {row[0]: {k: v for k, v in zip(names, row) if v is not None} for row in rows}
    assert len(by_id) == len(rows)
    return by_id


@pytest.mark.parametrize(
    ("source", "stored"), [("parquet", "parquet"), ("csv", "parquet"), ("csv", "csv")]
)
def test_a_month_of_a_feed(source, stored):
    chance, expected = random.Random(5), {}

    def trip(number, day):
        row = {"id": number, "day": day, "customer": f"c{chance.randrange(20)}"}
        row["fare"] = chance.randrange(400) / 4
        if chance.random() > 0.03:
            row |= {"lon": chance.randrange(6400) / 64, "lat": chance.randrange(3200) / 64}
        # The toll comes on the 12th, and the source loses it for a day.
        return row | ({"toll": chance.randrange(9) + 0.5} if today >= 12 and today != 20 else {})

    def remove(words, is_gone):
        gone = [number for number, row in expected.items() if is_gone(row)]
        assert gone and f"{len(gone)} rows deleted" in told(f"delete out {words}")
        for number in gone:
            del expected[number]

    for today in range(1, 32):
        day = FIRST_DAY + dt.timedelta(days=today - 1)
        rows = [trip(today * 1000 + at, day) for at in range(120)]
        if today == 1:
            index(f"{save(rows, f'1.{source}')} --format {stored} --cells 4")
        else:
            option = "--add-columns" if today in (12, 20) else ""
            run(f"append {save(rows, f'{today}.{source}')} out {option}")
        expected |= {row["id"]: row for row in rows}
        if today % 3 == 0:
            rows = [trip(it, expected[it]["day"]) for it in chance.sample(sorted(expected), 25)]
            assert "25 rows replaced" in told(f"append {save(rows, f'fix.{source}')} out --key id")
            expected |= {row["id"]: row for row in rows}
        if today > 14:
            limit = day - dt.timedelta(days=13)
            remove(f"--where \"day < '{limit}'\"", lambda row, limit=limit: row["day"] < limit)
        if today == 9:
            remove("--where \"customer = 'c7'\"", lambda row: row["customer"] == "c7")
        if today == 25:
            remove("--rect 0,0,20,90", lambda row: row.get("lon", 99) <= 20)
        if today % 7 == 0:
            run("compact out --keep-for 1h")
        assert held(f"out/*.{stored}") == expected, today
    run("verify out")
    history = json.loads(run("info out --history --json"))
    assert sum(it["added"] - it["removed"] for it in history) == len(expected)
    assert [it["version"] for it in history] == list(range(len(history)))


def every_byte(path="out"):
    return b"".join(it.read_bytes() for it in Path(path).rglob("*") if it.is_file())


def places(count, **columns):
    points = geopandas.points_from_xy([at % 170 for at in range(count)], [1.5] * count, crs=4326)
    return geopandas.GeoDataFrame({"id": range(count), **columns}, geometry=points)


@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("others", [3, 400])
def test_a_category_goes_with_its_last_row(is_ordered, others):
    names = [f"kept-{at:03}" for at in range(others)]
    values = ["erased-name", "erased-name", *(names[at % others] for at in range(998))]
    listed = [names[0], "erased-name", *names[1:]]
    places(1000, name=pd.Categorical(values, listed, is_ordered)).to_parquet("a.parquet")
    index("a.parquet --cells 4 --compress none")
    run("delete out --where 'id = 0'")
    assert b"erased-name" in every_byte()
    run("delete out --where 'id = 1'")
    run("verify out")
    assert b"erased-name" not in every_byte()
    table = geopandas.read_parquet("out").sort_values("id")
    assert list(table["name"]) == values[2:]
    assert table["name"].cat.ordered == is_ordered
    assert not is_ordered or list(table["name"].cat.categories) == names
    # The manifest has the list in base64, and would give it to the next file.
    pq.write_table(pa.table({"id": [5000], "geometry": [table.geometry.iloc[0].wkb]}), "b.parquet")
    run("append b.parquet out --add-columns --crs EPSG:4326 --compress none")
    assert b"erased-name" not in every_byte()


def chunks():
    """The bytes of each chunk of the largest file, by its row group and its column."""
    path = max(Path("out").glob("*.parquet"), key=lambda it: it.stat().st_size)
    data, footer, found = path.read_bytes(), pq.read_metadata(path), {}
    for group in range(footer.num_row_groups):
        for at in range(footer.num_columns):
            chunk = footer.row_group(group).column(at)
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            found[group, chunk.path_in_schema] = data[start : start + chunk.total_compressed_size]
    return found


def test_only_the_chunks_that_change_are_encoded_again():
    count = 250_000
    places(count, fare=[at / 4 for at in range(count)]).to_parquet("a.parquet")
    index("a.parquet --cells 1 --compress snappy")
    before = chunks()
    places(2, tags=[["x"], []], at=pd.to_datetime(["2026-01-01"] * 2)).to_parquet("b.parquet")
    run("append b.parquet out --add-columns")
    assert before.items() <= chunks().items()
    first, second = (pq.read_schema(it) for it in Path("out").glob("*.parquet"))
    assert first.equals(second)
    run("delete out --where 'id = 169'")
    run("verify out")
    after = chunks()
    assert len({place[0] for place, chunk in before.items() if after[place] != chunk}) == 1
    table = geopandas.read_parquet("out")
    assert (len(table), table.crs.to_epsg(), table["fare"].isna().sum()) == (count + 1, 4326, 2)
    assert sorted(map(list, table["tags"].dropna())) == [[], ["x"]]
    assert run("query out --rect 169,1,170,2 --count") == f"{count // 170 - 1}\n"


def test_an_index_that_has_lost_every_row_is_still_a_table():
    places(10, fare=range(10)).to_parquet("a.parquet")
    index("a.parquet --cells 2")
    run("delete out --rect -180,-90,180,90")
    table = geopandas.read_parquet("out")
    assert (len(table), table.crs.to_epsg(), table["fare"].dtype) == (0, 4326, "int64")
