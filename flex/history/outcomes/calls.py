"""A stored tool call, with what it printed, and what its exit status says of each command in it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import apsw

from flex.base.paths import as_stored
from flex.base.system.paths import is_windows
from flex.history.calls.error_keys import ErrorLine, errors_in
from flex.history.readers.messages.calls import string
from flex.history.readers.storage.decoding import embedded_json
from flex.text.shell import Command, command_line, every_command

OUTPUT_CHARACTERS = 40_000
"""Of a longer output, this much of its start and of its end is read."""
PIPES = ("|", "|&")
MOST_COMMANDS = 200
"""Of one line. Each is weighed against the others."""

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_REFUSED = re.compile(
    r"The user doesn't want|Permission (?:to use|for this)|<tool_use_error>|\w+ failed for `|\S+ hook error"
    r"|(?:exec command |Tool use |Command )?(?:rejected|denied|blocked|cancell?ed)\b",
    re.IGNORECASE,
)
_HOSTS_WORDS = re.compile(r"\(\w+ completed with no output\)|\n?Shell cwd was reset to .*|\AExit code \d+\n?")
_BACKGROUND_ID = re.compile(r"Command (?:running in|was manually) background.{0,20} ID: (\w+)")
_ENDED_IN_BACKGROUND = "Background command "
_SCRIPT_COMMAND = re.compile(r'\bcmd"?:\s*("(?:[^"\\\n]++|\\.|(?!))*+")')
# These cannot be why a line failed, short of a mistyped folder.
_HARMLESS = ("", "cd", "export", "set", "echo", "printf", "source", ".", "pwd", "true", "sleep")


@dataclass(eq=False)
class Call:
    n: int
    tool: str
    arguments: object
    cwd: str | None
    recorded_branch: str | None
    """The branch that the host noted. Codex notes it only as a session starts."""
    timestamp: int
    success: bool | None
    exit_status: int | None
    line: str = ""
    output: str = ""
    handle: str | None = None
    """The host's name for the process, if it was left running."""
    is_running: bool = False
    is_output_missing: bool = False
    """Whether it ran in the background, so that silence proves nothing."""
    was_read: bool = False
    was_refused: bool = False
    was_polled: bool = False

    def __post_init__(self) -> None:
        # SQLite gives 0 and 1.
        if self.success is not None:
            self.success = bool(self.success)

    @cached_property
    def commands(self) -> list[Command]:
        return list(islice(every_command(self.line, self.cwd), MOST_COMMANDS))

    @cached_property
    def errors(self) -> list[ErrorLine]:
        """Those in its output, which must be whole by now. Each failure before a call asks again."""
        return errors_in(self.output)

    def pipeline(self, at: int) -> list[Command]:
        """Return the command at this place, and those that its output is piped through."""
        end = at
        while self.commands[end].after in PIPES and end + 1 < len(self.commands):
            end += 1
        return self.commands[at : end + 1]

    def is_piped(self, at: int) -> bool:
        """Return whether a pipe hides this command's exit status."""
        return self.commands[at].after in PIPES and "pipefail" not in self.line

    def chained_after(self, at: int) -> range:
        """Return the places of the commands that run only if this one succeeds."""
        if self.is_piped(at):
            return range(0)
        first = end = at + len(self.pipeline(at))
        while end < len(self.commands):
            before = self.commands[end - 1]
            is_line_break = not before.words and before.after == "\n" and end > first
            goes_on = self._stops_at_errors and before.after != "||"
            if before.after not in ("&&", *PIPES) and not is_line_break and not goes_on:
                break
            end += 1
        return range(first, end)

    def surely_succeeded(self, at: int) -> bool:
        """Return whether the line echoed this command's success, or the call's success is also its own."""
        if self._echoed_status(at) == 0 or self._echoed_success(at):
            return True
        if not self.success or not self.commands[at].is_sure or self.is_piped(at):
            return False
        chain = self.chained_after(at)
        last = max(chain.stop, at + 1) - 1
        if any(command.after in ("&", "||") for command in self.commands[at : last + 1]):
            return False
        return self._ends_at(last)

    def surely_failed(self, at: int) -> bool:
        """Return whether the call failed, and no other command can be the cause."""
        if self._echoed_status(at):
            return True
        if self.success is not False or not self.commands[at].is_sure or self.is_piped(at):
            return False
        own = range(at, at + len(self.pipeline(at)))
        first = at
        while first and (self.commands[first - 1].after in ("&&", *PIPES) or self._stops_at_errors):
            first -= 1
        chain = self.chained_after(at)
        others = [self.commands[place] for place in range(first, chain.stop) if place not in own]
        return self._ends_at(chain.stop - 1) and all(other.program in _HARMLESS for other in others)

    def _echoed_success(self, at: int) -> bool:
        """Return whether the words of a following `&& echo DONE` came out, and no other echo has them."""
        for place in self.chained_after(at):
            words = self.commands[place].words
            is_only_one = words[:1] == ["echo"] and [each.words for each in self.commands].count(words) == 1
            is_chained = all(each.after != "||" for each in self.commands[at:place])
            if is_only_one and is_chained and words[1:] and f"\n{' '.join(words[1:])}\n" in f"\n{self.output}\n":
                return self.commands[at].is_sure
        return False

    def _echoed_status(self, at: int) -> int | None:
        """Return the status that a following `; echo "exit=$?"` printed."""
        if "$?" not in self.line or self.commands[at].after not in (";", "\n") or at + 1 == len(self.commands):
            return None
        echo = self.commands[at + 1]
        label, sign, _ = " ".join(echo.typed[1:]).replace('"', "").partition("$?")
        is_own = not at or self.commands[at - 1].after != "&&" or self.commands[at - 1].program in _HARMLESS
        if echo.program != "echo" or not sign or not label or not is_own:
            return None
        printed = re.findall(rf"(?m)^{re.escape(label)}(\d{{1,3}})\b", self.output)
        return int(printed[0]) if len(printed) == 1 else None

    def _ends_at(self, at: int) -> bool:
        return not self.commands[-1].after and not any(command.words for command in self.commands[at + 1 :])

    @cached_property
    def _stops_at_errors(self) -> bool:
        return re.search(r"(?m)^set -[a-z]*e", self.line) is not None

    def read_output(self, db: apsw.Connection) -> None:
        """Fetch what the call printed, without the host's own words."""
        text = db.execute(
            """SELECT iif(length(output) > 2 * ?2, substr(output, 1, ?2) || char(10) || substr(output, -?2), output)
            FROM _raw_tool_io WHERE n = ?1""",
            (self.n, OUTPUT_CHARACTERS),
        ).get
        self.was_read, self.is_running = True, text is None
        text = text or ""
        if self.success is False and self.exit_status is None and _REFUSED.match(text):
            self.was_refused = True
        elif started := _BACKGROUND_ID.match(text):
            self.handle, self.is_running, self.is_output_missing, text = started[1], True, True, ""
        elif text.startswith(_ENDED_IN_BACKGROUND):
            self.is_output_missing, text = True, ""
        self.set_output(text)

    def set_output(self, text: str) -> None:
        if "\x1b" in text or "\r" in text:
            text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
        if "Shell cwd" in text or text.startswith(("(", "Exit code")):
            text = _HOSTS_WORDS.sub("", text)
        self.output = text

    def end_with(self, status: int) -> None:
        self.exit_status, self.success, self.is_running = status, status == 0, False


def with_line(call: Call) -> Call:
    """Give a shell call its line. A Codex script's commands become one line, whose status says nothing of them."""
    call.line = command_line(call.arguments)
    folder = string(call.arguments, "workdir") or string(call.arguments, "dir_path")
    if folder and folder != call.cwd and (folder.startswith("/") or is_windows(folder)):
        call.cwd = as_stored(folder)
    if not call.line and call.tool == "exec" and (script := string(call.arguments, "input")):
        call.line = "\n".join(str(embedded_json(quoted) or "") for quoted in _SCRIPT_COMMAND.findall(script))
        call.success = None
    return call
