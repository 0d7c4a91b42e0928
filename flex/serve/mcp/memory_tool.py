"""`flex_memory`: writes notes for a host that has no shell. It exists only after `flex install --memory-tool`."""

from __future__ import annotations

from flex.base.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.query.caller import Caller

NAME = "flex_memory"
VARIABLE = "FLEX_MEMORY_TOOL"
_WORDS = {"type": "array", "items": {"type": "string"}}
_PROPERTIES: dict[str, dict[str, Any]] = {
    "action": {"type": "string", "enum": ["remember", "forget"], "description": "Default: remember"},
    "text": {"type": "string", "description": "One fact that stands by itself"},
    "id": {"type": "string", "description": "The note to forget"},
    "replaces": {"type": "string", "description": "The id of a note that no longer holds; several as A,B"},
    "tags": _WORDS,
    "paths": _WORDS,
    "kind": {"type": "string", "enum": ["fact", "preference", "procedure", "observation"]},
    "scope": {"type": "string", "enum": ["session", "project", "user"]},
    "ttl": {"type": "string", "description": "Such as 12h or 7d"},
}
TOOL = {
    "name": NAME,
    "description": (
        "Keep or forget a note: a decision, convention or pitfall that later sessions need and the code does not show."
        " Never a secret. To read notes, give the flex tool `@recall QUESTION` or `@notes`."
    ),
    "inputSchema": {"type": "object", "properties": _PROPERTIES},
    "annotations": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False},
}
USAGE = 'call it with {"text": "one fact"}, or with {"action": "forget", "id": "..."}'


def is_enabled(home: Home) -> bool:
    return home.env.get(VARIABLE) == "1"


def call(home: Home, caller: Caller, arguments: dict[str, Any]) -> dict[str, Any]:
    from flex.notes import stored
    from flex.notes.remember import Draft, remember
    from flex.notes.upkeep import forgetting
    from flex.notes.visibility.visible import VisibleNotes

    given = {name: _checked(name, value) for name, value in arguments.items() if value not in (None, "")}
    action = given.pop("action", "remember")
    if action not in ("remember", "forget") or ("text" if action == "remember" else "id") not in given:
        raise FlexError("say what to remember or to forget", hint=USAGE)
    if action == "remember" and "id" in given:
        raise FlexError("`id` is for forgetting", hint="to correct a note, give its id as `replaces`")
    with VisibleNotes(home, caller) as visible:
        if action == "remember":
            replaced = given.get("replaces", "").split(",")
            given["replaces"] = [id.strip() for id in replaced if id.strip()]
            return _with_calls_of_this_tool(remember(visible, Draft(**given), download=False))
        note = stored.find(visible, given["id"])
        notices = forgetting.forget(visible, forgetting.with_earlier_wordings(visible, [note]))
        return {"id": note.id, "action": "forgotten"} | ({"notices": notices} if notices else {})


def _with_calls_of_this_tool(done: dict[str, Any]) -> dict[str, Any]:
    """Suggest calls of this tool in place of `flex remember --replaces`, since the caller has no shell."""
    for other in (*done.get("conflicts_with", ()), *done.get("related", ())):
        if "call" in other:
            other["call"] = f"{NAME} with the same text and replaces={other['id']}"
    return done


def _checked(name: str, value: object) -> Any:
    if name not in _PROPERTIES:
        raise FlexError(f"unknown argument: {name}; the session, project and agent come from the host", hint=USAGE)
    if _PROPERTIES[name] is _WORDS:
        value = value.split(",") if isinstance(value, str) else value
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return [item.strip() for item in value if item.strip()]
    elif isinstance(value, str):
        return value
    raise FlexError(f"`{name}` must be {'a list of texts' if _PROPERTIES[name] is _WORDS else 'text'}", hint=USAGE)
