"""The session rows that one commit touches."""

from __future__ import annotations

import os

import apsw
import msgspec

from flex.base.home import Home
from flex.cell import git, projects
from flex.cell.belonging import Projects
from flex.history.readers.records import SessionFact
from flex.history.store import openings, tombstones
from flex.history.store.excluded_times import ExcludedTimes
from flex.history.store.openings import FORGOTTEN_TITLE, MAKESHIFT, title_from
from flex.history.store.rows import Load, Row
from flex.text.redact import redact

NAMING_CHARACTERS = 8
"""So much of a session's id is in the name of its transcript."""
ADD_PROJECT = "INSERT OR IGNORE INTO _enrich_projects (project_root, project) VALUES (?, ?)"


class Session(msgspec.Struct):
    """A row of `_raw_sessions`."""

    s: int
    session_id: str
    host: str
    title: str | None
    title_rank: int
    primary_cwd: str | None
    git_root: str | None
    git_remote: str | None
    project_root: str | None
    parent_session_id: str | None
    forked_from: str | None
    start_time: int | None
    end_time: int | None
    message_count: int
    root_commit: str | None
    launch: str | None
    kind: str


COLUMNS = ", ".join(Session.__struct_fields__)


class Sessions:
    """Sessions are changed in memory while a load is stored, and `save` writes them back."""

    def __init__(self, db: apsw.Connection, home: Home, host: str, excluded: Projects) -> None:
        self._db = db
        self._home = home
        self._host = host
        self._excluded = excluded
        self._touched: dict[str, Session] = {}
        self._transcripts: list[str] = []
        self._guessed: set[str] = set()
        self._coming_facts: dict[str, SessionFact] = {}
        self._places: dict[str, tuple[str | None, str]] = {}
        self._times: dict[str, ExcludedTimes] = {}

    def get(self, session_id: str) -> Session:
        if session_id not in self._touched:
            select = f"SELECT {COLUMNS} FROM _raw_sessions WHERE session_id = ?"
            found = self._db.execute(select, (session_id,)).get
            if found is None:
                self._db.execute("INSERT INTO _raw_sessions (session_id, host) VALUES (?, ?)", (session_id, self._host))
                found = self._db.execute(select, (session_id,)).get
            self._touched[session_id] = Session(*found)
            if tombstones.holds(self._db, tombstones.of_session(session_id)):
                self.freeze_title(session_id)
        return self._touched[session_id]

    def freeze_title(self, session_id: str) -> None:
        """Take no more titles from the host, since they could repeat a forgotten message."""
        self.get(session_id).title_rank = FORGOTTEN_TITLE

    def retitle(self, session_id: str) -> None:
        """Have `save` work a title out again that came from the session's messages."""
        session = self.get(session_id)
        if session.title_rank == openings.FROM_REQUEST:
            session.title = None

    def look_ahead(self, load: Load) -> None:
        """Note each session's remote, origin and file.

        They come after its messages, but decide whether those are stored.
        """
        self._transcripts = [os.fsdecode(file.path) for file in load.files]
        for fact in load.facts:
            if fact.git_remote or fact.parent_session_id or fact.forked_from:
                self._coming_facts.setdefault(fact.session_id, fact)

    def admit(self, row: Row) -> Session | None:
        """Count a new message into its session, and return that.

        Return None if the user excluded the project that it is about, or if it could repeat a forgotten message.
        """
        session = self.get(row.session_id)
        if session.title_rank == FORGOTTEN_TITLE and row.is_note_on_session:
            return None
        # A sub-agent's file may be read first, and may have run elsewhere.
        earliest = row.timestamp is not None and (session.start_time is None or row.timestamp < session.start_time)
        if row.cwd and (session.primary_cwd is None or (earliest and not self._is_excluded(session))):
            self._place(session, row.cwd)
        if self._excluded:
            if session.primary_cwd is None:
                self._place_by_file_name(session)
            if self._is_excluded(session, row.git_branch) or self._reaches_into_excluded(session, row):
                return None
            if self._excluded_times(session).may_tell_of_one(row):
                return None
        session.message_count += 1
        if earliest:
            session.start_time = row.timestamp
        if row.timestamp is not None:
            session.end_time = max(row.timestamp, session.end_time or 0)
        return session

    def note_copy(self, session_id: str, n: int) -> None:
        """Note that a session repeats message `n`.

        A Claude Code fork shows only so, and its last copy names its source.
        """
        owner = "SELECT session_id FROM _raw_messages JOIN _raw_sessions USING (s) WHERE n = ?"
        original = self._db.execute(owner, (n,)).get
        if original not in (None, session_id) and self.get(original).forked_from != session_id:
            self.get(session_id).forked_from = original

    def apply_fact(self, fact: SessionFact) -> None:
        session = self.get(fact.session_id)
        if fact.cwd and session.primary_cwd is None:
            self._place(session, fact.cwd)
        title = self._unless_forgotten(fact.title and title_from(fact.title))
        if self._excluded and self._excluded_times(session):
            title = None
        if title and fact.title_rank >= session.title_rank and not self._is_excluded(session):
            session.title, session.title_rank = title, fact.title_rank
        session.launch = fact.launch or session.launch
        session.parent_session_id = fact.parent_session_id or session.parent_session_id
        session.forked_from = fact.forked_from or session.forked_from
        session.git_remote = self._unless_forgotten(fact.git_remote) or session.git_remote

    def save(self) -> None:
        marks = ", ".join("?" * len(Session.__struct_fields__))
        for session in self._touched.values():
            if session.message_count:
                self._describe(session)
            if not session.message_count and self._is_excluded(session):
                # Its remote stays: for the lines that are still to come, it may be all that gives it away.
                session.title = None
            elif not session.message_count and session.title_rank == FORGOTTEN_TITLE:
                session.title = session.git_remote = None
                session.primary_cwd = session.git_root = session.project_root = session.root_commit = None
            self._db.execute(
                f"REPLACE INTO _raw_sessions ({COLUMNS}) VALUES ({marks})", msgspec.structs.astuple(session)
            )
            if session.project_root is not None and session.message_count:
                # Named for now; `identify` tells it from others of the same name.
                (name,) = projects.short_names([session.project_root]).values()
                self._db.execute(ADD_PROJECT, (session.project_root, name))

    def _describe(self, session: Session) -> None:
        """Give a session the kind, and if it needs one the title, that its stored messages point to."""
        session.kind = openings.kind_of_session(self._db, session.s, session.launch, session.parent_session_id)
        if session.title_rank == FORGOTTEN_TITLE:
            session.title = session.title or openings.first_request(self._db, session.s, session.host).text
        elif session.title is None or session.title_rank == MAKESHIFT:
            session.title, session.title_rank, _ = openings.own_title(self._db, session.s, session.host)

    def _excluded_times(self, session: Session) -> ExcludedTimes:
        if session.session_id not in self._times:
            self._times[session.session_id] = ExcludedTimes(self._db, session.session_id)
        return self._times[session.session_id]

    def _unless_forgotten(self, fact: str | None) -> str | None:
        if not fact or tombstones.holds(self._db, tombstones.of_fact(fact)):
            return None
        return fact

    def _place(self, session: Session, cwd: str) -> None:
        if cwd != session.primary_cwd:
            session.primary_cwd = cwd
            before = session.project_root
            session.git_root, session.project_root = self._locate(cwd)
            if before not in (None, session.project_root):
                session.root_commit = session.git_remote = None
            if session.git_root and not session.git_remote:
                url = git.remote(session.git_root)
                session.git_remote = self._unless_forgotten(url and redact(url))

    def _place_by_file_name(self, session: Session) -> None:
        """Guess a session's folder from its transcript's name, but only an excluded one, to keep it out."""
        from flex.cell.belonging.transcript_names import folder_behind

        if session.session_id in self._guessed:
            return
        self._guessed.add(session.session_id)
        for path in self._transcripts:
            is_its_own = session.session_id[:NAMING_CHARACTERS] in os.path.basename(path)
            if is_its_own and (folder := folder_behind(self._excluded, path)):
                self._place(session, folder)

    def _locate(self, cwd: str) -> tuple[str | None, str]:
        if cwd not in self._places:
            self._places[cwd] = projects.locate(cwd, self._home)
        return self._places[cwd]

    def _is_excluded(self, session: Session, branch: str | None = None) -> bool:
        """Return whether the session, or one that it came from, may be in an excluded project.

        A fork repeats its source and a sub-agent does its parent's work, wherever they run.
        """
        seen: set[str] = set()
        while self._excluded and session.session_id not in seen:
            seen.add(session.session_id)
            fact = self._coming_facts.get(session.session_id) or SessionFact(session_id=session.session_id)
            recorded = (session.project_root, fact.git_remote or session.git_remote, session.root_commit)
            if self._excluded.may_hold(session.primary_cwd, *recorded, branch):
                return True
            origin = fact.parent_session_id or fact.forked_from or session.parent_session_id or session.forked_from
            if not origin or not self._db.execute("SELECT 1 FROM _raw_sessions WHERE session_id = ?", (origin,)).get:
                break
            session, branch = self.get(origin), None
        return False

    def _reaches_into_excluded(self, session: Session, row: Row) -> bool:
        """Return whether a message of another project's session was said in an excluded one, or is a call on it."""
        from flex.cell.belonging.calls import Call

        call = Call(self._excluded, row.tool_name, row.tool_input, row.cwd)
        if call.may_read_inside():
            return True
        paths = [row.cwd, row.target_file, *call.named_paths()]
        paths += [path for event in row.files for path in (event.path, event.moved_to)]
        return any(self._excluded.judge_beyond(session.primary_cwd, path).answer for path in paths)
