"""Reads a database that its host may be writing, without making it wait and without writing beside it."""

from __future__ import annotations

import errno
import os
import time
from pathlib import Path
from typing import Any

import apsw

from flex.base.system import WINDOWS
from flex.history.readers.finding import LOG

ATTEMPTS = 6
PAUSE_SECONDS = 0.05
_PASSING = (apsw.BusyError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.ProtocolError, apsw.IOError, apsw.NoMemError)


class UnreadableError(OSError):
    """Health shows the reason, so it never quotes the file."""

    def __init__(self, reason: str) -> None:
        super().__init__(errno.EINVAL, reason)


class LiveDatabase:
    """Each query is a short transaction of its own, so the host can always reset its log."""

    def __init__(self, path: str) -> None:
        self.has_left_out_rows = False
        """A query met text that is not UTF-8 in a column that it did not ask for as bytes, such as an id."""
        self._path = os.path.realpath(path)
        self._columns: dict[str, set[str]] = {}
        self._connection: apsw.Connection | None = None
        self._unlocked_at: list[tuple[int, ...] | None] | None = None
        """The state of the files when they were opened without locks. An answer holds only if it is still theirs."""

    def query(self, sql: str, *arguments: Any) -> list[tuple[Any, ...]]:
        reason = "the host kept changing it"
        for attempt in range(ATTEMPTS):
            try:
                rows = self._readable((self._connection or self._connect()).execute(sql, arguments))
                if self._undisturbed():
                    return rows
            except (apsw.Error, UnicodeDecodeError) as error:
                damaged = isinstance(error, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError)
                reason = "it is damaged, or not a database" if damaged else f"SQLite says {type(error).__name__}"
                if self._undisturbed() and not isinstance(error, _PASSING):
                    break
            self.close()
            time.sleep(attempt * PAUSE_SECONDS)
        raise UnreadableError(reason)

    def columns(self, table: str) -> set[str]:
        if table not in self._columns:
            self._columns[table] = {name for (name,) in self.query("SELECT name FROM pragma_table_info(?)", table)}
        return self._columns[table]

    def close(self) -> None:
        """Close the connection. The next query opens it again."""
        if self._connection:
            self._connection.close()
        self._connection = None

    def _readable(self, cursor: apsw.Cursor) -> list[tuple[Any, ...]]:
        rows = []
        while True:
            try:
                rows.append(next(cursor))
            except StopIteration:
                return rows
            except UnicodeDecodeError:
                self.has_left_out_rows = True

    def _connect(self) -> apsw.Connection:
        os.stat(self._path)
        if not os.access(self._path, os.R_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        _, log, index, journal = self._unlocked_at = self._files()
        if (log and index) or (journal and journal[0]):
            options, self._unlocked_at = "readonly_shm=1", None
        elif log and log[0]:
            # A copy made without the log's index: SQLite builds one in memory if it believes that it is alone.
            options = "vfs=" + ("win32-none" if WINDOWS else "unix-none")
        else:
            # Even a read-only connection would create a log and an index, and could not remove them.
            options = "immutable=1"
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        self._connection = apsw.Connection(f"{Path(self._path).as_uri()}?mode=ro&{options}", flags=flags)
        self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        if options.startswith("vfs"):
            self._connection.pragma("locking_mode", "exclusive")
        return self._connection

    def _undisturbed(self) -> bool:
        return self._unlocked_at is None or self._unlocked_at == self._files()

    def _files(self) -> list[tuple[int, ...] | None]:
        return [_state(self._path + suffix) for suffix in ("", LOG, "-shm", "-journal")]


def _state(path: str) -> tuple[int, ...] | None:
    try:
        state = os.stat(path)
    except OSError:
        return None
    return state.st_size, state.st_mtime_ns, state.st_ino
