"""Writes the first rows of a Parquet file in the format of another: SOURCE GEOMETRY ROWS TARGET."""

import importlib
import sys


def main(source: str, geometry: str, rows: str, target: str) -> None:
    geopandas, pa, pq = map(importlib.import_module, ["geopandas", "pyarrow", "pyarrow.parquet"])
    table = pq.read_table(source).slice(0, int(rows))
    # Neither GeoPackage nor FlatGeobuf has decimals.
    fields = [
        it.with_type(pa.float64()) if pa.types.is_decimal(it.type) else it for it in table.schema
    ]
    frame = table.cast(pa.schema(fields)).to_pandas()
    shapes = geopandas.GeoSeries.from_wkb(frame.pop(geometry), crs=4326)
    layer = geopandas.GeoDataFrame(frame, geometry=shapes)
    if target.endswith(".parquet"):
        layer.to_parquet(target, row_group_size=100_000)
    else:
        layer.to_file(target, use_arrow=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
