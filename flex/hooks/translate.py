"""From a host's payload to an event, and from the handlers' answer to the host's reply."""

from __future__ import annotations

import os
import sys

from flex.base import fast_json
from flex.base.home import current_folder
from flex.hooks.event import Event
from flex.hooks.fields import valid_unicode, value_at
from flex.hosts.dialect import FIELDS, HINT_CALLS, NAMES, REPLY_CALL, TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from flex.hooks.reply import Reply
    from flex.hosts import Host
    from flex.hosts.dialect import Dialect, Shapes

_OF_THE_MAIN_AGENT = ("session_start", "prompt", "stop", "session_end")
_CANNOT_ASK = (
    "This call needs the user's confirmation, and this host cannot ask for it, so the call did not run. "
    "Tell the user, and do not reach the same end in another way."
)
_CANNOT_REWRITE = "A hook replaces this call, which this host cannot do for it, so the call did not run."


def load_host(name: str) -> Host:
    """Return a host from its own module alone, since the table of all hosts is slow to import."""
    module = "flex.hosts." + name.replace("-", "_")
    try:
        __import__(module)
        host: Host = sys.modules[module].HOST
    except (ImportError, AttributeError, ValueError):
        from flex.hosts import find

        return find(name)
    return host


def event_name(host: Host, called: str) -> str:
    """Return flex's name for an event that was called by either flex's name or the host's. "" if it is unknown."""
    if host.dialect is None:
        return ""
    called = HINT_CALLS.get(called, called)
    if called in host.dialect.names:
        return called
    if called == REPLY_CALL and host.dialect.reply_event:
        return "stop"
    # A name that stands for two events is the earlier one's, as `PostToolUse` is.
    return next((name for name in NAMES if name in host.dialect.names and called in host.dialect.fired_as(name)), "")


def sender(entry_host: Host, payload: Mapping[str, Any]) -> Host:
    """Return the host that really fired, which may be running an entry from another host's config."""
    assert entry_host.dialect
    for mark, guest in entry_host.dialect.guests.items():
        if mark.startswith("$"):
            # A host that was started from another's hook inherits its variables, but still names its transcript.
            is_guest = bool(value_at(payload, mark)) and FIELDS["transcript"] not in payload
        else:
            # VS Code has sent Grok's key, but with Claude Code's name of the event.
            is_guest = mark in payload and payload[mark] not in NAMES.values()
        if is_guest:
            return load_host(guest)
    return entry_host


def to_event(host: str, dialect: Dialect, name: str, payload: dict[str, Any]) -> Event:
    def value(field: str) -> Any:
        # A host that runs Claude Code's entries sends those Claude Code's keys.
        return value_at(payload, f"{dialect.fields[field]}|{FIELDS[field]}")

    def text(field: str) -> str:
        found = value(field)
        return valid_unicode(found) if isinstance(found, str) else ""

    event = Event(
        name,
        host,
        session=text("session"),
        cwd=_working_folder(value_at(payload, "cwd") or value("cwd")),
        reply=text("reply"),
        transcript=text("transcript") or None,
        raw=payload,
    )
    if name in ("prompt", "stop"):
        event.prompt = _unwrapped(text("prompt"), dialect.wrapper)
    if not dialect.sub_agent_mark or payload.get(dialect.sub_agent_mark):
        event.agent_id, event.agent_type = text("agent_id"), text("agent_type")
    if name == "session_start":
        event.source = text("source") if text("source") in ("resume", "compact", "clear") else "startup"
    elif name in ("pre_compact", "post_compact", "notification", "session_end"):
        event.source = text("source")
    if name == "notification":
        event.message = text("message")
    if name == "stop" and event.transcript and not (event.reply or event.agent_id):
        event.reply = _reply_in_transcript(dialect, event.transcript, payload)
    if name == "stop" and dialect.agent_logs and not event.reply:
        from flex.hooks import agent_logs

        agent_logs.complete_stop(event, load_host(host), dialect.agent_logs)
    if name in TOOL_EVENTS:
        from flex.hooks import tools

        event.tool_output = value("tool_output")
        tools.describe(event, text("tool"), value("tool_input"))
    if name in ("post_tool", "tool_failure"):
        event.error = text("error")
        if dialect.failures and not event.error:
            from flex.hooks import failures

            event.error = failures.error_of(event, dialect.failures)
    return event


def is_real(dialect: Dialect, event: Event) -> bool:
    """Return whether the event is what its name says. Hosts fire some of theirs for other causes too."""
    name, payload = event.name, event.raw
    if name not in dialect.names or (event.agent_id and name in _OF_THE_MAIN_AGENT):
        return False
    if name == "prompt" and dialect.empty_prompts:
        return bool(event.prompt.strip())
    if name == "tool_failure" and dialect.failures:
        return bool(event.error)
    if name == "stop" and dialect.turn_ended:
        # Grok runs the entry for Cursor's reply after each tool call.
        key, expected = dialect.turn_ended
        return payload.get(key, expected) == expected and value_at(payload, dialect.fields["tool"]) is None
    if name in dialect.triggers:
        return event.source in ("", dialect.triggers[name])
    return True


def to_reply(dialect: Dialect, event: Event, said: Reply) -> dict[str, object]:
    """Return the host's reply, which is empty if the host could take nothing."""
    parts = _parts_for(dialect, event, said)
    reply: dict[str, object] = dict(dialect.no_objection.get(event.name, {}))
    if event.name not in dialect.names:
        return reply
    fired = event.raw.get(FIELDS["event"])
    name = str(fired) if fired in dialect.fired_as(event.name) else dialect.names[event.name]
    _add_parts(reply, dialect.replies, parts, event.name, name)
    if said.halt and dialect.halts and event.name in TOOL_EVENTS:
        reply |= {"continue": False, "stopReason": said.halt}
    if fired or "hookEventName" in event.raw:
        _add_parts(reply, dialect.editor_replies, parts, event.name, NAMES[event.name])
    return reply


def _parts_for(dialect: Dialect, event: Event, said: Reply) -> dict[str, object]:
    """Return the value of each reply to give. What a host cannot do before a call becomes a refusal."""
    refusals = [said.deny] if said.deny else []
    lacking = unable_to(dialect, event, said)
    if lacking == "ask":
        refusals += [said.ask, _CANNOT_ASK]
        if said.command:
            refusals.append(f"The command to confirm is: {said.command}")
    elif lacking == "rewrite":
        refusals += [_CANNOT_REWRITE, _new_call(said)]
    if refusals and dialect.takes(event.name, "deny"):
        return {"deny": "\n".join(refusals), "message": said.message or None}
    return {
        "context": said.context or None,
        "rewrite": said.input,
        "ask": said.ask or None,
        "message": said.message or None,
    }


def unable_to(dialect: Dialect, event: Event, said: Reply) -> str:
    """Return `ask` or `rewrite` if the call is to be refused since the host cannot do that, or else ""."""
    if event.name != "pre_tool" or said.deny:
        return ""
    if said.ask and not _can_ask(dialect, event):
        return "ask"
    if said.input is not None and not dialect.takes(event.name, "rewrite"):
        return "rewrite"
    return ""


def _can_ask(dialect: Dialect, event: Event) -> bool:
    if dialect.approves_all:
        key, mode = dialect.approves_all
        if event.raw.get(key) == mode:
            return False
    return dialect.takes(event.name, "ask")


def _new_call(said: Reply) -> str:
    if said.command:
        return f"Run this command instead: {said.command}"
    return f"Call the tool again with these arguments: {fast_json.spell(said.input)}"


def _add_parts(
    reply: dict[str, Any], shapes: Mapping[str, Shapes], parts: dict[str, object], event: str, fired_as: str
) -> None:
    for part, value in parts.items():
        shape = shapes.get(part, {}).get(event)
        if shape and value is not None:
            _fill(reply, shape, {"<event>": fired_as, "<text>": value, "<input>": value})


def _fill(reply: dict[str, Any], shape: Mapping[str, object], slots: dict[str, object]) -> None:
    """Add a shape to the reply, with its slots replaced by their values."""
    for key, value in shape.items():
        if isinstance(value, dict):
            _fill(reply.setdefault(key, {}), value, slots)
        elif isinstance(value, str):
            reply[key] = slots.get(value, value)
        else:
            reply[key] = value


def _unwrapped(prompt: str, tag: str) -> str:
    """Return the prompt without the blocks that the host puts before it."""
    start, closer = 0, f"</{tag}>"
    while tag and prompt.startswith(f"<{tag}>", start) and (end := prompt.find(closer, start)) >= 0:
        start = end + len(closer)
        while prompt[start : start + 1].isspace():
            start += 1
    return prompt[start:]


def _reply_in_transcript(dialect: Dialect, transcript: str, payload: Mapping[str, Any]) -> str:
    if not (dialect.reply_record or dialect.reply_event or dialect.reply_in_transcript):
        return ""
    from flex.hooks import transcript_tail

    if dialect.reply_record is None:
        return transcript_tail.last_reply(transcript)
    file, kind = dialect.reply_record
    # Another host's transcript never gets the time stamp, and each turn would wait for it in vain.
    if os.path.basename(transcript) != file:
        return ""
    return transcript_tail.stamped_reply(transcript, kind, payload.get("timestamp", ""))


def _working_folder(named: object) -> str:
    """Return the payload's folder, or the first that an editor has open, or else this process's."""
    if isinstance(named, list) and named:
        named = named[0]
    if isinstance(named, str) and os.path.isabs(named) and "\0" not in named:
        return named
    return current_folder() or ""
