"""Paths as people spell them in dotfiles that several machines share: with `$HOME`, `~`, or by a bare name."""

import os
import re
from contextlib import suppress

from flex.base.home import Home
from flex.base.system import programs
from flex.hosts import Host
from flex.install.planning.server_entries import Launch
from flex.install.program import lexer

SHELL_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;&|<>()])+"""

_PIECE = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)|([^'"\\]+)""", re.DOTALL)
_BRACED = r"\$\{(\w+)(?::-([^}]*))?\}"
_SHELL_VARIABLE = re.compile(rf"{_BRACED}|\$(\w+)")
_PLAIN_PATH = re.compile(r"[\w./-]+")


def in_shell(word: str, home: Home) -> str:
    """Return what a shell makes of one word, or "" if it would fall apart into several."""
    text = ""
    if word.startswith("~/"):
        text, word = home.user, word[1:]
    for single, double, escaped, bare in _PIECE.findall(word):
        unquoted = _expanded(bare, home)
        if re.search(r"\s", unquoted):
            return ""
        text += single + _expanded(double, home) + escaped + unquoted
    return text


def in_entry(text: str, host: Host, home: Home) -> str:
    """Return what the host makes of a value in a server's entry. No shell reads it, so `~` stays as it is."""
    if host.variable == "${NAME}":
        # Only Gemini CLI takes a variable without its braces.
        pattern = _SHELL_VARIABLE if host.name == "gemini" else re.compile(_BRACED)
        return pattern.sub(lambda used: _value(used, home) or used.group(), text)
    if host.name in ("cursor", "vscode"):
        text = text.replace("${userHome}", home.user)
    if not host.variable:
        return text
    variable = re.escape(host.variable).replace("NAME", r"(\w+)")
    return re.sub(variable, lambda used: home.env.get(used[1], used.group()), text)


def expand_launch(launch: Launch, host: Host, home: Home) -> Launch:
    """Return the launch as the host would make it. In an absolute path, flex has escaped any `$`."""

    def value(text: str) -> str:
        return text if os.path.isabs(text) else in_entry(text, host, home)

    env = {name: value(text) for name, text in launch.env.items()}
    return Launch(value(launch.target), launch.args, env, launch.enabled)


def is_portable(word: str) -> bool:
    """Return whether the word can mean another file on another machine."""
    return not os.path.isabs(word.lstrip("'\""))


def search_path(host: Host, home: Home) -> str:
    """Return where the host looks for a bare command. Editors ask a login shell; a desktop application does not."""
    if host.environment == "bare" and "project" not in host.scopes:
        return os.defpath
    return home.env.get("PATH", "")


def locate(command: str, path: str) -> str | None:
    """Return the program that `command` starts whatever the current folder."""
    if os.path.dirname(command) and not os.path.isabs(command):
        return None
    folders = [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    return programs.find(command, path=os.pathsep.join(folders))


def starts(command: str, program: str, path: str, *, any_flex: bool) -> bool:
    """Return whether `command` starts `program`, or with `any_flex` some copy of flex."""
    found = locate(command, path)
    if found is None:
        return False
    with suppress(OSError):
        if os.path.samefile(found, program):
            return True
    return any_flex and lexer.is_ours(found)


def below_home(path: str, home: Home) -> str:
    """Return what follows the home folder in `path`, if that needs no quoting anywhere; else ""."""
    rest = home.shorten(path)[1:]
    if home.platform == "win32" or home.shorten(path) == path or not _PLAIN_PATH.fullmatch(rest):
        return ""
    return rest


def is_in_another_home(path: str, ours: str, home: Home) -> bool:
    """Return whether `path` is where `ours` would be, were the home folder somewhere else."""
    rest = below_home(ours, home)
    if not (rest and os.path.isabs(path) and path.endswith(rest)):
        return False
    return os.path.realpath(path.removesuffix(rest) or os.sep) != os.path.realpath(home.user)


def _expanded(text: str, home: Home) -> str:
    return _SHELL_VARIABLE.sub(lambda used: _value(used, home), text)


def _value(used: re.Match[str], home: Home) -> str:
    if value := home.env.get(used[1] or used[3]):
        return value
    return _expanded(used[2] or "", home)
