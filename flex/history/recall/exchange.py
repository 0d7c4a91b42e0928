"""The turn around a recalled message, worded to stand by itself: what was asked, what came of it, and where."""

from __future__ import annotations

from functools import cached_property

import apsw

from flex.history.outcomes.summary import outcome_of
from flex.history.project import Said, rows_of
from flex.search.scorer.excerpt import opening
from flex.search.scorer.reversals import undoes_the_last, worded
from flex.search.scorer.terms import QueryTerms
from flex.text.prompts.commands import asks_for_work

ASKED_CHARACTERS = 110
ENDED_CHARACTERS = 110
LONGEST_GO_AHEAD = 140
LOOKED_BACK = 4
"""This many prompts are gone through for the one that a "yes, do that" agrees to."""

_OPENERS = f"""SELECT o.n, o.type, substr(c.content, 1, 3000) FROM _raw_messages m
    CROSS JOIN _raw_messages o ON o.s = m.s AND o.position <= m.position CROSS JOIN _raw_chunks c ON c.n = o.n
    WHERE m.n = ? AND +o.type IN ('user_prompt', 'command') ORDER BY o.position DESC LIMIT {LOOKED_BACK}"""
_NEXT_PROMPT = """SELECT o.n FROM _raw_messages m CROSS JOIN _raw_messages o ON o.s = m.s AND o.position > m.position
    WHERE m.n = ? AND +o.type = 'user_prompt' ORDER BY o.position LIMIT 2"""
_CHANGED = """SELECT max(f.n), f.name, f.path
    FROM _raw_messages m CROSS JOIN _raw_messages o ON o.s = m.s AND o.position > m.position
    CROSS JOIN _edges_file f ON f.n = o.n WHERE m.n = ? AND f.operation != 'read' AND o.success IS NOT 0
        AND o.position < (SELECT position FROM _raw_messages WHERE n = ?) GROUP BY f.path"""
_READ_DIFF = """SELECT 1
    FROM _raw_messages m CROSS JOIN _raw_messages o ON o.s = m.s AND o.position > m.position
    CROSS JOIN _raw_chunks c ON c.n = o.n WHERE m.n = ? AND +o.type = 'tool_call'
        AND o.position < (SELECT position FROM _raw_messages WHERE n = ?)
        AND (c.content GLOB '*git*diff*' OR c.content GLOB '*pr diff*') LIMIT 1"""
_TEXT = "SELECT substr(content, 1, 600) FROM _raw_chunks WHERE n = ?"
_BRANCH = "SELECT git_branch FROM _raw_messages WHERE n = ?"


class Exchange:
    """A message that may be recalled, and the turn that holds it. Each fact is read when first needed, and once."""

    def __init__(self, said: Said, named_files: list[str] | None = None) -> None:
        """`named_files` are those that the turn changed and is recalled for."""
        self.said = said
        self._named_files = named_files
        self._cell = said.where

    @cached_property
    def _requests(self) -> list[tuple[int, str]]:
        """The number and text of the turn's request and of a few before it, latest first."""
        openers = rows_of(self._cell.db, _OPENERS, self.said.n)
        return [(n, text) for n, kind, text in openers if kind != "command" or asks_for_work(text)]

    @property
    def opener(self) -> int | None:
        return self._requests[0][0] if self._requests else None

    @property
    def is_first(self) -> bool:
        """Whether it is its session's first turn."""
        return len(self._requests) == 1

    @cached_property
    def _last_reply(self) -> int | None:
        return self._cell.final_reply(self.opener or self.said.n)

    @cached_property
    def asked(self) -> str:
        """The request that the turn served. That of a go-ahead is the last one with a subject."""
        readable = [text for at, text in self._requests if not self._cell.is_hidden(at)]
        for text in readable:
            if len(text) > LONGEST_GO_AHEAD or QueryTerms(text).has_subject:
                return text
        return readable[0] if readable else ""

    @property
    def is_verdict(self) -> bool:
        """Whether the turn only judged or reported, as a review does, and changed no file."""
        return not self.changed

    @property
    def is_review(self) -> bool:
        """Whether it read a diff, so that what it says is about those changes."""
        return bool(rows_of(self._cell.db, _READ_DIFF, self.opener, self._last_reply))

    @cached_property
    def changed(self) -> list[tuple[str, str]]:
        """The name and the path of each file that the turn changed."""
        changes = rows_of(self._cell.db, _CHANGED, self.opener, self._last_reply)
        return [(name, path) for n, name, path in changes if not self._cell.is_hidden(n)]

    def before(self, *, is_brief: bool = False) -> str:
        """Return what stands before the message's own words."""
        asked = self.asked
        room = ASKED_CHARACTERS // 2 if is_brief else ASKED_CHARACTERS
        return f"Asked: {opening(asked, room)} | " if asked else ""

    def after(self) -> str:
        """Return how the turn ended, if the message is not its last word, what it did, and on which branch."""
        parts = []
        last = self._cell.final_reply(self.said.n)
        if last is not None and not self._cell.is_hidden(last):
            parts += [f"Ended: {opening(text, ENDED_CHARACTERS)}" for (text,) in rows_of(self._cell.db, _TEXT, last)]
        if self._named_files:
            parts.append(f"Changed: {opening(', '.join(dict.fromkeys(self._named_files)), ENDED_CHARACTERS)}")
        try:
            outcome = outcome_of(self._cell.db, self.said.session, self.opener) if self.opener else ""
        except apsw.Error:
            outcome = ""
        if outcome:
            parts.append(f"Outcome: {outcome}")
        return "".join([f" | {part}" for part in parts]) + ("" if " on " in outcome else self.branch())

    def branch(self) -> str:
        for (branch,) in rows_of(self._cell.db, _BRANCH, self.said.n):
            if branch and branch != "HEAD":
                return f" | Branch: {opening(branch, 60)}"
        return ""

    def undoing(self) -> str:
        """Return the words for one of the next two prompts, if it has the work undone without naming it."""
        for prompt in self._cell.read([n for (n,) in rows_of(self._cell.db, _NEXT_PROMPT, self.said.n)]):
            if undoes_the_last(prompt.text):
                return worded(prompt.time, prompt.id, prompt.text)
        return ""
