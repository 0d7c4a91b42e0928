"""Reads the arguments that narrow a preset: a project, a speaker."""

from __future__ import annotations

import os

from flex.base.errors import FlexError, nearest
from flex.query.run import run_sql

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope

SUGGESTED = 30
ROLES = {"all": "all", "user": "user_prompt", "u": "user_prompt", "assistant": "assistant", "a": "assistant"}


def project(scope: Scope, given: str) -> str:
    """Its name in any case, the end of its name, or one of its folders."""
    places = run_sql(
        scope,
        """SELECT project, project_root, primary_cwd FROM sessions WHERE project IS NOT NULL
        GROUP BY 1, 2, 3 ORDER BY max(end_time) DESC""",
    )
    folder = given.rstrip("/") or given
    if given.startswith("~"):
        folder = scope.home.expand(given)
    elif scope.caller.cwd and given.startswith("."):
        folder = os.path.normpath(os.path.join(scope.caller.cwd, given))
    names = list(dict.fromkeys(str(place["project"]) for place in places))
    for fitting in (
        [name for name in names if name == given],
        [place["project"] for place in places if folder in (place["project_root"], place["primary_cwd"])][:1],
        [name for name in names if f"/{name}".lower().endswith(f"/{given}".lower())],
    ):
        if len(fitting) == 1:
            return str(fitting[0])
        if fitting:
            raise FlexError(f"{given!r} fits several projects", hint=f"name one of: {', '.join(fitting[:SUGGESTED])}")
    raise FlexError(f"there is no project {given!r}", hint=nearest(given, names[:SUGGESTED], "recent projects"))


def role(_: Scope, given: str) -> str:
    if given.lower() not in ROLES:
        raise FlexError(f"there is no role {given!r}", hint="use all, user or assistant")
    return ROLES[given.lower()]


RESOLVERS = {"project": ("project_name", project), "role": ("role_type", role)}
"""As `resolve.RESOLVERS`."""
