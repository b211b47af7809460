"""Delta Lake's side of the changes. Each prints the rows that it has removed, once it is on disk.

delta_peer.py load INDEX TABLE           writes the index's rows, file for file and in their order
delta_peer.py delete TABLE CONDITION
delta_peer.py merge TABLE FILE KEY
"""

import importlib
import os
import sys
from pathlib import Path

delta = importlib.import_module("deltalake")
parquet = importlib.import_module("pyarrow.parquet")
ZSTD = delta.WriterProperties(compression="ZSTD", compression_level=1)

match sys.argv[1:]:
    case ["load", index, table]:
        for path in sorted(Path(index).glob("*.parquet")):
            rows = parquet.read_table(path).drop_columns("bbox").replace_schema_metadata()
            delta.write_deltalake(table, rows, mode="append", writer_properties=ZSTD)
    case ["delete", table, condition]:
        print(delta.DeltaTable(table).delete(condition, writer_properties=ZSTD)["num_deleted_rows"])
    case ["merge", table, source, key]:
        merge = delta.DeltaTable(table).merge(
            parquet.read_table(source),
            f"old.{key} = new.{key}",
            source_alias="new",
            target_alias="old",
            writer_properties=ZSTD,
        )
        done = merge.when_matched_update_all().when_not_matched_insert_all().execute()
        print(done["num_target_rows_updated"])
    case _:
        sys.exit(__doc__)
os.sync()
