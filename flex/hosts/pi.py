"""pi, the coding agent. It has neither sub-agents nor permission rules of its own."""

from flex.hosts.dialect import Plugin, plugin_dialect
from flex.hosts.forms import Commands, Form
from flex.hosts.host import HTTP, PROJECT_SKILLS, SHARED_SKILLS, STDIO, Block, Host, Scope, Servers
from flex.hosts.place import Place

_PLUGIN = ("bridge.js", "pi/plugin.js")
_INSTRUCTIONS = Block(Place("?AGENTS.override.md", "AGENTS.md"), hides=Place("?CLAUDE.md"))


def _servers(file: str) -> Servers:
    # Without this, the model reaches a server's tools only from a script.
    direct = {"exposure": "<direct>"}
    return Servers(Place(file), "json", ("mcpServers",), stdio=STDIO | direct, http=HTTP | direct, expands="values")


def _commands(folder: str) -> Commands:
    shape = {"description": "<description>", "argument-hint": "<argument_hint>"}
    return Commands(Form(Place(folder), shape), arguments="$ARGUMENTS", first_argument=1)


HOST = Host(
    "pi",
    "pi",
    aliases=("pi-coding-agent",),
    folder=Place("$PI_CODING_AGENT_DIR", "~/.pi/agent"),
    # No program is looked for: a well-known calculator of digits is also called pi.
    dollar=("$", "$$"),
    environment="whole",
    verified=True,
    calls="mcp__{server}__*",
    resume=("pi", "--session", "{id}"),
    start=("pi", "{prompt}", "@{file}"),
    dialect=plugin_dialect(
        "bash",
        lacks=("permission_request", "subagent_start", "subagent_stop", "notification"),
        takes={
            "context": ("session_start", "prompt", "pre_tool", "post_tool", "tool_failure"),
            "deny": ("prompt", "pre_tool", "stop"),
            "ask": ("pre_tool",),
            "rewrite": ("pre_tool",),
            "message": ("prompt", "pre_tool", "post_tool", "tool_failure", "stop"),
        },
        caveats={},
        unproven=("message",),
        names_transcript=True,
    ),
    user=Scope(
        _servers("mcp.json"),
        hooks=Plugin({"extensions/{id}.js": _PLUGIN}),
        commands=_commands("prompts"),
        skills=SHARED_SKILLS,
        instructions=_INSTRUCTIONS,
    ),
    project=Scope(
        _servers(".pi/mcp.json"),
        hooks=Plugin({".pi/extensions/{id}.js": _PLUGIN}),
        commands=_commands(".pi/prompts"),
        skills=PROJECT_SKILLS,
        instructions=_INSTRUCTIONS,
        note="reads a project's servers, hooks and skills only in a folder that it trusts",
    ),
)
