"""The session that a hook was called for: what it has been given, when it was compacted, and the log of injections.

Both its file and the log hold ids and numbers but no text, so `flex forget` leaves nothing behind in them.
"""

from __future__ import annotations

import os
import time

from flex.base import times
from flex.base.json_lines import Log
from flex.hooks.translate import load_host
from flex.recall import switches
from flex.text import fence
from flex.text.fence import checksum
from flex.text.tokens import estimate_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.text.fence import Item

FOLDER = "sessions"
KEPT_SECONDS = 90 * 86_400
LOG_BYTES = 256 * 1024
"""The limit of the log, and of the one before it."""

# The keys of the entries in a session's file.
_COMPACTED_AT, _ANNOUNCED, _GIVEN, _MET = "horizons", "compacting", "given", "met"


class Session:
    """One session, at one of its events."""

    def __init__(self, home: Home, event: Event, deadline: float) -> None:
        self.home = home
        self.event = event
        self.deadline = deadline
        self.dialect = load_host(event.host).dialect
        self.hooks_on = switches.hooks_on(home, event.session, event.cwd)
        """Those of `switches.HOOKS` that the user has not turned off."""
        if self.dialect and not self.dialect.takes("prompt", "context"):
            # What never reaches the model must not be logged as given.
            self.hooks_on -= {"brief", "recall"}
        self.is_brief_late = bool(self.dialect and not self.dialect.takes("session_start", "context"))
        """The host takes no text as a session starts, so the brief comes with the first prompt."""
        if self.is_brief_late and event.name == "session_start":
            self.hooks_on -= {"brief"}
        self._began = time.monotonic()
        self._file = Log(home, switches.FOLDER, FOLDER, _file_name(event))
        self._entries = self._file.entries()

    @property
    def compacted_at(self) -> dict[str, int]:
        """By a cell's uuid, the number of the session's last message that a compaction took out of its context."""
        positions: dict[str, int] = {}
        for entry in self._entries:
            positions.update(entry.get(_COMPACTED_AT, {}))
        return positions

    @property
    def compaction_announced(self) -> float:
        """When the host announced a compaction that has not been seen to happen yet, or 0."""
        for entry in reversed(self._entries):
            if _ANNOUNCED in entry:
                return float(entry[_ANNOUNCED])
        return 0

    def set_compacted_at(self, positions: dict[str, int]) -> None:
        self._append({_COMPACTED_AT: positions})

    def set_compaction_announced(self, when: float) -> None:
        self._append({_ANNOUNCED: when})

    def is_first_time(self, key: str) -> bool:
        """Return whether the session has not been at this point yet, and note that it now has."""
        if any(entry.get(_MET) == key for entry in self._entries):
            return False
        self._append({_MET: key})
        return True

    def not_given(self, items: list[Item]) -> list[Item]:
        had = {key for entry in self._entries for key in entry.get(_GIVEN, ())}
        return [item for item in items if item.key not in had]

    def inject(self, hook: str, items: list[Item], why: str, more: str, characters: int) -> str:
        """Return the fenced text of the items that the session has not had yet, and log it."""
        _, fitting = fence.fence(items, more, characters)
        text, fresh = fence.fence(self._claim(fitting), more, characters)
        if items and not fresh:
            why = "already given"
        self._log(hook, fresh, text, why)
        return text

    def _append(self, entry: dict[str, object]) -> None:
        self._entries.append(entry)
        self._file.append(entry)

    def _claim(self, items: list[Item]) -> list[Item]:
        """Return the items not given yet. Of two hooks that fire for one prompt, the first to write gets them."""
        items = self.not_given(items)
        if not items:
            return []
        claim: dict[str, object] = {_GIVEN: [item.key for item in items], "by": os.urandom(4).hex()}
        self._append(claim)
        had: set[str] = set()
        for entry in self._file.entries():
            if entry == claim:
                break
            had.update(entry.get(_GIVEN, ()))
        return [item for item in items if item.key not in had]

    def _log(self, hook: str, items: list[Item], text: str, why: str) -> None:
        entry = {
            "timestamp": int(time.time()),
            "hook": hook,
            "host": self.event.host,
            "session": self.event.session[:100],
            "reason": why,
            "characters": len(text),
            "est_tokens": estimate_tokens(text),
            "milliseconds": round(1000 * (time.monotonic() - self._began)),
            "items": [{"id": item.id, "host": item.host, "type": item.kind, "reason": item.why} for item in items],
        }
        injection_log(self.home).append(entry)


def injection_log(home: Home) -> Log:
    return Log(home, switches.FOLDER, "log.jsonl", most_bytes=LOG_BYTES)


def drop_old(home: Home) -> None:
    """Delete the files of sessions that ended long ago."""
    try:
        for entry in os.scandir(home.path(switches.FOLDER, FOLDER)):
            if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                os.unlink(entry.path)
    except FileNotFoundError:
        # There is none yet, or another session is at the same work.
        return


def _file_name(event: Event) -> str:
    # A host that names no session is taken to have one at a time in a folder, for a day at most.
    name = event.session
    if not name:
        today = times.local(form="%Y%m%d")
        name = f"{event.host}-{checksum(event.cwd)}-{today}"
    if event.agent_id:
        # A sub-agent's events carry its parent's session, but the parent never sees what it is given.
        name += f"/{event.agent_id}"
    readable = "".join([char for char in name[:64] if char.isascii() and char.isalnum()])
    return f"{readable}-{checksum(name)}"
