"""What a kind of cell is. To add one, make a folder with these files, and add a line to `KINDS` in flex/kinds.py:

    kind.py      A subclass of `Kind`. `flex.cell.kinds.StoredKind` has the methods for set-up, refresh and watching.
    schema.sql   Its tables, and the views `chunks` and `sources`.
    presets/     Optional `.sql` presets; see `flex.query.presets`.

Search, `@orient`, vectors, `flex status` and the service then work for its cells.
"""

from __future__ import annotations

import flex
from flex.cell import kinds as stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.query.answer import Answer
    from flex.query.caller import Access
    from flex.query.functions import Function
    from flex.query.member import Member
    from flex.query.own_project import OwnProject
    from flex.query.presets import Preset
    from flex.query.scope import Scope

    Answerer = Callable[..., Answer]
else:
    # mypy checks the protocol. Importing `typing` for it would slow every start.
    Protocol = object


class Coded:
    """A preset that is written in Python."""

    def __init__(
        self,
        load: Callable[[], Answerer],
        description: str,
        params: str = "",
        *,
        remote: bool = False,
        embeds: bool = False,
        needs_cell: bool = True,
    ) -> None:
        self.load = load
        """Imports and returns its function, which takes the scope and the arguments."""
        self.description = description
        self.params = params
        self.remote = remote
        """It opens no file but the cells for a remote caller. Any other preset is refused to one."""
        self.embeds = embeds
        """The service answers it, with its one copy of the model. Never for one that reads the caller's files: that
        needs the caller's own permissions, and a long scan would hold up the hooks that wait on the service."""
        self.needs_cell = needs_cell
        """If not, its function takes the home, the caller and `cancelled` in place of the scope."""


class Kind(stored.StoredKind, Protocol):
    def coded_presets(self) -> dict[str, Coded]:
        """Return the presets that SQL cannot answer. One named `orient` takes the place of the usual one."""
        return {}

    def preset_values(self, scope: Scope, preset: Preset, values: dict[str, Any]) -> dict[str, Any]:
        """Return further values for an SQL preset to bind, worked out from its arguments, just before it runs."""
        return {}

    def open_member(
        self, scope: Scope, cell: Cell, db: apsw.Connection | None, access: Access, own: OwnProject | None
    ) -> Member:
        """Open the cell for one query. By default the caller sees all of it; a subclass of `Member` can show less."""
        from flex.query.member import Member

        return Member(cell, db, access, own)

    def prepare_members(self, members: list[Member], own: OwnProject | None) -> None:
        """Do what needs all the cells of a query, once they are open."""
        return

    def placeholder_cell(self) -> Cell | None:
        """Return what is queried under an ambient kind's name until its cell is made."""
        return None

    def answers_by_default(self, home: Home, preset: str, cwd: str | None) -> bool:
        """Tell whether an ambient kind answers that coded preset of its own when the call names no cell."""
        return False


class Features(Protocol):
    """What flex/kinds.py hands to the engine."""

    KINDS: dict[str, Kind]

    def table_functions(self) -> dict[str, Function]: ...

    def added_presets(self, kind: str | None) -> dict[str, Coded]: ...


def table() -> dict[str, Kind]:
    return flex._features().KINDS


def find(name: str) -> Kind:
    return table()[stored.find(name).name]


def coded_presets(kind: str | None) -> dict[str, Coded]:
    """Return all that a cell of that kind has. With None, those that every cell has."""
    own = table()[kind].coded_presets() if kind in table() and kind else {}
    return {"orient": orient_preset(_orient)} | flex._features().added_presets(kind) | own


def orient_preset(load: Callable[[], Answerer]) -> Coded:
    return Coded(load, "What this cell holds and how to query it.", "whole (default: 0)", remote=True)


def _orient() -> Answerer:
    from flex.query.overview import orient

    return orient
