"""All the names that a file has had: in other clones, before the renames that the cells know, and before newer ones."""

from __future__ import annotations

import os
from contextlib import suppress

from flex.base.system import paths
from flex.cell import codebases as known_projects
from flex.cell import git, projects
from flex.cell.codebases import FOR_EVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.query.scope import Scope

    Span = tuple[str, int, int]
    """A path, and from when and until when it was this file."""
    Name = tuple[str, int]
    """A path, and a time at which it was this file."""
    Rename = tuple[int, int, int]
    """When, and the numbers of the old name and the new."""

GIT_SECONDS = 1.0


def file_uuid(scope: Scope, path: str, when: int = FOR_EVER) -> str | None:
    """Return the `file_uuid` of the last file to have this path by then."""
    select = "SELECT since, file_uuid FROM _enrich_files WHERE path = ? AND since <= ?"
    held = [row for member in scope.members for row in member.db.execute(select, (path, when))]
    return max(held)[1] if held else None


def spans(scope: Scope, names: Iterable[Name]) -> list[Span]:
    """Return every path that these files have had, with from when and until when."""
    found: set[Span] = set()
    waiting = "SELECT 1 FROM _sync_paths WHERE path = ?1 AND NOT EXISTS (SELECT 1 FROM _enrich_files WHERE path = ?1)"
    for path, when in names:
        uuid = file_uuid(scope, path, when)
        for member in scope.members:
            found.update(member.db.execute("SELECT path, since, until FROM _enrich_files WHERE file_uuid = ?", (uuid,)))
            if uuid is None and member.db.execute(waiting, (path,)).get:
                found.add((path, 0, FOR_EVER))
    return sorted(found)


def sees_disk(scope: Scope) -> bool:
    """Return whether the query may look at this machine's files.

    Not for a remote caller; nor for a pulled cell, whose publisher could claim that an agent had read any file.
    """
    return not (scope.caller.is_remote or scope.members[0].cell.origin)


def place(scope: Scope, path: str) -> tuple[str | None, str]:
    """Return the working tree that holds a file, if any, and its project's root."""
    if not sees_disk(scope):
        return None, _recorded_root(scope, path)
    return projects.locate(os.path.dirname(path), scope.home)


def _recorded_root(scope: Scope, path: str) -> str:
    """Find the root from the cells alone: a look at the disk would tell a remote caller what is there."""
    select = "SELECT DISTINCT project_root FROM _parts WHERE project_root NOT NULL"
    roots = [root for member in scope.members for (root,) in member.db.execute(select)]
    enclosing = [root for root in roots if projects.is_within(path, [root])]
    return max(enclosing, key=len, default=os.path.dirname(path))


def is_callers(scope: Scope, root: str) -> bool:
    """Return whether the caller works in that project, or may read of work in it."""
    if scope.caller.cwd and projects.locate(scope.caller.cwd, scope.home)[1] == root:
        return True
    select = "SELECT 1 FROM _parts WHERE project_root = ? AND message_count AND {} LIMIT 1"
    return any(member.db.execute(select.format(member.may_read_session), (root,)).get for member in scope.members)


def other_names(scope: Scope, path: str, *, anywhere: bool = False) -> list[Name]:
    """Return the paths that may be the file at `path` on this machine, itself among them. Not all need be in a cell."""
    if not os.path.isabs(path):
        return [(path, FOR_EVER)]
    tree, root = place(scope, path)
    if not (anywhere or is_callers(scope, root)):
        return [(path, FOR_EVER)]
    dbs = [member.db for member in scope.members]
    name = os.path.relpath(path, tree or root).replace(os.sep, "/")
    known = known_projects.project_of(dbs, root)
    newer: list[tuple[int, str, str]] = []
    if tree and os.path.lexists(path):
        with git.Repository(tree, GIT_SECONDS) as repository, suppress(git.GitError):
            known = known or known_projects.project_of(dbs, root, repository.root_commit())
            newer = _unsurveyed(scope, repository, tree) if known else []
    trees = sorted({tree or root, *(known_projects.trees_of(dbs, known[1]) if known else ())})
    names = [(path, FOR_EVER)] + [(paths.join(each, name), FOR_EVER) for each in trees]
    if known:
        names += _former_names(scope, name, known[1], trees, newer)
    return names


def _former_names(
    scope: Scope, name: str, codebase: str, trees: list[str], newer: list[tuple[int, str, str]]
) -> list[Name]:
    """Follow back the renames that led to `name`, which has no `file_uuid` if no agent has used it yet."""
    surveyed = """SELECT timestamp, old_name, new_name FROM _enrich_projects JOIN _enrich_renames USING (project_root)
        WHERE codebase = ?"""
    renames = {row for member in scope.members for row in member.db.execute(surveyed, (codebase,))}
    if not renames and not newer:
        return []
    from flex.history.derive.identity.lineage import name_number, node

    renames |= {(when, name_number(old), name_number(new)) for when, old, new in newer}
    given_up = _given_up(name_number(name), renames)
    if not given_up:
        return []
    below = """SELECT path FROM _enrich_files WHERE path BETWEEN ?1 AND ?1 || char(1114111)
        UNION SELECT path FROM _sync_paths WHERE path BETWEEN ?1 AND ?1 || char(1114111)"""
    codebases = dict.fromkeys(trees, codebase)
    return [
        (path, given_up[number])
        for member in scope.members
        for tree in trees
        for (path,) in member.db.execute(below, (tree,))
        if (number := node(path, codebases)[1]) in given_up
    ]


def _given_up(name: int, renames: set[Rename]) -> dict[int, int]:
    """Return each earlier name of the file that has this one now, and when it gave that up."""
    found: dict[int, int] = {}
    until = FOR_EVER
    while arrivals := [(when, old, new) for when, old, new in renames if new == name and when <= until]:
        arrival = max(arrivals)
        # The file that arrived went on elsewhere, and ours took the name after it.
        if any(old == name and arrival[0] < when < until for when, old, _ in renames):
            break
        renames = renames - {arrival}
        until, name, _ = arrival
        found.setdefault(name, until)
    return found


def _unsurveyed(scope: Scope, repository: git.Repository, tree: str) -> list[tuple[int, str, str]]:
    """Return the renames that git knows and the cells do not. A person's rename brings about no refresh."""
    surveyed = "SELECT head FROM _enrich_repositories WHERE git_root = ? AND head IS NOT NULL ORDER BY stamp"
    heads = [head for member in scope.members for (head,) in member.db.execute(surveyed, (tree,))]
    staged: list[tuple[int, str, str]] = []
    with suppress(git.GitError):
        staged = repository.staged_renames()
    if repository.head in heads:
        return staged
    first = "SELECT coalesce(min(start_time), unixepoch()) FROM _raw_sessions"
    since = min(member.db.execute(first).get for member in scope.members)
    return [*repository.renames(since, heads[0] if heads else None), *staged]
