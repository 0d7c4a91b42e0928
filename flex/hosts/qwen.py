"""Qwen Code. It began as Gemini CLI, and has since taken up Claude Code's hooks and permission rules."""

from flex.hosts.dialect import ASK, BLOCK, CONTEXT, DENY, DENY_PERMISSION, MESSAGE, NAMES, Dialect, HookFile, at
from flex.hosts.forms import EVERY_ACTION, INERT_BRACES, INERT_TEMPLATE, NAMED, Agents, Commands, Form, Permissions
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, STDIO, Approval, Block, Host, Rule, Scope, Servers
from flex.hosts.place import Place

_SYNTAX = "json+comments"
_RULE = "mcp__{server}__{tool}"
_LOADED = {"alwaysLoadTools": "<always_load>"}
_HTTP = {"httpUrl": "<url>", "headers": "<headers>"}
# A timeout of 1000 or more is in milliseconds in every version. On Windows its own choice of shell is cmd.
_ENTRY = {"hooks": [{"type": "command", "command": "<command>", "timeout": "<milliseconds>", "shell": "<shell>"}]}
_TOOLS = {
    "Read": "read_file",
    "Grep": "grep_search",
    "Glob": "glob list_directory",
    "Bash": "run_shell_command",
    "Edit": "edit",
    "Write": "write_file",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "Skill": "skill",
    "TodoWrite": "todo_write",
}


def _scope(folder: str, skills: Place, instructions: Block | Rule, note: str = "") -> Scope:
    settings = Place(f"{folder}settings.json")
    command = Form(Place(f"{folder}commands"), {"description": "<description>"}, inert=INERT_BRACES)
    agent = Form(Place(f"{folder}agents"), NAMED | {"tools": "<tools>"}, inert=INERT_TEMPLATE)
    return Scope(
        Servers(settings, _SYNTAX, ("mcpServers",), stdio=STDIO | _LOADED, http=_HTTP | _LOADED, expands="no defaults"),
        approval=Approval(settings, _SYNTAX, ("permissions", "allow"), _RULE),
        hooks=HookFile(settings, _SYNTAX, entry=_ENTRY),
        commands=Commands(command, arguments="{{args}}"),
        agents=Agents(agent, tools=_TOOLS, server_tool=_RULE),
        rules=Form(Place(f"{folder}rules"), {"paths": "<paths>"}),
        permissions=Permissions(
            "lists",
            settings,
            _SYNTAX,
            ("permissions",),
            actions=EVERY_ACTION,
            tools={tool: tool for tool in ("Read", "Bash", "Edit", "Write", "WebFetch")},
            prefix="{} *",
            paths=True,
            server_tool=_RULE,
        ),
        skills=skills,
        instructions=instructions,
        note=note,
    )


HOST = Host(
    "qwen",
    "Qwen Code",
    aliases=("qwen-code",),
    folder=Place("$QWEN_HOME", "~/.qwen"),
    programs=("qwen",),
    variable="${NAME}",
    environment="whole",
    verified=True,
    calls="mcp__{server}__*",
    resume=("qwen", "--resume", "{id}"),
    start=("qwen", "--include-directories", "{folder}", "--prompt-interactive", "{prompt} @{file}"),
    dialect=Dialect(
        shell_tool="run_shell_command",
        names=NAMES,
        # Its manual lists `updatedInput`, and context before a call or a sub-agent, but it passes over those.
        replies={
            "context": at(CONTEXT, "session_start", "prompt", "post_tool", "tool_failure"),
            "deny": {"pre_tool": DENY, "permission_request": DENY_PERMISSION}
            | at(BLOCK, "prompt", "stop", "subagent_stop"),
            "ask": at(ASK, "pre_tool"),
            "message": at(MESSAGE, "stop"),
        },
        unproven=("permission_request", "post_compact", "session_end"),
        wrapper="system-reminder",
        empty_prompts=True,
        unsaved_sessions=True,
    ),
    user=_scope("", SHARED_SKILLS, Rule(Place("rules"))),
    project=_scope(".qwen/", PROJECT_SKILLS, AGENTS_MD, "asks each person once to approve a project's servers"),
)
