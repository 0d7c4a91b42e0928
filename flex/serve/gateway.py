"""How the MCP server and the command line get an answer that is ready to print as JSON.

A query that needs the model goes to the background service if there is one, so that many sessions share one copy.
"""

from __future__ import annotations

from flex.base.errors import FlexError
from flex.query import syntax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from flex.base.home import Home
    from flex.query.answer import Answer
    from flex.query.caller import Caller
    from flex.query.presets import Preset

OF_CELLS_ALONE = ("orient", "recap", "sessions", "delegation-tree")
"""Presets in Python that read no more of the machine than a search does."""


def ask(
    home: Home,
    text: str,
    *,
    cell: str | None = None,
    params: Mapping[str, object] | None = None,
    caller: Caller | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Answer:
    if text.lstrip().lower().startswith("@recall") or may_need_vectors(text, home):
        # A keyword query must not pay for these at its start.
        from flex.hosts import identity
        from flex.serve.service import client

        host, cwd = (caller.host, caller.cwd) if caller else (None, None)
        request: dict[str, object] = {"text": text, "cell": cell, "params": params, "host": host, "cwd": cwd}
        request["identity"] = (caller and caller.identity) or identity.of_process(home, host)
        if caller:
            request |= {"confined_to": caller.confined_to, "all_projects": caller.all_projects}
        if (answer := client.ask(home, request, cancelled)) is not None:
            return answer
    from flex.query import engine

    return engine.ask(home, text, cell=cell, params=params, caller=caller, cancelled=cancelled).for_json()


def may_need_vectors(text: str, home: Home) -> bool:
    """Guess whether a query needs the model, from its text or its preset's. A wrong guess costs only time."""
    text = text.strip()
    if not syntax.is_preset_call(text):
        return not syntax.is_sql(text) or _calls_the_model(text)
    preset = next(iter(_presets_named(text, home)), None)
    if preset is None:
        return False
    return preset.coded.embeds if preset.coded else _calls_the_model(preset.text)


def reads_only_cells(text: str, home: Home) -> bool:
    """Tell whether the service may answer in the caller's place.

    A preset that may read the caller's files or run git needs the caller's own permissions and environment.
    """
    text = text.strip().removeprefix("\ufeff")
    if not syntax.is_preset_call(text) or syntax.preset_name(text).lower() in OF_CELLS_ALONE:
        return True
    named = _presets_named(text, home)
    return bool(named) and all(map(_needs_only_cells, named))


def _needs_only_cells(preset: Preset) -> bool:
    if preset.coded:
        return preset.coded.embeds
    # git is asked for the earlier names of a path.
    return _calls_the_model(preset.text) or all(parameter.name != "path" for parameter in preset.parameters)


def _presets_named(text: str, home: Home) -> list[Preset]:
    """Return the preset that the text calls, once for each kind of cell that has one of that name."""
    from flex.query import kinds, presets

    try:
        found = [presets.load(syntax.preset_name(text), kind, home) for kind in kinds.table()]
    except FlexError:
        return []
    return list(filter(None, found))


def _calls_the_model(sql: str) -> bool:
    return any(call in sql.lower().replace(" (", "(") for call in ("search(", "vec_ops("))
