"""What was last done in a project, and what a session had done before its context was compacted."""

from __future__ import annotations

from contextlib import suppress

import apsw

from flex.base.system.paths import name_of
from flex.history.outcomes.summary import ENDED_ON, SESSIONS_SEARCHED, TRUNKS, last_branch, outcome_of
from flex.history.project import Project, ProjectCell, rows_of
from flex.search.scorer.excerpt import opening
from flex.search.scorer.scores import AMONG
from flex.text.fence import Item, key_of
from flex.text.scratch_files import is_scratch

SESSIONS = 4
SESSIONS_AFTER_COMPACTION = 2
OWN_TURNS = 3
FILES_OF_OTHERS = 3
OWN_FILES = 5

_HAS_REPLY = "EXISTS (SELECT 1 FROM _raw_messages m WHERE m.s = r.s AND +type = 'assistant')"
_HAS_CHANGE = """EXISTS (SELECT 1 FROM _raw_messages m CROSS JOIN _edges_file f USING (n)
    WHERE m.s = r.s AND f.operation != 'read' AND m.success IS NOT 0)"""
_BY_PEOPLE = f"kind = 'interactive' AND (title_rank >= 0 OR {_HAS_REPLY})"
_SCRIPTED_WORK = f"kind = 'scripted' AND {_HAS_CHANGE}"
_SCRIPTED = f"kind = 'scripted' AND {_HAS_REPLY}"
_RECENT = f"""SELECT end_time, s, session_id, title FROM _raw_sessions r
    WHERE s {AMONG} AND {{}} AND title NOT NULL ORDER BY end_time DESC LIMIT ?"""
_RECENT_PARTS = f"""SELECT max(w.end_time), s, session_id, w.title FROM _parts w JOIN _raw_sessions r USING (s)
    WHERE s {AMONG} AND {{}} AND w.title NOT NULL AND {{}} GROUP BY s ORDER BY 1 DESC LIMIT ?"""
_LAST_ON_BRANCH = f"""SELECT end_time, s, session_id, title FROM (SELECT * FROM _raw_sessions
        WHERE s {AMONG} AND title NOT NULL ORDER BY end_time DESC LIMIT {SESSIONS_SEARCHED}) r
    WHERE {ENDED_ON} = ? AND {_HAS_CHANGE} ORDER BY end_time DESC LIMIT 1"""
_LAST_REPLY = """SELECT n, substr(content, 1, 2000) FROM _raw_messages m CROSS JOIN _raw_chunks USING (n)
    WHERE s = ? AND +type = 'assistant' AND agent_id IS NULL AND {} ORDER BY position DESC, n DESC LIMIT 1"""
# A file that was written and deleted again was only a trial.
_CHANGED = f"""SELECT f.path, max(m.n), min(f.inferred), coalesce(r.git_root, r.primary_cwd)
    FROM _raw_messages m CROSS JOIN _edges_file f USING (n) CROSS JOIN _raw_sessions r USING (s)
    WHERE m.s {AMONG} AND f.operation != 'read' AND m.success IS NOT 0 AND {{}}
    GROUP BY f.path HAVING (min(m.n) FILTER (WHERE f.operation = 'write') = min(m.n)
        AND max(m.n) FILTER (WHERE f.operation != 'delete') < max(m.n)) IS NOT TRUE
    ORDER BY count(*) DESC, max(m.n) DESC"""
_PROMPTS = f"""SELECT n, id, m.timestamp, substr(content, 1, 2000) FROM _raw_messages m CROSS JOIN _raw_chunks USING (n)
    WHERE s {AMONG} AND +type = 'user_prompt' AND {{}} ORDER BY m.timestamp, position"""
_LAST_MESSAGE = f"SELECT max(n) FROM _raw_messages WHERE s {AMONG}"
_LAST_SUMMARY = f"SELECT max(n) FROM _raw_messages WHERE +s {AMONG} AND type = 'summary' AND timestamp >= ?"


def brief(project: Project, branch: str = "", *, compacted: bool = False) -> list[Item]:
    """Return the latest sessions, newest first. After a compaction, the session's own work comes before them.

    The last one that changed files on `branch` is among them, however long ago that was.
    """
    own_work: list[Item] = []
    count = SESSIONS_AFTER_COMPACTION if compacted else SESSIONS
    for cell in project.cells:
        # One damaged cell must not hide the other hosts' history.
        with suppress(apsw.Error, UnicodeError):
            if compacted and cell.own_sessions:
                own_work += _own_work(cell)
    latest = latest_sessions(project, count)
    if len(latest) == count and branch not in TRUNKS:
        for item in _last_work_on(project, branch):
            if all(item.key != other.key for other in latest):
                latest[-1] = item
    return own_work + latest


def _last_work_on(project: Project, branch: str) -> list[Item]:
    """Return the latest session that changed files and ended on this branch, if any. A review of it changed none."""
    found: list[Item] = []
    for cell in project.cells:
        with suppress(apsw.Error, UnicodeError):
            whole = [s for s in cell.other_sessions if s not in cell.readable.in_part]
            found += [_session(cell, *row) for row in rows_of(cell.db, _LAST_ON_BRANCH, str(whole), branch)]
    return sorted(found, key=lambda item: item.time or 0)[-1:]


def latest_sessions(project: Project, count: int) -> list[Item]:
    """Return an item for each of the project's latest sessions, newest first."""
    chosen = _latest(project, _BY_PEOPLE, count)
    # Scripted runs get only the places that are left, and those that changed nothing only if no one worked here.
    has_people = bool(chosen)
    chosen += _latest(project, _SCRIPTED_WORK, count - len(chosen))
    if not has_people:
        chosen += _latest(project, f"{_SCRIPTED} AND NOT {_HAS_CHANGE}", count - len(chosen))
    return sorted(chosen, key=lambda item: -(item.time or 0))


def has_own_reply(project: Project) -> bool:
    """Return whether the asking session has been answered before."""
    return bool(_own_by_cell(project, f"{_LAST_MESSAGE} AND +type = 'assistant'"))


def last_messages(project: Project) -> dict[str, int]:
    """Return, by a cell's uuid, the number of the asking session's last message."""
    return _own_by_cell(project, _LAST_MESSAGE)


def last_summaries(project: Project, since: float) -> dict[str, int]:
    """Return, by a cell's uuid, the number of the last summary that the asking session wrote since a moment."""
    return _own_by_cell(project, _LAST_SUMMARY, int(since))


def _own_by_cell(project: Project, select: str, *values: int) -> dict[str, int]:
    numbers = {}
    for cell in project.cells:
        for (n,) in rows_of(cell.db, select, str(cell.own_sessions), *values):
            if n:
                numbers[cell.cell.uuid] = n
    return numbers


def _latest(project: Project, condition: str, count: int) -> list[Item]:
    """Return the project's latest sessions that meet a condition on `_raw_sessions r`, from all of its cells."""
    if not count:
        return []
    recent: list[Item] = []
    for cell in project.cells:
        with suppress(apsw.Error, UnicodeError):
            recent += [_session(cell, *row) for row in _recent(cell, condition, count)]
    # Of sessions that read the same, the newest stays.
    distinct = {item.key: item for item in sorted(recent, key=lambda item: item.time or 0)}
    return sorted(distinct.values(), key=lambda item: -(item.time or 0))[:count]


def _recent(cell: ProjectCell, condition: str, count: int) -> list[tuple[int | None, int, str, str]]:
    """Return the latest sessions. One that also worked elsewhere is dated and titled by its work here."""
    in_part = cell.readable.in_part
    rows = rows_of(cell.db, _RECENT.format(condition), str([s for s in cell.other_sessions if s not in in_part]), count)
    if visiting := [s for s in cell.other_sessions if s in in_part]:
        rows += rows_of(cell.db, _RECENT_PARTS.format(condition, cell.readable.part_test("w")), str(visiting), count)
    return rows


def _session(cell: ProjectCell, ended: int | None, s: int, session_id: str, title: str) -> Item:
    said = [opening(title, 80)]
    if done := _done(cell, s):
        said.append(done)
    n, reply = cell.db.execute(_LAST_REPLY.format(cell.readable.message_test("m")), (s,)).get or (0, "")
    if reply and not cell.is_hidden(n):
        said.append("Ended: " + opening(reply.replace("**", ""), 110))
    if changed := _changed_files(cell, [s], FILES_OF_OTHERS):
        said.append(changed)
    text = " | ".join(said)
    return Item(session_id, cell.cell.module, "session", ended, text, "recent", key_of(text))


def _done(cell: ProjectCell, s: int) -> str:
    """Return the branch that a session ended on and what came of it, such as `On fix/leak: opened #77`, or ""."""
    readable = cell.readable.message_test("m")
    branch = last_branch(cell.db, s, in_project=readable)
    parts = outcome_of(cell.db, s, readable=readable).split("; ")
    if "tests passed" in parts:
        # Beside that, only a failure is news.
        parts = [part for part in parts if part not in ("build passed", "lint passed")]
    outcome = "; ".join([part.removesuffix(f" on {branch}") for part in parts])
    if not branch or branch == "HEAD":
        return outcome
    return f"On {branch[:60]}: {outcome}" if outcome else f"On {branch[:60]}"


def _own_work(cell: ProjectCell) -> list[Item]:
    """Return the session's first turn, which says what it set out to do, and its latest turns."""
    prompts = rows_of(cell.db, _PROMPTS.format(cell.readable.message_test("m")), str(cell.own_sessions))
    first, later = prompts[:1], prompts[1:]
    items = []
    for n, chunk_id, when, asked in first + later[-(OWN_TURNS - 1) :]:
        said = [f"Asked: {opening(asked, 130)}"]
        if (reply := cell.final_reply(n)) is not None:
            text = cell.db.execute("SELECT substr(content, 1, 2000) FROM _raw_chunks WHERE n = ?", (reply,)).get
            said.append(f"Answered: {opening(text, 130)}")
        is_last = n == prompts[-1][0]
        if is_last and (changed := _changed_files(cell, cell.own_sessions, OWN_FILES)):
            said.append(changed)
        text = " | ".join(said)
        items.append(Item(chunk_id, cell.cell.module, "this session", when, text, "compacted", key_of(text)))
    return items


def _changed_files(cell: ProjectCell, sessions: list[int], most: int) -> str:
    """Return a phrase that names the files which these sessions changed most often, or ""."""
    paths = []
    for path, n, by_shell, root in rows_of(cell.db, _CHANGED.format(cell.readable.message_test("m")), str(sessions)):
        if not cell.is_hidden(n) and not (by_shell and is_scratch(path, root)):
            paths.append(path)
    names = list(dict.fromkeys(map(_short_name, paths)))
    if not names:
        return ""
    others = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Changed: {', '.join(names[:most])}{others}"


def _short_name(path: str) -> str:
    return name_of(path)[:40]
