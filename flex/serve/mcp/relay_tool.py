"""`flex_relay`: lets a local agent switch the relay on and off, if the user has allowed that.

It can only repeat the user's last `flex relay start`, and never sees the token: an agent acts on text that strangers
wrote, so it must not choose what is shared, or with whom.
"""

from __future__ import annotations

from flex.base.config import Config
from flex.base.errors import FlexError
from flex.base.home import Home

NAME = "flex_relay"
ACTIONS = ("status", "start", "stop")

TOOL = {
    "name": NAME,
    "description": (
        "Start, stop or check the relay that serves flex to the user's remote clients, with the cells that the user "
        "last chose. Start it only when the user asks."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {"action": {"type": "string", "enum": list(ACTIONS)}},
        "required": ["action"],
    },
    "annotations": {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True, "openWorldHint": True},
}


def is_enabled(home: Home) -> bool:
    try:
        return bool(Config(home).boolean("relay", "tool"))
    except FlexError:
        # The tool list must still be answered. Queries and `flex health` report a config that cannot be read.
        return False


def call(home: Home, arguments: dict[str, object]) -> dict[str, object]:
    from flex.serve.service.background import RELAY, is_forbidden
    from flex.serve.service.relay import control, state

    action = arguments.get("action")
    if action not in ACTIONS or len(arguments) > 1:
        raise FlexError(f"{NAME} takes only `action`", hint=f"give one of {', '.join(ACTIONS)}")
    if action == "stop":
        control.stop(home)
    elif action == "start" and not RELAY.is_running(home):
        if (settings := state.settings(home)) is None:
            raise FlexError(
                "the user has not set up a relay", hint="ask them to run `flex relay start --cell CELL` once"
            )
        if is_forbidden(home):
            raise FlexError("FLEX_NO_SERVICE is set, so no relay was started", hint="only the user can change that")
        control.start(home, settings)
    return state.facts(home)
