"""Finds which of Claude Code's transcripts copy which. Most forks carry no mark, and file times say nothing."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, pairwise

import msgspec

from flex.history.readers.claude_code.shapes import HEADERS
from flex.history.readers.ordering import after_their_originals
from flex.history.readers.storage.decoding import seconds
from flex.history.readers.storage.jsonl import entries

HEAD_RECORDS = 200
TAIL_BYTES = 1 << 18


class _Head(msgspec.Struct):
    path: str
    first_uuid: str
    first_time: float
    forked_at: float
    """A fork notes its own first prompt before it writes the older messages that it copies. Else 0."""
    is_marked: bool
    starts_midway: bool
    """May copy only the later part of another, as the fork of a compacted session does."""


def originals_first(paths: Sequence[str]) -> list[str]:
    if len(paths) < 2:
        return list(paths)
    heads = [head for path in paths if (head := _head(path))]
    families, folders = defaultdict(list), defaultdict(list)
    for head in heads:
        families[head.first_uuid].append(head)
        folders[os.path.dirname(head.path)].append(head)
    originals: dict[str, list[str]] = defaultdict(list)
    for family in families.values():
        if len(family) > 1:
            # Of two that start alike, the original is the one that ends where they part, or else went on first.
            family.sort(key=lambda head: (head.is_marked, head.forked_at, _times(head.path), head.path))
            for original, copy in pairwise(family):
                originals[copy.path].append(original.path)
    ends: dict[str, float] = {}
    for copy in (head for head in heads if head.starts_midway):
        folder = os.path.dirname(copy.path)
        # A sub-agent that inherits its parent's messages lies two folders below it.
        parents_folder = os.path.dirname(os.path.dirname(folder))
        for other in folders[folder] + folders.get(parents_folder, []):
            if other.first_time < copy.first_time:
                if other.path not in ends:
                    ends[other.path] = max(_times(other.path, TAIL_BYTES), default=math.inf)
                if copy.first_time <= ends[other.path]:
                    originals[copy.path].append(other.path)
    return after_their_originals(paths, originals)


def _head(path: str) -> _Head | None:
    head = None
    noted = 0.0
    name = os.path.basename(path).removesuffix(".jsonl")
    for entry in islice(entries(path, HEADERS), HEAD_RECORDS):
        time = seconds(entry.timestamp) or 0.0
        if head is None and not entry.uuid:
            noted = noted or time
        elif head is None and entry.uuid:
            is_marked = bool(entry.forked_from) or entry.session_id not in (name, None)
            midway = bool(entry.parent_uuid or entry.forked_from) or entry.subtype == "compact_boundary"
            head = _Head(path, entry.uuid, time, 0.0, is_marked, midway)
        if head and entry.type in ("user", "assistant"):
            if noted > time:
                head.forked_at, head.starts_midway = noted, True
            break
    return head


def _times(path: str, last_bytes: int | None = None) -> list[float]:
    found = entries(path, HEADERS, last_bytes=last_bytes)
    return [time for entry in found if entry.type in ("user", "assistant") and (time := seconds(entry.timestamp))]
