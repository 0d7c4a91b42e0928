"""The log of handlers that crashed, hung or printed what they should not. `flex doctor` reads it."""

from __future__ import annotations

import os
import time

from flex.base.errors import FlexError
from flex.base.home import MARKER
from flex.base.json_lines import Log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home

MAX_BYTES = 128 * 1024
"""The limit of the log, and of the one before it."""


def path(home: Home) -> str:
    return _log(home).path


def record(home: Home, hook: str, host: str, event: str, fault: str) -> None:
    """Log a fault, if that is possible. An entry left behind must not bring back a deleted data folder."""
    entry = {"time": int(time.time()), "hook": hook, "host": host, "event": event, "fault": fault[:400]}
    try:
        if os.path.exists(home.path(MARKER)):
            _log(home).append(entry)
    except (OSError, FlexError):
        return


def since(home: Home, moment: float) -> list[dict[str, Any]]:
    """Return the faults since a moment, oldest first."""
    try:
        return [fault for fault in _log(home).entries() if fault.get("time", 0) >= moment]
    except OSError:
        return []


def _log(home: Home) -> Log:
    return Log(home, "logs", "hook-faults.jsonl", most_bytes=MAX_BYTES)
