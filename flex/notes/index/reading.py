"""Brings the cell up to date with the note files. It never writes to them."""

from __future__ import annotations

import json
import os
import time

from flex.cell import chunks
from flex.cell.refresh import Refreshed
from flex.notes.files import markdown
from flex.notes.files.cleaning import cleaned
from flex.notes.files.folder import State, id_of
from flex.notes.files.note import Note
from flex.notes.index import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    import apsw

    from flex.cell.refresh import Run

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
    folders = run.only if isinstance(run.only, changes.Folders) else changes.known_folders(run.home, run.db)
    return read_folders(run.db, run.commit, folders, run.deadline)


def read_folders(
    db: apsw.Connection,
    transaction: Callable[[], AbstractContextManager[object]],
    folders: changes.Folders,
    deadline: float | None,
) -> Refreshed:
    """Read the changed files, newest first. Each folder gets one batch even after the deadline."""
    added = 0
    complete = True
    for path, scope in folders.items():
        files = changes.scan(path)
        if changes.is_read(db, path, files) and os.path.isdir(path):
            continue
        names = changes.differences(db, path, files)
        # A folder without changed files still needs its signature stored.
        for start in range(0, len(names) or 1, BATCH):
            if start and deadline is not None and time.monotonic() > deadline:
                complete = False
                break
            batch_names = names[start : start + BATCH]
            batch = {name: _load(path, name) if name in files else None for name in batch_names}
            is_last = start + BATCH >= len(names)
            with transaction():
                _store(db, path, scope, files, batch, changes.signature(files) if is_last else None)
            added += len(files.keys() & batch.keys())
    return Refreshed(added, complete)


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
    """Replace the rows of the batch's files. None stands for a file that is gone."""
    db.pragma("secure_delete", True)
    f = db.execute(
        """INSERT INTO _raw_folders (path, scope, shown, signature) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (path) DO UPDATE SET signature = ?4 RETURNING f""",
        (os.fsencode(path), scope, os.fsencode(path).decode(errors="replace"), signature),
    ).get
    for name, note in batch.items():
        kept_chunk = _remove(db, f, name, note.text if note else None)
        if note:
            _insert(db, f, name, files[name], note, kept_chunk)
    db.execute(_REPLACED, (f,))
    if signature and not os.path.isdir(path):
        db.execute("DELETE FROM _raw_folders WHERE f = ?", (f,))


def _remove(db: apsw.Connection, f: int, name: str, new_text: str | None) -> int | None:
    """Delete a file's rows. If its text is unchanged, keep its chunk and return that number."""
    select = "SELECT r, n FROM _raw_notes WHERE id = ? AND f = ? AND name = ?"
    found = db.execute(select, (id_of(name), f, os.fsencode(name))).get
    if found is None:
        return None
    r, n = found
    db.execute("DELETE FROM _raw_notes WHERE r = :r; DELETE FROM _edges_notes WHERE r = :r", {"r": r})
    if n is None:
        return None
    # A checkout touches files that it does not change. Their vectors stay.
    if db.execute("SELECT content = ? FROM _raw_chunks WHERE n = ?", (new_text, n)).get:
        return int(n)
    chunks.remove(db, [n])
    db.execute("DELETE FROM _enrich_pinned WHERE n = ?", (n,))
    return None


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
