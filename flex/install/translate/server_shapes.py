"""Spells a bundle's server in a host's own shape."""

import re
from collections.abc import Mapping
from typing import Any

from flex.hosts import Host
from flex.install.bundles.manifest import Server

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_WITH_DEFAULT = re.compile(r"\$\{[A-Za-z_][A-Za-z0-9_]*:?-")
_BEARER = re.compile("Bearer " + _VARIABLE.pattern)


class Unsupported(Exception):
    """The host has no way to say this."""


def fill(
    shape: Mapping[str, object], name: str, server: Server, host: Host, *, folder: str, literal: bool
) -> dict[str, Any]:
    """Return the server's entry: the host's `shape`, with each `<slot>` in it filled.

    `folder` stands in for `{bundle_dir}`. A `literal` server holds this machine's paths, and no variables.
    """
    variable = host.variable

    def spell(text: str, *, in_env: bool = False) -> str:
        dollar = host.dollar[in_env]
        if literal:
            return text.replace("$", dollar)
        if not variable.startswith("${NAME") and _WITH_DEFAULT.search(text):
            raise Unsupported("it cannot expand a variable with a default")
        if not variable and (used := _VARIABLE.search(text)):
            raise Unsupported(f"it cannot expand {used.group()}")
        text = _VARIABLE.sub(lambda used: variable.replace("NAME", used[1]), text)
        return text.replace("{bundle_dir}", folder.replace("$", dollar))

    env, headers = dict(server.env), dict(server.headers)
    slots: dict[str, Any] = {"<env_names>": [], "<header_names>": {}, "<bearer_name>": ""}
    if "<env_names>" in shape.values():
        slots["<env_names>"] = [key for key, value in env.items() if value == f"${{{key}}}"]
        env = {key: value for key, value in env.items() if key not in slots["<env_names>"]}
    if "<header_names>" in shape.values():
        for key, value in server.headers.items():
            if whole := _VARIABLE.fullmatch(value):
                slots["<header_names>"][key] = whole[1]
                del headers[key]
            elif key.lower() == "authorization" and (bearer := _BEARER.fullmatch(value)):
                slots["<bearer_name>"] = bearer[1]
                del headers[key]
    command, args = spell(server.command), [spell(argument) for argument in server.args]
    slots |= {
        "<name>": name,
        "<command>": command,
        "<args>": args,
        "<argv>": [command, *args],
        "<env>": {key: spell(value, in_env=True) for key, value in env.items()},
        "<url>": spell(server.url),
        "<headers>": {key: spell(value) for key, value in headers.items()},
        "<always_load>": server.always_load,
        "<not_deferred>": ["deferred"] if server.always_load else [],
        "<approved>": list(server.approve),
        "<approval_modes>": {tool: {"approval_mode": "approve"} for tool in server.approve},
    }
    entry: dict[str, Any] = {}
    for key, slot in shape.items():
        filled = slots.get(slot, slot) if isinstance(slot, str) else slot
        # Some hosts require `args`, even when it is empty.
        if filled or slot == "<args>":
            entry[key] = filled
    return entry


def takes_approvals(shape: Mapping[str, object]) -> bool:
    return any(slot in ("<approved>", "<approval_modes>") for slot in shape.values())
