"""Points the cells at the new home after the data folder has moved or was copied.

Transcripts are then read again from their start, since the new home may hold other files under the same names. The
writer knows each message by its key, so nothing is stored twice.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

import apsw

from flex.base import atomic, moves
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.moves import Move, Place
from flex.cell import store
from flex.cell.cell import Cell

WAIT_SECONDS = 0.5
"""A hook may be the first to notice the move."""


def places_with_this_one(home: Home, cells: list[Cell]) -> list[Place]:
    """The list of places as it will be recorded."""
    known = moves.places(home)
    if not known and (before := _place_before_any_record(home, cells)):
        return [before, Place.of(home)]
    if not known or moves.has_left(home, known[-1]):
        return [*known, Place.of(home)]
    return known


def follow(home: Home, cells: list[Cell], move: Move) -> None:
    """Change the folders of these values. Nothing is written."""
    from flex.history.readers import SOURCES

    for cell in cells:
        usual = SOURCES[cell.module].usual_roots(home) if cell.in_history and cell.module in SOURCES else []
        # A host that has not run in the new home yet has no folder there.
        roots = [move.follow(root) if move.follow(root) in usual else move.follow_if_moved(root) for root in cell.roots]
        cell.roots = list(dict.fromkeys(roots))


def store_in_cells(home: Home, cells: list[Cell], move: Move) -> None:
    """A busy or damaged cell is passed over: the registry is what counts, and `flex health` names a missing folder."""
    for cell in cells:
        if cell.roots or cell.indexes_notes:
            with suppress(FlexError, apsw.Error), store.writing(home, cell, WAIT_SECONDS) as db, db:
                store.set_meta(db, store.CELL_KEY, cell.to_json())
                if cell.indexes_notes:
                    _move_notes_folders(home, db, move)


def record(home: Home, places: list[Place]) -> None:
    atomic.write_whole(home.path(moves.FILE), [moves.encode(places)])


def _move_notes_folders(home: Home, db: apsw.Connection, move: Move) -> None:
    """The service tidies every folder that the cell knows, so none may be left in the old home."""
    from flex.cell import chunks
    from flex.notes.places import SESSIONS

    for f, stored, scope in db.execute("SELECT f, path, scope FROM _raw_folders").fetchall():
        assert isinstance(stored, bytes)
        old = os.fsdecode(stored)
        if scope == "user":
            new = home.path("notes")
        elif os.path.realpath(old) == os.path.join(move.old.data, "notes", SESSIONS):
            new = home.path("notes", SESSIONS)
        else:
            new = move.follow(old)
        row = (os.fsencode(new), os.fsencode(new).decode(errors="replace"), f)
        if not db.execute("UPDATE OR IGNORE _raw_folders SET path = ?, shown = ? WHERE f = ? RETURNING 1", row).get:
            # The folder has been read under its new name too.
            db.pragma("secure_delete", True)
            chunks.remove(db, [n for (n,) in db.execute("SELECT n FROM _raw_notes WHERE f = ? AND n NOT NULL", (f,))])
            for table, key in (("_edges_notes", "r"), ("_enrich_pinned", "n"), ("_raw_notes", "r")):
                db.execute(f"DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM _raw_notes WHERE f = ?)", (f,))
            db.execute("DELETE FROM _raw_folders WHERE f = ?", (f,))


def _place_before_any_record(home: Home, cells: list[Cell]) -> Place | None:
    """flex 0.1.0 kept no places. But its ledger has a host's folder as `~/...`, and that host's cell has it in full."""
    try:
        with open(home.path("installer", "ledger.json"), "rb") as file:
            installs = json.load(file)["installs"].values()
        folders = {each.get("host"): each["root"] for each in installs if each.get("scope", "user") == "user"}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    for cell in cells:
        folder = str(folders.get(cell.module))
        if not (cell.in_history and cell.roots and folder.startswith("~" + os.sep)):
            continue
        is_here = os.path.realpath(home.expand(folder)) in map(os.path.realpath, cell.roots)
        if not is_here and cell.roots[0].endswith(folder[1:]):
            user = cell.roots[0].removesuffix(folder[1:])
            return Place(user, os.path.realpath(user), os.path.join(user, os.path.basename(home.data)))
    return None
