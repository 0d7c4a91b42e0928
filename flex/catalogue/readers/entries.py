"""Servers, hooks and skills, in any host's spelling. Of variables and headers only the names are taken."""

import os
import re
from collections.abc import Iterator
from typing import Any

from flex.catalogue.readers import commands
from flex.catalogue.readers.files import Files, first_text, table
from flex.catalogue.readers.tool import Setting, Tool
from flex.hosts import HOSTS
from flex.text.front_matter import read_front_matter
from flex.web.sources.values import listed

LONGEST_SKILL = 200_000


def servers(entries: dict[str, Any], path: str, setting: Setting) -> Iterator[Tool]:
    for name, entry in entries.items():
        if not isinstance(entry, dict):
            continue
        # Zed once nested the command.
        entry = table(entry) | table(entry, "command")
        command = entry.get("path") or entry.get("command") or entry.get("cmd")
        words = _words(command) if isinstance(command, str) else listed(command)
        url = first_text(entry, "url", "httpUrl", "serverUrl", "uri")
        on = setting.enabled and entry.get("enabled") is not False and entry.get("disabled") is not True
        yield Tool(
            "mcp_server",
            name,
            setting._replace(enabled=on),
            path,
            first_text(entry, "description"),
            command=commands.outline([*words, *listed(entry.get("args"))]) if words else None,
            url=commands.origin(url),
            call_pattern=_call_pattern(name, setting),
            extra={
                "variables": _names(entry, "env", "envs", "environment"),
                "headers": _names(entry, "headers", "http_headers", "env_http_headers"),
            },
        )


def hooks(events: dict[str, Any], path: str, setting: Setting) -> Iterator[Tool]:
    """Yield a config's hooks. Most hosts group handlers under a matcher; Cursor and Copilot list them directly."""
    for event, groups in events.items():
        for group in map(table, listed(groups)):
            for handler in map(table, listed(group.get("hooks")) if "hooks" in group else [group]):
                line = first_text(handler, "command", "bash", "powershell")
                if line or "type" in handler:
                    yield Tool(
                        "hook",
                        event,
                        setting,
                        path,
                        first_text(handler, "description"),
                        command=commands.outline(commands.split(line)) if line else None,
                        url=commands.origin(handler.get("url")),
                        extra={"matcher": first_text(group, "matcher"), "type": first_text(handler, "type")},
                    )


def skills(files: Files, folder: str, setting: Setting) -> Iterator[Tool]:
    """Yield the skills in a folder. Some hosts sort them into one more level of folders."""
    for each in files.find(folder, "*"):
        for path in files.find(each, "SKILL.md") or files.find(each, "*/SKILL.md"):
            if not (text := files.text(path)):
                continue
            lines = re.split(r"\r\n|\r|\n", text[:LONGEST_SKILL])
            front = read_front_matter(lines)
            header = {key: value for key, value, _ in front.values}
            name = header.get("name") or os.path.basename(os.path.dirname(path))
            body = "\n".join(lines[front.lines :]).strip()
            yield Tool("skill", name, setting, path, header.get("description"), body, version=header.get("version"))


def _words(command: str) -> list[str]:
    """Split a command, which may be a whole line. A program's path may hold spaces too, but then ends in its name."""
    if re.fullmatch(r"(?:/|[A-Za-z]:\\)[\w ./\\()]*[/\\][\w.-]+", command):
        return [command]
    return commands.split(command)


def _call_pattern(server: str, setting: Setting) -> str | None:
    """Return a GLOB for a server's calls. Hosts differ in which signs of a name they turn into underscores."""
    host = HOSTS.get(setting.host or "")
    if not (host and host.calls):
        return None
    if setting.plugin:
        server = host.plugin_server.format(plugin=setting.plugin, server=server)
    return host.calls.format(server=re.sub(r"[^A-Za-z0-9_]", "?", server))


def _names(entry: dict[str, Any], *keys: str) -> list[str] | None:
    return [name for key in keys for name in table(entry, key)] or None
