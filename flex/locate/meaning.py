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
from flex.text.stop_words import SYNTAX_WORDS
from flex.vectors import model_files, models

if TYPE_CHECKING:
    from flex.vectors.encoder import Encoder

CHARACTERS = 700
KEPT_VECTORS = 20_000
CENTRED = 0.12
"""The weight of a second cosine, taken without what the whole shortlist has in common."""


def encoder_if_present(home: Home) -> Encoder | None:
    model = models.PINNED[models.DEFAULT]
    try:
        model_files.locate(home, model)
    except model_files.NotDownloadedError:
        return None
    from flex.vectors import encoder

    return encoder.load(home, model)


def description(texts: Fields) -> str:
    """Return a region in words as near to a sentence as it gets: the model has read far more prose than code."""

    def plain(text: str) -> str:
        return " ".join(part for word in fields.WORD.findall(text) for part in fields.parts(word))

    title = f"{plain(texts.place.rpartition('/')[2])} {plain(texts.name)}"
    distinct = dict.fromkeys(plain(texts.code[:4000]).split())
    code = " ".join(word for word in distinct if len(word) > 1 and word not in SYNTAX_WORDS)
    return " ".join(f"{title}: {texts.summary} {texts.prose[:300]} {code}".split())[:CHARACTERS]


def similarities(home: Home, index: Index, encoder: Encoder, question: Question, texts: list[str]) -> list[float]:
    """Return how close each text is to the question. The texts' vectors are kept in the index."""
    import numpy as np

    from flex.vectors.encoder import thread_count, unit

    keys = [_digest(f"{encoder.model.revision}{text}") for text in texts]
    stored, missing = {}, {}
    for key, text in zip(keys, texts, strict=True):
        stored[key] = index.db.execute("SELECT vector FROM vectors WHERE digest = ?", (key,)).get
        if stored[key] is None:
            missing[key] = text
    if missing:
        vectors = encoder.documents(list(missing.values()), thread_count(home))
        made = {key: vector.astype(np.float16).tobytes() for key, vector in zip(missing, vectors, strict=True)}
        with writing(index.db):
            index.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
            index.db.execute("DELETE FROM vectors WHERE rowid <= last_insert_rowid() - ?", (KEPT_VECTORS,))
        stored |= made
    asked = encoder.stressed_query(question.text, ranking.stress(index, question), share=1)
    regions = np.array([np.frombuffer(stored[key], np.float16) for key in keys], np.float32)
    shared = regions.mean(axis=0)
    centred = unit(regions - shared) @ unit(asked - shared)
    return [float(score) for score in regions @ asked + CENTRED * centred]


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace")).digest()[:12]
