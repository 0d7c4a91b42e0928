"""Finds the one project that a name or a folder means."""

from __future__ import annotations

import os

from flex.base.errors import FlexError, nearest
from flex.cell.belonging import spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope

SUGGESTED = 30


def project(scope: Scope, given: str) -> str:
    """Return the name of a project, given that name in any case, its end, or one of the project's folders."""
    select = """SELECT coalesce(max(end_time), 0), project, project_root, cwd FROM _parts
        WHERE project IS NOT NULL AND message_count GROUP BY 2, 3, 4"""
    places = sorted((row for member in scope.members for row in member.db.execute(select)), key=lambda row: -row[0])
    folder = given.rstrip("/") or given
    if given.startswith("~"):
        folder = scope.home.expand(given)
    elif scope.caller.cwd and given.startswith("."):
        folder = os.path.normpath(os.path.join(scope.caller.cwd, given))
    names = list(dict.fromkeys(str(name) for _, name, *_ in places))
    for fitting in (
        [name for name in names if name == given],
        [name for _, name, *folders in places if _is_among(folder, folders)][:1],
        [name for name in names if f"/{name}".lower().endswith(f"/{given}".lower())],
    ):
        if len(fitting) == 1:
            return str(fitting[0])
        if fitting:
            raise FlexError(f"{given!r} fits several projects", hint=f"name one of: {', '.join(fitting[:SUGGESTED])}")
    if os.path.isabs(folder) and not scope.caller.is_remote and (around := project_around(scope, folder)):
        return around
    raise FlexError(f"there is no project {given!r}", hint=nearest(given, names[:SUGGESTED], "recent projects"))


def project_around(scope: Scope, folder: str) -> str | None:
    """Return the name of the project that a folder of this machine is in, if the caller may read a session of it."""
    from flex.cell import codebases, plain_folders, projects

    dbs = [member.db for member in scope.members]
    tree, root = projects.locate(folder, scope.home)
    known = codebases.project_of(dbs, root)
    if not known and not tree:
        roots = {
            spelling.key(each) for db in dbs for (each,) in db.execute("SELECT project_root FROM _enrich_projects")
        }
        known = codebases.project_of(dbs, plain_folders.project_above(scope.home, root, roots) or root)
    has_work = "SELECT 1 FROM _parts WHERE project = ? AND message_count LIMIT 1"
    if known and any(db.execute(has_work, known[:1]).get for db in dbs):
        return known[0]
    return None


def _is_among(folder: str, folders: list[str | None]) -> bool:
    if folder in folders:
        return True
    return spelling.is_whole(folder) and spelling.key(folder) in [spelling.key(each) for each in folders if each]
