"""What the calls on an index give back."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Update:
    """The outcome of an append, a delete or a compaction."""

    version: int
    """The version that it made, or else the one that it found."""
    is_committed: bool
    """False if there was nothing to do."""
    indexed: int
    skipped: int
    """New records that are in no cell, since they are malformed or have no geometry."""
    filtered: int
    """Records that failed `where`."""
    deleted: int
    """With `count=True`, those that would be."""
    replaced: int
    cleared: int
    untested: int
    """Malformed records that a delete could not test."""
    files_added: int
    files_dropped: int
    passed_over: list[str]
    """The inputs that the index held already."""


@dataclass(frozen=True)
class DataFile:
    """A file of an index, which serves as its own path. Rows with no geometry are in no cell."""

    path: str
    records: int
    size: int
    cell: int | None
    bounds: tuple[float, float, float, float] | None

    def __fspath__(self) -> str:
        return self.path


@dataclass(frozen=True)
class Picture:
    """SVG or PNG, which a notebook shows."""

    data: bytes = field(repr=False)

    def _repr_svg_(self) -> str | None:
        return self.data.decode() if self.data.startswith(b"<svg") else None

    def _repr_png_(self) -> bytes | None:
        return None if self.data.startswith(b"<svg") else self.data
