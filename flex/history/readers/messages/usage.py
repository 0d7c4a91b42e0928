"""Ties what a request used to the last message of its transcript at that point.

So usage is stored where that message is: in the original, not in a fork, and nowhere if it is excluded or forgotten.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

import msgspec

from flex.history.readers.records import Message, Record, Usage
from flex.history.readers.values import integer

MAX_WAITING = 10_000
MOST_TOKENS = 1 << 40
"""A higher count is damage, and a sum of such counts would overflow."""


def count(value: object, *path: str) -> int:
    """Return a number of tokens from decoded JSON, or 0 where there is none."""
    return plausible(integer(value, *path))


def plausible(tokens: int | None) -> int:
    return tokens if tokens and 0 < tokens < MOST_TOKENS else 0


def uncached(usage: Usage) -> Usage:
    """Take the cached tokens out of the input, for a host that counts them in both."""
    usage.input = max(0, usage.input - usage.cache_read - usage.cache_write)
    return usage


class Ties(msgspec.Struct, array_like=True):
    """What a reader must remember to tie the same usage to the same message, wherever a read ends."""

    message: str = ""
    """The key of the latest message."""
    timestamp: float = 0
    usage: tuple[str, str] = ("", "")
    """The key of the latest usage, and of its message. A reply's later records stay with its first."""
    waiting: list[Usage] = []
    """Usage that came before any message."""

    def copy(self) -> Ties:
        return msgspec.structs.replace(self, waiting=list(self.waiting))

    def tie(self, records: list[Record]) -> list[Record]:
        """Return the records, with a message named in each usage among them."""
        tied: list[Record] = []
        for record in records:
            if type(record) is Usage:
                tied += self._tied(record)
                continue
            tied.append(record)
            if type(record) is Message:
                self.message, self.timestamp = record.key, record.timestamp or self.timestamp
                if self.waiting:
                    waited, self.waiting = self.waiting, []
                    tied += self.tie([*waited])
        return tied

    def _tied(self, usage: Usage) -> list[Record]:
        if not (usage.input or usage.output or usage.cache_read or usage.cache_write):
            return []
        if not self.message:
            if len(self.waiting) < MAX_WAITING:
                self.waiting.append(usage)
            return []
        if usage.key != self.usage[0]:
            self.usage = (usage.key, self.message)
        usage.message = self.usage[1]
        return [usage]


class Ledger:
    """A session's usage from a table of its own, which goes among the messages by its times."""

    def __init__(self, entries: Iterable[Usage], read_until: float) -> None:
        """What lies before `read_until` went with earlier messages. A sum still grows, so it comes each time."""
        due = [entry for entry in entries if entry.is_sum or (entry.timestamp or 0) >= read_until]
        self._entries = deque(sorted(due, key=lambda entry: entry.timestamp or 0))

    def among(self, records: list[Record]) -> list[Record]:
        merged: list[Record] = []
        for record in records:
            if isinstance(record, Message):
                while self._entries and (self._entries[0].timestamp or 0) < (record.timestamp or 0):
                    merged.append(self._entries.popleft())
            merged.append(record)
        return merged

    def rest(self) -> list[Record]:
        return [*self._entries]
