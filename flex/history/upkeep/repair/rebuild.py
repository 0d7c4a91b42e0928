"""Builds a new cell beside a damaged one and then swaps them, so a kill at any point loses nothing."""

from __future__ import annotations

import copy
import os
import shutil
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry, store
from flex.cell.belonging import Projects
from flex.cell.cell import HISTORY, Cell
from flex.cell.integrity import integrity_problem, refuse_newer
from flex.cell.refresh import Progress, refresh, refresh_lock
from flex.history.derive.identity.settle import identify
from flex.history.readers import SOURCES
from flex.history.upkeep.forget import apply_tombstones
from flex.history.upkeep.repair import salvage
from flex.history.upkeep.transfer import stored
from flex.history.upkeep.transfer.merge import Merger
from flex.vectors.erase import drop_caches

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
    with refresh_lock(home, cell), store.write_lock(home, cell), ExitStack() as cleanup:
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
            if cell.kind == HISTORY:
                _rebuild(home, done, progress, cleanup)
            else:
                done.set_aside = _set_aside(home, cell)
                store.create_file(cell.path, cell)
                drop_caches(home, cell)
        except store.STORAGE_ERRORS as error:
            raise store.explain(error, cell.path + DRAFT) from error
    if cell.kind == HISTORY:
        identify(home)
    else:
        # Such a cell only mirrors its source, so there is nothing to salvage.
        done.reread = refresh(home, cell, progress=progress, retry_failed=True).added
    return done


def _rebuild(home: Home, done: Repaired, progress: Progress | None, cleanup: ExitStack) -> None:
    remains: list[apsw.Connection] = []
    lost: set[bytes] = set()
    copies = sorted(
        (path for path in apply_tombstones.backups(home, done.cell) if path.endswith(".db")), key=os.path.getmtime
    )
    for number, path in enumerate([done.cell.path, *reversed(copies)]):
        work = f"{done.cell.path}.salvage-{number}"
        cleanup.callback(store.remove_file, work)
        db, missing = salvage.salvage(path, work)
        remains.append(cleanup.enter_context(closing(db)))
        lost |= missing if number == 0 else set()
    if not done.cell.module:
        done.cell = _identify(home, done.cell, remains)
    cell = done.cell
    # Under another uuid it has locks of its own, so an ordinary refresh can fill it while we hold the cell's.
    draft = copy.copy(cell)
    draft.path, draft.uuid = cell.path + DRAFT, f"{cell.uuid}-repairing"
    cleanup.callback(store.remove_file, draft.path)
    store.remove_file(draft.path)
    store.create_file(draft.path, cell)
    _fill(home, draft, remains, lost, done, progress)
    done.set_aside = _set_aside(home, cell)
    os.replace(draft.path, cell.path)
    drop_caches(home, cell)
    registry.register(home, cell)


def _fill(
    home: Home, draft: Cell, remains: list[apsw.Connection], lost: set[bytes], done: Repaired, progress: Progress | None
) -> None:
    with closing(store.open_writer(draft.path)) as db:
        apply_tombstones.apply_tombstones(home, draft, db)
        with db:
            forgotten = [(key,) for found in remains for key in stored.forgotten(found)]
            db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, NULL)", forgotten)
        # Before the source, so that messages keep their ids and sessions. Exclusions only ever stop new ones.
        done.salvaged = _merge(home, draft, db, remains, salvage.WHOLE)
        done.reread = refresh(home, draft, progress=progress).added
        done.partial = _merge(home, draft, db, remains, salvage.PARTIAL)
        done.lost = sum(not db.execute("SELECT 1 FROM _sync_keys WHERE key = ?", (key,)).get for key in lost)
        db.pragma("synchronous", "full")
        store.shrink_log(db)


def _merge(home: Home, draft: Cell, db: apsw.Connection, remains: list[apsw.Connection], which: str) -> int:
    added = 0
    for found in remains:
        merger = Merger(home, draft, db, excluded=Projects(home, []))
        merger.merge(stored.arrivals(found, which), stored.sessions(found))
        added += merger.merged.added
    return added


def _identify(home: Home, cell: Cell, remains: list[apsw.Connection]) -> Cell:
    """Both the registry and the cell's own description were lost, but its sessions name their host."""
    named = [host for db in remains for (host,) in db.execute("SELECT DISTINCT host FROM _raw_sessions")]
    if not (host := next((host for host in named if host in SOURCES), None)):
        kept = _set_aside(home, cell)
        registry.unregister(home, cell)
        raise FlexError(
            f"nothing in {cell.name} says what it held, so it was set aside as {kept}",
            hint="build it again from its source with `flex init --module MODULE`",
        )
    name = SOURCES[host].cell
    if name in {other.name for other in registry.list_cells(home)}:
        return Cell(path=cell.path, uuid=cell.uuid, name=f"{name}_{cell.uuid[:8]}", module=host)
    return Cell(path=cell.path, uuid=cell.uuid, name=name, module=host, roots=SOURCES[host].usual_roots(home))


def _set_aside(home: Home, cell: Cell) -> str | None:
    """A kill in here leaves a missing cell, which the next repair salvages from backups/."""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    kept = os.path.join(home.make("backups"), f"{cell.uuid}.damaged-{stamp}.db")
    has_file, has_log = os.path.exists(cell.path), os.path.exists(cell.path + "-wal")
    if has_log and os.path.getsize(cell.path + "-wal"):
        store.make_private(kept)
        shutil.copy(cell.path + "-wal", kept + "-wal")
    if has_file:
        shutil.move(cell.path, kept)
    store.remove_file(cell.path)
    return kept if os.path.exists(kept) else None
