"""Reads a hook's exit code and output as a reply: in flex's words, or in Claude Code's."""

from __future__ import annotations

import os

from flex.base import fast_json
from flex.base.encoding import decode
from flex.base.system import WINDOWS
from flex.hooks.answers import STOP_EVENTS, joined
from flex.hooks.fields import valid_unicode
from flex.hooks.reply import Reply
from flex.hosts.dialect import TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.hooks.command import Ended
    from flex.hooks.registry import Handler

BLOCK = 2
"""The exit code by which a hook of Claude Code refuses."""

_FLEX_KEYS = tuple(vars(Reply()))
_CLAUDE_KEYS = (
    "continue",
    "stopReason",
    "suppressOutput",
    "systemMessage",
    "terminalSequence",
    "decision",
    "reason",
    "hookSpecificOutput",
)
_PLAIN_CONTEXT_EVENTS = ("session_start", "prompt")
_DECIDING_KEYS = ("hookSpecificOutput", "permissionDecision", "decision", "continue")


class _Nonsense(Exception):
    """The output is JSON, but no reply. The message completes a sentence about the hook."""


def read(handler: Handler, event_name: str, ended: Ended) -> tuple[Reply, str]:
    """Return the hook's reply, and its fault or "". A refusal counts even beside a fault."""
    if ended.fault:
        return Reply(), ended.fault
    if handler.format != "claude" and (script := _missing_script(handler, ended)):
        return Reply(), f"could not be started: {script} does not exist"
    reply, fault = Reply(), ""
    stdout = _text(ended.stdout)
    printed = fast_json.parse_event(stdout.encode()) if stdout else None
    try:
        if printed is not None:
            _read_object(reply, printed, handler, event_name)
    except _Nonsense as error:
        reply, fault = Reply(deny=reply.deny), str(error)

    if ended.code == BLOCK:
        return _blocked(reply, handler, event_name, _text(ended.stderr)), ""
    if handler.format == "claude" and printed is not None:
        return reply, fault
    if ended.code:
        return Reply(deny=reply.deny), f"exited with {ended.code}{_last_line(ended.stderr)}"
    if printed is None and stdout:
        if handler.format != "claude":
            return reply, 'printed something other than one JSON object, such as {"context": "..."}'
        if _is_broken_reply(stdout.replace("\0", ""), event_name):
            return reply, "printed a reply that is not one valid JSON object with nothing around it"
        if event_name in _PLAIN_CONTEXT_EVENTS:
            reply.context = stdout
    return reply, fault


def _is_broken_reply(stdout: str, event_name: str) -> bool:
    """Plain text is allowed, but a refusal with a stray quote, or below a shell's greeting, must not pass for it."""
    if event_name in _PLAIN_CONTEXT_EVENTS and not (stdout.startswith("{") or stdout.endswith("}")):
        return False
    return any(f"{quote}{key}{quote}" in stdout for key in _DECIDING_KEYS for quote in "\"'")


def _blocked(reply: Reply, handler: Handler, event_name: str, complaint: str) -> Reply:
    if handler.format == "claude" and event_name in ("permission_request", "notification"):
        return reply
    reply.deny = reply.deny or complaint or _unexplained(handler, event_name)
    if event_name == "prompt":
        # A shell exits 2 on a syntax error too, and the user could then send no prompt to ask why.
        way_out = f"The hook '{handler.name}' blocked this prompt; `flex hook off {handler.name}` turns it off."
        reply.message = joined([reply.message, way_out])
    return reply


def _read_object(reply: Reply, printed: dict[str, Any], handler: Handler, event_name: str) -> None:
    unexplained = _unexplained(handler, event_name)
    if handler.format != "claude":
        # It is read first, so that it stands whatever is wrong with the rest.
        reply.deny = _reason(printed, "deny")
    _read_claudes_keys(reply, printed, event_name, unexplained)
    # Claude Code passes over keys that it does not know, and many of its hooks print their input back.
    if handler.format == "claude":
        return
    if printed.get("deny") is True:
        printed["deny"] = unexplained
    if printed.get("ask") is True:
        printed["ask"] = f"The hook '{handler.name}' asks you to confirm this call."
    for key in ("deny", "ask", "context", "command", "message"):
        setattr(reply, key, _string(printed, key) or getattr(reply, key))
    if printed.get("input") is not None:
        reply.input = _object(printed, "input")
    for key in sorted(printed.keys() - {*_FLEX_KEYS, *_CLAUDE_KEYS}):
        raise _Nonsense(f"printed the key '{valid_unicode(key[:40])}'; the keys are {', '.join(_FLEX_KEYS)}")


def _read_claudes_keys(reply: Reply, printed: dict[str, Any], event_name: str, unexplained: str) -> None:
    """Fill in the reply from output in Claude Code's format.

    An `allow` is read as saying nothing, since no hook of flex approves a call.
    """
    specific = _object(printed, "hookSpecificOutput")
    permission, reason = _string(specific, "permissionDecision"), _reason(specific, "permissionDecisionReason")
    decision, on_request = _string(printed, "decision"), _object(specific, "decision")
    if permission == "deny":
        reply.deny = reason or unexplained
    elif decision in ("block", "deny"):
        reply.deny = _reason(printed, "reason") or unexplained
    elif on_request.get("behavior") == "deny":
        reply.deny = _reason(on_request, "message") or unexplained
    elif permission in ("ask", "defer"):
        reply.ask = reason or "A hook asks you to confirm this call."
    elif permission not in ("", "allow") or decision not in ("", "approve", "allow"):
        raise _Nonsense(f"printed the unknown decision '{(permission or decision)[:40]}'")

    reply.message = _string(printed, "systemMessage")
    if event_name in STOP_EVENTS:
        reply.deny = joined([reply.deny, _string(specific, "additionalContext")])
    else:
        reply.context = _string(specific, "additionalContext")
    if event_name == "pre_tool" and specific.get("updatedInput") is not None:
        reply.input = _object(specific, "updatedInput")

    if printed.get("continue") is False:
        _halt(reply, _string(printed, "stopReason"), event_name)


def _halt(reply: Reply, why: str, event_name: str) -> None:
    """Make the reply stop the agent.

    Not every host lets a hook end the turn, so the call or prompt is refused too, and the agent is told to stop.
    """
    reply.halt = why or "A hook has stopped the agent."
    if event_name in STOP_EVENTS:
        reply.deny, reply.message = "", joined([reply.message, why])
    elif event_name in TOOL_EVENTS:
        reply.deny = joined([reply.deny, reply.halt, "Make no more calls: end your turn, and tell the user why."])
    else:
        reply.deny = why or reply.deny or reply.halt


def _string(printed: dict[str, Any], key: str) -> str:
    value = printed.get(key) or ""
    if not isinstance(value, str):
        raise _Nonsense(f"printed a `{key}` that is not a string")
    return valid_unicode(value)


def _reason(printed: dict[str, Any], key: str) -> str:
    """A reason that is no text must not cost the refusal."""
    return _string(printed, key) if isinstance(printed.get(key), str) else ""


def _object(printed: dict[str, Any], key: str) -> dict[str, Any]:
    value = printed.get(key)
    if value is not None and not isinstance(value, dict):
        raise _Nonsense(f"printed a `{key}` that is not an object")
    return value or {}


def _unexplained(handler: Handler, event_name: str) -> str:
    if event_name in STOP_EVENTS:
        return f"The hook '{handler.name}' says that the work is not done."
    return f"The hook '{handler.name}' denied this {'prompt' if event_name == 'prompt' else 'call'}."


def _missing_script(handler: Handler, ended: Ended) -> str:
    """Return the script whose absence made the interpreter exit 2, as Python and dash do, or ""."""
    if ended.code == BLOCK:
        for word in handler.command[1:]:
            if os.path.isabs(word) and _is_named(word, ended.stderr) and not os.path.exists(word):
                return word
    return ""


def _is_named(path: str, complaints: bytes) -> bool:
    """On Windows, Python doubles the backslashes of a path, and a shell has its own spelling of them and the drive."""
    if WINDOWS:
        path = os.path.splitdrive(path)[1].replace("\\", "/")
        complaints = complaints.replace(b"\\\\", b"/").replace(b"\\", b"/")
    return os.fsencode(path) in complaints


def _text(output: bytes) -> str:
    return decode(output, errors="replace").strip() if output else ""


def _last_line(complaints: bytes) -> str:
    if not complaints.strip():
        return ""
    from flex.text.redact import redact

    line = redact(_text(complaints)[-8000:]).rpartition("\n")[2]
    message = f": {line[:200]}"
    if any(f"No module named '{name}'" in line for name in ("flex", "flex.hook")):
        message += " (for flex.hook, add the .py file alone, and without its #! line)"
    return message
