"""What is kept ready for vector queries: each cell's matrix."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from dataclasses import dataclass

from flex.base.home import Home
from flex.cell import store
from flex.cell.caches import cache_folder
from flex.cell.cell import Cell
from flex.vectors.matrix import drop_if_damaged, open_matrix, rows_on_disk
from flex.vectors.space import read_space


@dataclass(frozen=True)
class MatrixStatus:
    cell: str
    model: str | None
    passages: int
    ready: int
    """The passages that are in the matrix. The next vector query appends the rest."""
    size_bytes: int


def matrix_status(home: Home, cell: Cell, *, load: bool = False) -> MatrixStatus:
    """Say how ready a cell's matrix is. With `load`, first check and complete it, and read it into the file cache."""
    with closing(store.open_reader(cell.path)) as db, db:
        space = read_space(db)
        if space and load:
            drop_if_damaged(home, cell, db, space)
            open_matrix(home, cell, db, space).coarse.max(initial=0)
        passages = db.execute("SELECT count(*) FROM _enrich_passages").get
        ready = rows_on_disk(home, cell, db, space) if space else 0
    size = 0
    with suppress(FileNotFoundError):
        size = sum(entry.stat().st_size for entry in os.scandir(cache_folder(home, cell)))
    return MatrixStatus(cell.name, space.model if space else None, passages, ready, size)
