"""Takes vectors away again: a vector says much about the text that it came from."""

from __future__ import annotations

import contextlib
import os

from flex.cell.vector_tables import new_generation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell


def cache_folder(home: Home, cell: Cell) -> str:
    """Holds every file derived from a cell's vectors. It may be deleted at any time."""
    return home.path("cache", cell.uuid)


def erase_vectors(db: apsw.Connection, numbers: Iterable[int]) -> None:
    """Remove all that the cell keeps about those chunks' vectors, in the caller's transaction.

    Queries stop using the files on disk at once; `drop_caches` removes them.
    """
    rows = [(n,) for n in numbers]
    db.executemany("UPDATE _raw_chunks SET embedding = NULL WHERE n = ? AND embedding IS NOT NULL", rows)
    db.executemany("DELETE FROM _enrich_passages WHERE n = ?", rows)
    db.executemany("DELETE FROM _enrich_backlog WHERE n = ?", rows)
    if rows:
        new_generation(db)


def drop_caches(home: Home, cell: Cell) -> None:
    """Remove the matrix, and the working copy of any unfinished `flex reembed`."""
    folder = cache_folder(home, cell)
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(folder):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))
    # A query may be building the matrix anew in there.
    with contextlib.suppress(OSError):
        os.rmdir(folder)
