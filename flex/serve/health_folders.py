"""What `flex health` says of folders: the data folder's mode, and those that cells and shares expect to find."""

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from flex.base import modes
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.cell import Cell
from flex.history.readers import SOURCES


class Finding(NamedTuple):
    is_problem: bool
    about: str
    reason: str
    next: str


def findings(home: Home, cells: list[Cell], filled: set[str]) -> Iterator[Finding]:
    """`filled` names the cells that hold something."""
    if modes.is_open(home):
        reason = f"other users can read {home.shorten(home.data)}; if its disk keeps no modes, move it to one that does"
        yield Finding(True, "data folder", reason, f"chmod -R go-rwx {shlex.quote(home.data)}")
    for cell in cells:
        if cell.in_history:
            yield from missing_sources(home, cell, filled)
    if os.path.exists(home.path("team", "node.db")):
        yield from _missing_shares(home)


def missing_sources(home: Home, cell: Cell, filled: set[str]) -> Iterator[Finding]:
    """A host that was uninstalled or has not run yet, or an archive that was put away, needs nothing done."""
    if not (source := SOURCES.get(cell.module)):
        return
    missing = [root for root in cell.roots if not os.path.exists(root)]
    is_cut_off = missing == cell.roots and cell.name == source.cell and source.usual_roots(home)[0] not in missing
    # Of a cell with nothing in it, health says anyway where it looks.
    for root in missing if is_cut_off or cell.name in filled else ():
        reason = f"{home.shorten(root)} is missing, so nothing new is read from it; the cell keeps what it had"
        yield Finding(is_cut_off, cell.name, reason, f"flex init --module {cell.module} --name {cell.name} --path DIR")


def _missing_shares(home: Home) -> Iterator[Finding]:
    from flex.team.node import Node

    try:
        with Node(home) as node:
            shares = {(share.what, share.folder) for server in node.servers() for share in node.shares(server)}
    except (FlexError, OSError):
        # The team cell's own check says what is wrong.
        return
    for what, folder in sorted(shares):
        if what and folder and not os.path.isdir(folder):
            reason = f"{home.shorten(folder)} is missing; the team keeps its notes, but hears of no change to them"
            yield Finding(False, "team", reason, f"cd DIR && flex team share --notes {what}")
