"""Splits a shell line into the simple commands that it plainly runs. Where it cannot be sure, it leaves them out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from flex.base.paths import absolute
from flex.base.system.paths import is_within
from flex.hosts.tools import action_of, is_shell

LONGEST_LINE = 1_000_000
SHELLS = ("sh", "bash", "zsh", "dash")
UNKNOWN = "\0"
"""Stands for a word that the shell would expand."""

_EXPANSION = r"\$\((?:[^()<`]|\([^()]*+\)|(?!))*+\)|\$(?!\()"
_TOKEN = re.compile(
    r"(?:[ \t\r]|\\\n|#[^\n]*+|(?!))*+(?:"
    r"(?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||>|<)|&>>?)|(?P<operator>&&|\|\||;;|\|&|[;&|()\n]|\Z)"
    rf"""|(?P<word>(?:[^\s;&|()<>'"\\`$]++|'[^']*+'|"(?:[^"\\`$]++|\\.|{_EXPANSION}|(?!))*+"|\\.|{_EXPANSION}|(?!))++))""",
    re.DOTALL,
)
_PIECE = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.|(?!))*+)"|\\(.)|([^'"\\]++)""", re.DOTALL)
_SPECIAL = re.compile(r"""['"\\$*?\[{]""")
_EXPANDS = re.compile(r"[$*?\[{]")
_QUOTED_ESCAPE = re.compile(r'\\(["\\$`])')
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_HOME = re.compile(r"/(?:home|Users)/[^/]+|[A-Za-z]:\\Users\\[^\\]+|/root(?=/|$)")
_WRAPPERS = ("sudo", "env", "time", "command", "nohup", "!")
_CHANGE_FOLDER = ("cd", "pushd", "popd")
_OPENERS = ("if", "for", "while", "until", "select", "{")
_CLOSERS = ("fi", "done", "}")
_BEYOND_US = ("[[", "case", "function")
# How agents pass a text of several lines: "$(cat <<'EOF' ... EOF)".
_CAT_OPENS = re.compile(r"""[ \t]*+(?:\\\n[ \t]*+)?([\w=-]*+)"\$\(cat <<-? ?['"]?(\w++)['"]?[ \t\r]*+\n""")
_CAT_CLOSES = re.compile(r'\s*+\)"')


class Command:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.cwd: str | None = None
        self.redirects: list[tuple[str, str]] = []
        self.heredoc: str | None = None
        self.typed: list[str] = []
        """The words as they stand in the line, quotes and all."""
        self.after = ""
        """The operator that follows it, or "" at the end of the line."""
        self.is_sure = True
        """Whether it is outside any loop or condition, and not after `||`."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    def path(self, word: str) -> str | None:
        """Return the path that a word names, if it can only be a file or a folder and its place is known."""
        if word == "~" or word.startswith("~/"):
            home = _home_of(self.cwd)
            word = home + word[1:] if home else UNKNOWN
        if word in ("", "-") or UNKNOWN in word or "\n" in word:
            return None
        if word.startswith(("~", "/dev/", "/proc/", "/sys/")):
            return None
        if not self.cwd and not word.startswith("/"):
            return None
        return absolute(word, self.cwd)


def command_line(arguments: object) -> str:
    """Return the line in a shell tool's input."""
    if not isinstance(arguments, dict):
        return ""
    line = arguments.get("command") or arguments.get("cmd")
    if isinstance(line, list):
        import shlex

        words = [str(word) for word in line]
        return words[-1] if _wraps_a_line(words) else shlex.join(words)
    return line if isinstance(line, str) else ""


def commands(line: str, cwd: str | None) -> Iterator[Command]:
    """Yield the line's commands, but not those in a loop or a condition or after `||`, which may never have run."""
    for command in every_command(line, cwd):
        if command.is_sure and command.program not in _CHANGE_FOLDER:
            yield command


def every_command(line: str, cwd: str | None, *, nested: bool = False) -> Iterator[Command]:
    """Yield the line's commands, whether or not they ran. Unless the last one's `after` is "", more follows it."""
    if len(line) > LONGEST_LINE:
        return
    outer: list[str | None] = []
    depth = 0
    doubtful = False
    for command in _split(line):
        words, after = command.words, command.after
        while words and words[0] in ("then", "do", "else", "elif"):
            del words[0], command.typed[0]
        program = command.program
        if program in _OPENERS:
            depth += 1
        elif program in _CLOSERS:
            depth -= 1
        command.cwd = cwd
        command.is_sure = not depth and not doubtful
        if program in _CHANGE_FOLDER:
            cwd = command.path(words[1]) if command.is_sure and len(words) == 2 else None
        if command.is_sure and _wraps_a_line(words) and not nested:
            for inner in every_command(words[-1], cwd, nested=True):
                inner.after = inner.after or after
                yield inner
        else:
            yield command
        if after == "(":
            if words:
                # The definition of a function, or an array.
                return
            outer.append(cwd)
        elif after == ")" and outer:
            cwd = outer.pop()
        if after == "||":
            doubtful = True
        elif after in (";", "\n") and (words or after == ";") and not outer:
            doubtful = False


def _split(line: str) -> list[Command]:
    """Return each command, up to the first thing that is not understood."""
    done: list[Command] = []
    command, redirect, at = Command(), "", 0
    awaited: list[tuple[Command, str]] = []
    has_cat = '"$(cat <<' in line
    while True:
        if has_cat and (opening := _CAT_OPENS.match(line, at)):
            text, end_of_text = heredoc_at(line, opening.end(), opening[2])
            if not (closing := _CAT_CLOSES.match(line, end_of_text)):
                break
            if command.words and not redirect:
                command.words.append(opening[1] + text.rstrip("\r\n"))
                command.typed.append(line[at : closing.end()].strip())
            redirect, at = "", closing.end()
            continue
        if not (token := _TOKEN.match(line, at)):
            break
        at = token.end()
        if token["redirect"]:
            redirect = token["redirect"]
        elif (word := token["word"]) is None:
            if line.startswith("((", at - 1):
                break
            command.after = token["operator"]
            done.append(command)
            command, redirect = Command(), ""
            if not token["operator"]:
                break
            if token["operator"] == "\n":
                for reader, end in awaited:
                    reader.heredoc, at = heredoc_at(line, at, end)
                awaited.clear()
        elif redirect:
            if redirect in ("<<", "<<-"):
                awaited.append((command, _unquoted(word)))
            command.redirects.append((redirect, _unquoted(word)))
            redirect = ""
        elif word in _BEYOND_US and (not command.words or word == "[["):
            break
        elif command.words or not (word in _WRAPPERS or ASSIGNMENT.match(word)):
            command.words.append(_unquoted(word))
            command.typed.append(word)
    return done


def heredoc_at(line: str, start: int, end: str) -> tuple[str, int]:
    """Return the here-document that runs from `start` to the line `end`, and the place after it."""
    at = start
    while at < len(line):
        stop = line.find("\n", at) + 1 or len(line)
        if line[at:stop].lstrip("\t").rstrip("\r\n") == end:
            return line[start:at], stop
        at = stop
    return line[start:], at


def _unquoted(word: str) -> str:
    if word == "{" or not _SPECIAL.search(word):
        return word
    if word[0] == "'" and word.find("'", 1) == len(word) - 1:
        return word[1:-1]
    pieces = []
    for single, double, escaped, bare in _PIECE.findall(word):
        # A backslash before a letter is more likely a Windows path than an escape.
        if "$" in double.replace("\\$", "") or _EXPANDS.search(bare) or escaped.isalnum():
            return UNKNOWN
        pieces.append(single or _QUOTED_ESCAPE.sub(r"\1", double) or escaped.strip("\n") or bare)
    return "".join(pieces)


def _wraps_a_line(words: list[str]) -> bool:
    return len(words) == 3 and words[0].rpartition("/")[2] in SHELLS and words[1] in ("-c", "-lc")


def _home_of(cwd: str | None) -> str | None:
    """Guess the home folder. Transcripts do not record it, but work usually lies within it."""
    here = os.path.expanduser("~")
    if cwd and is_within(cwd, here):
        return here
    found = _HOME.match(cwd or "")
    return found[0] if found else None


def shell_line(tool_name: str | None, arguments: object) -> str:
    """Return the line that a call gives to a POSIX shell, which is what `commands` can split, or else "".

    PowerShell's quoting and commands are different, so no file events are inferred from its lines.
    """
    return command_line(arguments) if action_of(tool_name) == "shell" else ""


def any_shell_line(tool_name: str | None, arguments: object) -> str:
    """Return the line that a call gives to any shell, PowerShell included, or else ""."""
    return command_line(arguments) if is_shell(tool_name) else ""
