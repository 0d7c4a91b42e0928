"""What the loop remembers of a session: what it was given, and when it was compacted. Ids and numbers only."""

from __future__ import annotations

import os
import time

from flex.base import json_lines
from flex.recall import log
from flex.text import fence
from flex.text.item import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.text.item import Item

FOLDER = "sessions"
KEPT_SECONDS = 90 * 86_400


class Session:
    def __init__(self, home: Home, event: Event) -> None:
        self._home = home
        self._event = event
        # A host that names no session is taken to have one at a time in a folder, for a day at most.
        name = event.session or f"{event.host}-{checksum(event.cwd)}-{time.strftime('%Y%m%d')}"
        self._file = "".join([char for char in name[:64] if char.isascii() and char.isalnum()]) + f"-{checksum(name)}"
        self._entries = json_lines.read(home, FOLDER, self._file)

    @property
    def horizons(self) -> dict[str, int]:
        """By cell, the last of its own messages that a compaction took out of its sight."""
        return {cell: n for entry in self._entries for cell, n in entry.get("horizons", {}).items()}

    @property
    def compacting(self) -> float:
        """When the host announced a compaction that has not been seen to happen, or 0."""
        return next((entry["compacting"] for entry in reversed(self._entries) if "compacting" in entry), 0)

    def note(self, **entry: object) -> None:
        self._entries.append(entry)
        json_lines.append(self._home, FOLDER, self._file, entry=entry)

    def inject(self, hook: str, items: list[Item], why: str, more: str, characters: int, began: float) -> str:
        """Fence the items that the session has not had, and log that."""
        fresh = self._claim(fence.fence(items, more, characters)[1]) if items else []
        text, fresh = fence.fence(fresh, more, characters)
        log.record(self._home, self._event, hook, fresh, text, "already given" if items and not fresh else why, began)
        return text

    def _claim(self, items: list[Item]) -> list[Item]:
        """Of two hooks that fire for one prompt, the one whose line comes first gets the items."""
        had = {key for entry in self._entries for key in entry.get("given", ())}
        if not (items := [item for item in items if item.key not in had]):
            return []
        claim = {"given": [item.key for item in items], "by": os.urandom(4).hex()}
        json_lines.append(self._home, FOLDER, self._file, entry=claim)
        for entry in json_lines.read(self._home, FOLDER, self._file):
            if entry == claim:
                break
            had.update(entry.get("given", ()))
        return [item for item in items if item.key not in had]


class Trial(Session):
    """For `flex hook test`: it leaves no state, and nothing in the log, where it would become the `last` session."""

    why = ""

    def note(self, **entry: object) -> None:
        self._entries.append(entry)

    def inject(self, hook: str, items: list[Item], why: str, more: str, characters: int, began: float) -> str:
        self.why = f"{hook}: {why}"
        return fence.fence(items, more, characters)[0]


def drop_old(home: Home) -> None:
    try:
        for entry in os.scandir(home.path(json_lines.FOLDER, FOLDER)):
            if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                os.unlink(entry.path)
    except FileNotFoundError:
        # There is none yet, or another session is at the same work.
        return
