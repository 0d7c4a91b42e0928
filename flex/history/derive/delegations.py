"""Which agent started which. A sub-agent is a session of its own in some hosts, and an `agent_id` in others."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    import apsw

# A call names its child best. Without one, a sub-agent still shows by its own messages.
_EDGES = """SELECT s, coalesce(agent_id, session_id), child_session_id, agent_type, timestamp
        FROM _raw_messages JOIN _raw_sessions USING (s) WHERE child_session_id IS NOT NULL
    UNION ALL SELECT p.s, p.session_id, c.session_id, NULL, c.start_time
        FROM _raw_sessions c JOIN _raw_sessions p ON p.session_id = c.parent_session_id WHERE c.message_count
    UNION ALL SELECT s, session_id, agent_id, NULL, min(timestamp)
        FROM _raw_messages JOIN _raw_sessions USING (s) WHERE agent_id IS NOT NULL GROUP BY s, agent_id"""


class Delegation:
    def __init__(self, s: int, parent: str, child: str, agent_type: str | None, started: int | None) -> None:
        self.s = s
        """The session that holds the parent's messages."""
        self.parent = parent
        self.child = child
        self.agent_type = agent_type
        self.started = started


class Forest:
    """All of a cell's sessions and sub-agents. `roots` are the sessions that no agent started."""

    def __init__(self, db: apsw.Connection) -> None:
        self._sessions: dict[str, int] = dict(db.execute("SELECT session_id, s FROM _raw_sessions"))
        self._children: dict[tuple[int, str], list[Delegation]] = {}
        placed = set()
        for row in db.execute(_EDGES):
            edge = Delegation(*row)
            if (child := self._node(edge.s, edge.child)) not in placed and edge.child != edge.parent:
                placed.add(child)
                self._children.setdefault((edge.s, edge.parent), []).append(edge)
        self.roots = [name for name, s in self._sessions.items() if (s, name) not in placed]

    def below(self, session_id: str) -> Iterator[tuple[Delegation, int]]:
        """Yield the session's sub-agents and theirs, depth first, each with its depth."""
        top = (self._sessions[session_id], session_id)
        # Damaged or edited transcripts can hold a cycle.
        seen = {top}
        stack = [(edge, 1) for edge in self._latest_first(top)]
        while stack:
            edge, depth = stack.pop()
            if (node := self._node(edge.s, edge.child)) not in seen:
                seen.add(node)
                yield edge, depth
                stack += [(child, depth + 1) for child in self._latest_first(node)]

    def _node(self, s: int, name: str) -> tuple[int, str]:
        """Return an agent's session and name, since an `agent_id` is unique only within its session."""
        return self._sessions.get(name, s), name

    def _latest_first(self, node: tuple[int, str]) -> list[Delegation]:
        children = self._children.get(node, ())
        return sorted(children, key=lambda edge: (edge.started or 0, edge.child), reverse=True)
