"""The edits that give a host a bundle's commands, sub-agents, scoped rules and permission rules."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from flex.base.home import Home
from flex.hosts import Host
from flex.hosts.forms import BUILT_IN_AGENTS, BUILT_IN_COMMANDS, Form
from flex.install.bundles.manifest import Bundle
from flex.install.bundles.parts import Agent, Command, Rule, shell_lines
from flex.install.planning.edits import Edit, File
from flex.install.planning.file_drafts import content_digest
from flex.install.storage import disk
from flex.install.storage.ledger import Ledger
from flex.install.translate import agent_tools, part_text, permission_edits
from flex.install.translate.bundle_paths import BundlePaths
from flex.install.translate.outcomes import Installed, Skipped, Unsupported

PARTS = ("commands", "agents", "rules", "permissions")
_SKILL_DESCRIPTION = 1024
"""Hosts refuse a skill with a longer one."""
_OWN_MODEL = "with the session's model"
_MOST_GLOBS = 200

Part = TypeVar("Part")
Shape = Mapping[str, object]


class PartEdits:
    def __init__(
        self, bundle: Bundle, host: Host, scope: str, root: str, home: Home, paths: BundlePaths, recorded: Ledger
    ) -> None:
        self.edits: list[Edit] = []
        self.installed: list[Installed] = []
        self.skipped: list[Skipped] = []
        self._bundle, self._host, self._scope = bundle, host.name, host.scopes[scope]
        self._root, self._home, self._paths, self._recorded = root, home, paths, recorded
        self._names: dict[str, str] = {}
        """What the parts that are placed so far are called in the host."""
        self._skills = set(bundle.skills_by_name)
        self._own_names = {*bundle.agents, *bundle.commands, *self._skills}
        self._placed: set[str] = set()
        """Their paths, in small letters."""

    def add(self, without: Collection[str]) -> None:
        bundle = self._bundle
        if "agents" not in without:
            self._each("agent", bundle.agents, self._agent)
        if "commands" not in without:
            self._each("command", bundle.commands, self._command)
        if "rules" not in without:
            self._each("rule", bundle.rules, self._rule)
        if "permissions" not in without:
            self._permissions(may_allow="approve" not in without)

    def _each(self, kind: str, parts: Mapping[str, Part], add: Callable[[str, Part], list[str]]) -> None:
        for name, part in parts.items():
            try:
                differences = add(name, part)
            except Unsupported as why:
                self.skipped.append(Skipped(self._host, f"{kind} {name}", why.reason, why.remedy))
            else:
                self.installed.append(Installed(self._host, f"{kind} {name}", tuple(filter(None, differences))))

    def _command(self, name: str, command: Command) -> list[str]:
        way = self._scope.commands
        if way is None:
            raise Unsupported("it has no folder of its own for commands", "make it a skill of the bundle")
        command = replace(command, prompt=self._text(command.prompt))
        slots = {
            "<description>": part_text.summary(command.description, command.prompt, name)[:_SKILL_DESCRIPTION],
            "<argument_hint>": command.argument_hint,
            "<user_only>": command.user_only,
        }
        if way.native:
            slots |= {"<model>": command.model, "<tools>": ", ".join(map(self._text, command.allowed_tools))}
        # Most hosts list commands and skills together, and would hide one of the two.
        is_skill_too = name in self._skills
        wanted = f"{name}-command" if is_skill_too else name
        if wanted.lower() in BUILT_IN_COMMANDS:
            wanted = self._qualified(wanted)
        path, renamed = self._place(way.form, name, wanted, slots, part_text.command_prompt(command, way))
        if command.user_only:
            for file, text in way.beside.items():
                self.edits.append(File(os.path.join(os.path.dirname(path), *file.split("/")), text.encode()))
        differences = [renamed]
        if path.endswith("SKILL.md"):
            differences.append("as a skill")
        if not way.native and shell_lines(command):
            differences.append("with shell lines that the model is asked to run")
        if not way.native and command.model not in ("", "inherit"):
            differences.append(_OWN_MODEL)
        if not way.native and command.allowed_tools:
            differences.append("with no tools approved in advance")
        return differences

    def _agent(self, name: str, agent: Agent) -> list[str]:
        way = self._scope.agents
        if way is None:
            raise Unsupported("flex knows no file for sub-agents there", "make its prompt a skill of the bundle")
        tools = agent.tools and [self._text(tool) for tool in agent.tools]
        denied = [self._text(tool) for tool in agent.denied_tools]
        limits = agent_tools.limits_of(replace(agent, tools=tools, denied_tools=denied), way)
        description = part_text.summary(agent.description, agent.prompt, name)
        slots = {"<description>": description, **limits.slots}
        prompt = self._text(agent.prompt).strip() or description
        wanted = name if way.native else name.lower()
        if wanted.lower() in BUILT_IN_AGENTS:
            wanted = self._qualified(wanted)
        _, renamed = self._place(way.form, name, wanted, slots, prompt, limits.keys)
        has_own_model = not way.native and agent.model not in ("", "inherit")
        return [renamed, limits.difference, _OWN_MODEL if has_own_model else ""]

    def _rule(self, name: str, rule: Rule) -> list[str]:
        form = self._scope.rules
        if form is None:
            raise Unsupported("it cannot limit a rule to paths here", "for every file, put it in the instructions")
        joined = ",".join(glob for path in rule.paths for glob in _without_braces(path))
        slots = {"<description>": rule.description, "<paths>": list(rule.paths), "<joined_paths>": joined}
        # Some hosts read other hosts' rules too, and pass over their front matter.
        scope = ", ".join(f"`{path}`" for path in rule.paths)
        text = f"This applies only to files that match {scope}.\n\n{self._text(rule.text)}"
        # The bundle's instructions may be in the same folder, under its own name.
        self._place(form, "", f"{self._bundle.name}-{name}", slots, text)
        return []

    def _permissions(self, *, may_allow: bool) -> None:
        way = self._scope.permissions
        asked = [one for one in self._bundle.permissions if may_allow or one.action != "allow"]
        asked = [replace(one, rule=self._text(one.rule)) for one in asked]
        path = way.file.resolve(self._home, self._root).replace("{bundle}", self._bundle.name) if way else ""
        edits, refused = permission_edits.translate(asked, way, path)
        self.edits += edits
        for one in asked:
            part = f"permission {one.action} {one.rule}"
            if one not in refused:
                self.installed.append(Installed(self._host, part))
                continue
            remedy = "approve it when asked" if one.action == "allow" else "a pre_tool hook can enforce it"
            self.skipped.append(Skipped(self._host, part, refused[one].reason, remedy))

    def _text(self, text: str) -> str:
        """Return the text with the bundle's folders, and with its parts by the names that they have here."""

        def rename(found: re.Match[str]) -> str:
            return self._names.get(found[1], found[1]) if found[1] in self._own_names else found[0]

        return re.sub(rf"(?<![\w-]){self._bundle.name}:([\w-]+)", rename, self._paths.in_text(text))

    def _place(
        self, form: Form, name: str, wanted: str, slots: Mapping[str, object], body: str, keys: Shape | None = None
    ) -> tuple[str, str]:
        """Add the part's file, under the bundle's name too if `wanted` is taken. Return its path and any new name."""
        folder = form.folder.resolve(self._home, self._root)
        if form.edition:
            editions = [one.edition for one in self._scope.editions(self._home, self._root) if one.edition]
            if form.edition.resolve(self._home) not in [one.resolve(self._home, self._root) for one in editions]:
                raise Unsupported("this edition has no folder for it that flex knows", "upgrade the host")
        if os.path.isfile(folder):
            raise Unsupported(f"{folder} is a file", "make it a folder, and move the file into it")
        files = {}
        for candidate in (wanted, self._qualified(wanted)):
            path = os.path.join(folder, *form.file.format(name=candidate).split("/"))
            files[candidate] = File(path, part_text.render(form, {**slots, "<name>": candidate}, body, keys))
        unplanned = [one for one, file in files.items() if file.path.lower() not in self._placed]
        usable = [one for one in unplanned if self._bundle.name in self._owners(files[one].path)]
        usable += [one for one in unplanned if self._is_free(files[one])]
        if not usable:
            raise Unsupported(f"{files[wanted].path} is taken", "rename that file")
        self.edits.append(files[usable[0]])
        self._placed.add(files[usable[0]].path.lower())
        self._names.setdefault(name, usable[0])
        return files[usable[0]].path, f"under the name {usable[0]}" if usable[0] != name else ""

    def _qualified(self, name: str) -> str:
        return f"{self._bundle.name.lower()}-{name}"

    def _owners(self, path: str) -> set[str]:
        record = self._recorded.files.get(os.path.realpath(path))
        owners = [owner for claim in (record.claims if record else ()) for owner in claim.owners]
        return {self._recorded.installs[owner].bundle for owner in owners}

    def _is_free(self, file: File) -> bool:
        """Return whether nothing is there but, in a clone, the very file that a teammate installed."""
        if self._owners(file.path):
            return False
        if not os.path.isfile(file.path):
            return not os.path.lexists(file.path)
        return content_digest(disk.read(file.path) or b"") == content_digest(file.content)


def _without_braces(glob: str) -> list[str]:
    """Return globs without `{a,b}`, for hosts that part globs at commas."""
    waiting, globs = [glob], []
    while waiting:
        one = waiting.pop(0)
        if found := re.search(r"\{([^{}]*)\}", one):
            waiting += [one.replace(found[0], choice, 1) for choice in found[1].split(",")]
        else:
            globs.append(one)
        if max(len(waiting) + len(globs), one.count("{")) > _MOST_GLOBS:
            raise Unsupported(f"its paths stand for more than {_MOST_GLOBS} globs", "use fewer braces")
    return globs
