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
from flex.cell import kinds, store
from flex.cell.cell import Cell

WAIT_SECONDS = 0.5
"""A hook may be the first to notice the move."""


def places_with_this_one(home: Home, cells: list[Cell]) -> list[Place]:
    """Return the list of places as it will be recorded."""
    known = moves.places(home)
    if not known and (before := _place_before_any_record(home, cells)):
        return [before, Place.of(home)]
    if not known or moves.has_left(home, known[-1]):
        return [*known, Place.of(home)]
    return known


def follow(home: Home, cells: list[Cell], move: Move) -> None:
    """Change the folders of these values. Nothing is written."""
    for cell in cells:
        kind = None if cell.origin else kinds.table().get(cell.kind)
        usual = kind.usual_roots(home, cell) if kind else []
        roots = []
        for root in cell.roots:
            moved = move.follow(root)
            # A host that has not run in the new home yet has no folder there.
            roots.append(moved if moved in usual else move.follow_if_moved(root))
        cell.roots = list(dict.fromkeys(roots))


def store_in_cells(home: Home, cells: list[Cell], move: Move) -> None:
    """Write the move into each cell.

    A busy or damaged cell is passed over: the registry is what counts, and `flex health` names a missing folder.
    """
    for cell in cells:
        if cell.roots or kinds.ambient(cell):
            with suppress(FlexError, apsw.Error), store.writing(home, cell, WAIT_SECONDS) as db, db:
                store.set_meta(db, store.CELL_KEY, cell.to_json())
                if not cell.origin:
                    kinds.find(cell.kind).follow_move(home, db, move)


def record(home: Home, places: list[Place]) -> None:
    atomic.write_whole(home.path(moves.FILE), [moves.encode(places)])


def _place_before_any_record(home: Home, cells: list[Cell]) -> Place | None:
    """Work out where a data folder of flex 0.1.0 was before it moved.

    flex 0.1.0 kept no places. But its ledger has a host's folder as `~/...`, and that host's cell has it in full.
    """
    try:
        with open(home.path("installer", "ledger.json"), "rb") as file:
            installs = json.load(file)["installs"].values()
        folders = {each.get("host"): each["root"] for each in installs if each.get("scope", "user") == "user"}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    for cell in cells:
        folder = str(folders.get(cell.module))
        if not (cell.in_history and cell.roots and folder.startswith("~/")):
            continue
        is_here = os.path.realpath(home.expand(folder)) in map(os.path.realpath, cell.roots)
        if not is_here and cell.roots[0].endswith(folder[1:]):
            user = cell.roots[0].removesuffix(folder[1:])
            data = os.path.join(user, os.path.basename(home.data))
            return Place(user, os.path.realpath(user), data)
    return None
