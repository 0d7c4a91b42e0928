"""Gathers what the user has in the host that is mirrored. It writes nothing, and runs nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flex.base import phrases
from flex.base.errors import FlexError
from flex.catalogue.readers.files import table
from flex.hooks.claude import following
from flex.install.bundles import claude_hooks, flex_bundle, parts
from flex.install.bundles.manifest import Bundle, Hook, skill_files
from flex.install.bundles.parts import LeftOut
from flex.install.translate.outcomes import Unsupported
from flex.mirror import hooks, prompts, secrets, servers, switches
from flex.mirror.holdings import SKILL, Holdings, plain_name

FIELDS = {"server": "servers", "skill": "skills", "command": "commands", "agent": "agents", "hook": "hooks"}
"""The field of a `Bundle` for each kind of part."""

_MOVE_SECRET = "have it read the secret from a variable"
_PLUGIN = "install it with `flex install --bundle SOURCE`"


@dataclass(frozen=True)
class Part:
    kind: str
    name: str
    value: Any = field(repr=False)
    """What a `Bundle` takes for it."""
    file: str = ""
    original: object = field(default=None, repr=False)
    """A server with its secrets, or a hook's line: what tells that another host has the same."""


def as_fields(chosen: list[Part]) -> dict[str, Any]:
    """Return the parts as the arguments of a `Bundle`."""
    fields: dict[str, Any] = {name: {} for name in FIELDS.values()}
    for part in chosen:
        fields[FIELDS[part.kind]][part.name] = part.value
    return fields | {"skills": list(fields["skills"].values())}


class Source:
    def __init__(self, holdings: Holdings) -> None:
        self.holdings = holdings
        self.parts: list[Part] = []
        self._by_name: dict[tuple[str, str], Part] = {}
        self.left_out: list[LeftOut] = []
        self.secrets = secrets.Withholder()
        self._read_servers()
        self._read_skills()
        self._read_prompts("command")
        self._read_prompts("agent")
        self._read_hooks()
        self._report_the_rest()

    @contextmanager
    def _reading(self, kind: str, name: str) -> Iterator[None]:
        """One part that cannot be carried must not cost the others."""
        try:
            yield
        except Unsupported as why:
            self.left_out.append(LeftOut(kind, name, why.reason, why.remedy))
        except FlexError as error:
            reason = error.message.removeprefix("the bundle 'mirror': ")
            self.left_out.append(LeftOut(kind, name, reason, "correct that, or copy it yourself"))
        except OSError as error:
            self.left_out.append(LeftOut(kind, name, f"cannot read {error.filename}", "make it readable"))

    def _add(self, part: Part) -> None:
        Bundle("mirror", **as_fields([part]))  # It refuses what no host could take.
        _refuse_if_no_text(part.value)
        if part.kind != "skill":
            _refuse_plugin_folder(repr(part.value))
        twin = self._by_name.setdefault((part.kind, part.name.lower()), part)
        if twin is part:
            self.parts.append(part)
        elif twin.value != part.value and not (part.kind == "skill" and os.path.samefile(twin.file, part.file)):
            raise Unsupported(f"the one in {part.file} has the name of another", "rename it")

    def _refuse_if_off(self, is_off: bool) -> None:
        if is_off:
            raise Unsupported(f"it is switched off in {self.holdings.host.title}")

    def _read_servers(self) -> None:
        for entry in self.holdings.servers:
            if self.holdings.installer_of(entry) or servers.is_built_in(entry) or entry.name == flex_bundle.NAME:
                continue
            with self._reading("server", entry.name):
                self._refuse_if_off(servers.is_off(entry) or switches.is_off(self.holdings, "server", entry.name))
                name, server = plain_name(entry.name) or entry.name, servers.read(self.holdings, entry)
                # What is no text would pass for a secret, and be replaced by a variable.
                _refuse_if_no_text(server)
                self._add(Part("server", name, self.secrets.clean(name, server), entry.path, server))
                if keys := [f"`{key}`" for key in servers.other_settings(entry)]:
                    what = f"{phrases.listed(keys)} of the server"
                    self.left_out.append(LeftOut(what, name, "hosts differ in that", "set it in each host"))

    def _read_skills(self) -> None:
        # Shared dotfiles bring flex's skills without a record of them.
        shipped = {Path(skill).name for skill in flex_bundle.load().skills}
        for name, file in self.holdings.files("skill"):
            if self.holdings.installer_of(file) or name in shipped:
                continue
            with self._reading("skill", name):
                page = prompts.page_of(file)
                for called in {name, page.text("name") or name}:
                    self._refuse_if_off(switches.is_off(self.holdings, "skill", called, file))
                _refuse_plugin_folder(file.read_text(errors="replace"))
                for _, path in skill_files(Bundle("mirror", skills=[file.parent])):
                    _refuse_secret(path)
                self._add(Part("skill", name, file.parent, str(file)))

    def _read_prompts(self, kind: str) -> None:
        host = self.holdings.host
        for name, file in self.holdings.files(kind):
            if self.holdings.installer_of(file):
                continue
            with self._reading(kind, name):
                page = prompts.page_of(file)
                if kind == "agent":
                    name = plain_name(page.text("name")) or name
                self._refuse_if_off(page.text("disable") == "true" or switches.is_off(self.holdings, kind, name))
                _refuse_secret(file)
                value = prompts.agent(host, page) if kind == "agent" else prompts.command(host, page)
                self._add(Part(kind, name, value, str(file)))
                self.left_out += page.left_out(kind, name)

    def _read_hooks(self) -> None:
        host = self.holdings.host
        carried: list[tuple[str, dict[str, Any]]] = []
        for handler in hooks.handlers(self.holdings):
            listed = hooks.in_claudes_format(handler)
            line = listed.shown if handler.value.get("command") else handler.line
            shown = secrets.masked(line)[:60] or handler.value.get("type")
            with self._reading("hook", f"{handler.event} ({shown})"):
                self._refuse_if_off(handler.is_off)
                if host.name not in hooks.CLAUDES_FORMAT:
                    remedy = "`flex hook add` runs one hook in every host"
                    raise Unsupported(f"it expects events as only {host.title} sends them", remedy)
                if listed.fields is None:
                    raise Unsupported(listed.remark, "a command on an event that `flex hook add` takes is carried")
                if secrets.masked(line) != line:
                    raise Unsupported("its command holds a secret", _MOVE_SECRET)
                carried.append((handler.line, listed.fields))
        if carried and any(settings.get("env") for settings in switches.settings_of(self.holdings)):
            remedy = "if a hook needs those variables, set them where your agents start"
            self.left_out.append(LeftOut("`env` of the", "settings", "it may hold secrets", remedy))
        names = following.name_all([claude_hooks.stored_form(fields) for _, fields in carried], {}, set())
        for name, (line, fields) in zip(names, carried, strict=True):
            name = name.removeprefix("claude-")
            with self._reading("hook", name):
                self._add(Part("hook", name, Hook(**fields), original=line))

    def _report_the_rest(self) -> None:
        """Name what the host keeps in ways that are not read."""
        holdings, config = self.holdings, self.holdings.main_config
        plugins = [path.name for path in Path(holdings.root).glob("extensions/*") if holdings.host.name == "gemini"]
        for settings in switches.settings_of(holdings):
            plugins += [name for name, is_on in table(settings, "enabledPlugins").items() if is_on]
        if holdings.host.name == "codex":
            plugins += [name for name, one in table(config, "plugins").items() if table(one).get("enabled", True)]
        for name in plugins:
            if name.partition("@")[0] != flex_bundle.NAME and not name.endswith(".json"):
                self.left_out.append(LeftOut("plugin", name, "plugins are not mirrored", _PLUGIN))
        for folder in holdings.folders("skill"):
            nested = {file.parents[1] for file in Path(folder).glob(f"[!.]*/*/{SKILL}")}
            nested |= {manifest.parent for manifest in Path(folder).glob("*/.claude-plugin")}
            for path in sorted(one for one in nested if not (one / SKILL).exists()):
                self.left_out.append(LeftOut("folder", str(path), "it is not one skill", _PLUGIN))
        for project, state in table(config, "projects").items():
            for name in table(state, "mcpServers"):
                self.left_out.append(LeftOut("server", name, f"it is only for {project}", "add it at user scope"))
        for kind in ("command", "agent") if holdings.host.name in ("opencode", "kilo") else ():
            for name, one in table(config, kind).items():
                if {"template", "prompt"} & table(one).keys():
                    self.left_out.append(LeftOut(kind, name, "it is in the config", f"move it to {kind}s/{name}.md"))


def _refuse_if_no_text(value: object) -> None:
    if fault := parts.text_fault(value):
        raise Unsupported(f"it {fault}", "take that out, and save the file as UTF-8")


def _refuse_secret(file: Path) -> None:
    content = file.read_bytes()
    if b"\0" not in content and secrets.is_in(content.decode(errors="replace"), is_prose=file.suffix == ".md"):
        raise Unsupported(f"{file} seems to hold a secret", f"{_MOVE_SECRET}, or copy it yourself")


def _refuse_plugin_folder(text: str) -> None:
    if parts.ROOT_VARIABLE.search(text):
        raise Unsupported("it names a plugin's folder, but is in no plugin", "write the path out")
