"""Writes a text into a note's file so that it is read back exactly, whatever git and editors do to the file.

Most texts stand there as they are. Otherwise the front matter says `escaped: true`, and each character that would not
survive is a Markdown character reference, such as `&#13;`.
"""

from __future__ import annotations

import re

ESCAPED = "escaped: true"
FINAL_NEWLINE = "final_newline: true"
"""For what `echo` and a here-document give, which would else all be escaped."""

_FRAGILE = r"\A\s|\s\Z|[\x00-\x08\x0b-\x1f\x7f]|^(?=<{7}|>{7}|\|{7}|={7}$)."
_NEEDS_ESCAPING = re.compile(_FRAGILE, re.MULTILINE)
_TO_ESCAPE = re.compile(rf"{_FRAGILE}|&(?=#[0-9]+;)", re.MULTILINE)
_REFERENCE = re.compile(r"&#([0-9]{1,5});")
_SURROGATES = range(0xD800, 0xE000)


def to_file(text: str) -> tuple[list[str], str]:
    """Return the lines to add to the front matter, and the body."""
    flags = []
    if text.endswith("\n"):
        flags.append(FINAL_NEWLINE)
        text = text[:-1]
    # In a code block merge markers pass for a quotation, unless the file says that its own are escaped.
    if _NEEDS_ESCAPING.search(text) or "```" in text:
        flags.append(ESCAPED)
        text = _TO_ESCAPE.sub(lambda found: f"&#{ord(found[0])};", text)
    return flags, text


def from_file(front: list[str], body: str) -> str:
    """Return the text that a body stands for, given the lines of its front matter."""
    if ESCAPED in front:
        body = _REFERENCE.sub(_character, body)
    if body and FINAL_NEWLINE in front:
        body += "\n"
    return body


def _character(reference: re.Match[str]) -> str:
    code = int(reference[1])
    return reference[0] if code in _SURROGATES else chr(code)
