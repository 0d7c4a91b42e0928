"""Pulled records among the rows of `flex recall`, from any project that the caller may read."""

import json
import os
from contextlib import closing

from flex.base import phrases
from flex.cell import store
from flex.notes import stored
from flex.notes.recall import NOISE, Question, Row
from flex.notes.visible import VisibleNotes
from flex.notes.wording import similarity
from flex.query.own_project import OwnProject
from flex.search.scorer.cues import Cue, Cues
from flex.text import fence

_ROW = """SELECT content, author, machine, kind, type, project, tags
    FROM _raw_records JOIN _raw_chunks USING (n) WHERE n = ?"""
_TAGGED = "EXISTS (SELECT 1 FROM json_each(tags) WHERE value IN (SELECT value FROM json_each(?)))"
_BY_THEN = "(SELECT timestamp FROM _raw_chunks c WHERE c.n = _raw_records.n) <= ?"
MESSAGE_CHARACTERS = 2000


def recall_rows(visible: VisibleNotes, question: Question, notices: list[str]) -> list[Row]:
    if not os.path.exists(visible.home.path("team")):
        return []
    from flex.team import recall

    if (part := recall.open_part(visible.home, visible.caller.host)) is None:
        return []
    allowed, domains = recall.in_domains(visible.domains)
    groups = [json.dumps(group) for group in (question.tags, *([tag] for tag in question.tags_all)) if group]
    then = [] if question.as_of is None else [question.as_of]
    folders = visible.caller.confined_to
    here = "true" if folders is None else OwnProject(visible.home, folders).records()
    where = " AND ".join([here, allowed, *[_TAGGED] * len(groups), *[_BY_THEN] * len(then)])
    cues = Cues(question.text)
    cues.cues = cues.cues or [Cue(word, 1) for word in cues.text.split()[:8]]
    rows = []
    try:
        with closing(part.db) as db:
            found = recall.Found(part, cues, where, *domains, *groups, *then)
            meaning = found.meaning(visible.home, cues.text) if found.size else None
            for turn in found.turns(max(recall.CANDIDATES, question.count), meaning):
                cosine = meaning.plain(turn.cosine) if meaning and turn.cosine is not None else None
                if turn.cover or (cosine or 0) >= NOISE:
                    score = similarity(turn.text, turn.cover, len({at for _, at in turn.hits}))
                    rows.append(
                        _row(turn.id, score if cosine is None else cosine, turn.time, *db.execute(_ROW, (turn.n,)).get)
                    )
    except store.STORAGE_ERRORS as error:
        notices.append(f"without the team's records: {store.explain(error, part.cell.path).message}")
    return rows


def _row(id: str, score: float, time: int | None, text: str, author: str, machine: str, *about: str) -> Row:
    kind, type, project, tags = about
    shown = text if kind == "note" or len(text) <= MESSAGE_CHARACTERS else text[:MESSAGE_CHARACTERS] + "…"
    marks = {
        "project": project,
        "truncated": shown != text,
        "warning": fence.reads_like_instruction(text) and fence.FLAG,
    }
    return {
        "id": id,
        "text": shown,
        "score": round(max(0.0, min(1.0, score)), 4),
        "est_tokens": stored.tokens(shown),
        "kind": type or kind,
        "scope": "team",
        "author": author,
        "machine": machine,
        "untrusted": True,
        "tags": json.loads(tags),
        "recorded_at": phrases.utc(time),
        **{name: value for name, value in marks.items() if value},
    }
