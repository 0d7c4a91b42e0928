"""The modules that `flex init` can build a cell from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from flex.base.errors import UsageError, nearest
from flex.base.home import Home
from flex.cell import kinds, registry, store
from flex.cell.cell import Cell

if TYPE_CHECKING:
    from flex.cell.kind import StoredKind


@dataclass(frozen=True)
class Request:
    """What `flex init` was given."""

    module: str
    name: str | None = None
    path: str | None = None
    embed: bool = True
    watch: bool = True
    description: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The flags that only some modules take, by their names with underscores. Only those that were given."""

    def refuse_others(self, *taken: str) -> None:
        """Raise for any other flag: one that was ignored would leave the user with another cell than they asked for."""
        for option in [*self.options, *(["path"] if self.path is not None else [])]:
            if option not in taken:
                flags = ", ".join(f"--{each.replace('_', '-')}" for each in taken)
                raise UsageError(
                    f"the module {self.module} does not take --{option.replace('_', '-')}",
                    hint=f"its own flags are: {flags or 'none'}",
                )


def names() -> list[str]:
    every = kinds.table().values()
    return [
        *(name for kind in every for name in kind.modules()),
        *(name for kind in every for name in kind.installed_modules()),
    ]


def create(home: Home, request: Request) -> Cell:
    """Return the cell that was asked for, not yet refreshed."""
    return _kind_of(request.module).set_up(home, request)


def _kind_of(module: str) -> StoredKind:
    """Return the kind that has this module. Another package cannot take over the name of one of flex's own."""
    for kind in kinds.table().values():
        if module in kind.modules():
            return kind
    for kind in kinds.table().values():
        if kind.is_module_alias(module) or module in kind.installed_modules():
            return kind
    raise no_such_module(module)


def no_such_module(name: str) -> UsageError:
    return UsageError(f"there is no module named {name!r}", hint=nearest(name, names(), "modules"))


def open_cell(home: Home, name: str, module: str, kind: str) -> Cell:
    """Return the cell of that name, fit to be written: made, migrated or repaired as it needs."""
    cell = registry.create_cell(home, name, module, kind)
    try:
        store.open_reader(cell.path).close()
    except store.DamagedError:
        from flex.cell.damage.repair import repair

        cell = repair(home, cell).cell
    return cell


def configure(home: Home, cell: Cell, request: Request, *, roots: list[str], options: dict[str, Any]) -> Cell:
    before = cell.to_json()
    cell.roots, cell.options = roots, options
    cell.embed, cell.watch = request.embed, request.watch
    cell.description = cell.description if request.description is None else request.description
    if cell.to_json() != before:
        registry.update_cell(home, cell)
    return cell
