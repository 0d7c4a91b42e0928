"""Makes a cell's connection show only the caller's part of it.

SQLite looks for a name in the temporary schema first. So a temporary `_raw_sessions` that holds only some sessions,
with the cell's views made again over it, keeps every statement that joins sessions to those, whoever wrote it.
Where a session also worked in a hidden project, a temporary `_raw_messages` leaves those turns out in the same way.
"""

from __future__ import annotations

import functools
import json

from flex.query.member import make_views_again

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.history.derive.graph import GraphRow
    from flex.history.readable import Readable
    from flex.query.member import Member

GRAPH_SESSIONS = 1_000
"""How many of the newest sessions the graph takes in.

A query waits for this graph, unlike the one over all projects.
"""
GRAPHS_KEPT = 4
STANDING = ("community_id", "community_label", "centrality", "is_hub", "is_bridge")

_COPIED = ("_raw_sessions", "_enrich_projects", "_enrich_parts")
_NODES = f"""SELECT coalesce(end_time, 0), session_id, iif(json_valid(terms), terms, '{{}}')
    FROM _raw_sessions JOIN _enrich_sessions USING (s) ORDER BY 1 DESC, 2 DESC LIMIT {GRAPH_SESSIONS}"""
# A tree of sub-agents ends at a hidden session, and begins anew below it. An agent's id is unique only in its session.
_DELEGATIONS = """CREATE TEMP VIEW _enrich_delegations AS
    WITH RECURSIVE seen AS (
        SELECT d.*, session_id FROM main._enrich_delegations d JOIN temp._raw_sessions USING (s)
        WHERE child NOT IN (SELECT session_id FROM main._raw_sessions EXCEPT SELECT session_id FROM temp._raw_sessions)
            AND (s NOT IN ({in_part}) OR EXISTS
                (SELECT 1 FROM _raw_messages m WHERE m.s = d.s AND d.child IN (m.agent_id, m.child_session_id)))
    ), tree AS (
        SELECT s, session_id AS root, parent, child, agent_type, 1 AS depth, depth AS stored FROM seen
        WHERE parent = session_id AND parent NOT IN (SELECT child FROM seen)
        UNION
        SELECT d.s, tree.root, d.parent, d.child, d.agent_type, tree.depth + 1, d.depth FROM tree
        JOIN seen d ON d.parent = tree.child AND d.depth = tree.stored + 1 AND (d.s = tree.s OR d.parent = d.session_id)
    )
    SELECT s, root, parent, child, agent_type, depth FROM tree"""
# Such a session is shown as if it had only the visible turns: its title and outline may tell of the others.
_IN_PART = """CREATE TEMP VIEW _raw_messages AS SELECT * FROM main._raw_messages m WHERE {may_read};
    CREATE TEMP VIEW _enrich_sessions AS
        SELECT e.s, iif(r.s IS NULL, e.message_count, r.message_count) AS message_count, last_n,
            iif(r.s IS NULL, outline, NULL) AS outline, iif(r.s IS NULL, terms, '{{}}') AS terms
        FROM main._enrich_sessions e LEFT JOIN temp._raw_sessions r ON r.s = e.s AND r.s IN ({in_part});
    DELETE FROM temp._enrich_parts AS m WHERE NOT {is_visible_part};
    UPDATE temp._raw_sessions AS r SET (message_count, start_time, end_time) =
        (SELECT sum(message_count), min(start_time), max(end_time) FROM temp._enrich_parts w WHERE w.s = r.s)
        WHERE s IN ({in_part});
    UPDATE temp._raw_sessions AS r SET (project_root, primary_cwd, git_root, git_remote, root_commit) =
        (SELECT worked_in, coalesce(git_root, worked_in), git_root, git_remote, root_commit FROM temp._enrich_parts w
            WHERE w.s = r.s ORDER BY start_time LIMIT 1)
        WHERE s IN ({in_part}) AND s NOT IN (SELECT s FROM temp._enrich_parts WHERE worked_in IS NULL)"""
_RETITLE = """UPDATE temp._raw_sessions SET title = visible.title FROM (
    SELECT s, title, min(start_time) FROM _parts WHERE s IN ({in_part}) GROUP BY s
    ) visible WHERE visible.s = _raw_sessions.s"""


def keep_to(db: apsw.Connection, readable: Readable) -> None:
    """Hide all that is not `readable`."""
    sessions, in_part = ",".join(map(str, readable.sessions)), ",".join(map(str, readable.in_part))
    definitions = "SELECT sql FROM main.sqlite_schema WHERE tbl_name IN (?, ?, ?) AND sql NOT NULL ORDER BY type DESC"
    for (sql,) in db.execute(definitions, _COPIED).fetchall():
        db.execute(str(sql).replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
    standing = ", ".join(f"standing(session_id, '{column}') AS {column}" for column in STANDING)
    db.execute(
        f"""INSERT INTO temp._raw_sessions SELECT * FROM main._raw_sessions WHERE s IN ({sessions});
        INSERT INTO temp._enrich_parts SELECT * FROM main._enrich_parts WHERE s IN ({sessions})"""
    )
    if in_part:
        tests = {"may_read": readable.message_test("m"), "is_visible_part": readable.part_test("m")}
        db.execute(_IN_PART.format(in_part=in_part, **tests))
    db.execute(
        f"""INSERT INTO temp._enrich_projects SELECT * FROM main._enrich_projects WHERE project_root IN
            (SELECT project_root FROM temp._raw_sessions UNION SELECT worked_in FROM temp._enrich_parts);
        CREATE TEMP VIEW _enrich_graph AS SELECT s, {standing} FROM _raw_sessions
            WHERE EXISTS (SELECT 1 FROM _enrich_sessions e WHERE e.s = _raw_sessions.s);
        {_DELEGATIONS.format(in_part=in_part)};
        ANALYZE temp.sqlite_schema;
        INSERT INTO temp.sqlite_stat1 SELECT * FROM main.sqlite_stat1 WHERE tbl IN {_COPIED};
        ANALYZE temp.sqlite_schema"""
    )
    make_views_again(db)
    if in_part:
        db.execute(_RETITLE.format(in_part=in_part))


def offer_graph(members: list[Member]) -> None:
    """Have hubs and communities worked out again when a query first asks, since the stored graph spans all projects."""

    @functools.cache
    def standings() -> dict[str, GraphRow]:
        sessions = sorted(row for member in members for row in member.db.execute(_NODES))
        return _analysed(tuple((session_id, terms) for _, session_id, terms in sessions[-GRAPH_SESSIONS:]))

    def standing(*arguments: apsw.SQLiteValue) -> apsw.SQLiteValue:
        session_id, column = map(str, arguments)
        return getattr(standings().get(session_id), column, None)

    for member in members:
        member.db.create_scalar_function("standing", standing, 2, deterministic=True)


@functools.lru_cache(GRAPHS_KEPT)
def _analysed(sessions: tuple[tuple[str, str], ...]) -> dict[str, GraphRow]:
    if not sessions:
        return {}
    from flex.history.derive.graph import Node, analyse

    found = analyse([Node(json.loads(terms), None) for _, terms in sessions])
    return {session_id: standing for (session_id, _), standing in zip(sessions, found, strict=True)}


def name_projects_alone(members: list[Member], chosen: set[str]) -> None:
    """Name the visible projects as if there were no others.

    A stored name may be a hidden clone's, or have parent folders only to tell it from a hidden project's.
    """
    from flex.cell.projects import short_names

    roots: dict[str, list[str]] = {}
    for member in members:
        for name, root in member.db.execute("SELECT project, project_root FROM temp._enrich_projects"):
            if name not in chosen:
                roots.setdefault(name, []).append(root)
    leaders = {name: _named_after(name, among) for name, among in roots.items()}
    names = short_names(leaders.values())
    for member in members:
        member.db.executemany(
            "UPDATE temp._enrich_projects SET project = ? WHERE project_root = ?",
            [(names[leaders[name]], root) for name, among in roots.items() for root in among],
        )


def _named_after(name: str, roots: list[str]) -> str:
    fitting = [root for root in roots if root.replace("\\", "/").endswith("/" + name.lstrip("/"))]
    return min(fitting or roots)
