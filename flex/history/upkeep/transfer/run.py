"""The steps of `flex export` and `flex import`. A damaged cell is repaired on the way."""

from collections.abc import Callable

from flex.cell.cell import Cell
from flex.cell.damage.recovery import Recovery
from flex.cell.exclusions import excluded_projects
from flex.cell.leftovers import workspace
from flex.history.upkeep.transfer import export, importing
from flex.history.upkeep.transfer.incoming import open_incoming
from flex.history.upkeep.transfer.merge import Merged


def export_cell(
    recovery: Recovery, cell: Cell, path: str, passphrase: str | None, *, overwrite: bool, with_excluded: bool
) -> tuple[Cell, export.Exported]:
    """Read what is new, unless the data folder is read-only, and write the cell to a file."""
    home = recovery.home

    def write(cell: Cell) -> export.Exported:
        return export.export(home, cell, path, passphrase, overwrite=overwrite, with_excluded=with_excluded)

    if export.is_read_only(home):
        return cell, write(cell)
    cell = recovery.catch_up(cell)
    exported, _ = recovery.despite_damage(cell, write)
    return cell, exported


def import_file(recovery: Recovery, path: str, name: str | None, passphrase: Callable[[], str]) -> tuple[Cell, Merged]:
    """Merge a file into the named cell, or the one that the file names. `passphrase` is called if it is encrypted."""
    home = recovery.home
    # Settings that cannot be read stop the import before it has made a cell.
    excluded_projects(home)
    with workspace(home) as folder, open_incoming(path, folder, passphrase) as incoming:
        target = importing.destination(home, incoming, name)
        recovery.despite_damage(target, lambda _: importing.take_tombstones(home, incoming))
        # An export knows its sessions' ids and projects best. Of getflex's, a transcript says more.
        if incoming.from_getflex:
            recovery.catch_up(target)
        merged, _ = recovery.despite_damage(target, lambda cell: importing.merge_into(home, cell, incoming))
    return target, merged
