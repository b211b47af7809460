"""From the values of keywords to the text that the command's options have."""

import json
import numbers
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from ._errors import UsageError

# Each of these says which columns give a row its geometry.
GEOMETRY_CHOICES = ("geometry", "x", "box", "lat_lon", "lon_lat", "shape")

# For these, False is the opposite option.
OPPOSITES = {
    "sync": "no_sync",
    "header": "no_header",
    "left_header": "left_no_header",
    "right_header": "right_no_header",
}


def is_from(value: object, *packages: str) -> bool:
    """Whether its class, or a base of that, is of one of them. It imports none."""
    return any(it.__module__.partition(".")[0] in packages for it in type(value).__mro__)


def path_text(path: Any) -> str:
    text = os.path.expanduser(os.fsdecode(path))
    if not text:
        raise UsageError("a path is empty")
    return text


def _text(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return path_text(value)
    if isinstance(value, bool) or is_from(value, "numpy") and value.dtype == bool:
        return str(bool(value)).lower()
    if isinstance(value, numbers.Integral):
        return f"EPSG:{value}" if name.endswith("crs") else str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, timedelta):
        return f"{-(-value // timedelta(seconds=1))}s"
    if is_from(value, "pyproj"):
        return str(value.to_json())
    if is_from(value, "shapely"):
        return _geometry_text(name, value)
    if isinstance(value, Mapping):
        if name.endswith("crs"):
            return json.dumps(value)
        return ",".join(f"{column}={own}" for column, own in value.items())
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return ",".join(_text("", it) for it in value)
    raise TypeError(f"{name}= cannot take a {type(value).__name__}")


def _geometry_text(name: str, geometry: Any) -> str:
    if name == "near" and geometry.geom_type == "Point" and not geometry.is_empty:
        return f"{geometry.x!r},{geometry.y!r}"
    if name != "intersects":
        raise TypeError(f"{name}= cannot take a {geometry.geom_type}")
    # WKT would round the coordinates.
    return str(geometry.wkb_hex)


def as_text(keywords: Mapping[str, object]) -> dict[str, str]:
    """None is as if the keyword were left out."""
    texts = {name: _text(name, value) for name, value in keywords.items() if value is not None}
    for name, opposite in OPPOSITES.items():
        if texts.get(name) == "false":
            texts[opposite] = "true"
    return texts
