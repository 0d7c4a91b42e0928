"""Makes notes' vectors and compares them with a text. It loads the model, so a hook's own process never imports it."""

from __future__ import annotations

import os
import time
from itertools import chain, islice

from flex.notes.files.pinned_model import pinned_model
from flex.notes.visibility import trust
from flex.search.scorer.scores import AMONG
from flex.vectors import model_files, models
from flex.vectors.space import model_for, read_space

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    import apsw

    from flex.cell.vector_tables import Passage
    from flex.notes.stored import Stored
    from flex.notes.visibility.visible import VisibleNotes
    from flex.vectors.backlog import Batch
    from flex.vectors.encoder import Encoder

BATCH = 256
BACKLOG = 2000
"""More missing vectors than this would slow many recalls in a row, so they are left to the service or `reindex`."""
RETRY_SECONDS = 3600


def chosen_model(visible: VisibleNotes) -> models.Model:
    pinned = pinned_model(visible.places.tree)
    if pinned:
        return models.PINNED[pinned]
    return model_for(visible.home, read_space(visible.index.db))


def load(visible: VisibleNotes, notices: list[str], *, download: bool) -> NoteVectors | None:
    """Return None, with the reason among the notices, if the notes must go by their words."""
    try:
        model = chosen_model(visible)
        pinned = pinned_model(visible.places.tree) is not None
        if not (visible.index.cell.embed or pinned):
            return None
        try:
            return NoteVectors(visible, model)
        except model_files.NotDownloadedError:
            # A clone's settings alone must not start a large download.
            if pinned and model.name != models.DEFAULT and not trust.is_enabled(visible.home, visible.places.root):
                raise models.ModelError(
                    f"this project pins the model {model.name}", hint="`flex notes reindex` downloads it"
                ) from None
            if not (download and _may_download(visible)):
                raise
        model_files.fetch(visible.home, model)
        return NoteVectors(visible, model)
    except models.ModelError as error:
        notices.append(f"going by words alone: {error.message}; {error.hint}")
        return None


def _may_download(visible: VisibleNotes) -> bool:
    """Allow it once an hour, and not in a sandbox: without a network each try would hold the command up."""

    def note(db: apsw.Connection) -> None:
        db.execute("INSERT OR REPLACE INTO _meta VALUES ('download_tried', ?)", (str(time.time()),))

    tried = visible.index.db.execute("SELECT value FROM _meta WHERE key = 'download_tried'").get
    if visible.home.offline:
        return False
    is_due = time.time() - float(tried or 0) > RETRY_SECONDS
    return is_due and visible.index.try_write(note)


class NoteVectors:
    def __init__(self, visible: VisibleNotes, model: models.Model) -> None:
        model_files.locate(visible.home, model)
        # Nothing here multiplies large matrices, and starting their threads costs as much as the model.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from flex.vectors import encoder

        self._visible = visible
        self.encoder: Encoder = encoder.load(visible.home, model)
        self._uses_cells_model = model.revision == model_for(visible.home, read_space(visible.index.db)).revision
        self.missing = 0
        """How many notes the last `cosines` had to leave out."""
        self.floor = 0.0
        """The cosine of unrelated texts."""
        if model.name != models.DEFAULT:
            from flex.search.scorer.similarity import unrelated_cosine

            self.floor = unrelated_cosine(self.encoder)

    def scaled(self, cosine: float) -> float:
        """Return a cosine as the default model would give it, so that one set of thresholds suits all models."""
        return (cosine - self.floor) / (1 - self.floor)

    def cosines(
        self, text: str, numbers: list[int], likely: list[int], deadline: float, *, as_note: bool = False
    ) -> dict[int, float]:
        """Return the cosine of each note's closest passage. Missing vectors are made now, the `likely` ones first."""
        import numpy as np

        from flex.vectors.encoder import unit

        query = self.encoder.query(text, as_document=as_note)
        width, scored = self.encoder.width, self.encoder.scored_width
        best: dict[int, float] = {}

        def score(rows: Iterator[Any]) -> None:
            # In blocks, since holding every vector at once costs more in fresh memory than the products do.
            while block := list(islice(rows, BATCH)):
                owners, vectors = zip(*block, strict=True)
                matrix = np.frombuffer(b"".join(vectors), "<f4").reshape(-1, width)
                if len(matrix) > len(block):
                    vector_bytes = 4 * width
                    owners = tuple(n for n, packed in block for _ in range(len(packed) // vector_bytes))
                matrix = unit(matrix[:, :scored]) if scored < width else matrix
                for n, cosine in zip(owners, np.einsum("ij,j->i", matrix, query).tolist(), strict=True):
                    if n not in best or cosine > best[n]:
                        best[n] = cosine

        score(self._stored_vectors(numbers))
        if len(best) < len(numbers):
            rest = numbers if len(numbers) - len(best) <= BACKLOG else []
            unscored = [n for n in dict.fromkeys([*likely, *rest]) if n not in best]
            score(self._new_vectors(unscored, deadline))
        self.missing = len(numbers) - len(best)
        return best

    def among(self, notes: list[Stored]) -> dict[str, dict[str, float]]:
        """Return how close those of these notes that have vectors are to each other, by their first passages."""
        import numpy as np

        from flex.vectors.encoder import unit

        ids = {note.n: note.id for note in notes if note.n}
        first: dict[str, bytes] = {}
        for n, packed in self._stored_vectors(list(ids)):
            first.setdefault(ids[n], packed[: 4 * self.encoder.width])
        if not first:
            return {}
        matrix = np.frombuffer(b"".join(first.values()), "<f4").reshape(len(first), -1)
        matrix = unit(matrix[:, : self.encoder.scored_width])
        rows = zip(first, (matrix @ matrix.T).tolist(), strict=True)
        return {id: dict(zip(first, map(self.scaled, row), strict=True)) for id, row in rows}

    def fill(self, numbers: list[int], progress: Callable[[int], None] | None = None) -> None:
        """Make the vectors that these notes lack."""
        had = {n for n, _ in self._stored_vectors(numbers)}
        wanted = [n for n in numbers if n not in had]
        if progress and len(wanted) > BATCH:
            progress(len(wanted))
        for _ in self._new_vectors(wanted, None):
            continue

    def _stored_vectors(self, numbers: list[int]) -> Iterator[Any]:
        """Yield pairs of a note's number and one or more of its vectors, packed."""
        db, listed = self._visible.index.db, str(numbers)
        if not self._uses_cells_model:
            select = f"SELECT n, vectors FROM _enrich_pinned WHERE n {AMONG} AND revision = ?"
            return db.execute(select, (listed, self.encoder.model.revision))
        first = f"SELECT n, embedding FROM _raw_chunks WHERE n {AMONG} AND embedding NOT NULL"
        wanted = set(numbers)
        rest = [
            row
            for row in db.execute("SELECT n, vector FROM _enrich_passages WHERE vector NOT NULL")
            if row[0] in wanted
        ]
        return chain(db.execute(first, (listed,)), rest)

    def _new_vectors(self, numbers: list[int], deadline: float | None) -> Iterator[tuple[int, bytes]]:
        size = BATCH if deadline is None else 16
        for start in range(0, len(numbers), size):
            if start and deadline is not None and time.monotonic() > deadline:
                return
            for n, (_, passages) in self._embed(numbers[start : start + size]).items():
                yield n, _packed(passages)

    def _embed(self, numbers: list[int]) -> Batch:
        from flex.vectors.backlog import embed_chunks
        from flex.vectors.encoder import thread_count

        db = self._visible.index.db
        texts = list(db.execute(f"SELECT n, content FROM _raw_chunks WHERE n {AMONG}", (str(numbers),)))
        # Another worktree of the project has mostly the same notes, so the cell may know their vectors.
        known_in = db if self._uses_cells_model else None
        batch = embed_chunks(texts, self.encoder, thread_count(self._visible.home), known_in=known_in)
        self._visible.index.try_write(lambda writer: self._store(writer, batch))
        return batch

    def _store(self, db: apsw.Connection, batch: Batch) -> None:
        from flex.vectors.backlog import store_batch

        if self._uses_cells_model:
            store_batch(db, self.encoder, batch)
            return
        insert = "INSERT OR IGNORE INTO _enrich_pinned SELECT n, ?, ? FROM _raw_chunks WHERE n = ?"
        revision = self.encoder.model.revision
        rows = [(revision, _packed(passages), n) for n, (_, passages) in batch.items()]
        db.executemany(insert, rows)


def _packed(passages: list[Passage]) -> bytes:
    return b"".join([vector for *_, vector in passages])
