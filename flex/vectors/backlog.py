"""Gives vectors to the chunks that lack them, newest first."""

from __future__ import annotations

import contextlib
import os
import time

from flex.base.locks import Lock
from flex.cell import store, vector_tables
from flex.vectors.model_files import fetch, locate
from flex.vectors.models import ModelError
from flex.vectors.space import Space, model_for, read_space, write_space
from flex.vectors.status import record_problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from contextlib import AbstractContextManager

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.vectors.encoder import Encoder
    from flex.vectors.models import Model

    Progress = Callable[[int, int], None]
    Spans = dict[int, tuple[str, list[tuple[int, int]]]]
    Batch = dict[int, tuple[str, list[vector_tables.Passage]]]
    """By chunk, its text and its passages with their vectors."""

FIRST_BATCH_PASSAGES = 8
MOST_BATCH_PASSAGES = 512
BATCH_SECONDS = 0.5
LONG_LOG_BYTES = 1 << 20
_TAKE_IF_UNCHANGED = """DELETE FROM _enrich_backlog
    WHERE n = :n AND coalesce((SELECT content FROM _raw_chunks WHERE n = :n), '') = :content RETURNING 1"""


def drain(
    home: Home,
    cell: Cell,
    *,
    seconds: float | None = None,
    download: bool = True,
    progress: Progress | None = None,
    wait: bool = True,
) -> int:
    """Embed until nothing waits or `seconds` have passed, and return how many chunks still wait.

    While another process is at it, that time is spent waiting, or with `wait` off the work is left to that process.
    `progress` gets the chunks done and the total.
    """
    deadline = float("inf") if seconds is None else time.monotonic() + seconds
    lock = Lock(home, f"{cell.uuid}.embed", wait=seconds if wait else 0)
    try:
        with contextlib.closing(store.open_reader(cell.path)) as db:
            if vector_tables.count_pending(db, at_most=1):
                if lock.acquire():
                    _drain_locked(home, cell, db, deadline, download, progress)
            elif download and (space := read_space(db)):
                # Queries need the model too, and may not download it.
                _mend(home, model_for(home, space))
            return vector_tables.count_pending(db)
    except store.STORAGE_ERRORS as error:
        raise store.explain(error, cell.path) from error
    finally:
        lock.release()


def prepare(home: Home, model: Model, *, download: bool) -> Encoder:
    """Return the loaded model. Why it could not be had is kept for `flex health`."""
    if not download:
        locate(home, model)
    try:
        if download:
            fetch(home, model)
        from flex.vectors import encoder

        encoder.thread_count(home)
        loaded = encoder.load(home, model, for_many=download)
    except ModelError as error:
        record_problem(home, model, error)
        raise
    record_problem(home, model, None)
    return loaded


def _mend(home: Home, model: Model) -> None:
    try:
        locate(home, model, reread=True)
    except ModelError:
        prepare(home, model, download=True)


def space_of(encoder: Encoder) -> Space:
    return Space(encoder.model.name, encoder.model.revision, encoder.width, encoder.scored_width)


def fill(
    db: apsw.Connection,
    write: Callable[[], AbstractContextManager[apsw.Connection]],
    encoder: Encoder,
    threads: int,
    deadline: float = float("inf"),
    progress: Progress | None = None,
) -> bool:
    """Work through the backlog that `db` reads. False if the cell moved to another model meanwhile."""
    from flex.vectors.selection import later_number_type

    done, total, size = 0, 0, FIRST_BATCH_PASSAGES
    while time.monotonic() < deadline:
        if vector_tables.has_unseen(db):
            with write() as writer, writer:
                vector_tables.enqueue(writer)
            total = 0
        if progress:
            total = total or done + vector_tables.count_pending(db)
            progress(done, max(done, total))
        began = time.monotonic()
        with contextlib.closing(vector_tables.newest_waiting(db)) as waiting:
            spans = _cut_into_passages(db, waiting, size)
        batch = _embed(spans, later_number_type(db), encoder, threads, known_in=db)
        if not batch:
            break
        with write() as writer, writer:
            if not store_batch(writer, encoder, batch):
                return False
        done += len(batch)
        now = time.monotonic()
        rate = size / max(now - began, 0.001)
        affordable = int(rate * min(BATCH_SECONDS, deadline - now))
        size = max(1, min(affordable, 4 * size, MOST_BATCH_PASSAGES))
    return True


def embed_chunks(
    chunks: Iterable[tuple[int, str]], encoder: Encoder, threads: int, *, known_in: apsw.Connection | None
) -> Batch:
    """Make float32 vectors for these numbers and texts, out of their turn. `known_in` is a cell of the same model."""
    from flex.text.passages import passages

    spans = {n: (content, passages(content)) for n, content in chunks}
    return _embed(spans, "<f4", encoder, threads, known_in)


def store_batch(writer: apsw.Connection, encoder: Encoder, batch: Batch) -> bool:
    """Store the vectors of those chunks that still wait for them. Return False if the cell uses another model."""
    recorded = read_space(writer)
    if recorded is None:
        write_space(writer, space_of(encoder))
    elif recorded.identity != space_of(encoder).identity:
        return False
    if vector_tables.has_unseen(writer):
        vector_tables.enqueue(writer)
    still_waiting = {}
    for n, (content, passages) in batch.items():
        # While the model ran, a chunk may have been forgotten, or have lost a secret and so wait anew.
        if writer.execute(_TAKE_IF_UNCHANGED, {"n": n, "content": content}).get:
            still_waiting[n] = passages
    vector_tables.store(writer, still_waiting)
    return True


def _drain_locked(
    home: Home, cell: Cell, db: apsw.Connection, deadline: float, download: bool, progress: Progress | None
) -> None:
    def write() -> store.writing:
        if deadline == float("inf"):
            return store.writing(home, cell)
        return store.writing(home, cell, wait=max(deadline - time.monotonic(), 0) + 1)

    finished = False
    while not finished:
        encoder = prepare(home, model_for(home, read_space(db)), download=download)
        from flex.vectors.encoder import thread_count
        from flex.vectors.matrix import open_matrix

        try:
            finished = fill(db, write, encoder, thread_count(home), deadline, progress)
        except ModelError as error:
            # A model may load well and still fail on some text, which then holds up the backlog.
            record_problem(home, encoder.model, error)
            raise
    with db:
        if space := read_space(db):
            open_matrix(home, cell, db, space)
    # Only a writer that closes last removes the log, and here a reader does. A query has no time for this.
    has_long_log = store.size_on_disk(cell.path) - os.path.getsize(cell.path) > LONG_LOG_BYTES
    if has_long_log and download and not vector_tables.count_pending(db, at_most=1):
        with write() as writer:
            store.shrink_log(writer)


def _cut_into_passages(db: apsw.Connection, chunks: Iterable[tuple[int, str]], size: float) -> Spans:
    """Take whole chunks, until they have about `size` passages between them."""
    from flex.vectors.selection import chosen_passages

    spans: Spans = {}
    for n, content in chunks:
        found = chosen_passages(db, n, content)
        spans[n] = (content, found)
        size -= max(1, len(found))
        if size <= 0:
            break
    return spans


def _embed(
    spans: Spans, later_number_type: str, encoder: Encoder, threads: int, known_in: apsw.Connection | None
) -> Batch:
    """Give each passage its vector. A text that the cell `known_in` already has is not run again."""
    from hashlib import blake2b

    from flex.vectors.matrix import stored_vector

    texts: dict[int, str] = {}
    placed: dict[int, list[tuple[int, int, int]]] = {n: [] for n in spans}
    for n, (content, found) in spans.items():
        for start, stop in found:
            text = content[start:stop].strip()
            digest = int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
            texts[digest] = text
            placed[n].append((start, stop, digest))
    vectors = {}
    if known_in is not None:
        for digest in texts:
            known = stored_vector(vector_tables.known_vector(known_in, digest), encoder.width)
            if known is not None:
                vectors[digest] = known
    new = [digest for digest in texts if digest not in vectors]
    vectors.update(zip(new, encoder.documents([texts[digest] for digest in new], threads), strict=True))
    batch: Batch = {}
    for n, (content, _) in spans.items():
        passages: list[vector_tables.Passage] = []
        for start, stop, digest in placed[n]:
            number_type = later_number_type if passages else "<f4"
            passages.append((start, stop, digest, vectors[digest].astype(number_type).tobytes()))
        batch[n] = (content, passages)
    return batch
