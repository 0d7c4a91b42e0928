"""What `flex install` and `flex uninstall` do beyond hosts' configs: the cells and the background service."""

import functools
import shlex
from dataclasses import asdict
from typing import Any

from flex.base import phrases, vector_libraries
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.cell import Cell
from flex.cli import building
from flex.cli.output import note
from flex.history import opt_outs, windows_side
from flex.history import setup as history_setup
from flex.history.readers import SOURCES
from flex.hosts import HOSTS
from flex.query import grants
from flex.query.caller import Access
from flex.serve.mcp.workplace import WITHOUT_PROJECTS
from flex.serve.service import control, state
from flex.serve.service.background import is_forbidden
from flex.vectors.build import add_vectors

VECTOR_SECONDS = 5.0
"""Enough for the newest sessions. The rest of a backlog must not keep the user waiting."""


def after_install(
    home: Home, hosts: list[str], *, index: bool, embed: bool, service: bool, repeated: bool, quiet: bool
) -> dict[str, object]:
    """Build the hosts' history cells and start the service. Return what was done, as --json shows it.

    `repeated` marks a plain second run, which turns on nothing that the user had turned off.
    """
    known = {cell.name: cell for cell in registry.list_cells(home)}
    earlier = known if repeated else {}
    if repeated and ((set_up := state.set_up(home)) is None or set_up.stopped):
        service = False
    if earlier and not any(cell.embed for cell in earlier.values()):
        embed = False
    for host in hosts:
        if not index:
            opt_outs.add(home, host)
        elif not repeated:
            opt_outs.discard(home, host)
    # All are registered before any is read, so that whoever takes over from an interrupted install knows them all.
    cells, built = _set_up_cells(home, hosts if index else [], earlier, embed=embed)

    @functools.cache
    def start() -> control.Started | None:
        return _start_service(home) if service and not is_forbidden(home) else None

    @functools.cache
    def offer_to_stop() -> None:
        rest = "the background service" if (started := start()) and started.running else "`flex sync`"
        note(
            "This history is large, and is read newest first. A new agent session can use flex already.\n"
            f"You need not wait: after Ctrl-C, {rest} reads the rest."
        )

    for cell in cells:
        try:
            result = building.build(home, cell, embed=False, when_large=offer_to_stop)
        except FlexError as error:
            built.append(_failure(cell.name, error) | {"path": cell.path})
            continue
        # The service and queries may have read some of it meanwhile.
        built.append(result if cell.name in known else result | {"added": result["chunks"]})
    _add_first_vectors(home, cells, built, quiet=quiet)
    if built:
        building.enrich(home, seconds=VECTOR_SECONDS)
    started = start()
    if not quiet:
        for line in building.describe(*built, service=bool(started and started.running)):
            note(line)
        if started:
            note(describe_start(home, started))
        if index and not repeated:
            _offer_windows_side(home)
    return {"cells": built, "service": started and asdict(started), "unread": _report_unread(built)}


def _offer_windows_side(home: Home) -> None:
    if found := windows_side.unread_roots(home):
        note("Agents on the Windows side of this machine have history too. To search it from here as well:")
        for host, root in found:
            note(f"  flex init --module {host} --path {shlex.quote(root)}")


def _report_unread(built: list[dict[str, Any]]) -> list[str]:
    """Return the cells that are empty because no file of theirs could be read. They fail the install."""
    unread = [each["cell"] for each in built if each.get("failed_files") and not each["chunks"]]
    if unread:
        note(
            f"flex: the agents are connected, but no file of {phrases.listed(unread)} could be read\n"
            "hint: `flex health` gives the reason; correct that, and run `flex sync`"
        )
    return unread


def _set_up_cells(
    home: Home, hosts: list[str], earlier: dict[str, Cell], *, embed: bool
) -> tuple[list[Cell], list[dict[str, Any]]]:
    """Register the cells of these hosts. Return them, and the failures."""
    cells, failures = [], []
    followed = {cell.module for cell in earlier.values() if cell.module in SOURCES}
    has_chosen = bool(followed) or any(opt_outs.holds(home, host) for host in hosts)
    for host in [host for host in hosts if host in SOURCES]:
        source = SOURCES[host]
        was = earlier.get(source.cell)
        if not was and opt_outs.holds(home, host):
            note(f"{HOSTS[host].title} has no cell, as you chose; `flex init --module {host}` builds it.")
            continue
        if has_chosen and host not in followed:
            # The user connected this host when flex could not read its history, and so never agreed to that.
            note(f"flex can now read the history of {HOSTS[host].title}; `flex init --module {host}` builds its cell.")
            continue
        may_embed, watch = (was.embed, was.watch) if was else (True, True)
        try:
            cell = history_setup.set_up(home, source, embed=embed and may_embed, watch=watch)
        except FlexError as error:
            failures.append(_failure(source.cell, error))
            continue
        cells.append(cell)
        for root in cell.roots:
            if was and root not in was.roots:
                note(f"The cell {cell.name} now also reads {home.shorten(root)}.")
    return cells, failures


def _add_first_vectors(home: Home, cells: list[Cell], built: list[dict[str, Any]], *, quiet: bool) -> None:
    """Embed the newest of each cell, and add the outcome to its result. All text is read first: this may download."""
    results = {result["cell"]: result for result in built if "error" not in result}
    cells = [cell for cell in cells if cell.embed and cell.name in results]
    has_text = any(results[cell.name]["chunks"] for cell in cells)
    if has_text and vector_libraries.are_arriving():
        if not quiet:
            note("The text is searchable. Waiting for the libraries and the model for search by meaning...")
        vector_libraries.wait()
    seconds = VECTOR_SECONDS
    for cell in cells:
        result = results[cell.name]
        try:
            result["vectors_pending"], result["vectors_error"] = add_vectors(home, cell, building.progress_bar, seconds)
        except FlexError as error:
            result |= _failure(cell.name, error)
            continue
        if result["vectors_error"]:
            # One failed download is enough waiting.
            return
        if result["vectors_pending"]:
            # Once a cell has used up its time, the others only get their first vectors.
            seconds = VECTOR_SECONDS / 10


def _failure(cell: str, error: FlexError) -> dict[str, Any]:
    note(f"flex: {cell}: {error}")
    return {"cell": cell, "error": error.message, "hint": error.hint}


def after_uninstall(home: Home, *, last: bool) -> None:
    if last:
        from flex.serve.service.relay import control as relay

        relay.remove(home)
        control.remove(home)


def describe_start(home: Home, started: control.Started) -> str:
    if not started.running:
        return f"The background service was handed to {started.manager} but is not running; see `flex service logs`."
    if started.manager == "detached":
        return "The background service runs as a detached process; after a reboot, `flex service start` brings it back."
    files = "".join(f" ({home.shorten(path)})" for path in started.files)
    return f"The background service runs under {started.manager}{files}."


def describe_access(home: Home, hosts: list[str]) -> list[str]:
    """Return the sentences that say which agents can now read which history."""
    cells = registry.list_cells(home)
    if not cells:
        return [f"There is no history to read yet. `flex init --module {next(iter(SOURCES))}` builds a cell."]
    readers: dict[str, list[str]] = {}
    for host in hosts:
        access = Access(home, host)
        owners = dict.fromkeys(
            HOSTS[cell.module].title for cell in cells if access.allows(cell) and cell.module in HOSTS
        )
        if access.projects is not None:
            reach = f"only {', '.join(access.projects) or 'no project'}"
        elif host in WITHOUT_PROJECTS or grants.read(home).everywhere:
            reach = "all projects"
        else:
            reach = "in a project, only that one unless you agree to more"
        what = f"your {phrases.listed(list(owners))} history ({reach})" if owners else ""
        readers.setdefault(what, []).append(HOSTS[host].title)
    lines = [
        f"{phrases.listed(titles)} can now read {what}." if what else f"{phrases.listed(titles)} can read no history."
        for what, titles in readers.items()
    ]
    kept = f"flex keeps that history in {home.shorten(home.data)}, also after the host deletes its transcripts."
    return [*lines, kept] if any(readers) else lines


def _start_service(home: Home) -> control.Started | None:
    try:
        return control.start(home)
    except FlexError as error:
        note(f"flex works without its background service, which did not start: {error}")
        return None
