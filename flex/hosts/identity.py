"""Which host, agent and session a process works for. Its environment says so, never a tool argument."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

SESSION_VARIABLES = {
    "codex": "CODEX_THREAD_ID",
    "claude-code": "CLAUDE_CODE_SESSION_ID",
    "pi": "PI_SESSION_ID",
    "qwen": "QWEN_CODE_SESSION_ID",
}
HOST_MARKS = {
    **SESSION_VARIABLES,
    "gemini": "GEMINI_CLI",
    "kilo": "KILO_PID",
    "opencode": "OPENCODE",
    "cursor": "CURSOR_AGENT",
}
"""The first that is set counts. Kilo sets OpenCode's variable too."""
THREAD_KEY = "threadId"
"""Codex names its session to an MCP server only here, in each call's `_meta`, which no model writes."""
TERMINAL = "terminal-"


def host_of(home: Home) -> str | None:
    """Return the host whose shell runs this command."""
    marked = [host for host, mark in HOST_MARKS.items() if home.env.get(mark)]
    return home.env.get("FLEX_HOST") or next(iter(marked), None)


def of_process(home: Home, host: str | None = None, thread: object = None) -> dict[str, str]:
    """Return this process's host, session and agent.

    One host may run inside another, and then inherits a session that is not its own.
    """
    host = host or host_of(home)
    variables = [SESSION_VARIABLES.get(host, "")] if host else SESSION_VARIABLES.values()
    called = thread if host == "codex" and isinstance(thread, str) else None
    candidates = [home.env.get("FLEX_SESSION_ID"), called, *map(home.env.get, variables)]
    session = next(filter(None, candidates), "")
    return {"host": host or "", "session": session or _terminal(), "agent": home.env.get("FLEX_AGENT", "")}


def _terminal() -> str:
    """Name the terminal, which is the session outside a host that names its own."""
    if not hasattr(os, "getsid"):
        return f"{TERMINAL}{os.getppid()}"
    leader = os.getsid(0)
    try:
        with open(f"/proc/{leader}/stat", "rb") as file:
            after_name = file.read().rpartition(b")")[2].split()
        # Its start time tells it from a later terminal with the same process id.
        started = int(after_name[19])
        return f"{TERMINAL}{leader}-{started}"
    except (OSError, ValueError, IndexError):
        return f"{TERMINAL}{leader}"
