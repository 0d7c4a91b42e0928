"""Hybrid search on the server: the database finds candidates by word and by vector, and they are ranked here."""

import math
import re
from collections import Counter

import msgspec
import numpy as np

from flex.search.scorer.terms import QueryTerms
from flex.team.protocol import Entry, Member, Search
from flex.team.server.store import Store, Transaction, placeholders
from flex.text import fulltext
from flex.text.rarity import smooth_idf
from flex.text.words import split_words

CANDIDATES = 50
MOST_PHRASES = 12
POSTINGS = 1000
"""A word that more records hold is common: it counts only together with all the others."""
FUSION = 60
"""The usual constant of reciprocal rank fusion."""

_NO_WORD = re.compile(r"[\W_]+")


def search(store: Store, member: Member, asked: Search) -> bytes:
    """Return a list of `Hit`, as JSON."""
    depth = max(CANDIDATES, asked.limit)
    scores: dict[int, float] = {}
    with store.transaction(member.workspace) as tx:
        by_words = _by_words(tx, asked.text, depth)
        vector = unit(asked.vector)
        by_meaning = tx.nearest(vector, depth) if vector else []
        for rank, n in [*by_words, *enumerate(by_meaning)]:
            scores[n] = scores.get(n, 0) + FUSION / 2 / (FUSION + rank)
        best = sorted(scores, key=lambda n: (-scores[n], -n))[: asked.limit]
        select = f"SELECT n, workspace, body FROM records WHERE n IN {placeholders(best)}"
        rows = tx.rows(select, *best) if best else []
    bodies = {n: body for n, workspace, body in rows if workspace == member.workspace}
    hits = [{"record": msgspec.Raw(bodies[n]), "score": scores[n]} for n in best if n in bodies]
    return msgspec.json.encode(hits)


def words_of(entry: Entry) -> str:
    """Return the entry's text without punctuation, so that both databases cut it into the same words."""
    return _NO_WORD.sub(" ", fulltext.indexed(" ".join([entry.text, *entry.tags])))


def unit(vector: bytes | None) -> bytes | None:
    """Return the vector at length 1, or None if it points nowhere. A long one would be nearest to everything."""
    if vector is None:
        return None
    numbers = np.frombuffer(vector, "<f2").astype(np.float32)
    if not np.isfinite(numbers).all() or not (length := math.sqrt(numbers @ numbers)):
        return None
    if abs(length - 1) < 0.001:
        return vector
    return (numbers / length).astype("<f2").tobytes()


def _by_words(tx: Transaction, text: str, depth: int) -> list[tuple[int, int]]:
    """Return each match's rank and number. Records with the same words share a rank, and vectors order them."""
    terms = sorted(QueryTerms(text).terms, key=lambda term: -term.weight)[:MOST_PHRASES]
    weights = {phrase: term.weight for term in terms if (phrase := " ".join(split_words(term.phrase)))}
    found = {phrase: tx.with_phrases([phrase], POSTINGS) for phrase in weights}
    known = [phrase for phrase in weights if found[phrase]]
    rare = [phrase for phrase in known if len(found[phrase]) < POSTINGS]
    scores: dict[int, float] = {}
    if rare != known:
        # Common words count only here: a record that holds every word comes first.
        scores = dict.fromkeys(tx.with_phrases(known, depth), 1e6)
    for phrase in rare:
        for n in found[phrase]:
            rarity = smooth_idf(len(found[phrase]), POSTINGS)
            scores[n] = scores.get(n, 0) + weights[phrase] * rarity
    if not scores and known:
        scores.update(Counter(n for phrase in known for n in found[phrase]))
    ranks: dict[float, int] = {}
    best = sorted(scores, key=lambda n: (-scores[n], -n))[:depth]
    return [(ranks.setdefault(scores[n], at), n) for at, n in enumerate(best)]
