"""The order of a session's messages. It comes from one pass over the narrow table, so a long session costs little."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, NamedTuple

from flex.history.presets.transcript.model import SubAgent
from flex.query.member import Member

# Positions begin again in a transcript that was rewritten, so the time goes first.
_ORDER = "ORDER BY timestamp, position, n"
_AGENTS = f"""SELECT agent_id, min(timestamp), json_group_array(n {_ORDER}),
        json_group_array(json_array(n, timestamp) {_ORDER})
            FILTER (WHERE type IN ('user_prompt', 'agent_prompt', 'command')),
        json_group_array(json_array(child_session_id, n) {_ORDER}) FILTER (WHERE child_session_id NOT NULL)
    FROM _raw_messages WHERE s = ? GROUP BY agent_id"""
_CHILD_SESSIONS = """SELECT session_id, s, start_time FROM _raw_sessions WHERE s != :s AND message_count
    AND (parent_session_id = :id OR session_id IN (SELECT value FROM json_each(:named)))"""


class Child(NamedTuple):
    name: str
    s: int | None
    """Its own session, if it has one."""
    started: int | None


class Thread(NamedTuple):
    """What one agent of a session said and was told. The main agent has no id."""

    session: Threads
    agent_id: str | None
    started: int | None
    numbers: list[int]
    openings: dict[int, int | None]
    """The time of each message that opens a turn, by its number, in order."""

    def as_sub_agent(self) -> SubAgent:
        first_id = self.session.member.id_of(self.numbers[0])
        return SubAgent(self.session.session_id, self.agent_id, first_id, len(self.numbers))


class Threads:
    """Those of one session, which must have messages."""

    def __init__(self, member: Member, s: int, session_id: str) -> None:
        self.member = member
        self.s = s
        self.session_id = session_id
        self.by_agent: dict[str | None, Thread] = {}
        self.starting_calls: dict[str, int] = {}
        """The first call that names each sub-agent."""
        rows: list[Any] = member.db.execute(_AGENTS, (s,)).fetchall()
        for agent_id, started, numbers, openings, calls in rows:
            self.by_agent[agent_id] = Thread(self, agent_id, started, json.loads(numbers), dict(json.loads(openings)))
            for name, n in json.loads(calls):
                self.starting_calls.setdefault(name, n)

    @cached_property
    def main(self) -> Thread:
        """The main agent's, or the first sub-agent's if only theirs are left."""
        return self.by_agent.get(None) or min(self.by_agent.values(), key=lambda thread: thread.started or 0)

    @cached_property
    def children(self) -> list[Child]:
        """The sub-agents whose messages are stored."""
        inside = [Child(name, None, thread.started) for name, thread in self.by_agent.items() if name is not None]
        values = {"s": self.s, "id": self.session_id, "named": json.dumps(list(self.starting_calls))}
        return inside + [Child(*row) for row in self.member.db.execute(_CHILD_SESSIONS, values)]

    def of_child(self, child: Child) -> Thread:
        if child.s is None:
            return self.by_agent[child.name]
        return Threads(self.member, child.s, child.name).main
