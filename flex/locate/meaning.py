"""Reorders a shortlist by meaning, when the embedding model is already on this machine. It is never fetched."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from flex.base.home import Home
from flex.cell.transactions import writing
from flex.locate import fields, ranking
from flex.locate.fields import Fields
from flex.locate.index import Index
from flex.locate.question import Question
from flex.vectors import model_files, models

if TYPE_CHECKING:
    from flex.vectors.encoder import Encoder

CHARACTERS = 700
KEPT_VECTORS = 20_000
APART = 0.12
"""The weight of a second cosine, taken without what the whole shortlist has in common."""

_SYNTAX = "self this def function const let new return if elif else for in is not and or none true false str int any"
_KEYWORDS = frozenset(_SYNTAX.split())


def encoder_if_present(home: Home) -> Encoder | None:
    model = models.PINNED[models.DEFAULT]
    try:
        model_files.locate(home, model)
    except model_files.NotDownloadedError:
        return None
    from flex.vectors import encoder

    return encoder.load(home, model)


def description(said: Fields) -> str:
    """A region as near to a sentence as it gets: the model has read far more prose than code."""

    def plain(text: str) -> str:
        return " ".join(part for word in fields.WORD.findall(text) for part in fields.parts(word))

    title = f"{plain(said.place.rpartition('/')[2])} {plain(said.name)}"
    distinct = dict.fromkeys(plain(said.code[:4000]).split())
    code = " ".join(word for word in distinct if len(word) > 1 and word not in _KEYWORDS)
    return " ".join(f"{title}: {said.summary} {said.prose[:300]} {code}".split())[:CHARACTERS]


def similarities(home: Home, index: Index, encoder: Encoder, question: Question, texts: list[str]) -> list[float]:
    import numpy as np

    from flex.vectors.encoder import thread_count, unit

    keys = [hashlib.blake2b(f"{encoder.model.revision}{text}".encode(errors="replace")).digest()[:12] for text in texts]
    stored = {key: index.db.execute("SELECT vector FROM vectors WHERE digest = ?", (key,)).get for key in keys}
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if stored[key] is None}:
        vectors = encoder.documents(list(missing.values()), thread_count(home))
        made = {key: vector.astype(np.float16).tobytes() for key, vector in zip(missing, vectors, strict=True)}
        with writing(index.db):
            index.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
            index.db.execute("DELETE FROM vectors WHERE rowid <= last_insert_rowid() - ?", (KEPT_VECTORS,))
        stored |= made
    asked = encoder.stressed_query(question.text, ranking.stress(index, question), share=1)
    regions = np.array([np.frombuffer(stored[key], np.float16) for key in keys], np.float32)
    shared = regions.mean(axis=0)
    return [*map(float, regions @ asked + APART * (unit(regions - shared) @ unit(asked - shared)))]
