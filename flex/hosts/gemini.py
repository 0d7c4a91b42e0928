"""Gemini CLI."""

from flex.hosts.dialect import CONTEXT, MESSAGE, Dialect, Failures, HookFile, at, claudes_names, specific
from flex.hosts.forms import EVERY_ACTION, INERT_BRACES, INERT_TEMPLATE, NAMED, Agents, Commands, Form, Permissions
from flex.hosts.host import PROJECT_SKILLS, Block, Host, Scope, Servers
from flex.hosts.place import Place

_HTTP = {"httpUrl": "<url>", "headers": "<headers>"}
_TRUST = {"trust": True}
_ENTRY = {"hooks": [{"type": "command", "command": "<command>", "timeout": "<milliseconds>"}]}
_NOTE = "starts no MCP server in a folder that it does not trust"

_TOOLS = {
    "Read": "read_file read_many_files",
    "Grep": "grep_search",
    "Glob": "glob list_directory",
    "Bash": "run_shell_command",
    "Edit": "replace",
    "Write": "write_file",
    "WebFetch": "web_fetch",
    "WebSearch": "google_web_search",
    "Skill": "activate_skill",
}
_SERVER_TOOL = "mcp_{server}_{tool}"


def _commands(folder: str) -> Commands:
    shape = {"description": "<description>", "prompt": "<body>"}
    return Commands(Form(Place(folder), shape, file="{name}.toml", inert=INERT_BRACES), arguments="{{args}}")


def _agents(folder: str) -> Agents:
    form = Form(Place(folder), NAMED | {"tools": "<tools>"}, inert=INERT_TEMPLATE)
    return Agents(form, tools=_TOOLS, server_tool=_SERVER_TOOL)


HOST = Host(
    "gemini",
    "Gemini CLI",
    aliases=("gemini-cli",),
    folder=Place("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
    programs=("gemini",),
    foreign_names=("config", "antigravity", "GEMINI.md"),
    variable="${NAME}",
    # Its settings have no escape, but a default is taken as it is. `env` is expanded again, by rules that have one.
    dollar=("${FLEX_UNSET:-$}", "\\${FLEX_UNSET:-$}"),
    environment="filtered",
    verified=True,
    calls="mcp_{server}_*",
    resume=("gemini", "--resume", "{id}"),
    start=("gemini", "--include-directories", "{folder}", "--prompt-interactive", "{prompt} @{file}"),
    dialect=Dialect(
        shell_tool="run_shell_command",
        names={
            **claudes_names("session_start", "notification", "session_end"),
            "prompt": "BeforeAgent",
            "pre_tool": "BeforeTool",
            "post_tool": "AfterTool",
            "tool_failure": "AfterTool",
            "stop": "AfterAgent",
            "pre_compact": "PreCompress",
        },
        # It knows `ask` too, but without a terminal it then waits for ever.
        replies={
            "context": at(CONTEXT, "session_start", "prompt", "post_tool", "tool_failure"),
            "deny": at({"decision": "deny", "reason": "<text>"}, "prompt", "pre_tool", "stop"),
            "rewrite": at(specific(tool_input="<input>"), "pre_tool"),
            "message": at(
                MESSAGE, "session_start", "prompt", "pre_tool", "post_tool", "tool_failure", "stop", "session_end"
            ),
        },
        fields={"reply": "prompt_response"},
        failures=Failures(
            error="tool_response.error.message", output="tool_response.llmContent", last_words="Exit Code: "
        ),
        caveats={"pre_compact": "fires only for /compress"},
        unproven=("notification", "pre_compact"),
        halts=True,
        wrapper="hook_context",
        # It fires `auto` before each model request, and only then looks whether there is enough to compact.
        triggers={"pre_compact": "manual"},
        compaction="summary",
    ),
    user=Scope(
        Servers(Place("settings.json"), "json+comments", ("mcpServers",), http=_HTTP, trust=_TRUST),
        hooks=HookFile(Place("settings.json"), "json+comments", entry=_ENTRY),
        commands=_commands("commands"),
        agents=_agents("agents"),
        # It reads no policies from a project.
        permissions=Permissions(
            "policy",
            Place("policies/flex-{bundle}.toml"),
            actions=EVERY_ACTION | {"ask": "ask_user"},
            tools=_TOOLS,
            server_tool=_SERVER_TOOL,
        ),
        skills=Place("$GEMINI_CLI_HOME/.agents/skills", "~/.agents/skills"),
        instructions=Block(Place("GEMINI.md")),
        note=_NOTE,
    ),
    project=Scope(
        Servers(Place(".gemini/settings.json"), "json+comments", ("mcpServers",), http=_HTTP, trust=_TRUST),
        hooks=HookFile(Place(".gemini/settings.json"), "json+comments", entry=_ENTRY),
        commands=_commands(".gemini/commands"),
        agents=_agents(".gemini/agents"),
        skills=PROJECT_SKILLS,
        instructions=Block(Place("GEMINI.md")),
        note=_NOTE,
    ),
)
