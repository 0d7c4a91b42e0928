"""Words what a turn or a session did, in one line, and the branch that it did it on."""

from __future__ import annotations

from flex.base.phrases import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import apsw

MOST_NAMED = 5
TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop")
SESSIONS_SEARCHED = 100
"""A branch's work is looked for among so many of the latest sessions."""
ENDED_ON = """(SELECT git_branch FROM _raw_messages m WHERE m.s = r.s AND +type != 'command' AND agent_id IS NULL
    ORDER BY position DESC LIMIT 1)"""
"""SQL for the branch that the host last noted for the session `r`."""

_CHECK_NAMES = {"test": "tests", "lint": "lint", "build": "build", "ci": "CI"}
_NOTED_BRANCH = """SELECT git_branch FROM _raw_messages m
    WHERE s = ? AND git_branch NOT NULL AND agent_id IS NULL AND +type != 'command' AND {readable}
    ORDER BY position DESC LIMIT 1"""
_SEEN_BRANCH = """SELECT branch, recorded FROM _raw_sessions CROSS JOIN _raw_messages m USING (s)
    CROSS JOIN _enrich_branches USING (n)
    WHERE s = ? AND action = 'on' AND agent_id IS NULL AND folder IS coalesce({folders}) AND {readable}
    ORDER BY position DESC, step DESC LIMIT 1"""


def outcome_of(db: apsw.Connection, s: int, turn: int | None = None, readable: str = "true") -> str:
    """Return a line such as `opened #77; 2 commits on fix/leak; tests passed`, or "" if there is nothing to say.

    `turn` is the `n` of the message that opens one. A turn's whole outcome is this and its closing reply.
    `readable` is the SQL test that the caller may read the message `m`.
    """

    def rows(table: str, columns: str, condition: str) -> list[Any]:
        # A prompt's hook asks for a turn, and has no time to go through its session.
        where = f"_raw_messages m CROSS JOIN {table} USING (n) WHERE s = ?"
        if turn is not None:
            where = f"{table} CROSS JOIN _raw_messages m USING (n) WHERE turn = ?"
        select = f"SELECT {columns} FROM {where} AND {condition} AND {readable} ORDER BY +timestamp, position, step"
        return db.execute(select, (s if turn is None else turn,)).fetchall()

    said = []
    pulls = rows("_enrich_pull_requests", "action, number", "action IN ('opened', 'merged', 'closed')")
    for action in ("opened", "merged", "closed"):
        if numbers := [number for done, number in pulls if done == action]:
            is_short = len(numbers) <= MOST_NAMED and all(numbers)
            names = ", ".join(f"#{number}" for number in numbers) if is_short else count(len(numbers), "pull request")
            said.append(f"{action} {names}")
    if commits := rows("_enrich_commits", "branch", "replaced_by IS NULL AND evidence != 'unconfirmed'"):
        (branch, *others) = {branch for (branch,) in commits}
        said.append(count(len(commits), "commit") + (f" on {branch}" if branch and not others else ""))
    for kind, result in dict(rows("_enrich_checks", "kind, result", "true")).items():
        if result in ("passed", "failed"):
            said.append(f"{_CHECK_NAMES[kind]} {result}")
    return "; ".join(said)


def last_branch(db: apsw.Connection, s: int, in_project: str | None = None) -> str | None:
    """Return the branch that a session ended on: what a call last showed, unless the host has noted another since.

    Codex notes the branch only as a session starts. With `in_project`, the SQL test that the message `m` is a
    project's, it is the branch there, though the session may have begun elsewhere.
    """
    readable = in_project or "true"
    folders = "worked_in, git_root, primary_cwd" if in_project else "git_root, primary_cwd"
    noted: str | None = db.execute(_NOTED_BRANCH.format(readable=readable), (s,)).get
    for seen, noted_then in db.execute(_SEEN_BRANCH.format(folders=folders, readable=readable), (s,)).fetchall():
        if seen and noted_then == noted:
            return str(seen)
    return None if noted == "HEAD" else noted
