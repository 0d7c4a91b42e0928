"""`flex recall`, and `@recall` on the notes cell: the notes that bear on a question, as rows."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import apsw

from flex.base.times import period
from flex.notes import ranking, stored
from flex.notes import vectors as note_vectors
from flex.notes.compare import similarity
from flex.notes.compare.conflicts import conflicts_of
from flex.notes.compare.staleness import why_stale
from flex.notes.files.note import KINDS
from flex.notes.search import SHORTLIST, NoteMatch, search
from flex.notes.visibility.visible import VisibleNotes
from flex.query.cuts import Cuts
from flex.search.scorer.terms import QueryTerms
from flex.text.tokens import BYTES_PER_TOKEN, estimate_tokens

NOISE = 0.2
COMPARED = 20
MOST_COMPARED = 200
VECTOR_SECONDS = 5.0

Row = dict[str, Any]


@dataclass(frozen=True)
class Question:
    text: str
    count: int = 5
    tags: Sequence[str] = ()
    tags_all: Sequence[str] = ()
    min_score: float | None = None
    """None leaves out only noise."""
    recency: bool = False
    blended: bool = False
    explain: bool = False
    as_of: float | None = None

    @cached_property
    def query(self) -> QueryTerms:
        return QueryTerms(self.text)


def recall(
    visible: VisibleNotes,
    question: Question,
    notices: list[str],
    *,
    seconds: float = VECTOR_SECONDS,
    download: bool = False,
    cuts: Cuts | None = None,
) -> list[Row]:
    """Return the working memory, and then the best notes. `seconds` bounds the making of missing vectors."""
    where = visible.current(question.as_of) + stored.tagged(question.tags, question.tags_all)
    if not visible.index.db.execute(f"SELECT 1 FROM _raw_notes WHERE {where} LIMIT 1").get:
        return []
    vectors = note_vectors.load(visible, notices, download=download)
    matches = search(visible, question.query, where, vectors, time.monotonic() + seconds, count=question.count)
    if vectors and vectors.missing:
        notices.append(f"only words can find {vectors.missing:,} of the notes yet; `flex notes reindex` makes vectors")
    ranked = [(match, _rank_parts(visible, match, question)) for match in matches if _passes(match, question)]
    ranked.sort(key=lambda each: (each[0].note.expires is None, -sum(each[1].values())))
    if cuts is not None:
        # Only the nearest notes were ranked, and a higher limit ranks more.
        in_view = len(stored.numbers(visible, where))
        or_more = len(ranked) >= SHORTLIST and len(matches) < in_view
        limit = in_view if or_more else len(ranked)
        cuts.add("notes", question.count, len(ranked), {"limit": limit}, or_more=or_more)
    shown = ranked[: question.count]
    compared = [*matches[:COMPARED], *(match for match, _ in shown[:MOST_COMPARED])]
    near = list({match.note.id: match.note for match in compared}.values())
    cosines = vectors.among(near) if vectors else {}
    rows = []
    for match, parts in shown:
        note = match.note
        conflicts = conflicts_of(visible, note, near, question.as_of, cosines.get(note.id))
        row = stored.row(note, conflicts, why_stale(visible, note))
        rows.append({"id": note.id, "text": note.text, "score": round(match.score, 4)} | row)
        if question.explain:
            explained = parts | {"rank": sum(parts.values())}
            rows[-1]["explain"] = {name: round(value, 4) for name, value in explained.items()}
    return rows


def moment_of(text: str, name: str = "--as-of") -> float:
    """Return the last millisecond of the day, minute or second that the text names."""
    return round(period(text, name)[1] - 0.001, 3)


def merged(rows: list[Row], further: list[Row], question: Question) -> list[Row]:
    """Put rows from elsewhere in their places by score. Each needs `id`, `text`, `kind`, `score` and `est_tokens`."""
    rows = list(rows)
    for row in sorted(further, key=lambda row: -row["score"]):
        known = any(row["id"] == other["id"] or row["text"] == other["text"] for other in rows)
        if not known and row["score"] >= (question.min_score or 0):
            rows.insert(_place_for(row, rows), row)
    _mark_conflicts_with(rows[:MOST_COMPARED], {row["id"] for row in further if row["kind"] in KINDS})
    return rows[: question.count]


def _place_for(row: Row, rows: list[Row]) -> int:
    """Return the place of the first row with a lower score. Working memory stays at the top."""
    for at, other in enumerate(rows):
        if other["score"] < row["score"] and "expires_at" not in other:
            return at
    return len(rows)


def _mark_conflicts_with(rows: list[Row], from_elsewhere: set[str]) -> None:
    """Mark conflicts with teammates' notes, which were never compared with those here."""
    notes = [row for row in rows if "author" not in row or row["id"] in from_elsewhere]
    for first, second in combinations(notes, 2):
        if ("author" in first or "author" in second) and similarity.may_conflict(first["text"], second["text"]):
            first.setdefault("conflicts_with", []).append(second["id"])
            second.setdefault("conflicts_with", []).append(first["id"])


def within_budget(rows: list[Row], most: int | None, notices: list[str]) -> list[Row]:
    """Return the whole notes that fit into `most` tokens. Only if not even one fits is the best one cut."""
    if most is None:
        return rows
    kept, left = [], most
    for row in rows:
        if row["est_tokens"] <= left:
            kept.append(row)
            left -= row["est_tokens"]
    if rows and not kept:
        size = max(0, int(most * BYTES_PER_TOKEN) - len("…".encode()))
        text = rows[0]["text"].encode()[:size].decode(errors="ignore") + "…"
        kept = [rows[0] | {"text": text, "est_tokens": estimate_tokens(text), "truncated": True}]
    if len(kept) < len(rows):
        notices.append(f"{len(rows) - len(kept)} more did not fit into {most} tokens")
    return kept


def count_use(visible: VisibleNotes, ids: list[str]) -> None:
    def count(db: apsw.Connection) -> None:
        add = "INSERT INTO _enrich_use VALUES (?, 1) ON CONFLICT DO UPDATE SET recalls = recalls + 1"
        db.executemany(add, [(id,) for id in ids])

    if ids:
        visible.index.try_write(count, wait=0)


def _passes(match: NoteMatch, question: Question) -> bool:
    if question.min_score is not None:
        return round(match.score, 4) >= question.min_score and (match.score > 0 or match.scaled_cosine is not None)
    return bool(match.terms) or (match.scaled_cosine or 0) >= NOISE


def _rank_parts(visible: VisibleNotes, match: NoteMatch, question: Question) -> dict[str, float]:
    parts = {"similarity": match.score}
    if question.blended:
        recalls = visible.index.db.execute("SELECT recalls FROM _enrich_use WHERE id = ?", (match.note.id,)).get
        doubted = bool(match.note.problem or why_stale(visible, match.note))
        parts = ranking.blend(match, question.query, recalls or 0, doubted=doubted)
    if question.recency:
        fresh = ranking.freshness(match.note, question.as_of or time.time())
        parts["recency"] = ranking.RECENCY * fresh * sum(parts.values())
    return parts
