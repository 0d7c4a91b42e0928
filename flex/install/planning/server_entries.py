"""Reading a server's entry in any host's spelling: what it starts, and whether it is still the one we wrote."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flex.base.home import Home
from flex.hosts import HOSTS, Host
from flex.install.dotfiles import portable_paths
from flex.install.formats.document import digest
from flex.install.formats.syntax import KeyPath


def _fields(*slots: str) -> list[str]:
    declared = [servers for host in HOSTS.values() for scope in host.scopes.values() for servers in scope.servers]
    shapes = [shape for servers in declared for shape in (servers.stdio, servers.http or {})]
    return sorted({field for shape in shapes for field, slot in shape.items() if slot in slots})


_TARGET = _fields("<command>", "<argv>", "<url>")
_ENV = _fields("<env>")
LAUNCH = {*_TARGET, *_fields("<args>")}


@dataclass(frozen=True)
class Launch:
    target: str
    """The command, or the URL."""
    args: list[str]
    env: dict[str, str]
    enabled: bool

    @property
    def is_remote(self) -> bool:
        return "://" in self.target


def launch_of(entry: Any) -> Launch | None:
    if not isinstance(entry, dict):
        return None
    target = next((entry[field] for field in _TARGET if field in entry), None)
    args = entry.get("args") or []
    if isinstance(target, list) and target:
        target, *args = target
    env = next((entry[field] for field in _ENV if field in entry), None) or {}
    if not (isinstance(target, str) and isinstance(args, list) and isinstance(env, dict)):
        return None
    # Hermes reads YAML 1.1, where `no` and `off` are false too.
    enabled = str(entry.get("enabled")).lower() not in ("false", "no", "off") and entry.get("disabled") is not True
    env = {name: _unescaped(value, in_env=True) for name, value in env.items()}
    return Launch(_unescaped(target), list(map(_unescaped, args)), env, enabled)


def expanded(launch: Launch, host: Host, home: Home) -> Launch:
    """Return the launch as the host would make it. In an absolute path, flex has escaped any `$`."""

    def value(text: str) -> str:
        return text if os.path.isabs(text) else portable_paths.in_entry(text, host, home)

    env = {name: value(text) for name, text in launch.env.items()}
    return Launch(value(launch.target), launch.args, env, launch.enabled)


def _unescaped(value: object, *, in_env: bool = False) -> str:
    text = str(value)
    for host in HOSTS.values():
        text = text.replace(host.dollar[in_env], "$")
    return text


def marks(entry: Any) -> list[str]:
    """Hosts and users add to our entry and move its command. It is another server only when all of these differ."""
    launch = launch_of(entry)
    if launch is None:
        return []
    if launch.is_remote:
        return [digest(launch.target)]
    found = [digest([os.path.basename(launch.target), launch.args])]
    # `npx` and the like start any server, so a bare name alone says nothing.
    found += [digest(launch.target)] if os.path.isabs(launch.target) else []
    return found + ([digest([launch.args, launch.env])] if launch.args else [])


def parts(entry: dict[str, Any]) -> dict[str, str]:
    return {json.dumps(at): digest(value) for at, value in _leaves(entry)}


def is_broken(entry: dict[str, Any], written: dict[str, str]) -> bool:
    """Whether a field that we wrote is gone, or the entry starts something else."""
    now = parts(entry)
    return any(at not in now or (now[at] != was and json.loads(at)[0] in LAUNCH) for at, was in written.items())


def loses_launch(entry: dict[str, Any], written: dict[str, str], merged: dict[str, Any]) -> bool:
    """Whether `merged` replaces a command or arguments that someone else put into the entry."""
    return any(name in LAUNCH and entry[name] != merged.get(name) for name in additions(entry, written))


def additions(entry: dict[str, Any], written: dict[str, str]) -> list[str]:
    """The names of the fields that are not as we wrote them."""
    return [".".join(at) for at, value in _leaves(entry) if written.get(json.dumps(at)) != digest(value)]


def merge(entry: dict[str, Any], written: dict[str, str], wanted: dict[str, Any], at: KeyPath = ()) -> dict[str, Any]:
    """Bring our fields up to date, and keep what the user added or chose."""
    merged: dict[str, Any] = {}
    for name in {**entry, **wanted}:
        theirs, ours, was = entry.get(name), wanted.get(name), written.get(json.dumps((*at, name)))
        if isinstance(theirs, dict) and theirs and isinstance(ours, dict | None):
            if inner := merge(theirs, written, ours or {}, (*at, name)):
                merged[name] = inner
        elif name not in wanted:
            if was != digest(theirs):
                merged[name] = theirs
        elif theirs is not None and was == digest(ours) and (at or name not in LAUNCH):
            merged[name] = theirs
        else:
            merged[name] = ours
    return merged


def _leaves(entry: dict[str, Any], at: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for name, value in entry.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*at, name))
        else:
            yield (*at, name), value
