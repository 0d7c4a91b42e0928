"""Looks up a kind of cell for a query, with the presets that it has in Python."""

from __future__ import annotations

import flex
from flex.cell import kinds as stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from flex.query.answer import Answer
    from flex.query.functions import Function
    from flex.query.kind import Kind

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
    return flex._features().added_presets(kind) | own


def orient_preset(load: Callable[[], Answerer]) -> Coded:
    return Coded(load, "What this cell holds and how to query it.", "whole (default: 0)", remote=True)
