"""Checks a cell, and has its kind build it anew if it is damaged."""

from __future__ import annotations

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

from flex.base import times
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import kinds, registry, store
from flex.cell.caches import drop_caches
from flex.cell.cell import Cell
from flex.cell.damage.integrity import integrity_problem, refuse_newer
from flex.cell.refresh import Progress

DRAFT = ".repairing"


@dataclass
class Repaired:
    cell: Cell
    problem: str | None = None
    """None if the cell was sound, and nothing was done."""
    set_aside: str | None = None
    salvaged: int = 0
    """Messages read whole from the damaged file and the cell's backups."""
    reread: int = 0
    partial: int = 0
    """Messages that the source no longer has, and of which only a part could be read."""
    lost: int = 0
    """Messages that are known to be gone. Where the damage took every trace of one, it is not counted."""


def repair(home: Home, cell: Cell, progress: Progress | None = None) -> Repaired:
    """Check the cell in depth, and rebuild it if it is damaged or missing. Vectors are left to be made again."""
    with store.refresh_lock(home, cell), store.write_lock(home, cell), ExitStack() as cleanup:
        if cell.uuid not in {known.uuid for known in registry.list_cells(home)}:
            raise FlexError(f"the cell {cell.name} has been removed", hint="`flex init` builds it again")
        done = Repaired(cell, integrity_problem(cell, deep=True))
        if done.problem is None:
            return done
        refuse_newer(cell.path)
        if cell.origin:
            raise FlexError(f"{cell.name} is damaged ({done.problem})", hint=f"run `flex hub pull {cell.name}` again")
        home.make("cells")
        try:
            kinds.find(cell.kind).rebuild(home, done, progress, cleanup)
        except store.STORAGE_ERRORS as error:
            raise store.explain(error, cell.path + DRAFT) from error
    kinds.find(cell.kind).after_rebuild(home, done, progress)
    return done


def start_empty(home: Home, done: Repaired) -> None:
    done.set_aside = set_aside(home, done.cell)
    store.create_file(done.cell.path, done.cell)
    drop_caches(home, done.cell)


def set_aside(home: Home, cell: Cell) -> str | None:
    """Move a damaged cell's file to backups/, and return its new path.

    A kill in here leaves a missing cell, which the next repair salvages from backups/.
    """
    stamp = f"{times.local(form='%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    kept = os.path.join(home.make("backups"), f"{cell.uuid}.damaged-{stamp}.db")
    has_file, has_log = os.path.exists(cell.path), os.path.exists(cell.path + "-wal")
    if has_log and os.path.getsize(cell.path + "-wal"):
        store.make_private(kept)
        shutil.copy(cell.path + "-wal", kept + "-wal")
    if has_file:
        shutil.move(cell.path, kept)
    store.remove_file(cell.path)
    return kept if os.path.exists(kept) else None
