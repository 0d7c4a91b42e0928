"""Pulled records among the rows of `flex recall`, from any project that the caller may read."""

import json
import os
from contextlib import closing

import apsw

from flex.base.times import utc
from flex.cell import store
from flex.notes.recall_rows import NOISE, Question, Row
from flex.notes.search import score_by_words
from flex.notes.visibility.visible import VisibleNotes
from flex.search.scorer.request import Settings
from flex.search.scorer.scores import Match
from flex.team import recall
from flex.text import fence
from flex.text.tokens import estimate_tokens

MESSAGE_CHARACTERS = 2000

_ROW = """SELECT content, author, machine, kind, type, project, tags
    FROM _raw_records JOIN _raw_chunks USING (n) WHERE n = ?"""
_TAGGED = "EXISTS (SELECT 1 FROM json_each(tags) WHERE value IN (SELECT value FROM json_each(?)))"
_BY_THEN = "(SELECT timestamp FROM _raw_chunks c WHERE c.n = _raw_records.n) <= ?"


def recall_rows(visible: VisibleNotes, question: Question, notices: list[str]) -> list[Row]:
    home = visible.home
    if not os.path.exists(home.path("team")):
        return []
    records = recall.open_records(Settings(home, visible.caller.host))
    if records is None:
        return []
    rows = []
    try:
        with closing(records.db) as db:
            recall.allow_records(home, records, visible.caller.confined_to, visible.domains, _conditions(question))
            similarity = recall.similarity_to(home, records, question.query.text)
            terms = question.query.terms_or_first_words()
            matches, _ = recall.closest(records, terms, similarity, max(recall.SHORTLIST, question.count))
            for match in matches:
                if similarity and match.cosine is not None:
                    score = similarity.unscaled(match.cosine)
                else:
                    score = score_by_words(match.text, match.cover, len({term for _, term in match.hits}))
                if match.cover or score >= NOISE:
                    rows.append(_row(db, match, score))
    except store.STORAGE_ERRORS as error:
        notices.append(f"without the team's records: {store.explain(error, records.cell.path).message}")
    return rows


def _conditions(question: Question) -> list[tuple[str, str | float]]:
    conditions: list[tuple[str, str | float]] = []
    if question.tags:
        conditions.append((_TAGGED, json.dumps(question.tags)))
    conditions += [(_TAGGED, json.dumps([tag])) for tag in question.tags_all]
    if question.as_of is not None:
        conditions.append((_BY_THEN, question.as_of))
    return conditions


def _row(db: apsw.Connection, match: Match, score: float) -> Row:
    text, author, machine, kind, type, project, tags = db.execute(_ROW, (match.n,)).get
    is_cut = kind != "note" and len(text) > MESSAGE_CHARACTERS
    shown = text[:MESSAGE_CHARACTERS] + "…" if is_cut else text
    row = {
        "id": match.id,
        "text": shown,
        "score": round(max(0.0, min(1.0, score)), 4),
        "est_tokens": estimate_tokens(shown),
        "kind": type or kind,
        "scope": "team",
        "author": author,
        "machine": machine,
        "untrusted": True,
        "tags": json.loads(tags),
        "recorded_at": utc(match.time),
    }
    if project:
        row["project"] = project
    if is_cut:
        row["truncated"] = True
    if fence.reads_like_instruction(text):
        row["warning"] = fence.FLAG
    return row
