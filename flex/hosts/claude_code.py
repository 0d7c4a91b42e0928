"""Claude Code."""

from flex.hosts.dialect import (
    ASK,
    BLOCK,
    CONTEXT,
    CONTEXT_EVENTS,
    DENY,
    DENY_PERMISSION,
    MESSAGE,
    NAMES,
    REWRITE,
    Dialect,
    HookFile,
    at,
)
from flex.hosts.forms import EVERY_ACTION, NAMED, SLASH_KEYS, Agents, Commands, Form, Permissions
from flex.hosts.host import TYPED_HTTP, TYPED_STDIO, Approval, Block, Host, Rule, Scope, Servers
from flex.hosts.place import Place

_RULE = "mcp__{server}__{tool}"

# Copilot CLI reads this file too, and declares it through this object, so that both write the same entry.
PROJECT_SERVERS = Servers(Place(".mcp.json"), "json", ("mcpServers",), stdio=TYPED_STDIO, http=TYPED_HTTP)

_COMMAND = {"description": "<description>", **SLASH_KEYS, "allowed-tools": "<tools>", "model": "<model>"}
_AGENT = NAMED | {"tools": "<tools>", "disallowedTools": "<denied>", "model": "<model>"}


def _permissions(file: str) -> Permissions:
    return Permissions("lists", Place(file), "json", ("permissions",), actions=EVERY_ACTION)


HOST = Host(
    "claude-code",
    "Claude Code",
    aliases=("claude",),
    folder=Place("$CLAUDE_CONFIG_DIR", "~/.claude"),
    programs=("claude",),
    variable="${NAME}",
    environment="whole",
    verified=True,
    calls="mcp__{server}__*",
    plugin_server="plugin_{plugin}_{server}",
    resume=("claude", "--resume", "{id}"),
    resume_elsewhere=("claude", "--resume", "{id}"),
    start=("claude", '{prompt} @"{file}"'),
    dialect=Dialect(
        shell_tool="Bash",
        names=NAMES,
        replies={
            "context": at(CONTEXT, *CONTEXT_EVENTS),
            "deny": {"pre_tool": DENY, "permission_request": DENY_PERMISSION}
            | at(BLOCK, "prompt", "stop", "subagent_stop"),
            "ask": at(ASK, "pre_tool"),
            # Without a decision beside it, the new call goes through the user's own rules.
            "rewrite": at(REWRITE, "pre_tool"),
            "message": at(MESSAGE, "session_start", "prompt", "pre_tool", "post_tool", "tool_failure", "stop"),
        },
        unproven=("notification",),
        halts=True,
        unsaved_sessions=True,
        guests={
            "cursor_version": "cursor",
            "hookEventName": "grok",
            "$GROK_HOOK_EVENT": "grok",
            "timestamp": "copilot",
            "$DEVIN_PROJECT_DIR": "windsurf",
        },
    ),
    user=Scope(
        Servers(
            Place("?.config.json", "$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json"),
            "json",
            ("mcpServers",),
            stdio={**TYPED_STDIO, "alwaysLoad": "<always_load>"},
            http={**TYPED_HTTP, "alwaysLoad": "<always_load>"},
            locked=True,
        ),
        approval=Approval(Place("settings.json"), "json", ("permissions", "allow"), _RULE),
        hooks=HookFile(Place("settings.json"), windows_shell="bash"),
        commands=Commands(Form(Place("commands"), _COMMAND), native=True),
        agents=Agents(Form(Place("agents"), _AGENT), native=True),
        rules=Form(Place("rules"), {"paths": "<paths>"}),
        permissions=_permissions("settings.json"),
        skills=Place("skills"),
        instructions=Rule(Place("rules")),
    ),
    project=Scope(
        PROJECT_SERVERS,
        approval=Approval(Place(".claude/settings.json"), "json", ("permissions", "allow"), _RULE),
        hooks=HookFile(Place(".claude/settings.json"), windows_shell="bash"),
        commands=Commands(Form(Place(".claude/commands"), _COMMAND), native=True),
        agents=Agents(Form(Place(".claude/agents"), _AGENT), native=True),
        rules=Form(Place(".claude/rules"), {"paths": "<paths>"}),
        permissions=_permissions(".claude/settings.json"),
        skills=Place(".claude/skills"),
        instructions=Block(
            Place("AGENTS.md"),
            hidden_by=Place("?CLAUDE.md", "?.claude/CLAUDE.md", "?CLAUDE.local.md"),
            imported_by=Place("?CLAUDE.md"),
            instead=Rule(Place(".claude/rules")),
        ),
        note="asks each person once to approve the servers in .mcp.json",
    ),
)
