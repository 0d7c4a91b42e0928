"""`flex export`: one cell as one file."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

import apsw

from flex.base import atomic
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import files
from flex.cell import leftovers, projects, store
from flex.cell.belonging import Projects
from flex.cell.cell import Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.leftovers import workspace
from flex.cell.rescan.run import rescan_copy
from flex.cell.transfer import archive
from flex.history.store import tombstones
from flex.history.upkeep.transfer.leaving_out import leave_out


@dataclass(frozen=True)
class Exported:
    messages: int
    sessions: int
    size_bytes: int
    excluded: int
    """Messages that were left out."""


def check_target(home: Home, path: str) -> None:
    if projects.is_within(os.path.realpath(path), [os.path.realpath(home.data)]):
        raise FlexError(f"{path} is inside flex's own folder; nothing was written", hint="name a file somewhere else")
    if os.path.exists(path) and not os.path.isfile(path):
        raise FlexError(f"{path} is not a regular file; nothing was written", hint="name the file to write")
    if not os.path.isdir(os.path.dirname(path)):
        raise FlexError(f"there is no folder {os.path.dirname(path)}", hint="create it, or name another place")


def is_read_only(home: Home) -> bool:
    """Return whether flex's folder cannot be written, as in an agent's sandbox, or on a disk that is failing."""
    return not os.access(home.data, os.W_OK)


def export(
    home: Home, cell: Cell, path: str, passphrase: str | None, *, overwrite: bool, with_excluded: bool = False
) -> Exported:
    """Write the cell to `path`. It should have been refreshed, which also finishes any forgetting."""
    excluded = Projects(home, []) if with_excluded else excluded_projects(home)
    with _folder_beside_target(home, cell, path, passphrase) if is_read_only(home) else workspace(home) as folder:
        snapshot = os.path.join(folder, "cell.db")
        store.make_private(snapshot)
        try:
            with closing(store.open_reader(cell.path)) as db:
                # Unlike a copy of its pages, this leaves the free ones behind.
                db.execute("VACUUM INTO ?", (snapshot,))
            # A read-only cell could not be refreshed.
            rescan_copy(snapshot, cell.kind)
            left_out = _leave_out(snapshot, excluded) if excluded else 0
            with closing(store.open_reader(snapshot)) as db:
                counts = "SELECT count(*), total(message_count) FROM _raw_sessions WHERE message_count"
                sessions, messages = db.execute(counts).get
        except store.STORAGE_ERRORS as error:
            raise store.explain(error, cell.path) from error
        pieces = archive.pack(snapshot, passphrase)
        _write(home, path, pieces, overwrite)
    return Exported(int(messages), sessions, os.path.getsize(path), left_out)


def _leave_out(snapshot: str, excluded: Projects) -> int:
    cleaned = f"{snapshot}.cleaned"
    store.make_private(cleaned)
    with closing(apsw.Connection(snapshot)) as db:
        db.pragma("temp_store", "memory")
        left_out = leave_out(db, excluded)
        db.execute("VACUUM INTO ?", (cleaned,))
    files.replace(cleaned, snapshot)
    return left_out


def _folder_beside_target(home: Home, cell: Cell, path: str, passphrase: str | None) -> AbstractContextManager[str]:
    """Return a private folder for the plain working copy, in the one place where the user has asked for plain text."""
    hint = f"run it where {home.data} can be written"
    if passphrase is not None:
        raise FlexError(
            "an encrypted export needs a plain working copy in flex's folder, which is read-only; nothing was written",
            hint=f"{hint}, or export without a passphrase",
        )
    with closing(store.open_reader(cell.path)) as db:
        if tombstones.unapplied(home, cell.module, db):
            raise FlexError("a `flex forget` has yet to finish in this cell; nothing was written", hint=hint)
    return tempfile.TemporaryDirectory(prefix=".flex-export-", dir=os.path.dirname(path))


def _write(home: Home, path: str, pieces: Iterable[bytes], overwrite: bool) -> None:
    """Write a file that gets its name only once it is whole, so that a kill leaves nothing that looks like a backup."""
    path = os.path.realpath(path)
    with leftovers.draft_beside(home, path) as draft, atomic.replacing(path, draft) as file:
        file.writelines(pieces)
        if not overwrite and os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
