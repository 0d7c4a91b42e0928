"""The notes cell, caught up with some folders. Where it cannot be written, a copy in memory stands in for it."""

from __future__ import annotations

import os
import time

import apsw

from flex.base.errors import FlexError
from flex.cell import registry, schema, store
from flex.cell.cell import Cell
from flex.notes.files import folder
from flex.notes.index import changes
from flex.notes.index.ambient import DESCRIPTION, unborn_cell
from flex.notes.kind import NOTES, indexes_notes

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
    def __init__(self, home: Home, folders: dict[str, str], seconds: float | None = None) -> None:
        self.home = home
        self.notices: list[str] = []
        self._wait = WAIT_SECONDS if seconds is None else seconds / 2
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self.on_disk = False
        self.cell = find_cell(home) or (self._create() if folders else None) or unborn_cell()
        self.db = self._open()
        try:
            self.catch_up(folders)
        except store.STORAGE_ERRORS as error:
            self._start_over(damaged=isinstance(store.explain(error, self.cell.path), store.DamagedError))
            self.catch_up(folders)

    def catch_up(self, folders: dict[str, str]) -> None:
        for path, scope in folders.items():
            try:
                files = folder.scan(path)
            except OSError as error:
                self.notices.append(f"the notes in {path} cannot be read: {error.strerror}")
                files = {}
            if changes.is_read(self.db, path, files):
                continue
            from flex.notes.index.reading import read_folder

            names = changes.differences(self.db, path, files)
            if left := read_folder(self._write, path, scope, files, names, self._deadline):
                self.notices.append(f"{left:,} notes are not read yet; `flex notes reindex` catches up")

    def try_write(self, work: Callable[[apsw.Connection], None], *, wait: float | None = None) -> bool:
        """False if the cell's file cannot be written now."""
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

    def _write(self, work: Callable[[apsw.Connection], None]) -> None:
        def stamped(db: apsw.Connection) -> None:
            work(db)
            store.note_refresh(db)

        if self.try_write(stamped):
            return
        if self.on_disk:
            copy = apsw.Connection(":memory:")
            with copy.backup("main", self.db, "main") as backup:
                backup.step()
            self.db.close()
            self.db, self.on_disk = copy, False
        with self.db:
            work(self.db)

    def _create(self) -> Cell | None:
        others = registry.list_cells(self.home)
        try:
            name = SPARE_NAME if any(cell.name == NOTES and cell.kind != NOTES for cell in others) else NOTES
            cell = registry.create_cell(self.home, name, NOTES, NOTES)
            # Whoever has turned vectors off everywhere wants no model downloaded for this cell either.
            cell.description, cell.embed = DESCRIPTION, not others or any(other.embed for other in others)
            registry.update_cell(self.home, cell)
        except (FlexError, OSError):
            return None
        return cell

    def _open(self) -> apsw.Connection:
        if self.cell.uuid != NOTES:
            for last_try in (False, True):
                try:
                    db = store.open_reader(self.cell.path)
                    self.on_disk = True
                    return db
                except (store.DamagedError, store.OutdatedError):
                    if last_try or not self._empty_the_file():
                        break
                except FlexError:
                    break
        db = apsw.Connection(":memory:")
        schema.create(db, NOTES)
        self.on_disk = False
        return db

    def _start_over(self, *, damaged: bool) -> None:
        self.db.close(force=True)
        if not (damaged and self._empty_the_file()):
            self.cell = unborn_cell()
        self.db = self._open()

    def _empty_the_file(self) -> bool:
        """The cell holds nothing that the files do not, so a damaged one is simply made again."""
        try:
            with store.write_lock(self.home, self.cell, self._wait):
                store.remove_file(self.cell.path)
                store.create_file(self.cell.path, self.cell)
        except (FlexError, OSError):
            return False
        return os.path.exists(self.cell.path)
