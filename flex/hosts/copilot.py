"""GitHub Copilot CLI."""

from flex.hosts.claude_code import PROJECT_SERVERS
from flex.hosts.dialect import Dialect, HookFile
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, STDIO, TYPED_HTTP, Block, Host, Scope, Servers
from flex.hosts.place import Place

_ENTRY = {"type": "command", "bash": "<bash>", "powershell": "<powershell>", "timeoutSec": "<seconds>"}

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
    dialect=Dialect(
        shell_tool="bash",
        names={
            "session_start": "sessionStart",
            "prompt": "userPromptSubmitted",
            "pre_tool": "preToolUse",
            "post_tool": "postToolUse",
            "stop": "agentStop",
            "pre_compact": "preCompact",
            "session_end": "sessionEnd",
        },
        fields={
            "event": "",
            "session": "sessionId",
            "transcript": "transcriptPath",
            "reply": "",
            "tool": "toolName",
            "tool_input": "toolArgs",
            "tool_output": "toolResult",
        },
        reply_record=("events.jsonl", "assistant.message"),
        # VS Code's Local agent runs these entries too, but sends and takes what Claude Code does.
        answers_as_claude=True,
        compaction="summary",
        context={"additionalContext": "<text>"},
        deny={"permissionDecision": "deny", "permissionDecisionReason": "<text>"},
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
        skills=SHARED_SKILLS,
        instructions=Block(Place("copilot-instructions.md")),
    ),
    project=Scope(
        PROJECT_SERVERS,
        hooks=HookFile(Place(".github/hooks/flex.json"), entry=_ENTRY, version=1),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
        note="reads .mcp.json only in a folder that it trusts",
    ),
)
