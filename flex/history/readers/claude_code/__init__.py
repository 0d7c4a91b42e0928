"""Claude Code's transcripts: `projects/<folder>/<session>.jsonl`, and its sub-agents' beside or below it."""

from __future__ import annotations

from collections.abc import Iterator

from flex.history.readers.claude_code.forks import originals_first
from flex.history.readers.claude_code.parser import TranscriptParser
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.records import Record
from flex.history.readers.storage.jsonl import read_jsonl

__all__ = ["originals_first", "read"]


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("claude-code", read_jsonl(path, cursor, TranscriptParser))
