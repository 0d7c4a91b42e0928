"""Stores a turn once, though its host tells it in two places and in different words, as Cursor does.

The telling that is read first is stored. The other is known by its prompt and its first replies, and only adds the
results of calls. In doubt a turn is stored twice, unless it could bring back what was forgotten.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import apsw

from flex.base.home import Home
from flex.history.readers.records import RETOLD
from flex.history.store import tombstones
from flex.history.store.keys import Known, look_up
from flex.history.store.rows import Row, digest
from flex.hosts.tools import kind_of

COMPARED_REPLIES = 4
"""So many of a turn's first texts tell it from another turn with the same prompt."""
_PROMPTS = """SELECT n, id, content FROM _raw_sessions CROSS JOIN _raw_messages USING (s)
    CROSS JOIN _raw_chunks USING (n)
    WHERE session_id = ? AND +type IN ('user_prompt', 'agent_prompt', 'command') ORDER BY n"""
_IN_TURN = "n > ?1 AND n < ?2 AND +s = (SELECT s FROM _raw_messages WHERE n = ?1)"
_REPLIES = f"""SELECT content FROM _raw_messages CROSS JOIN _raw_chunks USING (n)
    WHERE {_IN_TURN} AND +type IN ('assistant', 'thinking') ORDER BY n LIMIT {COMPARED_REPLIES}"""
_OPEN_CALLS = f"""SELECT n, tool_name, content FROM _raw_messages CROSS JOIN _raw_chunks USING (n)
    CROSS JOIN _raw_tool_io USING (n) WHERE {_IN_TURN} AND output IS NULL ORDER BY n"""
_NAMES = """SELECT session_id, id FROM _raw_messages CROSS JOIN _raw_chunks USING (n) CROSS JOIN _raw_sessions USING (s)
    WHERE n IN (SELECT value FROM json_each(?)) AND host = 'cursor'"""
_CAPTURED_ID = re.compile(r"_c[0-9a-f]{10}\Z")
"""A message that a hook captured belongs to neither telling."""
_NO_END = 1 << 62


def tombstones_of_tellings(db: apsw.Connection, numbers: list[int]) -> set[bytes]:
    """Return the tombstones that say from which tellings these messages are forgotten."""
    lost: set[tuple[str, bool]] = set()
    names = list(db.execute(_NAMES, (json.dumps(numbers),)))
    for session_id, name in names:
        is_captured = bool(_CAPTURED_ID.search(name))
        if is_captured or _is_retold(name):
            lost.add((session_id, True))
        if is_captured or not _is_retold(name) or _has_lost(db, session_id, is_retold=False):
            lost.add((session_id, False))
    return {_lost_key(session_id, is_retold) for session_id, is_retold in lost}


class Twins:
    """This is shown each new one of `rows` that names its turn, in the order in which it was read."""

    def __init__(self, db: apsw.Connection, home: Home, host: str, rows: Sequence[Row]) -> None:
        self._db, self._home, self._host, self._rows = db, home, host, rows
        self._telling: tuple[str, bool] | None = None
        self._others: dict[str, list[tuple[int, str]]] = {}
        """The number and id of each unpaired prompt that the other telling of that session stored, by its words."""
        self._ends: dict[int, int] = {}
        """For each of the session's prompts, the number of the next."""
        self._stored_replies: dict[int, list[str]] = {}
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
        """Return whether the row could bring back, in its own words, what was forgotten of the other telling."""
        if not _has_lost(self._db, row.session_id, is_retold=not _is_retold(row.id)):
            return False
        return row.may_be_older or (row.timestamp or 0) <= self._last_forgetting

    @cached_property
    def _last_forgetting(self) -> float:
        return tombstones.last_recorded(self._home, self._host)

    @cached_property
    def _new_replies(self) -> dict[bytes, list[str]]:
        replies: dict[bytes, list[str]] = {}
        for row in self._rows:
            if row.turn and row.kind in ("assistant", "thinking"):
                of_turn = replies.setdefault(row.turn, [])
                if len(of_turn) < COMPARED_REPLIES:
                    of_turn.append(_words(row.content))
        return replies

    def _load(self, row: Row) -> None:
        telling = (row.session_id, _is_retold(row.id))
        if telling == self._telling:
            return
        self._telling, self._others, self._stored_replies, self._open_calls = telling, {}, {}, {}
        prompts = list(self._db.execute(_PROMPTS, (row.session_id,)))
        numbers = [n for n, _, _ in prompts]
        self._ends = dict(pairwise(numbers))
        for n, name, content in prompts:
            is_other = _is_retold(name) != _is_retold(row.id) and not _CAPTURED_ID.search(name)
            if is_other and look_up(self._db, digest("paired", name)) is None:
                self._others.setdefault(_words(content), []).append((n, name))

    def _twin_prompt(self, row: Row, turn: bytes) -> int | None:
        # The same words may be typed many times, and either telling may lack some of those turns.
        candidates = self._others.get(_words(row.content), [])
        for at, (n, name) in enumerate(candidates):
            if self._goes_on_alike(n, turn):
                del candidates[at]
                self._file(n, digest("paired", name), _twin_key(turn))
                return n
        return None

    def _goes_on_alike(self, prompt: int, turn: bytes) -> bool:
        if prompt not in self._stored_replies:
            rows = self._db.execute(_REPLIES, (prompt, self._ends.get(prompt, _NO_END)))
            self._stored_replies[prompt] = [_words(content) for (content,) in rows]
        stored, new = self._stored_replies[prompt], self._new_replies.get(turn, [])
        if stored and new:
            # One telling runs a reply and its reasoning together.
            return any(one in other or other in one for one in stored for other in new)
        may_be_under_way = prompt not in self._ends
        return may_be_under_way or not (stored or new)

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

    def _file(self, n: int, *keys: bytes | None) -> None:
        self._db.executemany("INSERT OR IGNORE INTO _sync_keys VALUES (?, ?)", [(key, n) for key in keys if key])


def _has_lost(db: apsw.Connection, session_id: str, *, is_retold: bool) -> bool:
    """Return whether a message of that telling was forgotten."""
    if not tombstones.holds(db, tombstones.of_session(session_id)):
        return False
    if tombstones.holds(db, _lost_key(session_id, is_retold)):
        return True
    # 0.1.0 named no telling, and read only the first.
    return not is_retold and not tombstones.holds(db, _lost_key(session_id, True))


def _lost_key(session_id: str, is_retold: bool) -> bytes:
    return digest("lost retold" if is_retold else "lost told", session_id)


def _twin_key(turn: bytes) -> bytes:
    return digest("twin", turn.hex())


def _is_retold(message_id: str) -> bool:
    # An id that clashed has more after it.
    return message_id.partition("~")[0].endswith(RETOLD)


def _words(said: str) -> str:
    return " ".join(said.split())


def _purpose(tool: str | None, label: str) -> tuple[str, str]:
    """Return what a call does and to what. The two tellings may name its tool differently."""
    return kind_of(tool or ""), label.partition(" ")[2]
