"""What a shell line was for, and what its output complains of."""

from __future__ import annotations

import re

from flex.text.shell import Command, commands

_LOOKING = frozenset(
    {
        *("cat", "head", "tail", "nl", "less", "bat", "sed", "awk", "grep", "egrep", "rg", "ag", "ls", "find", "fd"),
        *("wc", "echo", "printf", "which", "pwd", "tree", "stat", "sort", "uniq", "cut", "true", "sleep", "test", "["),
        # PowerShell's, which may be written in any case.
        *("get-content", "get-childitem", "get-item", "get-command", "get-location", "test-path", "select-string"),
        *("select-object", "sort-object", "measure-object", "out-string", "write-output", "write-host", "start-sleep"),
        *("gc", "gci", "sls", "dir", "type"),
    }
)
_GIT_LOOKING = ("status", "diff", "log", "show", "grep", "blame", "branch", "ls-files")
_TRIMMING = re.compile(
    r" 2>&1| 2>/dev/null| ?\| ?(?:head|tail|grep|rg|tee|cat|(?i:select-object|select-string|out-string))\b"
    r"(?:'[^']*+'|\"[^\"]*+\"|[^|;&'\"]|(?!))*+"
)
_COMPLAINT = re.compile(r"(?i)error|fail|exception|panic|fatal|denied|refused|not found|no such|cannot|undefined")
_STATUS = re.compile(r"(?:Error: )?Exit code -?\d+|</?tool_use_error>")


def only_looks(line: str) -> bool:
    """Return whether the line only reads and lists.

    A search that finds nothing has not failed, and one that quotes an error does not have it.
    """
    run = [command for command in commands(line, None) if command.words]
    return bool(run) and all(map(_only_looks, run))


def _only_looks(command: Command) -> bool:
    if command.program == "git":
        return any(word in _GIT_LOOKING for word in command.words[1:3])
    if command.program == "sed":
        return not any(word.startswith("-i") for word in command.words)
    return command.program.lower() in _LOOKING


def same_command(line: str) -> str:
    """Return the line without what only trims its output, which agents vary from one run to the next."""
    return " ".join(_TRIMMING.sub(" ", " ".join(line.split())).split())


def complaint(output: str, words: list[str] | None = None) -> str:
    """Return the line with most of `words`, or else the first that sounds like an error, or else the last."""
    without_status = _STATUS.sub("", output[:200_000])
    lines = [line for line in map(str.strip, without_status.split("\n")) if line]
    if words and lines:
        return max(lines, key=lambda line: sum(word in line.lower() for word in words))
    return next((line for line in lines if _COMPLAINT.search(line)), lines[-1] if lines else "")
