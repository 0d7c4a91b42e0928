"""Counts over all of a history, for the viewer's calendar and its list of files."""

from collections import Counter
from typing import Any

from flex.history.presets.filters import Filters
from flex.history.presets.sessions import Listed
from flex.query.scope import Scope

_PROMPTS = """SELECT s, date(timestamp, 'unixepoch', 'localtime'), count(*) FROM _raw_messages
    WHERE type = 'user_prompt' AND timestamp BETWEEN ? AND ? GROUP BY 1, 2"""
_CHANGED = """SELECT path, changes, latest, project, project_root FROM (
        SELECT path, count(*) AS changes, max(timestamp) AS latest, s, worked_in AS changed_in
        FROM _edges_file CROSS JOIN _raw_messages USING (n)
        WHERE operation IN ('edit', 'write') AND NOT inferred AND success IS NOT 0 AND instr(lower(path), lower(:part))
            AND {}
        GROUP BY path
    ) CROSS JOIN _parts w USING (s)
    WHERE w.worked_in IS changed_in AND (:project IS NULL OR project = :project)"""


def prompts_by_day(sessions: list[Listed], since: float, until: float) -> Counter[str]:
    """Count the prompts of these sessions on each of the user's days."""
    wanted = {(session.member, session.s) for session in sessions}
    days: Counter[str] = Counter()
    for member in {session.member for session in sessions}:
        rows: list[Any] = member.db.execute(_PROMPTS, (since, until)).fetchall()
        for s, day, prompts in rows:
            if (member, s) in wanted:
                days[day] += prompts
    return days


def changed_files(scope: Scope, part: str, filters: Filters) -> list[dict[str, Any]]:
    """Return the files that agents' tools changed and whose path has this part, each with its last change."""
    files: dict[str, dict[str, Any]] = {}
    for member in scope.members:
        rows: list[Any] = member.db.execute(
            _CHANGED.format(member.may_read_session), {"part": part, "project": filters.project}
        ).fetchall()
        for path, changes, latest, project, root in rows:
            file = files.setdefault(path, {"path": path, "changes": 0, "latest": -1})
            file["changes"] += changes
            if (latest or 0) > file["latest"]:
                file |= {"latest": latest or 0, "project": project, "root": root}
    return sorted(files.values(), key=lambda file: (-file["latest"], file["path"]))
