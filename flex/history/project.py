"""One project's history in every cell, as far as the asking host may read it. The prompt hook loads this."""

from __future__ import annotations

import apsw

from flex.cell.belonging import spelling
from flex.cell.cell import HISTORY, Cell
from flex.history.readable import Readable, Whereabouts
from flex.query.own_project import OwnProject, Place
from flex.search.scorer.scores import AMONG, READ_CHARACTERS, Candidates, Match, numbers_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.cell.belonging import Projects
    from flex.search.scorer.request import Settings

_PROJECT_NAME = "SELECT project FROM _enrich_projects WHERE project_root = ?"
_PROJECT_NAMES = "SELECT project_root, project FROM _enrich_projects"
_WITHOUT_REPOSITORY = """SELECT DISTINCT project_root FROM _parts
    WHERE project_root NOT NULL AND coalesce(git_root, git_remote, root_commit) IS NULL"""
_NAMED = """message_count AND project_root IN
    (SELECT project_root FROM _enrich_projects WHERE ? IN (project_root, part_of) OR project = ?)"""
_EXTENTS = f"""SELECT s, message_count, (SELECT n FROM _raw_messages m WHERE m.s = r.s ORDER BY position, n LIMIT 1),
    (SELECT n FROM _raw_messages m WHERE m.s = r.s ORDER BY position DESC, n DESC LIMIT 1)
    FROM _raw_sessions r WHERE s {AMONG}"""
_MESSAGES = f"SELECT group_concat(n) FROM _raw_messages m WHERE s {AMONG} AND {{}}"
_FOLDERS = "SELECT primary_cwd, cwd, target_file FROM _raw_messages JOIN _raw_sessions USING (s) WHERE n = ?"
_LINEAGE = """WITH RECURSIVE line(id) AS (
        SELECT ? UNION SELECT forked_from FROM _raw_sessions JOIN line ON session_id = id WHERE forked_from NOT NULL)
    SELECT s FROM line JOIN _raw_sessions ON session_id = id"""
_FINAL_REPLY = """SELECT (SELECT r.n FROM _raw_messages r WHERE r.s = m.s AND r.position > m.position
        AND r.position < coalesce((SELECT o.position FROM _raw_messages o WHERE o.s = m.s AND o.position > m.position
            AND +o.type = 'user_prompt' ORDER BY o.position LIMIT 1), 1 << 62)
        AND +r.type = 'assistant' AND r.agent_id IS NULL ORDER BY r.position DESC, r.n DESC LIMIT 1)
    FROM _raw_messages m WHERE m.n = ?"""

_SESSIONS = f"SELECT count(DISTINCT s) FROM _raw_messages WHERE n {AMONG}"
_BEGUN_AFTER = f"SELECT count(*) FROM _raw_sessions WHERE s {AMONG} AND start_time > ? AND kind = 'interactive'"
_SAID = f"""SELECT m.s, m.n, c.id, m.type, m.timestamp, substr(c.content, 1, {READ_CHARACTERS}),
        CASE m.type WHEN 'assistant' THEN (SELECT o.n FROM _raw_messages o WHERE o.s = m.s AND o.position < m.position
            AND +o.type = 'user_prompt' ORDER BY o.position DESC LIMIT 1) END
    FROM _raw_messages m CROSS JOIN _raw_chunks c USING (n)
    WHERE m.n {AMONG} AND +m.type IN ('user_prompt', 'assistant', 'summary')"""
_LATEST = f"""SELECT n FROM _raw_messages WHERE n {AMONG} AND +type IN ('user_prompt', 'assistant')
    AND agent_id IS NULL AND +timestamp > ? ORDER BY +timestamp DESC LIMIT ?"""


class Said(Match):
    """A prompt, a reply or a summary."""

    where: ProjectCell
    session: int
    score: float


class ProjectCell(Candidates):
    """The project's sessions in one cell."""

    def __init__(self, cell: Cell, db: apsw.Connection, readable: Readable, own: list[int], excluded: Projects) -> None:
        super().__init__(cell, db)
        self.readable = readable
        self.own_sessions = [s for s in readable.sessions if s in own]
        """The asking session, and those that it was forked from, whose turns it holds too."""
        self.other_sessions = [s for s in readable.sessions if s not in own]
        self._excluded = excluded
        self._compacted_at = 0

    def allow_unseen(self, compacted_at: int) -> None:
        """Make candidates of what the asking session cannot see: other sessions, and its own up to a compaction."""
        self._compacted_at = compacted_at
        # A session that was stored in one piece is marked without reading its rows.
        runs, scattered = [], []
        for s, count, first, last in self.db.execute(_EXTENTS, (str(self.other_sessions),)):
            if first is not None and last - first + 1 == count and s not in self.readable.in_part:
                runs.append((first, count))
            else:
                scattered.append(s)
        messages = _MESSAGES.format(self.readable.message_test("m"))
        numbers = numbers_in(self.db.execute(messages, (str(scattered),)).get)
        if compacted_at and self.own_sessions:
            compacted = self.db.execute(messages + " AND +n <= ?", (str(self.own_sessions), compacted_at))
            numbers += numbers_in(compacted.get)
        self.allow_only(numbers)
        for first, count in runs:
            self.allowed[first : first + count] = b"\1" * count

    def is_unseen(self, session: int, n: int, kind: str) -> bool:
        """Check one message exactly, since `allow_unseen` judges a run of messages by its two ends."""
        if self.is_hidden(n):
            return False
        if session in self.other_sessions:
            return True
        return session in self.own_sessions and n <= self._compacted_at and kind != "summary"

    def is_hidden(self, n: int) -> bool:
        """Return whether, at this message, a session worked in another project, or strayed into an excluded one."""
        if self.readable.in_part:
            may_read = f"SELECT {self.readable.message_test('m')} FROM _raw_messages m WHERE n = ?"
            if not self.db.execute(may_read, (n,)).get:
                return True
        if not self._excluded:
            return False
        began_in, *paths = self.db.execute(_FOLDERS, (n,)).get
        return any(self._excluded.judge_beyond(began_in, path).answer for path in paths)

    def read(self, numbers: list[int]) -> list[Said]:
        """Return those of these messages that the asking session may be told."""
        messages = []
        for session, *fields in rows_of(self.db, _SAID, str(numbers)):
            said = Said(*fields)
            said.where, said.session = self, session
            if self.is_unseen(session, said.n, said.kind):
                messages.append(said)
        return messages

    def count_sessions(self, numbers: list[int]) -> int:
        return int(self.db.execute(_SESSIONS, (str(numbers),)).get)

    def begun_after(self, time: int | None) -> int:
        """Count the project's other sessions that began later than this."""
        return sum([count for (count,) in rows_of(self.db, _BEGUN_AFTER, str(self.other_sessions), time)])

    def said_after(self, numbers: list[int], time: int, most: int) -> list[Match]:
        return list(self.read([n for (n,) in rows_of(self.db, _LATEST, str(numbers), time, most)]))

    def final_reply(self, n: int) -> int | None:
        """Return the last reply of the turn that this message is in, if one comes after it."""
        rows = rows_of(self.db, _FINAL_REPLY, n)
        return rows[0][0] if rows else None


class Project:
    """A project as one host's session sees it. `with` finds its `cells`, and closes those that it opened."""

    def __init__(
        self,
        settings: Settings,
        folder: str | None,
        session: str = "",
        open_cells: dict[Cell, apsw.Connection] | None = None,
    ) -> None:
        """Without a `folder` it stands for all projects. Without `open_cells` it opens the cells itself."""
        self.cells: list[ProjectCell] = []
        self._new_clone: Place | None = None
        self.settings = settings
        self._folder = folder
        self._session = session
        self._given = open_cells
        self._opened: dict[Cell, apsw.Connection] = {}

    def __enter__(self) -> Project:
        if self._given is None:
            self._opened = self.settings.open_cells(HISTORY)
        self._find_in(self._given or self._opened)
        return self

    def __exit__(self, *_: object) -> None:
        for db in self._opened.values():
            db.close(force=True)

    def clone_with_namesake(self) -> str | None:
        """Return the folder's repository, if no cell knows it and a folder of its name is known as no repository."""
        if not (place := self._new_clone):
            return None
        cells = self._given or self._opened
        names = {spelling.name_of(root) for db in cells.values() for (root,) in rows_of(db, _WITHOUT_REPOSITORY)}
        if names and names & {spelling.name_of(place.root), spelling.name_of(place.origin or "")}:
            return place.root
        return None

    def _find_in(self, cells: dict[Cell, apsw.Connection]) -> None:
        excluded = self.settings.excluded_projects()
        if excluded.may_hold(self._folder):
            return
        project = OwnProject(self.settings.home, [self._folder], hurry=True) if self._folder else None
        name = self._name_of(project, cells) if project else None
        where = ["message_count"] if project is None or name is None else [_NAMED, project.places[0].root, name]

        def admits(work: Whereabouts) -> bool:
            if project and not work.is_in(project):
                return False
            is_excluded = excluded.may_hold(work.cwd, work.counts_as, work.remote, work.root_commit)
            return work.is_allowed(self.settings.access) and not is_excluded

        for cell, db in cells.items():
            try:
                if project:
                    project.prepare_for(db)
                readable = Readable(db, admits, *where)
            except (apsw.Error, UnicodeError):
                # One damaged cell must not hide the other hosts' history.
                continue
            if readable.sessions:
                own = [s for (s,) in rows_of(db, _LINEAGE, self._session)]
                self.cells.append(ProjectCell(cell, db, readable, own, excluded))

    def _name_of(self, project: OwnProject, cells: dict[Cell, apsw.Connection]) -> str | None:
        """Return the name that the project's clones share. A cell may know only one of them, and a fresh one none."""
        place = project.places[0]
        for db in cells.values():
            for (name,) in rows_of(db, _PROJECT_NAME, place.root):
                return name  # type: ignore[no-any-return]
        if place.tree:
            self._new_clone = place
            return None
        # What is no repository has no clones to look for, only other spellings and a project around it.
        names = {spelling.key(root): name for db in cells.values() for root, name in rows_of(db, _PROJECT_NAMES)}
        steps = spelling.key(place.root)
        above = [names[steps[:end]] for end in range(len(steps), 0, -1) if steps[:end] in names]
        return str(above[0]) if above else ""


def rows_of(db: apsw.Connection, sql: str, *values: str | int | None) -> list[Any]:
    """Return a query's rows, or none if the cell is damaged: it must not hide the others. `flex health` reports it."""
    try:
        return db.execute(sql, values).fetchall()
    except (apsw.Error, UnicodeError):
        return []
