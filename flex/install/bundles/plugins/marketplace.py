"""Reads a marketplace: a list of plugins, each in a folder of the same repository or in another repository."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from flex.base.errors import FlexError, nearest
from flex.base.json_values import object_at, text_at
from flex.install.bundles.parts import text_fault
from flex.install.bundles.plugins.draft import TELL_AUTHOR, Unfit, parse_object, plain_name

FILES = (".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json")
"""Claude Code's and Codex's. Where both list a name, the first counts."""

_ABOUT_THE_LISTING = ("source", "description", "author", "category", "tags", "keywords", "homepage", "version")
"""These change nothing that is installed, so they stay out of a bundle's digest."""


@dataclass(frozen=True)
class Entry:
    name: str
    description: str = ""
    path: str = ""
    """Its folder: in the repository at `url`, or else in the marketplace's."""
    url: str = ""
    """A git URL or `owner/repo`, as the marketplace spells it."""
    ref: str = ""
    commit: str = ""
    unsupported: str = ""
    """Why flex cannot fetch it."""
    declared: dict[str, Any] = field(default_factory=dict)
    """What it says of the plugin's name and parts, for `read_folder`."""


@dataclass
class Marketplace:
    name: str
    entries: list[Entry] = field(default_factory=list)
    renames: dict[str, Any] = field(default_factory=dict)

    @property
    def lists_only_itself(self) -> bool:
        """Many a plugin's repository is a marketplace only because Claude Code installs from nothing else."""
        return [(entry.url, entry.path, entry.unsupported) for entry in self.entries] == [("", "", "")]

    def entry(self, name: str) -> Entry:
        for wanted in (name, str(self.renames.get(name))):
            for entry in self.entries:
                if plain_name(entry.name) == plain_name(wanted):
                    return _if_supported(entry)
        hint = nearest(name, [plain_name(entry.name) for entry in self.entries], "plugins")
        raise FlexError(f"the marketplace has no plugin {name!r}; nothing was changed", hint=hint)


def read(file_at: Callable[[str], bytes | None]) -> Marketplace | None:
    """Return the marketplace of a source, or None if it has none. `file_at` gives a file of it, or None."""
    found = None
    for file in FILES:
        if (data := file_at(file)) is None:
            continue
        try:
            stored = parse_object(data, file)
            if not isinstance(stored.get("plugins"), list):
                raise Unfit(f"{file} has no list `plugins`")
        except Unfit as error:
            raise FlexError(f"{error}; nothing was changed", hint=TELL_AUTHOR) from error
        found = found or Marketplace(text_at(stored, "name"), renames=object_at(stored, "renames"))
        known = {entry.name for entry in found.entries}
        base = text_at(object_at(stored, "metadata"), "pluginRoot")
        for listed in stored["plugins"]:
            if isinstance(listed, dict) and (name := text_at(listed, "name")) and name not in known:
                known.add(name)
                found.entries.append(_entry(name, listed, base))
    return found


def _entry(name: str, listed: dict[str, Any], base: str) -> Entry:
    declared = {key: value for key, value in listed.items() if key not in _ABOUT_THE_LISTING}
    entry = Entry(name, text_at(listed, "description"), declared=declared)
    if fault := text_fault([declared, listed.get("source"), base]):
        return replace(entry, unsupported=f"its entry in the marketplace {fault}")
    if path := text_at(listed, "source"):
        return replace(entry, path=_folder(path if path.startswith(".") else posixpath.join(base, path)))
    source = object_at(listed, "source")
    kind, path = text_at(source, "source"), text_at(source, "path")
    url = text_at(source, "repo") or text_at(source, "url")
    if kind == "local" or url == "." or url.startswith("./"):
        return replace(entry, path=_folder(posixpath.join(url, path)))
    if kind in ("github", "url", "git", "git-subdir") and url:
        return replace(entry, url=url, path=_folder(path), ref=text_at(source, "ref"), commit=text_at(source, "sha"))
    return replace(entry, unsupported=f"its source is of the kind {kind!r}, and flex fetches only from git")


def _if_supported(entry: Entry) -> Entry:
    if entry.unsupported:
        hint = "download it yourself, and give its folder to --bundle"
        raise FlexError(f"the plugin {entry.name!r} cannot be fetched: {entry.unsupported}", hint=hint)
    return entry


def _folder(path: str) -> str:
    normal = posixpath.normpath(path)
    return "" if normal == "." else normal
