"""Puts a recap together. Each line is a recorded fact, or the session's own words."""

from __future__ import annotations

import shlex
from typing import Any

from flex.base.system import paths, programs
from flex.history.derive.turns import read_turns
from flex.history.outcomes.summary import last_branch
from flex.history.presets.recap import words
from flex.history.presets.recap.open_ends import open_ends
from flex.history.presets.recap.work import Rows, Work
from flex.history.presets.resolve import find_session
from flex.hosts import HOSTS
from flex.query.answer import Answer
from flex.query.cuts import Cuts
from flex.query.run import run_sql
from flex.query.scope import Scope
from flex.text.scratch_files import is_scratch

FILES = 10


def recap(scope: Scope, session: str, whole: int) -> Answer:
    member, s, session_id = find_session(scope, session)
    turns = read_turns(member.db, s)
    work = Work(member, s)
    about = _about(scope, session_id, last_branch(member.db, s))
    cuts = Cuts()
    parts: dict[str, Rows] = {
        "session": [about],
        "goal": words.goal(member, turns, cuts, whole),
        "decisions": words.decisions(member, turns, cuts, whole),
        "pull_requests": work.pull_request_rows(cuts, whole),
        "commits": work.commit_rows(cuts, whole),
        "checks": work.check_rows(),
        "files": _files(scope, session_id, about["cwd"], cuts, whole),
        "last_reply": words.last_replies(member, turns, cuts, whole),
        "open_ends": open_ends(member, s, turns, work, cuts, whole),
    }
    return Answer.of_parts(parts, cuts)


def _about(scope: Scope, session_id: str, branch: str | None) -> dict[str, Any]:
    about, *_ = run_sql(
        scope,
        """SELECT session_id AS session, host, project, title, primary_cwd AS cwd, ?2 AS git_branch,
            started_at AS started, ended_at AS ended
        FROM sessions WHERE session_id = ?1""",
        (session_id, branch),
    )
    host = HOSTS.get(about["host"])
    arguments = host.resume_command(session_id) if host else None
    if not arguments:
        return about | {"resume": None}
    command = shlex.join(arguments)
    if about["cwd"]:
        command = programs.line_in_folder(about["cwd"], command)
    return about | {"resume": command}


def _files(scope: Scope, session_id: str, cwd: str | None, cuts: Cuts, whole: int) -> Rows:
    """Return the files that were changed most. Those outside the folder come later, and deleted ones last."""
    changed = run_sql(
        scope,
        """SELECT iif(instr(path, :inside) = 1, substr(path, length(:inside) + 1), path) AS path, count(*) AS changes,
            min(path) AS whole_path, min(inferred) AS by_shell
        FROM file_events WHERE session_id = :session AND operation != 'read' AND success IS NOT 0
        GROUP BY 1 ORDER BY max(timestamp) FILTER (WHERE operation = 'delete') IS coalesce(max(timestamp), 0),
            instr(min(path), :inside) = 1 DESC, changes DESC, max(timestamp) DESC, 1""",
        {"session": session_id, "inside": cwd and paths.join(cwd, "")},
    )
    rows = []
    for row in changed:
        if not (row["by_shell"] and is_scratch(row["whole_path"], cwd)):
            rows.append({"path": row["path"], "changes": row["changes"]})
    shown = cuts.first(rows, FILES, "files", whole)
    if rest := rows[len(shown) :]:
        other_changes = sum(row["changes"] for row in rest)
        return [*shown, {"path": f"{len(rest)} more files", "changes": other_changes}]
    return rows
