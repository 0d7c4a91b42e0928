"""Grok, the command line."""

from flex.hosts.dialect import ASK, BLOCK, CONTEXT, NAMES, REWRITE, Dialect, Failures, HookFile, at
from flex.hosts.forms import EVERY_ACTION, NAMED, SLASH_KEYS, Agents, Commands, Form, Permissions
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, Approval, Host, Rule, Scope, Servers
from flex.hosts.place import Place

_RULE = "MCPTool({server}__{tool})"

# One name that it does not know would give a sub-agent every tool.
_TOOLS = {tool: tool for tool in ("Read", "Grep", "Glob", "Bash", "Edit", "Write", "WebFetch", "WebSearch")}


def _commands(folder: str) -> Commands:
    return Commands(Form(Place(folder), NAMED | SLASH_KEYS), arguments="$ARGUMENTS", first_argument=0)


def _agents(folder: str) -> Agents:
    return Agents(Form(Place(folder), NAMED | {"tools": "<tools>"}), tools=_TOOLS, limited={"mcpInheritance": "none"})


def _permissions(file: str) -> Permissions:
    return Permissions(
        "lists",
        Place(file),
        "toml",
        ("permission",),
        actions=EVERY_ACTION,
        tools=_TOOLS,
        prefix="{}:*",
        paths=True,
        server_tool=_RULE,
    )


HOST = Host(
    "grok",
    "Grok",
    aliases=("grok-build",),
    folder=Place("$GROK_HOME", "~/.grok"),
    # No program is looked for: a well-known log parser is also called grok.
    variable="${NAME}",
    environment="whole",
    verified=True,
    calls="{server}__*",
    resume=("grok", "--resume", "{id}"),
    start=("grok", "{prompt}"),
    dialect=Dialect(
        shell_tool="run_terminal_command",
        # Its `PermissionDenied` comes only after the answer.
        names={event: name for event, name in NAMES.items() if event != "permission_request"},
        replies={
            "context": at(CONTEXT, "pre_tool", "post_tool", "tool_failure"),
            "deny": {"pre_tool": {"decision": "deny", "reason": "<text>"}}
            | at(BLOCK, "prompt", "stop", "subagent_stop"),
            "ask": at(ASK, "pre_tool"),
            "rewrite": at(REWRITE, "pre_tool"),
        },
        fields={
            "session": "sessionId",
            "transcript": "transcriptPath",
            "source": "source|notificationType|reason",
            "reply": "lastAssistantMessage",
            "tool": "toolName",
            "tool_input": "toolInput",
            "tool_output": "toolResult",
            "agent_id": "subagentId|sessionId",
            "agent_type": "subagentType",
        },
        failures=Failures(
            error="toolResult.FileNotFound", exit_code="toolResult.exit_code", output="toolResult.output_for_prompt"
        ),
        turn_ended=("reason", "end_turn"),
        approves_all=("permissionMode", "bypassPermissions"),
        sub_agent_mark="subagentType",
    ),
    user=Scope(
        Servers(Place("config.toml"), "toml", ("mcp_servers",)),
        approval=Approval(Place("config.toml"), "toml", ("permission", "allow"), _RULE),
        hooks=HookFile(Place("hooks/flex.json")),
        commands=_commands("commands"),
        agents=_agents("agents"),
        permissions=_permissions("config.toml"),
        skills=SHARED_SKILLS,
        instructions=Rule(Place("rules")),
    ),
    project=Scope(
        Servers(Place(".grok/config.toml"), "toml", ("mcp_servers",)),
        approval=Approval(Place(".grok/config.toml"), "toml", ("permission", "allow"), _RULE),
        hooks=HookFile(Place(".grok/hooks/flex.json")),
        commands=_commands(".grok/commands"),
        agents=_agents(".grok/agents"),
        permissions=_permissions(".grok/config.toml"),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
        note="reads a project's servers and hooks only in a folder that it trusts",
    ),
)
