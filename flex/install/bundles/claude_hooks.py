"""Reads hooks as Claude Code lists them, in its settings and in a plugin's hooks.json.

A running hook reads the settings too, so this module imports nothing slow.
"""

from __future__ import annotations

from flex.base.user_hooks import MAX_SECONDS
from flex.hosts import claude_matchers
from flex.hosts.dialect import NAMES, TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SECONDS = 600
PROMPT_SECONDS = 30
"""Claude Code's own timeouts."""
WITHOUT_MATCHER = ("prompt", "stop")

_EVENTS = {theirs: ours for ours, theirs in NAMES.items()}
_HEARD_LATE = ("post_tool", "tool_failure", "stop", "subagent_stop")
_OTHER_TYPES = {
    "prompt": "it is a prompt for Claude Code's model",
    "agent": "it is a task for one of Claude Code's sub-agents",
    "mcp_tool": "it calls a tool through Claude Code's MCP connection",
    "http": "it is an HTTP request, and flex runs only commands",
}


class Listed:
    """One handler in the list."""

    def __init__(self, event: str, shown: str) -> None:
        self.event = event
        """Claude Code's name for it."""
        self.shown = shown
        """Its command, or the start of whatever else it holds."""
        self.fields: dict[str, Any] | None = None
        """The arguments for a `Hook`, or None if it cannot be carried."""
        self.remark = ""
        """Why it cannot be carried, or what will differ."""


def read(hooks: object) -> list[Listed]:
    """Return every handler under the key `hooks`. Raise ValueError if that does not have Claude Code's shape."""
    if not isinstance(hooks, dict):
        raise ValueError("`hooks` is not an object")
    found = []
    for event, groups in hooks.items():
        for group in _objects(groups, f"hooks.{event}"):
            for handler in _objects(group.get("hooks"), f"the `hooks` of an entry in hooks.{event}"):
                found.append(_read_handler(event, group.get("matcher") or "", handler))
    return found


def stored_form(fields: dict[str, Any], plugin_root: str = "") -> dict[str, Any]:
    """Return a hook in Claude Code's format as it is stored. `match` is wide enough for the hosts' entries."""
    events = [fields["on"]] if isinstance(fields["on"], str) else list(dict.fromkeys(fields["on"]))
    command, matcher = fields["command"], fields["match"]
    tool_matcher = matcher
    if matcher in ("", "*") and fields["condition"]:
        tool_matcher = fields["condition"].partition("(")[0]
    return {
        "on": events,
        "command": ["sh", "-c", command] if isinstance(command, str) else list(command),
        "match": claude_matchers.as_pattern(tool_matcher) if set(events) & set(TOOL_EVENTS) else "",
        "timeout": fields["timeout"] or (PROMPT_SECONDS if "prompt" in events else SECONDS),
        "on_error": fields["on_error"] or "allow",
        "format": "claude",
        "matcher": matcher,
        "condition": fields["condition"],
        "background": fields["background"],
        "plugin_root": plugin_root,
    }


def _read_handler(event: str, matcher: object, handler: dict[str, Any]) -> Listed:
    command, arguments = handler.get("command"), handler.get("args")
    words = [command, *arguments] if isinstance(arguments, list) else [command]
    instead = handler.get("url") or handler.get("prompt") or handler.get("tool") or ""
    listed = Listed(event, " ".join(map(str, words)) if command else str(instead).partition("?")[0][:60])
    name, kind = _EVENTS.get(event, ""), str(handler.get("type", "command"))
    if name in WITHOUT_MATCHER:
        matcher = ""
    if kind != "command":
        listed.remark = _OTHER_TYPES.get(kind, f"flex does not know the type '{kind}'")
    elif not name:
        listed.remark = f"only Claude Code has the event {event}"
    elif not (command and all(isinstance(text, str) for text in (*words, matcher, handler.get("if", "")))):
        listed.remark = "its command, matcher or `if` is not text"
    elif handler.get("if") and name not in TOOL_EVENTS:
        listed.remark = "it has an `if` on an event without a tool, so Claude Code never runs it"
    elif fault := claude_matchers.fault(str(matcher)):
        listed.remark = fault
    else:
        listed.fields = _fields(name, str(matcher), handler)
        listed.remark = _difference(name, handler)
    return listed


def _fields(event: str, matcher: str, handler: dict[str, Any]) -> dict[str, Any]:
    command, timeout = handler["command"], handler.get("timeout", 0)
    if isinstance(handler.get("args"), list):
        command = [command, *handler["args"]]
    elif handler.get("shell") == "powershell":
        command = ["pwsh", "-Command", command]
    elif handler.get("shell") == "bash":
        command = ["bash", "-c", command]
    is_background = event not in _HEARD_LATE if handler.get("asyncRewake") else bool(handler.get("async"))
    return {
        "on": event,
        "command": command,
        "match": matcher,
        "timeout": min(timeout, MAX_SECONDS) if type(timeout) in (int, float) and timeout > 0 else None,
        "on_error": "deny" if handler.get("onFailure") == "block" else "",
        "format": "claude",
        "condition": handler.get("if", ""),
        "background": is_background,
    }


def _difference(event: str, handler: dict[str, Any]) -> str:
    if handler.get("asyncRewake") and event in _HEARD_LATE:
        return "the agent waits for it, since no other host can be woken later"
    if handler.get("async") or handler.get("asyncRewake"):
        return "it runs in the background, and what it prints reaches nobody"
    return ""


def _objects(value: object, where: str) -> list[dict[str, Any]]:
    if not (isinstance(value, list) and all(isinstance(one, dict) for one in value)):
        raise ValueError(f"{where} is not a list of objects")
    return value
