"""What a host has for its user, where it lies, and which of it flex put there."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from flex.base import limits
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.catalogue.readers.files import table
from flex.hosts import Host
from flex.hosts.forms import Form
from flex.hosts.host import SHARED_SKILLS, Servers
from flex.hosts.place import Place
from flex.install.formats.document import Document
from flex.install.formats.syntax import KeyPath, Unfit
from flex.install.planning import server_entries
from flex.install.storage import disk
from flex.install.storage.ledger import Ledger
from flex.text.redact import redact

SKILL = "SKILL.md"

_OWN_SKILLS = ("codex", "gemini", "opencode", "kilo", "droid", "grok", "pi", "qwen", "kimi")
"""These read `skills` in their own folder, which their declarations do not name."""
_OLDER_FORMS = {
    ("codex", "command"): Form(Place("prompts"), {}),
    ("cursor", "command"): Form(Place("commands"), {}),
    ("opencode", "command"): Form(Place("command"), {}),
    ("opencode", "agent"): Form(Place("agent"), {}),
    ("kilo", "command"): Form(Place("command"), {}),
    ("kilo", "agent"): Form(Place("agent"), {}),
    ("vscode", "command"): Form(Place("prompts"), {}, file="{name}.prompt.md"),
    ("windsurf", "command"): Form(Place("global_workflows"), {}),
    ("cline", "command"): Form(Place("~/Documents/Cline/Workflows"), {}),
    ("antigravity", "command"): Form(Place("global_workflows"), {}),
}
"""Where users keep parts, though flex writes none there."""


class Entry(NamedTuple):
    """A server in a config."""

    name: str
    value: dict[str, Any]
    path: str
    at: KeyPath
    declared: Servers


class Holdings:
    def __init__(self, home: Home, host: Host, recorded: Ledger) -> None:
        self.home, self.host = home, host
        self.scope = host.scopes["user"]
        self.root = str(host.folder(home))
        self._recorded = recorded
        self._configs: dict[tuple[str, str], dict[str, Any]] = {}

    def resolve(self, place: Place) -> str:
        return place.resolve(self.home, self.root)

    def config(self, path: str, syntax: str) -> dict[str, Any]:
        """Return a config's values. A broken one must not count as empty, or a mirror would lose all that it had."""
        if (path, syntax) not in self._configs:
            try:
                self._configs[path, syntax] = table(Document(syntax, disk.read(path)).data)
            except (Unfit, limits.OverLimit) as error:
                # A parser's message may quote the line.
                message = f"{path} {redact(str(error))}; nothing was changed"
                raise FlexError(message, hint="correct that file, then run the command again") from None
        return self._configs[path, syntax]

    @cached_property
    def main_config(self) -> dict[str, Any]:
        declared = self.scope.editions(self.home, self.root)[0]
        return self.config(self.resolve(declared.file), declared.syntax)

    @cached_property
    def servers(self) -> list[Entry]:
        found = []
        for declared in self.scope.editions(self.home, self.root):
            paths = list(declared.file.matches(self.home, self.root))
            paths = paths if declared.merged else paths[:1]
            if declared.profiles:
                paths += declared.profiles.matches(self.home, self.root)
            for path in paths:
                config = self.config(path, declared.syntax)
                for at in filter(None, (declared.at, declared.newer_at)):
                    for name, value in table(config, *at).items():
                        is_newer_map = (*at, name) == declared.newer_at and not server_entries.launch_of(value)
                        if isinstance(value, dict) and not is_newer_map:
                            found.append(Entry(name, value, path, (*at, name), declared))
        return found

    @cached_property
    def own_skills_folder(self) -> str:
        """The folder of skills that is this host's alone, or "" if it has none."""
        if self.host.name in _OWN_SKILLS:
            return os.path.join(self.root, "skills")
        if self.scope.commands and self.scope.commands.form.file.endswith(SKILL):
            return self.resolve(self.scope.commands.form.folder)
        usual = self.resolve(self.scope.skills) if self.scope.skills else ""
        return "" if usual == self.resolve(SHARED_SKILLS) else usual

    def folders(self, kind: str) -> list[str]:
        """Return where the host keeps each `skill`, `command` or `agent`."""
        if kind != "skill":
            return [self.resolve(form.folder) for form in self._forms(kind)]
        usual = self.resolve(self.scope.skills) if self.scope.skills else ""
        return list(dict.fromkeys(filter(None, (self.own_skills_folder, usual))))

    def files(self, kind: str) -> list[tuple[str, Path]]:
        """Return the name and the main file of each `skill`, `command` or `agent`."""
        if kind == "skill":
            return [skill for folder in self.folders(kind) for skill in skills_in(folder)]
        return [part for form in self._forms(kind) for part in _parts_in(self.resolve(form.folder), form.file)]

    def installer_of(self, part: Entry | Path) -> str:
        """Return the bundle that flex installed this for, or "" if it is the user's own."""
        record = self._recorded.files.get(os.path.realpath(part.path if isinstance(part, Entry) else part))
        for claim in record.claims if record else ():
            if isinstance(part, Entry):
                is_ours = claim.at == part.at and bool(set(claim.marks) & set(server_entries.marks(part.value)))
            else:
                is_ours = claim.kind == "file"
            if is_ours and not claim.borrowed:
                return self._recorded.installs[claim.owners[0]].bundle
        return ""

    def _forms(self, kind: str) -> list[Form]:
        way = self.scope.commands if kind == "command" else self.scope.agents
        forms = [way.form if way else None, _OLDER_FORMS.get((self.host.name, kind))]
        return [form for form in forms if form and not form.file.endswith(SKILL)]


def plain_name(text: str) -> str:
    """Return a name that every host takes."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-_")


def skills_in(folder: str) -> Iterator[tuple[str, Path]]:
    for skill in sorted(Path(folder).glob("[!.]*")):
        if os.path.isfile(skill / SKILL):
            yield skill.name, skill / SKILL


def _parts_in(folder: str, file: str) -> Iterator[tuple[str, Path]]:
    """`git/sync.md` is `git-sync`. Users link folders from their dotfiles, so links are followed, once each."""
    suffix, seen = file.removeprefix("{name}"), set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if os.path.realpath(parent) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            relative = Path(parent, name).relative_to(folder).as_posix()
            if relative.endswith(suffix) and not name.startswith(".") and name.lower() != "readme.md":
                stem = relative.removesuffix(suffix)
                yield plain_name(stem) or stem, Path(parent, name)
