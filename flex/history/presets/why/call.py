"""A tool call and the conversation around it, read straight from its cell and within the caller's limits."""

from __future__ import annotations

import json
from functools import cached_property
from typing import NamedTuple

from flex.base import times
from flex.history.edits.calls import call_changes
from flex.history.presets.why.outline import Outline, Row, outline_of
from flex.text.shell import any_shell_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from flex.history.edits.changes import Change
    from flex.query.member import Member

TERSE = 30
"""The length of a terse prompt, in bytes. A prompt such as "yes, go ahead" asks for what an earlier one describes."""
TEXT_CHARACTERS = 4_000
PROMPTS_TRIED = 5

IN_PROJECT = "s IN (SELECT s FROM _raw_sessions JOIN _enrich_projects USING (project_root) WHERE project = ?)"
STARTER, COLLECTOR = "exec_command", "write_stdin"
"""Codex's tools that run a command, and that fetch the rest of its output if it outlived the call."""


class Prompt(NamedTuple):
    n: int
    position: int
    """0 for a prompt in the parent's session."""
    text: str

    @property
    def is_terse(self) -> bool:
        return len(self.text.encode()) < TERSE and not self.text.startswith("/")


class Call:
    """A stored tool call. Its input, output and surroundings are read only when they are asked for."""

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
        """A key to sort calls by. Times are whole seconds, and positions compare only within a session."""
        return self.timestamp, not self.of_creator, self.position

    @property
    def id(self) -> str:
        return self.member.id_of(self.n)

    @property
    def created_at(self) -> str | None:
        return times.in_utc(self.timestamp, times.AS_IN_CELLS) if self.timestamp else None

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
        """The output with its end, if the command failed after its call had returned."""
        collector = self._collector()
        return f"{self.output}\n{collector.output}" if collector else self.output

    def starter(self) -> Call | None:
        """Return the failed command whose end this call fetched. Any other call is its own."""
        if self.tool_name != COLLECTOR:
            return self
        before, _ = self._nearest_failures()
        collector = before[0]._collector() if before else None
        return before[0] if collector and collector.n == self.n else None

    def _collector(self) -> Call | None:
        """Return the call that fetched the end of this failed command, if there is one.

        Nothing stored links the two, so it is known only where no other command failed at the same time.
        """
        if self.success != 0 or self.tool_name != STARTER:
            return None
        _, after = self._nearest_failures()
        are_collectors = [call.tool_name == COLLECTOR for call in after]
        return after[0] if are_collectors in ([True], [True, False]) else None

    def _nearest_failures(self) -> tuple[list[Call], list[Call]]:
        """Return the two failed calls before this one and the two after it."""
        before, after = self._outline.failures_around(self.agent_id, self.position, 2)
        return self._calls(before), self._calls(after)

    @property
    def line(self) -> str:
        """Its shell line, if it has one."""
        return any_shell_line(self.tool_name, self.arguments)

    @cached_property
    def changes(self) -> list[Change]:
        return call_changes(self.tool_name, self.arguments, self.cwd)

    @cached_property
    def session(self) -> dict[str, Any]:
        select = """SELECT session_id, host, project, parent_session_id FROM _raw_sessions
            LEFT JOIN _enrich_projects USING (project_root) WHERE s = ?"""
        return dict(zip(("session_id", "host", "project", "parent"), self._value(select, self.s), strict=True))

    @cached_property
    def prompts(self) -> list[Prompt]:
        """The prompt behind the call; and if that is terse, the one that it follows up."""
        # A sub-agent counts its positions apart from its parent's.
        position = self.position if self.agent_id is None else None
        found = self._own_prompts(position, typed=True) or self._parents_prompts()
        found = found or self._own_prompts(position, typed=False)
        if not found or not found[0].is_terse:
            return found[:1]
        fuller = [prompt for prompt in found if not prompt.is_terse]
        return found[:1] + fuller[:1]

    def _own_prompts(self, position: int | None, *, typed: bool) -> list[Prompt]:
        rows = self._outline.prompts_until(PROMPTS_TRIED, typed=typed, position=position, time=self.timestamp)
        return [Prompt(n, at, self._text(n) or "") for n, _, at, *_ in rows]

    def _parents_prompts(self) -> list[Prompt]:
        if not self.session["parent"]:
            return []
        select = f"SELECT s FROM _raw_sessions WHERE session_id = ? AND {self.member.may_read_session}"
        parent = self._value(select, self.session["parent"])
        if parent is None:
            return []
        rows = outline_of(self.member, parent).prompts_until(PROMPTS_TRIED, typed=True, time=self.timestamp)
        return [Prompt(n, 0, self._text(n) or "") for n, *_ in rows]

    @property
    def turn(self) -> tuple[str, int | None]:
        return self.member.cell.uuid, self.prompts[0].n if self.prompts else None

    def said_before(self) -> str | None:
        """Return the agent's last words before the call, in the same turn."""
        return self._text(self._outline.reply_before(self.agent_id, self.position))

    def said_next(self) -> str | None:
        """Return the agent's first words once it had seen how the call ended."""
        return self._text(self._outline.reply_after(self.agent_id, (self._collector() or self).position))

    def said_last(self) -> str | None:
        """Return the reply that ends the call's turn."""
        return self._text(self._outline.closing_reply(self.agent_id, self.position))

    def failures_before(self, start: int) -> list[Call]:
        """Return the calls that failed since the request behind this one, but not before `start`. Oldest first."""
        if self.prompts and self.agent_id is None:
            start = max(start, self.prompts[-1].position)
        rows = self._outline.failures(self.agent_id, start, self.position)
        return [call for call in self._calls(rows) if call.n != self.n]

    def successes_until(self, later: Call) -> list[Call]:
        """Return the calls of the same tool that succeeded between this one and `later`."""
        rows = self._outline.successes(self.agent_id, self.position, later.position)
        return [call for call in self._calls(rows) if call.tool_name == self.tool_name]

    @property
    def _outline(self) -> Outline:
        return outline_of(self.member, self.s)

    def _calls(self, rows: list[Row]) -> list[Call]:
        return [Call(self.member, row[:8]) for row in rows]

    def _text(self, n: int | None) -> str | None:
        text: str | None = self._value(f"SELECT substr(content, 1, {TEXT_CHARACTERS}) FROM _raw_chunks WHERE n = ?", n)
        return text

    def _value(self, sql: str, *values: Any) -> Any:
        return self.member.db.execute(sql, values).get
