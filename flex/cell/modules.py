"""The modules that `flex init` can build a cell from."""

import os
from dataclasses import dataclass, field
from typing import Any

from flex import hosts
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.suggest import nearest
from flex.cell import registry, store
from flex.cell.cell import HISTORY, Cell
from flex.cell.kinds import KINDS
from flex.cell.migrate import migrate
from flex.history.readers import SOURCES, HistorySource, finding
from flex.web.sources.table import third_parties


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
        """A flag that was ignored would leave the user with another cell than they asked for."""
        for option in [*self.options, *(["path"] if self.path is not None else [])]:
            if option not in taken:
                flags = ", ".join(f"--{each.replace('_', '-')}" for each in taken)
                raise UsageError(
                    f"the module {self.module} does not take --{option.replace('_', '-')}",
                    hint=f"its own flags are: {flags or 'none'}",
                )


def names() -> list[str]:
    return [*SOURCES, *(module for kind in KINDS.values() for module in kind.modules), *third_parties()]


def create(home: Home, request: Request) -> Cell:
    """The cell that was asked for, not yet refreshed."""
    kind = next((kind for kind in KINDS.values() if request.module in kind.modules), None)
    if kind is None and request.module not in SOURCES and request.module in third_parties():
        kind = KINDS["web"]
    if kind:
        cell: Cell = kind.part("setup").set_up(home, request)
        return cell
    source = find_module(request.module)
    request.refuse_others("path")
    settings = {key: getattr(request, key) for key in ("name", "path", "embed", "watch", "description")}
    return set_up(home, source, **settings)


def find_module(name: str) -> HistorySource:
    for host, source in SOURCES.items():
        if name.lower().replace("_", "-") in (host, *hosts.HOSTS[host].aliases):
            return source
    raise UsageError(f"there is no module named {name!r}", hint=nearest(name, names(), "modules"))


def open_cell(home: Home, name: str, module: str, kind: str) -> Cell:
    """The cell of that name, fit to be written: made, migrated or repaired as it needs."""
    cell = registry.create_cell(home, name, module, kind)
    try:
        migrate(home, cell)
    except store.DamagedError:
        from flex.history.upkeep.repair import repair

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


def set_up(
    home: Home,
    source: HistorySource,
    *,
    name: str | None = None,
    path: str | None = None,
    embed: bool = True,
    watch: bool = True,
    description: str | None = None,
) -> Cell:
    """Create a history cell, or change its settings. It keeps its messages and the folders that it follows."""
    roots = source.usual_roots(home) if path is None else [_named_root(source, home.expand(path))]
    cell = open_cell(home, name or source.cell, source.host, HISTORY)
    new = [root for root in roots if os.path.realpath(root) not in map(os.path.realpath, cell.roots)]
    request = Request(source.host, embed=embed, watch=watch, description=description)
    return configure(home, cell, request, roots=cell.roots + new, options={})


def _named_root(source: HistorySource, path: str) -> str:
    tops = [pattern[0] for pattern in source.patterns]
    if os.path.isfile(path) and finding.is_database(path) and source.database:
        return path
    if not os.path.isdir(path):
        raise FlexError(f"{path} is not a folder; nothing was changed", hint="check the --path")
    if any(os.path.exists(inner) for top in tops for inner in finding.expand(path, [top], ())):
        return path
    if os.path.basename(path) in tops:
        return os.path.dirname(path)
    # A copy of a database need not lie where the host would keep it.
    if source.database and os.path.isfile(copy := os.path.join(path, source.database)):
        return copy
    first = tops[0].partition("|")[0] + "/" * (len(source.patterns[0]) > 1)
    raise FlexError(
        f"{path} holds no {source.host} history; nothing was changed",
        hint=f"give --path the folder where the host keeps its history, the one with {first} in it",
    )
