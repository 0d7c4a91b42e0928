"""The two tests by which a note may give way to another. Both go by the letter, and neither by what a text means."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from functools import lru_cache

MOST_PLACES = 100
"""A text that has the note inside this many other words is not searched further, and both are kept."""

_STOPS = ".!?,;:…。！？，；：、．｡।॥؟،؛۔։።"
_WIDE_PUNCTUATION = "。！？，；：、｡（）「」『』【】《》"
_OPENING = "([{\"'“‘«„¿¡"
_CLOSING = ")]}\"'”’»“"
_BEFORE_SPACE = "".join(mark for mark in _STOPS + _CLOSING if mark not in _WIDE_PUNCTUATION)
_CJK = r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_SPACE_IN_CJK = re.compile(f" (?={_CJK})|(?<={_CJK}) ")

# `ls -r` is not `ls -R`, nor `%m` `%M`. And "Maße" is not "Masse", though both are "MASSE".
_CODE = re.compile(r"`[^`]+`|(?<![\w-])-[A-Za-z]+|[%\\][A-Za-z]|ß")
# Paths, identifiers and units, such as `src/Cart.py`, `max_Age` and "10 Mb".
_NAME = re.compile(r"(?<![\w./])(?=[\w.]*[/_])[\w./]*\w|(?<=\d)[A-Za-z]{1,3}\b|(?<=\d )[kmgtKMGT]i?[A-Za-z]\b")


@lru_cache(maxsize=4)
def key(text: str) -> str:
    """Return what a text has in common with all of its repeats."""
    return _SPACE_IN_CJK.sub("", _folded(text))


def is_repeat(old: str, new: str) -> bool:
    """Tell whether the texts differ only in case, spacing and final punctuation, outside code."""
    return key(old) == key(new) and _keeps_code(old, new) and _keeps_code(new, old)


def contains(longer: str, note: str) -> bool:
    """Tell whether the text holds the note whole, from the start of a word to the end of one."""
    if is_repeat(note, longer):
        return True
    text, part = _folded(longer), _folded(note)
    at = -1
    for _ in range(MOST_PLACES):
        at = text.find(part, at + 1)
        if at < 0:
            break
        if _starts_word(text, at) and _ends_word(text, at + len(part)):
            return _keeps_code(note, longer) and not _adds_sharp_s(note, longer)
    return False


# One text is compared with every note.
@lru_cache(maxsize=4)
def _folded(text: str) -> str:
    return _without_stop(" ".join(unicodedata.normalize("NFC", text.casefold()).split()))


def _without_stop(text: str) -> str:
    bare = text.rstrip(_STOPS)
    # The dots of `git add .` and `go test ./...` end no sentence. French puts a space before its other marks.
    if not bare or bare.endswith(("/", "\\", "$")):
        return text
    if bare.endswith(" ") and text[len(bare)] == ".":
        return text
    return bare.rstrip()


def _starts_word(text: str, at: int) -> bool:
    before = text[:at].rstrip(_OPENING)
    return not before or before[-1] in f" {_WIDE_PUNCTUATION}"


def _ends_word(text: str, at: int) -> bool:
    """Tell whether a word ends here. A mark ends one only before a space: "20" is not in "20.11", nor "C" in "C++"."""
    after = text[at:].lstrip(_BEFORE_SPACE)
    return not after or after[0] in f" {_WIDE_PUNCTUATION}"


def _keeps_code(old: str, new: str) -> bool:
    """Tell whether the new text spells and indents the old one's code as it does."""
    old, new = unicodedata.normalize("NFC", old), unicodedata.normalize("NFC", new)
    old_indents, new_indents = _indents(old), _indents(new)
    if len(old_indents) == len(new_indents) and old_indents != new_indents:
        return False
    # Whoever writes in one case throughout says nothing by it.
    if old.isupper() or new.isupper():
        return True
    patterns = [_CODE] if old.islower() or new.islower() else [_CODE, _NAME]
    return all(set(pattern.findall(old)) <= set(pattern.findall(new)) for pattern in patterns)


def _adds_sharp_s(note: str, longer: str) -> bool:
    """Tell whether the note is in the text only once "ß" is read as "ss"."""
    if "ß" not in longer or note.isupper():
        return False
    return _folded(note.replace("ß", "\0")) not in _folded(longer.replace("ß", "\0"))


def _indents(text: str) -> list[str]:
    lines = textwrap.dedent(text.replace("\r\n", "\n")).split("\n")
    return [line[: len(line) - len(line.lstrip())] for line in lines if line.strip()]
