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


def signature(files: dict[str, folder.State]) -> str:
    # Version 2 gives equal values equal bytes, whichever objects they share.
    return f"{len(files)}:{zlib.crc32(marshal.dumps(files, 2))}"


def known_folders(home: Home, db: apsw.Connection) -> dict[str, str]:
    """With their scopes: those that were read before, and those that can be seen from here."""
    known = {os.fsdecode(path): scope for path, scope in db.execute("SELECT path, scope FROM _raw_folders")}
    try:
        return known | Places(home, os.getcwd()).folders()
    except FileNotFoundError:
        return known


def is_read(db: apsw.Connection, path: str, files: dict[str, folder.State]) -> bool:
    read = db.execute("SELECT signature FROM _raw_folders WHERE path = ?", (os.fsencode(path),)).get
    return bool(read == signature(files))


def differences(db: apsw.Connection, path: str, files: dict[str, folder.State]) -> list[str]:
    """The names of the files that are gone, then of those that are new or changed, newest first."""
    select = "SELECT name, state FROM _raw_notes JOIN _raw_folders USING (f) WHERE path = ?"
    read = {os.fsdecode(name): state for name, state in db.execute(select, (os.fsencode(path),))}
    changed = [name for name, state in files.items() if read.get(name) != str(state)]
    return [*(read.keys() - files.keys()), *sorted(changed, key=lambda name: -files[name][1])]


def scan(path: str) -> dict[str, folder.State]:
    """A folder that cannot be listed counts as empty, so that it holds up no other."""
    try:
        return folder.scan(path)
    except OSError:
        return {}


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    scanned = {path: scan(path) for path in known_folders(home, db)}
    return sum(len(differences(db, path, files)) for path, files in scanned.items() if not is_read(db, path, files))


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
    inside = f"{os.sep}.flex{os.sep}notes{os.sep}" in path + os.sep or projects.is_within(path, [own])
    return inside and path.endswith((*folder.SUFFIXES, os.sep + "notes"))
