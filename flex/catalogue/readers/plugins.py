"""Plugins, and the servers, hooks and skills that they bring."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from flex.catalogue.readers import entries
from flex.catalogue.readers.files import Files, first_text, table
from flex.catalogue.readers.tool import Setting, Tool
from flex.web.sources.values import listed

MANIFESTS = (
    *(".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json", "plugin.json"),
    *(".github/plugin/plugin.json", "gemini-extension.json", "openclaw.plugin.json", "plugin.yaml"),
)


def in_folders(
    files: Files,
    roots: Iterable[str],
    setting: Setting,
    is_on: Callable[[str], bool],
    places: Mapping[str, str] | None = None,
) -> Iterator[Tool]:
    """Yield a plugin, and its parts, for each of the folders that has a manifest."""
    for root in roots:
        if manifest := _manifest(files, root, setting.host):
            name = first_text(files.config(manifest), "name", "id") or os.path.basename(root)
            yield from read(files, name, root, manifest, setting._replace(enabled=is_on(name)), places=places)


def cached(files: Files, folder: str, key: str) -> str | None:
    name, _, market = key.partition("@")
    return newest(files, os.path.join(folder, "plugins", "cache", market, name))


def newest(files: Files, folder: str) -> str | None:
    versions = files.find(folder, "*")
    return max(versions, key=lambda path: getattr(files.look(path), "st_mtime_ns", 0), default=None)


def _manifest(files: Files, root: str, host: str | None) -> str | None:
    """Find a plugin's manifest. It may bring one for each of several hosts, and this host's comes first."""
    names = sorted(MANIFESTS, key=lambda name: not name.lstrip(".").startswith(f"{host}-"))
    return next((path for name in names if files.look(path := os.path.join(root, name))), None)


def read(
    files: Files,
    key: str,
    root: str | None,
    named_in: str,
    setting: Setting,
    *,
    version: str | None = None,
    places: Mapping[str, str] | None = None,
) -> Iterator[Tool]:
    """Yield a plugin and its parts. `places` says where its host looks for a part, besides where Claude Code does."""
    name, market = key, ""
    # A leading `@` belongs to the name, as in npm.
    if "@" in key[1:]:
        name, _, market = key.rpartition("@")
    manifest = _manifest(files, root, setting.host) if root else None
    about = files.config(manifest) if manifest else {}
    version = first_text(about, "version") or version
    extra = {"marketplace": market or None, "folder": root}
    yield Tool("plugin", name, setting, named_in, first_text(about, "description"), version=version, extra=extra)
    if root is None:
        return
    setting = setting._replace(plugin=name)
    folders = _places(root, about.get("skills"), "skills")
    yield from {tool.path: tool for each in folders for tool in entries.skills(files, each, setting)}.values()
    for part, usual, entries_in in (
        ("mcpServers", ".mcp.json", entries.servers),
        ("hooks", "hooks/hooks.json", entries.hooks),
    ):
        # A manifest holds a part itself or names its file, which may leave out the outer key.
        yield from entries_in(table(about, part), manifest or root, setting)
        found: dict[str, list[Tool]] = {}
        for path in _places(root, about.get(part), (places or {}).get(part, usual), usual):
            config = files.config(path)
            tools = list(entries_in(table(config, part) or config, path, setting))
            # One file is often shipped twice, under the names that two hosts want.
            found.setdefault(repr([(tool.name, tool.command, tool.url) for tool in tools]), tools)
        yield from (tool for tools in found.values() for tool in tools)


def _places(root: str, named: Any, *usual: str) -> list[str]:
    """Return where a part may lie. `named` is what the manifest says: one path, several, or none."""
    candidates = [*(listed(named) or [named]), *usual]
    paths = [each for each in candidates if isinstance(each, str) and each]
    return list(dict.fromkeys(os.path.normpath(os.path.join(root, each)) for each in paths))
