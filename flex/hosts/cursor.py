"""Cursor."""

from flex.hosts.dialect import Dialect, HookFile, at
from flex.hosts.forms import NAMED, Agents, Form, as_skills
from flex.hosts.host import TYPED_STDIO, Host, Rule, Scope, Servers
from flex.hosts.place import Place

_ENTRY = {"command": "<command>", "timeout": "<seconds>"}
_CONTEXT = {"continue": True, "additional_context": "<text>"}

_RULE = {"description": "<description>", "globs": "<joined_paths>", "alwaysApply": False}


def _agents(folder: str) -> Agents:
    return Agents(Form(Place(folder), NAMED), read_only={"readonly": True})


HOST = Host(
    "cursor",
    "Cursor",
    folder=Place("~/.cursor"),
    programs=("cursor", "cursor-agent"),
    variable="${env:NAME}",
    calls="{server}__*",
    resume=("cursor-agent", "--resume", "{id}"),
    start=("cursor-agent", "{prompt}"),
    dialect=Dialect(
        shell_tool="Shell",
        names={
            "session_start": "sessionStart",
            "prompt": "beforeSubmitPrompt",
            "pre_tool": "preToolUse",
            "post_tool": "postToolUse",
            "tool_failure": "postToolUseFailure",
            "subagent_start": "subagentStart",
            "subagent_stop": "subagentStop",
            "stop": "stop",
            "pre_compact": "preCompact",
            "session_end": "sessionEnd",
        },
        # It accepts `ask` before a tool, but lets the call run.
        replies={
            "context": at(_CONTEXT, "session_start", "prompt", "post_tool", "tool_failure"),
            "deny": {
                "prompt": {"continue": False, "user_message": "<text>"},
                "pre_tool": {"permission": "deny", "user_message": "<text>", "agent_message": "<text>"},
                **at({"followup_message": "<text>"}, "stop", "subagent_stop"),
            },
            "rewrite": at({"updated_input": "<input>"}, "pre_tool"),
            "message": at({"user_message": "<text>"}, "pre_compact"),
        },
        # Its `allow` lets a call go on to Cursor's own approval.
        no_objection={"prompt": {"continue": True}} | at({"permission": "allow"}, "pre_tool", "subagent_start"),
        fields={
            "session": "parent_conversation_id|conversation_id",
            "cwd": "workspace_roots",
            "reply": "text|summary",
            "tool_output": "tool_output",
            "error": "error_message",
            "agent_id": "subagent_id",
            "agent_type": "subagent_type",
        },
        reply_event="afterAgentResponse",
        turn_ended=("status", "completed"),
        guests={"hookEventName": "grok", "$GROK_HOOK_EVENT": "grok"},
        null_transcript=True,
        compaction="pre_compact",
    ),
    user=Scope(
        Servers(Place("mcp.json"), "json", ("mcpServers",), stdio=TYPED_STDIO),
        hooks=HookFile(Place("hooks.json"), entry=_ENTRY, version=1, windows_shell="pipeline"),
        commands=as_skills(Place("skills")),
        agents=_agents("agents"),
        skills=Place("skills"),
    ),
    project=Scope(
        Servers(Place(".cursor/mcp.json"), "json", ("mcpServers",), stdio=TYPED_STDIO),
        hooks=HookFile(Place(".cursor/hooks.json"), entry=_ENTRY, version=1, windows_shell="pipeline"),
        commands=as_skills(Place(".cursor/skills")),
        agents=_agents(".cursor/agents"),
        rules=Form(Place(".cursor/rules"), _RULE, file="{name}.mdc"),
        skills=Place(".cursor/skills"),
        instructions=Rule(
            Place(".cursor/rules"), suffix=".mdc", header="---\ndescription: {bundle}\nalwaysApply: true\n---\n\n"
        ),
    ),
)
