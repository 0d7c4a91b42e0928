"""The user's notes, with those of one project."""

import json
import os
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from flex.base import times
from flex.base.errors import FlexError
from flex.notes import NOTES
from flex.notes.places import Places
from flex.query.cuts import OPENING
from flex.query.run import run_sql
from flex.serve.ui.pages.sessions import unfinished
from flex.serve.ui.rendering import url
from flex.serve.ui.visit import NoHistory, Visit

SHOWN = 50

_MATCHES = """SELECT id, text, kind, scope, tags, paths, recorded_at FROM keyword(:query) JOIN notes USING (id)
    ORDER BY rank DESC LIMIT :limit OFFSET :offset"""
_ROOTS = "SELECT project_root FROM sessions WHERE project_root NOT NULL GROUP BY 1 ORDER BY max(end_time) DESC"


def notes(visit: Visit) -> Response:
    folders = _projects_with_notes(visit)
    folder = visit.text("project") or next(iter(folders), "")
    if folder and folder not in folders:
        raise FlexError(f"flex knows of no project with notes in {folder}", hint="the Notes page offers those it knows")
    cwd, offset = folders.get(folder), visit.number("offset")
    given = {name: visit.text(name) for name in ("q", "tag", "id")}
    values: dict[str, object] = {"limit": SHOWN + 1, "offset": offset}
    if given["q"]:
        # Not `@recall`, which counts a note as used.
        query = unfinished(given["q"])
        rows = [_as_listed(row) for row in visit.ask(_MATCHES, NOTES, {"query": query, **values}, cwd).rows]
    else:
        rows = visit.ask("@notes", NOTES, {"tags": given["tag"] or None, "id": given["id"] or None, **values}, cwd).rows
    visit.drop_notices(OPENING)
    later = url("notes", project=folder, **given, offset=offset + SHOWN) if len(rows) > SHOWN else None
    return visit.page(
        "notes.html",
        notes=rows[:SHOWN],
        later=later,
        query=given["q"],
        is_filtered=any(given.values()),
        folders=list(folders),
        folder=folder,
    )


def _projects_with_notes(visit: Visit) -> dict[str, str]:
    """Return each one's folder by its short path: the current project, then those of the history."""
    roots = [visit.caller.cwd]
    with suppress(NoHistory):
        roots += [row["project_root"] for row in visit.read(lambda scope: run_sql(scope, _ROOTS))]
    found = {}
    for root in filter(None, roots):
        if root == visit.caller.cwd or os.path.isdir(os.path.join(root, ".flex")):
            places = Places(visit.home, root)
            if places.tree and places.project in places.folders():
                found[visit.home.shorten(places.tree)] = places.tree
    return found


def _as_listed(row: dict[str, Any]) -> dict[str, Any]:
    lists = {name: json.loads(row[name]) for name in ("tags", "paths")}
    return row | lists | {"date": times.local_day(row["recorded_at"])}
