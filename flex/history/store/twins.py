"""Stores a turn once, though its host tells it in two places and in different words, as Cursor does.

The telling that is read first is stored. The other is known by its prompt, and only adds the results of calls.
"""

from __future__ import annotations

import re
from itertools import pairwise

import apsw

from flex.history.readers.records import RETOLD
from flex.history.store import tombstones
from flex.history.store.keys import Known, look_up
from flex.history.store.rows import Row, digest
from flex.hosts.tools import kind_of

_PROMPTS = """SELECT n, id, content FROM _raw_sessions CROSS JOIN _raw_messages USING (s)
    CROSS JOIN _raw_chunks USING (n)
    WHERE session_id = ? AND +type IN ('user_prompt', 'agent_prompt', 'command') ORDER BY n"""
_OPEN_CALLS = """SELECT n, tool_name, content FROM _raw_messages CROSS JOIN _raw_chunks USING (n)
    CROSS JOIN _raw_tool_io USING (n)
    WHERE n > ?1 AND n < ?2 AND +s = (SELECT s FROM _raw_messages WHERE n = ?1) AND output IS NULL ORDER BY n"""
_CAPTURED_ID = re.compile(r"_c[0-9a-f]{10}\Z")
"""A message that a hook captured belongs to neither telling."""
_NO_END = 1 << 62


class Twins:
    """This is shown each new row that names its turn, in the order in which it was read."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._telling: tuple[str, bool] | None = None
        self._others: dict[str, list[tuple[int, str]]] = {}
        """The number and id of each prompt that the other telling of that session stored, by its words."""
        self._ends: dict[int, int] = {}
        """For each of the session's prompts, the number of the next."""
        self._open_calls: dict[int, dict[tuple[str, str], list[int]]] = {}

    def adopt(self, row: Row) -> Known | None:
        """Give the row's key to the stored message that is its twin, if there is one, and return that one."""
        if not row.turn or self._is_silenced(row):
            return None
        self._load(row)
        n = self._twin_prompt(row, row.turn) if row.key == row.turn else self._twin_call(row, row.turn)
        if n is None:
            return None
        self._file(n, row.key, row.call)
        return Known(n)

    def keeps_out(self, row: Row) -> bool:
        """Return whether the other telling speaks for this row's turn."""
        if not row.turn:
            return False
        return self._is_silenced(row) or look_up(self._db, _twin_key(row.turn)) is not None

    def _is_silenced(self, row: Row) -> bool:
        """Return whether the row could bring back what was forgotten. Such a session is left to one telling."""
        was_retold = digest("retold", row.session_id)
        if tombstones.holds(self._db, tombstones.of_session(row.session_id)):
            return _is_retold(row.id) != tombstones.holds(self._db, was_retold)
        if _is_retold(row.id) and row.key == row.turn:
            self._file(None, was_retold)
        return False

    def _load(self, row: Row) -> None:
        telling = (row.session_id, _is_retold(row.id))
        if telling == self._telling:
            return
        self._telling, self._others, self._open_calls = telling, {}, {}
        prompts = list(self._db.execute(_PROMPTS, (row.session_id,)))
        numbers = [n for n, _, _ in prompts]
        self._ends = dict(pairwise(numbers))
        for n, name, content in prompts:
            if _is_retold(name) != _is_retold(row.id) and not _CAPTURED_ID.search(name):
                self._others.setdefault(_words(content), []).append((n, name))

    def _twin_prompt(self, row: Row, turn: bytes) -> int | None:
        candidates = self._others.get(_words(row.content), [])
        while candidates:
            n, name = candidates.pop(0)
            # The same words may be typed many times, and each has one twin.
            if look_up(self._db, digest("paired", name)) is None:
                self._file(n, digest("paired", name), _twin_key(turn))
                return n
        return None

    def _twin_call(self, row: Row, turn: bytes) -> int | None:
        prompt = look_up(self._db, _twin_key(turn)) if row.call and _is_retold(row.id) else None
        if prompt is None or prompt.n is None:
            return None
        if prompt.n not in self._open_calls:
            calls = self._open_calls[prompt.n] = {}
            for n, tool, label in self._db.execute(_OPEN_CALLS, (prompt.n, self._ends.get(prompt.n, _NO_END))):
                calls.setdefault(_purpose(tool, label), []).append(n)
        waiting = self._open_calls[prompt.n].get(_purpose(row.tool_name, row.content))
        return waiting.pop(0) if waiting else None

    def _file(self, n: int | None, *keys: bytes | None) -> None:
        self._db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, ?)", [(key, n) for key in keys if key])


def _twin_key(turn: bytes) -> bytes:
    return digest("twin", turn.hex())


def _is_retold(message_id: str) -> bool:
    # An id that clashed has more after it.
    return message_id.partition("~")[0].endswith(RETOLD)


def _words(prompt: str) -> str:
    return " ".join(prompt.split())


def _purpose(tool: str | None, label: str) -> tuple[str, str]:
    """Return what a call does and to what. The two tellings may name its tool differently."""
    return kind_of(tool or ""), label.partition(" ")[2]
