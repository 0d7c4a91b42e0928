"""Brings the cell up to date with the note files. It never writes to them."""

from __future__ import annotations

import json
import os
import time

from flex.cell import chunks
from flex.notes.files import markdown
from flex.notes.files.folder import State, id_of
from flex.notes.files.note import LISTS, Note
from flex.notes.index import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    import apsw

    from flex.cell.refresh import Refreshed, Run

    Write = Callable[[Callable[[apsw.Connection], None]], None]
    """Runs a function in one transaction."""

BATCH = 500
_REPLACED = """UPDATE _raw_notes AS old SET replaced = (
        SELECT min(new.created) FROM _edges_notes e JOIN _raw_notes new USING (r)
        WHERE relation = 'replaces' AND target = old.id AND new.f = old.f AND new.session IS old.session
        AND (new.n NOT NULL OR new.fields ->> 'forgotten' NOT NULL) AND NOT EXISTS (
            -- Of two notes that name each other, the older is the one replaced.
            SELECT 1 FROM _edges_notes back WHERE (back.relation, back.target, back.r) = ('replaces', new.id, old.r)
            AND (old.created, old.id) >= (new.created, new.id)))
    WHERE f = ? AND (replaced NOT NULL OR id IN (SELECT target FROM _edges_notes WHERE relation = 'replaces'))"""


def read(run: Run) -> Refreshed:
    from flex.cell.refresh import Refreshed

    def write(work: Callable[[apsw.Connection], None]) -> None:
        with run.commit():
            work(run.db)

    added = left = 0
    for path, scope in changes.known_folders(run.home, run.db).items():
        files = changes.scan(path)
        if not changes.is_read(run.db, path, files) or not os.path.isdir(path):
            names = changes.differences(run.db, path, files)
            left += read_folder(write, path, scope, files, names, run.deadline)
            added += len(files.keys() & names)
    return Refreshed(added - min(added, left), complete=not left)


def read_folder(
    write: Write, path: str, scope: str, files: dict[str, State], names: list[str], deadline: float | None
) -> int:
    """Reads those of the files that are named. Gives how many were left for lack of time."""
    for start in range(0, len(names) or 1, BATCH):
        if start and deadline is not None and time.monotonic() > deadline:
            return len(names) - start
        batch = {name: _load(path, name) if name in files else None for name in names[start : start + BATCH]}
        signature = changes.signature(files) if start + BATCH >= len(names) else None
        write(lambda db: _store(db, path, scope, files, batch, signature))  # noqa: B023
    return 0


def without_secrets(text: str) -> str:
    """Return a note's text as it may be stored. One without secrets is unchanged, even if it holds a NUL."""
    clean = chunks.clean(text)
    return text if clean == text.replace("\0", "\ufffd") else clean


def cleaned(note: Note) -> Note:
    """The note without secrets, in any field."""
    note.text = without_secrets(note.text)
    for name in ("domain", "source", "origin", "agent"):
        setattr(note, name, getattr(note, name) and chunks.clean(getattr(note, name)))
    for name in LISTS:
        if name in ("tags", "paths", "shared_with"):
            setattr(note, name, list(map(chunks.clean, getattr(note, name))))
    return note


def _load(path: str, name: str) -> Note:
    note = cleaned(markdown.read(os.path.join(path, name), id_of(name)))
    note.other = []
    return note


def _store(
    db: apsw.Connection,
    path: str,
    scope: str,
    files: dict[str, State],
    batch: dict[str, Note | None],
    signature: str | None,
) -> None:
    db.pragma("secure_delete", True)
    f = db.execute(
        """INSERT INTO _raw_folders (path, scope, shown, signature) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (path) DO UPDATE SET signature = ?4 RETURNING f""",
        (os.fsencode(path), scope, os.fsencode(path).decode(errors="replace"), signature),
    ).get
    for name, note in batch.items():
        where = "id = ? AND f = ? AND name = ?"
        r, n = db.execute(f"SELECT r, n FROM _raw_notes WHERE {where}", (id_of(name), f, os.fsencode(name))).get or (
            0,
            0,
        )
        db.execute("DELETE FROM _raw_notes WHERE r = ?1; DELETE FROM _edges_notes WHERE r = ?1", (r, r))
        # A checkout touches files that it does not change. Their vectors stay.
        if n and not (note and db.execute("SELECT content = ? FROM _raw_chunks WHERE n = ?", (note.text, n)).get):
            chunks.remove(db, [n])
            db.execute("DELETE FROM _enrich_pinned WHERE n = ?", (n,))
            n = None
        if note:
            _insert(db, f, name, files[name], note, n or None)
    db.execute(_REPLACED, (f,))
    if signature and not os.path.isdir(path):
        db.execute("DELETE FROM _raw_folders WHERE f = ?", (f,))


def _insert(db: apsw.Connection, f: int, name: str, state: State, note: Note, n: int | None) -> None:
    timestamp = int(note.updated or note.created or 0)
    if n:
        db.execute("UPDATE _raw_chunks SET timestamp = ? WHERE n = ?", (timestamp, n))
    elif note.text:
        n = chunks.add(db, note.id, note.text, timestamp, cleaned=True)
    times = (note.created, note.expires, note.archived)
    rest = (note.session or None, note.domain or None, note.problem or None, json.dumps(note.stated()))
    r = db.execute(
        """INSERT INTO _raw_notes (f, name, state, id, n, created, expires, archived, session, domain, problem, fields)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING r""",
        (f, os.fsencode(name), str(state), note.id, n, *times, *rest),
    ).get
    edges = {"tag": note.tags, "replaces": note.replaces, "conflicts": note.conflicts}
    db.executemany(
        "INSERT OR IGNORE INTO _edges_notes VALUES (?, ?, ?)",
        [(relation, target, r) for relation, targets in edges.items() for target in targets],
    )
