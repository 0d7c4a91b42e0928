"""The lines that a stored call took out of each file, and those that it put in."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import SequenceMatcher

import apsw

from flex.history.edits.changes import tool_changes
from flex.history.readers.storage.decoding import embedded_json

LONGEST_INPUT = 100_000
MOST_PAIRS = 40_000
"""Comparing lines takes time for each pair of them, so a larger change is not taken apart."""

_CALL = f"""SELECT input, target_file, cwd FROM _raw_messages JOIN _raw_tool_io USING (n)
    WHERE n = ? AND octet_length(input) < {LONGEST_INPUT}"""


@dataclass
class Edit:
    """One run of changed lines, without their indentation."""

    n: int
    path: str
    removed: list[str]
    added: list[str]


def edits_of(db: apsw.Connection, n: int) -> list[Edit]:
    tool_input, target, cwd = db.execute(_CALL, (n,)).get or ("", None, None)
    edits = []
    for change in tool_changes(embedded_json(tool_input), cwd):
        path = change.path or target
        if path and change.new is not None:
            edits += [Edit(n, path, *hunk) for hunk in _hunks(_lines(change.old), _lines(change.new))]
    return edits


def _hunks(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    if len(old) * len(new) > MOST_PAIRS:
        kept = set(old) & set(new)
        return [([line for line in old if line not in kept], [line for line in new if line not in kept])]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        (old[start:stop], new[new_start:new_stop]) for how, start, stop, new_start, new_stop in steps if how != "equal"
    ]


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line]
