"""Moves a cell to another model, or makes its vectors again.

The model runs on a copy, which is kept so that a killed run goes on where it stopped. Only the vectors then move to the
cell, in one commit: no text is ever replaced, so nothing that arrived or was forgotten meanwhile can be undone.
"""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.cell import registry, store, vector_tables
from flex.cell.caches import cache_folder
from flex.cell.cell import Cell
from flex.vectors import backlog, models
from flex.vectors.encoder import Encoder, thread_count
from flex.vectors.matrix import open_matrix, stored_vector
from flex.vectors.selection import chosen_passages
from flex.vectors.space import MODEL_KEY, default_model, read_space, write_space

SAMPLED_VECTORS = 16
SAME_VECTOR = 0.999
DRAFT_KEY = "reembedding"
"""In the copy's `_meta`: the revision of the model that it is being filled by."""


@dataclass(frozen=True)
class Plan:
    cell: Cell
    old_model: str | None
    model: models.Model
    chunks: int
    passages: int
    backup: str


def plan(home: Home, cell: Cell, model_name: str | None) -> Plan:
    """Return what `reembed` would do. Without a name the cell keeps its model."""
    with closing(store.open_reader(cell.path)) as db:
        old_model = store.get_meta(db, MODEL_KEY)
        model = models.named(home, (old_model or default_model(home)) if model_name is None else model_name)
        texts = db.execute(f"SELECT n, content FROM ({vector_tables.wanted(db)}) CROSS JOIN _raw_chunks USING (n)")
        counts = [count for n, text in texts if (count := len(chosen_passages(db, n, text)))]
    backup = home.path("backups", f"{cell.uuid}.reembed.db")
    return Plan(cell, old_model, model, chunks=len(counts), passages=sum(counts), backup=backup)


def reembed(home: Home, planned: Plan, progress: Callable[[int, int], None] | None = None) -> None:
    cell = planned.cell
    lock = Lock(home, f"{cell.uuid}.reembed", wait=0)
    if not lock.acquire():
        raise FlexError(f"another `flex reembed` is at work on {cell.name}", hint="wait for it to end")
    draft = os.path.join(cache_folder(home, cell), "reembed.db")
    try:
        encoder = backlog.prepare(home, planned.model, download=True)
        _check_room(home, planned, encoder, draft)
        with closing(_open_copy(cell, encoder, draft)) as copy:
            backlog.fill(copy, lambda: nullcontext(copy), encoder, thread_count(home), progress=progress)
            fault = _find_fault(copy, encoder)
            if not fault:
                _swap(home, planned, copy, encoder)
        store.remove_file(draft)
        if fault:
            raise FlexError(
                f"the new copy of {cell.name} failed its check ({fault}); the cell was left as it is",
                hint="run `flex health`, then `flex reembed` again",
            )
        backlog.drain(home, cell)
        with closing(store.open_reader(cell.path)) as db, db:
            if space := read_space(db):
                open_matrix(home, cell, db, space)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error
    finally:
        lock.release()
    if not cell.embed:
        # It was built with --no-embed, and naming it turns its vectors on.
        current = registry.find_cell(home, cell.name)
        current.embed = True
        registry.update_cell(home, current)


def _check_room(home: Home, planned: Plan, encoder: Encoder, draft: str) -> None:
    """Refuse at once if the disk lacks room. The vectors are written three times: to the copy, the log and the cell."""
    vector_bytes = 4 * encoder.width * planned.passages
    needed = 2 * store.size_on_disk(planned.cell.path) + 3 * vector_bytes
    free = shutil.disk_usage(home.make("cache", planned.cell.uuid)).free + store.size_on_disk(draft)
    if free < needed:
        raise FlexError(
            f"re-embedding {planned.cell.name} needs about {needed >> 20} MB in {home.data}, and {free >> 20} MB are "
            "free; nothing was changed",
            hint="free some space there",
        )


def _open_copy(cell: Cell, encoder: Encoder, draft: str) -> apsw.Connection:
    space = backlog.space_of(encoder)
    if _unfinished_revision(draft) == space.revision:
        return store.open_writer(draft)
    store.copy_file(cell.path, draft)
    copy = store.open_writer(draft)
    with copy:
        vector_tables.clear(copy)
        write_space(copy, space)
        store.set_meta(copy, DRAFT_KEY, space.revision)
    return copy


def _unfinished_revision(draft: str) -> str | None:
    try:
        with closing(store.open_writer(draft)) as copy:
            return store.get_meta(copy, DRAFT_KEY)
    except (FlexError, apsw.Error):
        return None


def _find_fault(copy: apsw.Connection, encoder: Encoder) -> str | None:
    if (verdict := copy.execute("PRAGMA integrity_check(1)").get) != "ok":
        return str(verdict)
    if vector_tables.count_pending(copy):
        return "some chunks have no vector"
    every = copy.execute(f"SELECT {vector_tables.VECTOR} FROM {vector_tables.PASSAGES}")
    if any(stored_vector(blob, encoder.width) is None for (blob,) in every):
        return f"a vector is not {encoder.width} numbers wide"
    sample = copy.execute(
        f"SELECT c.content, p.start, p.stop, {vector_tables.VECTOR} FROM {vector_tables.PASSAGES}"
        " WHERE p.p IN (SELECT p FROM _enrich_passages ORDER BY random() LIMIT ?)",
        (SAMPLED_VECTORS,),
    )
    for content, start, stop, blob in sample:
        (fresh,) = encoder.documents([content[start:stop].strip()])
        stored = stored_vector(blob, encoder.width)
        if stored is None or (fresh.any() and not stored @ fresh >= SAME_VECTOR):
            return "a stored vector is not what the model gives for its text"
    return None


def _swap(home: Home, planned: Plan, copy: apsw.Connection, encoder: Encoder) -> None:
    cell = planned.cell
    with store.writing(home, cell) as db:
        # Under the lock, so that `flex forget` cannot miss a backup that is still being written.
        unfinished = os.path.join(home.make("cache", cell.uuid), "backup.db")
        store.copy_file(cell.path, unfinished)
        home.make("backups")
        store.remove_file(planned.backup + "-wal")
        store.remove_file(planned.backup + "-shm")
        shutil.move(unfinished, planned.backup)
        store.remove_file(unfinished)
        with db:
            vector_tables.clear(db)
            write_space(db, backlog.space_of(encoder))
            _move_vectors(copy, db)
        store.shrink_log(db)


def _move_vectors(copy: apsw.Connection, db: apsw.Connection) -> None:
    """Copy the new vectors to the cell. A chunk that it does not have word for word gets none."""
    rows = copy.execute(
        f"SELECT p.n, p.start, p.stop, p.digest, {vector_tables.VECTOR}, iif(p.vector IS NULL, c.content, NULL)"
        f" FROM {vector_tables.PASSAGES} ORDER BY p.p"
    )
    for n, group in itertools.groupby(rows, key=lambda row: row[0]):
        found = list(group)
        if db.execute("SELECT 1 FROM _raw_chunks WHERE n = ? AND content = ?", (n, found[0][5])).get:
            vector_tables.store(db, {n: [row[1:5] for row in found]})
