"""Builds a new cell beside a damaged one and then swaps them, so a kill at any point loses nothing."""

from __future__ import annotations

import copy
import os
from contextlib import ExitStack, closing

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import files
from flex.cell import registry, scrubbing, store
from flex.cell.belonging import Projects
from flex.cell.caches import drop_caches
from flex.cell.cell import Cell
from flex.cell.damage.repair import DRAFT, Repaired, set_aside
from flex.cell.refresh import Progress, refresh
from flex.history.readers import SOURCES
from flex.history.store.erase import apply_tombstones
from flex.history.upkeep.repair import salvage
from flex.history.upkeep.transfer import cell_rows
from flex.history.upkeep.transfer.merge import Merger


def rebuild(home: Home, done: Repaired, progress: Progress | None, cleanup: ExitStack) -> None:
    salvaged: list[apsw.Connection] = []
    lost: set[bytes] = set()
    copies = [path for path in scrubbing.backups(home, done.cell) if path.endswith(".db")]
    copies.sort(key=os.path.getmtime)
    for number, path in enumerate([done.cell.path, *reversed(copies)]):
        work = f"{done.cell.path}.salvage-{number}"
        cleanup.callback(store.remove_file, work)
        db, missing = salvage.salvage(path, work)
        salvaged.append(cleanup.enter_context(closing(db)))
        if path == done.cell.path:
            lost = missing
    if not done.cell.module:
        done.cell = _describe_from_sessions(home, done.cell, salvaged)
    cell = done.cell
    # Under another uuid it has locks of its own, so an ordinary refresh can fill it while we hold the cell's.
    draft = copy.copy(cell)
    draft.path, draft.uuid = cell.path + DRAFT, f"{cell.uuid}-repairing"
    cleanup.callback(store.remove_file, draft.path)
    store.remove_file(draft.path)
    store.create_file(draft.path, cell)
    _fill(home, draft, salvaged, lost, done, progress)
    done.set_aside = set_aside(home, cell)
    files.replace(draft.path, cell.path)
    drop_caches(home, cell)
    registry.register(home, cell)


def _fill(
    home: Home,
    draft: Cell,
    salvaged: list[apsw.Connection],
    lost: set[bytes],
    done: Repaired,
    progress: Progress | None,
) -> None:
    with closing(store.open_writer(draft.path)) as db:
        apply_tombstones(home, draft, db)
        with db:
            forgotten = [(key,) for found in salvaged for key in cell_rows.forgotten(found)]
            db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, NULL)", forgotten)
        # Before the source, so that messages keep their ids and sessions. Exclusions only ever stop new ones.
        done.salvaged = _merge(home, draft, db, salvaged, salvage.WHOLE)
        done.reread = refresh(home, draft, progress=progress).added
        done.partial = _merge(home, draft, db, salvaged, salvage.PARTIAL)
        done.lost = sum(not db.execute("SELECT 1 FROM _sync_keys WHERE key = ?", (key,)).get for key in lost)
        db.pragma("synchronous", "full")
        store.shrink_log(db)


def _merge(home: Home, draft: Cell, db: apsw.Connection, salvaged: list[apsw.Connection], which: str) -> int:
    added = 0
    for found in salvaged:
        merger = Merger(home, draft, db, excluded=Projects(home, []))
        merger.merge(cell_rows.arrivals(found, which), cell_rows.sessions(found))
        added += merger.merged.added
    return added


def _describe_from_sessions(home: Home, cell: Cell, salvaged: list[apsw.Connection]) -> Cell:
    """Describe a cell from the host that its sessions name, when the registry and its own description were lost."""
    named = [host for db in salvaged for (host,) in db.execute("SELECT DISTINCT host FROM _raw_sessions")]
    if not (host := next((host for host in named if host in SOURCES), None)):
        kept = set_aside(home, cell)
        registry.unregister(home, cell)
        raise FlexError(
            f"nothing in {cell.name} says what it held, so it was set aside as {kept}",
            hint="build it again from its source with `flex init --module MODULE`",
        )
    name = SOURCES[host].cell
    if name in {other.name for other in registry.list_cells(home)}:
        unused_name = f"{name}_{cell.uuid[:8]}"
        return Cell(path=cell.path, uuid=cell.uuid, name=unused_name, module=host)
    usual_roots = SOURCES[host].usual_roots(home)
    return Cell(path=cell.path, uuid=cell.uuid, name=name, module=host, roots=usual_roots)
