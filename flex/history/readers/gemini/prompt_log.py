"""Gemini CLI's `logs.json`, where its terminal notes each prompt that is typed. A headless run notes none."""

from __future__ import annotations

import functools
import os

from flex.history.readers.messages.calls import digest
from flex.history.readers.storage.documents import text_of
from flex.history.readers.values import decoded, objects, text


def was_typed(project: str, session_id: str, prompt: str) -> bool | None:
    """Return whether the log knows the session or the prompt, or None if the project's folder has no log."""
    path = os.path.join(project, "logs.json")
    try:
        status = os.stat(path)
        logged = _logged(path, status.st_size, status.st_mtime_ns)
    except OSError:
        return None
    if not logged:
        return None
    return session_id in logged or digest(prompt) in logged


@functools.lru_cache(maxsize=4)
def _logged(path: str, _size: int, _mtime_ns: int) -> frozenset[str]:
    """Return the sessions' ids and the prompts' digests."""
    logged: set[str] = set()
    for entry in objects(decoded(text_of(path))):
        logged.update((text(entry, "sessionId"), digest(text(entry, "message").strip())))
    return frozenset(logged)
