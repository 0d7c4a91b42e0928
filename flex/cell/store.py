"""Opening a cell's file, for reading and for writing."""

from __future__ import annotations

import os
import time

import apsw

from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import APPLICATION_ID, Home
from flex.base.locks import Lock
from flex.base.system import files
from flex.cell import kinds, schema
from flex.cell.redaction_version import mark_current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.cell.cell import Cell

BUSY_MS = 10_000
WAL_KEPT_BYTES = 4 << 20
STORAGE_ERRORS = (
    apsw.FullError,
    apsw.IOError,
    apsw.CorruptError,
    apsw.NotADBError,
    apsw.CantOpenError,
    apsw.ReadOnlyError,
    apsw.BusyError,
    # SQLite does not check text, so a garbled one first shows when Python reads it.
    UnicodeDecodeError,
)

# The keys of `_meta` that several packages use. Any other is named in the one that does.
CELL_KEY = "cell"
"""Its settings; see `Cell.to_json`."""
REFRESHED_KEY = "refreshed_at"
PROBLEM_KEY = "refresh_problem"
"""Why the cell holds less than its source does, such as a failed fetch. A kind's `read` sets and clears it."""
PROVENANCE_KEY = "provenance"
"""`public` or `private`."""
SECOND_READ_KEY = "second_read"
"""A migration sets it if the source must be read once more. The kind keeps there how far that has come."""
FILE_IDENTITY_KEY = "file_identity"
"""A digest of all that decided a history's `file_uuid`s."""


class DamagedError(FlexError):
    """The cell's file is missing or is not what was written."""


def open_reader(path: str, *, any_version: bool = False, busy_ms: int | None = None) -> apsw.Connection:
    """Open a connection that cannot write. Never hold a read open for long: the write-ahead log could not shrink.

    A cell of an older format is migrated first, here and in `open_writer`, unless `any_version` will do.
    """
    try:
        try:
            return _open(path, apsw.SQLITE_OPEN_READONLY, any_version, busy_ms)
        except (apsw.CantOpenError, apsw.ReadOnlyError):
            if not os.path.exists(path) or _size(path + "-wal"):
                raise
            # In a read-only folder, such as an agent's sandbox, SQLite cannot make its shared-memory file.
            escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
            return _open(
                f"file:{escaped}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI, any_version, busy_ms
            )
    except STORAGE_ERRORS as error:
        raise explain(error, path) from error


def open_writer(path: str, *, any_version: bool = False, busy_ms: int | None = None) -> apsw.Connection:
    """Open a connection for a file that no one else uses yet, or for the holder of `write_lock`."""
    try:
        db = _open(path, apsw.SQLITE_OPEN_READWRITE, any_version, busy_ms)
        # After a power cut the last commits may be gone, but with their cursors: they are read again.
        db.pragma("synchronous", "normal")
        # Without it a power cut can damage the file on macOS. Elsewhere it does nothing.
        db.pragma("fullfsync", True)
        db.pragma("journal_size_limit", WAL_KEPT_BYTES)
        # Private text must not spill into the system's temporary folder.
        db.pragma("temp_store", "memory")
    except STORAGE_ERRORS as error:
        raise explain(error, path) from error
    return db


def create_file(path: str, cell: Cell) -> None:
    """Make an empty cell, which appears at `path` whole or not at all."""
    draft = path + ".new"
    remove_file(draft)
    make_private(draft)
    try:
        db = apsw.Connection(draft)
        try:
            with db:
                db.pragma("application_id", APPLICATION_ID)
                schema.create(db, cell.kind)
                set_meta(db, CELL_KEY, cell.to_json())
                mark_current(db)
            db.pragma("journal_mode", "wal")
        finally:
            db.close()
    except STORAGE_ERRORS as error:
        remove_file(draft)
        raise explain(error, draft) from error
    files.replace(draft, path)


def make_private(path: str) -> None:
    """Create a file before SQLite does, which would use the umask. Its side files inherit the mode."""
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def remove_file(path: str) -> None:
    for name in (path, path + "-wal", path + "-shm", path + "-journal"):
        if os.path.lexists(name):
            files.remove(name)


def size_on_disk(path: str) -> int:
    return _size(path) + _size(path + "-wal")


def refresh_lock(home: Home, cell: Cell, wait: float | None = None) -> Lock:
    """Return the lock that admits one refresher at a time. Take it before the write lock, never after."""
    name = f"{cell.uuid}.refresh"
    kind = kinds.table().get(cell.kind)
    if wait is None and kind and kind.scheduled:
        return _AnnouncedLock(home, name)
    return Lock(home, name, wait=wait)


class _AnnouncedLock(Lock):
    """A refresh lock that lets its holder see that someone waits; see `Run.is_awaited`."""

    def acquire(self) -> bool:
        with Lock(self._home, self._name.replace(".refresh", ".awaited")):
            return super().acquire()


def write_lock(home: Home, cell: Cell, wait: float | None = None) -> Lock:
    return Lock(home, f"{cell.uuid}.write", wait=wait)


class writing:
    """Holds the cell's write lock and gives a fresh connection. Wrap the writes themselves in `with db:`."""

    def __init__(self, home: Home, cell: Cell, wait: float | None = None) -> None:
        self._path = cell.path
        self._busy_ms = home.busy_ms
        self._lock = write_lock(home, cell, wait)

    def __enter__(self) -> apsw.Connection:
        self._lock.__enter__()
        try:
            self._db = open_writer(self._path, busy_ms=self._busy_ms)
        except BaseException:
            self._lock.release()
            raise
        return self._db

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._db.close(force=True)
        finally:
            self._lock.release()
        if isinstance(error, STORAGE_ERRORS):
            raise explain(error, self._path) from error


def copy_file(path: str, target: str) -> None:
    """Make a consistent copy of a cell that may be in use."""
    remove_file(target)
    make_private(target)
    try:
        _copy_pages(path, target)
    except BaseException:
        remove_file(target)
        raise


def replace_file(home: Home, cell: Cell, new_path: str) -> None:
    """Give the cell the contents of `new_path` in one commit, and remove that file. The caller holds the write lock.

    A rename would pair running readers' old pages with the new write-ahead log.
    """
    _copy_pages(new_path, cell.path)
    remove_file(new_path)


def shrink_log(db: apsw.Connection, *, wait_ms: int = 200) -> bool:
    """Move the write-ahead log into the file and empty it. False if a reader was in the way."""
    usual_ms = db.pragma("busy_timeout")
    db.set_busy_timeout(wait_ms)
    try:
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    except apsw.BusyError:
        return False
    finally:
        db.set_busy_timeout(usual_ms)
    return True


def get_meta(db: apsw.Connection, key: str) -> str | None:
    value: str | None = db.execute("SELECT value FROM _meta WHERE key = ?", (key,)).get
    return value


def set_meta(db: apsw.Connection, key: str, value: str | None) -> None:
    if value is None:
        db.execute("DELETE FROM _meta WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO _meta VALUES (?, ?)", (key, value))


def owes_second_read(db: apsw.Connection) -> bool:
    return get_meta(db, SECOND_READ_KEY) is not None


def refreshed_at(db: apsw.Connection) -> int:
    """Return when a refresh last committed, or 0 if none has."""
    return int(get_meta(db, REFRESHED_KEY) or 0)


def note_refresh(db: apsw.Connection) -> None:
    set_meta(db, REFRESHED_KEY, str(int(time.time())))


def explain(error: apsw.Error | UnicodeDecodeError, path: str) -> FlexError:
    """Return what one of `STORAGE_ERRORS` means for the user."""
    if isinstance(error, UnicodeDecodeError):
        return _damaged(path, "a stored text is garbled")
    if isinstance(error, apsw.CorruptError | apsw.NotADBError):
        return _damaged(path, str(error))
    if isinstance(error, apsw.CantOpenError) and not os.path.exists(path):
        return _damaged(path, "the file is missing")
    if isinstance(error, apsw.BusyError):
        return FlexError(f"another program keeps {path} locked", hint="close that program, then try again")
    if isinstance(error, apsw.FullError | apsw.IOError):
        return FlexError(
            f"the disk is full or failing at {path} ({error}); what was stored before is safe",
            hint="free some space there, then run the command again",
        )
    return FlexError(f"cannot use {path}: {error}", hint="check the permissions of that file and its folder")


def _damaged(path: str, why: str) -> DamagedError:
    return DamagedError(
        f"the cell at {path} is damaged ({why})",
        hint="run `flex sync --repair`, which keeps that file, salvages it and reads the source again",
    )


def _open(name: str, flags: int, any_version: bool, busy_ms: int | None) -> apsw.Connection:
    db = apsw.Connection(name, flags=flags)
    try:
        db.set_busy_timeout(busy_ms or BUSY_MS)
        version = db.pragma("user_version")
        if db.pragma("application_id") != APPLICATION_ID or version < 1:
            raise _damaged(name, "it does not start like a flex cell")
        if version > schema.current_version():
            raise NewerFormatError(f"the cell at {name}", version)
        if version < schema.current_version() and not any_version:
            _migrate(db.filename, busy_ms)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(path: str, busy_ms: int | None) -> None:
    from flex.cell.migrate import run_steps

    db = open_writer(path, any_version=True, busy_ms=busy_ms)
    try:
        run_steps(db, str(db.execute("SELECT value ->> 'kind' FROM _meta WHERE key = ?", (CELL_KEY,)).get))
    except (apsw.ReadOnlyError, apsw.CantOpenError) as error:
        raise FlexError(
            f"the cell at {path} is from an earlier flex, and cannot be upgraded where it cannot be written",
            hint="run `flex sync` outside the sandbox",
        ) from error
    except STORAGE_ERRORS as error:
        raise explain(error, path) from error
    except apsw.Error as error:
        raise FlexError(
            f"upgrading the cell at {path} failed ({error}), so it was left as it is",
            hint="run `flex sync --repair`; if that finds nothing, report this as a bug",
        ) from error
    finally:
        db.close()


def _copy_pages(path: str, target: str) -> None:
    source = open_reader(path, any_version=True)
    try:
        copy = apsw.Connection(target, flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            copy.set_busy_timeout(BUSY_MS)
            with copy.backup("main", source, "main") as backup:
                backup.step()
            shrink_log(copy)
        finally:
            copy.close()
    except STORAGE_ERRORS as error:
        raise explain(error, target) from error
    finally:
        source.close()


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
