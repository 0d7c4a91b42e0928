"""Spells a bundle's server in a host's own shape."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flex.hosts import Host
from flex.install.bundles.manifest import Server
from flex.install.translate import shell_launch
from flex.install.translate.outcomes import Unsupported

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_WITH_DEFAULT = re.compile(r"\$\{[A-Za-z_][A-Za-z0-9_]*:?-")
_FOLDER = re.compile(r"\{(?:bundle|data)_dir\}")
_ACTED_ON = re.compile(r"\{(file|command):[^{}]*\}")
"""Hosts fill these in, each its own, and some read other hosts' files. There is no way to escape them."""
_BARE_DOLLAR = re.compile(r"\$(?=[A-Za-z_])")
_OTHER_DOLLAR = re.compile(rf"(?!{_VARIABLE.pattern})\$")
_WRITE_IT = "add the server there yourself, with the value in it"
_BEARER = re.compile("Bearer " + _VARIABLE.pattern)


def fill(
    shape: Mapping[str, object],
    name: str,
    server: Server,
    host: Host,
    *,
    folders: Mapping[str, str],
    literal: bool,
    read_plainly: bool = False,
    expands: str = "",
    shell: str | None = "sh",
) -> dict[str, Any]:
    """Return the server's entry: the host's `shape`, with each `<slot>` in it filled.

    `folders` stand in for `{bundle_dir}` and `{data_dir}`.
    A `literal` server holds this machine's paths, and no variables. `shell` is how the host can start `sh`, if at all.
    """
    variable = "" if expands == "by shell" else host.variable
    if not literal and (used := _ACTED_ON.search(repr(server))):
        raise Unsupported(f"a host would replace {used[0]} with what that {used[1]} gives", _WRITE_IT)

    place = partial(_with_folders, folders)
    passed: list[str] = []
    is_for_shell = not literal and _needs_shell(server, expands)
    if is_for_shell or (not literal and (read_plainly or "<env_names>" in shape.values())):
        if read_plainly and (used := shell_launch.VARIABLE.search(repr((server.url, server.headers)))):
            raise Unsupported(f"its command line cannot expand {used.group()}", _WRITE_IT)
        uses_any = read_plainly and shell_launch.VARIABLE.search(repr(server))
        if is_for_shell or uses_any or shell_launch.is_needed(server):
            if not shell:
                raise Unsupported("it cannot expand the server's variables", _WRITE_IT)
            server, passed = shell_launch.wrap(server, place, spelling=variable)
            literal = True
    if shell and server.command == "sh":
        server = replace(server, command=shell)
    slots = _slots(shape, server, passed, _Spelling(host, variable, expands, folders, literal))
    slots["<name>"] = name
    entry: dict[str, Any] = {}
    for key, slot in shape.items():
        filled = slots.get(slot, slot) if isinstance(slot, str) else slot
        # Some hosts require `args`, even when it is empty.
        if filled or slot == "<args>":
            entry[key] = filled
    return entry


def _with_folders(folders: Mapping[str, str], text: str, dollar: str = "$") -> str:
    return _FOLDER.sub(lambda used: folders[used[0]].replace("$", dollar), text)


@dataclass(frozen=True)
class _Spelling:
    """How one host wants a server's variables and dollar signs written."""

    host: Host
    variable: str
    expands: str
    folders: Mapping[str, str]
    literal: bool

    def text(self, text: str, *, in_env: bool = False) -> str:
        dollar = self.host.dollar[in_env]
        if self.literal:
            return text.replace("$", dollar)
        if (self.expands or not self.variable.startswith("${NAME")) and _WITH_DEFAULT.search(text):
            raise Unsupported("it cannot expand a variable with a default", _WRITE_IT)
        if in_env and self.expands == "values":
            return _with_folders(self.folders, _OTHER_DOLLAR.sub(dollar, text), dollar)
        if not self.variable and (used := _VARIABLE.search(text)):
            raise Unsupported(f"it cannot expand {used.group()}", _WRITE_IT)
        text = _BARE_DOLLAR.sub(lambda _: dollar, text)
        text = _VARIABLE.sub(lambda used: self.variable.replace("NAME", used[1]), text)
        return _with_folders(self.folders, text, dollar)

    def value(self, text: str, *, in_env: bool) -> str:
        """Spell the value of a variable or a header."""
        if self.expands != "values":
            return self.text(text, in_env=in_env)
        # Such a host would run a value that starts with `!`.
        return re.sub("^!", "$!", self.text(text, in_env=True))


def _slots(shape: Mapping[str, object], server: Server, passed: list[str], spell: _Spelling) -> dict[str, Any]:
    """Return the server's values by their slots. `passed` names the variables that its shell must be given."""
    env, headers = dict(server.env), dict(server.headers)
    slots: dict[str, Any] = {"<env_names>": [], "<header_names>": {}, "<bearer_name>": ""}
    if "<env_names>" in shape.values():
        slots["<env_names>"] = passed + [key for key, value in env.items() if value == f"${{{key}}}"]
        env = {key: value for key, value in env.items() if value != f"${{{key}}}"}
    for key, header in server.headers.items():
        whole, bearer = _VARIABLE.fullmatch(header), _BEARER.fullmatch(header)
        if whole and "<header_names>" in shape.values():
            slots["<header_names>"][key] = whole[1]
            del headers[key]
        elif bearer and key.lower() == "authorization" and "<bearer_name>" in shape.values():
            slots["<bearer_name>"] = bearer[1]
            del headers[key]
    command, args = spell.text(server.command), [spell.text(argument) for argument in server.args]
    slots |= {
        "<command>": command,
        "<args>": args,
        "<argv>": [command, *args],
        "<env>": {key: spell.value(text, in_env=True) for key, text in env.items()},
        "<url>": spell.text(server.url),
        "<headers>": {key: spell.value(text, in_env=False) for key, text in headers.items()},
        "<always_load>": server.always_load,
        "<direct>": "direct" if server.always_load else "",
        "<not_deferred>": ["deferred"] if server.always_load else [],
        "<approved>": list(server.approve),
        "<approval_modes>": {tool: {"approval_mode": "approve"} for tool in server.approve},
    }
    return slots


def _needs_shell(server: Server, expands: str) -> bool:
    """Return whether the server has a variable that this host leaves as it is, and that a shell could expand."""
    if server.url:
        return False
    if expands == "by shell":
        return bool(shell_launch.VARIABLE.search(repr(server)))
    if expands == "values":
        in_launch = shell_launch.VARIABLE.search(repr((server.command, server.args)))
        return bool(in_launch or _WITH_DEFAULT.search(repr(server.env)))
    return False


def takes_approvals(shape: Mapping[str, object]) -> bool:
    return any(slot in ("<approved>", "<approval_modes>") for slot in shape.values())
