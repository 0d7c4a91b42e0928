"""From a host's payload to an event, and from the handlers' answer to the host's reply."""

from __future__ import annotations

import os
import sys
import time

from flex.base import fast_json
from flex.hooks.event import Event
from flex.hosts.dialect import CONTEXT, DENY, FIELDS, NAMES, TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from flex.hosts import Host
    from flex.hosts.dialect import Dialect

TAIL_BYTES = 512 * 1024
TRANSCRIPT_SECONDS = 1.5


def load_host(name: str) -> Host:
    module = "flex.hosts." + name.replace("-", "_")
    try:
        __import__(module)
        host: Host = sys.modules[module].HOST
    except (ImportError, AttributeError, ValueError):
        from flex.hosts import find

        return find(name)
    return host


def sender(named: Host, payload: Mapping[str, Any]) -> Host:
    """The host that really fired an entry of `named`."""
    guests = named.dialect.guests if named.dialect else {}
    return next((load_host(guest) for key, guest in guests.items() if key in payload), named)


def to_event(host: str, dialect: Dialect, name: str, payload: dict[str, Any]) -> Event:
    def value(field: str) -> Any:
        # A host that runs Claude Code's entries sends those Claude Code's keys.
        return payload.get(dialect.fields[field]) or payload.get(FIELDS[field])

    def text(field: str) -> str:
        found = value(field)
        return whole(found) if isinstance(found, str) else ""

    folders = value("cwd")
    cwd = payload.get("cwd") or (folders[0] if isinstance(folders, list) and folders else "")
    event = Event(
        name,
        host,
        session=text("session"),
        cwd=cwd if isinstance(cwd, str) and os.path.isabs(cwd) and "\0" not in cwd else _current_folder(),
        prompt=text("prompt"),
        reply=text("reply"),
        transcript=text("transcript") or None,
        raw=payload,
    )
    if name == "session_start":
        event.source = text("source") if text("source") in ("resume", "compact", "clear") else "startup"
    if name == "stop" and dialect.reply_record and event.transcript and not event.reply:
        file, kind = dialect.reply_record
        # Another host's transcript never gets the time stamp, and each turn would wait for it in vain.
        if os.path.basename(event.transcript) == file:
            event.reply = _last_reply(event.transcript, kind, payload.get("timestamp", ""))
    if dialect.wrapper:
        event.prompt = _unwrapped(event.prompt, dialect.wrapper)
    if name in TOOL_EVENTS:
        from flex.hosts import tools

        event.tool_output = value("tool_output")
        tools.describe(event, text("tool"), value("tool_input"))
    return event


def to_reply(dialect: Dialect, event: Event, context: str, deny: str, warning: str = "") -> dict[str, object]:
    """Empty when there is nothing that the host could take. `warning` is for the user's eyes."""
    shown: dict[str, object] = {dialect.warning: warning} if warning and dialect.warning else {}
    if deny and event.name == "pre_tool":
        text, shape, claudes = deny, dialect.deny, DENY
    elif context and event.name in dialect.context_at:
        text, shape, claudes = context, dialect.context, CONTEXT
    else:
        return shown
    reply = _filled(shape, {"<event>": dialect.names[event.name], "<text>": text})
    if dialect.answers_as_claude and FIELDS["event"] in event.raw:
        reply |= _filled(claudes, {"<event>": NAMES[event.name], "<text>": text})
    return reply | shown


def whole(text: str) -> str:
    """Without lone surrogates, which JSON can carry but SQLite and strict parsers refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _filled(shape: Mapping[str, object], slots: dict[str, str]) -> dict[str, object]:
    return {
        key: _filled(one, slots) if isinstance(one, dict) else slots.get(one, one) if isinstance(one, str) else one
        for key, one in shape.items()
    }


def _unwrapped(prompt: str, tag: str) -> str:
    while prompt.startswith(f"<{tag}>") and f"</{tag}>" in prompt:
        prompt = prompt.partition(f"</{tag}>")[2].lstrip()
    return prompt


def _last_reply(transcript: str, kind: str, stamp: object) -> str:
    """The host writes its transcript a little late. It is complete once it has this event's time stamp."""
    limit = time.monotonic() + TRANSCRIPT_SECONDS
    try:
        while str(stamp).encode() not in (tail := _tail(transcript)):
            if time.monotonic() > limit:
                return ""
            time.sleep(0.01)
    except (OSError, ValueError):
        return ""
    for line in reversed(tail.split(b"\n")):
        record = (kind.encode() in line and fast_json.parse_object(line)) or {}
        if record.get("type") == kind and isinstance(data := record.get("data"), dict):
            return whole(str(data.get("content") or ""))
    return ""


def _tail(path: str) -> bytes:
    # A quick first turn can end before the host has made the file.
    if not os.path.exists(path):
        return b""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
        return file.read(TAIL_BYTES)


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""
