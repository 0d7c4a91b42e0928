"""A cell's vectors as flat files that every process maps, so that they share one copy in memory.

Each file is one plane, with a row per passage in the cell's order. `coarse` is the vector in int8, and all that a scan
reads. `fine` is what that rounding lost; together they give a cosine to about 0.00001. Files are only ever appended to
or unlinked, so a mapping stays good. The cell is the truth: whatever disagrees with it is built again.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import threading
from functools import cached_property

import numpy as np

from flex.base.errors import FlexError
from flex.base.locks import Lock
from flex.base.system import WINDOWS, files
from flex.base.system.files import open_shared
from flex.cell.caches import cache_folder
from flex.cell.vector_tables import PASSAGES, VECTOR
from flex.vectors.encoder import unit
from flex.vectors.models import ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import apsw
    from numpy.typing import NDArray

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.vectors.space import Space

    Floats = NDArray[np.float32]
    Indexes = NDArray[np.int64]
    Planes = dict[str, NDArray[Any]]

BLOCK_ROWS = 4096
FINE_STEPS = 254
BUILD_ROWS = 8192
LOCK_SECONDS = 15
_WRITE_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)

# `passage` is written last: a row counts once it is there.
_PLANES = {"coarse": "i1", "fine": "i1", "scale": "<f4", "time": "<f8", "chunk": "<i8", "passage": "<i8"}

_mapped: dict[str, tuple[tuple[object, ...], Matrix]] = {}
_mapping = threading.Lock()


class Matrix:
    """The passages of one moment. Never changes, so threads may share it."""

    def __init__(self, planes: Planes) -> None:
        self.planes = planes
        self.coarse: NDArray[np.int8] = planes["coarse"]
        self.scale: Floats = planes["scale"]
        self.time: NDArray[np.float64] = planes["time"]
        self.chunk: Indexes = planes["chunk"]
        self.passage: Indexes = planes["passage"]

    def __len__(self) -> int:
        return len(self.passage)

    def vectors(self, rows: Indexes) -> Floats:
        """Return those rows as unit vectors of the scored width."""
        vectors: Floats = self.planes["fine"].take(rows, axis=0) * np.float32(1 / FINE_STEPS)
        vectors += self.coarse.take(rows, axis=0)
        vectors *= self.scale[rows, None]
        return vectors

    def rows_of(self, numbers: Indexes) -> Indexes:
        """Return the rows of those chunks, in the matrix's order. Chunks without vectors have none."""
        first, count = self._extents
        numbers = numbers[numbers < len(first)]
        numbers = numbers[count[numbers] > 0]
        starts = np.sort(first[numbers])
        starts = starts[np.diff(starts, prepend=-1) > 0]
        counts = count[self.chunk[starts]].astype(np.int64)
        rows_before = np.cumsum(counts) - counts
        rows: Indexes = np.repeat(starts - rows_before, counts) + np.arange(counts.sum())
        return rows

    @cached_property
    def block_times(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The earliest and latest time in each block of rows."""
        edges = np.arange(0, len(self), BLOCK_ROWS)
        return np.minimum.reduceat(self.time, edges), np.maximum.reduceat(self.time, edges)

    @cached_property
    def _extents(self) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
        """Each chunk's first row and its count of rows, indexed by the chunk's number."""
        starts = np.flatnonzero(np.diff(self.chunk, prepend=-1))
        size = int(self.chunk.max(initial=0)) + 1
        first, count = np.zeros(size, np.int32), np.zeros(size, np.int16)
        first[self.chunk[starts]] = starts
        count[self.chunk[starts]] = np.diff(starts, append=len(self))
        return first, count


def open_matrix(home: Home, cell: Cell, db: apsw.Connection, space: Space) -> Matrix:
    """Return exactly the vectors that `db` sees, after appending any that the files lack."""
    folder = cache_folder(home, cell)
    last = _newest(db)
    state = (space.generation, *last)
    kept = _mapped.get(folder)
    if kept and kept[0] == state:
        return kept[1]
    files = _Files(folder, space)
    planes = files.read(db, last[0])
    if planes is None or _last_passage(planes) < last[0]:
        try:
            with Lock(home, f"{cell.uuid}.matrix", wait=LOCK_SECONDS):
                home.make("cache", cell.uuid)
                planes = files.extend(db, last[0])
        except (OSError, FlexError):
            # A read-only or full disk makes the query slower, not wrong.
            planes = None
    if planes is None:
        parts = [_to_planes([], space), *_read_cell(db, space, 0, last[0])]
        planes = {name: np.concatenate([part[name] for part in parts]) for name in _PLANES}
    matrix = Matrix(planes)
    with _mapping:
        # A long-lived process must not hold the disk space of a cell that was removed.
        for stale in [other for other in _mapped if not os.path.isdir(other)]:
            del _mapped[stale]
        _mapped[folder] = (state, matrix)
    return matrix


def rows_on_disk(home: Home, cell: Cell, db: apsw.Connection, space: Space) -> int:
    """Count the cell's passages that a query would find ready."""
    planes = _Files(cache_folder(home, cell), space).read(db, _newest(db)[0])
    return len(planes["passage"]) if planes else 0


def drop_if_damaged(home: Home, cell: Cell, db: apsw.Connection, space: Space) -> None:
    """Compare every row of the files with the cell, and remove them if one differs."""
    files = _Files(cache_folder(home, cell), space)
    planes = files.read(db, _newest(db)[0])
    if planes is None:
        return
    start = 0
    for part in _read_cell(db, space, 0, _last_passage(planes)):
        rows = slice(start, start + len(part["passage"]))
        start = rows.stop
        if not all(np.array_equal(planes[name][rows], part[name]) for name in _PLANES):
            with Lock(home, f"{cell.uuid}.matrix"):
                files.remove()
            _mapped.pop(files.folder, None)
            return


def stored_vector(blob: object, width: int) -> NDArray[np.floating[Any]] | None:
    """Return the float32 or float16 vector that a cell holds, or None if it is neither at that width."""
    if not isinstance(blob, bytes) or len(blob) not in (4 * width, 2 * width):
        return None
    return np.frombuffer(blob, "<f4" if len(blob) == 4 * width else "<f2")


def _newest(db: apsw.Connection) -> tuple[int, ...]:
    return db.execute("SELECT p, n, digest FROM _enrich_passages ORDER BY p DESC LIMIT 1").get or (0,)


class _Files:
    def __init__(self, folder: str, space: Space) -> None:
        self.folder = folder
        self.space = space
        self.paths = {name: os.path.join(folder, f"matrix-{space.generation}.{name}") for name in _PLANES}

    def read(self, db: apsw.Connection, last: int) -> Planes | None:
        """Return the rows up to passage `last`, or None if they are missing, or are not this cell's."""
        try:
            planes = {name: self._map(name) for name in reversed(_PLANES)}
        except (OSError, ValueError):
            return None
        count = int(np.searchsorted(planes["passage"], last, side="right"))
        if not count or any(len(plane) < count for plane in planes.values()):
            return None
        planes = {name: plane[:count] for name, plane in planes.items()}
        if not _plausible(planes, db.execute("SELECT max(n) FROM _raw_chunks").get or 0):
            return None
        # A cell put back from a backup has the same generation, but may have grown another way since.
        for row in (0, count - 1):
            passage = int(planes["passage"][row])
            truth = next(_read_cell(db, self.space, passage - 1, passage), None)
            if truth is None:
                return None
            if not all(np.array_equal(planes[name][row], truth[name][0]) for name in _PLANES):
                return None
        return planes

    def extend(self, db: apsw.Connection, last: int) -> Planes | None:
        """Append up to passage `last`, under the lock."""
        planes = self.read(db, last)
        if planes is None or self._skips_passages(planes, last):
            planes = _to_planes([], self.space)
            self.remove()
        count = len(planes["passage"])
        for part in _read_cell(db, self.space, _last_passage(planes), last):
            for name, path in self.paths.items():
                with open(os.open(path, _WRITE_FLAGS, 0o600), "r+b") as file:
                    file.seek(count * part[name][0].nbytes)
                    file.write(part[name].data)
                    file.flush()
                    files.sync(file.fileno())
            count += len(part["passage"])
        return self.read(db, last)

    def _skips_passages(self, planes: Planes, last: int) -> bool:
        """Tell whether the files lack passage `last`, and yet have rows beyond it."""
        return _last_passage(planes) < last and len(self._map("passage")) > len(planes["passage"])

    def remove(self) -> None:
        """Remove the files of every generation, under the lock."""
        for name in os.listdir(self.folder):
            if name.startswith("matrix-"):
                os.unlink(os.path.join(self.folder, name))

    def _map(self, name: str) -> NDArray[Any]:
        with open(self.paths[name], "rb", opener=open_shared) as file:
            # Windows could not delete a mapped file, as `flex forget` must, until every agent session had ended.
            mapped = file.read() if WINDOWS else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if name == "coarse" and isinstance(mapped, mmap.mmap):
            # Where the file system allows them, huge pages save the scan most of its address translation.
            with contextlib.suppress(AttributeError, OSError):
                mapped.madvise(mmap.MADV_HUGEPAGE)
        kind = np.dtype(_PLANES[name])
        width = self.space.scored_width if name in ("coarse", "fine") else 1
        plane = np.frombuffer(mapped, kind, len(mapped) // (kind.itemsize * width) * width)
        return plane.reshape(-1, width) if name in ("coarse", "fine") else plane


def _plausible(planes: Planes, last_chunk: int) -> bool:
    """Check the small planes, whose numbers are used as indexes. Checking the large ones costs more than a scan."""
    chunk, passage = planes["chunk"], planes["passage"]
    is_rising = (passage[1:] > passage[:-1]).all()
    return bool(is_rising and chunk.min() > 0 and chunk.max() <= last_chunk)


def _last_passage(planes: Planes) -> int:
    return int(planes["passage"][-1]) if len(planes["passage"]) else 0


def _read_cell(db: apsw.Connection, space: Space, after: int, last: int) -> Iterator[Planes]:
    query = f"SELECT p.p, p.n, c.timestamp, {VECTOR} FROM {PASSAGES} WHERE p.p > ? AND p.p <= ? ORDER BY p.p LIMIT ?"
    while rows := db.execute(query, (after, last, BUILD_ROWS)).fetchall():
        planes = _to_planes(rows, space)
        yield planes
        after = _last_passage(planes)


def _to_planes(rows: list[Any], space: Space) -> Planes:
    found = [stored_vector(row[3], space.width) for row in rows]
    if any(vector is None for vector in found):
        raise ModelError(
            f"the cell holds a vector that is not {space.width} numbers wide, as those of {space.model} are",
            hint="make its vectors again with `flex reembed`",
        )
    stored = np.array(found, np.float32).reshape(-1, space.width)
    vectors = np.nan_to_num(stored[:, : space.scored_width])
    vectors = unit(vectors) if space.scored_width < space.width else vectors
    largest = np.abs(vectors).max(axis=1, initial=0)
    scale = np.maximum(largest / np.float32(127), np.float32(1e-12))
    steps = vectors / scale[:, None]
    coarse = np.rint(steps)
    columns = {
        "coarse": coarse,
        "fine": np.rint((steps - coarse) * FINE_STEPS),
        "scale": scale,
        # An undated chunk never ages.
        "time": [np.inf if row[2] is None else row[2] for row in rows],
        "chunk": [row[1] for row in rows],
        "passage": [row[0] for row in rows],
    }
    return {name: np.asarray(columns[name], kind) for name, kind in _PLANES.items()}
