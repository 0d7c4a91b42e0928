"""Notices writes to files that a host keeps open, such as Codex's transcripts and every host's database log.

macOS sends the event only when the file is closed, and Windows when it pleases. So there the service looks at the
newest files on each of its turns. An old one that is taken up again joins them at the next full check.
"""

import os
import sys
from collections.abc import Callable, Iterable

EVENTS_MISS_THEM = sys.platform != "linux"
MOST_FILES = 32

States = dict[str, os.stat_result]


class OpenFiles:
    def __init__(self, look: Callable[[Iterable[str] | None], States]) -> None:
        """`look` gives the states of those source files, or of all for None."""
        self._look = look
        self._newest: States = {}

    def remember(self, among: Iterable[str] | None) -> None:
        """Take note of files that are about to be read."""
        if EVENTS_MISS_THEM:
            known = self._look(among) if among is None else self._newest | self._look(among)
            paths = sorted(known, key=lambda path: known[path].st_mtime_ns)[-MOST_FILES:]
            self._newest = {path: known[path] for path in paths}

    def changed(self) -> set[str]:
        """Return those that were written since they were last looked at."""
        if not self._newest:
            return set()
        before, self._newest = self._newest, self._look(self._newest)
        return {path for path, now in self._newest.items() if path not in before or _differ(now, before[path])}


def _differ(one: os.stat_result, other: os.stat_result) -> bool:
    return (one.st_size, one.st_mtime_ns) != (other.st_size, other.st_mtime_ns)
