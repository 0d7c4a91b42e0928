"""`flex init` for a host's history."""

import os

from flex import hosts
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.cell import HISTORY, Cell
from flex.cell.modules import Request, configure, no_such_module, open_cell
from flex.history.readers import SOURCES, HistorySource, finding


def set_up_requested(home: Home, request: Request) -> Cell:
    source = find_module(request.module)
    request.refuse_others("path")
    settings = {key: getattr(request, key) for key in ("name", "path", "embed", "watch", "description")}
    return set_up(home, source, **settings)


def find_module(name: str) -> HistorySource:
    if source := source_named(name):
        return source
    raise no_such_module(name)


def source_named(name: str) -> HistorySource | None:
    for host, source in SOURCES.items():
        if name.lower().replace("_", "-") in (host, *hosts.HOSTS[host].aliases):
            return source
    return None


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
    first = tops[0].partition("|")[0]
    if len(source.patterns[0]) > 1:
        first += "/"
    raise FlexError(
        f"{path} holds no {source.host} history; nothing was changed",
        hint=f"give --path the folder where the host keeps its history, the one with {first} in it",
    )
