"""Works out what history's SQL presets are given besides their arguments: a whole session id, a project's name."""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.history.presets import project_names, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.presets import Preset
    from flex.query.scope import Scope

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


def role(_: Scope, given: str) -> str:
    if given.lower() not in ROLES:
        raise FlexError(f"there is no role {given!r}", hint="use all, user or assistant")
    return ROLES[given.lower()]


_RESOLVERS = (
    ("session", "session_id", resolve.session),
    ("id", "message_id", resolve.message),
    ("path", "file", resolve.file),
    ("path", "file_spans", resolve.file_spans),
    ("project", "project_name", project_names.project),
    ("role", "role_type", role),
)
"""A preset that has the parameter on the left, and uses the name in the middle, gets that filled in."""
