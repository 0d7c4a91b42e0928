"""A call of the flex tool, with its arguments checked."""

from __future__ import annotations

import json

from flex.base import limits
from flex.base.errors import FlexError
from flex.query.caller import Caller
from flex.serve.mcp import tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.snapshots import Request
    from flex.serve.mcp.wire import Json

USAGE = f'call {tool.NAME} with {{"query": "@orient"}}; `cell` (a name) and `params` (an object) are optional'


class Query:
    def __init__(self, text: str, cell: str | None, params: Json | None, caller: Caller) -> None:
        self.text = text
        self.cell = cell
        self.params = params
        self.caller = caller

    @classmethod
    def of_call(cls, name: str, arguments: Json | None, caller: Caller) -> Query:
        text, cell, params = _checked(name, dict(arguments or {}))
        if tool.wants_all_projects(params) and ":projects" not in text:
            # The front has let it through, so it is no value for the query.
            params = {name: value for name, value in params.items() if name != "projects"}
            caller = caller.across_projects()
        return cls(text, cell, params or None, caller)

    @classmethod
    def from_json(cls, given: Json) -> Query:
        return cls(given["text"], given["cell"], given["params"], Caller(**given["caller"]))

    def to_json(self) -> Json:
        return vars(self) | {"caller": vars(self.caller)}

    @property
    def wants_next_page(self) -> bool:
        return self.text.startswith("!")

    @property
    def request(self) -> Request:
        """What its further pages are kept under."""
        from flex.serve.mcp.snapshots import Request

        values = json.dumps(self.params, sort_keys=True) if self.params else None
        # Told to repeat its query with a leading `!`, a model may add one more for each page.
        return Request(self.text.lstrip("! "), self.cell, values, json.dumps(self.caller.confined_to))


def _checked(name: str, arguments: Json) -> tuple[str, str | None, Json]:
    if name not in (tool.NAME, *tool.ALIASES):
        raise FlexError(f"there is no tool named {name!r}", hint=USAGE)
    text, cell, params = (arguments.pop(name, None) for name in ("query", "cell", "params"))
    if not isinstance(text, str) or not text.strip():
        raise FlexError("`query` must be text: plain words, an @preset or SQL", hint=USAGE)
    if not isinstance(cell, str | None):
        raise FlexError("`cell` must be the name of one cell", hint=USAGE)
    if isinstance(params, str):
        # Models often send a nested object as JSON text, and fill an optional argument with "".
        try:
            params = limits.load_json(params or "null")
        except limits.OverLimit as error:
            raise FlexError(f"`params` {error}", hint=USAGE) from None
        except ValueError:
            raise FlexError("`params` must be an object", hint=USAGE) from None
    if not isinstance(params, dict | None):
        raise FlexError("`params` must be an object", hint=USAGE)
    if arguments:
        # Ignoring one, such as `limit` or `project`, would pass off the wrong rows as the ones asked for.
        raise FlexError(
            f"unknown arguments: {', '.join(arguments)}", hint=f"put a preset's values in `params`; {USAGE}"
        )
    return text.strip(), cell or None, params or {}
