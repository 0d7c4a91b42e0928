"""Prepares text for FTS5's own tokenizer, the same way for the index and for queries.

Removing a row from the index needs exactly the text that it was given, so a change here is a format change.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

INDEX_CHUNK = "INSERT INTO chunks_fts (rowid, content) VALUES (?, ?)"
UNINDEX_CHUNK = "INSERT INTO chunks_fts (chunks_fts, rowid, content) VALUES ('delete', ?, ?)"
INDEX_CALL = "INSERT INTO content_fts (rowid, call, content) VALUES (?, ?, ?)"
UNINDEX_CALL = "INSERT INTO content_fts (content_fts, rowid, call, content) VALUES ('delete', ?, ?, ?)"

LONGEST_IDENTIFIER = 60

# Scripts written without spaces, and Korean, whose particles stick to their nouns.
UNSPACED = (
    "\u2e80-\u2fdf\u3005-\u3007\u3040-\u30ff\u3100-\u31ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)

# In a copy with one sign for each kind of character a hump starts with a literal, which `re` finds twice as fast.
_KINDS = bytes.maketrans(
    b"BCDEFGHIJKLMNOPQRSTUVWXYZbcdefghijklmnopqrstuvwxyz123456789", b"A" * 25 + b"a" * 25 + b"0" * 9
)
_HUMP = re.compile(rb"A(?:(?<=[a0]A)|(?<=AA)aa)")
_ASCII = bytes(range(128))
_PART = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+s?(?![a-z])[0-9]*|[0-9]+")
_SPACE_FOR_PUNCTUATION = bytes(code if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_WINDOW = 1 << 20


def indexed(text: str) -> str:
    """Return what the index is given for `text`. The parts of identifiers go last, so word positions stay true."""
    parts = identifier_parts(text)
    return f"{spaced(text)}\n{parts}" if parts else spaced(text)


def spaced(text: str) -> str:
    """Make each Chinese, Japanese or Korean character a word, so that a phrase finds any run of them."""
    if text.isascii() or not any(_may_change(text[at : at + _WINDOW]) for at in range(0, len(text), _WINDOW)):
        return text
    import unicodedata

    normal = unicodedata.normalize("NFKC", text)
    # Compiling the pattern takes half a Python start, which Greek or Russian text can be spared.
    if not any("\u2e80" <= each <= "\ufaff" or each >= "\U00020000" for each in set(normal)):
        return normal
    return re.sub(f"[{UNSPACED}]+", lambda run: f" {' '.join(run[0])} ", normal)


def _may_change(text: str) -> bool:
    """Return whether `spaced` may change a text. It changes nothing below U+0300, and no arrow or box drawing."""
    # Most such texts are nearly all ASCII, which is dropped faster than it is searched.
    rest = text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")
    # Named by what stays, since `re` compiles a class one character at a time, and these are few.
    return bool(re.search("[^\0-\u02ff\u2000-\u2e7f\ufe00-\ufeff\ufff0-\U0001ffff\U00040000-\U0010ffff]", rest))


def identifier_parts(text: str) -> str:
    """Return each distinct camelCase word of `text`, taken apart."""
    found: dict[bytes, None] = {}
    start = 0
    while start < len(text):
        end = text.find(" ", start + _WINDOW, start + 2 * _WINDOW)
        if end < 0:
            end = start + 2 * _WINDOW
        window = text[start:end].encode("ascii", "replace")
        # A word may begin in the window before.
        previous = text[start - 1 : start].encode("ascii", "replace")
        if _HUMP.search((previous + window).translate(_KINDS), len(previous)):
            words: Iterable[bytes] = window.translate(_SPACE_FOR_PUNCTUATION).split()
            for is_plain in (bytes.islower, bytes.istitle, bytes.isdigit, bytes.isupper):
                words = filterfalse(is_plain, words)
            found.update(dict.fromkeys(words))
        start = end
    short = [word for word in found if len(word) <= LONGEST_IDENTIFIER]
    return "\n".join(filter(None, map(_split_again, short)))


@lru_cache(maxsize=16_384)
def _split_again(word: bytes) -> str:
    """Split an identifier, which most likely was in an earlier text too."""
    return split_identifier(word.decode())


def split_identifier(word: str) -> str:
    """`parseHTTPHeader` gives `parse HTTP Header`; a plain word or a random id gives nothing."""
    if len(word) > LONGEST_IDENTIFIER:
        return ""
    parts = _PART.findall(word)
    random_looking = len(parts) > 3 and len(word) < 3 * len(parts)
    return "" if len(parts) < 2 or random_looking else " ".join(parts)
