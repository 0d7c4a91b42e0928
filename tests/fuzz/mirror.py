"""A damaged config of the host that is mirrored is refused by name, or its mirror comes out again."""

from flex.hosts import HOSTS
from tests.fuzz.installing import try_damaged
from tests.fuzz.mutation import words_in
from tests.fuzz.plugins import AGENT, COMMAND, REMOTE, SKILL
from tests.install.configs import USER
from tests.support import REPO

WORDS = words_in(REPO / "flex/mirror")
LOCAL = {"command": "db", "cmd": "db", "args": ["--url", "pg://a:b@c/d"], "env": {"K": "${env:K}"}, "cwd": "~/a"}
HOOKS = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "sh NAME.sh"}]}]}}
SWITCHES = {"permissions": {"deny": ["Skill(a)"]}, "enabledPlugins": {"a@b": True}}
MORE = {
    "claude-code": {
        ".claude/settings.json": HOOKS | SWITCHES,
        ".claude/skills/sort/SKILL.md": SKILL,
        ".claude/commands/ship.md": COMMAND,
        ".claude/agents/helper.md": AGENT,
    },
    "codex": {
        ".codex/hooks.json": HOOKS,
        ".codex/agents/helper.toml": {"name": "helper", "developer_instructions": "Help."},
        ".codex/skills/sort/SKILL.md": SKILL,
    },
    "gemini": {".gemini/commands/ship.toml": {"prompt": "Ship {{args}} !{ls} @{a}", "description": "Ships"}},
    "opencode": {".config/opencode/agent/helper.md": AGENT | {"permission": {"bash": "deny"}}},
    "cursor": {".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "true"}]}}},
}


def case(rng, note):
    host = rng.choice([*USER, *list(MORE) * 4, *["claude-code"] * 4])
    file, key = USER[host]
    config = {"local": LOCAL | ({"command": ["db", "-v"]} if key == "mcp" else {}), "remote": REMOTE}
    for name in reversed(key.split(".")):
        config = {name: config}
    config |= {"skills": {"config": [{"path": "~/a", "enabled": False}]}, "projects": {"/a": {"mcpServers": {"a": {}}}}}
    others = rng.sample([name for name in HOSTS if name != host], 3)
    command = ["mirror", host, "--to", *others]
    try_damaged(rng, note, ".", {file: config} | MORE.get(host, {}), WORDS, command=command, undo=undo)


def undo(report):
    return report["undo"].split()[1:]
