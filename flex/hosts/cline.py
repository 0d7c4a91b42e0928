"""Cline: the command line, and the extension for VS Code."""

from flex.hosts.host import AGENTS_MD, HTTP, PROJECT_SKILLS, STDIO, Host, Rule, Scope, Servers
from flex.hosts.place import Place, application

_EXTENSION = "Code/User/globalStorage/saoudrizwan.claude-dev"
_SETTINGS = "settings/cline_mcp_settings.json"
_STDIO = {**STDIO, "autoApprove": "<approved>"}
_HTTP = {"type": "streamableHttp", **HTTP, "autoApprove": "<approved>"}

HOST = Host(
    "cline",
    "Cline",
    folder=Place("$CLINE_DIR", "~/.cline"),
    programs=("cline",),
    foreign_names=("skills",),
    variable="${env:NAME}",
    user=Scope(
        Servers(
            Place("$CLINE_MCP_SETTINGS_PATH", f"$CLINE_DATA_DIR/{_SETTINGS}", f"data/{_SETTINGS}"),
            "json",
            ("mcpServers",),
            stdio=_STDIO,
            http=_HTTP,
            edition=Place("$CLINE_MCP_SETTINGS_PATH/..", "$CLINE_DATA_DIR", "data"),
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
        skills=Place("skills"),
        instructions=Rule(Place("?~/Documents/Cline/Rules", "rules")),
    ),
    project=Scope(skills=PROJECT_SKILLS, instructions=AGENTS_MD),
)
