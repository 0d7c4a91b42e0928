"""`flex init` for a web source."""

import re
import time
from contextlib import closing
from typing import Any

from flex.base import times
from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cell import modules, registry, store
from flex.cell.cell import Cell
from flex.web import settings
from flex.web.feeds import reread
from flex.web.sources import table
from flex.web.sources.protocol import Source

FLAGS = {
    "github": ("github_repos", "owner/repo"),
    "reddit": ("subreddits", "A,B"),
    "hn": ("hn_queries", '"a,b"'),
    "arxiv": ("arxiv_query", "'all:\"vector search\"'"),
}
USUAL_SINCE = {"reddit": "30d"}
"""A subreddit is read oldest first, so with no bound this year's posts might be days away."""


def set_up(home: Home, request: modules.Request) -> Cell:
    """Make or change a web cell. A flag replaces what it follows, what it has stays, and `--since` rereads it."""
    module = request.module
    source = table.find(module)
    flag, example = FLAGS.get(module, ("feeds", "A,B"))
    request.refuse_others(flag, "since")
    name = request.name or module.replace("-", "_").replace(".", "_")
    options = known_options(home, name, module)
    if flag in request.options:
        options["feeds"] = feed_names(source, flag, request.options[flag])
    if not options.get("feeds"):
        if module in FLAGS:
            spelt = _spelt(flag)
            raise UsageError(
                f"the module {module} needs {spelt}", hint=f"flex init --module {module} {spelt} {example}"
            )
        options["feeds"] = [module]
    if "since" in request.options or "since" not in options:
        options["since"] = _since(request.options.get("since") or USUAL_SINCE.get(module, "all"))
    settings.client(home, module, source).close()
    cell = modules.open_cell(home, name, module, "web")
    cell.description = cell.description or source.description
    cell = modules.configure(home, cell, request, roots=[], options=options)
    if "since" in request.options:
        with (
            store.refresh_lock(home, cell),
            closing(store.open_writer(cell.path)) as db,
            store.write_lock(home, cell),
            db,
        ):
            reread.request(db)
    return cell


def known_options(home: Home, name: str, module: str) -> dict[str, Any]:
    cells = [cell for cell in registry.list_cells(home) if (cell.name, cell.module) == (name, module)]
    return dict(cells[0].options) if cells else {}


def feed_names(source: Source, flag: str, given: list[str]) -> list[str]:
    names: dict[str, str] = {}
    typed = given
    # A comma can be part of an arXiv query, or of a phrase in quotes.
    if flag != "arxiv_query":
        typed = [part for each in given for part in re.findall(r'(?:"[^"]*"|[^,])+', each)]
    for each in filter(str.strip, typed):
        try:
            each.encode()
            name = source.feed_name(each)
        except ValueError as error:
            raise UsageError(f"{_spelt(flag)} cannot take {each.strip()!r}", hint=str(error)) from None
        names.setdefault(name.lower(), name)
    return list(names.values())


def _spelt(flag: str) -> str:
    return "--" + flag.replace("_", "-")


def _since(text: str) -> int | None:
    if text.strip() == "all":
        return None
    # Here `6m` is months. Where it could be taken for minutes, as in `flex forget`, it is refused.
    moment = int(times.period(re.sub(r"(?i)(?<=[0-9 ])m$", "mo", text.strip()), "--since")[0])
    if moment > time.time():
        raise UsageError(
            f"--since cannot take {text!r}", hint="give an age such as 12h, 30d or 1y, a past date, or all"
        )
    return moment if moment > 0 else None
