"""What `flex health` says of history cells beyond what it says of any cell."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from flex.base import phrases
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.cell import store
from flex.cell.belonging import Projects
from flex.cell.belonging.evidence import CLONE
from flex.cell.belonging.verdict import DOUBT
from flex.cell.cell import HISTORY, Cell
from flex.cell.exclusions import excluded_projects
from flex.cell.report import Finding, Report
from flex.history.cost import upkeep as prices
from flex.history.readers import SOURCES
from flex.history.store import in_projects
from flex.history.store.in_projects import JudgedSession
from flex.vectors.status import mixed_models

MOST_NAMED = 5


def findings(home: Home, cells: list[Cell], reports: Mapping[str, Report]) -> Iterator[Finding]:
    for cell in cells:
        if cell.name in reports:
            yield from _about_contents(home, cell, reports[cell.name])
    # Health has reported settings that cannot be read.
    with suppress(FlexError):
        if excluded := excluded_projects(home):
            yield from _about_exclusions(excluded, cells)
    yield from prices.findings(home, cells)
    if models := mixed_models(cells):
        reason = f"search uses keywords alone, since the cells have vectors of different models: {models}"
        yield Finding(HISTORY, reason, "flex reembed --cell history --model minilm", is_problem=True)


def missing_sources(home: Home, cell: Cell, *, has_chunks: bool) -> Iterator[Finding]:
    """Name the cell's roots that are gone. That is a problem only if it cuts a host's own cell off from the host.

    A host that was uninstalled or has not run yet, or an archive that was put away, needs nothing done.
    """
    source = SOURCES.get(cell.module)
    if source is None:
        return
    missing = [root for root in cell.roots if not os.path.exists(root)]
    is_hosts_own = cell.name == source.cell
    is_cut_off = missing == cell.roots and is_hosts_own and source.usual_roots(home)[0] not in missing
    if not is_cut_off and not has_chunks:
        # Of a cell with nothing in it, health says anyway where it looks.
        return
    for root in missing:
        reason = f"{home.shorten(root)} is missing, so nothing new is read from it; the cell keeps what it had"
        yield Finding(cell.name, reason, f"flex init --module {cell.module} --name {cell.name} --path DIR", is_cut_off)


def _about_contents(home: Home, cell: Cell, facts: Report) -> Iterator[Finding]:
    if not facts.chunks and not facts.reading.files:
        places = ", ".join(home.shorten(root) for root in cell.roots)
        yield Finding(cell.name, f"no history yet in {places}", f"flex sync --cell {cell.name}")
    if cell.module == "claude-code" and facts.chunks:
        reason = "Claude Code deletes transcripts after 30 days (cleanupPeriodDays); this cell is then the only copy"
        if facts.reading.gone:
            reason += f", as it may be already for {phrases.count(facts.reading.gone, 'file')}"
        yield Finding(cell.name, reason, f"flex export --cell {cell.name} {cell.name}.flex")


def _about_exclusions(excluded: Projects, cells: list[Cell]) -> Iterator[Finding]:
    """Say what in `exclude_projects` matches nothing, is kept out on a doubt, or is still stored."""
    home = excluded.home
    edit = programs.line_to_edit(home.path("config.toml"))
    found: dict[str, list[JudgedSession]] = {}
    for cell in cells:
        # The cell's own check has reported one that cannot be read.
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            found[cell.name] = list(in_projects.sessions_in(db, excluded))
    sessions = [session for each in found.values() for session in each]
    matched = {session.verdict.folder for session in sessions}
    for folder in excluded.weigher().named:
        if folder.written not in matched and not (folder.on_disk and os.path.exists(folder.on_disk)):
            reason = f"exclude_projects lists {folder.written!r}, which matches no folder and no session"
            yield Finding("config", reason, edit)
    unexpected = Counter(
        (home.shorten(session.root or session.cwd), f"{session.verdict.reason} {session.verdict.folder}")
        for session in sessions
        if not session.messages and (session.verdict.answer == DOUBT or session.verdict.reason == CLONE)
    )
    remedy = "if it is another project, list its folder under [projects]"
    for (place, why), count in unexpected.most_common(MOST_NAMED):
        reason = f"kept out {phrases.count(count, 'session')}, since {place} {why}; {remedy}"
        yield Finding("config", reason, edit)
    if rest := unexpected.most_common()[MOST_NAMED:]:
        more = phrases.count(sum(count for _, count in rest), "more session")
        places = ", ".join(sorted({place for (place, _), _ in rest}))
        yield Finding("config", f"kept out {more} for such reasons, in {places}", edit)
    for name, each in found.items():
        yield from _still_stored(excluded, name, each)


def _still_stored(excluded: Projects, cell: str, sessions: list[JudgedSession]) -> Iterator[Finding]:
    verdicts = {session.root or session.cwd: session.verdict for session in sessions if session.messages}
    for root, verdict in verdicts.items():
        place = excluded.home.shorten(root)
        reason = f"{place} is excluded, but what was stored before that is still here"
        if verdict.answer == DOUBT:
            reason = f"{place} {verdict.reason} {verdict.folder}, which is excluded; its past is still stored"
        yield Finding(cell, reason, f"flex forget --project {shlex.quote(root)}")
