"""goose."""

from flex.hosts.dialect import BLOCK, Dialect, HookFile, at, claudes_names
from flex.hosts.forms import NAMED, Agents, Form, as_skills
from flex.hosts.host import AGENTS_MD, PROJECT_SKILLS, SHARED_SKILLS, Block, Host, Scope, Servers
from flex.hosts.place import Place

_ROOT = "$GOOSE_PATH_ROOT/config"
_ON = {"enabled": True, "timeout": 300}
_HOOKS = ".agents/plugins/flex-hooks/hooks/hooks.json"


HOST = Host(
    "goose",
    "goose",
    folder=Place(
        _ROOT,
        "$XDG_CONFIG_HOME/goose",
        "~/.config/goose",
        windows=(_ROOT, "$APPDATA/Block/goose/config", "~/AppData/Roaming/Block/goose/config"),
    ),
    calls="{server}__*",
    verified=True,
    resume=("goose", "session", "--resume", "--session-id", "{id}"),
    start=("goose", "run", "--interactive", "--text", "{prompt}"),
    dialect=Dialect(
        shell_tool="shell",
        names=claudes_names("session_start", "prompt", "pre_tool", "post_tool", "tool_failure", "stop", "session_end"),
        replies={"deny": at(BLOCK, "pre_tool", "stop")},
        fields={"event": "event", "cwd": "working_dir", "prompt": "message", "transcript": ""},
        caveats={"post_tool": "has no `tool_output`", "tool_failure": "has no `error`"},
    ),
    # No program is looked for: a well-known database migration tool is also called goose.
    user=Scope(
        Servers(
            Place("config.yaml"),
            "yaml",
            ("extensions",),
            stdio={"name": "<name>", "type": "stdio", "cmd": "<command>", "args": "<args>", "envs": "<env>", **_ON},
            http={"name": "<name>", "type": "streamable_http", "uri": "<url>", "headers": "<headers>", **_ON},
        ),
        hooks=HookFile(Place(f"$GOOSE_PATH_ROOT/{_HOOKS}", f"~/{_HOOKS}"), windows_shell="bash"),
        commands=as_skills(Place("skills")),
        agents=Agents(Form(Place("agents"), NAMED)),
        skills=SHARED_SKILLS,
        instructions=Block(Place(".goosehints")),
    ),
    project=Scope(
        Servers(Place(".agents/plugins/{bundle}/.mcp.json"), "json", ("mcpServers",), http=None),
        # A project's plugin would hide the user's of the same name.
        hooks=HookFile(Place(".agents/plugins/flex-project-hooks/hooks/hooks.json"), windows_shell="bash"),
        commands=as_skills(Place(".goose/skills")),
        agents=Agents(Form(Place(".goose/agents"), NAMED)),
        skills=PROJECT_SKILLS,
        instructions=AGENTS_MD,
    ),
)
