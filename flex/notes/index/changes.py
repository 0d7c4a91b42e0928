"""Which notes folders differ from what the cell has read."""

from __future__ import annotations

import marshal
import os
import zlib

from flex.base.errors import FlexError
from flex.cell import projects, store
from flex.notes.files import folder
from flex.notes.places import Places

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell


class Folders(dict[str, str]):
    """Notes folders, each with its scope. Given to a refresh as `only`, they are all that it reads."""


def signature(files: dict[str, folder.State]) -> str:
    # Version 2 gives equal values equal bytes, whichever objects they share.
    return f"{len(files)}:{zlib.crc32(marshal.dumps(files, 2))}"


def known_folders(home: Home, db: apsw.Connection) -> Folders:
    """Return the folders that were read before, and those that can be seen from here."""
    known = Folders()
    for path, scope in db.execute("SELECT path, scope FROM _raw_folders"):
        known[os.fsdecode(path)] = scope
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        return known
    known.update(Places(home, cwd).folders())
    return known


def is_read(db: apsw.Connection, path: str, files: dict[str, folder.State]) -> bool:
    read = db.execute("SELECT signature FROM _raw_folders WHERE path = ?", (os.fsencode(path),)).get
    return bool(read == signature(files))


def differences(db: apsw.Connection, path: str, files: dict[str, folder.State]) -> list[str]:
    """Return the names of the files that are gone, then of those that are new or changed, newest first."""
    select = "SELECT name, state FROM _raw_notes JOIN _raw_folders USING (f) WHERE path = ?"
    rows = db.execute(select, (os.fsencode(path),))
    read = {os.fsdecode(name): state for name, state in rows}
    changed = [name for name, state in files.items() if read.get(name) != str(state)]
    changed.sort(key=lambda name: -files[name][1])
    gone = read.keys() - files.keys()
    return [*gone, *changed]


def scan(path: str) -> dict[str, folder.State]:
    """List a folder's notes. One that cannot be listed counts as empty, so that it holds up no other."""
    try:
        return folder.scan(path)
    except OSError:
        return {}


def count_unread(db: apsw.Connection, folders: Folders) -> int:
    count = 0
    for path in folders:
        files = scan(path)
        if not is_read(db, path, files):
            count += len(differences(db, path, files))
    return count


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    return count_unread(db, known_folders(home, db))


def watched(home: Home, cell: Cell) -> dict[str, bool]:
    try:
        db = store.open_reader(cell.path)
        try:
            return {path: True for path, scope in known_folders(home, db).items() if scope != "session"}
        finally:
            db.close()
    except (FlexError, *store.STORAGE_ERRORS):
        return {}


def follows(cell: Cell, path: str) -> bool:
    own = os.path.join(os.path.dirname(os.path.dirname(cell.path)), "notes")
    in_a_project = f"{os.sep}.flex{os.sep}notes{os.sep}" in path + os.sep
    inside = in_a_project or projects.is_within(path, [own])
    return inside and path.endswith((*folder.SUFFIXES, os.sep + "notes"))
