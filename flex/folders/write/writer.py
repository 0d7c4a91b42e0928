"""Writes a folder's files into its cell. The caller holds the write lock and a transaction."""

from __future__ import annotations

import hashlib
import os
from bisect import bisect_right
from typing import TYPE_CHECKING

from flex.cell import chunks
from flex.folders.walk.changes import PROFILE_VERSION, UNREADABLE, storable
from flex.folders.write.links import Linker, key_of
from flex.text.redact import redact

if TYPE_CHECKING:
    import apsw

    from flex.folders.parse.records import Document
    from flex.folders.walk.listing import Stamp
    from flex.folders.write.prepare import Prepared

HASH_DIGITS = 12
"""How much of its text's hash ends a chunk's id."""
_FILE = """INSERT INTO _raw_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'current', ?, ?, ?, ?, ?, ?)"""


class Writer:
    def __init__(self, db: apsw.Connection, root: str) -> None:
        self.added = 0
        self._db = db
        self._root = root
        self._linker = Linker(db)
        self.relink = self._linker.relink

    def hashes(self) -> dict[str, str]:
        """Return the hash of each stored file that would give the same rows if it were read again."""
        return dict(self._db.execute("SELECT source_id, content_hash FROM _raw_files WHERE profile_version NOT NULL"))

    def outdate(self) -> None:
        """Have every file read again, whether or not it has changed."""
        self._db.execute("UPDATE _raw_files SET profile_version = NULL, file_uuid = NULL")
        self._db.execute("UPDATE _sync_entries SET size = -1 WHERE size IS NOT NULL")
        self._db.execute("DELETE FROM _sync_files")

    def remove(self, path: str) -> None:
        self._drop(path)
        self._linker.remove_names(path)
        self._db.execute("DELETE FROM _sync_entries WHERE path = ?", (path,))
        self._record_error(path, None)
        if path.endswith("/"):
            self._set_state(path, "current")

    def skip(self, path: str, reason: str, stamp: Stamp | None = None) -> None:
        """Record that an entry is left out. What cannot be read keeps its last good version."""
        self._record_entry(path, stamp, reason)
        if reason.startswith(UNREADABLE):
            self._set_state(path, "stale")
        else:
            self._drop(path)
            if not path.endswith("/"):
                self._linker.set_names(path, ())

    def store(self, path: str, stamp: Stamp, prepared: Prepared) -> None:
        if prepared.reason:
            self.skip(path, prepared.reason, stamp)
            return
        self._record_entry(path, stamp, None)
        if prepared.document:
            self._replace(path, stamp, prepared.content_hash, prepared.document)
            return
        _, mtime_ns, _ = stamp
        touched = "UPDATE _raw_files SET mtime_ns = ?, source_state = 'current' WHERE source_id = ? RETURNING f"
        f = self._db.execute(touched, (mtime_ns, path)).get
        dated = "UPDATE _raw_chunks SET timestamp = ? WHERE n IN (SELECT n FROM _raw_pieces WHERE f = ?)"
        self._db.execute(dated, (mtime_ns // 10**9, f))

    def _record_entry(self, path: str, stamp: Stamp | None, reason: str | None) -> None:
        entry = (path, *(stamp or (None, None, None)), reason)
        self._db.execute("INSERT OR REPLACE INTO _sync_entries VALUES (?, ?, ?, ?, ?)", entry)
        if reason and reason.startswith(UNREADABLE):
            self._record_error(path, reason.removeprefix(UNREADABLE))
        else:
            self._record_error(path, None)

    def _record_error(self, path: str, error: str | None) -> None:
        """Set or clear a file's error, where `flex health` looks for it."""
        name = os.path.join(os.fsencode(self._root), path.encode())
        if error:
            self._db.execute("INSERT OR REPLACE INTO _sync_files (path, error) VALUES (?, ?)", (name, error))
        else:
            self._db.execute("DELETE FROM _sync_files WHERE path = ?", (name,))

    def _set_state(self, path: str, state: str) -> None:
        """Mark a file, or all the files in a folder, as `current` or `stale`."""
        last = path + "\U0010ffff" if path.endswith("/") else path
        self._db.execute("UPDATE _raw_files SET source_state = ? WHERE source_id BETWEEN ? AND ?", (state, path, last))

    def _drop(self, path: str) -> None:
        _, _, held = self._clear(path)
        chunks.remove(self._db, held.values())

    def _clear(self, path: str) -> tuple[int | None, str | None, dict[str, int]]:
        """Remove all of a file but its text. Return its number, its uuid, and its chunks' numbers by their ids."""
        db = self._db
        f, uuid = db.execute("SELECT f, file_uuid FROM _raw_files WHERE source_id = ?", (path,)).get or (None, None)
        if f is None:
            return None, None, {}
        held = dict(db.execute("SELECT id, n FROM _raw_pieces JOIN _raw_chunks USING (n) WHERE f = ?", (f,)))
        db.execute("DELETE FROM _raw_calls WHERE n IN (SELECT n FROM _raw_pieces WHERE f = ?)", (f,))
        for table in ("_raw_pieces", "_raw_imports", "_raw_links", "_raw_fields", "_raw_files"):
            db.execute(f"DELETE FROM {table} WHERE f = ?", (f,))
        return f, uuid, held

    def _replace(self, path: str, stamp: Stamp, content_hash: str, document: Document) -> None:
        db = self._db
        f, uuid, held = self._clear(path)
        size, mtime_ns, _ = stamp
        tags, aliases = _field_values(document, "tag"), _field_values(document, "alias")
        absolute = os.path.join(storable(self._root), *path.split("/"))
        place = (f, path, absolute, path.rpartition("/")[0])
        content = (document.title, document.kind, document.language, content_hash, size, mtime_ns, len(document.pieces))
        labels = (",".join(tags) or None, ",".join(aliases) or None, document.created, uuid)
        # RETURNING would open a savepoint, at which the full-text index writes out all that it has gathered.
        db.execute(_FILE, (*place, *content, document.problem, PROFILE_VERSION, *labels))
        f = db.last_insert_rowid()
        hashes = [hashlib.sha256(piece.text.encode()).hexdigest() for piece in document.pieces]
        numbers = self._store_chunks(path, document, hashes, held, mtime_ns // 10**9)
        self._store_pieces(f, document, hashes, numbers)
        calls = [(numbers[caller or 0], name, receiver, line) for name, receiver, line, caller in document.calls]
        db.executemany("INSERT INTO _raw_calls VALUES (?, ?, ?, ?)", calls)
        imports = [(f, position, *each) for position, each in enumerate(document.imports)]
        db.executemany("INSERT INTO _raw_imports VALUES (?, ?, ?, ?, ?, ?)", imports)
        self._linker.set_names(path, aliases)
        if document.kind == "markdown" and numbers:
            self._store_fields_and_links(f, path, document, numbers)

    def _store_pieces(self, f: int, document: Document, hashes: list[str], numbers: list[int]) -> None:
        rows = []
        depths: list[int] = []
        for position, piece in enumerate(document.pieces):
            parent, depth = None, 1
            if piece.parent is not None:
                parent, depth = numbers[piece.parent], depths[piece.parent] + 1
            depths.append(depth)
            tree = (numbers[position], f, position, parent, depth)
            section = (piece.kind, piece.title, piece.type, piece.start_line, piece.end_line, hashes[position])
            names: tuple[str | None, ...] = (None, None, None)
            if symbol := piece.definition:
                names = (symbol.qualified, " ".join(symbol.bases) or None, symbol.self_name)
            rows.append((*tree, *section, *names))
        self._db.executemany("INSERT INTO _raw_pieces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _store_chunks(
        self, path: str, document: Document, hashes: list[str], held: dict[str, int], time: int
    ) -> list[int]:
        """Return each piece's chunk. One whose text is unchanged keeps its vector, even if it has moved in the file."""
        ids = [f"{path}:{position}:{digest[:HASH_DIGITS]}" for position, digest in enumerate(hashes)]
        in_place = {each: held.pop(each) for each in ids if each in held}
        moved: dict[str, list[int]] = {}
        for old, n in held.items():
            moved.setdefault(old[-HASH_DIGITS:], []).append(n)
        numbers: list[int] = []
        for chunk_id, piece in zip(ids, document.pieces, strict=True):
            n = in_place.get(chunk_id, 0)
            if not n and (spare := moved.get(chunk_id[-HASH_DIGITS:])):
                n = spare.pop()
            if n:
                self._db.execute("UPDATE _raw_chunks SET id = ?, timestamp = ? WHERE n = ?", (chunk_id, time, n))
            else:
                n = chunks.add(self._db, chunk_id, piece.text, time, cleaned=True)
                self.added += 1
            numbers.append(n)
        chunks.remove(self._db, [n for spare in moved.values() for n in spare])
        return numbers

    def _store_fields_and_links(self, f: int | None, path: str, note: Document, numbers: list[int]) -> None:
        starts = [piece.start_line for piece in note.pieces]

        def chunk_at(line: int) -> int:
            return numbers[max(0, bisect_right(starts, line) - 1)]

        # A value that YAML's escapes or line folding hid from the pass over the file is whole here.
        header = [(f, None, key, redact(value), position) for key, value, position in note.front_matter]
        inline = dict.fromkeys((f, chunk_at(line), key, value, None) for key, value, line in note.fields)
        self._db.executemany("INSERT INTO _raw_fields VALUES (?, ?, ?, ?, ?)", [*header, *inline])
        links = [
            (f, position, chunk_at(link.line), *link, key_of(link.target or path))
            for position, link in enumerate(note.links)
        ]
        self._db.executemany("INSERT INTO _raw_links VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", links)
        self._linker.keys.update(link[-1] for link in links)


def _field_values(document: Document, key: str) -> list[str]:
    return list(dict.fromkeys(field.value for field in document.fields if field.key == key))
