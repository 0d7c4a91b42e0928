"""What the cells know of a folder on this machine, which may be a clone that no agent has worked in yet."""

from __future__ import annotations

import os

from flex.cell.projects import is_within, split_at_worktree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    import apsw

FOR_EVER = 1 << 62
"""The `until` of a file that still has its path."""

_KNOWN = """SELECT DISTINCT project, codebase, git_remote, root_commit
    FROM _parts JOIN _enrich_projects USING (project_root, project) WHERE coalesce(git_remote, root_commit) NOT NULL"""


def project_of(dbs: Sequence[apsw.Connection], root: str, root_commit: str | None = None) -> tuple[str, str] | None:
    """Return the name and codebase of the project whose root is `root`, or of which it is a clone. Run no git."""
    for db in dbs:
        if known := db.execute("SELECT project, codebase FROM _enrich_projects WHERE project_root = ?", (root,)).get:
            return known[0], known[1]
    if not os.path.isabs(root) or not os.path.lexists(os.path.join(root, ".git")):
        return None
    from flex.cell import git
    from flex.cell.urls import normal_remote

    remote = normal_remote(git.remote(root))
    rows = [row for db in dbs for row in db.execute(_KNOWN)]
    same = {(name, codebase) for name, codebase, url, _ in rows if remote and normal_remote(url) == remote}
    same = same or {
        (name, codebase)
        for name, codebase, url, commit in rows
        if root_commit and commit == root_commit and not _differ(remote, normal_remote(url))
    }
    return same.pop() if len(same) == 1 else None


def trees_of(dbs: Sequence[apsw.Connection], codebase: str) -> set[str]:
    """Return every working tree in which that codebase has been seen."""
    select = """SELECT DISTINCT git_root, project_root, coalesce(cwd, '')
        FROM _parts JOIN _enrich_projects USING (project_root) WHERE codebase = ?"""
    rows = [row for db in dbs for row in db.execute(select, (codebase,))]
    roots = {root for _, root, _ in rows}
    # A session whose folder is gone may have run in a subfolder of another's.
    trees = {root for root in roots if not is_within(root, roots - {root})}
    for tree, _, cwd in rows:
        if tree:
            trees.add(tree)
        if worktree := split_at_worktree(cwd)[1]:
            trees.add(worktree)
    return trees


def _differ(first: str | None, second: str | None) -> bool:
    return bool(first and second and first.rpartition("/")[2] != second.rpartition("/")[2])
