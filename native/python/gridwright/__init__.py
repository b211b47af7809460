"""Partitions, queries and joins spatial data, from files or DataFrames.

>>> import gridwright as gw
>>> trips = gw.index("trips.csv", "trips", format="parquet")
>>> gw.join(trips, "zones.geojson", where="tip > 0").count()
5
"""

import atexit
import os

from . import _native
from ._errors import (
    ChangedError,
    DamagedError,
    DeniedError,
    Error,
    ExistsError,
    InputError,
    InternalError,
    NotFoundError,
    StorageError,
    UsageError,
)
from ._index import Index, index, open
from ._records import DataFile, Picture, Update
from ._result import Result, join, query

__all__ = [
    "ChangedError",
    "DamagedError",
    "DataFile",
    "DeniedError",
    "Error",
    "ExistsError",
    "Index",
    "InputError",
    "InternalError",
    "NotFoundError",
    "Picture",
    "Result",
    "StorageError",
    "Update",
    "UsageError",
    "index",
    "join",
    "open",
    "query",
]
__version__: str = _native.version()

os.register_at_fork(after_in_child=_native.after_fork)
# A stream that another library has read on its own threads leaves its messages waiting.
atexit.register(_native.flush_log)
