"""What history's SQL presets are given besides their arguments."""

from __future__ import annotations

from flex.history.presets import filters, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.presets import Preset
    from flex.query.scope import Scope


def preset_values(scope: Scope, preset: Preset, values: dict[str, Any]) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for resolvers in (resolve.RESOLVERS, resolve.SPAN_RESOLVERS, filters.RESOLVERS):
        for parameter, (name, resolver) in resolvers.items():
            if parameter in values and f":{name}" in preset.text:
                context[name] = values[parameter] and resolver(scope, values[parameter])
    _warn_of_stale_enrichments(scope, preset)
    return context


def _warn_of_stale_enrichments(scope: Scope, preset: Preset) -> None:
    if preset.needs == "enrichments":
        from flex.history.derive import tables

        if any(tables.is_behind(member.db) for member in scope.members):
            scope.notice("the newest work is not in the enrichments yet; `flex sync` updates them")
