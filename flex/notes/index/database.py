"""Opens the notes cell for one caller. Where it cannot be written, as in a sandbox, a copy in memory stands in."""

from __future__ import annotations

import time

import apsw

from flex.base.errors import FlexError
from flex.cell import registry, schema, store
from flex.cell.cell import Cell
from flex.notes import DESCRIPTION, NOTES, indexes_notes, placeholder_cell
from flex.notes.files import folder
from flex.notes.index import changes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.base.home import Home

SPARE_NAME = "flex_notes"
"""For a user who has given the usual name to another cell."""
WAIT_SECONDS = 10.0


def find_cell(home: Home) -> Cell | None:
    return next((cell for cell in registry.list_cells(home) if indexes_notes(cell)), None)


class Index:
    """The cell, caught up with the caller's folders within about `seconds`. Read it through `db`.

    The engine refreshes, migrates and repairs it as it does any cell. Each is imported only when it is needed, since
    the prompt hook comes through here.
    """

    def __init__(self, home: Home, folders: changes.Folders, seconds: float | None = None) -> None:
        self.home = home
        self.notices: list[str] = []
        self.on_disk = False
        """False if `db` is a copy in memory."""
        self._wait = WAIT_SECONDS if seconds is None else seconds / 2
        self._deadline = None if seconds is None else time.monotonic() + seconds
        cell = find_cell(home)
        if cell is None and folders:
            cell = _create_cell(home)
        self.cell = cell or placeholder_cell()
        self.db = self._open()
        try:
            self.catch_up(folders)
        except (store.DamagedError, *store.STORAGE_ERRORS):
            self.db.close(force=True)
            if not self._repair():
                self.cell = placeholder_cell()
            self.db = self._open()
            self.catch_up(folders)

    def catch_up(self, folders: changes.Folders) -> None:
        """Read the files in these folders that have changed."""
        behind = changes.Folders()
        for path, scope in folders.items():
            try:
                files = folder.scan(path)
            except OSError as error:
                self.notices.append(f"the notes in {path} cannot be read: {error.strerror}")
                files = {}
            if not changes.is_read(self.db, path, files):
                behind[path] = scope
        if not behind:
            return
        is_complete = self._refresh(behind) if self.on_disk else None
        if is_complete is None:
            is_complete = self._read_into_memory(behind)
        if not is_complete and (left := changes.count_unread(self.db, behind)):
            self.notices.append(f"{left:,} notes are not read yet; `flex notes reindex` catches up")

    def try_write(self, work: Callable[[apsw.Connection], None], *, wait: float | None = None) -> bool:
        """Do the work in one transaction on the cell's file. Return False if that cannot be written now."""
        if not self.on_disk:
            return False
        try:
            with store.writing(self.home, self.cell, self._wait if wait is None else wait) as db, db:
                work(db)
        except store.DamagedError as error:
            raise apsw.CorruptError(error.message) from error
        except (FlexError, OSError):
            return False
        return True

    def _open(self) -> apsw.Connection:
        self.on_disk = False
        if self.cell.uuid != NOTES:
            try:
                db = self._open_file()
            except FlexError:
                pass
            else:
                self.on_disk = True
                return db
        db = apsw.Connection(":memory:")
        schema.create(db, NOTES)
        return db

    def _open_file(self) -> apsw.Connection:
        try:
            return store.open_reader(self.cell.path)
        except store.DamagedError:
            self._repair()
        return store.open_reader(self.cell.path)

    def _refresh(self, folders: changes.Folders) -> bool | None:
        """Return whether all was read in time, or None if the cell's file cannot be written now."""
        from flex.cell.refresh import refresh

        while True:
            # A refresh without a limit would wait for ever behind another process.
            seconds = WAIT_SECONDS if self._deadline is None else max(0.0, self._deadline - time.monotonic())
            try:
                done = refresh(self.home, self.cell, seconds=seconds, only=folders)
            except store.DamagedError:
                raise
            except (FlexError, OSError):
                return None
            if not (done.complete or done.added):
                # Another process holds the cell.
                return None
            if done.complete or self._deadline is not None:
                return done.complete

    def _repair(self) -> bool:
        """Tell whether the cell was damaged and has been made anew."""
        from flex.cell.damage.repair import repair

        try:
            return repair(self.home, self.cell).problem is not None
        except (FlexError, OSError):
            return False

    def _read_into_memory(self, folders: changes.Folders) -> bool:
        """Tell whether all was read in time."""
        from flex.notes.index.reading import read_folders

        if self.on_disk:
            copy = apsw.Connection(":memory:")
            with copy.backup("main", self.db, "main") as backup:
                backup.step()
            self.db.close()
            self.db = copy
            self.on_disk = False
        return read_folders(self.db, lambda: self.db, folders, self._deadline).complete


def _create_cell(home: Home) -> Cell | None:
    """Return None if the data folder cannot be written."""
    others = registry.list_cells(home)
    name_is_taken = any(cell.name == NOTES and cell.kind != NOTES for cell in others)
    try:
        cell = registry.create_cell(home, SPARE_NAME if name_is_taken else NOTES, NOTES, NOTES)
        cell.description = DESCRIPTION
        # Whoever has turned vectors off everywhere wants no model downloaded for this cell either.
        cell.embed = not others or any(other.embed for other in others)
        registry.update_cell(home, cell)
    except (FlexError, OSError):
        return None
    return cell
