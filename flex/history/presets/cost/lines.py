"""`@cost by=line`: what each model spent on a project, over the lines that it wrote and that are still there."""

from __future__ import annotations

import os
import time
from collections import Counter
from contextlib import suppress

from flex.base.errors import FlexError
from flex.cell import git, projects
from flex.history.presets.cost.authorship import Models
from flex.history.presets.cost.spending import CENT_PLACES, IN_PERIOD, Period, Spent
from flex.history.presets.file_names import sees_disk
from flex.history.presets.why import working_file
from flex.history.presets.why.authors import line_authors
from flex.query import guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.query.scope import Scope

    Author = tuple[str | None, str]
    """A model and a host."""

GIT_SECONDS = 5.0
SHARE_FOR_TRACING = 0.6
"""The share of a query's time after which no further file is begun."""

_PROJECTS = """SELECT project_root, project FROM _parts WHERE project IS NOT NULL AND message_count
    GROUP BY 1, 2 ORDER BY max(end_time) DESC"""
_CHANGED = """SELECT DISTINCT name, moved_to FROM file_events
    WHERE operation IN ('edit', 'write', 'move') AND timestamp >= :since"""


def repository(scope: Scope, project: str | None) -> tuple[str, str]:
    """Return the project's name and the working tree to count in. Without a name, it is the caller's project."""
    if not sees_disk(scope):
        raise FlexError(
            "by=line reads the repository's files, which is not offered to a remote caller or for a pulled cell",
            hint="group by day, project, model, host or session",
        )
    names: dict[str, str] = {}
    for member in scope.members:
        names.update(member.db.execute(_PROJECTS))
    # The caller's own worktree comes before the project's other copies.
    folders = [scope.caller.cwd] if scope.caller.cwd else []
    folders += [root for root, name in names.items() if name == project]
    for folder in folders:
        tree, root = projects.locate(folder, scope.home)
        if tree and root in names and project in (None, names[root]):
            return names[root], tree
    if project:
        raise FlexError(f"{project} has no git repository on this machine", hint="run this in a clone of it")
    raise FlexError("this folder is in no git repository that has a history", hint="name one with project=NAME")


def surviving(scope: Scope, tree: str, period: Period) -> tuple[Counter[Author], bool]:
    """Count the lines of the tree's tracked files, blank ones aside, that were written in the period.

    Also return whether there was time for all files.
    """
    deadline = time.monotonic() + guard.SECONDS * SHARE_FOR_TRACING
    paths = _changed_files(scope, tree, period)
    by_call: Counter[tuple[int, int]] = Counter()
    is_whole = True
    for done, path in enumerate(paths):
        if time.monotonic() > deadline:
            scope.notice(
                f"time ran out after {done:,} of {len(paths):,} files, so lines is too low and has no cost; ask for"
                " fewer days"
            )
            is_whole = False
            break
        if text := _text(scope, path):
            for call in line_authors(scope, path, text).values():
                by_call[scope.members.index(call.member), call.n] += 1
    models = [Models(member.db) for member in scope.members]
    host_of = f"SELECT host FROM messages WHERE id = :id AND {IN_PERIOD}"
    lines: Counter[Author] = Counter()
    for (at, n), count in by_call.items():
        member = scope.members[at]
        # A line that was written at another time, or for another project, was not paid for by these requests.
        if host := member.db.execute(host_of, period._asdict() | {"id": member.id_of(n)}).get:
            lines[models[at].behind(n), host] += count
    return lines, is_whole


def rows(spent: dict[tuple[Any, ...], Spent], lines: Counter[Author], is_whole: bool) -> list[dict[str, Any]]:
    found = []
    for model, host in dict.fromkeys([*spent, *lines]):
        part = spent.get((model, host)) or Spent()
        found.append({"model": model, "host": host} | per_line(part, lines[model, host], is_whole) | part.columns())
    return sorted(found, key=lambda row: (-row["lines"], -(row["cost_usd"] or 0)))


def per_line(spent: Spent, lines: int, is_whole: bool) -> dict[str, Any]:
    """Return the lines and the cost of each. There is none while a part of either is unknown."""
    each = None
    if lines and is_whole and spent.dollars is not None and not spent.unpriced:
        each = round(spent.dollars / lines, CENT_PLACES + 2)
    return {"lines": lines, "usd_per_line": each}


def _changed_files(scope: Scope, tree: str, period: Period) -> list[str]:
    """Return the tracked files that have the name of one that an agent changed, or that were renamed since."""
    names = set()
    for member in scope.members:
        for name, moved_to in member.db.execute(_CHANGED, {"since": period.since}):
            names.add(os.path.basename(moved_to or name))
    with git.Repository(tree, GIT_SECONDS) as opened:
        try:
            tracked = opened.tracked_in(".")
        except git.GitError as error:
            raise FlexError(f"git cannot list the files of {tree}", hint="see what `git status` says there") from error
        # A repository without commits has no renames.
        with suppress(git.GitError):
            for _, old, new in sorted(opened.renames(max(0, period.since))) + opened.staged_renames():
                if os.path.basename(old) in names:
                    names.add(os.path.basename(new))
    return sorted(os.path.join(tree, name) for name in tracked if os.path.basename(name) in names)


def _text(scope: Scope, path: str) -> str | None:
    if not working_file.may_open(scope, path):
        return None
    try:
        return working_file.as_stored(working_file.read(path) or "")
    except FlexError:
        # It is not text, or is too large to have been written by an edit.
        return None
