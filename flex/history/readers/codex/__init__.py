"""Codex's rollouts, one thread to a file, in their three generations: bare items, wrapped records and paginated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flex.history.readers.codex.parser import RolloutParser
from flex.history.readers.codex.shapes import ENTRIES
from flex.history.readers.codex.threads import id_in_name, parent_of
from flex.history.readers.messages.speakers import with_speakers
from flex.history.readers.ordering import after_their_originals
from flex.history.readers.records import Record
from flex.history.readers.storage.jsonl import entries, read_jsonl


def read(path: str, cursor: bytes | None) -> Iterator[Record]:
    return with_speakers("codex", read_jsonl(path, cursor, RolloutParser))


def originals_first(paths: Sequence[str]) -> list[str]:
    if len(paths) < 2:
        return list(paths)
    files: dict[str, list[str]] = {}
    sources: dict[str, set[str]] = {}
    for path in paths:
        # A fork that replays its parent also repeats the first line of each of its ancestors.
        lineage = []
        for entry in entries(path, ENTRIES):
            if entry.type != "session_meta" or not entry.payload:
                break
            lineage += [entry.payload.id, entry.payload.forked_from_id, parent_of(entry.payload)]
        thread = (lineage[0] if lineage else None) or id_in_name(path)
        files.setdefault(thread, []).append(path)
        sources[path] = {source for source in lineage if source and source != thread}
    originals: dict[str, list[str]] = {}
    for path, threads in sources.items():
        originals[path] = [file for thread in sorted(threads) for file in files.get(thread, ())]
    return after_their_originals(paths, originals)
