"""What was last done in a project, and what a session had done before its context was compacted."""

from __future__ import annotations

import os
from contextlib import suppress

import apsw

from flex.search.scorer.excerpt import opening
from flex.search.scorer.project import AMONG, Part, Project, rows_of
from flex.search.scorer.turns import conclusion
from flex.text.item import Item, key_of

SESSIONS = 4
SESSIONS_AFTER_COMPACTION = 2
OWN_TURNS = 3
FILES = 5

_RECENT = f"""SELECT end_time, s, session_id, title FROM _raw_sessions
    WHERE s {AMONG} AND parent_session_id IS NULL AND title NOT NULL ORDER BY end_time DESC LIMIT ?"""
_LAST_REPLY = """SELECT n, substr(content, 1, 2000) FROM _raw_messages m CROSS JOIN _raw_chunks USING (n)
    WHERE s = ? AND +type = 'assistant' AND agent_id IS NULL ORDER BY position DESC, n DESC LIMIT 1"""
_CHANGED = f"""SELECT f.path, max(m.n) FROM _raw_messages m CROSS JOIN _edges_file f USING (n)
    WHERE m.s {AMONG} AND f.operation != 'read' AND m.success IS NOT 0
    GROUP BY f.path ORDER BY count(*) DESC, max(m.n) DESC"""
_PROMPTS = f"""SELECT n, id, m.timestamp, substr(content, 1, 2000) FROM _raw_messages m CROSS JOIN _raw_chunks USING (n)
    WHERE s {AMONG} AND +type = 'user_prompt' ORDER BY m.timestamp, position"""


def brief(project: Project, *, compacted: bool = False) -> list[Item]:
    items: list[Item] = []
    recent: list[Item] = []
    count = SESSIONS_AFTER_COMPACTION if compacted else SESSIONS
    for part in project.parts:
        # One damaged cell must not hide the other hosts' history.
        with suppress(apsw.Error, UnicodeError):
            if compacted and part.own:
                items += _own_work(part)
            recent += [_session(part, *row) for row in rows_of(part.db, _RECENT, str(part.others), count)]
    distinct = {item.key: item for item in sorted(recent, key=lambda item: item.time or 0)}
    return items + sorted(distinct.values(), key=lambda item: -(item.time or 0))[:count]


def last_numbers(project: Project, *, summary_since: float | None = None) -> dict[str, int]:
    """By cell, the asking session's last message, or its last summary if that was written after a given time."""
    latest = f"SELECT max(n) FROM _raw_messages WHERE s {AMONG}"
    if summary_since is not None:
        latest = f"""SELECT max(n) FROM _raw_messages
            WHERE type = 'summary' AND timestamp >= {int(summary_since)} AND +s {AMONG}"""
    return {part.cell.uuid: n for part in project.parts for (n,) in rows_of(part.db, latest, str(part.own)) if n}


def _session(part: Part, ended: int | None, s: int, session_id: str, title: str) -> Item:
    said = [opening(title, 100)]
    n, reply = part.db.execute(_LAST_REPLY, (s,)).get or (0, "")
    if reply and not part.is_excluded(n):
        said.append(f"Ended: {opening(reply, 150)}")
    text = " | ".join(said + _changed(part, [s], 3))
    return Item(session_id, part.cell.module, "session", ended, text, "recent", key_of(text))


def _own_work(part: Part) -> list[Item]:
    """Its first request, which says what it set out to do, and its latest."""
    prompts = rows_of(part.db, _PROMPTS, str(part.own))
    items = []
    for n, chunk_id, when, asked in prompts[:1] + prompts[1:][1 - OWN_TURNS :]:
        said = [f"Asked: {opening(asked, 130)}"]
        if (reply := conclusion(part, n)) is not None:
            text = part.db.execute("SELECT substr(content, 1, 2000) FROM _raw_chunks WHERE n = ?", (reply,)).get
            said.append(f"Answered: {opening(text, 130)}")
        if n == prompts[-1][0]:
            said += _changed(part, part.own, FILES)
        text = " | ".join(said)
        items.append(Item(chunk_id, part.cell.module, "this session", when, text, "compacted", key_of(text)))
    return items


def _changed(part: Part, sessions: list[int], most: int) -> list[str]:
    paths = [path for path, n in rows_of(part.db, _CHANGED, str(sessions)) if not part.is_excluded(n)]
    names = list(dict.fromkeys(os.path.basename(path.replace("\\", "/"))[:40] for path in paths))
    others = f" and {len(names) - most} more" if len(names) > most else ""
    return [f"Changed: {', '.join(names[:most])}{others}"] if names else []
