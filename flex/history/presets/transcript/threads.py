"""The order of a session's messages. Only the narrow table is read for it, so a long session costs little."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, NamedTuple

from flex.history.presets.transcript.model import SubAgent
from flex.query.member import Member

# Positions begin again in a transcript that was rewritten, so the time goes first.
_ORDER = "ORDER BY +timestamp, position, n"
_OF_AGENT = "FROM _raw_messages WHERE s = ? AND agent_id IS ?"
_OPENS_TURN = "+type IN ('user_prompt', 'agent_prompt', 'command')"
_SUB_AGENTS = """SELECT agent_id, NULL, min(timestamp) FROM _raw_messages
        WHERE s = :s AND agent_id NOT NULL GROUP BY agent_id
    UNION ALL SELECT session_id, s, start_time FROM _raw_sessions
        WHERE s != :s AND message_count
            AND (parent_session_id = :id OR session_id IN (SELECT value FROM json_each(:named)))"""


class Child(NamedTuple):
    name: str
    s: int | None
    """Its own session, if it has one."""
    started: int | None


class Thread:
    """What one agent of a session said and was told. The main agent has no id."""

    def __init__(self, member: Member, s: int, session_id: str, agent_id: str | None) -> None:
        self.member = member
        self.s = s
        self.session_id = session_id
        self.agent_id = agent_id

    @cached_property
    def numbers(self) -> list[int]:
        return [n for (n,) in self._rows(f"SELECT n {_OF_AGENT} {_ORDER}")]

    @cached_property
    def openings(self) -> dict[int, int | None]:
        """The time of each message that opens a turn, by its number, in order."""
        return dict(self._rows(f"SELECT n, timestamp {_OF_AGENT} AND {_OPENS_TURN} {_ORDER}"))

    @cached_property
    def starting_calls(self) -> dict[str, int]:
        """The first call in the session that names each sub-agent."""
        select = f"SELECT child_session_id, n FROM _raw_messages WHERE s = ? AND child_session_id NOT NULL {_ORDER}"
        calls: dict[str, int] = {}
        for name, n in self.member.db.execute(select, (self.s,)):
            calls.setdefault(name, n)
        return calls

    @cached_property
    def children(self) -> list[Child]:
        """The session's sub-agents whose messages are stored."""
        values = {"s": self.s, "id": self.session_id, "named": json.dumps(list(self.starting_calls))}
        return [Child(*row) for row in self.member.db.execute(_SUB_AGENTS, values)]

    @cached_property
    def is_main(self) -> bool:
        return self.agent_id is None or main_thread(self.member, self.s, self.session_id).agent_id == self.agent_id

    def of_child(self, child: Child) -> Thread:
        if child.s is None:
            return Thread(self.member, self.s, self.session_id, child.name)
        return Thread(self.member, child.s, child.name, None)

    def as_sub_agent(self) -> SubAgent | None:
        if not self.numbers:
            return None
        return SubAgent(self.session_id, self.agent_id, self.member.id_of(self.numbers[0]), len(self.numbers))

    def _rows(self, select: str) -> list[Any]:
        return self.member.db.execute(select, (self.s, self.agent_id)).fetchall()


def main_thread(member: Member, s: int, session_id: str) -> Thread:
    """Return the main agent's thread, or the first sub-agent's if only theirs are left."""
    if member.db.execute(f"SELECT 1 {_OF_AGENT} LIMIT 1", (s, None)).get:
        return Thread(member, s, session_id, None)
    first = f"SELECT agent_id FROM _raw_messages WHERE s = ? {_ORDER} LIMIT 1"
    return Thread(member, s, session_id, member.db.execute(first, (s,)).get)
