"""OpenClaw."""

from flex.hosts.dialect import Plugin, plugin_dialect
from flex.hosts.forms import as_skills
from flex.hosts.host import HTTP, Block, Host, Scope, Servers
from flex.hosts.place import Place

HOST = Host(
    "openclaw",
    "OpenClaw",
    folder=Place("$OPENCLAW_STATE_DIR", "$OPENCLAW_HOME/.openclaw", "~/.openclaw-$OPENCLAW_PROFILE", "~/.openclaw"),
    programs=("openclaw",),
    variable="${NAME}",
    environment="filtered",
    named_only=True,
    verified=True,
    calls="{server}__*",
    resume=("openclaw", "agent", "--session-id", "{id}", "--message", "continue"),
    dialect=plugin_dialect(
        "exec",
        lacks=("permission_request", "notification"),
        takes={
            "context": ("session_start", "prompt"),
            "deny": ("prompt", "pre_tool", "stop"),
            "ask": ("pre_tool",),
            "rewrite": ("pre_tool",),
        },
        caveats={"stop": "cannot be refused once a tool of that turn has had side effects"},
        unproven=("subagent_start", "subagent_stop", "pre_compact", "post_compact", "session_end"),
    ),
    user=Scope(
        Servers(
            Place("$OPENCLAW_CONFIG_PATH", "openclaw.json"),
            "json5",
            ("mcp", "servers"),
            http={"transport": "streamable-http", **HTTP},
        ),
        hooks=Plugin(
            {
                "extensions/{id}/index.js": ("bridge.js", "openclaw/plugin.js"),
                "extensions/{id}/package.json": ("openclaw/package.json",),
                "extensions/{id}/openclaw.plugin.json": ("openclaw/manifest.json",),
            },
            switches=(
                ("plugins", "entries", "{id}", "enabled"),
                ("plugins", "entries", "{id}", "hooks", "allowConversationAccess"),
            ),
            allowed_by=("plugins", "allow"),
            slot=("plugins", "slots", "memory"),
            # OpenClaw switches off a plugin of the kind `memory` that does not hold the slot.
            slot_files={"extensions/{id}/openclaw.plugin.json": ("openclaw/memory-manifest.json",)},
        ),
        commands=as_skills(Place("skills")),
        skills=Place("skills"),
        # OpenClaw writes its own AGENTS.md on the first run, but only if there is none yet.
        instructions=Block(Place("?workspace/AGENTS.md")),
    ),
)
