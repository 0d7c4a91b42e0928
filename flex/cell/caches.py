"""The folder of the files that are derived from a cell's vectors."""

from __future__ import annotations

import contextlib
import os

from flex.base.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.cell import Cell


def cache_folder(home: Home, cell: Cell) -> str:
    """Return the folder's path. It may be deleted at any time."""
    return home.path("cache", cell.uuid)


def drop_caches(home: Home, cell: Cell) -> None:
    """Remove the matrix, and the working copy of any unfinished `flex reembed`."""
    folder = cache_folder(home, cell)
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(folder):
            with contextlib.suppress(FileNotFoundError):
                files.remove(os.path.join(folder, name))
    # A query may be building the matrix anew in there.
    with contextlib.suppress(OSError):
        os.rmdir(folder)
