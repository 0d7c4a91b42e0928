"""Works out what history's SQL presets are given besides their arguments: a whole session id, a project's name."""

from __future__ import annotations

import os

from flex.base.errors import FlexError, nearest
from flex.cell.belonging import spelling
from flex.history.presets import resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.presets import Preset
    from flex.query.scope import Scope

SUGGESTED = 30
ROLES = {"all": "all", "user": "user_prompt", "u": "user_prompt", "assistant": "assistant", "a": "assistant"}


def preset_values(scope: Scope, preset: Preset, values: dict[str, Any]) -> dict[str, Any]:
    """Return the further values that the preset's SQL names, each resolved from one of its arguments."""
    resolved: dict[str, Any] = {}
    for parameter, name, resolver in _RESOLVERS:
        if parameter in values and f":{name}" in preset.text:
            given = values[parameter]
            resolved[name] = resolver(scope, given) if given else given
    if ":prefilter" in preset.text and not preset.users_file:
        from flex.history.presets.filters import Filters

        filters = Filters(scope, values["project"], values["host"], values["since"], values["until"])
        resolved["prefilter"] = filters.prefilter()
    _warn_of_stale_enrichments(scope, preset)
    return resolved


def _warn_of_stale_enrichments(scope: Scope, preset: Preset) -> None:
    if preset.needs == "enrichments":
        from flex.history.store import enrichments

        if any(enrichments.is_behind(member.db) for member in scope.members):
            scope.notice("the newest work is not in the enrichments yet; `flex sync` updates them")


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


def role(_: Scope, given: str) -> str:
    if given.lower() not in ROLES:
        raise FlexError(f"there is no role {given!r}", hint="use all, user or assistant")
    return ROLES[given.lower()]


_RESOLVERS = (
    ("session", "session_id", resolve.session),
    ("id", "message_id", resolve.message),
    ("path", "file", resolve.file),
    ("path", "file_spans", resolve.file_spans),
    ("project", "project_name", project),
    ("role", "role_type", role),
)
"""A preset that has the parameter on the left, and uses the name in the middle, gets that filled in."""
