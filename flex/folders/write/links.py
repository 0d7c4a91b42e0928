"""Finds the file that each link means, as Obsidian does: by its path, else by its name, else by an alias."""

from __future__ import annotations

import posixpath
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    import apsw


def folded(path: str) -> str:
    """Spell a path as links are compared: in one case and one Unicode form, and without `.md`."""
    return unicodedata.normalize("NFC", path).casefold().removesuffix(".md")


def key_of(path: str) -> str:
    """Return the folded file name, by which a link and its possible targets find each other."""
    return folded(path).rpartition("/")[2]


class Linker:
    """Keeps the names that files answer to, and points links at the right files after those change."""

    def __init__(self, db: apsw.Connection) -> None:
        self.keys: set[str] = set()
        """Links with these keys may mean another file than they did."""
        self._db = db

    def set_names(self, path: str, aliases: Iterable[str]) -> None:
        names = {(key_of(path), ""), *((key_of(alias), folded(alias)) for alias in aliases)}
        held = set(self._db.execute("SELECT key, alias FROM _raw_names WHERE path = ?", (path,)))
        if held != names:
            if held:
                self.remove_names(path)
            self._db.executemany("INSERT INTO _raw_names VALUES (?, ?, ?)", [(path, *each) for each in names])
            self.keys.update(key for key, _ in names)

    def remove_names(self, path: str) -> None:
        dropped = self._db.execute("DELETE FROM _raw_names WHERE path = ? RETURNING key", (path,))
        self.keys.update(key for (key,) in dropped)

    def relink(self) -> None:
        select = """SELECT f, position, source_id, target, kind, to_path
            FROM _raw_links JOIN _raw_files USING (f) WHERE key = ?"""
        for key in self.keys:
            links = self._db.execute(select, (key,)).fetchall()
            if not links:
                continue
            candidates = _Candidates(self._db.execute("SELECT path, alias FROM _raw_names WHERE key = ?", (key,)))
            changed = []
            for f, position, source, target, kind, before in links:
                now = candidates.resolve(str(source), str(target), str(kind))
                if now != before:
                    changed.append((now, f, position))
            self._db.executemany("UPDATE _raw_links SET to_path = ? WHERE f = ? AND position = ?", changed)
        self.keys.clear()


class _Candidates:
    """The files that answer to one name."""

    def __init__(self, rows: Iterable[tuple[str, str]]) -> None:
        self._paths: dict[str, list[str]] = {}
        self._aliases: dict[str, str] = {}
        for path, alias in sorted(rows, key=_shallow_notes_first):
            if alias:
                self._aliases.setdefault(alias, path)
            else:
                self._paths.setdefault(folded(path), []).append(path)

    def resolve(self, source: str, target: str, kind: str) -> str | None:
        """Return the file that a link in `source` means."""
        if not target:
            return source
        wanted = folded(target)
        paths = self._by_path(wanted, folded(posixpath.dirname(source) + "/"), kind)
        if not paths:
            return self._aliases.get(wanted)
        # Where case matters, two files may differ in nothing else.
        written = target.removesuffix(".md")
        return min(paths, key=lambda path: not path.removesuffix(".md").endswith(written))

    def _by_path(self, wanted: str, folder: str, kind: str) -> list[str]:
        beside = posixpath.normpath(folder + wanted).lstrip("/")
        from_root = wanted.lstrip("/")
        if wanted.startswith("/"):
            places = [from_root]
        elif kind == "markdown" or wanted.startswith("."):
            places = [beside, from_root]
        else:
            places = [from_root, beside]
        for place in places:
            if place in self._paths:
                return self._paths[place]
        endings = [path for path in self._paths if path.endswith(f"/{wanted}")]
        if not endings:
            return []
        return self._paths[min(endings, key=lambda path: not path.startswith(folder))]


def _shallow_notes_first(row: tuple[str, str]) -> tuple[int, bool, str]:
    path, _ = row
    return path.count("/"), not path.endswith(".md"), path
