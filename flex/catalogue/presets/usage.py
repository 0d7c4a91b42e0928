"""`@usage` and `@unused`: the catalogue's tools, counted in the history that the caller may read."""

from __future__ import annotations

import os
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from flex.base.errors import FlexError
from flex.cell import projects, registry
from flex.cell.cell import HISTORY
from flex.query import engine
from flex.query.answer import Answer
from flex.query.run import run_sql

if TYPE_CHECKING:
    from flex.query.scope import Scope

    Row = dict[str, Any]

_SINCE = "(:days = 0 OR m.timestamp >= unixepoch() - :days * 86400)"
_ARGUMENT = "CASE WHEN json_valid(tool_input) THEN json_extract(tool_input, '$.{}') END".format
SIGNS = {
    # Cursor and OpenClaw reach a server's tools through one tool of their own.
    "call": (
        f"""CASE tool_name WHEN 'CallMcpTool' THEN {_ARGUMENT("server")} || '__'
            WHEN 'tool_call' THEN coalesce({_ARGUMENT("id")}, {_ARGUMENT("name")}) ELSE tool_name END""",
        "messages m WHERE type = 'tool_call' AND (tool_name GLOB '*[_-]*' OR tool_name = 'CallMcpTool')",
    ),
    "skill": (
        f"coalesce({_ARGUMENT('skill')}, {_ARGUMENT('name')})",
        """messages m WHERE type = 'tool_call'
        AND lower(tool_name) IN ('skill', 'activate_skill', 'skill_view', 'load_skill')""",
    ),
    "typed": (
        "substr(content, 2, instr(replace(content, char(10), ' ') || ' ', ' ') - 2)",
        "messages m WHERE (type = 'command' AND content GLOB '/*') OR (type = 'user_prompt' AND content GLOB '$*')",
    ),
    "read": (
        "f.path",
        """file_events f CROSS JOIN messages m ON m.id = f.chunk_id
        WHERE f.name = 'SKILL.md' AND f.operation = 'read' AND m.host != 'claude-code'""",
    ),
}
"""What shows a use: its name, and the rows that have it. Claude Code reads a skill's file only to edit it."""


def usage(scope: Scope, days: int) -> Answer:
    """`uses` is NULL where history cannot tell: for hooks, and for hosts whose history is in no cell."""
    if not any(cell.in_history for cell in registry.list_cells(scope.home)):
        raise FlexError(
            "uses are counted in your agents' history, and no cell holds any yet",
            hint="build one with `flex init --module claude-code`, or another host's name",
        )
    tools = run_sql(scope, "SELECT * FROM tools WHERE scope != 'public' ORDER BY id")
    history = engine.within(scope.home, lambda past: _signs(past, days), HISTORY, scope.caller)
    for notice in history.notices:
        scope.notice(notice)
    by_host = defaultdict(list)
    for tool in tools:
        by_host[tool["host"]].append(tool)
    hosts = {row["host"] for row in history.rows}
    uses: dict[str, list[Row]] = {
        tool["id"]: [] for tool in tools if tool["host"] in hosts and tool["kind"] in ("skill", "mcp_server")
    }
    for sign in history.rows:
        if isinstance(sign.get("name"), str) and (used := _used(by_host[sign["host"]], sign)):
            uses[used["id"]].append(sign)
    for plugin in [tool for tool in tools if tool["kind"] == "plugin"]:
        parts = [each["id"] for each in by_host[plugin["host"]] if each["plugin"] == plugin["name"]]
        if counted := [uses[part] for part in parts if part in uses]:
            uses[plugin["id"]] = [sign for signs in counted for sign in signs]
    rows = [_row(tool, uses.get(tool["id"])) for tool in tools]
    return Answer(sorted(rows, key=lambda row: 1 if row["uses"] is None else -row["uses"]))


def unused(scope: Scope, days: int) -> Answer:
    idle = [row for row in usage(scope, days).rows if row["uses"] == 0 and row["enabled"]]
    return Answer([{key: row[key] for key in ("id", "kind", "name", "host", "project", "plugin")} for row in idle])


def _signs(past: Scope, days: int) -> Answer:
    rows = run_sql(past, "SELECT DISTINCT host FROM sessions")
    for sign, (name, source) in SIGNS.items():
        tables, _, test = source.partition("WHERE")
        counted = f"""SELECT '{sign}' AS sign, {name} AS name, m.host, m.cwd, m.session_id, count(*) AS uses,
            sum(m.success IS 0) AS failures, max(m.created_at) AS last
            FROM {tables} WHERE ({test}) AND {_SINCE} GROUP BY 2, 3, 4, 5"""
        rows += run_sql(past, counted, {"days": days})
    return Answer(rows)


def _used(tools: list[Row], sign: Row) -> Row | None:
    """A project's tool hides the user's of that name, and `github_*` must not take the calls of `github_work_*`."""
    matching = [
        tool
        for tool in tools
        if _shows(sign, tool) and (not tool["project"] or projects.is_within(sign["cwd"], [tool["project"]]))
    ]
    return max(matching, key=lambda tool: (len(tool["call_pattern"] or ""), len(tool["project"] or "")), default=None)


def _shows(sign: Row, tool: Row) -> bool:
    name = sign["name"]
    if sign["sign"] == "call":
        name = name.rpartition(":")[2].removeprefix("user-" if tool["host"] == "cursor" else "")
        return bool(tool["call_pattern"]) and fnmatchcase(name, tool["call_pattern"])
    if tool["kind"] != "skill":
        return False
    folder = os.path.basename(os.path.dirname(tool["path"]))
    if sign["sign"] == "read":
        return bool(name == tool["path"] or (name.startswith("~/") and tool["path"].endswith(name[1:])))
    plugin, _, skill = name.rpartition(":")
    return skill in (tool["name"], folder) and plugin in ("", tool["plugin"])


def _row(tool: Row, signs: list[Row] | None) -> Row:
    known = signs is not None
    return {key: tool[key] for key in ("id", "kind", "name", "host", "project", "plugin", "enabled")} | {
        "uses": sum(sign["uses"] for sign in signs or ()) if known else None,
        "failures": sum(sign["failures"] for sign in signs or ()) if known else None,
        "sessions": len({sign["session_id"] for sign in signs or ()}) if known else None,
        "last_used": max((sign["last"] for sign in signs or () if sign["last"]), default=None),
    }
