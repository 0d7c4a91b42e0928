"""What the user is shown of a stranger's bundle before agreeing to it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flex.base.encoding import decode
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.install.bundles import parts, pinned
from flex.install.bundles.manifest import Bundle, Server, events_of, skill_files
from flex.install.bundles.plugins import servers
from flex.install.fetched.fetcher import Fetched
from flex.install.storage.copies import Pin
from flex.text.front_matter import find_header, read_front_matter

SCRIPT_CHARACTERS = 1_000_000

_VARIABLE = re.compile(r"(?:\$?\{env:|\$\{?)([A-Za-z_]\w*)")
_OWN_VARIABLE = re.compile(r"(CLAUDE_)?PLUGIN_(ROOT|DATA)|CLAUDE_(PROJECT_DIR|SKILL_DIR)|ARGUMENTS|BASH_\w+")
_PATH = re.compile(r"[\w@+./-]+")
_READ_BY_PROGRAM = re.compile(r"""(?:process\.env\.|(?:process\.env|environ|environ\.get|getenv)[(\[]["'])(\w+)""")
_SHELL_SCRIPT = re.compile(r"#!.*sh\b")
_ASSIGNED = re.compile(r"""\b(\w+)=(?!["']?\$\{?\1\b)""")
_GRANTS = re.compile(r"allowed[-_]?tools", re.IGNORECASE)
_SHORTEST_HEADER = re.compile(r"\s*---[^\S\n]*\n(.*?)---", re.DOTALL)


@dataclass(frozen=True)
class Line:
    """A command or a permission, and the part that it belongs to."""

    part: str
    text: str


@dataclass
class Powers:
    """What a bundle can do. All of its text is harmless to print."""

    runs: list[Line] = field(default_factory=list)
    connects: list[Line] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    permissions: list[Line] = field(default_factory=list)

    def without(self, other: "Powers") -> "Powers":
        runs, connects = set(other.runs), set(other.connects)
        variables, permissions = set(other.variables), set(other.permissions)
        return Powers(
            [line for line in self.runs if line not in runs],
            [line for line in self.connects if line not in connects],
            [name for name in self.variables if name not in variables],
            [line for line in self.permissions if line not in permissions],
        )


@dataclass
class Difference:
    earlier: Pin
    added: Powers
    removed: Powers
    files: list[str]
    """Those that were added, changed or removed. A command that reads the same may run any of them."""


@dataclass
class Review:
    name: str
    pin: Pin
    holds: dict[str, int]
    """How many it has of each kind of part."""
    powers: Powers
    difference: Difference | None = None


def review(home: Home, new: Fetched, installed: Fetched | None) -> Review:
    bundle = pinned.load(home, new.folder)
    holds = {
        "server": len(bundle.servers),
        "hook": len(bundle.hooks),
        "skill": len(bundle.skills),
        "command": len(bundle.commands),
        "sub-agent": len(bundle.agents),
        "rule": len(bundle.rules),
        "instructions file": int(bool(bundle.instructions.strip())),
    }
    result = Review(bundle.name, new.copy.pin, holds, _powers(bundle, new))
    if installed:
        try:
            before = _powers(pinned.load(home, installed.folder), installed)
        except FlexError:
            before = Powers()  # The old copy is damaged, so everything counts as new.
        differing = installed.copy.files.items() ^ new.copy.files.items()
        files = sorted({harmless(name) for name, _ in differing})
        result.difference = Difference(
            installed.copy.pin, result.powers.without(before), before.without(result.powers), files
        )
    return result


def harmless(text: str) -> str:
    """Return one line in which nothing can drive a terminal, reorder the text, or push it out of sight."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return re.sub(" {20,}", lambda run: f" <{len(run[0])} spaces> ", visible)


def _powers(bundle: Bundle, fetched: Fetched) -> Powers:
    folder = fetched.folder

    def shown(lines: list[tuple[str, str]]) -> list[Line]:
        each_once = dict.fromkeys(lines)
        return [Line(harmless(part), harmless(text.replace(folder, "{bundle_dir}"))) for part, text in each_once]

    runs, connects = [], []
    permissions = [(permission.action, permission.rule) for permission in bundle.permissions]
    for name, server in bundle.servers.items():
        if server.url:
            headers = [f"{key}: {value}" for key, value in server.headers.items()]
            connects.append((f"server {name}", ", ".join([server.url, *headers])))
        else:
            runs.append((f"server {name}", _server_line(server)))
        permissions += [(f"server {name}", f"call {tool} without asking") for tool in server.approve]
    for name, hook in bundle.hooks.items():
        line = hook.command if isinstance(hook.command, str) else shlex.join(hook.command)
        matching = f" of {hook.match}" if hook.match else ""
        runs.append((f"hook {name}, at {' and '.join(events_of(hook))}{matching}", line))
    for name, command in bundle.commands.items():
        runs += [(f"command {name}", line) for line in parts.shell_lines(command)]
        if command.allowed_tools:
            permissions.append((f"command {name}", ", ".join(command.allowed_tools)))
    for relative, path in skill_files(bundle):
        if path.name.upper() == "SKILL.MD":
            part, text = f"skill {Path(relative).parent}", decode(path.read_bytes(), errors="replace")
            text = text.replace("\r\n", "\n")
            runs += [(part, line) for line in parts.shell_lines_of_skill(text)]
            for lines in _readings(text):
                runs += [(part, line) for line in _skill_hooks(lines)]
                permissions += [(part, line) for line in _skill_grants(lines)]
    named = {name for _, text in runs + connects for name in _VARIABLE.findall(text)}
    named |= _read_by_scripts(fetched, [text for _, text in runs])
    variables = sorted(harmless(name) for name in named if not _OWN_VARIABLE.fullmatch(name))
    return Powers(shown(runs), shown(connects), variables, shown(permissions))


def _read_by_scripts(fetched: Fetched, lines: list[str]) -> set[str]:
    """Return the variables that the scripts named in these lines plainly read. A script can always hide others."""
    words = {word for line in lines for word in _PATH.findall(line)}
    named = {word.split("/", start)[-1] for word in words for start in (0, 1)}
    found: set[str] = set()
    for name in named & fetched.copy.files.keys():
        with open(Path(fetched.folder, name), errors="replace", encoding="utf-8") as file:
            text = file.read(SCRIPT_CHARACTERS)
        found |= set(_READ_BY_PROGRAM.findall(text))
        if _SHELL_SCRIPT.match(text) or name.endswith((".sh", ".bash")):
            found |= {one for one in _VARIABLE.findall(text) if one.isupper()} - set(_ASSIGNED.findall(text))
    return found


def _server_line(server: Server) -> str:
    env = {name: value for name, value in server.env.items() if servers.OWN_FOLDERS.get(name) != value}
    variables = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
    return " ".join([*variables, shlex.join([server.command, *server.args])])


def _readings(text: str) -> Iterator[list[str]]:
    """Yield the skill's lines, and its front matter as some hosts see it, which end it at any three hyphens."""
    yield re.split(r"[\r\n]", text)
    if found := _SHORTEST_HEADER.match(text):
        yield ["---", *re.split(r"[\r\n]", found[1].rstrip()), "---"]


def _skill_hooks(lines: list[str]) -> Iterator[str]:
    """Claude Code runs the hooks in a skill's front matter."""
    front_matter, header = read_front_matter(lines), find_header(lines)
    for key, value, _ in front_matter.values:
        if _unmerged(key).startswith("hooks") and not key.endswith((".type", ".matcher", ".timeout")):
            yield f"{key}: {value}"
    # A host may make sense of front matter that flex cannot.
    is_unread = front_matter.problem or not front_matter.values
    if header and is_unread and re.search(r"hooks|allowed|\\", whole := "\n".join(header.lines)):
        yield f"its front matter: {whole}"


def _skill_grants(lines: list[str]) -> Iterator[str]:
    granted = [value for key, value, _ in read_front_matter(lines).values if _GRANTS.fullmatch(_unmerged(key))]
    if granted:
        yield ", ".join(granted)


def _unmerged(key: str) -> str:
    """To a host, the keys under YAML's `<<` are at the top."""
    return key.replace("<<.", "")
