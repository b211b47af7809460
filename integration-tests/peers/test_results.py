"""Other tools read the results of queries and joins.

The variable GRIDWRIGHT names the executable.
"""

import io
import json
import os
import subprocess
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

GRIDWRIGHT = Path(os.environ["GRIDWRIGHT"]).resolve()
READERS = {"o.csv": pd.read_csv, "o.parquet": pd.read_parquet, "o.geojson": geopandas.read_file}


def run(words, *more):
    return subprocess.run([GRIDWRIGHT, *words.split(), *more], capture_output=True, check=True)


def printed(words):
    return pd.read_csv(io.BytesIO(run(words).stdout))


def write_zones(*boxes, **columns):
    zones = geopandas.GeoDataFrame(columns, geometry=[shapely.box(*it) for it in boxes], crs=4326)
    zones.to_parquet("zones.parquet")


def test_count_by_gives_zero_for_a_record_without_a_partner():
    write_zones((0, 0, 1, 1), (5, 5, 6, 6), zone=["busy", "quiet"])
    Path("points.csv").write_text("lon,lat\n0.5,0.5\n0.6,0.6\n")
    counts = printed("join zones.parquet points.csv --keep-unmatched --count-by zone")
    assert counts.values.tolist() == [["busy", 2], ["quiet", 0]]


@pytest.mark.parametrize("form", ["text", "parquet"])
@pytest.mark.parametrize("question", ["query i --near 0,0", "join origin.csv i"])
def test_the_nearest_come_first_with_the_same_ties_in_every_format(form, question):
    x, y = np.mgrid[-3:4, -3:4].reshape(2, -1)
    grid = pd.DataFrame({"name": [f"p{it}" for it in range(49)], "x": x, "y": y})
    grid.assign(square=x * x + y * y).to_csv("grid.csv", index=False)
    Path("origin.csv").write_text("x,y\n0,0\n")
    run(f"index grid.csv i --cells 4 --format {form}")
    rows = printed(f"{question} --nearest 7")
    assert list(rows.square) == [0, 1, 1, 1, 1, 2, 2]
    for path, read in READERS.items():
        run(f"{question} --nearest 7 --output {path}")
        assert list(read(path)["name"]) == list(rows["name"]), path


def test_a_result_has_a_covering_only_if_it_has_a_geometry():
    write_zones((0, 0, 1, 1), (5, 5, 6, 7), zone=["a", "b"])
    run("index zones.parquet i")
    run("join i i --output pairs.parquet")
    assert pq.read_schema("pairs.parquet").names == ["zone", "geometry", "zone_right", "bbox"]
    run("join i i --output right.parquet --select", "right.geometry AS shape, left.zone")
    assert list(geopandas.read_parquet("right.parquet", bbox=(4, 4, 9, 9)).zone) == ["b"]
    described = json.loads(pq.read_schema("right.parquet").metadata[b"geo"])["columns"]["shape"]
    assert (described["bbox"], described["geometry_types"]) == ([0, 0, 6, 7], ["Polygon"])
    run("query i --select zone --output plain.parquet")
    plain = pq.read_table("plain.parquet")
    assert plain.schema.names == ["zone"] and b"geo" not in (plain.schema.metadata or {})


def test_a_wide_value_that_repeats_is_read_in_small_batches():
    """A batch of all the rows would not fit under the limit on the process's data."""
    value = pa.DictionaryArray.from_arrays(np.zeros(600, "i4"), ["x" * 1_000_000])
    places = np.linspace(0, 1, 600)
    table = pa.table({"lon": places, "lat": places, "v": value})
    pq.write_table(table, "a.parquet", compression="zstd", store_schema=False)
    write_zones((-1, -1, 2, 2))
    join = '"$0" join a.parquet zones.parquet --memory 32m --threads 2 | wc -l'
    command = ["bash", "-o", "pipefail", "-c", f"ulimit -d 200000; {join}", GRIDWRIGHT]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b"601\n"
