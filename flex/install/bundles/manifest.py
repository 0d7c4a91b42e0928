"""A bundle: the servers, hooks, skills and instructions that a tool brings to every host."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from flex.base import limits, user_hooks
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.hosts import claude_matchers
from flex.hosts.dialect import EVENTS, TOOL_EVENTS
from flex.install.bundles import part_files, parts
from flex.install.bundles.parts import Agent, Command, LeftOut, Permission, Rule

MANIFEST = "bundle.toml"
MAX_SKILL_FILES = 5_000
MAX_SKILL_BYTES = 100_000_000
"""Of all of a bundle's skills together."""
MAX_SERVERS = 200
MAX_PARTS = 2_000
"""Of each other kind. A config is checked anew for each entry that it gets."""

_LITTER = {".git", "__pycache__", ".DS_Store"}
_PLUGIN_MANIFEST = re.compile(r"\.\w+-plugin", re.IGNORECASE)
"""A host may load a skill's folder that has one as a plugin, with hooks and servers that the user was not shown."""
_HINT = "correct the bundle; docs/bundles.md describes the format"


@dataclass(frozen=True, kw_only=True)
class Server:
    """An MCP server: a `command` for stdio, or a `url` for HTTP.

    In any value, `${NAME}` stands for a variable of the host's environment and `{bundle_dir}` for the bundle's folder.
    """

    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    approve: Sequence[str] = ()
    """Tools that the host may call without asking."""
    always_load: bool = False
    """Show the tools to the model from its first request, on hosts that would make it search for them."""


@dataclass(frozen=True, kw_only=True)
class Hook:
    """A command that reads an event as JSON. `{bundle_dir}` in it stands for the bundle's folder."""

    on: str | Sequence[str]
    command: str | Sequence[str]
    """Its words. In Claude Code's format it may be a shell line."""
    match: str = ""
    """For tool events: kinds or names of tools, joined by `|`. In Claude Code's format it is a matcher."""
    timeout: float | None = None
    on_error: str = ""
    """`ask`, `deny` or `allow`: what becomes of a call when the hook fails. The default depends on the format."""
    format: str = "flex"
    """With `claude`, the hook gets what Claude Code would give it, in every host."""
    condition: str = ""
    """The `if` of a hook in Claude Code's format."""
    background: bool = False
    """Start it, and wait for no reply."""


@dataclass(frozen=True)
class Bundle:
    name: str
    servers: Mapping[str, Server] = field(default_factory=dict)
    skills: Sequence[Path] = ()
    """Folders, each with a SKILL.md."""
    instructions: str = ""
    """Markdown that the agent is given in every session."""
    folder: Path | None = None
    hooks: Mapping[str, Hook] = field(default_factory=dict)
    commands: Mapping[str, Command] = field(default_factory=dict)
    agents: Mapping[str, Agent] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    permissions: Sequence[Permission] = ()
    left_out: Sequence[LeftOut] = ()
    """An install reports these."""

    def __post_init__(self) -> None:
        for fault in self._faults():
            where = str(self.folder or f"the bundle '{self.name}'")
            if self.folder and os.path.lexists(self.folder / MANIFEST):
                where = str(self.folder / MANIFEST)
            raise FlexError(f"{where}: {fault}", hint=_HINT)

    @property
    def skills_by_name(self) -> dict[str, Path]:
        """A skill has its folder's name, unless it is the whole bundle, whose folder may be a nameless copy."""
        return {self.name if skill == self.folder else skill.name: skill for skill in map(Path, self.skills)}

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Bundle":
        """Read a folder with a bundle.toml."""
        root = Path(os.path.abspath(folder))
        root = root.parent if root.name == MANIFEST else root
        try:
            stored = limits.load_toml(_read_text(root / MANIFEST).replace("\r\n", "\n").replace("\r", "\n"))
            declared = msgspec.convert(stored, _Manifest)
        except limits.OverLimit as error:
            raise FlexError(f"{root / MANIFEST} {error}", hint=_HINT) from error
        except (ValueError, msgspec.ValidationError) as error:
            raise FlexError(f"{root / MANIFEST}: {error}", hint=_HINT) from error
        _refuse_unknown_keys(root / MANIFEST, "server", stored.get("servers", {}), Server.__dataclass_fields__)
        _refuse_unknown_keys(root / MANIFEST, "hook", stored.get("hooks", {}), Hook.__dataclass_fields__)
        for what, kind in (("command", Command), ("agent", Agent), ("rule", Rule)):
            _refuse_unknown_keys(root / MANIFEST, what, stored.get(f"{what}s", {}), kind.__dataclass_fields__)
        _refuse_if_no_text(root / MANIFEST, stored)
        left_out = _add_files(declared, root)
        permissions = [Permission(action, rule) for action, rules in declared.permissions.items() for rule in rules]
        if declared.skills is None:
            skills = sorted(path.parent for path in root.glob("skills/*/SKILL.md"))
        else:
            skills = [Path(os.path.abspath(root / name)) for name in declared.skills]
        text = _read_text(_inside(root / declared.instructions, root)) if declared.instructions else ""
        skills = [_inside(skill, root) for skill in skills]
        return cls(
            declared.name,
            declared.servers,
            skills,
            text,
            root,
            declared.hooks,
            commands=declared.commands,
            agents=declared.agents,
            rules=declared.rules,
            permissions=permissions,
            left_out=left_out,
        )

    def with_plain_tools(self, text: str) -> str:
        """Return the text with the servers' tools named as they are outside Claude Code's plugins."""
        for server in self.servers:
            text = re.sub(rf"mcp__plugin_{self.name}_{server}(?=__|\b)", f"mcp__{server}", text)
        return text

    def _faults(self) -> Iterator[str]:
        tools = [tool for server in self.servers.values() for tool in server.approve]
        yield from self._size_faults(len(tools))
        for name in (self.name, *self.servers, *tools, *self.commands, *self.agents, *self.rules):
            if not parts.NAME.fullmatch(name):
                yield f"the name {name!r} may hold only letters, digits, - and _"
        for name, server in self.servers.items():
            if bool(server.command) == bool(server.url):
                yield f"the server '{name}' needs either a command or a url"
            if server.url and not server.url.startswith(("http://", "https://", "${")):
                yield f"the url of the server '{name}' must start with http:// or https://"
            if (server.url and (server.args or server.env)) or (server.command and server.headers):
                yield f"in the server '{name}', args and env go with a command, and headers with a url"
            if isinstance(server.args, str) or isinstance(server.approve, str):
                yield f"in the server '{name}', args and approve must be lists"
        for name, hook in self.hooks.items():
            yield from hook_faults(hook, name)
            program = "" if isinstance(hook.command, str) else "".join(map(str, hook.command[:1]))
            is_relative = not os.path.isabs(program) and (os.path.dirname(program) or program.endswith(".py"))
            if self.folder is None and (is_relative or "{bundle_dir}" in repr(hook.command)):
                yield f"the hook '{name}' names a file of the bundle, which has no folder"
        for skill in map(Path, self.skills):
            if not os.path.isfile(skill / "SKILL.md"):
                yield f"the skill {skill} has no SKILL.md"
            for folder, folders, _ in os.walk(skill):
                for link in filter(os.path.islink, (os.path.join(folder, name) for name in folders)):
                    yield f"{link} is a link to a folder"
        if len(self.skills_by_name) < len(self.skills):
            yield "two skills have the same name"
        if re.search(r"<!--\s*flex:(begin|end)\b", self.instructions):
            yield "the instructions hold one of flex's block markers"
        yield from parts.faults(self.commands, self.agents, self.rules, self.permissions)
        prompts = self.skills or self.instructions.strip() or self.commands or self.agents or self.rules
        if not (prompts or self.servers or self.hooks or self.permissions or self.left_out):
            yield "it declares no server, hook, skill, command, agent, rule, permission or instructions"

    def _size_faults(self, approved_tools: int) -> Iterator[str]:
        if len(self.servers) > MAX_SERVERS:
            yield f"it is over the limit of {MAX_SERVERS} servers"
        counts = {
            "hooks": len(self.hooks),
            "commands": len(self.commands),
            "agents": len(self.agents),
            "rules": len(self.rules),
            "permission rules": len(self.permissions) + approved_tools,
        }
        for kind, count in counts.items():
            if count > MAX_PARTS:
                yield f"it is over the limit of {MAX_PARTS:,} {kind}"


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    description: str = ""
    servers: dict[str, Server] = {}
    hooks: dict[str, Hook] = {}
    skills: list[str] | None = None
    instructions: str = ""
    commands: dict[str, Command] = {}
    agents: dict[str, Agent] = {}
    rules: dict[str, Rule] = {}
    permissions: dict[str, list[str]] = {}


def _add_files(declared: _Manifest, root: Path) -> list[LeftOut]:
    """Add the parts in the folders commands, agents and rules. Return what they have that cannot be carried."""
    left_out: list[LeftOut] = []
    kinds: list[tuple[str, dict[str, Any], Callable[[part_files.Page], object]]] = [
        ("command", declared.commands, part_files.Page.command),
        ("agent", declared.agents, part_files.Page.agent),
        ("rule", declared.rules, part_files.Page.rule),
    ]
    for what, found, read in kinds:
        for name, path in part_files.files_in(root / f"{what}s"):
            if path == root / declared.instructions:
                continue
            page = part_files.Page(_read_text(_inside(path, root)))
            if what == "agent" and parts.NAME.fullmatch(page.text("name")):
                name = page.text("name")
            if name in found:
                raise FlexError(f"{path}: the bundle has another {what} named '{name}'", hint=_HINT)
            found[name] = read(page)
            _refuse_if_no_text(path, found[name])
            left_out += page.left_out(what, name)
    return left_out


def _refuse_if_no_text(path: Path, content: object) -> None:
    if fault := parts.text_fault(content):
        raise FlexError(f"{path} {fault}", hint="take that out, and save the file as UTF-8")


def _refuse_unknown_keys(path: Path, what: str, tables: dict[str, Any], known: Mapping[str, object]) -> None:
    for name, table in tables.items():
        for key in table.keys() - known.keys():
            raise FlexError(f"{path}: the {what} '{name}' has the unknown key '{key}'", hint=_HINT)


def events_of(hook: Hook) -> list[str]:
    return [hook.on] if isinstance(hook.on, str) else list(dict.fromkeys(hook.on))


def hook_faults(hook: Hook, name: str) -> Iterator[str]:
    if not parts.NAME.fullmatch(name):
        yield f"the name {name!r} may hold only letters, digits, - and _"
    for event in events_of(hook) or [""]:
        if event not in EVENTS:
            yield f"the hook '{name}' is on '{event}', but the events are {', '.join(EVENTS)}"
    is_line = isinstance(hook.command, str)
    if not (hook.command and hook.command[0]) or (is_line and hook.format != "claude"):
        yield f"the hook '{name}' needs a command, as a list of words"
    if hook.timeout is not None and not 0 < hook.timeout <= user_hooks.MAX_SECONDS:
        yield f"the timeout of the hook '{name}' must be above 0 and at most {user_hooks.MAX_SECONDS} seconds"
    if hook.on_error not in ("", *user_hooks.ON_ERROR):
        yield f"on an error, the hook '{name}' can {', '.join(user_hooks.ON_ERROR)}, but not '{hook.on_error}'"
    if hook.format not in user_hooks.FORMATS:
        yield f"the hook '{name}' has the format '{hook.format}', but the formats are {', '.join(user_hooks.FORMATS)}"
    has_tool = bool(set(events_of(hook)) & set(TOOL_EVENTS))
    if hook.condition and not (has_tool and hook.format == "claude"):
        yield f"the hook '{name}' has a condition, which needs the format claude and an event with a tool"
    if hook.format != "claude" and parts.DATA_VARIABLE.search(repr(hook.command)):
        yield f"the hook '{name}' names the bundle's data folder, which needs the format claude"
    if hook.format != "claude" and hook.match and not has_tool:
        yield f"the hook '{name}' matches a tool, but is on none of {', '.join(TOOL_EVENTS)}"
    if hook.format == "claude" and (fault := claude_matchers.fault(hook.match)):
        yield f"in the hook '{name}', {fault}"


def skill_files(bundle: Bundle) -> list[tuple[str, Path]]:
    """Return each file of each skill, with its path below a host's skills folder."""
    found, size = [], 0
    for skill_name, skill in bundle.skills_by_name.items():
        for folder, folders, names in os.walk(skill):
            folders[:] = sorted(name for name in set(folders) - _LITTER if not _PLUGIN_MANIFEST.fullmatch(name))
            for name in sorted(set(names) - _LITTER):
                path = _inside(Path(folder, name), bundle.folder or skill)
                if not path.is_file():
                    raise FlexError(f"{path} is not an ordinary file", hint=_HINT)
                found.append((os.path.join(skill_name, path.relative_to(skill)), path))
                size += path.stat().st_size
                if len(found) > MAX_SKILL_FILES or size > MAX_SKILL_BYTES:
                    limit = f"{MAX_SKILL_FILES:,} files or {MAX_SKILL_BYTES // 10**6} MB"
                    raise FlexError(f"{path} takes the bundle's skills over the limit of {limit}", hint=_HINT)
    return found


def _inside(path: Path, root: Path) -> Path:
    """Return `path`, unless it leads out of `root`: a stranger's bundle must not copy the user's private files."""
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise FlexError(f"{path} leads outside the bundle", hint=_HINT)
    return path


def _read_text(path: Path) -> str:
    try:
        text = decode(limits.read_whole(path, limits.TOML_BYTES))
    except limits.OverLimit as error:
        raise FlexError(f"{path} {error}", hint=_HINT) from error
    except OSError as error:
        hint = f"name the folder that holds {MANIFEST}" if path.name == MANIFEST else _HINT
        raise FlexError(f"cannot read {path}: {error.strerror}", hint=hint) from error
    except NotUtf8 as error:
        raise FlexError(f"{path} {error}", hint=_HINT) from error
    _refuse_if_no_text(path, text)
    return text
