"""OpenCode, versions 1 and 2. Kilo is declared with the same shapes."""

from flex.hosts.dialect import Dialect, Plugin, plugin_dialect
from flex.hosts.forms import Agents, Commands, Form, Permissions
from flex.hosts.host import PROJECT_SKILLS, SHARED_SKILLS, Block, Host, Scope, Servers
from flex.hosts.place import Place

PLUGIN = ("bridge.js", "opencode/plugin.js")
_NOTE = "1 asks npm for a package at start once it has a plugin; offline, set npm_config_fetch_retries=0"


def servers(*candidates: str, expands: str = "") -> Servers:
    return Servers(
        Place(*candidates),
        "jsonc",
        ("mcp",),
        newer_at=("mcp", "servers"),
        merged=True,
        expands=expands,
        stdio={"type": "local", "command": "<argv>", "environment": "<env>"},
        http={"type": "remote", "url": "<url>", "headers": "<headers>"},
    )


_TOOLS = {
    "Read": "read",
    "Grep": "grep",
    "Glob": "glob list",
    "Bash": "bash",
    "Edit": "edit",
    "Write": "edit",
    "WebFetch": "webfetch",
    "WebSearch": "websearch",
    "Agent": "task",
    "Skill": "skill",
    "TodoWrite": "todowrite",
}


def commands(folder: str) -> Commands:
    return Commands(Form(Place(folder), {"description": "<description>"}), arguments="$ARGUMENTS", first_argument=1)


def agents(folder: str) -> Agents:
    shape = {"description": "<description>", "mode": "subagent", "permission": "<denials>"}
    return Agents(Form(Place(folder), shape), tools=_TOOLS, server_tool="{server}_{tool}")


def permissions(*candidates: str) -> Permissions:
    # The last match decides, so an `allow` would override the user's denials. These take patterns for what they touch.
    tools = {tool: _TOOLS[tool] for tool in ("Read", "Bash", "Edit", "Write")}
    actions = {"ask": "ask", "deny": "deny"}
    return Permissions(
        "map", Place(*candidates), "jsonc", ("permission",), actions=actions, tools=tools, prefix="{} *", paths=True
    )


def dialect(*unproven: str, **caveats: str) -> Dialect:
    return plugin_dialect(
        "bash",
        lacks=("session_end",),
        takes={
            "context": ("session_start", "prompt", "post_tool", "tool_failure", "subagent_start"),
            "deny": ("prompt", "pre_tool", "stop"),
            "rewrite": ("pre_tool",),
        },
        caveats={"tool_failure": "takes `context` only after a command that exits with an error", **caveats},
        unproven=("pre_compact", "post_compact", *unproven),
    )


HOST = Host(
    "opencode",
    "OpenCode",
    folder=Place("$OPENCODE_CONFIG_DIR", "$XDG_CONFIG_HOME/opencode", "~/.config/opencode"),
    programs=("opencode",),
    variable="{env:NAME}",
    environment="whole",
    verified=True,
    calls="{server}_*",
    resume=("opencode", "--session", "{id}"),
    start=("opencode", "--prompt", "{prompt}"),
    dialect=dialect(),
    user=Scope(
        servers("$OPENCODE_CONFIG", "?opencode.jsonc", "opencode.json"),
        hooks=Plugin({"plugins/{id}.js": PLUGIN}, note=_NOTE),
        commands=commands("commands"),
        agents=agents("agents"),
        permissions=permissions("$OPENCODE_CONFIG", "?opencode.jsonc", "opencode.json"),
        skills=SHARED_SKILLS,
        instructions=Block(Place("AGENTS.md"), hides=Place("?~/.claude/CLAUDE.md")),
    ),
    project=Scope(
        servers("?opencode.jsonc", "opencode.json"),
        hooks=Plugin({".opencode/plugins/{id}.js": PLUGIN}, note=_NOTE),
        commands=commands(".opencode/commands"),
        agents=agents(".opencode/agents"),
        permissions=permissions("?opencode.jsonc", "opencode.json"),
        skills=PROJECT_SKILLS,
        instructions=Block(Place("AGENTS.md"), hides=Place("?CLAUDE.md")),
    ),
)
