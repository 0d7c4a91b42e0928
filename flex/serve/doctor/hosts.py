"""What makes one host ignore an entry that is sound: folder trust, and settings that it rejects."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flex.base.home import Home
from flex.base.json_values import at
from flex.hosts import Host
from flex.install.bundles import flex_bundle
from flex.install.status import Finding
from flex.serve.doctor.host_settings import read

_CLAUDE_CODE_TYPES: dict[str, type] = {
    "permissions": dict,
    "hooks": dict,
    "env": dict,
    "enabledPlugins": dict,
    "permissions.allow": list,
    "permissions.deny": list,
    "permissions.ask": list,
    "model": str,
}


@dataclass(frozen=True)
class Setting:
    """A host as the user would start it now."""

    host: Host
    home: Home
    folder: str
    """The project, or else the current folder."""
    has_project_entry: bool
    entries: dict[str, dict[str, Any]]
    """flex's entry in each file."""

    def user_config(self) -> tuple[str, Any]:
        servers = self.host.scopes["user"].servers[0]
        path = servers.file.resolve(self.home, str(self.host.folder(self.home)))
        return path, read(path, servers.syntax)

    def folder_and_parents(self) -> list[str]:
        return [str(path) for path in (Path(self.folder), *Path(self.folder).parents)]

    def finding(self, reason: str, next_step: str, *, problem: bool = True) -> Finding:
        return Finding(self.host.name, reason, next_step, problem)


def findings(setting: Setting) -> Iterator[Finding]:
    if check := _CHECKS.get(setting.host.name):
        yield from check(setting)


def _claude_code(setting: Setting) -> Iterator[Finding]:
    settings = [str(setting.host.folder(setting.home) / "settings.json")]
    if setting.has_project_entry:
        settings.append(os.path.join(setting.folder, ".claude", "settings.json"))
    for path in settings:
        for fault in _settings_faults(read(path, "json")):
            reason = f"Claude Code ignores all of {setting.home.shorten(path)}, because {fault}"
            yield setting.finding(reason, "correct that setting")
    path, state = setting.user_config()
    project = at(state, "projects", setting.folder)
    if at(project, "mcpServers", flex_bundle.NAME):
        reason = f"in {setting.folder}, a local server named flex in {setting.home.shorten(path)} starts in its place"
        yield setting.finding(reason, "claude mcp remove --scope local flex", problem=False)
    if flex_bundle.NAME in (at(project, "disabledMcpServers") or ()):
        yield setting.finding(f"flex is switched off in {setting.folder}", "enable it with /mcp", problem=False)
    trusted = any(at(state, "projects", one, "hasTrustDialogAccepted") for one in setting.folder_and_parents())
    if setting.has_project_entry and not trusted:
        reason = f"Claude Code does not trust {setting.folder} yet, so it does not use the project's entries"
        yield setting.finding(reason, "start claude there and accept the folder", problem=False)


def _settings_faults(settings: Any) -> Iterator[str]:
    for key, kind in _CLAUDE_CODE_TYPES.items():
        if not isinstance(at(settings, *key.split(".")), kind | None):
            yield f"{key} has the wrong type"
    days = at(settings, "cleanupPeriodDays")
    if days is not None and (type(days) is not int or days < 1):
        yield "cleanupPeriodDays is not a whole number above 0"


def _codex(setting: Setting) -> Iterator[Finding]:
    level = at(setting.user_config()[1], "projects", setting.folder, "trust_level")
    if setting.has_project_entry and level != "trusted":
        reason = f"Codex does not trust {setting.folder}, so it ignores .codex/config.toml there"
        yield setting.finding(reason, "start codex there and trust the folder", problem=level == "untrusted")


def _gemini(setting: Setting) -> Iterator[Finding]:
    known = {"command", "args", "env", "cwd", "url", "httpUrl", "headers", "tcp", "type", "timeout", "trust"}
    known |= {"description", "includeTools", "excludeTools", "oauth", "authProviderType", "extension"}
    for path, entry in setting.entries.items():
        if unknown := sorted(entry.keys() - known):
            reason = f"{setting.home.shorten(path)}: Gemini CLI calls the key {unknown[0]} in flex's entry invalid"
            yield setting.finding(reason, "remove that key", problem=False)
    rules = read(str(setting.host.folder(setting.home) / "trustedFolders.json"), "json+comments") or {}
    levels = {}
    for path, rule in rules.items():
        folder = os.path.dirname(path) if rule == "TRUST_PARENT" else path
        levels[folder] = rule
    level = next((levels[one] for one in setting.folder_and_parents() if one in levels), None)
    is_checked = at(setting.user_config()[1], "security", "folderTrust", "enabled") is not False
    trusts_all = setting.home.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
    is_trusted = trusts_all or level in ("TRUST_FOLDER", "TRUST_PARENT")
    if is_checked and not is_trusted:
        reason = f"Gemini CLI does not trust {setting.folder}, and starts no MCP server there"
        problem = setting.has_project_entry and level == "DO_NOT_TRUST"
        yield setting.finding(reason, "start gemini there and trust the folder", problem=problem)


def _opencode(setting: Setting) -> Iterator[Finding]:
    path, config = setting.user_config()
    servers = at(config, "mcp")
    if not isinstance(servers, dict):
        return
    for name, entry in servers.items():
        if name != "servers" and (at(entry, "type") == "stdio" or isinstance(at(entry, "command"), str)):
            reason = (
                f"OpenCode rejects all of {setting.home.shorten(path)}, because of how the server '{name}' is written"
            )
            yield setting.finding(reason, 'give it "type": "local" and a list as its command')


_CHECKS: dict[str, Callable[[Setting], Iterator[Finding]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}
