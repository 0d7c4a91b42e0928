"""Reads registry.db as it is, and opens its cells without waiting.

Hooks use this alone: `flex.cell.registry` and `flex.cell.store` are slower to import, and take locks.
"""

from __future__ import annotations

import apsw

from flex.base import fast_json
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import APPLICATION_ID, Home
from flex.cell import schema
from flex.cell.cell import Cell

VERSION = 1
BUSY_MS = 40
"""A cell that some other program keeps locked for longer is passed over."""


def read_cells(home: Home) -> list[Cell] | None:
    """Return the cells that the registry lists, or None if it is missing or damaged."""
    home.refuse_path_that_is_not_utf_8()
    try:
        rows = _read_rows(home.path("registry.db"))
    except apsw.NoMemError:
        # Another thread's query has taken the memory; the file is not at fault.
        raise
    except (apsw.Error, UnicodeDecodeError):
        return None
    if rows is None:
        return None
    cells = []
    for uuid, settings in rows:
        values = fast_json.parse_object(settings.encode()) or {}
        try:
            cell = Cell(path=home.path("cells", f"{uuid}.db"), **values)
        except (TypeError, ValueError):
            return None
        if cell.uuid != uuid:
            return None
        cells.append(cell)
    return cells


def own_cells(home: Home, kind: str) -> list[Cell]:
    """Return this machine's cells of one kind, by name, or none if the registry cannot be read.

    A cell that was pulled from a hub is left out: other people's words reach an agent only when it asks for them.
    """
    try:
        cells = read_cells(home) or []
    except NewerFormatError:
        return []
    own = [cell for cell in cells if cell.kind == kind and cell.module and not cell.origin]
    return sorted(own, key=lambda cell: cell.name)


def open_at_once(cell: Cell) -> apsw.Connection | None:
    """Return a snapshot of the cell, or None if it is missing, locked, damaged or of a newer format."""
    try:
        db = apsw.Connection(cell.path, flags=apsw.SQLITE_OPEN_READONLY)
    except apsw.Error:
        return None
    try:
        db.set_busy_timeout(BUSY_MS)
        if db.pragma("user_version") < schema.current_version():
            from flex.cell import store

            store.open_reader(cell.path, busy_ms=BUSY_MS).close()
        db.execute("BEGIN")
        if db.pragma("application_id") == APPLICATION_ID and db.pragma("user_version") == schema.current_version():
            return db
    except (apsw.Error, FlexError):
        pass
    db.close(force=True)
    return None


def _read_rows(path: str) -> list[tuple[str, str]] | None:
    db = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READONLY)
    try:
        if db.pragma("application_id") != APPLICATION_ID:
            return None
        version = db.pragma("user_version")
        if version > VERSION:
            raise NewerFormatError(path, version)
        return [(str(uuid), str(settings)) for uuid, settings in db.execute("SELECT uuid, settings FROM cells")]
    finally:
        db.close()
