"""What was injected and why. It holds ids and numbers but no text, so `flex forget` leaves nothing behind in it."""

from __future__ import annotations

import os
import time

from flex.base import json_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.text.item import Item

FILE, OLDER = "log.jsonl", "log.jsonl.1"
MOST_BYTES = 256 * 1024
"""Of each of the two files."""
BYTES_PER_TOKEN = 3.5


def record(home: Home, event: Event, hook: str, items: list[Item], text: str, why: str, began: float) -> None:
    entry = {
        "timestamp": int(time.time()),
        "hook": hook,
        "host": event.host,
        "session": event.session[:100],
        "reason": why,
        "characters": len(text),
        "est_tokens": round(len(text.encode()) / BYTES_PER_TOKEN),
        "milliseconds": round(1000 * (time.monotonic() - began)),
        "items": [{"id": item.id, "host": item.host, "type": item.kind, "reason": item.why} for item in items],
    }
    if json_lines.append(home, FILE, entry=entry) > MOST_BYTES:
        os.replace(home.path(json_lines.FOLDER, FILE), home.path(json_lines.FOLDER, OLDER))


def entries(home: Home) -> list[dict[str, Any]]:
    """Oldest first."""
    return json_lines.read(home, OLDER) + json_lines.read(home, FILE)
