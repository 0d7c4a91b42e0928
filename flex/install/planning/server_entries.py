"""Reading a server's entry in any host's spelling: what it starts, and whether it is still the one we wrote."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flex.hosts import HOSTS
from flex.install.formats.document import digest
from flex.install.formats.syntax import KeyPath


def _fields(*slots: str) -> list[str]:
    """Return the names under which the hosts' entries hold these slots."""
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
    """Return what a server's entry starts, or None if it is not such an entry."""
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
    is_off = str(entry.get("enabled")).lower() in ("false", "no", "off")
    enabled = not is_off and entry.get("disabled") is not True
    env = {name: _unescaped(value, in_env=True) for name, value in env.items()}
    return Launch(_unescaped(target), list(map(_unescaped, args)), env, enabled)


def _unescaped(value: object, *, in_env: bool = False) -> str:
    text = str(value)
    for host in HOSTS.values():
        text = text.replace(host.dollar[in_env], "$")
    return text


def marks(entry: Any) -> list[str]:
    """Return the digests by which an entry is recognised.

    Hosts and users add to our entry and move its command. It is another server only when all of these differ.
    """
    launch = launch_of(entry)
    if launch is None:
        return []
    if launch.is_remote:
        return [digest(launch.target)]
    found = [digest([os.path.basename(launch.target), launch.args])]
    # `npx` and the like start any server, so a bare name alone says nothing.
    if os.path.isabs(launch.target):
        found.append(digest(launch.target))
    if launch.args:
        found.append(digest([launch.args, launch.env]))
    return found


def parts(entry: dict[str, Any]) -> dict[str, str]:
    """Return the digest of each field of the entry, by its path as JSON."""
    return {json.dumps(at): digest(value) for at, value in _leaves(entry)}


def is_broken(entry: dict[str, Any], written: dict[str, str]) -> bool:
    """Return whether a field that we wrote is gone, or the entry starts something else."""
    now = parts(entry)
    for at, was in written.items():
        if at not in now:
            return True
        if now[at] != was and json.loads(at)[0] in LAUNCH:
            return True
    return False


def loses_launch(entry: dict[str, Any], written: dict[str, str], merged: dict[str, Any]) -> bool:
    """Return whether `merged` replaces a command or arguments that someone else put into the entry."""
    return any(name in LAUNCH and entry[name] != merged.get(name) for name in additions(entry, written))


def additions(entry: dict[str, Any], written: dict[str, str]) -> list[str]:
    """Return the names of the fields that are not as we wrote them."""
    return [".".join(at) for at, value in _leaves(entry) if written.get(json.dumps(at)) != digest(value)]


def merge(entry: dict[str, Any], written: dict[str, str], wanted: dict[str, Any], at: KeyPath = ()) -> dict[str, Any]:
    """Bring our fields up to date, and keep what the user added or chose."""
    merged: dict[str, Any] = {}
    for name in {**entry, **wanted}:
        theirs, ours = entry.get(name), wanted.get(name)
        was = written.get(json.dumps((*at, name)))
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
