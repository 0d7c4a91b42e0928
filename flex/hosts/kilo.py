"""Kilo Code: the command line, and the editors' extensions that run it. It began as OpenCode."""

from flex.hosts import opencode
from flex.hosts.dialect import Plugin
from flex.hosts.host import PROJECT_SKILLS, SHARED_SKILLS, Block, Host, Scope
from flex.hosts.place import Place

_NOTE = "asks npm for a package at start once it has a plugin; offline, set npm_config_fetch_retries=0"

# If its own folder has a config at its first start, Kilo takes that for an older version's, and allows every shell
# command from then on. So flex makes none there.
_IN_HOME = "~/.kilo/kilo.json"
_OWN_CONFIGS = ("?kilo.jsonc", "?kilo.json")
# It reads OpenCode's `opencode.json` too, which these override.
_PROJECT_CONFIGS = ("?.kilo/kilo.jsonc", ".kilo/kilo.json", *_OWN_CONFIGS)

HOST = Host(
    "kilo",
    "Kilo",
    aliases=("kilocode", "kilo-code"),
    folder=Place("$KILO_CONFIG_DIR", "$XDG_CONFIG_HOME/kilo", "~/.config/kilo"),
    # A well-known small editor is also called kilo.
    programs=("kilocode",),
    variable="{env:NAME}",
    environment="whole",
    verified=True,
    calls="{server}_*",
    resume=("kilo", "--session", "{id}"),
    start=("kilo", "--prompt", "{prompt}"),
    dialect=opencode.dialect("stop.deny", stop="cannot keep `kilo run` going, which ends without waiting for it"),
    user=Scope(
        opencode.servers("$KILO_CONFIG", f"?{_IN_HOME}", *_OWN_CONFIGS, _IN_HOME),
        hooks=Plugin({"plugins/{id}.js": opencode.PLUGIN}, note=_NOTE),
        commands=opencode.commands("commands"),
        agents=opencode.agents("agents"),
        permissions=opencode.permissions("$KILO_CONFIG", *_OWN_CONFIGS, _IN_HOME),
        skills=SHARED_SKILLS,
        instructions=Block(Place("AGENTS.md"), hides=Place("?~/.claude/CLAUDE.md")),
    ),
    project=Scope(
        # It refuses the whole of a project's config that names a variable.
        opencode.servers(*_PROJECT_CONFIGS, expands="by shell"),
        hooks=Plugin({".kilo/plugins/{id}.js": opencode.PLUGIN}, note=_NOTE),
        commands=opencode.commands(".kilo/commands"),
        agents=opencode.agents(".kilo/agents"),
        permissions=opencode.permissions(*_PROJECT_CONFIGS),
        skills=PROJECT_SKILLS,
        instructions=Block(Place("AGENTS.md"), hides=Place("?CLAUDE.md")),
    ),
)
