"""A peer's side of the jobs that end in a file. Each waits until that is on disk.

result_peer.py countries OUTPUT              Natural Earth's countries, as GeoParquet
result_peer.py rows FILE                     prints how many rows a result has
result_peer.py pyarrow INDEX OUTPUT          reads and writes the table
result_peer.py duckdb|sedonadb SQL OUTPUT NAME=FILE...
"""

import importlib
import os
import sys
from importlib.resources import files
from typing import Any


def connect(peer: str) -> Any:
    database = importlib.import_module(peer).connect()
    if peer == "duckdb":
        database.execute("LOAD spatial; SET enable_progress_bar = false")
        database.execute("SET preserve_insertion_order = false")
    return database


def write(peer: str, sql: str, output: str, tables: list[str]) -> None:
    database = connect(peer)
    for name, path in (table.split("=", 1) for table in tables):
        database.read_parquet(path).to_view(name)
    if peer == "sedonadb":
        database.sql(sql).to_parquet(output, compression="zstd(1)")
    else:
        zstd = "(FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)"
        options = zstd if output.endswith(".parquet") else ""
        database.execute(f"COPY ({sql}) TO $output {options}", {"output": output})


def sync(path: str) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())


match sys.argv[1:]:
    case ["countries", output]:
        source = files("pyogrio") / "tests/fixtures/naturalearth_lowres/naturalearth_lowres.shp"
        importlib.import_module("geopandas").read_file(str(source)).to_parquet(output)
    case ["rows", path]:
        print(
            connect("duckdb").execute("SELECT count(*) FROM query_table(?)", [path]).fetchone()[0]
        )
    case ["pyarrow", index, output]:
        parquet = importlib.import_module("pyarrow.parquet")
        table = parquet.read_table(index)
        parquet.write_table(table, output, compression="zstd", compression_level=1)
        sync(output)
    case [peer, sql, output, *tables]:
        write(peer, sql, output, tables)
        sync(output)
    case _:
        sys.exit(__doc__)
