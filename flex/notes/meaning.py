"""How close notes are to a text by their vectors. It loads the model, so a hook's own process never imports it."""

from __future__ import annotations

import os
import time
from hashlib import blake2b
from itertools import chain, islice

from flex.cell import vector_tables
from flex.notes import trust
from flex.notes.files.pinned_model import pinned_model
from flex.text.passages import passages
from flex.vectors import model_files, models
from flex.vectors.space import model_for, read_space, write_space

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    import apsw

    from flex.notes.stored import Stored
    from flex.notes.visible import VisibleNotes
    from flex.vectors.encoder import Encoder

BATCH = 256
BACKLOG = 2000
"""More missing vectors than this would slow many recalls in a row, so they are left to the service or `reindex`."""
RETRY_SECONDS = 3600
_AMONG = "n IN (SELECT value FROM json_each(?))"


def chosen_model(visible: VisibleNotes) -> models.Model:
    pinned = pinned_model(visible.places.tree)
    return models.PINNED[pinned] if pinned else model_for(visible.home, read_space(visible.index.db))


def load(visible: VisibleNotes, notices: list[str], *, download: bool) -> Meaning | None:
    """None, with the reason among the notices, if the notes must go by their words."""
    try:
        model = chosen_model(visible)
        pinned = pinned_model(visible.places.tree) is not None
        if not (visible.index.cell.embed or pinned):
            return None
        try:
            return Meaning(visible, model)
        except model_files.NotDownloadedError:
            # A clone's settings alone must not start a large download.
            if pinned and model.name != models.DEFAULT and not trust.is_enabled(visible.home, visible.places.root):
                raise models.ModelError(
                    f"this project pins the model {model.name}", hint="`flex notes reindex` downloads it"
                ) from None
            if not (download and _may_download(visible)):
                raise
        model_files.fetch(visible.home, model)
        return Meaning(visible, model)
    except models.ModelError as error:
        notices.append(f"going by words alone: {error.message}; {error.hint}")
        return None


def _may_download(visible: VisibleNotes) -> bool:
    """Once an hour at most, and not in a sandbox: without a network each try would hold the command up."""

    def note(db: apsw.Connection) -> None:
        db.execute("INSERT OR REPLACE INTO _meta VALUES ('download_tried', ?)", (str(time.time()),))

    tried = visible.index.db.execute("SELECT value FROM _meta WHERE key = 'download_tried'").get
    return (
        not visible.home.offline and time.time() - float(tried or 0) > RETRY_SECONDS and visible.index.try_write(note)
    )


class Meaning:
    def __init__(self, visible: VisibleNotes, model: models.Model) -> None:
        model_files.locate(visible.home, model)
        # Nothing here multiplies large matrices, and starting their threads costs as much as the model.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from flex.vectors import encoder

        self._sight = visible
        self.encoder: Encoder = encoder.load(visible.home, model)
        self._is_cells = model.revision == model_for(visible.home, read_space(visible.index.db)).revision
        self.missing = 0
        """How many notes the last `cosines` had to leave out."""
        self.floor = 0.0
        """The cosine of unrelated texts."""
        if model.name != models.DEFAULT:
            from flex.search.scorer.meaning import unrelated_cosine

            self.floor = unrelated_cosine(self.encoder)

    def scaled(self, cosine: float) -> float:
        """As the default model would give it, so that one set of bars does for all."""
        return (cosine - self.floor) / (1 - self.floor)

    def cosines(
        self, text: str, numbers: list[int], likely: list[int], deadline: float, *, as_note: bool = False
    ) -> dict[int, float]:
        """For each note its closest passage's. Those without vectors get them now, the `likely` ones first."""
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
                    owners = tuple(n for n, packed in block for _ in range(len(packed) // (4 * width)))
                matrix = unit(matrix[:, :scored]) if scored < width else matrix
                for n, cosine in zip(owners, np.einsum("ij,j->i", matrix, query).tolist(), strict=True):
                    if n not in best or cosine > best[n]:
                        best[n] = cosine

        score(self._stored(numbers))
        if len(best) < len(numbers):
            rest = numbers if len(numbers) - len(best) <= BACKLOG else []
            score(self._made([n for n in dict.fromkeys([*likely, *rest]) if n not in best], deadline))
        self.missing = len(numbers) - len(best)
        return best

    def among(self, notes: list[Stored]) -> dict[str, dict[str, float]]:
        """Return how close those of these notes that have vectors are to each other, by their first passages."""
        import numpy as np

        from flex.vectors.encoder import unit

        ids = {note.n: note.id for note in notes if note.n}
        first: dict[str, bytes] = {}
        for n, packed in self._stored(list(ids)):
            first.setdefault(ids[n], packed[: 4 * self.encoder.width])
        if not first:
            return {}
        matrix = np.frombuffer(b"".join(first.values()), "<f4").reshape(len(first), -1)
        matrix = unit(matrix[:, : self.encoder.scored_width])
        rows = zip(first, (matrix @ matrix.T).tolist(), strict=True)
        return {id: dict(zip(first, map(self.scaled, row), strict=True)) for id, row in rows}

    def fill(self, numbers: list[int], progress: Callable[[int], None] | None = None) -> None:
        had = {n for n, _ in self._stored(numbers)}
        wanted = [n for n in numbers if n not in had]
        if progress and len(wanted) > BATCH:
            progress(len(wanted))
        for _ in self._made(wanted, None):
            continue

    def _stored(self, numbers: list[int]) -> Iterator[Any]:
        db, listed = self._sight.index.db, str(numbers)
        if not self._is_cells:
            select = f"SELECT n, vectors FROM _enrich_pinned WHERE {_AMONG} AND revision = ?"
            return db.execute(select, (listed, self.encoder.model.revision))
        first = f"SELECT n, embedding FROM _raw_chunks WHERE {_AMONG} AND embedding NOT NULL"
        wanted = set(numbers)
        rest = [
            row
            for row in db.execute("SELECT n, vector FROM _enrich_passages WHERE vector NOT NULL")
            if row[0] in wanted
        ]
        return chain(db.execute(first, (listed,)), rest)

    def _made(self, numbers: list[int], deadline: float | None) -> Iterator[tuple[int, bytes]]:
        size = BATCH if deadline is None else 16
        for start in range(0, len(numbers), size):
            if start and deadline is not None and time.monotonic() > deadline:
                return
            for n, found in self._embed(numbers[start : start + size]).items():
                yield n, _packed(found)

    def _embed(self, numbers: list[int]) -> dict[int, list[vector_tables.Passage]]:
        from flex.vectors.encoder import thread_count

        db = self._sight.index.db
        texts = dict(db.execute(f"SELECT n, content FROM _raw_chunks WHERE {_AMONG}", (str(numbers),)))
        spans = {n: [(*span, text[span[0] : span[1]].strip()) for span in passages(text)] for n, text in texts.items()}
        digests = {
            text: int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
            for found in spans.values()
            for *_, text in found
        }
        # Another worktree of the project has mostly the same notes.
        known = {
            text: vector
            for text in digests
            if self._is_cells and (vector := vector_tables.known_vector(db, digests[text]))
        }
        new = [text for text in digests if text not in known]
        made = self.encoder.documents(new, thread_count(self._sight.home))
        known |= {text: vector.astype("<f4").tobytes() for text, vector in zip(new, made, strict=True)}
        found = {n: [(start, stop, digests[text], known[text]) for start, stop, text in spans[n]] for n in spans}
        self._sight.index.try_write(lambda writer: self._store(writer, found))
        return found

    def _store(self, db: apsw.Connection, found: dict[int, list[vector_tables.Passage]]) -> None:
        from flex.vectors.backlog import space_of

        if not self._is_cells:
            insert = "INSERT OR IGNORE INTO _enrich_pinned SELECT n, ?, ? FROM _raw_chunks WHERE n = ?"
            db.executemany(insert, [(self.encoder.model.revision, _packed(found[n]), n) for n in found])
            return
        if (recorded := read_space(db)) is None:
            write_space(db, space_of(self.encoder))
        elif recorded.identity != space_of(self.encoder).identity:
            return
        for n, each in found.items():
            # The service may have been at the same note.
            if db.execute("SELECT embedding IS NULL FROM _raw_chunks WHERE n = ?", (n,)).get:
                db.execute("DELETE FROM _enrich_backlog WHERE n = ?", (n,))
                vector_tables.store(db, n, each)


def _packed(passages: list[vector_tables.Passage]) -> bytes:
    return b"".join([passage[3] for passage in passages])
