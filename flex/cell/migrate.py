"""Brings a cell to the current format. The work is done on a copy, and the old file is kept."""

import os
import shutil
from contextlib import closing

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, schema, store
from flex.cell.cell import Cell


def migrate(home: Home, cell: Cell) -> None:
    with store.write_lock(home, cell):
        with closing(store.open_reader(cell.path, any_version=True)) as db:
            version = db.pragma("user_version")
        draft = cell.path + ".migrating"
        try:
            if version < schema.current_version():
                _keep_backup(home, cell, version, draft)
                store.copy_file(cell.path, draft)
                _upgrade(draft, cell)
                store.replace_file(home, cell, draft)
        finally:
            store.remove_file(draft)


def run_steps(db: apsw.Connection, kind: str) -> None:
    """Take a working copy to the current format, in one commit."""
    with db:
        for version in range(db.pragma("user_version"), schema.current_version()):
            schema.MIGRATIONS[version - 1](db, kind)
            kinds.find(kind).migrate(db, version)
        db.pragma("user_version", schema.current_version())


def _keep_backup(home: Home, cell: Cell, version: int, draft: str) -> None:
    """Copy the cell to backups/. The copy gets its name only once it is whole."""
    backup = os.path.join(home.make("backups"), f"{cell.uuid}.format-{version}.db")
    store.copy_file(cell.path, draft)
    store.remove_file(backup)
    shutil.move(draft, backup)


def _upgrade(draft: str, cell: Cell) -> None:
    count = "SELECT count(*) FROM _raw_chunks"
    try:
        with closing(store.open_writer(draft, any_version=True)) as db:
            if (verdict := _check(db)) != "ok":
                raise apsw.CorruptError(verdict)
            before = db.execute(count).get
            run_steps(db, cell.kind)
            fault = None if db.execute(count).get >= before and _check(db) == "ok" else "it would have lost data"
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error
    except apsw.Error as error:
        fault = str(error)
    if fault:
        raise FlexError(
            f"upgrading the cell {cell.name} failed ({fault}), so it was left as it is",
            hint="go back to the flex version that wrote it, and report this as a bug",
        )


def _check(db: apsw.Connection) -> str:
    return str(db.execute("PRAGMA quick_check(1)").fetchall()[0][0]).splitlines()[-1]
