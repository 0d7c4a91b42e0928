"""The edits that make a host call `flex hook run`: entries in its hook file, or a plugin."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flex.base.home import Home
from flex.hosts import Host
from flex.hosts.dialect import HookFile, Plugin
from flex.install.bundles import flex_bundle
from flex.install.formats.document import Document
from flex.install.formats.syntax import KeyPath, Unfit
from flex.install.planning.edits import Edit, File, Item, Setting
from flex.install.storage import disk

# Codex asks for a new review when an entry changes, so these and the command line must stay as they are.
SECONDS = 15
SESSION_END_SECONDS = 3


@dataclass(frozen=True)
class HookCommand:
    """How a host is to call flex."""

    program: str
    events: Sequence[str]
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    slot: bool = False
    """Also become the host's memory provider."""


def entries(
    host: Host, way: HookFile, command: HookCommand, home: Home, root: str, *, portable: bool
) -> Iterator[Edit]:
    """Yield an entry in the host's hook file for each event. A `portable` one must work on teammates' systems."""
    assert host.dialect
    path = way.file.resolve(home, root)
    if way.version:
        yield Setting(path, way.syntax, ("version",), way.version)
    for event in command.events:
        words = [command.program, "hook", "run", host.name, event, *command.options]
        lines = {"bash": _for_sh(words, command.env), "powershell": _for_powershell(words, command.env)}
        # Only a command can stand in a pipeline, and it must hand its input on.
        lines["pipeline"] = f"& {{ {_for_powershell(words, command.env, feed='$input | ')} }}"
        if not portable:
            # Gemini expands variables before the shell sees the quotes, so close and reopen them after each `$`.
            lines["bash"] = lines["bash"].replace("$", "$''")
        seconds = SESSION_END_SECONDS if event == "session_end" else SECONDS
        shell = way.windows_shell if home.platform == "win32" and not portable else "bash"
        slots = {
            "<command>": lines[shell],
            "<bash>": lines["bash"],
            "<powershell>": lines["powershell"],
            "<seconds>": seconds,
            "<milliseconds>": seconds * 1000,
        }
        matcher = {"matcher": host.dialect.triggers[event]} if event in host.dialect.triggers else {}
        entry = matcher | _filled(way.entry, slots)
        yield Item(path, way.syntax, ("hooks", host.dialect.names[event]), entry)


def plugin(host: Host, way: Plugin, command: HookCommand, home: Home, root: str, bundle: str) -> Iterator[Edit]:
    """Yield the files of flex's plugin for the host, and the settings that switch it on."""
    name = flex_bundle.NAME if bundle == flex_bundle.NAME else f"{flex_bundle.NAME}-{bundle.lower()}"
    settings = {
        "id": name,
        "command": [command.program, "hook", "run", host.name],
        "options": ["--bundle", bundle],
        "env": dict(command.env),
        "events": list(command.events),
    }
    files = dict(way.files)
    if command.slot:
        files.update(way.slot_files)
    for target, sources in files.items():
        text = "\n".join(
            (flex_bundle.shipped("integrations") / source).read_text(encoding="utf-8") for source in sources
        )
        text = text.replace('"<id>"', json.dumps(name)).replace('"<settings>"', json.dumps(settings))
        parts = target.format(id=name).split("/")
        yield File(os.path.join(root, *parts), text.encode())
    config = host.scopes["user"].servers[0]
    path = config.file.resolve(home, root)
    for at in way.switches:
        yield Setting(path, config.syntax, tuple(key.format(id=name) for key in at), True)
    if way.listed_in:
        yield Item(path, config.syntax, way.listed_in, name)
    if way.allowed_by and _is_set(path, config.syntax, way.allowed_by):
        yield Item(path, config.syntax, way.allowed_by, name)
    if way.slot and command.slot:
        yield Setting(path, config.syntax, way.slot, name, replaces=True)


def _is_set(path: str, syntax: str, at: KeyPath) -> bool:
    try:
        return bool(Document(syntax, disk.read(path)).get(at))
    except Unfit:
        return False  # The plan reads it again, and refuses.


def _for_sh(words: list[str], env: Mapping[str, str]) -> str:
    """Return a line that never fails: Python exits 2 when its script is gone, and to a host 2 means "block"."""
    variables = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
    return " ".join([*variables, shlex.join(words), "2>/dev/null || true"])


def _for_powershell(words: list[str], env: Mapping[str, str], feed: str = "") -> str:
    def quoted(text: str) -> str:
        return "'" + "".join(letter * (2 if letter in "'‘’‚‛" else 1) for letter in text) + "'"

    variables = "".join(f"$env:{name} = {quoted(value)}; " for name, value in env.items())
    program, arguments = quoted(words[0]), " ".join(words[1:])
    return f"{variables}try {{ {feed}& {program} {arguments} }} catch {{}}; exit 0"


def _filled(shape: Any, slots: Mapping[str, object]) -> Any:
    if isinstance(shape, list):
        return [_filled(one, slots) for one in shape]
    if isinstance(shape, dict):
        return {key: _filled(one, slots) for key, one in shape.items()}
    return slots.get(shape, shape)
