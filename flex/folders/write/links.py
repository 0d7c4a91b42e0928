"""Finds the file that each link means, as Obsidian does: by its path, else by its name, else by an alias."""

from __future__ import annotations

import posixpath
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    import apsw


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().removesuffix(".md")


def key_of(path: str) -> str:
    return folded(path).rpartition("/")[2]


class Linker:
    def __init__(self, db: apsw.Connection) -> None:
        self.keys: set[str] = set()
        """Links with these may mean another file than they did."""
        self._db = db

    def name(self, path: str, aliases: Iterable[str]) -> None:
        names = {(key_of(path), ""), *((key_of(alias), folded(alias)) for alias in aliases)}
        held = set(self._db.execute("SELECT key, alias FROM _raw_names WHERE path = ?", (path,)))
        if held != names:
            if held:
                self.unname(path)
            self._db.executemany("INSERT INTO _raw_names VALUES (?, ?, ?)", [(path, *each) for each in names])
            self.keys.update(key for key, _ in names)

    def unname(self, path: str) -> None:
        dropped = self._db.execute("DELETE FROM _raw_names WHERE path = ? RETURNING key", (path,))
        self.keys.update(key for (key,) in dropped)

    def relink(self) -> None:
        select = """SELECT f, position, source_id, target, kind, to_path
            FROM _raw_links JOIN _raw_files USING (f) WHERE key = ?"""
        for key in self.keys:
            if links := self._db.execute(select, (key,)).fetchall():
                named = _Named(self._db.execute("SELECT path, alias FROM _raw_names WHERE key = ?", (key,)))
                changed = [
                    (now, f, position)
                    for f, position, source, target, kind, before in links
                    if (now := named.meant(str(source), str(target), str(kind))) != before
                ]
                self._db.executemany("UPDATE _raw_links SET to_path = ? WHERE f = ? AND position = ?", changed)
        self.keys.clear()


class _Named:
    """The files that answer to one name."""

    def __init__(self, rows: Iterable[tuple[str, str]]) -> None:
        self._paths: dict[str, list[str]] = {}
        self._aliases: dict[str, str] = {}
        for path, alias in sorted(rows, key=lambda row: (row[0].count("/"), not row[0].endswith(".md"), row[0])):
            if alias:
                self._aliases.setdefault(alias, path)
            else:
                self._paths.setdefault(folded(path), []).append(path)

    def meant(self, source: str, target: str, kind: str) -> str | None:
        if not target:
            return source
        wanted, folder = folded(target), folded(posixpath.dirname(source) + "/")
        beside = posixpath.normpath(folder + wanted).lstrip("/")
        rooted = wanted.lstrip("/")
        places = [beside, rooted] if kind == "markdown" or wanted.startswith(".") else [rooted, beside]
        found = next(
            (self._paths[place] for place in ([rooted] if wanted[:1] == "/" else places) if place in self._paths), None
        )
        if not found:
            ending = [path for path in self._paths if path.endswith(f"/{wanted}")]
            found = self._paths[min(ending, key=lambda path: not path.startswith(folder))] if ending else None
        if found:
            # Where case matters, two files may differ in nothing else.
            return min(found, key=lambda path: not path.removesuffix(".md").endswith(target.removesuffix(".md")))
        return self._aliases.get(wanted)
