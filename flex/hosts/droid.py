"""Droid, Factory's command line."""

from flex.hosts.dialect import BLOCK, CONTEXT, DENY, MESSAGE, NAMES, REWRITE, Dialect, HookFile, at
from flex.hosts.forms import NAMED, Agents, Commands, Form
from flex.hosts.host import (
    AGENTS_MD,
    PROJECT_SKILLS,
    SHARED_SKILLS,
    TYPED_HTTP,
    TYPED_STDIO,
    Block,
    Host,
    Scope,
    Servers,
)
from flex.hosts.place import Place

_LACKS = ("permission_request", "tool_failure", "subagent_start", "post_compact")
_TOOLS = {
    "Read": "Read",
    "Grep": "Grep",
    "Glob": "Glob LS",
    "Bash": "Execute",
    "Edit": "Edit",
    "Write": "Create",
    "WebFetch": "FetchUrl",
    "WebSearch": "WebSearch",
}


def _scope(folder: str, *, skills: Place, instructions: Block) -> Scope:
    command = {"description": "<description>", "argument-hint": "<argument_hint>"}
    return Scope(
        Servers(Place(f"{folder}mcp.json"), "json", ("mcpServers",), stdio=TYPED_STDIO, http=TYPED_HTTP),
        hooks=HookFile(
            Place(f"?{folder}hooks.json", f"?{folder}hooks/hooks.json", f"{folder}hooks.json"),
            "jsonc",
            under=(),
            hides=Place(f"?{folder}settings.json"),
            # flex's only decision is a denial, so it overrules none of the user's.
            first_at=("PreToolUse",),
            windows_shell="cmd",
        ),
        commands=Commands(Form(Place(f"{folder}commands"), command), arguments="$ARGUMENTS"),
        agents=Agents(
            Form(Place(f"{folder}droids"), NAMED | {"tools": "<tools>"}), tools=_TOOLS, server_tool="{server}___{tool}"
        ),
        skills=skills,
        instructions=instructions,
    )


HOST = Host(
    "droid",
    "Droid",
    aliases=("factory", "factory-droid"),
    folder=Place("$FACTORY_HOME_OVERRIDE/.factory", "~/.factory"),
    programs=("droid",),
    variable="${NAME}",
    environment="whole",
    verified=True,
    calls="{server}___*",
    resume=("droid", "--resume", "{id}"),
    start=("droid", "{prompt}"),
    dialect=Dialect(
        shell_tool="Execute",
        names={event: name for event, name in NAMES.items() if event not in _LACKS},
        # It lets a call run after `ask`, and a prompt through after `decision: block`.
        replies={
            "context": at(CONTEXT, "session_start", "prompt", "post_tool"),
            "deny": {"pre_tool": DENY, "prompt": {"continue": False, "stopReason": "<text>"}, "stop": BLOCK},
            "rewrite": at(REWRITE, "pre_tool"),
            "message": at(MESSAGE, "post_tool", "stop"),
        },
        fields={"reply": "task_result", "agent_type": "task_name"},
        caveats={
            "prompt": "does not come in a plain `droid exec`",
            "pre_tool": "goes by the first hook that decides, so keep flex's entry before any that says `allow`",
            "post_tool": "does not come after a call that failed",
            "subagent_stop": "has no `agent_id`",
        },
        unproven=("subagent_stop", "notification"),
        reply_in_transcript=True,
        halts=True,
    ),
    user=_scope("", skills=SHARED_SKILLS, instructions=Block(Place("AGENTS.md"))),
    project=_scope(".factory/", skills=PROJECT_SKILLS, instructions=AGENTS_MD),
)
