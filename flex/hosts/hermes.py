"""Hermes Agent."""

from flex.hosts.dialect import Plugin, plugin_dialect
from flex.hosts.forms import as_skills
from flex.hosts.host import Host, Scope, Servers
from flex.hosts.place import Place

HOST = Host(
    "hermes",
    "Hermes",
    folder=Place(
        "$HERMES_HOME", "~/.hermes", windows=("$HERMES_HOME", "$LOCALAPPDATA/hermes", "~/AppData/Local/hermes")
    ),
    variable="${NAME}",
    environment="filtered",
    named_only=True,
    verified=True,
    calls="mcp__{server}__*",
    resume=("hermes", "--resume", "{id}"),
    dialect=plugin_dialect(
        "terminal",
        lacks=("notification", "post_compact"),
        takes={
            "context": ("session_start", "prompt", "post_tool", "tool_failure"),
            "deny": ("pre_tool",),
            "ask": ("pre_tool",),
            "rewrite": ("pre_tool",),
        },
        caveats={"pre_compact": "fires only while flex has the memory slot"},
        unproven=("permission_request", "pre_compact"),
    ),
    user=Scope(
        Servers(Place("config.yaml"), "yaml", ("mcp_servers",)),
        hooks=Plugin(
            {
                "plugins/{id}/__init__.py": ("hermes/plugin.py",),
                "plugins/{id}/plugin.yaml": ("hermes/plugin.yaml",),
                "plugins/{id}/settings.json": ("hermes/settings.json",),
            },
            listed_in=("plugins", "enabled"),
            slot=("memory", "provider"),
        ),
        commands=as_skills(Place("skills")),
        skills=Place("skills"),
    ),
)
