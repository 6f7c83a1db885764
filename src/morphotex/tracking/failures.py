"""One true message for each way in which an MLflow store fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from morphotex.errors import MorphotexError, WorkspaceError, without_secrets
from morphotex.writing import NO_RIGHTS, NO_ROOM, disk_advice, disk_cause

_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_DAMAGED = (
    "The file is damaged or incomplete. Restore it from a backup; the runs' files in mlruns are not affected."
)
_SQLITE_ADVICE = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: NO_ROOM,
    # SQLite does not pass on which error the system gave it.
    sqlite3.SQLITE_IOERR: (
        "Check the disk, its free space and any limit on the size of files, then run the same command again."
    ),
    sqlite3.SQLITE_READONLY: NO_RIGHTS,
    sqlite3.SQLITE_CANTOPEN: NO_RIGHTS,
    sqlite3.SQLITE_BUSY: "Another program holds the database. Close it, then run the same command again.",
}
_LIBRARIES = ("mlflow", "sqlalchemy")


class RefusalError(WorkspaceError):
    """The store works, but lacks what was asked for, or has it already."""

    def __init__(self, message: str, is_absent: bool = False) -> None:
        super().__init__(message)
        self.is_absent = is_absent


def damaged(uri: str, cause: str) -> WorkspaceError:
    return _failure(uri, cause, _DAMAGED)


@contextmanager
def reaching(uri: str) -> Iterator[None]:
    """Turn a failure of the store into a message that is free of credentials."""
    try:
        yield
    except MorphotexError:
        raise
    except Exception as error:
        # Told by their module, as importing the classes takes a second.
        if not (isinstance(error, sqlite3.Error | OSError) or type(error).__module__.startswith(_LIBRARIES)):
            raise
        if (code := getattr(error, "error_code", None)) in (*_ABSENT, "RESOURCE_ALREADY_EXISTS"):
            message = (
                f"MLflow refused: {_brief(error)}. If that changed meanwhile, run the same command again."
            )
            raise RefusalError(message, code in _ABSENT) from None
        raise _explained(uri, error) from None


def _explained(uri: str, error: BaseException) -> WorkspaceError:
    cause: BaseException | None = error
    while cause:
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if advice := _SQLITE_ADVICE.get(code):
            return _failure(uri, _brief(cause), advice)
        if isinstance(cause, OSError) and (advice := disk_advice(cause)):
            return _failure(uri, _brief(cause) if advice == NO_RIGHTS else disk_cause(cause), advice)
        cause = cause.__cause__
    advice = "Check the server or the disk, then run the same command again; finished work is kept."
    return _failure(uri, _brief(error), advice)


def _brief(error: BaseException) -> str:
    return without_secrets(" ".join(str(error).split()))[:300].rstrip(".")


def _failure(uri: str, cause: str, advice: str) -> WorkspaceError:
    return WorkspaceError(f"The MLflow store at {without_secrets(uri)} failed: {cause}. {advice}")
