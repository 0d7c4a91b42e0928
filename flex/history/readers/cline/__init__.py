"""Cline's sessions, and the task folders that its editor extension wrote before it shared those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flex.history.readers.cline import sessions, tasks
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import after_their_originals
from flex.history.readers.records import Record
from flex.history.readers.storage.snapshots import read_snapshot


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    entries = sessions.entries(path) if path.endswith(sessions.ENDING) else tasks.entries(path)
    return with_speakers("cline", read_snapshot(path, cursor, entries))


def originals_first(paths: Sequence[str]) -> list[str]:
    originals = {}
    known = set(paths)
    for path in paths:
        if path.endswith(sessions.ENDING) and (original := sessions.original_of(path)) in known:
            originals[path] = [original]
    return after_their_originals(paths, originals)
