"""Which messages the user means. Each thing that they name narrows the choice."""

from __future__ import annotations

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import apsw

from flex.base.errors import FlexError, nearest
from flex.base.home import Home
from flex.cell import kinds, projects, registry, store
from flex.cell.belonging import Projects, spelling
from flex.cell.belonging.evidence import CLONE
from flex.cell.belonging.verdict import DOUBT, INSIDE, YES
from flex.history.store import in_projects
from flex.history.store.erase import AMONG
from flex.history.upkeep.transfer.cell_rows import decoded

SHORTEST_PREFIX = 4

_TEXTS = """SELECT m.n, t.input, c.content, t.output, m.target_file, m.cwd, m.git_branch, m.agent_type,
        (SELECT group_concat(path, char(10)) FROM _edges_file f WHERE f.n = m.n)
    FROM _raw_messages m JOIN _raw_chunks c USING (n) LEFT JOIN _raw_tool_io t USING (n) WHERE """
_WITH_SUB_AGENTS = """WITH RECURSIVE family (session_id) AS (
        SELECT value FROM json_each(?) UNION
        SELECT s.session_id FROM _raw_sessions s JOIN family f ON s.parent_session_id = f.session_id
    ) SELECT s FROM _raw_sessions JOIN family USING (session_id)"""


@dataclass(frozen=True)
class Selection:
    ids: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    project: str | None = None
    since: float | None = None
    before: float | None = None
    text: str | None = None


@dataclass(frozen=True, order=True)
class OtherFolder:
    """A folder that the user did not name, but that is or may be the named project's."""

    path: str
    reason: str
    """The words between `path` and `named` in a sentence."""
    named: str
    goes: bool
    """It is forgotten too."""


class NotFoundError(FlexError):
    """The user named a message, session or project that no cell has."""


class Chooser:
    """A selection whose names were looked up in all of the cells together."""

    def __init__(self, home: Home, selection: Selection, dbs: list[apsw.Connection]) -> None:
        self._selection = selection
        self._words = folded(selection.text or "").split()
        for chunk_id in selection.ids:
            if not any(db.execute("SELECT 1 FROM _raw_chunks WHERE id = ?", (chunk_id,)).get for db in dbs):
                raise NotFoundError(
                    f"no message has the id {chunk_id!r}; nothing was forgotten",
                    hint="`flex search` shows ids; for a whole session use --session, for words --text",
                )
        self._sessions = [_full_session_id(dbs, name) for name in selection.sessions]
        self._roots: list[str] = []
        self._folder = Projects(home, [])
        self._of_name = Projects(home, [])
        self._in_folder: dict[apsw.Connection, str] = {}
        if selection.project is not None:
            self._find_project(home, dbs, selection.project)

    def messages(self, db: apsw.Connection) -> list[int]:
        """Return the numbers of the cell's selected messages."""
        where, values = self._conditions(db)
        if not self._words:
            return [n for (n,) in db.execute(f"SELECT n FROM _raw_messages m WHERE {where}", values)]
        return [n for n, parts in texts(db, where, values) if any(map(self.says, parts))]

    def facts(self, db: apsw.Connection) -> dict[str, list[str]]:
        """Return each session's title, git remote and folder, if they hold the text, which no message need repeat."""
        if not self._words:
            return {session_id: [] for session_id in self._empty_sessions(db)}
        where, values = self._conditions(db)
        sessions = db.execute(
            f"""SELECT session_id, title, git_remote, primary_cwd FROM _raw_sessions
            WHERE {where == "true"} OR s IN (SELECT s FROM _raw_messages m WHERE {where})""",
            values,
        )
        found = {session_id: [fact for fact in facts if fact and self.says(fact)] for session_id, *facts in sessions}
        return {session_id: facts for session_id, facts in found.items() if facts}

    def other_folders(self, db: apsw.Connection) -> Iterator[OtherFolder]:
        """Yield the clones that go with a named folder, and the folders that stay though they may be the project's."""
        if len(self._roots) > 1:
            for root in self._roots:
                yield OtherFolder(root, "is a folder of the project", str(self._selection.project), goes=True)
        for each in in_projects.sessions_in(db, self._folder or self._of_name):
            verdict, place = each.verdict, each.root or each.cwd
            if not each.messages or each.root in self._roots:
                continue
            if verdict.answer == DOUBT or (self._roots and verdict.reason != INSIDE):
                yield OtherFolder(place, verdict.reason, verdict.folder, goes=False)
            elif verdict.reason == CLONE or each.is_inferred:
                yield OtherFolder(place, verdict.reason, verdict.folder, goes=True)

    def says(self, text: str) -> bool:
        """Return whether `text` holds the selection's words, in any case and however spaced or wrapped."""
        text = folded(text)
        if not all(word in text for word in self._words):
            return False
        if len(self._words) == 1:
            return True
        phrase = " ".join(self._words)
        return phrase in " ".join(text.split())

    def _empty_sessions(self, db: apsw.Connection) -> list[str]:
        """Return the sessions without messages of a project that goes whole. They still have a folder and a remote."""
        if self._selection != Selection(project=self._selection.project):
            return []
        empty = db.execute("SELECT session_id, project_root FROM _raw_sessions WHERE NOT message_count")
        by_name = [session_id for session_id, root in empty if root in self._roots]
        in_folder = [each for each in in_projects.sessions_in(db, self._folder) if each.verdict.answer == YES]
        return by_name + [each.session_id for each in in_folder if not each.messages]

    def _conditions(self, db: apsw.Connection) -> tuple[str, list[str | float]]:
        selection = self._selection
        conditions: list[tuple[str, str | float]] = []
        if selection.ids:
            conditions.append((f"m.n IN (SELECT n FROM _raw_chunks WHERE id {AMONG})", json.dumps(selection.ids)))
        if self._sessions:
            conditions.append((f"m.s IN ({_WITH_SUB_AGENTS})", json.dumps(self._sessions)))
        if self._roots:
            in_project = f"""m.n IN (SELECT n FROM _parts w CROSS JOIN _raw_messages o ON o.s = w.s
                AND (o.worked_in IS w.worked_in OR +o.type = 'summary') WHERE w.project_root {AMONG})"""
            conditions.append((in_project, json.dumps(self._roots)))
        if self._folder:
            if db not in self._in_folder:
                self._in_folder[db] = json.dumps(sorted(in_projects.messages_in(db, self._folder).sure))
            conditions.append((f"m.n {AMONG}", self._in_folder[db]))
        if selection.since is not None:
            conditions.append(("m.timestamp >= ?", selection.since))
        if selection.before is not None:
            conditions.append(("m.timestamp < ?", selection.before))
        return " AND ".join(sql for sql, _ in conditions) or "true", [value for _, value in conditions]

    def _find_project(self, home: Home, dbs: list[apsw.Connection], project: str) -> None:
        named = [row for db in dbs for row in db.execute("SELECT project, project_root FROM _enrich_projects")]
        self._roots = sorted({root for name, root in named if project == name})
        # Clones share a name, but so do strangers until `identify` has told them apart.
        not_told_apart = "SELECT 1 FROM _enrich_projects WHERE project = ? AND own_name IS NULL LIMIT 1"
        if len(self._roots) > 1 and any(db.execute(not_told_apart, (project,)).get for db in dbs):
            raise FlexError(
                f"several projects are called {project!r}; nothing was forgotten",
                hint=f"give its folder: {', '.join(self._roots)}",
            )
        if self._roots:
            self._of_name = Projects(home, self._roots, chosen=projects.chosen_folders(home))
        elif spelling.names_folder(project) or project.startswith(".") or os.path.isdir(project):
            folder = spelling.expand(project, home) if spelling.names_folder(project) else os.path.abspath(project)
            whole = not project.endswith("*") and _stands_for_its_project(home, dbs, folder)
            self._folder = Projects(home, [folder], clones=whole, chosen=projects.chosen_folders(home))
            for db in dbs:
                in_projects.learn_from(db, self._folder)
        elif project in {root for _, root in named}:
            self._roots = [project]
        else:
            names = sorted({name for name, _ in named})
            raise NotFoundError(
                f"there is no project named {project!r}; nothing was forgotten",
                hint=nearest(project, names, "projects") if names else "give its folder instead",
            )


def is_held(home: Home, selection: Selection) -> bool:
    """Return whether this machine's own cells know the selection's ids, or else its sessions, or else its project."""
    if selection.ids:
        select, names = "SELECT 1 FROM _raw_chunks WHERE id = ?", selection.ids
    elif selection.sessions:
        select = "SELECT 1 FROM _raw_sessions WHERE message_count AND instr(session_id, ?) = 1"
        names = selection.sessions
    else:
        select = "SELECT 1 FROM _parts WHERE ? IN ('', project)"
        names = (selection.project or "",)
    for cell in registry.list_cells(home):
        if cell.in_history or (selection.ids and kinds.ambient(cell)):
            with closing(store.open_reader(cell.path)) as db:
                if any(db.execute(f"{select} LIMIT 1", (name,)).get for name in names):
                    return True
    return False


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.casefold())


def texts(db: apsw.Connection, where: str, values: list[str | float]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each message that meets `where`, with all the texts that are stored of it."""
    for n, tool_input, *parts in db.execute(_TEXTS + where, values):
        # JSON escapes quotes, backslashes and line ends, and the user types them as they are.
        unescaped = _strings(decoded(tool_input)) if tool_input and "\\" in tool_input else ()
        yield n, [part for part in (tool_input, *parts, *unescaped) if part]


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)


def _stands_for_its_project(home: Home, dbs: list[apsw.Connection], folder: str) -> bool:
    """Return whether naming `folder` means its clones too.

    A repository does. A second clone, a worktree or a folder of many things stands only for itself.
    """
    real = os.path.realpath(folder)
    second = "SELECT 1 FROM _enrich_projects WHERE project_root IN (?, ?) AND own_name != project"
    if any(db.execute(second, (folder, real)).get for db in dbs):
        return False
    if os.path.isdir(folder):
        return projects.locate(real, home) == (real, real)
    top = "SELECT 1 FROM _parts WHERE git_root = ?1 AND project_root = ?1 LIMIT 1"
    return any(db.execute(top, (folder,)).get for db in dbs)


def _full_session_id(dbs: list[apsw.Connection], name: str) -> str:
    starting = "SELECT session_id FROM _raw_sessions WHERE message_count AND instr(session_id, ?) = 1"
    found = sorted({str(session_id) for db in dbs for (session_id,) in db.execute(starting, (name,))})
    if name in found:
        return name
    if not found:
        raise NotFoundError(
            f"there is no session {name!r}; nothing was forgotten",
            hint="list them with `flex search 'SELECT session_id, title FROM sessions'`",
        )
    if len(found) > 1 or len(name) < SHORTEST_PREFIX:
        raise FlexError(
            f"{name!r} is too short to name one session; nothing was forgotten",
            hint=f"give more of its id: {', '.join(found[:5])}",
        )
    return found[0]
