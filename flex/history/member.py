"""A history cell in a query: the tables that SQL is shown, and the sessions that the caller may read."""

from __future__ import annotations

from flex.query.member import Member

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.query.caller import Access
    from flex.query.member import Views
    from flex.query.own_project import OwnProject


ROWID = "rowid"
BY_SESSION = "true"
"""The view joins `_raw_sessions`, which holds only what the caller may read; see `visible`."""
BY_ROWID = "EXISTS (SELECT 1 FROM _raw_messages m JOIN _raw_sessions USING (s) WHERE m.n = t.rowid)"

# Each table's key, and the test that keeps a row within a host's projects.
TABLES: Views = {
    "messages": (("id",), BY_SESSION),
    "sessions": (("session_id",), BY_SESSION),
    "file_events": (("chunk_id", "path", "operation"), BY_SESSION),
    "observations": (("id",), BY_SESSION),
    "co_changes": (("turn_id", "path", "other_path"), BY_SESSION),
    "delegations": (("session_id", "parent", "child"), BY_SESSION),
    "url_events": (("chunk_id", "url"), BY_SESSION),
    "chunks": (("id",), BY_SESSION),
    "files": (("id", "file"), BY_SESSION),
    "agent_key_chunks": (("id",), BY_SESSION),
    "session_repository_evidence": (("chunk_id", "evidence_path", "operation_type"), BY_SESSION),
    "_edges_source": (("chunk_id",), BY_SESSION),
    "_edges_tool_ops": (("chunk_id",), BY_SESSION),
    "_edges_delegations": (("chunk_id",), BY_SESSION),
    "_edges_file_identity": (("chunk_id", "file_uuid"), BY_SESSION),
    "_meta": (("key", "value"), "false"),
    "_raw_chunks": ((ROWID,), BY_ROWID),
    "chunks_fts": ((ROWID,), BY_ROWID),
    "content_fts": ((ROWID,), BY_ROWID),
}


class HistoryMember(Member):
    has_sessions = True

    def views(self) -> Views:
        return TABLES

    def keep_to_caller(self, access: Access | None, own: OwnProject | None) -> None:
        if access and access.projects is not None and self.cell.in_history:
            self._keep_to_sessions(_allowed_sessions(self.db, access))
        elif own and self.cell.in_history:
            self._keep_to_sessions(own.sessions(self.db))

    def _keep_to_sessions(self, sessions: list[int]) -> None:
        from flex.history import visible

        self.sessions = ",".join(map(str, sessions))
        self.readable = "SELECT n FROM _raw_messages WHERE s IN (SELECT s FROM temp._raw_sessions)"
        visible.keep_to_sessions(self.db, self.sessions)
        others = "SELECT 1 FROM main._raw_sessions WHERE message_count AND s NOT IN (SELECT s FROM temp._raw_sessions)"
        self.hides_some = bool(self.db.execute(f"SELECT EXISTS ({others})").get)


def prepare_members(members: list[Member], own: OwnProject | None) -> None:
    if members[0].sessions is not None:
        from flex.history import visible

        visible.offer_graph(members)
        if own:
            visible.name_projects_alone(members, own.chosen_names)


def _allowed_sessions(db: apsw.Connection, access: Access) -> list[int]:
    """Return the numbers of the sessions in the projects that config.toml lets the host read."""
    places = db.execute(
        """SELECT own_name, project_root, primary_cwd, git_remote, root_commit, group_concat(s)
        FROM main._raw_sessions LEFT JOIN main._enrich_projects USING (project_root) GROUP BY 1, 2, 3, 4, 5"""
    )
    sessions: list[int] = []
    for *place, listed in places:
        if access.allows_project(*place):
            sessions += map(int, listed.split(","))
    return sessions
