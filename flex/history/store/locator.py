"""Finds the project around a path that a session reached: by the disk, or else by what the cell has seen there."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import apsw

from flex.base.home import Home
from flex.cell import git, plain_folders, projects
from flex.cell.belonging import spelling
from flex.history.store import tombstones
from flex.text.redact import redact

AGENTS_FOLDERS = (
    *(".agents", ".claude", ".codex", ".copilot", ".cursor", ".flex", ".gemini", ".hermes", ".kimi-code", ".openclaw"),
    *(".pi", ".qwen"),
)
"""Agents keep plans and memories there for every project, and some users keep those folders in git."""
_KNOWN = """SELECT DISTINCT project_root, git_root, git_remote, root_commit FROM _parts
    WHERE message_count AND project_root NOT NULL ORDER BY coalesce(git_root, git_remote, root_commit) NOT NULL"""


class Site(NamedTuple):
    """A project's folder, with the columns that a session has for its own."""

    project_root: str
    git_root: str | None = None
    git_remote: str | None = None
    root_commit: str | None = None

    @property
    def top(self) -> str:
        return self.git_root or self.project_root

    @property
    def is_repository(self) -> bool:
        return bool(self.git_root or self.git_remote or self.root_commit)


class Locator:
    """One lasts for a commit, and asks the disk once for each folder."""

    def __init__(self, db: apsw.Connection, home: Home, told: Iterable[Site] = ()) -> None:
        """`told` are projects that another machine saw."""
        self._told = told
        self._db = db
        self._home = home
        self._on_disk: dict[str, Site | None] = {}
        self._holding: dict[str, bool] = {}

    def holds_projects(self, site: Site) -> bool:
        if site.is_repository and site.top != self._home.user:
            return False
        if site.top not in self._holding:
            self._holding[site.top] = plain_folders.holds_projects(self._home, site.top)
        return self._holding[site.top]

    def around(self, folder: str, own: Site) -> Site | None:
        """Return the project that `folder` is in, for a session that stands in `own`. None: it is in none."""
        is_inside = spelling.is_below(folder, own.top)
        found = self._repository(folder) or self._seen_above(folder)
        if found and spelling.key(found.project_root) == spelling.key(own.project_root):
            return own
        if not is_inside:
            return found if found and self._is_for_work(found, own) else None
        # Inside its own folder the session's record decides, but for a project that lies deeper.
        is_deeper = found and not spelling.is_below(own.top, found.top) and spelling.is_below(found.top, own.top)
        if found and is_deeper and (found.is_repository or self.holds_projects(own)):
            return found if self._is_for_work(found, own) else None
        return own

    def moved_to(self, cwd: str, own: Site) -> Site:
        """Return the project of a prompt's folder. Like a session's first, that folder needs no git to be one."""
        found = self.around(cwd, own)
        if found and not (found is own and self.holds_projects(own)):
            return found
        site = Site(projects.locate(cwd, self._home)[1])
        if not spelling.is_whole(cwd) or spelling.is_below(own.top, site.top) or self.holds_projects(site):
            return own
        if found and not os.path.isdir(cwd):
            return own
        if not self._is_for_work(site, own) or self._may_be_lost_worktree(cwd, own):
            return own
        self._known[spelling.key(site.top)] = site
        return site

    def _is_for_work(self, site: Site, own: Site) -> bool:
        """Tell a project from a scratch clone or an agent's own folder, which serve the work of another."""
        if site.project_root.endswith(tuple(mark + name for mark in "/\\" for name in AGENTS_FOLDERS)):
            return False
        is_scratch = plain_folders.is_temporary(self._home, site.project_root)
        return not is_scratch or plain_folders.is_temporary(self._home, own.project_root)

    def _may_be_lost_worktree(self, cwd: str, own: Site) -> bool:
        from flex.cell.belonging import signs
        from flex.cell.belonging.place import Checkout, Place

        place = Place(cwd, Checkout(None, []), None)
        return place.is_gone and signs.looks_like_worktree(place, own.project_root)

    def _repository(self, folder: str) -> Site | None:
        if folder not in self._on_disk:
            tree, root = projects.locate(folder, self._home) if "\0" not in folder else (None, "")
            self._on_disk[folder] = None
            if tree and tree != self._home.user:
                self._on_disk[folder] = self._on_disk.get(tree) or Site(root, tree, self._remote(tree))
                self._on_disk[tree] = self._on_disk[folder]
        return self._on_disk[folder]

    def _remote(self, tree: str) -> str | None:
        url = redact(git.remote(tree) or "")
        return None if not url or tombstones.holds(self._db, tombstones.of_fact(url)) else url

    def _seen_above(self, folder: str) -> Site | None:
        """Return the nearest repository above that is gone, or else the nearest project without git."""
        steps = spelling.key(folder)
        above = [self._known[steps[:end]] for end in range(len(steps), 0, -1) if steps[:end] in self._known]
        above = [site for site in above if not self.holds_projects(site)]
        lost = [site for site in above if site.is_repository and not os.path.isdir(site.top)]
        return next(iter(lost or above), None)

    @cached_property
    def _known(self) -> dict[spelling.Steps, Site]:
        sites = [Site(*row) for row in self._db.execute(_KNOWN)]
        return {spelling.key(site.top): site for site in [*sites, *self._told]}
