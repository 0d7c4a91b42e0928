"""Prepares text for FTS5's own tokenizer, the same way for the index and for queries.

Removing a row from the index needs exactly the text that it was given, so a change here is a format change.
"""

from __future__ import annotations

import re
from functools import lru_cache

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
_ALPHANUMERIC = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_OTHERS = bytes(range(256)).translate(None, _ALPHANUMERIC)
_KINDS = bytes.maketrans(_ALPHANUMERIC + _OTHERS, b"A" * 26 + b"a" * 26 + b"0" * 10 + b" " * len(_OTHERS))
_HUMP = re.compile(rb"A(?:(?<=[a0]A)|(?<=AA)aa)")
_MIXED_CASE = re.compile(rb"A(?:(?<=[a0]A)|(?<!AA)(?:[A0]++|a++0++)a)[^ ]*+")
"""From a capital to the end of its word, in `parseHeader`, `HTTPHeader` and `Base64url` but not in `Header`."""
_ASCII = bytes(range(128))
_PART = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+s?(?![a-z])[0-9]*|[0-9]+")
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
        kinds = window.translate(_KINDS)
        if _HUMP.search(previous.translate(_KINDS) + kinds, len(previous)):
            for tail in _MIXED_CASE.finditer(kinds):
                word_start = kinds.rfind(b" ", 0, tail.start()) + 1
                found[window[word_start : tail.end()]] = None
        start = end
    short = [word for word in found if len(word) <= LONGEST_IDENTIFIER]
    return "\n".join(filter(None, map(_split_again, short)))


@lru_cache(maxsize=16_384)
def _split_again(word: bytes) -> str:
    """Split an identifier, which most likely was in an earlier text too."""
    if word.istitle() or word.isupper():
        return ""
    return split_identifier(word.decode())


def split_identifier(word: str) -> str:
    """`parseHTTPHeader` gives `parse HTTP Header`; a plain word or a random id gives nothing."""
    if len(word) > LONGEST_IDENTIFIER:
        return ""
    parts = _PART.findall(word)
    random_looking = len(parts) > 3 and len(word) < 3 * len(parts)
    return "" if len(parts) < 2 or random_looking else " ".join(parts)
