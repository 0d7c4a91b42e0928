"""What the transcripts show being done to a commit or a pull request, whoever wrote its lines."""

from __future__ import annotations

import re

from flex.cell import codebases, git, projects
from flex.cell.urls import normal_remote
from flex.history.calls.stored import COLUMNS
from flex.history.presets.why.call import Call
from flex.query.answer import Ambiguous
from flex.query.run import run_sql

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.cell.git.commits import Commit
    from flex.query.scope import Scope

COMMITTED = "it made the commit"
SAME_COMMIT_SECONDS = 120
"""A rebased copy has the subject and the author's time of the commit that a session made, give or take its hooks."""

_HASH = re.compile(r"[0-9a-f]{7,64}")
_SAME_HASH = "length(sha) >= 7 AND (instr(:sha, sha) = 1 OR instr(sha, :sha) = 1)"
_MESSAGE = f"SELECT {COLUMNS} FROM _raw_chunks CROSS JOIN _raw_messages m USING (n) WHERE id = ? AND {{}}"


class Recorded:
    def __init__(self) -> None:
        self.summary: dict[str, Any] = {}
        self.acts: list[tuple[Call, str]] = []
        """Each call, and what it did."""
        self.branch: str | None = None
        self.commits: list[str] = []
        """Those that were made on the branch, oldest first."""


def committers(scope: Scope, commit: Commit) -> list[tuple[Call, str]]:
    """Return the calls that made this commit, or the one that it is a copy of."""
    select = f"""SELECT chunk_id FROM commits WHERE {_SAME_HASH}
        OR (subject = :subject AND abs(timestamp - :authored) <= {SAME_COMMIT_SECONDS}) ORDER BY timestamp"""
    rows = run_sql(scope, select, {"sha": commit.sha, "subject": commit.subject, "authored": commit.authored})
    return [(call, COMMITTED) for row in rows for call in _calls(scope, row["chunk_id"])]


def commit_named(scope: Scope, revision: str) -> Recorded | None:
    """Return what the history has of the commit with that hash."""
    if not _HASH.fullmatch(revision):
        return None
    rows = run_sql(
        scope, f"SELECT chunk_id, sha, subject, created_at FROM commits WHERE {_SAME_HASH}", {"sha": revision}
    )
    if not rows:
        return None
    known = Recorded()
    known.summary = {"commit": rows[0]["sha"][:10], "subject": rows[0]["subject"], "created_at": rows[0]["created_at"]}
    known.acts = [(call, COMMITTED) for row in rows for call in _calls(scope, row["chunk_id"])]
    return known


def pull_request(scope: Scope, number: int, repository_name: str | None, tree: str | None) -> Recorded:
    """Return what the history has of a pull request: of the named repository, or else of the caller's, or of any."""
    select = "SELECT chunk_id, url, title, action, branch, project, timestamp FROM pull_requests WHERE number = ?"
    rows = run_sql(scope, f"{select} ORDER BY timestamp", (number,))
    if repository_name:
        rows = [row for row in rows if f"/{repository_name}/".lower() in (row["url"] or "").lower()]
    elif tree:
        project = codebases.project_of([member.db for member in scope.members], projects.locate(tree, scope.home)[1])
        rows = [row for row in rows if _is_of(row, tree, project[0] if project else None)]
    elif len({row["project"] for row in rows}) > 1:
        scope.notice(f"several projects have a pull request #{number}; ask again with its address")
        raise Ambiguous([{"path": path} for path in dict.fromkeys(row["url"] or row["project"] for row in rows)])
    known = Recorded()
    known.acts = [
        (call, f"it {row['action']} the pull request") for row in rows for call in _calls(scope, row["chunk_id"])
    ]
    known.summary = {"subject": next((row["title"] for row in rows if row["title"]), None)}
    if opening := next((row for row in rows if row["branch"] and row["action"] == "opened"), None):
        known.branch = opening["branch"]
        on_branch = "SELECT sha FROM commits WHERE project = ? AND branch = ? AND sha NOT NULL ORDER BY timestamp"
        known.commits = [row["sha"] for row in run_sql(scope, on_branch, (opening["project"], known.branch))]
    return known


def _is_of(row: dict[str, Any], tree: str, project: str | None) -> bool:
    """Return whether the pull request is this repository's. A session may also handle those of others."""
    name = re.match(r"https?://[^/]+/(.+?)/(?:pulls?|-)/", row["url"] or "")
    if name and _remotes(tree):
        if is_clone_of(tree, name[1]):
            return True
        # A fork's pull requests, and a renamed repository's, keep the repository's last name.
        if not any(remote.endswith("/" + name[1].rpartition("/")[2].lower()) for remote in _remotes(tree)):
            return False
    return bool(row["project"] == project)


def is_clone_of(tree: str, repository_name: str) -> bool:
    return any(remote.endswith(f"/{repository_name.lower()}") for remote in _remotes(tree))


def _remotes(tree: str) -> list[str]:
    folders = projects.git_folders(tree)
    addresses = git.remotes(folders[1]) if folders else []
    return [remote for remote in map(normal_remote, addresses) if remote]


def _calls(scope: Scope, message_id: str) -> list[Call]:
    return [
        Call(member, row)
        for member in scope.members
        for row in member.db.execute(_MESSAGE.format(member.may_read_session), (message_id,))
    ]
