"""Chooses the parts that one host needs: not those that it has, or reads from the source by itself."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flex.catalogue.readers.files import table
from flex.hooks.claude.importing import RUN_THEM_ALREADY
from flex.hooks.registry import OWN, Registry
from flex.hosts.host import SHARED_SKILLS
from flex.install.bundles import mirrored
from flex.install.bundles.stored_hooks import stored_hook
from flex.install.translate.outcomes import Skipped, Unsupported
from flex.mirror import hooks, servers
from flex.mirror.holdings import Holdings, plain_name, skills_in
from flex.mirror.source import Part, Source, as_fields

_READS_FROM: dict[str, dict[str, tuple[str, ...]]] = {
    "cursor": {"skill": ("claude-code", "codex"), "agent": ("claude-code",)},
    "opencode": {"skill": ("claude-code",)},
    "kilo": {"skill": ("claude-code",)},
    "vscode": {"skill": ("claude-code",), "agent": ("claude-code",)},
    "goose": {"skill": ("claude-code",), "agent": ("claude-code",)},
    "grok": {
        "server": ("claude-code", "cursor"),
        "skill": ("claude-code", "cursor"),
        "command": ("claude-code",),
        "agent": ("claude-code",),
    },
}
"""The other hosts whose files a host reads by default, for each kind of part."""
_READ_SHARED_SKILLS_TOO = ("cursor", "openclaw")
_GROKS_SWITCHES = {"server": "mcps", "skill": "skills", "command": "skills", "agent": "agents", "hook": "hooks"}


class Target:
    def __init__(self, holdings: Holdings, source: Source) -> None:
        self._holdings, self._source = holdings, source.holdings
        self._host, self._name = holdings.host.name, mirrored.name_for(source.holdings.host.name)
        self._reads_already = f"it reads that from {source.holdings.host.title}'s files already"
        self._registry = Registry(holdings.home)
        self._files = {kind: list(self._files_of(kind)) for kind in ("skill", "command", "agent")}
        self._parts: list[Part] = []
        self.skipped: list[Skipped] = []
        checks = {"server": self._check_server, "hook": self._check_hook}
        for part in source.parts:
            try:
                if self._reads_from_source(part.kind):
                    raise Unsupported(self._reads_already)
                checks.get(part.kind, self._check_file)(part)
            except Unsupported as why:
                self.skipped.append(Skipped(self._host, f"{part.kind} {part.name}", why.reason, why.remedy))
            else:
                self._parts.append(part)

    def bundle(self) -> mirrored.Mirrored | None:
        if not self._parts:
            return None
        return mirrored.Mirrored(self._name, skills_folder=self._destination("skill"), **as_fields(self._parts))

    def _reads_from_source(self, kind: str) -> bool:
        source = self._source.host.name
        if kind == "hook":
            reads = source == "claude-code" and self._host in RUN_THEM_ALREADY
        else:
            reads = source in _READS_FROM.get(self._host, {}).get(kind, ())
        switches = table(self._holdings.main_config, "compat", source.removesuffix("-code"))
        return reads and switches.get(_GROKS_SWITCHES[kind]) is not False

    def _check_server(self, part: Part) -> None:
        for entry in self._holdings.servers:
            installer = self._holdings.installer_of(entry)
            if installer == self._name:
                continue
            if part.name in (entry.name, plain_name(entry.name)):
                raise self._taken(part, entry.path, installer)
            other = None
            with suppress(Unsupported):
                other = servers.read(self._holdings, entry)
            if other == part.original:
                raise Unsupported(f"it has the same server as '{entry.name}'")

    def _check_file(self, part: Part) -> None:
        # Most hosts list commands and skills together, and would hide one of the two.
        for kind in ("agent",) if part.kind == "agent" else ("skill", "command"):
            for name, file in self._files[kind]:
                installer = self._holdings.installer_of(file)
                if name.lower() == part.name.lower() and installer != self._name:
                    raise self._taken(part, str(file), installer)
        destination = self._destination(part.kind)
        if destination and self._is_the_sources(destination):
            reason = f"it would go into {destination}, which would change {self._source.host.title}"
            raise Unsupported(reason, "move it there yourself")

    def _check_hook(self, part: Part) -> None:
        dialect, stored = self._holdings.host.dialect, stored_hook(part.value, "")
        events = dialect.fired_as(part.value.on) if dialect and part.value.on in dialect.names else ()
        if any(one.event in events and one.line == part.original for one in hooks.handlers(self._holdings)):
            raise Unsupported("it has that hook in its own config")
        if self._host not in self._registry.hosts_of(OWN):
            return
        for own in self._registry.own:
            is_same = (own.on, own.command, own.matcher) == (stored["on"], stored["command"], stored["matcher"])
            if is_same and self._host not in own.skip_hosts:
                raise Unsupported(f"flex has it already, as your hook {own.name}")

    def _taken(self, part: Part, file: str, installer: str) -> Unsupported:
        if os.path.realpath(file) == os.path.realpath(part.file):
            return Unsupported(self._reads_already)
        if installer:
            return Unsupported(f"the bundle {installer} gave it one of that name", "rename one of them to have both")
        return Unsupported("it has its own of that name, which stays", "remove that one to get the mirror's")

    def _files_of(self, kind: str) -> Iterator[tuple[str, Path]]:
        yield from self._holdings.files(kind)
        if kind == "skill" and self._host in _READ_SHARED_SKILLS_TOO:
            yield from skills_in(self._holdings.resolve(SHARED_SKILLS))

    def _destination(self, kind: str) -> str:
        """Return the folder that the host's parts of this kind go into, or "" if it has none."""
        holdings, scope = self._holdings, self._holdings.scope
        if kind != "skill":
            way = scope.commands if kind == "command" else scope.agents
            return holdings.resolve(way.form.folder) if way else ""
        # In the shared folder, a skill would also reach hosts that have it already, or have their own of that name.
        return next(iter(holdings.folders("skill")), "")

    def _is_the_sources(self, folder: str) -> bool:
        folders = [one for kind in ("skill", "command", "agent") for one in self._source.folders(kind)]
        if self._source.host.name in _READ_SHARED_SKILLS_TOO:
            folders.append(self._source.resolve(SHARED_SKILLS))
        return os.path.realpath(folder) in map(os.path.realpath, folders)
