"""What is known of a Codex thread apart from its messages: its id, its parent and its name."""

from __future__ import annotations

import functools
import os
import re

import msgspec

from flex.history.readers.calls import string
from flex.history.readers.codex.shapes import Item
from flex.history.readers.decoding import LineDecoder
from flex.history.readers.jsonl import entries

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _Name(msgspec.Struct, gc=False):
    id: str | None = None
    thread_name: str | None = None


_NAMES = LineDecoder(_Name, lambda value: "thread_name" in value)


def id_in_name(path: str) -> str:
    name = os.path.basename(path)
    found = _UUID.search(name)
    return found[0] if found else name.removesuffix(".zst").removesuffix(".jsonl")


def is_sub_agent(meta: Item) -> bool:
    return bool(meta.parent_thread_id) or (isinstance(meta.source, dict) and "subagent" in meta.source)


def parent_of(meta: Item) -> str | None:
    agent = meta.source.get("subagent") if isinstance(meta.source, dict) else None
    spawn = agent.get("thread_spawn") if isinstance(agent, dict) else None
    return meta.parent_thread_id or string(spawn, "parent_thread_id")


def name_of(thread_id: str, rollout: str) -> str | None:
    """Return the thread's name. Names are kept in one index beside the folders of rollouts."""
    folder = os.path.dirname(os.path.abspath(rollout))
    while os.path.basename(folder) not in ("sessions", "archived_sessions", ""):
        folder = os.path.dirname(folder)
    if not os.path.basename(folder):
        return None
    index = os.path.join(os.path.dirname(folder), "session_index.jsonl")
    try:
        status = os.stat(index)
    except OSError:
        return None
    return _names(index, status.st_size, status.st_mtime_ns).get(thread_id)


@functools.lru_cache(maxsize=1)
def _names(index: str, _size: int, _mtime_ns: int) -> dict[str | None, str | None]:
    return {name.id: name.thread_name for name in entries(index, _NAMES)}
