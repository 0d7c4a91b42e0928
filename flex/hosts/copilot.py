"""GitHub Copilot CLI."""

from flex.hosts.claude_code import PROJECT_SERVERS
from flex.hosts.dialect import (
    ASK,
    BLOCK,
    CONTEXT,
    CONTEXT_EVENTS,
    DENY,
    MESSAGE,
    REWRITE,
    Dialect,
    Failures,
    HookFile,
    at,
    specific,
)
from flex.hosts.forms import NAMED, Agents, Form, as_skills
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, STDIO, TYPED_HTTP, Block, Host, Scope, Servers
from flex.hosts.place import Place

_ENTRY = {"type": "command", "bash": "<bash>", "powershell": "<powershell>", "timeoutSec": "<seconds>"}
_CONTEXT = {"additionalContext": "<text>"}

# VS Code's Local agent runs these entries too, but sends and takes nearly what Claude Code does.
_VS_CODE = {
    "context": at(CONTEXT, "session_start", "pre_tool", "post_tool", "subagent_start"),
    "deny": {"pre_tool": DENY, "stop": specific(**BLOCK), "prompt": {"continue": False, "stopReason": "<text>"}},
    "ask": at(ASK, "pre_tool"),
    "rewrite": at(REWRITE, "pre_tool"),
    "message": at(MESSAGE, "session_start", "prompt", "pre_tool", "post_tool", "stop"),
}

_TOOLS = {
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    "Bash": "execute",
    "Edit": "edit",
    "Write": "edit",
    "WebFetch": "web",
    "WebSearch": "web",
    "Agent": "agent",
    "TodoWrite": "todo",
}


# VS Code reads these files too, and declares them through these functions, so that both write the same.
def agents_in(folder: Place) -> Agents:
    form = Form(folder, NAMED | {"tools": "<tools>"}, file="{name}.agent.md")
    return Agents(form, tools=_TOOLS, server_tool="{server}/{tool}")


def rules_in(folder: Place) -> Form:
    return Form(folder, {"description": "<description>", "applyTo": "<joined_paths>"}, file="{name}.instructions.md")


HOST = Host(
    "copilot",
    "Copilot CLI",
    aliases=("copilot-cli",),
    folder=Place("$COPILOT_HOME", "~/.copilot"),
    programs=("copilot",),
    foreign_names=("copilot-instructions.md",),
    variable="${NAME}",
    environment="filtered",
    verified=True,
    calls="{server}-*",
    resume=("copilot", "--resume={id}"),
    start=("copilot", "--interactive", "{prompt}"),
    dialect=Dialect(
        shell_tool="bash",
        names={
            "session_start": "sessionStart",
            "prompt": "userPromptSubmitted",
            "pre_tool": "preToolUse",
            "permission_request": "permissionRequest",
            "post_tool": "postToolUse",
            "tool_failure": "postToolUseFailure",
            "subagent_start": "subagentStart",
            "subagent_stop": "subagentStop",
            "stop": "agentStop",
            "notification": "notification",
            "pre_compact": "preCompact",
            "session_end": "sessionEnd",
        },
        replies={
            "context": at(_CONTEXT, *CONTEXT_EVENTS),
            "deny": {
                "pre_tool": {"permissionDecision": "deny", "permissionDecisionReason": "<text>"},
                "permission_request": {"behavior": "deny", "message": "<text>"},
                **at(BLOCK, "prompt", "stop", "subagent_stop"),
            },
            "ask": at({"permissionDecision": "ask", "permissionDecisionReason": "<text>"}, "pre_tool"),
            "rewrite": at({"modifiedArgs": "<input>"}, "pre_tool"),
        },
        editor_replies=_VS_CODE,
        fields={
            "event": "",
            "session": "parentAgentId|sessionId",
            "transcript": "transcriptPath",
            "reply": "response",
            "tool": "toolName",
            "tool_input": "toolArgs|toolInput",
            "tool_output": "toolResult",
            "agent_id": "agentId",
            "agent_type": "agentType|agentName",
        },
        # To it, a command that exits with an error has succeeded.
        failures=Failures(output="toolResult.textResultForLlm", last_words=" with exit code "),
        caveats={"permission_request": "also fires for calls that its rules then allow"},
        unproven=("notification", "pre_compact"),
        reply_record=("events.jsonl", "assistant.message"),
        compaction="summary",
    ),
    user=Scope(
        Servers(
            Place("mcp-config.json"),
            "jsonc",
            ("mcpServers",),
            stdio={"type": "local", **STDIO, "tools": ["*"]},
            http={**TYPED_HTTP, "tools": ["*"]},
        ),
        hooks=HookFile(Place("hooks/flex.json"), entry=_ENTRY, version=1),
        commands=as_skills(Place("skills")),
        agents=agents_in(Place("agents")),
        rules=rules_in(Place("instructions")),
        skills=SHARED_SKILLS,
        instructions=Block(Place("copilot-instructions.md")),
    ),
    project=Scope(
        PROJECT_SERVERS,
        hooks=HookFile(Place(".github/hooks/flex.json"), entry=_ENTRY, version=1),
        commands=as_skills(Place(".github/skills")),
        agents=agents_in(Place(".github/agents")),
        rules=rules_in(Place(".github/instructions")),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
        note="reads .mcp.json only in a folder that it trusts",
    ),
)
