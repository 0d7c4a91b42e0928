"""Where each host keeps tools, beyond the places that flex installs into. A host with no such places is left out."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from flex.catalogue.readers import commands, entries, plugins
from flex.catalogue.readers.files import Files, first_text, table
from flex.catalogue.readers.tool import Setting, Tool
from flex.web.sources.values import listed


class Site(NamedTuple):
    """One host's files for its user."""

    files: Files
    folder: str
    config: str
    """The host's main config file."""
    setting: Setting

    def find(self, *patterns: str) -> list[str]:
        return [path for pattern in patterns for path in self.files.find(self.folder, pattern)]

    def section(self, *at: str) -> dict[str, Any]:
        return table(self.files.config(self.config), *at)


class Layout(NamedTuple):
    more: Callable[[Site], Iterator[Tool]] = lambda _: iter(())
    """Its plugins, and whatever else its declaration does not lead to."""
    own_skills: bool = False
    """It reads `skills` in its own folder, besides the shared one where flex installs."""
    plugins_among_skills: bool = False
    """A skill that lies deeper than the others is a plugin's."""
    hook_folder: bool = False
    """It reads every file beside the hook file that flex writes."""
    local_hooks: str = ""
    """A project's hook file that is not committed."""
    lists_projects: bool = False
    """Its main config names each folder that it was started in, under `projects`."""


def _claude_code(site: Site) -> Iterator[Tool]:
    for project, state in site.section("projects").items():
        setting = Setting(site.setting.host, "project", project)
        yield from entries.servers(table(state, "mcpServers"), site.config, setting)
    yield from plugins.in_folders(site.files, site.find("skills/*"), site.setting, lambda _: True)
    yield from _claude_installs(site)


def _claude_installs(site: Site) -> Iterator[Tool]:
    files, folder = site.files, site.folder
    settings, listing = os.path.join(folder, "settings.json"), os.path.join(folder, "plugins", "installed_plugins.json")
    switches, installs = table(files.config(settings), "enabledPlugins"), table(files.config(listing), "plugins")
    for key in {**installs, **switches}:
        known = installs.get(key)
        for install in map(table, known if isinstance(known, list) else [known]):
            root = first_text(install, "installPath") or _in_marketplace(files, settings, key)
            root = root or plugins.cached(files, folder, key)
            project = first_text(install, "projectPath")
            on = switches.get(key) is not False if project else bool(switches.get(key))
            setting = Setting(site.setting.host, "project" if project else "user", project, enabled=on)
            where = listing if known else settings
            yield from plugins.read(files, key, root, where, setting, version=first_text(install, "version"))


def _in_marketplace(files: Files, settings: str, key: str) -> str | None:
    """Find a plugin of a marketplace that is a folder. It runs from there, with no record of an install."""
    name, _, market = key.partition("@")
    folder = first_text(table(files.config(settings), "extraKnownMarketplaces", market, "source"), "path")
    offered = folder and files.config(os.path.join(folder, ".claude-plugin", "marketplace.json")).get("plugins")
    for entry in map(table, listed(offered)):
        if folder and entry.get("name") == name and (source := first_text(entry, "source")):
            return os.path.normpath(os.path.join(folder, source))
    return None


def _codex(site: Site) -> Iterator[Tool]:
    yield from entries.hooks(site.section("hooks"), site.config, site.setting)
    for key, entry in site.section("plugins").items():
        setting = site.setting._replace(enabled=table(entry).get("enabled") is not False)
        yield from plugins.read(site.files, key, plugins.cached(site.files, site.folder, key), site.config, setting)


def _cursor(site: Site) -> Iterator[Tool]:
    cached = filter(None, (plugins.newest(site.files, each) for each in site.find("plugins/cache/*/*")))
    roots = [*site.find("plugins/local/*"), *cached]
    return plugins.in_folders(site.files, roots, site.setting, lambda _: True, {"mcpServers": "mcp.json"})


def _gemini(site: Site) -> Iterator[Tool]:
    def is_on(name: str) -> bool:
        # Each rule is a glob of folders, and the last that matches wins. `disable` writes one for the whole home.
        switches = site.files.config(os.path.join(site.folder, "extensions", "extension-enablement.json"))
        overrides = listed(table(switches, name).get("overrides"))
        rules = [str(rule).replace("\\", "/") for rule in overrides]
        inside = os.path.dirname(site.folder).replace("\\", "/").strip("/") + "/"
        matching = [rule for rule in rules if fnmatchcase(inside, rule.lstrip("!/"))]
        return not (matching and matching[-1].startswith("!"))

    return plugins.in_folders(site.files, site.find("extensions/*"), site.setting, is_on)


def _opencode(site: Site) -> Iterator[Tool]:
    for path in site.find("plugin*/*.[jt]s"):
        yield Tool("plugin", os.path.basename(path)[:-3], site.setting, path)
    for package in listed(site.section().get("plugin")):
        if isinstance(package, str):
            name = (commands.origin(package) or os.path.basename(package)) if "://" in package else package
            yield Tool("plugin", name, site.setting, site.config)


def _copilot(site: Site) -> Iterator[Tool]:
    def is_on(name: str) -> bool:
        config = site.files.config(os.path.join(site.folder, "config.json"))
        for plugin in map(table, listed(config.get("installedPlugins"))):
            if plugin.get("name") == name and plugin.get("enabled") is False:
                return False
        return True

    roots = site.find("installed-plugins/*/*", "state/installed-plugins/*", "state/installed-plugins/*/*")
    return plugins.in_folders(site.files, roots, site.setting, is_on, {"hooks": "hooks.json"})


def _openclaw(site: Site) -> Iterator[Tool]:
    def is_on(name: str) -> bool:
        return site.section("plugins", "entries", name).get("enabled") is not False

    return plugins.in_folders(site.files, site.find("extensions/*"), site.setting, is_on)


def _hermes(site: Site) -> Iterator[Tool]:
    enabled = listed(site.section("plugins").get("enabled"))
    return plugins.in_folders(site.files, site.find("plugins/*"), site.setting, lambda name: name in enabled)


def _pi(site: Site) -> Iterator[Tool]:
    for path in site.find("extensions/*.[jt]s"):
        yield Tool("plugin", os.path.basename(path)[:-3], site.setting, path)
    for path in site.find("extensions/*/index.[jt]s"):
        yield Tool("plugin", os.path.basename(os.path.dirname(path)), site.setting, path)


LAYOUTS = {
    "claude-code": Layout(
        _claude_code, plugins_among_skills=True, local_hooks=".claude/settings.local.json", lists_projects=True
    ),
    "codex": Layout(_codex, own_skills=True, lists_projects=True),
    "cursor": Layout(_cursor),
    "gemini": Layout(_gemini, own_skills=True),
    "opencode": Layout(_opencode, own_skills=True),
    "kilo": Layout(_opencode, own_skills=True),
    "droid": Layout(own_skills=True),
    "copilot": Layout(_copilot, own_skills=True, hook_folder=True),
    "openclaw": Layout(_openclaw),
    "hermes": Layout(_hermes),
    "pi": Layout(_pi, own_skills=True),
    "qwen": Layout(own_skills=True),
    "kimi": Layout(own_skills=True),
}
