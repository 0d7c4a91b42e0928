"""What is known of a Codex thread apart from its messages: its id, its origin and its name."""

from __future__ import annotations

import functools
import os
import re

import msgspec

from flex.history.readers.codex.shapes import Item
from flex.history.readers.messages.calls import string
from flex.history.readers.records import SessionKind
from flex.history.readers.storage.decoding import LineDecoder
from flex.history.readers.storage.documents import text_of
from flex.history.readers.storage.jsonl import entries
from flex.history.readers.values import decoded, field, objects, text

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


def is_approval_review(meta: Item) -> bool:
    """Return whether the thread only judges another's requests, for which it is sent that one's transcript."""
    roles = (field(meta.source, "subagent", "other"), field(meta.source, "subagent"), field(meta.source, "internal"))
    return "guardian" in roles or meta.thread_source == "guardian_review"


def launch_of(meta: Item) -> SessionKind:
    if is_sub_agent(meta) or is_approval_review(meta):
        return "subagent"
    if meta.source in ("exec", "mcp") or field(meta.source, "internal"):
        return "scripted"
    if meta.thread_source in ("automation", "memory_consolidation"):
        return "scripted"
    return "interactive"


def parent_of(meta: Item) -> str | None:
    agent = meta.source.get("subagent") if isinstance(meta.source, dict) else None
    spawn = agent.get("thread_spawn") if isinstance(agent, dict) else None
    return meta.parent_thread_id or string(spawn, "parent_thread_id")


def name_of(thread_id: str, rollout: str) -> str | None:
    index = _index_beside(rollout, "session_index.jsonl")
    return _names(*index).get(thread_id) if index else None


def imported_from(thread_id: str, rollout: str) -> str | None:
    """Return the other host's transcript that Codex made this thread from."""
    index = _index_beside(rollout, "external_agent_session_imports.json")
    return _imports(*index).get(thread_id) if index else None


def _index_beside(rollout: str, name: str) -> tuple[str, int, int] | None:
    """Return the path, size and time of an index, which Codex keeps beside the folders of rollouts."""
    folder = os.path.dirname(os.path.abspath(rollout))
    while os.path.basename(folder) not in ("sessions", "archived_sessions", ""):
        folder = os.path.dirname(folder)
    if not os.path.basename(folder):
        return None
    index = os.path.join(os.path.dirname(folder), name)
    try:
        status = os.stat(index)
    except OSError:
        return None
    return index, status.st_size, status.st_mtime_ns


@functools.lru_cache(maxsize=1)
def _imports(index: str, _size: int, _mtime_ns: int) -> dict[str, str]:
    try:
        records = objects(decoded(text_of(index)), "records")
    except OSError:
        return {}
    return {text(record, "imported_thread_id"): text(record, "source_path") for record in records}


@functools.lru_cache(maxsize=1)
def _names(index: str, _size: int, _mtime_ns: int) -> dict[str | None, str | None]:
    return {name.id: name.thread_name for name in entries(index, _NAMES)}
