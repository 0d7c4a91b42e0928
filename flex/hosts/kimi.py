"""Kimi Code, the command line.

It checks the permission rules in its config but does not apply them, so flex writes none, and no approval either.
"""

from flex.hosts.dialect import DENY, NAMES, Dialect, HookFile, at
from flex.hosts.forms import NAMED, SLASH_KEYS, Agents, Commands, Form
from flex.hosts.host import AGENTS_MD, HTTP, PROJECT_SKILLS, SHARED_SKILLS, Host, Scope, Servers
from flex.hosts.place import Place

# With one more key, or a longer timeout, it would load none of the user's hooks.
_ENTRY = {"event": "<event>", "command": "<command>", "timeout": "<seconds>"}
_LONGEST_SECONDS = 600
_TOOLS = {tool: tool for tool in ("Grep", "Glob", "Bash", "Edit", "Write", "WebSearch", "Skill")} | {
    "Read": "Read ReadMediaFile",
    "WebFetch": "FetchURL",
    "TodoWrite": "TodoList",
}


def _servers(file: str) -> Servers:
    http = HTTP | {"bearerTokenEnvVar": "<bearer_name>"}
    return Servers(Place(file), "json", ("mcpServers",), http=http, expands="by shell")


def _commands(folder: str) -> Commands:
    form = Form(Place(folder), NAMED | SLASH_KEYS, file="{name}/SKILL.md")
    return Commands(form, arguments="$ARGUMENTS", first_argument=0)


def _agents(folder: str) -> Agents:
    # It would fill these in.
    inert = {r"\$\{(cwd|now|os|shell|skills)\}": r"${ \1 }"}
    form = Form(Place(folder), NAMED | {"tools": "<tools>"}, inert=inert)
    return Agents(form, tools=_TOOLS, server_tool="mcp__{server}__{tool}")


HOST = Host(
    "kimi",
    "Kimi Code",
    aliases=("kimi-code",),
    # No program is looked for: its forerunner, also called kimi, reads another folder.
    folder=Place("$KIMI_CODE_HOME", "~/.kimi-code"),
    environment="whole",
    verified=True,
    calls="mcp__{server}__*",
    resume=("kimi", "--session", "{id}"),
    dialect=Dialect(
        shell_tool="Bash",
        names=NAMES,
        replies={"context": at({"message": "<text>"}, "prompt"), "deny": at(DENY, "prompt", "pre_tool", "stop")},
        fields={
            "prompt": "prompt.text",
            "reply": "response",
            "tool_output": "tool_output",
            "error": "error.message",
            "message": "body|title",
            "agent_id": "agent_name",
            "agent_type": "agent_name",
        },
        longest=dict.fromkeys(NAMES, _LONGEST_SECONDS),
        caveats={
            "prompt": "does not fire for a skill's command",
            "pre_tool": "has no `agent_id`",
            "post_tool": "is not waited for",
            "tool_failure": "also fires for a call that was denied",
            "stop": "does not fire again in a turn in which it was refused",
        },
        unproven=("permission_request", "notification", "pre_compact", "post_compact", "session_end"),
        agent_logs="sessions/*/{session}/agents",
        compaction="summary",
    ),
    user=Scope(
        _servers("mcp.json"),
        hooks=HookFile(Place("config.toml"), "toml", entry=_ENTRY, one_list=True, windows_shell="cmd"),
        commands=_commands("skills"),
        agents=_agents("agents"),
        skills=SHARED_SKILLS,
        instructions=AGENTS_MD,
    ),
    project=Scope(
        _servers(".kimi-code/mcp.json"),
        commands=_commands(".kimi-code/skills"),
        agents=_agents(".kimi-code/agents"),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
        note="starts a project's servers only in a folder that it trusts",
    ),
)
