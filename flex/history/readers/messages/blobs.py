"""Takes pictures, archives and ciphertext out of text: nobody searches for them, and they dwarf the words."""

from __future__ import annotations

import re

from flex.history.readers.records import Message, Record, Result

OMITTED = "[binary data omitted]"
MAX_DEPTH = 64
# Looking at one window in each stride costs next to nothing, and finds every run of a stride and a window.
STRIDE = 1024
WINDOW = 256
MIN_RUN = STRIDE + WINDOW
SHORTEST_BLOB = 24

_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/]{16,}+(?:(?:\\?/|%2[BbFf])[A-Za-z0-9+/]*+|(?!))*+={0,2}")
_CIPHERTEXT = re.compile(r"gAAAAA[\w-]{80,}+={0,2}", re.ASCII)
_WINDOW = re.compile(rf"[A-Za-z0-9+/]{{{WINDOW}}}")
_RUN = re.compile(r"[A-Za-z0-9+/]*+={0,2}")
_VARIETY = 30


def without_blobs(record: Record) -> Record:
    if type(record) is Result:
        record.output = drop_blobs(record.output)
    elif type(record) is Message:
        record.text = drop_blobs(record.text)
        if record.tool_input is not None:
            record.tool_input = drop_nested_blobs(record.tool_input)
    return record


def drop_blobs(text: str) -> str:
    if len(text) < SHORTEST_BLOB:
        return text
    if ";" in text and ";base64," in text:
        text = _DATA_URL.sub(f";base64,{OMITTED}", text)
    if text.startswith("gAAAAA") and _CIPHERTEXT.fullmatch(text):
        return OMITTED
    return _drop_runs(text) if len(text) >= MIN_RUN else text


def looks_encoded(window: str | bytes) -> bool:
    """Return whether the text looks like base64.

    Hex, gene sequences and one repeated letter share base64's alphabet but not its variety.
    """
    return len(set(window)) >= _VARIETY


def _drop_runs(text: str) -> str:
    pieces = []
    copied = seen = 0
    for at in range(0, len(text) - WINDOW + 1, STRIDE):
        if at < seen or not (window := _WINDOW.match(text, at)) or not looks_encoded(window[0]):
            continue
        start = at
        while start > seen:
            before = text[max(seen, start - STRIDE) : start]
            rest = len(before.rstrip(_ALPHABET))
            start -= len(before) - rest
            if rest:
                break
        run = _RUN.match(text, at)
        seen = run.end() if run else at
        if seen - start >= MIN_RUN:
            pieces += [text[copied:start], OMITTED]
            copied = seen
    return "".join([*pieces, text[copied:]]) if pieces else text


def drop_nested_blobs(value: object, depth: int = 0) -> object:
    """Drop the blobs from each string in decoded JSON. Depth is bounded, since whoever stores it recurses too."""
    if isinstance(value, str):
        return drop_blobs(value)
    if depth > MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, dict):
        if value.get("type") in ("base64", "image", "audio") and isinstance(value.get("data"), str):
            value["data"] = OMITTED
        return {name: drop_nested_blobs(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [drop_nested_blobs(item, depth + 1) for item in value]
    return value
