"""The edits that make a host call `flex hook run`: entries in its hook file, or a plugin."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flex.base.home import Home
from flex.base.system.programs import powershell_word
from flex.base.user_hooks import MAX_SECONDS
from flex.hosts import Host
from flex.hosts.dialect import HINT_CALLS, REPLY_CALL, HookFile, HookScripts, Plugin
from flex.hosts.tool_patterns import host_matcher
from flex.install.bundles import flex_bundle
from flex.install.formats.document import Document
from flex.install.formats.syntax import KeyPath, Unfit
from flex.install.planning.edits import Edit, File, Item, Setting
from flex.install.planning.hook_entries import SECONDS, handlers
from flex.install.storage import disk
from flex.install.translate.hook_needs import OWN_SECONDS, Need, ServedHook, hint_tools, need_of, with_hints

LONGEST_SECONDS = 2 * MAX_SECONDS + OWN_SECONDS
_SCRIPT_HEAD = "# Written by `flex install`. It hands the event to flex.\n"


@dataclass(frozen=True)
class HookCommand:
    """How a host is to call flex."""

    program: str
    events: Sequence[str]
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    slot: bool = False
    """Also become the host's memory provider."""
    hooks: Sequence[ServedHook] = ()
    """The hooks behind its entries."""
    hints: bool = False
    """Also call for memory's hints around tool calls."""


def entries(
    host: Host, way: HookFile, command: HookCommand, home: Home, root: str, *, portable: bool
) -> Iterator[Edit]:
    """Yield an entry in the host's hook file for each event. A `portable` one must work on teammates' systems."""
    assert host.dialect
    if way.version:
        yield Setting(way.file.resolve(home, root), way.syntax, ("version",), way.version)
    for event in command.events:
        need = _need_in(host, way, event, command)
        for name in host.dialect.fired_as(event):
            is_reply = name == host.dialect.reply_event
            called, seconds = (REPLY_CALL, SECONDS) if is_reply else (event, need.seconds)
            slots = _slots(host, way, command, called, seconds, home, portable=portable) | {"<event>": name}
            entry = _filled(way.other_entries.get(event, way.entry), slots)
            if matcher := host.dialect.triggers.get(event, need.matcher):
                entry = {"matcher": matcher} | entry
            role = called if way.one_list else _role(host, event, name)
            yield _item(way, name, entry, role, home, root)
    for called, kinds in hint_tools(host.dialect).items() if command.hints else ():
        entry = _filled(way.entry, _slots(host, way, command, called, SECONDS, home, portable=portable))
        name = host.dialect.names[HINT_CALLS[called]]
        yield _item(way, name, {"matcher": host_matcher([kinds])} | entry, called, home, root)


def _item(way: HookFile, event: str, entry: Mapping[str, object], role: str, home: Home, root: str) -> Item:
    path, at = list_for(way, event, home, root)
    return Item(path, way.syntax, at, entry, role=role, goes_first=event in way.first_at)


def list_for(way: HookFile, event: str, home: Home, root: str) -> tuple[str, KeyPath]:
    """Return the file and keys of the list for an event. A list that is only flex's must not hide one of the user's."""
    path, at = way.file.resolve(home, root), way.list_of(event)
    for other in way.hides.matches(home, root) if way.hides else ():
        if _has_users_hook(other, way.syntax, ("hooks", event)) and not _has_users_hook(path, way.syntax, at):
            return other, ("hooks", event)
    return path, at


def _slots(
    host: Host, way: HookFile, command: HookCommand, called: str, seconds: int, home: Home, *, portable: bool
) -> dict[str, object]:
    """Return the values that an entry's shape is filled with."""
    assert host.dialect
    words = [command.program, "hook", "run", host.name, called, *command.options]
    lines = _lines(words, command.env, host.dialect.no_objection.get(called))
    if not portable:
        # Gemini expands variables before the shell sees the quotes, so close and reopen them after each `$`.
        lines["bash"] = lines["bash"].replace("$", "$''")
    shell = way.windows_shell if home.platform == "win32" and not portable else "bash"
    return {
        "<command>": lines[shell],
        "<shell>": shell,
        "<bash>": lines["bash"],
        "<powershell>": lines["powershell"],
        "<seconds>": seconds,
        "<milliseconds>": seconds * 1000,
    }


def scripts(
    host: Host, way: HookScripts, command: HookCommand, home: Home, root: str, *, portable: bool
) -> Iterator[Edit]:
    """Yield a script for each event. Its suffix is one that the user's own script for that event seldom has."""
    assert host.dialect
    options = ["--scope", "project"] if portable else command.options
    for event in command.events:
        name = host.dialect.names[event]
        lines = _lines([command.program, "hook", "run", host.name, event, *options], command.env, None)
        line = lines["bash"]
        # Machines that share their dotfiles then write the same script.
        for path in (command.program, *command.env.values()):
            if re.fullmatch(r"[\w./-]+", rest := path.removeprefix(home.user + "/")) and rest != path:
                line = line.replace(shlex.quote(path) + " ", f'"$HOME/{rest}" ', 1)
        suffix, text = ".bash", f"#!/bin/sh\n{_SCRIPT_HEAD}{line}\n"
        if _role(host, event, name):
            # The host goes by a script's first line, so a second suffix makes room for a second script.
            suffix = ".zsh"
        elif home.platform == "win32" and not portable:
            suffix, text = ".ps1", f"{_SCRIPT_HEAD}{lines['powershell']}\n"
        yield File(os.path.join(way.folder.resolve(home, root), name + suffix), text.encode(), executable=True)


def plugin(
    host: Host, way: Plugin, command: HookCommand, home: Home, root: str, bundle: str, *, portable: bool
) -> Iterator[Edit]:
    """Yield the files of flex's plugin for the host, and the settings that switch it on."""
    name = flex_bundle.NAME if bundle == flex_bundle.NAME else f"{flex_bundle.NAME}-{bundle.lower()}"
    options = ["--bundle", bundle]
    if portable:
        # The host would take it for the user's plugin of that name.
        name, options = f"{name}-project", list(command.options)
    needs = {event: need_of(event, command.hooks) for event in command.events}
    if command.hints and host.dialect:
        needs = with_hints(needs, host.dialect)
    settings = {
        "id": name,
        "command": [command.program, "hook", "run", host.name],
        "options": options,
        "env": dict(command.env),
        "seconds": {event: max(need.seconds, SECONDS) for event, need in needs.items()},
        "matchers": {event: need.matcher for event, need in needs.items() if need.matcher},
        "events": list(needs),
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
    if way.allowed_by and _value(path, config.syntax, way.allowed_by):
        yield Item(path, config.syntax, way.allowed_by, name)
    if way.slot and command.slot:
        yield Setting(path, config.syntax, way.slot, name, replaces=True)


def _has_users_hook(path: str, syntax: str, at: KeyPath) -> bool:
    """flex's own are known by their arguments, since its program has many spellings."""
    commands = [str(handler.get("command")) for _, _, handler in handlers(_value(path, syntax, at))]
    return any(" hook run " not in command for command in commands)


def _value(path: str, syntax: str, at: KeyPath) -> Any:
    try:
        return Document(syntax, disk.read(path)).get(at)
    except Unfit:
        return None  # The plan reads it again, and refuses.


def _need_in(host: Host, way: HookFile, event: str, command: HookCommand) -> Need:
    assert host.dialect
    need = need_of(event, command.hooks)
    seconds = need.seconds
    if way.review and seconds > SECONDS:
        # Each change costs the user a review, so there is only one. flex keeps each hook to its own time.
        seconds = LONGEST_SECONDS
    return Need(min(seconds, host.dialect.longest.get(event, seconds)), need.matcher)


def _role(host: Host, event: str, name: str) -> str:
    """Return the event if it is the second one for which the host's event of that name stands."""
    assert host.dialect
    if event == "tool_failure" and name == host.dialect.names["post_tool"]:
        return event
    return ""


def _lines(words: list[str], env: Mapping[str, str], without_flex: Mapping[str, object] | None) -> dict[str, str]:
    """Return the call for each shell. `without_flex` is the reply that the host needs even once flex is gone."""
    reply = json.dumps(without_flex, separators=(",", ":")) if without_flex else ""
    return {
        "bash": _for_sh(words, env, reply),
        "cmd": _for_cmd(words, env),
        "powershell": _for_powershell(words, env, reply),
        # Only a command can stand in a pipeline, and it must hand its input on.
        "pipeline": f"& {{ {_for_powershell(words, env, reply, feed='$input | ')} }}",
    }


def _for_sh(words: list[str], env: Mapping[str, str], reply: str) -> str:
    """Return a line that never fails: Python exits 2 when its script is gone, and to a host 2 means "block"."""
    variables = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
    otherwise = f"echo '{reply}'" if reply else "true"
    return " ".join([*variables, shlex.join(words), f"2>/dev/null || {otherwise}"])


def _for_cmd(words: list[str], env: Mapping[str, str]) -> str:
    """Return the hook's line for cmd.exe.

    No path on Windows holds a double quote, so those are all that a path needs.
    """
    variables = "".join(f'set "{name}={value}" && ' for name, value in env.items())
    return f'{variables}"{words[0]}" {" ".join(words[1:])} 2>NUL || exit 0'


def _for_powershell(words: list[str], env: Mapping[str, str], reply: str, feed: str = "") -> str:
    variables = "".join(f"$env:{name} = {powershell_word(value)}; " for name, value in env.items())
    program, arguments = powershell_word(words[0]), " ".join(words[1:])
    otherwise = powershell_word(reply) if reply else ""
    return f"{variables}try {{ {feed}& {program} {arguments} }} catch {{{otherwise}}}; exit 0"


def _filled(shape: Any, slots: Mapping[str, object]) -> Any:
    if isinstance(shape, list):
        return [_filled(one, slots) for one in shape]
    if isinstance(shape, dict):
        return {key: _filled(one, slots) for key, one in shape.items()}
    return slots.get(shape, shape)
