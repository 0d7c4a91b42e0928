"""Which cells there are. Each cell also describes itself, so a lost registry is rebuilt from them."""

from __future__ import annotations

import json
import os

import apsw

from flex.base import modes, moves
from flex.base.errors import FlexError, UsageError, nearest
from flex.base.home import APPLICATION_ID, Home
from flex.base.locks import Lock
from flex.cell import kinds, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.registry_file import VERSION, read_cells

SCHEMA = "CREATE TABLE cells (uuid TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, settings TEXT NOT NULL)"
UUID_CHARACTERS = 36
RESERVED_NAMES = (HISTORY, "main", "temp", "all")


def list_cells(home: Home) -> list[Cell]:
    # The service and the Python API pass no entry point.
    modes.restore_if_open(home)
    cells = read_cells(home)
    if cells is None or _unlisted(home, cells) or not _is_settled(home):
        cells = _load(home)
        if cells and os.access(home.data, os.W_OK):
            try:
                with Lock(home, "registry"):
                    cells = _load(home)
                    _write(home, cells)
            except OSError:
                # A full disk or a sandbox must not stop a query. The next command tries again.
                pass
    return sorted(cells, key=lambda cell: cell.name)


def find_cell(home: Home, name: str) -> Cell:
    cells = list_cells(home)
    for cell in cells:
        if cell.name == name.replace("-", "_") or cell.name == name:
            return cell
    if name == HISTORY and cells:
        raise FlexError(
            "`history` is all history cells together, and this needs a single one",
            hint=f"name one of: {', '.join(cell.name for cell in cells)}",
        )
    raise no_such_cell(name, [cell.name for cell in cells])


def select_cells(home: Home, name: str | None) -> list[Cell]:
    """Return what `--cell` means to a command that can work on many: all cells, all of `history`, or one."""
    if name is None:
        return list_cells(home)
    if name == HISTORY:
        return [cell for cell in list_cells(home) if cell.in_history]
    return [find_cell(home, name)]


def select_histories(home: Home, name: str | None, command: str) -> list[Cell]:
    """Return what `--cell` means to a command that works on this machine's own sessions alone."""
    cells = select_cells(home, name or HISTORY)
    if not cells:
        raise no_such_cell(name, [])
    if not cells[0].in_history:
        raise FlexError(
            f"`flex {command}` works on your agents' history, and {cells[0].name} only mirrors another source",
            hint=f"`flex hub publish {cells[0].name}` shares it; `flex remove {cells[0].name}` deletes it",
        )
    return cells


def no_such_cell(name: str | None, names: list[str]) -> FlexError:
    if not names:
        return FlexError(
            "there is no cell yet",
            hint="`flex install` connects your agents and indexes their history; `flex init` builds a single cell",
        )
    return FlexError(f"there is no cell named {name!r}", hint=nearest(name or "", names, "cells"))


def check_name(name: str) -> None:
    if not (name.isascii() and name.replace("-", "_").isidentifier()) or name.lower() in RESERVED_NAMES:
        raise UsageError(
            f"{name!r} cannot name a cell",
            hint=f"use letters, digits, _ and -, starting with a letter; reserved: {', '.join(RESERVED_NAMES)}",
        )


def create_cell(home: Home, name: str, module: str, kind: str = HISTORY) -> Cell:
    """Return the cell of that name: a new, empty one unless it exists."""
    check_name(name)
    import uuid

    if kinds.find(kind).automatic and name == module.replace("-", "_"):
        _move_pulled_aside(home, name)
    with Lock(home, "registry"):
        cells = _load(home)
        cell = next((cell for cell in cells if cell.name == name), None)
        if cell is None:
            identity = str(uuid.uuid4())
            path = os.path.join(home.make("cells"), f"{identity}.db")
            cell = Cell(path=path, uuid=identity, name=name, module=module, kind=kind)
            store.create_file(cell.path, cell)
        elif cell.module != module:
            holds = f"was pulled from {cell.origin}" if cell.origin else f"already holds {cell.module}, not {module}"
            raise FlexError(
                f"the cell {name} {holds}; nothing was changed",
                hint="choose another name for this one",
            )
        _write(home, [*(other for other in cells if other.name != name), cell])
    return cell


def _move_pulled_aside(home: Home, name: str) -> None:
    """Rename a pulled cell that has the name of one which flex builds unasked."""
    cells = {cell.name.replace("-", "_"): cell for cell in list_cells(home)}
    if (pulled := cells.get(name)) and pulled.origin:
        pulled.name, number = f"{name}_hub", 1
        while pulled.name in cells:
            number += 1
            pulled.name = f"{name}_hub{number}"
        try:
            update_cell(home, pulled)
        except store.DamagedError:
            register(home, pulled)


def update_cell(home: Home, cell: Cell) -> None:
    """Store changed settings."""
    with store.writing(home, cell) as db, db:
        store.set_meta(db, store.CELL_KEY, cell.to_json())
    register(home, cell)


def register(home: Home, cell: Cell) -> None:
    with Lock(home, "registry"):
        _write(home, [*(other for other in _load(home) if other.uuid != cell.uuid), cell])


def unregister(home: Home, cell: Cell) -> None:
    """Take a cell off the list. Its file must be gone, or it would be found again."""
    with Lock(home, "registry"):
        _write(home, [other for other in _load(home) if other.uuid != cell.uuid])


def _load(home: Home) -> list[Cell]:
    """Return the listed cells, and those that the registry lacks. It may be lost or old, or a creation was killed."""
    cells = read_cells(home) or []
    for uuid in _unlisted(home, cells):
        cell = _describe(home.path("cells", f"{uuid}.db"), uuid)
        if any(other.name == cell.name for other in cells):
            cell.name += f"_{uuid[:8]}"
        cells.append(cell)
    if cells and not _is_settled(home):
        from flex.cell import relocate

        places = relocate.places_with_this_one(home, cells)
        if len(places) > 1:
            relocate.follow(home, cells, moves.Move(*places[-2:]))
    return cells


def _is_settled(home: Home) -> bool:
    """Tell whether the registry was last written where the data folder is."""
    places = moves.places(home)
    return bool(places) and not moves.has_left(home, places[-1])


def _write(home: Home, cells: list[Cell]) -> None:
    """Replace the whole file, so that a reader needs no lock and no write access."""
    from flex.base import atomic

    db = apsw.Connection(":memory:")
    db.pragma("application_id", APPLICATION_ID)
    db.pragma("user_version", VERSION)
    db.execute(SCHEMA)
    db.executemany("INSERT INTO cells VALUES (?, ?, ?)", [(cell.uuid, cell.name, cell.to_json()) for cell in cells])
    places = None
    if not _is_settled(home):
        from flex.cell import relocate

        places = relocate.places_with_this_one(home, read_cells(home) or [])
        if len(places) > 1:
            relocate.store_in_cells(home, cells, moves.Move(*places[-2:]))
    atomic.write_whole(home.path("registry.db"), [db.serialize("main") or b""])
    if places:
        relocate.record(home, places)


def _unlisted(home: Home, cells: list[Cell]) -> list[str]:
    try:
        names = os.listdir(home.path("cells"))
    except OSError:
        return []
    stems = [name.removesuffix(".db") for name in names if name.endswith(".db")]
    uuids = {stem for stem in stems if len(stem) == UUID_CHARACTERS}
    return sorted(uuids - {cell.uuid for cell in cells})


def _describe(path: str, uuid: str) -> Cell:
    try:
        return Cell(path=path, **{**json.loads(_description(path) or ""), "uuid": uuid})
    except (OSError, ValueError, TypeError, RecursionError):
        # Still listed, so that health reports it and a repair can reach it.
        return Cell(path=path, uuid=uuid, name=f"unreadable_{uuid[:8]}", module="")


def _description(path: str) -> str | None:
    try:
        db = store.open_reader(path, any_version=True)
        try:
            return store.get_meta(db, store.CELL_KEY)
        finally:
            db.close()
    except (FlexError, apsw.Error, UnicodeDecodeError):
        from flex.cell.damage.raw_pages import description

        return description(path)
