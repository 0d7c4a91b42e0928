"""Kilo's sessions, which it keeps as OpenCode 1 does."""

from __future__ import annotations

from collections.abc import Iterator

from flex.history.readers import opencode
from flex.history.readers.records import Record


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return opencode.read(path, cursor, "kilo")


originals_first = opencode.originals_first
