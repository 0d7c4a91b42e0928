"""Which passages of a cell get vectors, and what the model reads of each.

The model's time goes by the token, and a history grows without end. So there it is spent on what was asked and what was
concluded. All the rest is found by its words.
"""

from __future__ import annotations

import re

from flex.cell import vector_tables
from flex.text.passages import passages

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

NARRATION_CHARACTERS = 100
"""A longer reply between tool calls often tells a finding or a plan, and searches miss its vector."""
OPENING_PASSAGES, ENDING_PASSAGES = 6, 2
"""What lies between these is mostly a pasted log, or the details of a report."""

_NEXT = """(SELECT o.type FROM _raw_messages o
    WHERE o.s = m.s AND o.position >= m.position AND (o.position > m.position OR o.n > m.n)
    AND o.agent_id IS m.agent_id AND +o.type NOT IN ({}) ORDER BY o.position, o.n LIMIT 1)"""
_IS_NARRATION = f"""SELECT {_NEXT.format("'thinking'")} = 'tool_call'
    AND {_NEXT.format("'thinking', 'tool_call'")} = 'assistant' FROM _raw_messages m WHERE n = ?"""

_TECHNICAL = re.compile(r"[`{|]|/\w{1,40}/")
_LINK_TARGET = r"\]\([^()\s]{1,300}\)"
_HASH = r"\b(?=[a-f]{0,63}\d)[0-9a-f]{7,64}\b"
# Listed, because the vowel marks of many scripts are no word characters either. Apostrophes and clauses' ends stay.
_SIGN = r"""["#-&(-+\-/:->@\[-`{-~\u00b7\u00d7\u2010-\u2018\u201a-\u2bff\ufe0f\U0001f000-\U0001faff]|[.,?!](?!\s|$)"""
_NOISE = re.compile(f"{_LINK_TARGET}|{_HASH}|{_SIGN}")


class Selection:
    """Takes every passage, as it was written."""

    later_number_type = "<f4"
    """How the vectors after a chunk's first are stored."""

    def spans(self, n: int, content: str) -> list[tuple[int, int]]:
        """Return the start and stop of those passages of a chunk that get vectors."""
        return passages(content)

    def text(self, passage: str) -> str:
        """Return what the model reads of a passage."""
        return passage.strip()


class HistorySelection(Selection):
    """Leaves out thinking, narration and the middle of long messages."""

    later_number_type = "<f2"

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def spans(self, n: int, content: str) -> list[tuple[int, int]]:
        if self._is_aside(n, content):
            return []
        found = passages(content)
        del found[OPENING_PASSAGES:-ENDING_PASSAGES]
        return found

    def text(self, passage: str) -> str:
        """Return plain prose as it is, and text with code or paths without its signs, which are a token each."""
        if not _TECHNICAL.search(passage):
            return passage.strip()
        return " ".join(_NOISE.sub(" ", passage).split()) or passage.strip()

    def _is_aside(self, n: int, content: str) -> bool:
        """Tell whether a message is thinking, or a short remark before a tool call that a later reply follows up."""
        kind = self._db.execute("SELECT type FROM _raw_messages WHERE n = ?", (n,)).get
        if kind == "assistant" and len(content) <= NARRATION_CHARACTERS:
            return bool(self._db.execute(_IS_NARRATION, (n,)).get)
        return bool(kind == "thinking")


def selection_for(db: apsw.Connection) -> Selection:
    if vector_tables.has_messages(db):
        return HistorySelection(db)
    return Selection()
