"""One thing that is recalled, whatever it came from."""

from __future__ import annotations

import zlib


class Item:
    def __init__(self, id: str, host: str, kind: str, time: int | None, text: str, why: str, key: str) -> None:
        self.id = id
        self.host = host
        self.kind = kind
        self.time = time
        self.text = text
        """An excerpt, as stored."""
        self.why = why
        """Numbers only: it is logged, and the log must hold nothing that `flex forget` would have to find."""
        self.key = key
        """Equal for two messages that say the same."""


def key_of(text: str) -> str:
    return checksum(" ".join(text[:2000].lower().split()))


def checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
