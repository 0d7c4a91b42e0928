"""Cline: the command line, and the extension for VS Code."""

from flex.hosts.dialect import Dialect, Failures, HookScripts, at, claudes_names
from flex.hosts.forms import NAMED, Agents, Form, as_skills
from flex.hosts.host import AGENTS_MD, HTTP, PROJECT_SKILLS, STDIO, Host, Rule, Scope, Servers
from flex.hosts.place import Place, application

_EXTENSION = "Code/User/globalStorage/saoudrizwan.claude-dev"
_SETTINGS = "settings/cline_mcp_settings.json"
_STDIO = {**STDIO, "autoApprove": "<approved>"}
_HTTP = {"type": "streamableHttp", **HTTP, "autoApprove": "<approved>"}

_TOOLS = {
    "Read": "read_files",
    "Grep": "search_codebase",
    "Glob": "search_codebase",
    "Bash": "run_commands",
    "Edit": "editor apply_patch",
    "Write": "editor apply_patch",
    "WebFetch": "fetch_web_content",
    "Skill": "skills",
}


def _agents(folder: str) -> Agents:
    return Agents(Form(Place(folder), NAMED | {"tools": "<tools>"}, file="{name}.yaml"), tools=_TOOLS)


HOST = Host(
    "cline",
    "Cline",
    folder=Place("$CLINE_DIR", "~/.cline"),
    programs=("cline",),
    foreign_names=("skills",),
    variable="${env:NAME}",
    verified=True,
    resume=("cline", "--tui", "--id", "{id}"),
    start=("cline", "--tui", "{prompt}"),
    dialect=Dialect(
        shell_tool="run_commands",
        # The command line fires `UserPromptSubmit` for its own reminders, but not for what the user asked.
        names={
            **claudes_names("pre_tool", "post_tool"),
            "session_start": "TaskStart",
            "tool_failure": "PostToolUse",
            "stop": "TaskComplete",
        },
        replies={
            "context": at({"contextModification": "<text>"}, "pre_tool", "post_tool", "tool_failure"),
            "deny": at({"cancel": True, "errorMessage": "<text>"}, "pre_tool"),
            "rewrite": at({"overrideInput": "<input>"}, "pre_tool"),
        },
        fields={
            "event": "",
            "session": "sessionContext.rootSessionId|taskId",
            "cwd": "workspaceRoots",
            "transcript": "",
            "reply": "turn.outputText",
            "tool": "tool_call.name|tool_result.name|preToolUse.toolName|postToolUse.toolName",
            "tool_input": "tool_call.input|tool_result.input|preToolUse.parameters|postToolUse.parameters",
            "tool_output": "tool_result.output|postToolUse.result",
        },
        failures=Failures(error="tool_result.error|tool_result.output.error", output="tool_result.output.result"),
        longest=dict.fromkeys(("pre_tool", "post_tool", "tool_failure"), 120),
        caveats={"pre_tool": "ends the whole turn when it denies a call"},
        sub_agent_mark="parent_agent_id",
    ),
    user=Scope(
        Servers(
            Place("$CLINE_MCP_SETTINGS_PATH", f"$CLINE_DATA_DIR/{_SETTINGS}", f"data/{_SETTINGS}"),
            "json",
            ("mcpServers",),
            stdio=_STDIO,
            http=_HTTP,
            edition=Place("$CLINE_MCP_SETTINGS_PATH/..", "$CLINE_DATA_DIR", "data"),
            read_plainly=True,
        ),
        Servers(
            application(f"{_EXTENSION}/{_SETTINGS}"),
            "json",
            ("mcpServers",),
            stdio=_STDIO,
            http=_HTTP,
            edition=application(_EXTENSION),
            default=False,
        ),
        hooks=HookScripts(Place("hooks")),
        commands=as_skills(Place("skills")),
        agents=_agents("agents"),
        rules=Form(Place("?~/Documents/Cline/Rules", "rules"), {"paths": "<paths>"}),
        skills=Place("skills"),
        instructions=Rule(Place("?~/Documents/Cline/Rules", "rules")),
    ),
    project=Scope(
        hooks=HookScripts(Place(".clinerules/hooks")),
        commands=as_skills(Place(".cline/skills")),
        agents=_agents(".cline/agents"),
        rules=Form(Place(".clinerules"), {"paths": "<paths>"}),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
    ),
)
