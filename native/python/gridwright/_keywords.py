"""The keywords of each call, for type checkers. They are the command's options, with underscores."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Geometry(Protocol):
    """Shapely's."""

    @property
    def wkb(self) -> bytes: ...


class CrsObject(Protocol):
    """pyproj's."""

    def to_json(self) -> str: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | ArrowStream | Sequence[Path | ArrowStream]
Crs: TypeAlias = str | int | CrsObject
Column: TypeAlias = str | int
Size: TypeAlias = str | int
Box: TypeAlias = Sequence[float] | str
List: TypeAlias = str | Sequence[str]
Types: TypeAlias = str | Mapping[str, str]


class Columns(TypedDict, total=False):
    shape: str | None
    separator: str | None
    header: bool | None
    no_header: bool | None
    no_quotes: bool | None
    escape: str | None
    multiline: bool | None
    thousands: str | None
    x: Column | None
    y: Column | None
    box: Sequence[Column] | None
    geometry: Column | None
    lat_lon: Column | None
    lon_lat: Column | None
    encoding: str | None
    type: Types | None
    layer: str | None


class Sync(TypedDict, total=False):
    sync: bool | None
    no_sync: bool | None


class Resources(Sync, total=False):
    memory: Size | None
    threads: int | None


class Output(TypedDict, total=False):
    sindex: str | None
    cells: int | None
    block_size: Size | None
    mbr: Box | None
    plan: Path | None
    seed: int | None
    format: str | None
    overwrite: bool | None


class Reading(Resources, total=False):
    select: List | None
    where: str | None
    to_crs: Crs | None
    allow_ballpark: bool | None
    skip_bad: bool | None
    compress: str | None


class Loading(Reading, Columns, total=False):
    crs: Crs | None
    valid: Box | None
    max_record: Size | None


class Build(Loading, Output, total=False):
    pass


class Append(Loading, total=False):
    id: str | None
    key: List | None
    add_columns: bool | None
    clear_skipped: bool | None


class Compact(Resources, total=False):
    keep_for: timedelta | str | None
    block_size: Size | None
    compress: str | None


class Measure(TypedDict, total=False):
    distance: float | str | None
    sphere: bool | None
    plane: bool | None


class Filter(Measure, total=False):
    rect: Box | None
    intersects: Geometry | Source | None
    near: Geometry | Sequence[float] | str | None
    boxes: bool | None
    filter_crs: Crs | None
    crs: Crs | None


class Delete(Filter, Resources, total=False):
    where: str | None
    count: bool | None
    allow_ballpark: bool | None
    encoding: str | None
    type: Types | None


class Question(Reading, Output, total=False):
    nearest: int | None
    group_by: List | None
    limit: int | None


class Query(Question, Filter, Columns, total=False):
    pass


class Join(Question, Measure, total=False):
    predicate: Literal["intersects", "within", "contains"] | None
    keep_unmatched: bool | None
    max_record: Size | None
    left_crs: Crs | None
    left_shape: str | None
    left_separator: str | None
    left_header: bool | None
    left_no_header: bool | None
    left_no_quotes: bool | None
    left_escape: str | None
    left_multiline: bool | None
    left_thousands: str | None
    left_x: Column | None
    left_y: Column | None
    left_box: Sequence[Column] | None
    left_geometry: Column | None
    left_lat_lon: Column | None
    left_lon_lat: Column | None
    left_encoding: str | None
    left_type: Types | None
    left_layer: str | None
    right_crs: Crs | None
    right_shape: str | None
    right_separator: str | None
    right_header: bool | None
    right_no_header: bool | None
    right_no_quotes: bool | None
    right_escape: str | None
    right_multiline: bool | None
    right_thousands: str | None
    right_x: Column | None
    right_y: Column | None
    right_box: Sequence[Column] | None
    right_geometry: Column | None
    right_lat_lon: Column | None
    right_lon_lat: Column | None
    right_encoding: str | None
    right_type: Types | None
    right_layer: str | None


class Write(Output, Resources, total=False):
    compress: str | None
