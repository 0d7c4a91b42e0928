"""A tool call and the conversation around it, read straight from its cell and within the caller's limits."""

from __future__ import annotations

import json
import time
from functools import cached_property

from flex.cell.identity.calls import call_changes, shell_line
from flex.query.presets import fragment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from flex.cell.identity.changes import Change
    from flex.query.member import Member

TERSE = 30
"""In bytes. A prompt such as "yes, go ahead" asks for what an earlier one describes."""
TEXT_CHARACTERS = 4_000

COLUMNS = "m.n, m.s, m.position, coalesce(m.timestamp, 0), m.agent_id, m.tool_name, m.success, m.cwd"
IN_PROJECT = "s IN (SELECT s FROM _raw_sessions JOIN _enrich_projects USING (project_root) WHERE project = ?)"
STARTER, COLLECTOR = "exec_command", "write_stdin"
"""Codex's tools that run a command, and that fetch the rest of its output if it outlived the call."""
_ASKS_FOR_WORK = fragment("asks_for_work")


class Call:
    def __init__(self, member: Member, row: Sequence[Any]) -> None:
        """`row` holds `COLUMNS`, and then any path and operation that the call is wanted for."""
        self.member = member
        self.n, self.s, self.position, self.timestamp, self.agent_id, self.tool_name, self.success, self.cwd = row[:8]
        self.path: str | None
        self.operation: str | None
        self.path, self.operation = row[8:10] or (None, None)
        self.of_creator = False
        """Its session wrote the file without having touched it before."""

    @property
    def order(self) -> tuple[int, bool, int]:
        """Times are whole seconds, and positions compare only within a session."""
        return self.timestamp, not self.of_creator, self.position

    @property
    def id(self) -> str:
        return self.member.id_of(self.n)

    @property
    def created_at(self) -> str | None:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.timestamp)) if self.timestamp else None

    @cached_property
    def arguments(self) -> object:
        try:
            return json.loads(self._value("SELECT input FROM _raw_tool_io WHERE n = ?", self.n) or "null")
        except (ValueError, RecursionError):
            return None

    @property
    def output(self) -> str:
        return self._value("SELECT output FROM _raw_tool_io WHERE n = ?", self.n) or ""

    @property
    def whole_output(self) -> str:
        """With the end of it, if the command failed after its call had returned."""
        collector = self._collector()
        return f"{self.output}\n{collector.output}" if collector else self.output

    def starter(self) -> Call | None:
        """The failed command whose end this call fetched. Any other call is its own."""
        if self.tool_name != COLLECTOR:
            return self
        earlier = self._failures("<", "DESC")[:1]
        return next((call for call in earlier if (found := call._collector()) and found.n == self.n), None)

    def _collector(self) -> Call | None:
        """Nothing stored links the two, so it is known only where no other command failed at the same time."""
        later = self._failures(">", "ASC") if self.success == 0 and self.tool_name == STARTER else []
        collectors = [call.tool_name == COLLECTOR for call in later]
        return later[0] if collectors in ([True], [True, False]) else None

    def _failures(self, side: str, direction: str) -> list[Call]:
        """The two nearest on that side."""
        select = f"""SELECT {COLUMNS} FROM _raw_messages m INDEXED BY messages_by_session
            WHERE s = ? AND position {side} ? AND agent_id IS ? AND success = 0 ORDER BY position {direction} LIMIT 2"""
        return [
            Call(self.member, row) for row in self.member.db.execute(select, (self.s, self.position, self.agent_id))
        ]

    @property
    def line(self) -> str:
        """Its shell line, if it has one."""
        return shell_line(self.tool_name, self.arguments)

    @cached_property
    def changes(self) -> list[Change]:
        return call_changes(self.tool_name, self.arguments, self.cwd)

    @cached_property
    def session(self) -> dict[str, Any]:
        select = """SELECT session_id, host, project, parent_session_id FROM _raw_sessions
            LEFT JOIN _enrich_projects USING (project_root) WHERE s = ?"""
        return dict(zip(("session_id", "host", "project", "parent"), self._value(select, self.s), strict=True))

    @cached_property
    def prompts(self) -> list[tuple[int, int, int, str]]:
        """The number, position, time and text of the prompt behind it; then of the one that a terse one follows up."""
        # A sub-agent counts its positions apart from its parent's.
        before = ("position <= ?", self.position) if self.agent_id is None else ("m.timestamp <= ?", self.timestamp)
        typed = "'user_prompt', 'command'"
        found = self._prompts("s = ?", self.s, *before, typed)
        if not found and self.session["parent"]:
            parent = f"s = (SELECT s FROM _raw_sessions WHERE session_id = ?) AND {self.member.may_read_session}"
            found = self._prompts(parent, self.session["parent"], "m.timestamp <= ?", self.timestamp, typed)
            found = [(n, 0, when, text) for n, _, when, text in found]
        found = found or self._prompts("s = ?", self.s, *before, "'agent_prompt'")
        telling = next((each for each in found if len(each[3].encode()) >= TERSE or each[3][:1] == "/"), None)
        return found[:1] + ([telling] if telling and telling is not found[0] else [])

    @property
    def turn(self) -> tuple[str, int | None]:
        return self.member.cell.uuid, self.prompts[0][0] if self.prompts else None

    def said_before(self) -> str | None:
        """The agent's last words before it, in the same turn."""
        kind, text = self._value(self._speech("<=", "DESC"), self.s, self.agent_id, self.position) or (None, None)
        return text if kind == "assistant" else None

    def said_next(self) -> str | None:
        """Once the agent had seen how it ended."""
        ended = (self._collector() or self).position
        kind, text = self._value(self._speech(">", "ASC"), self.s, self.agent_id, ended) or (None, None)
        return text if kind == "assistant" else None

    def said_last(self) -> str | None:
        """The reply that ends its turn."""
        last = None
        for kind, text in self.member.db.execute(self._speech(">", "ASC", 200), (self.s, self.agent_id, self.position)):
            if kind != "assistant":
                break
            last = text
        return last

    def failures_before(self, start: int) -> list[Call]:
        """Since the request that led to it, or since the position `start` if that is later. Oldest first."""
        if self.prompts and self.agent_id is None:
            start = max(start, self.prompts[-1][1])
        select = f"""SELECT {COLUMNS} FROM _raw_messages m INDEXED BY messages_by_session
            WHERE s = ? AND position BETWEEN ? AND ? AND agent_id IS ? AND success = 0 AND n != ? ORDER BY position"""
        rows = self.member.db.execute(select, (self.s, start, self.position, self.agent_id, self.n))
        return [Call(self.member, row) for row in rows]

    def successes_until(self, later: Call) -> list[Call]:
        """Of the same tool."""
        select = f"""SELECT {COLUMNS} FROM _raw_messages m INDEXED BY messages_by_session
            WHERE s = ? AND position BETWEEN ? AND ? AND agent_id IS ? AND success AND tool_name IS ?
            ORDER BY position"""
        rows = self.member.db.execute(select, (self.s, self.position, later.position, self.agent_id, self.tool_name))
        return [Call(self.member, row) for row in rows]

    def _prompts(self, session: str, which: object, before: str, when: int, types: str) -> list[Any]:
        select = f"""SELECT n, position, coalesce(m.timestamp, 0), substr(content, 1, {TEXT_CHARACTERS})
            FROM _raw_messages m INDEXED BY messages_by_session CROSS JOIN _raw_chunks USING (n)
            WHERE {session} AND {before} AND type IN ({types}) AND agent_id IS NULL
            AND {_ASKS_FOR_WORK} ORDER BY position DESC LIMIT 5"""
        return self.member.db.execute(select, (which, when)).fetchall()

    def _speech(self, side: str, direction: str, limit: int = 1) -> str:
        return f"""SELECT type, substr(content, 1, {TEXT_CHARACTERS})
            FROM _raw_messages INDEXED BY messages_by_session CROSS JOIN _raw_chunks USING (n)
            WHERE s = ? AND agent_id IS ? AND position {side} ? AND type IN ('assistant', 'user_prompt', 'agent_prompt')
            ORDER BY position {direction} LIMIT {limit}"""

    def _value(self, sql: str, *values: Any) -> Any:
        return self.member.db.execute(sql, values).get
