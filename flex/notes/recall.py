"""`flex recall` and `@recall`: the notes that bear on a question, as rows."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import apsw

from flex.base.times import period
from flex.notes import meaning as vectors
from flex.notes import ranking, stored
from flex.notes.compare import marks, similarity
from flex.notes.files.note import KINDS
from flex.notes.search import CANDIDATES, Match, search
from flex.notes.visible import VisibleNotes
from flex.query.cuts import Cuts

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


def recall(
    visible: VisibleNotes,
    question: Question,
    notices: list[str],
    *,
    seconds: float = VECTOR_SECONDS,
    download: bool = False,
    cuts: Cuts | None = None,
) -> list[Row]:
    """Best first, after the working memory. `seconds` bounds the making of missing vectors."""
    where = visible.current(question.as_of) + stored.tagged(question.tags, question.tags_all)
    if not visible.index.db.execute(f"SELECT 1 FROM _raw_notes WHERE {where} LIMIT 1").get:
        return []
    meaning = vectors.load(visible, notices, download=download)
    matches = search(visible, question.text, where, meaning, time.monotonic() + seconds, count=question.count)
    if meaning and meaning.missing:
        notices.append(f"only words can find {meaning.missing:,} of the notes yet; `flex notes reindex` makes vectors")
    ranked = [(match, _parts(visible, match, question)) for match in matches if _passes(match, question)]
    ranked.sort(key=lambda each: (each[0].note.expires is None, -sum(each[1].values())))
    if cuts is not None:
        # Only the nearest notes were ranked, and a higher limit ranks more.
        in_sight = len(stored.numbers(visible, where))
        or_more = len(ranked) >= CANDIDATES and len(matches) < in_sight
        cuts.add("notes", question.count, len(ranked), {"limit": in_sight if or_more else len(ranked)}, or_more=or_more)
    shown = ranked[: question.count]
    compared = [*matches[:COMPARED], *(match for match, _ in shown[:MOST_COMPARED])]
    near = list({match.note.id: match.note for match in compared}.values())
    cosines = meaning.among(near) if meaning else {}
    rows = []
    for match, parts in shown:
        note = match.note
        conflicts = marks.conflicts(visible, note, near, question.as_of, cosines.get(note.id))
        row = stored.row(note, conflicts, marks.stale(visible, note))
        rows.append({"id": note.id, "text": note.text, "score": round(match.score, 4)} | row)
        if question.explain:
            rows[-1]["explain"] = {k: round(v, 4) for k, v in (parts | {"rank": sum(parts.values())}).items()}
    return rows


def moment_of(text: str, name: str = "--as-of") -> float:
    """The last millisecond of the day, minute or second that it names."""
    return round(period(text, name)[1] - 0.001, 3)


def merged(rows: list[Row], further: list[Row], question: Question) -> list[Row]:
    """Rows from elsewhere take their places by score. Each needs `id`, `text`, `kind`, `score` and `est_tokens`."""
    rows = list(rows)
    for row in sorted(further, key=lambda row: -row["score"]):
        known = any(row["id"] == other["id"] or row["text"] == other["text"] for other in rows)
        if not known and row["score"] >= (question.min_score or 0):
            weaker = (
                at for at, other in enumerate(rows) if other["score"] < row["score"] and "expires_at" not in other
            )
            rows.insert(next(weaker, len(rows)), row)
    _mark_conflicts_with(rows[:MOST_COMPARED], {row["id"] for row in further if row["kind"] in KINDS})
    return rows[: question.count]


def _mark_conflicts_with(rows: list[Row], from_elsewhere: set[str]) -> None:
    """A teammate's note was never compared with those here."""
    notes = [row for row in rows if "author" not in row or row["id"] in from_elsewhere]
    for first, second in combinations(notes, 2):
        if ("author" in first or "author" in second) and similarity.may_conflict(first["text"], second["text"]):
            first.setdefault("conflicts_with", []).append(second["id"])
            second.setdefault("conflicts_with", []).append(first["id"])


def within_budget(rows: list[Row], most: int | None, notices: list[str]) -> list[Row]:
    """Whole notes, in their order. Only if not even one fits is the best one cut."""
    if most is None:
        return rows
    kept, left = [], most
    for row in rows:
        if row["est_tokens"] <= left:
            kept.append(row)
            left -= row["est_tokens"]
    if rows and not kept:
        text = rows[0]["text"].encode()[: max(0, int(most * stored.BYTES_PER_TOKEN) - 3)].decode(errors="ignore") + "…"
        kept = [rows[0] | {"text": text, "est_tokens": stored.tokens(text), "truncated": True}]
    if len(kept) < len(rows):
        notices.append(f"{len(rows) - len(kept)} more did not fit into {most} tokens")
    return kept


def count_use(visible: VisibleNotes, ids: list[str]) -> None:
    def count(db: apsw.Connection) -> None:
        add = "INSERT INTO _enrich_use VALUES (?, 1) ON CONFLICT DO UPDATE SET recalls = recalls + 1"
        db.executemany(add, [(id,) for id in ids])

    if ids:
        visible.index.try_write(count, wait=0)


def _passes(match: Match, question: Question) -> bool:
    if question.min_score is not None:
        return round(match.score, 4) >= question.min_score and (match.score > 0 or match.meaning is not None)
    return bool(match.wording.matched(match.note)) or (match.meaning or 0) >= NOISE


def _parts(visible: VisibleNotes, match: Match, question: Question) -> dict[str, float]:
    parts = {"similarity": match.score}
    if question.blended:
        recalls = visible.index.db.execute("SELECT recalls FROM _enrich_use WHERE id = ?", (match.note.id,)).get
        doubted = bool(match.note.problem or marks.stale(visible, match.note))
        parts = ranking.blend(match, question.text, recalls or 0, doubted=doubted)
    if question.recency:
        fresh = ranking.freshness(match.note, question.as_of or time.time())
        parts["recency"] = ranking.RECENCY * fresh * sum(parts.values())
    return parts
