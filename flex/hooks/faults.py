"""The log of handlers that crashed, hung or printed what they should not. `flex doctor` reads it."""

from __future__ import annotations

import os
import time

from flex.base import fast_json
from flex.base.errors import FlexError
from flex.base.home import MARKER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home

MAX_BYTES = 128 * 1024
"""The limit of the log, and of the one before it."""


def path(home: Home) -> str:
    return home.path("logs", "hook-faults.jsonl")


def record(home: Home, hook: str, host: str, event: str, fault: str) -> None:
    """Log a fault, if that is possible. An entry left behind must not bring back a deleted data folder."""
    line = fast_json.spell({"time": int(time.time()), "hook": hook, "host": host, "event": event, "fault": fault[:400]})
    try:
        if not os.path.exists(home.path(MARKER)):
            return
        home.make("logs")
        with open(os.open(path(home), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
            log.write(line.encode() + b"\n")
            is_full = log.tell() > MAX_BYTES
        if is_full:
            os.replace(path(home), path(home) + ".1")
    except (OSError, FlexError):
        return


def since(home: Home, moment: float) -> list[dict[str, Any]]:
    """Return the faults since a moment, oldest first."""
    lines: list[bytes] = []
    for name in (path(home) + ".1", path(home)):
        try:
            with open(name, "rb") as log:
                lines += log.readlines()
        except OSError:
            continue
    return [fault for fault in map(fast_json.parse_object, lines) if fault and fault.get("time", 0) >= moment]
