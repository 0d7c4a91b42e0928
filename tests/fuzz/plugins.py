"""A damaged plugin, marketplace, bundle or lock file is refused by name, or is installed and comes out again."""

import json
import os
import shutil

from flex.hosts import HOSTS
from tests.fuzz.installing import HOME, check_refusal, save, try_damaged
from tests.fuzz.mutation import damaged, words_in
from tests.install.configs import run
from tests.support import REPO

WORDS = words_in(REPO / "flex/install/bundles")
SCHEMA = "https://agent-plugins.org/schemas/1.0.0/{}.schema.json"
LOCAL = {"command": "./serve", "args": ["${CLAUDE_PLUGIN_ROOT}/a", "${user_config.key}"], "env": {"K": "${K:-1}"}}
REMOTE = {"url": "https://example.test/mcp", "headers": {"Key": "${KEY}"}}
HANDLER = {"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/NAME.sh", "timeout": 5, "if": "Bash(git *)"}
HOOKS = {"PreToolUse": [{"matcher": "Bash|mcp__.*", "hooks": [HANDLER]}], "Stop": [{"hooks": [{"command": "true"}]}]}
SKILL = {"name": "sort", "description": "Sorts", "allowed-tools": "Bash(gh:*)", "body": "!`gh` ${CLAUDE_SKILL_DIR}"}
COMMAND = {"description": "Ships", "argument-hint": "[a]", "allowed-tools": ["Read"], "body": "Ship $1 !`ls` @a.md"}
AGENT = {"name": "helper", "description": "Helps", "tools": "Read, Bash(ls:*)", "model": "haiku", "body": "Help."}
PAGES = {"skills/sort/SKILL.md": SKILL, "commands/ship.md": COMMAND, "agents/helper.md": AGENT}
MANIFEST = {
    "name": "kit",
    "skills": ["./skills"],
    "commands": ["./commands", {"short": {"content": "Go.", "description": "Goes"}, "far": {"source": "./far.txt"}}],
    "agents": "./agents/helper.md",
    "hooks": "./hooks/hooks.json",
    "userConfig": {"key": {"default": "1"}},
    "dependencies": [{"name": "NAME"}],
}
SERVERS = {"mcpServers": {"local": LOCAL | {"cwd": "."}, "remote": REMOTE | {"type": "http"}}}
ENTRY = {"name": "kit", "source": {"source": "local", "path": "./"}, "strict": False, "skills": ["./skills/sort"]}
BUNDLE = {
    "name": "kit",
    "instructions": "far.txt",
    "skills": ["skills/sort"],
    "servers": {"local": LOCAL | {"approve": ["look"]}, "remote": REMOTE},
    "hooks": {
        "ours": {"on": ["pre_tool"], "command": ["sh", "far.txt"], "match": "shell", "timeout": 5},
        "theirs": {"on": "pre_tool", "command": "true", "format": "claude", "match": "Ba.*", "condition": "Bash(a)"},
    },
    "commands": {"go": {"prompt": "Go $1", "description": "Goes", "allowed_tools": ["Read"]}},
    "agents": {"aide": {"prompt": "Aid", "tools": ["Read"], "denied_tools": ["Bash"]}},
    "permissions": {"allow": ["Bash(ls NAME:*)"], "deny": ["Read(.env)"]},
}
KINDS = [
    PAGES | {".claude-plugin/plugin.json": MANIFEST, "hooks/hooks.json": {"hooks": HOOKS}, ".mcp.json": SERVERS},
    {".claude-plugin/plugin.json": MANIFEST, "hooks/hooks.json": {"hooks": HOOKS}, ".mcp.json": SERVERS},
    {"bundle.toml": BUNDLE, "skills/sort/SKILL.md": "Sort."},
    PAGES | {"bundle.toml": BUNDLE, "rules/sql.md": {"paths": ["db/*.{sql,ddl}"], "body": "Name it."}},
    {"SKILL.md": SKILL},
    {
        "plugin.json": {"$schema": SCHEMA.format("plugin"), "name": "kit", "author": {"name": "A"}},
        "mcp.json": {
            "$schema": SCHEMA.format("mcp"),
            "mcpServers": {"a": LOCAL | {"type": "stdio"}, "b": {"type": "streamable-http", "url": REMOTE["url"]}},
        },
    },
    {
        ".claude-plugin/marketplace.json": {
            "name": "market",
            "metadata": {"pluginRoot": "."},
            "plugins": [ENTRY | SERVERS, {"name": "NAME", "source": "./skills", "description": "More"}],
        },
        "skills/sort/SKILL.md": "Sort.",
    },
]
# Git may open only local repositories, whatever a damaged source comes to name.
os.environ |= {"GIT_ALLOW_PROTOCOL": "file"}


def case(rng, note):
    if rng.random() < 0.08:
        lock_file(rng, note)
        return
    files = rng.choice(KINDS) | {"far.txt": "Far."}
    command = ["install", *rng.sample(list(HOSTS), 3), "--bundle", str(HOME / "kit"), "--yes"]
    if ".claude-plugin/marketplace.json" in files:
        command += ["--plugin", "kit"] * rng.randint(0, 1)
    try_damaged(rng, note, "kit", files, WORDS, command=command, undo=undo)


def undo(report):
    return ["uninstall", "--bundle", report["bundle"]]


def lock_file(rng, note):
    shutil.rmtree(HOME.path)
    save("shop", {".git/HEAD": "ref: refs/heads/main\n", "kit/SKILL.md": SKILL})
    os.chdir(HOME / "shop")
    try:
        run("install", "codex", "--bundle", "./kit", "--scope", "project", "--yes")
        shutil.rmtree(HOME / ".flex")
        value, changes = damaged(rng, json.loads((HOME / "shop/flex.lock").read_text()), ["ref", "plugin", "commit"])
        save("shop", {"flex.lock": value})
        note(changes)
        for command in (["install", "codex", "--check"], ["bundles"], ["install", "gemini", "--locked", "--yes"]):
            before = HOME.snapshot()
            if (done := run(*command, code=None)).code:
                check_refusal(done, "flex.lock", before)
    finally:
        os.chdir(HOME.path.parent)
