"""A source file as one piece for each definition, and `(module)` pieces for the statements between them."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING

from flex.folders.parse.outline import Call, outline
from flex.folders.parse.passages import SECTION_CHARACTERS, passages
from flex.folders.parse.records import Document, Piece

if TYPE_CHECKING:
    from flex.folders.parse.outline import Definition

MODULE = "(module)"


def read_code(title: str, text: str, shown: str, language: str) -> Document:
    """Parse a source file. `shown` is `text` redacted, line for line; only `text` is sure to parse."""
    found = outline(text, language)
    lines = shown.split("\n")
    redacted_lines = set() if shown is text else _changed(text.split("\n"), lines)

    def is_shown(word: str, first: int, last: int) -> bool:
        if redacted_lines.isdisjoint(range(first, last + 1)):
            return True
        return any(word in line for line in lines[first - 1 : last])

    inside: dict[int | None, list[Definition]] = {}
    for each in found.definitions:
        inside.setdefault(each.parent, []).append(each)
    pieces: list[Piece] = []
    piece_of: dict[int | None, int | None] = {None: None}
    reached = 0
    for number, each in enumerate(found.definitions):
        if redacted_lines and not is_shown(each.name, each.start_line, each.end_line):
            piece_of[number] = piece_of[each.parent]
            continue
        if each.parent is None:
            pieces += _statements(lines, reached + 1, each.comment_line - 1)
            reached = max(reached, each.end_line)
        piece_of[number] = len(pieces)
        own, parent = _own_text(lines, each, inside.get(number)), piece_of[each.parent]
        pieces.append(Piece("definition", own, each.start_line, each.end_line, each.name, each.kind, parent, each))
    pieces += _statements(lines, reached + 1, len(lines))

    outermost = [number for number, piece in enumerate(pieces) if piece.parent is None]
    starts = [pieces[number].start_line for number in outermost]
    calls: dict[tuple[str, str, int], Call] = {}
    for name, receiver, line, caller in found.calls if pieces else ():
        if line in redacted_lines:
            first_name = receiver.partition(".")[0]
            if name not in lines[line - 1] or first_name not in shown:
                continue
        piece = piece_of[caller]
        if piece is None:
            piece = outermost[max(0, bisect_right(starts, line) - 1)]
        if (name, receiver, piece) not in calls:
            calls[name, receiver, piece] = Call(name, receiver, line, piece)
    imports = [each for each in found.imports if is_shown(each.module, each.line, each.line)]
    problem = "syntax errors" if found.has_errors else None
    return Document("code", language, title, pieces, problem, list(calls.values()), imports)


def _changed(before: list[str], after: list[str]) -> set[int]:
    """Return the numbers of the lines that redaction changed."""
    pairs = zip(before, after, strict=True)
    return {number for number, (old, new) in enumerate(pairs, 1) if old != new}


def _statements(lines: list[str], first: int, last: int) -> list[Piece]:
    return [Piece("module", *each, MODULE, "module") for each in passages(lines, first, last, SECTION_CHARACTERS)]


def _own_text(lines: list[str], definition: Definition, inside: list[Definition] | None) -> str:
    """Return a definition's text without the definitions in it, so that a search finds each line once."""
    if not inside:
        return "\n".join(lines[definition.comment_line - 1 : definition.end_line])
    kept = lines[definition.comment_line - 1 : definition.start_line]
    reached = definition.start_line
    gaps = [(each.comment_line, each.end_line) for each in inside]
    gaps.append((definition.end_line + 1, 0))
    for first, last in gaps:
        between = lines[reached : first - 1]
        if any(map(str.strip, between)):
            kept += between
        reached = max(reached, last)
    return "\n".join(kept).rstrip()
