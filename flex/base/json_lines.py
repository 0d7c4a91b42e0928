"""Private files of JSON lines. Hooks run side by side and may not wait for a lock, so they only ever append."""

from __future__ import annotations

import os

from flex.base import fast_json
from flex.base.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.base.home import Home


class Log:
    """One such file, named by its path inside the data folder.

    Past `most_bytes` it becomes `NAME.1`, in place of the one before, and a new file begins.
    """

    def __init__(self, home: Home, *parts: str, most_bytes: int | None = None) -> None:
        self.path = home.path(*parts)
        self._older = self.path + ".1"
        self._home = home
        self._folders = parts[:-1]
        self._most_bytes = most_bytes

    def append(self, entry: dict[str, Any]) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        try:
            descriptor = files.open_shared(self.path, flags)
        except FileNotFoundError:
            self._home.make(*self._folders)
            descriptor = files.open_shared(self.path, flags)
        try:
            # The line break comes first, so that a line which a full disk cut short spoils no other.
            os.write(descriptor, b"\n" + fast_json.spell(entry).encode())
            size = os.fstat(descriptor).st_size
        finally:
            os.close(descriptor)
        if self._most_bytes is not None and size > self._most_bytes:
            files.replace(self.path, self._older)

    def entries(self) -> list[dict[str, Any]]:
        """Return every entry that is whole, oldest first."""
        if self._most_bytes is None:
            return _entries_in(self.path)
        return _entries_in(self._older) + _entries_in(self.path)


def _entries_in(path: str) -> list[dict[str, Any]]:
    try:
        with open(path, "rb", opener=files.open_shared) as file:
            lines = file.read().split(b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [entry for line in lines if line and (entry := fast_json.parse_object(line))]
