"""What the user should know of `exclude_projects`: what matches nothing, is out on a doubt, or is still stored."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress

from flex.base import phrases
from flex.base.errors import FlexError
from flex.cell import store
from flex.cell.belonging import DOUBT, Projects, stored
from flex.cell.belonging.evidence import CLONE
from flex.cell.belonging.stored import JudgedSession
from flex.cell.cell import Cell

MOST_NAMED = 5

Notice = tuple[str, str, str]
"""What it is about, the reason, and the next command."""


def notices(excluded: Projects, cells: list[Cell]) -> Iterator[Notice]:
    home = excluded.home
    edit = f"${{EDITOR:-vi}} {shlex.quote(home.path('config.toml'))}"
    found: dict[str, list[JudgedSession]] = {}
    for cell in cells:
        # The cell's own check has reported one that cannot be read.
        with suppress(FlexError, *store.STORAGE_ERRORS), closing(store.open_reader(cell.path)) as db:
            found[cell.name] = list(stored.sessions_in(db, excluded))
    sessions = [session for each in found.values() for session in each]
    matched = {session.verdict.folder for session in sessions}
    for folder in excluded.weigher().named:
        if folder.written not in matched and not (folder.on_disk and os.path.exists(folder.on_disk)):
            yield "config", f"exclude_projects lists {folder.written!r}, which matches no folder and no session", edit
    unexpected = Counter(
        (home.shorten(session.root or session.cwd), f"{session.verdict.reason} {session.verdict.folder}")
        for session in sessions
        if not session.messages and (session.verdict.answer == DOUBT or session.verdict.reason == CLONE)
    )
    remedy = "if it is another project, list its folder under [projects]"
    for (place, why), count in unexpected.most_common(MOST_NAMED):
        yield "config", f"kept out {phrases.count(count, 'session')}, since {place} {why}; {remedy}", edit
    if rest := unexpected.most_common()[MOST_NAMED:]:
        more = phrases.count(sum(count for _, count in rest), "more session")
        places = ", ".join(sorted({place for (place, _), _ in rest}))
        yield "config", f"kept out {more} for such reasons, in {places}", edit
    for name, each in found.items():
        yield from _still_stored(excluded, name, each)


def _still_stored(excluded: Projects, cell: str, sessions: list[JudgedSession]) -> Iterator[Notice]:
    verdicts = {session.root or session.cwd: session.verdict for session in sessions if session.messages}
    for root, verdict in verdicts.items():
        place = excluded.home.shorten(root)
        reason = f"{place} is excluded, but what was stored before that is still here"
        if verdict.answer == DOUBT:
            reason = f"{place} {verdict.reason} {verdict.folder}, which is excluded; its past is still stored"
        yield cell, reason, f"flex forget --project {shlex.quote(root)}"
