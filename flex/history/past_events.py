"""The prompts and tool calls of every host's stored history, for `flex hook replay`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.cell import registry, store
from flex.cell.cell import HISTORY
from flex.history.presets import project_names
from flex.hooks.replay import PastEvent
from flex.query.answer import Answer
from flex.query.caller import Caller
from flex.query.engine import within
from flex.query.scope import Scope

_TYPES = {"prompt": "user_prompt", "pre_tool": "tool_call"}
_CHOSEN = """SELECT c.id, m.type
    FROM _raw_messages m JOIN _raw_chunks c USING (n) JOIN _raw_sessions s USING (s)
    LEFT JOIN _enrich_projects p ON p.project_root = coalesce(m.worked_in, s.project_root)
    WHERE m.type IN (:one, :other) AND (:since IS NULL OR m.timestamp >= :since)
        AND (:project IS NULL OR p.project = :project)
    ORDER BY m.n"""
_ONE = """SELECT id, host, session_id, project, timestamp, coalesce(cwd, ''), coalesce(tool_name, ''),
    CASE type WHEN 'tool_call' THEN coalesce(tool_input, '{}') ELSE content END
    FROM messages WHERE id = ?"""


class PastEvents:
    """Chooses the messages at once and reads each when its turn comes, so a slow hook holds no cell's log open."""

    def __init__(self, home: Home, names: list[str], project: str | None, since: float | None) -> None:
        """`names` is `prompt`, `pre_tool` or both."""
        self._chosen: dict[str, list[tuple[str, str]]] = {}
        if not any(cell.in_history and cell.module for cell in registry.list_cells(home)):
            raise FlexError("there is no history to replay", hint="`flex init --module claude-code` reads a host's")
        events = {_TYPES[name]: name for name in names}

        def choose(scope: Scope) -> Answer:
            values = {"one": _TYPES[names[0]], "other": _TYPES[names[-1]], "since": since, "project": None}
            if project is not None:
                values["project"] = project_names.project(scope, project)
            for member in scope.members:
                rows = member.db.execute(_CHOSEN, values)
                self._chosen[member.cell.path] = [(id_, events[type_]) for id_, type_ in rows]
            return Answer([])

        self.notices = within(home, choose, HISTORY, Caller(cwd=current_folder())).notices

    def __len__(self) -> int:
        return sum(map(len, self._chosen.values()))

    def __iter__(self) -> Iterator[PastEvent]:
        for path, chosen in self._chosen.items():
            with closing(store.open_reader(path)) as db:
                for id_, name in chosen:
                    # A message that was forgotten meanwhile has no row.
                    rows: list[Any] = db.execute(_ONE, (id_,)).fetchall()
                    for row in rows:
                        yield PastEvent(name, *row)
