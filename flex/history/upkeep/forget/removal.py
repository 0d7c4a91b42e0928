"""`flex remove`: a whole cell, with all that was derived or copied from it. Its module's tombstones stay."""

from __future__ import annotations

import os
import re
from collections import Counter
from contextlib import closing
from typing import Any

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, scrubbing, store
from flex.cell.cell import Cell
from flex.cell.damage.integrity import refuse_newer
from flex.cell.leftovers import workspace
from flex.history import opt_outs
from flex.history.derive.identity.update import identify
from flex.history.store import changes
from flex.hosts import HOSTS

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def count_sessions(home: Home, cell: Cell) -> tuple[int, int] | None:
    """Return how many sessions the cell has, and how many are whole only there. Return None if it cannot be read."""
    refuse_newer(cell.path)
    if (sessions := _sessions(cell)) is None:
        return None
    same_host = [other for other in registry.list_cells(home) if other.module == cell.module]
    others = [other for other in same_host if other.uuid != cell.uuid]
    copies = [_in_transcripts(cell), *(_sessions(other) or {} for other in others)]
    only_here = 0
    for name, count in sessions.items():
        if all(copy.get(name, 0) < count for copy in copies):
            only_here += 1
    return len(sessions), only_here


def remove(home: Home, cell: Cell) -> None:
    with workspace(home), store.refresh_lock(home, cell), store.write_lock(home, cell):
        refuse_newer(cell.path)
        scrubbing.drop_copies(home, cell)
        if os.path.isdir(home.path("cells")):
            for turn in changes.waiting_turns(cell, held_too=True):
                store.remove_file(turn)
        store.remove_file(cell.path)
        store.remove_file(cell.path + scrubbing.SCRUB_OWED)
        registry.unregister(home, cell)
    if cell.in_history and cell.module in HOSTS:
        opt_outs.add(home, cell.module)
    identify(home)


def _sessions(cell: Cell) -> dict[str, int] | None:
    found = _rows(cell, "SELECT session_id, message_count FROM _raw_sessions WHERE message_count")
    return None if found is None else dict(found)


def _in_transcripts(cell: Cell) -> Counter[str]:
    """Count the messages that each session's files held when they were last read, unless they have shrunk since."""
    present = changes.source_files(cell)
    found: Counter[str] = Counter()
    for name, size, records in _rows(cell, "SELECT path, size, records FROM _sync_files") or ():
        if (path := os.fsdecode(name)) in present and present[path].st_size >= (size or 0):
            # Hosts name a transcript, or the folder of its sub-agents, after its session.
            names = {step.partition(".")[0] for step in path.split(os.sep)}
            names.update(_UUID.findall(path))
            found.update(dict.fromkeys(names, records))
    return found


def _rows(cell: Cell, select: str) -> list[Any] | None:
    try:
        with closing(store.open_reader(cell.path, any_version=True)) as db:
            return db.execute(select).fetchall()
    except (FlexError, apsw.Error, UnicodeDecodeError):
        return None
