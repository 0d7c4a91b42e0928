"""Finds the one session, message or file that a short argument means, or says which ones it could mean."""

from __future__ import annotations

import json
import os
from weakref import WeakKeyDictionary

from flex.base.errors import FlexError
from flex.base.paths import as_stored
from flex.base.system.paths import name_of
from flex.cell import codebases, projects
from flex.query.answer import Ambiguous
from flex.query.cuts import Cuts
from flex.query.run import run_sql

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.history.presets.file_names import Span
    from flex.query.member import Member
    from flex.query.scope import Scope

CANDIDATES = 20
CANDIDATES_FOR_PERSON = 8
UUID_CHARACTERS = 36
SHORTEST_UUID, SHORTEST_ID = 8, 16
_FOUND: WeakKeyDictionary[Scope, dict[str, tuple[str, list[Span]]]] = WeakKeyDictionary()
_NEIGHBOURS = """SELECT (SELECT max(session_id) FROM _raw_sessions WHERE session_id < ?1),
    (SELECT min(session_id) FROM _raw_sessions WHERE session_id > ?1)"""


class NoSuchSession(FlexError):
    pass


def _ambiguous(scope: Scope, rows: list[dict[str, Any]], what: str, every: str, text: str) -> Ambiguous:
    """Return the error that shows the candidates. `every` is the query that lists all candidates, given `text`."""
    cuts = Cuts()
    shown = cuts.to_limit(rows, CANDIDATES, what)
    if cuts:
        literal = "'" + text.replace("'", "''") + "'"
        scope.notice(cuts.notice(f"`{every.format(literal)}`"))
    return Ambiguous(shown)


def session(scope: Scope, given: str) -> str:
    """Return a session's whole id, given that, a prefix of it, or the id of one of its messages."""
    rows = run_sql(
        scope,
        """SELECT session_id, project, title, started_at FROM sessions
        WHERE session_id >= :given AND session_id < :given || char(1114111) ORDER BY session_id""",
        {"given": given},
    ) or run_sql(scope, "SELECT session_id FROM messages WHERE id = ?", (given,))
    if not rows:
        raise NoSuchSession(
            f"no session's id starts with {given!r}",
            hint="list them: SELECT session_id, project, title FROM sessions ORDER BY start_time DESC LIMIT 20",
        )
    if len(rows) > 1 and rows[0]["session_id"] != given:
        scope.notice(f"{given!r} is ambiguous: these sessions fit; give more of the id")
        every = "SELECT session_id, project, title, started_at FROM sessions WHERE instr(session_id, {}) = 1"
        raise _ambiguous(scope, rows, "sessions", every, given)
    return str(rows[0]["session_id"])


def session_for_person(scope: Scope, given: str) -> str:
    """Return what `session` does. Where it fits none or several, the error says what to do at a terminal."""
    try:
        return session(scope, given)
    except NoSuchSession as error:
        raise FlexError(
            error.message, hint="`flex sessions --all` lists recent ones, and finds them by words"
        ) from None
    except Ambiguous as several:
        fitting = ""
        for candidate in several.rows[:CANDIDATES_FOR_PERSON]:
            fitting += f"\n  {candidate['session_id']}  {candidate['title'] or ''}"
        if len(several.rows) > CANDIDATES_FOR_PERSON:
            fitting += "\n  and others"
        raise FlexError(f"{given!r} fits several sessions", hint=f"give more of the id:{fitting}") from None


def short_id(scope: Scope, session_id: str) -> str:
    """Return as much of an id as tells it from all the others. Only a UUID's start says enough for later ones too."""
    is_uuid = len(session_id) == UUID_CHARACTERS and session_id.count("-") == 4
    length = SHORTEST_UUID if is_uuid else SHORTEST_ID
    for member in scope.members:
        for neighbour in member.db.execute(_NEIGHBOURS, (session_id,)).get:
            while neighbour and length < len(session_id) and neighbour.startswith(session_id[:length]):
                length += 1
    return session_id[:length]


def find_session(scope: Scope, given: str) -> tuple[Member, int, str]:
    """Return the member that holds a session, its number there and its whole id. The caller may read all of it."""
    session_id = session(scope, given)
    for member in scope.members:
        number = f"SELECT s FROM _raw_sessions WHERE session_id = ? AND message_count AND {member.may_read_session}"
        if (s := member.db.execute(number, (session_id,)).get) is not None:
            return member, s, session_id
    raise AssertionError("a session that was resolved is in no member")


def message(scope: Scope, given: str) -> str:
    if not run_sql(scope, "SELECT 1 FROM chunks WHERE id = ?", (given,)):
        raise FlexError(
            f"there is no message with the id {given!r}",
            hint="take a whole `id` from a search; for a session's id, use @story",
        )
    return given


def file(scope: Scope, given: str) -> str:
    """Return a file's whole path, given that, its end, or the file's name."""
    return find_file(scope, given)[0]


def file_spans(scope: Scope, given: str) -> str:
    """Return a JSON array of each path that the file has had, with from when and until when."""
    return json.dumps(find_file(scope, given)[1])


def find_file(scope: Scope, given: str) -> tuple[str, list[Span]]:
    """Return a file's path and all that it has had. They are kept for the rest of the query, since this may run git."""
    found = _FOUND.setdefault(scope, {})
    if given not in found:
        found[given] = _find_file(scope, given)
    return found[given]


def _find_file(scope: Scope, given: str) -> tuple[str, list[Span]]:
    from flex.history.presets import file_names

    given = given.replace("\0", " ")
    path = scope.home.expand(given) if given.startswith("~") else as_stored(given).removeprefix("./")
    path = path.removeprefix(".\\")
    here = os.path.normpath(os.path.join(scope.caller.cwd or "", path))
    if scope.caller.cwd and path.startswith(("../", "..\\")):
        path = here
    named = _files_named(scope, name_of(path))
    ending = "/" + path.replace("\\", "/").lstrip("/")
    fitting = [row for row in named if row["path"] == path]
    fitting = fitting or [row for row in named if row["path"].replace("\\", "/").endswith(ending)]
    if len(fitting) > 1:
        # A mistyped path is no second file.
        fitting = [row for row in fitting if _was_reached(scope, row["path"])] or fitting
    # One file in several clones is no ambiguity.
    files = {file_names.file_uuid(scope, row["path"]) or row["path"]: row for row in reversed(fitting)}
    spans = file_names.spans(scope, file_names.other_names(scope, here))
    if _is_visible(scope, spans):
        if len(files) > 1:
            scope.notice(f"{len(files)} files fit {given!r}; this is {here}, in the current project")
        its_paths = {each for each, _, _ in spans}
        known = [row["path"] for row in fitting if row["path"] in its_paths]
        if known and here not in known:
            return known[0], spans
        return here, spans
    if not fitting:
        others = ""
        if named:
            others = "; files of that name: " + ", ".join(row["path"] for row in named[:3])
        scope.notice(f"agents have touched no file called {given!r}{others}")
        return path, []
    chosen = list(files.values())
    if len(chosen) > 1:
        chosen = _in_callers_project(scope, fitting, files)
        if len(chosen) != 1:
            scope.notice(f"{given!r} is ambiguous: {len(files)} files fit; ask again with one of these paths")
            paths = {row["path"] for row in files.values()}
            every = "SELECT DISTINCT path FROM file_events WHERE name = {}"
            name = ending.rpartition("/")[2]
            raise _ambiguous(scope, [row for row in fitting if row["path"] in paths], "files", every, name)
        scope.notice(f"{len(files)} files fit {given!r}; this is {chosen[0]['path']}, in the current project")
    chosen_path = chosen[0]["path"]
    return chosen_path, file_names.spans(scope, [(chosen_path, codebases.FOR_EVER)])


def _files_named(scope: Scope, name: str) -> list[dict[str, Any]]:
    """Return a row for each path with that file name, the latest first."""
    select = """SELECT path, count(*), count(DISTINCT s), datetime(max(timestamp), 'unixepoch')
        FROM _edges_file CROSS JOIN _raw_messages USING (n) WHERE name = ? AND {} GROUP BY path"""
    rows: dict[str, dict[str, Any]] = {}
    for member in scope.members:
        for path, events, sessions, last in member.db.execute(select.format(member.may_read_session), (name,)):
            row = rows.setdefault(path, {"path": path, "events": 0, "sessions": 0, "last_seen": None})
            row["events"] += events
            row["sessions"] += sessions
            row["last_seen"] = max(row["last_seen"] or "", last or "") or None
    return sorted(rows.values(), key=lambda row: row["last_seen"] or "", reverse=True)


def _is_visible(scope: Scope, spans: list[Span]) -> bool:
    return any(run_sql(scope, "SELECT 1 FROM file_events WHERE path = ? LIMIT 1", span[:1]) for span in spans)


def _was_reached(scope: Scope, path: str) -> bool:
    """Return whether any call on this path worked."""
    select = "SELECT 1 FROM _edges_file CROSS JOIN _raw_messages USING (n) WHERE path = ? AND success IS NOT 0 AND {}"
    return any(
        member.db.execute(select.format(member.may_read_session) + " LIMIT 1", (path,)).get for member in scope.members
    )


def _in_callers_project(
    scope: Scope, fitting: list[dict[str, Any]], files: dict[str, dict[str, Any]]
) -> list[dict[str, Any]]:
    from flex.history.presets.file_names import file_uuid

    root = caller_project(scope)
    if root is None or root == scope.home.user:
        return []
    dbs = [member.db for member in scope.members]
    known = codebases.project_of(dbs, root)
    trees = {root, *(codebases.trees_of(dbs, known[1]) if known else ())}
    paths = [row["path"] for row in fitting if projects.is_within(row["path"], trees)]
    return [files[key] for key in {file_uuid(scope, path) or path for path in paths}]


def caller_project(scope: Scope) -> str | None:
    return projects.locate(scope.caller.cwd, scope.home)[1] if scope.caller.cwd else None
