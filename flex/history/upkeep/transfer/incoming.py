"""Opens a file that is to be imported. It is checked from end to end, on a copy, before any cell is touched."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import apsw
import msgspec

from flex.base import limits
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import APPLICATION_ID
from flex.cell import migrate, schema, store
from flex.cell.cell import HISTORY
from flex.cell.damage.integrity import SQLITE_MAGIC
from flex.cell.transfer import archive
from flex.history.readers import SOURCES
from flex.history.store.corrections import correct_from_stored_text
from flex.history.upkeep.transfer import cell_rows, getflex
from flex.history.upkeep.transfer.merge import Arrival, SessionNote

WHAT_IS_READ = "import reads a file from `flex export`, a flex cell, or a getflex cell of Claude Code or Codex history"


class Described(msgspec.Struct):
    """The settings that travel with a cell. The folders that it followed are another machine's, and do not."""

    name: str
    module: str
    kind: str = HISTORY
    embed: bool = True
    description: str = ""


@dataclass(frozen=True)
class Incoming:
    db: apsw.Connection
    cell: Described
    sessions: dict[str, SessionNote]
    from_getflex: bool

    def arrivals(self) -> Iterator[Arrival]:
        if not self.from_getflex:
            return cell_rows.arrivals(self.db)
        each = (getflex.arrivals(self.db, self.cell.module, note) for note in self.sessions.values())
        return itertools.chain.from_iterable(each)

    def forgotten(self) -> set[bytes]:
        return set() if self.from_getflex else cell_rows.forgotten(self.db)


@contextmanager
def open_incoming(path: str, folder: str, passphrase: Callable[[], str]) -> Iterator[Incoming]:
    copy = os.path.join(folder, "cell.db")
    try:
        _extract(path, copy, passphrase)
        db = apsw.Connection(copy)
    except apsw.Error as error:
        raise _unreadable(path, error) from error
    try:
        try:
            incoming = _examine(db, path)
            for _ in incoming.arrivals():
                pass
        except (apsw.Error, ValueError, msgspec.ValidationError) as error:
            raise _unreadable(path, error) from error
        yield incoming
    finally:
        db.close(force=True)


def _extract(path: str, copy: str, passphrase: Callable[[], str]) -> None:
    if not os.path.isfile(path):
        raise FlexError(f"there is no file {path}", hint=WHAT_IS_READ)
    if archive.is_archive(path):
        archive.unpack(path, copy, path, passphrase() if archive.is_encrypted(path) else None)
        return
    with open(path, "rb") as file:
        start = file.read(len(SQLITE_MAGIC))
    if start != SQLITE_MAGIC:
        raise FlexError(f"{path} is not a cell or an export; nothing was changed", hint=WHAT_IS_READ)
    _copy_database(path, copy)


def _copy_database(path: str, copy: str) -> None:
    store.make_private(copy)
    if not os.path.exists(path + "-shm"):
        # No program has it open, and opening it would leave files in a folder that is not ours.
        for suffix in ("", "-wal"):
            if os.path.exists(path + suffix):
                shutil.copyfile(path + suffix, copy + suffix)
        return
    with (
        closing(apsw.Connection(path, flags=apsw.SQLITE_OPEN_READONLY)) as source,
        closing(apsw.Connection(copy)) as target,
    ):
        source.set_busy_timeout(store.BUSY_MS)
        with target.backup("main", source, "main") as backup:
            backup.step()


def distrust(db: apsw.Connection) -> None:
    """Switch off the file's views and triggers, which are a stranger's code."""
    for setting in (apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER):
        db.config(setting, 0)
    db.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
    db.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
    db.pragma("cell_size_check", True)
    db.pragma("temp_store", "memory")


def _examine(db: apsw.Connection, path: str) -> Incoming:
    distrust(db)
    is_ours = db.pragma("application_id") == APPLICATION_ID
    version = db.pragma("user_version")
    if is_ours and version > schema.current_version():
        raise NewerFormatError(path, version)
    if is_ours and 0 < version < schema.current_version():
        migrate.run_steps(db, HISTORY)
    if is_ours and store.owes_second_read(db):
        with db:
            correct_from_stored_text(db)
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage")}
    wanted = cell_rows.TABLES if is_ours else getflex.TABLES
    if not tables.issuperset(wanted):
        raise FlexError(f"{path} is not a history cell; nothing was changed", hint=WHAT_IS_READ)
    for table in wanted:
        if (verdict := db.execute(f"PRAGMA quick_check({table})").fetchall()[0][0]) != "ok":
            raise ValueError(str(verdict).splitlines()[-1])
    if is_ours:
        cell = msgspec.convert(limits.load_json(str(store.get_meta(db, store.CELL_KEY))), Described)
        cell_rows.index_keys(db)
    else:
        host = getflex.host_of(db)
        cell = Described(name=host.replace("-", "_"), module=host)
    if cell.module not in SOURCES or cell.kind != HISTORY:
        raise FlexError(
            f"{path} holds {cell.module!r}, which flex cannot import; nothing was changed", hint=WHAT_IS_READ
        )
    sessions = cell_rows.sessions(db) if is_ours else getflex.sessions(db)
    return Incoming(db, cell, sessions, from_getflex=not is_ours)


def _unreadable(path: str, error: Exception) -> FlexError:
    if isinstance(error, apsw.FullError | apsw.IOError | apsw.BusyError):
        return store.explain(error, path)
    return FlexError(
        f"{path} is damaged, or is not a cell ({error}); nothing was changed",
        hint="copy it again, or make another with `flex export`",
    )
