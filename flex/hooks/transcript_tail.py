"""What a payload leaves out, read from the end of the host's transcript."""

from __future__ import annotations

import os
import time

from flex.base import fast_json
from flex.hooks.fields import text_at, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

TAIL_BYTES = 2 * 1024 * 1024
REPLY_SECONDS = 1.5
EXIT_CODE_SECONDS = 0.25


def stamped_reply(transcript: str, kind: str, stamp: object) -> str:
    """Return the agent's last reply. The host writes it late, and is done once the file has this event's stamp."""
    for record in _records_with(kind, _tail_with(str(stamp), transcript, REPLY_SECONDS)):
        if record.get("type") == kind:
            return text_at(record, "data.content")
    return ""


def last_reply(transcript: str) -> str:
    """Return the agent's last reply, from a transcript with a `role` in each line."""
    for record in _records_with("assistant", _tail_with("", transcript, 0)):
        if value_at(record, "role|message.role") == "assistant":
            return text_at(record, "message.content.text")
    return ""


def exit_code(transcript: str, call: str) -> int:
    """Return the exit code that Codex recorded for the call, or 0 if it recorded none."""
    for record in _records_with(call, _tail_with(call, transcript, EXIT_CODE_SECONDS)):
        if value_at(record, "payload.item.id|payload.call_id") == call:
            code = value_at(record, "payload.item.exit_code|payload.exit_code")
            if isinstance(code, int):
                return code
    return 0


def last_records(transcript: str) -> Iterator[dict[str, Any]]:
    """Yield the records at the file's end, the last first."""
    return _records_with("{", _tail_with("", transcript, 0))


def _records_with(word: str, tail: bytes) -> Iterator[dict[str, Any]]:
    """Yield the records whose lines have the word, the last first."""
    for line in reversed(tail.split(b"\n")):
        if word.encode() in line:
            yield fast_json.parse_object(line) or {}


def _tail_with(word: str, path: str, seconds: float) -> bytes:
    """Return the end of the file once it has the word, or nothing if that takes longer than `seconds`."""
    limit = time.monotonic() + seconds
    try:
        while word.encode() not in (tail := _tail(path)):
            if time.monotonic() > limit:
                return b""
            time.sleep(0.01)
    except (OSError, ValueError):
        return b""
    return tail


def _tail(path: str) -> bytes:
    # A quick first turn can end before the host has made the file.
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
        return file.read(TAIL_BYTES)
