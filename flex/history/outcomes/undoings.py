"""Changes that a session made and took back, with the reason that was given. The hook at a first edit looks these up.

Most edits that are taken back were probes, so one counts only if someone then spoke of undoing it, and it stayed out.
"""

from __future__ import annotations

import re
from typing import Any

import apsw

from flex.history.outcomes.calls import Call
from flex.history.outcomes.edits import edits_of
from flex.history.outcomes.facts import Facts, Undoing
from flex.text.excerpts import clipped, sentences

EDITS_TRIED = 8
"""An edit is compared with this many earlier ones of its file."""
SHARE_UNDONE = 0.8
FEWEST_CHARACTERS = 12
TRIED_CHARACTERS, REASON_CHARACTERS = 120, 240

_TAKES_BACK = re.compile(
    r"\b(?:revert\w*|undo|undoing|undid|back(?:ed|ing)? (?:\w+ ){0,2}out|roll(?:ed|ing)? (?:\w+ ){0,2}back"
    r"|(?:put|chang(?:e|ed|ing)|switch\w*|go(?:ing)?) (?:\w+ )?back|(?:did|does)(?:n['’]t| not) (?:work|help))\b",
    re.IGNORECASE,
)
_SIGNS_OF_TAKING_BACK = ("revert", "undo", "undid", "back", "t work", "t help")
_PROBE = re.compile(
    r"(?i)temporar|experiment|debug|probe|instrument|to (?:confirm|verify|prove|check)|without (?:the|my) fix"
)
_FEWEST_REASON_WORDS = 6
_CHANGES = """SELECT m.n, m.position, f.path FROM _raw_messages m CROSS JOIN _edges_file f USING (n)
    WHERE m.s = ? AND f.operation != 'read' AND NOT f.inferred AND m.success IS NOT 0 ORDER BY m.position"""
_SAID_BEFORE = """SELECT substr(content, 1, 2000), type FROM _raw_messages CROSS JOIN _raw_chunks USING (n)
    WHERE s = ? AND position < ? AND position > ?
        AND +type IN ('user_prompt', 'agent_prompt', 'command', 'assistant')
    ORDER BY position DESC LIMIT 2"""
_POSITION = "SELECT position FROM _raw_messages WHERE n = ?"


class Undoings:
    """Finds them in one session. A call's input is read only once someone has spoken of taking something back."""

    def __init__(self, db: apsw.Connection, s: int, facts: Facts) -> None:
        self._db = db
        self._s = s
        self._facts = facts
        self._paths: dict[int, list[tuple[int, str]]] = {}
        self._by_path: dict[str, list[tuple[int, int]]] = {}
        rows: list[Any] = db.execute(_CHANGES, (s,)).fetchall()
        for n, position, path in rows:
            self._paths.setdefault(n, []).append((position, path))
            self._by_path.setdefault(path, []).append((position, n))

    def read_edit(self, n: int) -> None:
        """Read a message, if it is a call that changed files."""
        for position, path in self._paths.get(n, ()):
            self._read_edit(n, position, path)

    def read_restore(self, call: Call) -> None:
        """Read a call, if it had git restore files."""
        if not call.success or not ("git checkout" in call.line or "git restore" in call.line):
            return
        position = self._db.execute(_POSITION, (call.n,)).get
        for command in call.commands:
            if command.words[:2] not in (["git", "checkout"], ["git", "restore"]) or "--staged" in command.words:
                continue
            for path in filter(None, map(command.path, command.words[2:])):
                earlier = self._earlier(path, position)
                if earlier and (reason := self._reason(position, earlier[-1][0])):
                    self._add(call.n, path, earlier[-1][1], reason)

    def done_again(self, undoing: Undoing) -> bool:
        """Return whether a later edit brought back what was undone."""
        position = self._db.execute(_POSITION, (undoing.n,)).get
        later = [n for at, n in self._by_path.get(undoing.path, ()) if at > position][:EDITS_TRIED]
        tried, _ = self._lines(undoing.tried_in, undoing.path)
        return any(_share(tried, self._lines(n, undoing.path)[0]) >= SHARE_UNDONE for n in later)

    def _read_edit(self, n: int, position: int, path: str) -> None:
        earlier = self._earlier(path, position)
        if not earlier or not (reason := self._reason(position, earlier[-1][0])):
            return
        added, removed = self._lines(n, path)
        for _, tried_in in reversed(earlier):
            tried, replaced = self._lines(tried_in, path)
            is_reversed = min(_share(tried, removed), _share(replaced, added)) >= SHARE_UNDONE
            if is_reversed and self._add(n, path, tried_in, reason):
                return

    def _add(self, n: int, path: str, tried_in: int, reason: str) -> bool:
        tried = " ".join(self._lines(tried_in, path)[0])
        is_redoing = any(undoing.n == tried_in for undoing in self._facts.undoings)
        if is_redoing or len(tried) < FEWEST_CHARACTERS or _PROBE.search(tried):
            return False
        self._facts.undoings.append(
            Undoing(n, self._facts.turn, path, tried_in, clipped(tried, TRIED_CHARACTERS), reason)
        )
        return True

    def _earlier(self, path: str, position: int) -> list[tuple[int, int]]:
        return [edit for edit in self._by_path.get(path, ()) if edit[0] < position][-EDITS_TRIED:]

    def _lines(self, n: int, path: str) -> tuple[list[str], list[str]]:
        """Return what a call added to the file, and what it removed."""
        edits = [edit for edit in edits_of(self._db, n) if edit.path == path]
        return [line for edit in edits for line in edit.added], [line for edit in edits for line in edit.removed]

    def _reason(self, position: int, after: int) -> str:
        """Return what was said of taking something back, within this turn and since the file's last edit."""
        reasons = []
        for text, kind in self._db.execute(_SAID_BEFORE, (self._s, position, after)).fetchall():
            said = sentences(str(text)) if _speaks_of_taking_back(str(text)) else []
            at = next((at for at, sentence in enumerate(said) if _TAKES_BACK.search(sentence)), None)
            if at is not None:
                reasons.append(" ".join(said[max(0, at - 1) : at + 2]))
            if kind != "assistant":
                break
        reason = max(reasons, key=len, default="")
        if len(reason.split()) < _FEWEST_REASON_WORDS or any(map(_PROBE.search, reasons)):
            return ""
        return clipped(reason, REASON_CHARACTERS)


def _speaks_of_taking_back(text: str) -> bool:
    # The pattern is tried at each word, which costs far more than looking for its parts.
    lowered = text.lower()
    return any(sign in lowered for sign in _SIGNS_OF_TAKING_BACK) and _TAKES_BACK.search(text) is not None


def _share(lines: list[str], among: list[str]) -> float:
    """Return how much of the lines is among the others. Of no lines, all is."""
    others = set(among)
    return sum(line in others for line in lines) / len(lines) if lines else 1.0
