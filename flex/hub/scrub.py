"""What is taken out of a cell's rows on their way to a hub: secrets, and where things lie on this machine."""

import json
import os
from functools import lru_cache
from typing import Any

from flex.hub.copying import Row
from flex.text.local_paths import Paths
from flex.text.redact import redact, redact_value

PLAIN_TEXT = ("content", "output")
"""Columns whose text is stored as it came, even if it reads as JSON."""
VECTORS = ("embedding", "vector")
SHORT = 300


class Scrubber:
    """Cleans rows. Without `paths` only secrets go: a public text keeps the paths that its author wrote."""

    def __init__(self, paths: Paths | None) -> None:
        self.with_secrets = 0
        """How many stored values the scan changed."""
        self.changed_chunks: list[int] = []
        self._strip = paths.strip if paths else str
        # Most short values are types, paths and names that come again and again.
        self._cached = lru_cache(maxsize=1 << 16)(self._cleaned)

    def row(self, table: str, columns: list[str], row: Row) -> Row:
        cleaned = tuple(self.value(value, column) for column, value in zip(columns, row, strict=True))
        if table == "_raw_chunks" and cleaned[columns.index("content")] != row[columns.index("content")]:
            self.changed_chunks.append(row[columns.index("n")])
        return cleaned

    def value(self, value: Any, column: str) -> Any:
        if isinstance(value, bytes) and column not in VECTORS:
            return os.fsencode(self._strip(os.fsdecode(value)))
        if not isinstance(value, str):
            return value
        clean = self._cached if len(value) < SHORT else self._cleaned
        cleaned, had_secret = clean(value, column in PLAIN_TEXT)
        if had_secret:
            self.with_secrets += 1
        return cleaned

    def _cleaned(self, text: str, is_plain: bool) -> tuple[str, bool]:
        if not is_plain and text.startswith(("{", "[")):
            try:
                decoded = json.loads(text)
                safe = redact_value(decoded)
                stripped = self._strip_within(safe)
            except (ValueError, RecursionError):
                pass
            else:
                again = text if stripped == decoded else json.dumps(stripped, ensure_ascii=False, separators=(",", ":"))
                return again.encode(errors="replace").decode(), safe != decoded
        safe_text = redact(text)
        return self._strip(safe_text), safe_text != text

    def _strip_within(self, value: object) -> object:
        if isinstance(value, dict):
            return {self._strip(key): self._strip_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._strip_within(item) for item in value]
        return self._strip(value) if isinstance(value, str) else value
