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
    from flex.query import kinds, presets

    try:
        found = (presets.load(syntax.preset_name(text), kind, home) for kind in kinds.table())
        preset = next(filter(None, found), None)
    except FlexError:
        return False
    if preset is None:
        return False
    return preset.coded.embeds if preset.coded else _calls_the_model(preset.text)


def _calls_the_model(sql: str) -> bool:
    return any(call in sql.lower().replace(" (", "(") for call in ("search(", "vec_ops("))
