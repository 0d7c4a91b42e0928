"""What a shell line was for."""

from __future__ import annotations

import re
from functools import lru_cache

from flex.history.calls.programs import FORGES, looks
from flex.text.shell import Command, commands

_TRIMMING = re.compile(
    r" 2>&1| 2>/dev/null| ?\| ?(?:head|tail|grep|rg|tee|cat|(?i:select-object|select-string|out-string))\b"
    r"(?:'[^']*+'|\"[^\"]*+\"|[^|;&'\"]|(?!))*+"
)
_PREPARING = ("export", "set", "source", ".", "mkdir", "tee")
_NO_REAL_RUN = ("--help", "-h", "--version", "--dry-run", "--collect-only", "--list")
_FILTERS = ("-k", "-run", "--run", "--filter", "--grep", "--testNamePattern")
"""Options whose value picks some of the tests."""
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_LAUNCHING = ("run", "exec", "--", "-m", "npx", "bunx", "uvx")
"""Words after which a launcher names the real program."""
_LAUNCHER_WORDS = 4
_EVERYTHING = (".", "./", "./...")


def only_looks(line: str) -> bool:
    """Return whether the line only reads and lists.

    A search that finds nothing has not failed, and one that quotes an error does not have it.
    """
    run = [command for command in commands(line, None) if command.words]
    return bool(run) and all(map(_only_looks, run))


def _only_looks(command: Command) -> bool:
    return looks(command.program, command.words)


@lru_cache(maxsize=64)
def same_command(line: str) -> str:
    """Return the line without what only trims its output, which agents vary from one run to the next."""
    return " ".join(_TRIMMING.sub(" ", " ".join(line.split())).split())


def fetches_report(line: str) -> bool:
    """Return whether the line shows an issue or the log of a CI run, where errors from elsewhere are reported."""
    return any(
        command.program in FORGES and command.words[1:3] in (["issue", "view"], ["run", "view"], ["ci", "trace"])
        for command in commands(line, None)
    )


class Task:
    """What a command sets out to do, apart from how: `gh pr create`, or `go test` on some packages."""

    def __init__(self, words: list[str]) -> None:
        # `python3` does the job of `python`.
        self.name = [words[0].rpartition("/")[2].rstrip("0123456789.")]
        self.targets: set[str] = set()
        self.filters: set[str] = set()
        rest = words[1:]
        while rest and _SUBCOMMAND.fullmatch(rest[0]):
            self.name.append(rest.pop(0))
        for before, word in zip(["", *rest], rest, strict=False):
            option, _, value = word.partition("=")
            is_options_value = before.startswith("--") and before != "--"
            if before in _FILTERS:
                self.filters.add(word)
            elif option in _FILTERS and value:
                self.filters.add(value)
            elif not (word.startswith("-") or is_options_value or " " in word or word in _EVERYTHING):
                self.targets.add(word.removeprefix("./").rstrip("/"))

    def tick_off(self, run: Task) -> bool:
        """Drop the targets that a run has dealt with, and return whether none is left.

        A run of fewer tests proves nothing of the others.
        """
        if run.name != self.name or (run.filters and run.filters != self.filters):
            return False
        if not self.targets:
            return not any("/" in target or "." in target for target in run.targets)
        if not run.targets:
            return True
        self.targets -= run.targets
        return not self.targets


def tasks(line: str) -> list[Task]:
    """Return what the line is run for. A script that is given inline could do anything, so it has no known task."""
    working = working_commands(line)
    if any(command.heredoc or {"-c", "-e"} & set(command.words) for command in working):
        return []
    return [Task(command.words) for command in working]


def left_to_do(wanted: list[Task], line: str) -> list[Task]:
    """Return the tasks that remain once the line has passed. It may do them through a launcher such as `uv run`."""
    done = [
        Task(command.words[start:])
        for command in working_commands(line)
        if not any(word in _NO_REAL_RUN for word in command.words)
        for start in range(min(len(command.words), _LAUNCHER_WORDS + 1))
        if start == 0 or command.words[start - 1] in _LAUNCHING
    ]
    return [task for task in wanted if not any(task.tick_off(run) for run in done)]


@lru_cache(maxsize=64)
def working_commands(line: str) -> tuple[Command, ...]:
    """Return the line's commands that do more than look or prepare. Each failure before a line asks again."""
    run = [command for command in commands(line, None) if command.words]
    return tuple(command for command in run if not _only_looks(command) and command.program not in _PREPARING)
