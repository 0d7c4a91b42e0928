"""Picks the reader for a file."""

from __future__ import annotations

import unicodedata

from flex.base import limits
from flex.folders.parse.languages import GRAMMARS, MARKDOWN, language_of
from flex.folders.parse.passages import TEXT_CHARACTERS, passages
from flex.folders.parse.records import Document, Piece

LARGEST_PARSED = 4 << 20
MINIFIED_LINE = 5000


def read_document(path: str, text: str, shown: str, *, is_vault: bool = False) -> Document:
    """Parse a file. `text` is as `text_of` gives it, and `shown` is the same redacted, line for line."""
    try:
        return _parsed(path, text, shown, is_vault=is_vault)
    except limits.OverLimit as error:
        return read_text(path, shown, f"not parsed, since it {error}")


def _parsed(path: str, text: str, shown: str, *, is_vault: bool) -> Document:
    name = unicodedata.normalize("NFC", path.rpartition("/")[2])
    language = language_of(path, text)
    problem = None
    if language and len(text) > LARGEST_PARSED:
        problem = "too large to parse"
    elif language == MARKDOWN:
        from flex.folders.parse.markdown import read_note

        return read_note(name.rpartition(".")[0], shown, is_vault=is_vault)
    elif language in GRAMMARS:
        if language != "py" and _is_minified(text):
            problem = "minified"
        else:
            from flex.folders.parse.code import read_code

            return read_code(name, text, shown, language)
    return read_text(path, shown, problem)


def read_text(path: str, shown: str, problem: str | None = None) -> Document:
    """Cut a file into plain passages."""
    name, language = unicodedata.normalize("NFC", path.rpartition("/")[2]), language_of(path, shown)
    lines = shown.split("\n")
    pieces = [Piece("passage", *each) for each in passages(lines, 1, len(lines), TEXT_CHARACTERS)]
    return Document(MARKDOWN if language == MARKDOWN else "text", language, name, pieces, problem)


def _is_minified(text: str) -> bool:
    """Whether a long line has many definitions, each of which would hold it all. A long line of data is harmless."""
    long_lines = (line for line in text.split("\n") if len(line) > MINIFIED_LINE)
    return any(line.count("){") + line.count("=>") > 20 for line in long_lines)
