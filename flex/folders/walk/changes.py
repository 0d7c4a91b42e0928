"""How a folder differs from its cell. Every query asks, so this loads no parser."""

from __future__ import annotations

import os

from flex.base.errors import FlexError
from flex.base.system import privacy
from flex.cell import store
from flex.folders import file_uuids
from flex.folders.walk.listing import walk
from flex.folders.walk.names import folder_reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.folders.walk.listing import Stamp

PROFILE_VERSION = 2
"""Raise it when files would be read differently, and every cell reads its files again."""
PROFILE_KEY = "folder:profile"
DISK_KEY = "folder:disk"
UNREADABLE = "unreadable: "


class Difference:
    """The files that have changed, are newly skipped or are gone. Paths are as the cell spells them."""

    def __init__(
        self, home: Home, cell: Cell, db: apsw.Connection, *, deadline: float | None = None, retry_failed: bool = False
    ) -> None:
        (root,) = cell.roots
        exclude = cell.options.get("exclude", ())
        try:
            found = walk(root, exclude, deadline=deadline, avoid=os.path.realpath(home.data))
            status = os.stat(root)
        except OSError as error:
            privacy.check_agent_may_read(home, root)
            raise _vanished(cell, f"cannot be read ({error.strerror})", privacy.hint_for(error)) from error
        self.disk = f"{status.st_dev} {status.st_ino}"
        self.complete = found.complete
        self.on_disk: dict[str, str] = {}
        """The names that are not UTF-8."""
        skipped = found.skipped | {path: UNREADABLE + why for path, why in found.unreadable.items()}
        files = found.files
        if not "".join((*files, *skipped)).isascii():
            self.on_disk = {spelt: path for path in (*files, *skipped) if (spelt := storable(path)) != path}
            files = {storable(path): stamp for path, stamp in files.items()}
            skipped = {storable(path): reason for path, reason in skipped.items()}

        known, unreadable = _known_entries(db)
        if found.complete and known and not files:
            _refuse_mount_point(cell, db, self.disk, [*skipped, *found.folders[1:]])
        self.profile = f"{PROFILE_VERSION} {is_vault(cell)} {storable(root)}"
        self.is_outdated = store.get_meta(db, PROFILE_KEY) != self.profile
        again = unreadable if retry_failed else set()
        self.changed: dict[str, Stamp] = {
            path: stamp for path, stamp in files.items() if known.get(path) != stamp or path in again
        }
        if self.is_outdated:
            self.changed = files
        self.skipped = {path: reason for path, reason in skipped.items() if known.get(path) != reason}
        self.gone: list[str] = []
        if found.complete:
            closed_folders = tuple(storable(path) for path in found.unreadable if path.endswith("/"))
            unseen = known.keys() - files.keys() - skipped.keys()
            self.gone = sorted(path for path in unseen if not path.startswith(closed_folders))

    def __len__(self) -> int:
        return len(self.changed) + len(self.skipped) + len(self.gone)


def _known_entries(db: apsw.Connection) -> tuple[dict[str, object], set[str]]:
    """Return each path's stamp, or else the reason that it was skipped; and the paths that could not be read."""
    known: dict[str, object] = {}
    unreadable = set()
    select = "SELECT path, size, mtime_ns, ctime_ns, reason FROM _sync_entries"
    for path, size, mtime_ns, ctime_ns, reason in db.execute(select):
        known[path] = reason if size is None else (size, mtime_ns, ctime_ns)
        if reason and reason.startswith(UNREADABLE):
            unreadable.add(path)
    return known, unreadable


def storable(path: str) -> str:
    """Spell a path as the cell does: with an escape for each byte that is not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def is_vault(cell: Cell) -> bool:
    return bool(cell.options.get("obsidian"))


def files_behind(home: Home, cell: Cell, db: apsw.Connection) -> int:
    try:
        return len(Difference(home, cell, db)) or int(file_uuids.is_behind(home, cell, db))
    except FlexError:
        # The refresh says what is wrong.
        return 1


def watched(home: Home, cell: Cell) -> dict[str, bool]:
    return dict.fromkeys(cell.roots, True)


def follows(cell: Cell, path: str) -> bool:
    """Whether a change at this absolute path may matter to the cell."""
    root = os.path.join(cell.roots[0], "")
    if not path.startswith(root):
        return False
    folders = path.removeprefix(root).split(os.sep)[:-1]
    return not any(folder_reason(name) for name in folders)


def _refuse_mount_point(cell: Cell, db: apsw.Connection, disk: str, entries: list[str]) -> None:
    """Raise if the folder looks like the mount point of an unmounted disk: empty, or with the odd `.DS_Store`."""
    held = [path.partition("/")[0] for (path,) in db.execute("SELECT source_id FROM _raw_files")]
    if store.get_meta(db, DISK_KEY) != disk:
        if held and {path.partition("/")[0] for path in entries}.isdisjoint(held):
            raise _vanished(cell, "is empty, as if its disk were not mounted")
    elif len(held) > 1 and not entries:
        # A share that has lost its server can look like this too.
        raise _vanished(cell, f"is suddenly empty (if you emptied it, save a file there or `flex remove {cell.name}`)")


def _vanished(cell: Cell, how: str, hint: str | None = None) -> FlexError:
    return FlexError(
        f"{storable(cell.roots[0])} {how}; the cell keeps what it had",
        hint=hint
        or f"if it has moved, run `flex init --module filesystem --name {cell.name} --path DIR`;"
        f" `flex remove {cell.name}` deletes the cell",
    )
