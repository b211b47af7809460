"""The exceptions. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """Any failure. The attributes say where it is, as far as that is known.

    >>> try:
    ...     gw.query("stations.csv", where="station > 1").count()
    ... except gw.Error as error:
    ...     error.path, error.line
    ('stations.csv', 2)
    """

    path: str | None = None
    line: int | None = None
    """In a file of text, counted from 1."""
    offset: int | None = None
    """In bytes, where counting the lines would take too long."""
    row: int | None = None
    """In a table or a GeoJSON collection, counted from 1; in a GeoPackage, the row's key."""


class UsageError(Error, ValueError):
    """The keywords are wrong in themselves."""


class InputError(Error, ValueError):
    """An input, or a record of it, cannot be taken as it is."""


class StorageError(Error, OSError):
    """The storage has refused or failed a call."""


class NotFoundError(StorageError, FileNotFoundError):
    """A path leads to nothing."""


class ExistsError(StorageError, FileExistsError):
    """The output is there already."""


class DeniedError(StorageError, PermissionError):
    """The storage does not allow it."""


class DamagedError(StorageError):
    """A file is not as it was written."""


class ChangedError(Error, RuntimeError):
    """The index changed while it was read. Reading it again gives the new version."""


class InternalError(Error, RuntimeError):
    """A fault in gridwright itself."""
