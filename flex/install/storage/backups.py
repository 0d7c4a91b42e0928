"""Earlier versions of users' files. They may hold secrets, so they live in flex's folder, and only while needed."""

import os

from flex.base.home import Home
from flex.install.formats.document import digest
from flex.install.storage import disk


class Backups:
    """Backups are named by their digest. What is added stays in memory until `save`, so planning writes nothing."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.path("backups", "installer")
        self._pending: dict[str, bytes] = {}
        self._kept: dict[str, bytes] = {}

    def add(self, content: bytes) -> str:
        name = digest(content)
        self._pending[name] = content
        return name

    def keep(self, path: str, content: bytes) -> str:
        """Keep a copy for the user, which flex never clears away. Return where it will be."""
        visible_name = os.path.basename(path).lstrip(".")
        name = f"{digest(content)[:8]}-{visible_name}"
        self._kept[name] = content
        return self._home.path("backups", "kept", name)

    def get(self, name: str) -> bytes | None:
        """Return the backup, or None if it is gone or damaged."""
        content = self._pending.get(name)
        if content is None:
            content = disk.read(os.path.join(self._folder, name))
        return content if content is not None and digest(content) == name else None

    def save(self) -> None:
        for folder, contents in (("installer", self._pending), ("kept", self._kept)):
            for name, content in contents.items():
                path = os.path.join(self._home.make("backups", folder), name)
                if disk.read(path) != content:
                    disk.write(path, content)

    def clear_all_but(self, needed: set[str]) -> None:
        for name in os.listdir(self._folder) if os.path.isdir(self._folder) else ():
            if name not in needed:
                disk.remove(os.path.join(self._folder, name))
