"""Finds every command that a line may run, in a POSIX shell, PowerShell or cmd.

`shell.commands` gives what surely ran, and stops at what it does not understand. A guard needs the opposite: this
goes on through anything, and into branches, loops and substitutions. An unknown variable stays in its word as `$NAME`.
"""

from __future__ import annotations

import re

from flex.text.shell import ASSIGNMENT, heredoc_at
from flex.text.shell.call import DEEPEST, OUTPUT, Call, TooDeepError, joined

POSIX, POWERSHELL, CMD = "posix", "powershell", "cmd"
LONGEST_VALUE = 500
"""A longer variable counts as unknown, since each assignment can double it."""

_ESCAPES = {POSIX: "\\", POWERSHELL: "`", CMD: "^"}
_BETWEEN = re.compile(
    r"(?P<blank>[^\S\n]+|\\\r?\n|#[^\n]*|\(\([^\n()]*\)\))"
    r"|(?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>](?!\())|&>>?)|(?P<operator>&&|\|\||\|&|[;&|()\n])"
)
_PLAIN = re.compile(r"""[^\s;&|()<>'"\\`$^}]+""")
_QUOTED = re.compile(r'[^"\\`$]+')
_VARIABLE = re.compile(r"\$(?:\{(\w++)[^{}$]*\}|(?:env:)?(\w+))")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:|%\w+%")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!", "coproc")
_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_CHANGERS = ("cd", "pushd", "chdir", "set-location", "sl")
_POWERSHELL_WORDS = ("iex", "irm", "iwr", "ri", "gci", "gc", "%", "foreach", "powershell", "pwsh")
_POWERSHELL_VERBS = ("Remove-", "Get-", "Set-", "Clear-", "Invoke-", "New-", "Copy-", "Move-", "Select-", "ForEach-")
_CMD_WORDS = ("rd", "del", "erase", "reg", "icacls", "takeown", "cmd", "robocopy", "xcopy")


class Scanner:
    def __init__(self, line: str, cwd: str | None, syntax: str, variables: dict[str, str], depth: int) -> None:
        self.calls: list[Call] = []
        self._line, self._at = line, 0
        self._cwd = cwd
        self._syntax = syntax
        self._variables = variables
        self._depth = depth

    def scan(self, *, in_brackets: bool = False) -> list[Call]:
        """Read commands to the end of the line, or to the bracket that closes a substitution."""
        if self._depth > DEEPEST:
            raise TooDeepError
        call, redirect = Call(), ""
        outer_folders: list[str | None] = []
        awaited: list[tuple[Call, str, bool]] = []
        while self._at < len(self._line):
            syntax, start = self._syntax_of(call), self._at
            token = _BETWEEN.match(self._line, start)
            if syntax == POWERSHELL and self._line[start] in "{}":
                self._at += 1
                call = self._finish(call, "|")
            elif not token or (syntax == POWERSHELL and token[0] == "("):
                words = self._word(call, syntax)
                if redirect in ("<<", "<<-"):
                    awaited.append((call, words[0], words[0] == self._line[start : self._at]))
                if redirect:
                    call.redirects.append((redirect, " ".join(words)))
                elif words == ["{"] and call.program == "function":
                    call = Call()
                elif call.words or words[0] not in _KEYWORDS:
                    call.words += words
                redirect = ""
            else:
                self._at = token.end()
                redirect = token["redirect"] or redirect
                if token["redirect"] and not call.words and self._line[max(0, start - 9) : start].rstrip()[-1:] == ")":
                    # What is redirected is the subshell's output.
                    call.words = [")"]
                if token[0] == ")" and not outer_folders:
                    if in_brackets:
                        break
                    # A pattern of `case`.
                    call = Call()
                elif token["operator"]:
                    call = self._finish(call, token[0])
                    if token[0] == "(":
                        outer_folders.append(self._cwd)
                    elif token[0] == ")":
                        self._cwd = outer_folders.pop()
                    elif token[0] == "\n":
                        self._read_heredocs(awaited)
        self._finish(call, "")
        return self.calls

    def _syntax_of(self, call: Call) -> str:
        """Return the shell whose rules hold for this call.

        Tools that are named for bash run Windows' commands too, so a command's name may outrank the tool's.
        """
        if self._syntax != POSIX or not call.words:
            return self._syntax
        program = call.program
        if call.words[0].startswith(_POWERSHELL_VERBS) or program in _POWERSHELL_WORDS:
            return POWERSHELL
        is_cmds_rmdir = program == "rmdir" and "".join(call.words[1:2]).lower() in ("/s", "/q")
        return CMD if program in _CMD_WORDS or is_cmds_rmdir else POSIX

    def _finish(self, call: Call, operator: str) -> Call:
        """Keep a command, note what it does to the shell, and return the next."""
        following = Call()
        if not (call.words or call.redirects):
            following.piped_from = call.piped_from
            if operator == "|" and not call.piped_from and self.calls:
                following.piped_from = self.calls[-1]
            return following
        self._take_assignments(call)
        call.cwd = self._cwd
        if call.program in _CHANGERS:
            self._cwd = joined(self._cwd, (call.operands or ["~"])[-1])[-LONGEST_VALUE:]
        self.calls.append(call)
        if operator in ("|", "|&"):
            following.piped_from = call
        return following

    def _take_assignments(self, call: Call) -> None:
        words = call.words
        if words[:1] == ["for"] and words[2:3] == ["in"]:
            self._variables[words[1]] = "{" + ",".join(words[3:]) + ",}"
        elif words[:1] == ["read"]:
            self._variables[words[-1]] = OUTPUT
        elif words[1:2] == ["="] and words[0].startswith("$"):
            self._variables[words[0][1:]] = " ".join(words[2:])
            del words[:2]
        taken = 1 if words and words[0] in _DECLARERS else 0
        while taken < len(words) and ASSIGNMENT.match(words[taken]):
            name, _, value = words[taken].partition("=")
            self._variables[name] = value
            taken += 1
        del words[:taken]

    def _read_heredocs(self, awaited: list[tuple[Call, str, bool]]) -> None:
        for reader, end, expands in awaited:
            reader.heredoc, self._at = heredoc_at(self._line, self._at, end)
            if expands:
                body = self._inner(reader.heredoc)
                while body._at < len(reader.heredoc):
                    body._double_quoted(Call(), POSIX)
                self.calls += body.calls
        awaited.clear()

    def _word(self, call: Call, syntax: str) -> list[str]:
        """Read one word. It gives several if it is a bare variable that holds several."""
        line, start = self._line, self._at
        pieces: list[str] = []
        while self._at < len(line):
            sign, following = line[self._at], line[self._at + 1 : self._at + 2]
            if plain := _PLAIN.match(line, self._at):
                pieces.append(plain[0])
                self._at = plain.end()
            elif sign == "'" and syntax != CMD:
                pieces.append(self._up_to("'"))
            elif sign == '"':
                self._at += 1
                pieces.append(self._double_quoted(call, syntax))
            elif sign == _ESCAPES[syntax] and not _WINDOWS_PATH.fullmatch("".join(pieces[:1])):
                pieces.append(following.strip("\r\n"))
                self._at += 2
            elif sign == "$" and following == "'":
                self._at += 1
                escaped = self._up_to("'").encode("ascii", "backslashreplace")
                pieces.append(escaped.decode("unicode_escape", "replace"))
            elif sign == "$" or (sign == "`" and syntax == POSIX):
                pieces.append(self._expansion(call, syntax))
            elif (sign in "<>" and following == "(") or (sign == "(" and syntax == POWERSHELL):
                pieces.append(self._substitution(call))
            elif sign in "\\^`" or (sign in "'}" and syntax != POWERSHELL) or self._at == start:
                pieces.append(sign)
                self._at += 1
            else:
                break
        word = "".join(pieces)
        if line[start] == "$" and len(pieces) == 1 and syntax == POSIX:
            return word.split() or [word]
        return [word]

    def _up_to(self, quote: str) -> str:
        end = self._line.find(quote, self._at + 1)
        if end < 0:
            end = len(self._line)
        text, self._at = self._line[self._at + 1 : end], end + 1
        return text

    def _double_quoted(self, call: Call, syntax: str) -> str:
        line, pieces = self._line, []
        while self._at < len(line) and line[self._at] != '"':
            sign, following = line[self._at], line[self._at + 1 : self._at + 2]
            if plain := _QUOTED.match(line, self._at):
                pieces.append(plain[0])
                self._at = plain.end()
            elif sign == _ESCAPES[syntax] and following in '"\\`$':
                pieces.append(following)
                self._at += 2
            elif sign == "$" or (sign == "`" and syntax == POSIX):
                pieces.append(self._expansion(call, syntax))
            else:
                pieces.append(sign)
                self._at += 1
        self._at += 1
        return "".join(pieces)

    def _expansion(self, call: Call, syntax: str) -> str:
        if self._line[self._at] == "`":
            return self._output_of(self._inner(self._up_to("`")).scan(), call)
        if self._line.startswith("$(", self._at) and not self._line.startswith("$((", self._at):
            return self._substitution(call)
        found = _VARIABLE.match(self._line, self._at)
        if not found:
            self._at += 1
            return "$"
        self._at = found.end()
        name = found[1] or found[2]
        if name.upper() == "PWD":
            return self._cwd or "."
        value = self._variables.get(name, "")
        is_assigned = syntax == POWERSHELL and self._line.startswith(" =", self._at)
        return value if 0 < len(value) <= LONGEST_VALUE and not is_assigned else f"${name}"

    def _substitution(self, call: Call) -> str:
        inner = self._inner(self._line)
        inner._syntax = self._syntax_of(call)
        inner._at = self._line.index("(", self._at) + 1
        calls = inner.scan(in_brackets=True)
        self._at = inner._at
        return self._output_of(calls, call)

    def _inner(self, text: str) -> Scanner:
        return Scanner(text, self._cwd, self._syntax, self._variables, self._depth + 1)

    def _output_of(self, calls: list[Call], reader: Call) -> str:
        """Keep a substitution's commands, and return what they print, where that is plain."""
        self.calls += calls
        reader.substituted += calls
        for call in calls:
            call.is_captured = True
        if len(calls) != 1:
            return OUTPUT
        program, operands = calls[0].program, calls[0].operands
        if program == "mktemp":
            return "/tmp/mktemp"
        if program == "pwd" or operands == ["rev-parse"]:
            return self._cwd or "."
        if program in ("echo", "which", "command", "realpath"):
            return " ".join(operands)
        return calls[0].heredoc or OUTPUT
