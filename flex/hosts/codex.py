"""Codex."""

from flex.hosts.dialect import (
    BLOCK,
    CONTEXT,
    CONTEXT_EVENTS,
    DENY,
    DENY_PERMISSION,
    MESSAGE,
    NAMES,
    TOOL_EVENTS,
    Dialect,
    Failures,
    HookFile,
    at,
    specific,
)
from flex.hosts.forms import NAMED, Agents, Form, Permissions, as_skills
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, STDIO, Block, Host, Scope, Servers
from flex.hosts.place import Place

_BOTH = {"omit_tools_from": "<not_deferred>", "tools": "<approval_modes>"}
# Codex expands nothing in a value; it has keys that take the names of variables instead.
_STDIO = {**STDIO, "env_vars": "<env_names>", **_BOTH}
_HTTP = {
    "url": "<url>",
    "http_headers": "<headers>",
    "env_http_headers": "<header_names>",
    "bearer_token_env_var": "<bearer_name>",
    **_BOTH,
}
_REVIEW = "start codex, and choose Review hooks (or type /hooks)"

_USER_ONLY = {"agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"}


def _agents(folder: str) -> Agents:
    # A sub-agent has its parent's sandbox, whatever its file says.
    return Agents(Form(Place(folder), NAMED | {"developer_instructions": "<body>"}, file="{name}.toml"))


def _permissions(folder: str) -> Permissions:
    # Its `allow` also lets a command out of the sandbox.
    actions = {"ask": "prompt", "deny": "forbidden"}
    return Permissions("prefixes", Place(folder + "/flex-{bundle}.rules"), actions=actions, tools={"Bash": "shell"})


HOST = Host(
    "codex",
    "Codex",
    folder=Place("$CODEX_HOME", "~/.codex"),
    programs=("codex",),
    environment="filtered",
    verified=True,
    calls="mcp__{server}__*",
    resume=("codex", "resume", "{id}"),
    # Without --cd it offers to go back to the old folder, even if that is gone.
    resume_elsewhere=("codex", "resume", "{id}", "--cd", "."),
    start=("codex", "{prompt}"),
    start_in_thread=("codex", "resume", "{id}", "{prompt}"),
    dialect=Dialect(
        shell_tool="Bash",
        names={event: name for event, name in NAMES.items() if event != "notification"}
        | {"tool_failure": "PostToolUse"},
        replies={
            "context": at(CONTEXT, *CONTEXT_EVENTS),
            "deny": {"pre_tool": DENY, "permission_request": DENY_PERMISSION}
            | at(BLOCK, "prompt", "stop", "subagent_stop"),
            # It takes new input only beside `allow`, which approves nothing: its own rules still judge the new call.
            "rewrite": at(specific(permissionDecision="allow", updatedInput="<input>"), "pre_tool"),
            "message": at(MESSAGE, "session_start", "prompt", *TOOL_EVENTS, "stop"),
        },
        failures=Failures(record="tool_use_id", output="tool_response"),
        longest={"session_end": 3},
        caveats={"tool_failure": "fires only for commands and MCP calls, and for no command of an --ephemeral session"},
        unproven=("message",),
        unsaved_sessions=True,
    ),
    user=Scope(
        Servers(Place("config.toml"), "toml", ("mcp_servers",), stdio=_STDIO, http=_HTTP),
        hooks=HookFile(Place("hooks.json"), review=_REVIEW),
        commands=as_skills(Place("skills"), beside=_USER_ONLY),
        agents=_agents("agents"),
        permissions=_permissions("rules"),
        skills=SHARED_SKILLS,
        instructions=Block(Place("?AGENTS.override.md", "AGENTS.md")),
    ),
    project=Scope(
        Servers(Place(".codex/config.toml"), "toml", ("mcp_servers",), stdio=_STDIO, http=_HTTP),
        hooks=HookFile(Place(".codex/hooks.json"), review=_REVIEW),
        commands=as_skills(Place(".codex/skills"), beside=_USER_ONLY),
        agents=_agents(".codex/agents"),
        permissions=_permissions(".codex/rules"),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
        note="reads .codex/config.toml only in a folder that it trusts",
    ),
)
