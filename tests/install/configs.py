"""Runs the installer in this process, and reads configs with parsers that are not flex's."""

import contextlib
import functools
import io
import json
import tomllib
from types import SimpleNamespace
from unittest import mock

import json5
import yaml

from flex.cli import app, commands
from tests.support import place

# The file that each host reads on Linux, and the map in it, written out apart from the declarations.
USER = {
    "claude-code": (".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
    "copilot": (".copilot/mcp-config.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
    "zed": (".config/zed/settings.json", "context_servers"),
    "cline": (".cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    "antigravity": (".gemini/config/mcp_config.json", "mcpServers"),
    "goose": (".config/goose/config.yaml", "extensions"),
    "grok": (".grok/config.toml", "mcp_servers"),
    "kilo": (".kilo/kilo.json", "mcp"),
    "droid": (".factory/mcp.json", "mcpServers"),
    "pi": (".pi/agent/mcp.json", "mcpServers"),
    "qwen": (".qwen/settings.json", "mcpServers"),
    "kimi": (".kimi-code/mcp.json", "mcpServers"),
    "openclaw": (".openclaw/openclaw.json", "mcp.servers"),
    "hermes": (".hermes/config.yaml", "mcp_servers"),
}
USER = {host: (place(file), key) for host, (file, key) in USER.items()}
PROJECT = {
    "claude-code": (".mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": ("opencode.json", "mcp"),
    "copilot": (".mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
    "windsurf": (".devin/mcp_config.json", "mcpServers"),
    "zed": (".zed/settings.json", "context_servers"),
    "antigravity": (".agents/mcp_config.json", "mcpServers"),
    "goose": (".agents/plugins/flex/.mcp.json", "mcpServers"),
    "grok": (".grok/config.toml", "mcp_servers"),
    "kilo": (".kilo/kilo.json", "mcp"),
    "droid": (".factory/mcp.json", "mcpServers"),
    "pi": (".pi/mcp.json", "mcpServers"),
    "qwen": (".qwen/settings.json", "mcpServers"),
    "kimi": (".kimi-code/mcp.json", "mcpServers"),
}
FORMATS = ["cursor", "gemini", "zed", "openclaw", "codex", "hermes"]
"""A host for each syntax of config."""
STRICT = {"claude-code", "cursor", "claude-desktop", "windsurf", "cline", "antigravity", "pi", "kimi"}
SKILL = "skills/flex-history-search/SKILL.md"

_build = functools.cache(app.build)


def _build_once(load=commands.NAMES):
    return _build(tuple(load))


def run(*arguments, code=0):
    """`flex ...` without the cost of a new process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n"), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(app, "build", _build_once),
    ):
        ended = app.run([str(argument) for argument in arguments])
    out.flush()
    done = SimpleNamespace(code=ended, stdout=out.buffer.getvalue().decode(), stderr=err.getvalue())
    assert code is None or ended == code, f"exit {ended}\n{done.stdout}\n{done.stderr}"
    return done


def run_json(*arguments, code=0):
    return json.loads(run(*arguments, "--json", code=code).stdout)


def install(*arguments, code=0):
    return run("install", *arguments, "--no-index", "--no-service", code=code)


def parse(path, host=""):
    return parse_text(path.read_bytes().decode("utf-8-sig", "replace"), path.suffix, host)


def parse_text(text, suffix, host=""):
    if suffix == ".toml":
        return tomllib.loads(text)
    if suffix == ".yaml":
        return yaml.safe_load(text) or {}
    try:
        return json.loads(text) or {} if text.strip() else {}
    except ValueError:
        if host in STRICT:
            raise
        return json5.loads(text)


def servers(folder, host, table=USER):
    file, key = table[host]
    return dig(parse(folder / file, host), key) or {}


def dig(value, key):
    for name in key.split("."):
        value = (value or {}).get(name)
    return value


def argv(entry):
    command = entry.get("command") or entry["cmd"]
    return command if isinstance(command, list) else [command, *entry["args"]]


def env_of(entry):
    return entry.get("env") or entry.get("envs") or entry.get("environment") or {}


def lived_in(file, key):
    """A config in the file's format, with a server of the user's."""
    value = {"docs": {"command": "/opt/docs", "args": []}}
    for name in reversed(key.split(".")):
        value = {name: value}
    if file.endswith(".toml"):
        return f'# mine\nmodel = "o3"\n\n[{key}.docs]\ncommand = "/opt/docs"\nargs = []\n'
    return "# mine\n" + yaml.safe_dump(value) if file.endswith(".yaml") else json.dumps(value, indent=3)


def holds_all_of(new, old):
    """Whether every value in `old` is still in `new`."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds_all_of(new[key], one) for key, one in old.items())
    if isinstance(old, list):
        return new[: len(old)] == old
    return old is None or new == old


def stamps(folder):
    """Changes with any write under the folder, even of the same bytes."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}
