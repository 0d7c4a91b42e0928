"""A call's edits, line by line."""

import difflib

from flex.history.edits.calls import call_changes
from flex.history.presets.transcript.model import Diff
from flex.text.patches import PATCH
from flex.text.shell import shell_line

CONTEXT = 3
MOST_PAIRS = 250_000
"""Matching takes time for each pair of an old and a new line. Past this many, a call shows its lines unmatched."""


def call_diffs(tool: str, arguments: object, cwd: str | None, file: str | None) -> list[Diff]:
    """Return a diff for each file. What a shell line does is only inferred, so it has none unless it is a patch."""
    line = shell_line(tool, arguments)
    if line and PATCH not in line:
        return []
    diffs: dict[str, Diff] = {}
    pairs = 0
    for change in call_changes(tool, arguments, cwd):
        path = change.path or file
        if path is None:
            continue
        diff = diffs.setdefault(path, Diff(path, change.operation, change.moved_to))
        if change.new is None:
            continue
        old, new = _lines(change.old), _lines(change.new)
        pairs += len(old) * len(new)
        if pairs > MOST_PAIRS:
            diff.hunks.append(_signed("-", old) + _signed("+", new))
        else:
            diff.hunks += _hunks(old, new)
    return list(diffs.values())


def _hunks(old: list[str], new: list[str]) -> list[list[tuple[str, str]]]:
    hunks = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        hunk = []
        for tag, old_start, old_stop, new_start, new_stop in group:
            if tag == "equal":
                hunk += _signed(" ", old[old_start:old_stop])
            else:
                hunk += _signed("-", old[old_start:old_stop]) + _signed("+", new[new_start:new_stop])
        hunks.append(hunk)
    return hunks


def _lines(text: str) -> list[str]:
    if not text:
        return []
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _signed(sign: str, lines: list[str]) -> list[tuple[str, str]]:
    return [(sign, line) for line in lines]
