"""A handler's `if`: one of Claude Code's permission rules, such as `Bash(git *)` or `Edit(*.ts)`.

It only spares the hook a start, so in doubt the hook runs.
"""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from flex.base.system import paths
from flex.hooks.tools import whole_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.hooks.claude.calls import Call

# A rule for one of these tools also holds for its kin.
_KIN = {"Edit": ("Write", "MultiEdit", "NotebookEdit"), "Read": ("Grep", "Glob"), "Task": ("Agent",)}
_QUOTED_OR_BETWEEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|([;&|(){}`\n])""", re.DOTALL)
_BETWEEN = re.compile(r"[;&|(){}`\n]")
_LEAD_IN = re.compile(
    r"""(?:\w+=(?:'[^']*'|"[^"]*"|\S*)|if|then|elif|else|while|until|do|!|time|nohup|nice|command|timeout \S+)\s+"""
)
_EXPANDS = re.compile(r"\$[\w({]|`")


def holds(rule: str, call: Call, cwd: str, project: str, home: str) -> bool:
    """Return whether a rule such as `Bash(git *)` covers the call.

    A path in the rule may start at the project, or at the folder to which the agent has since moved.
    """
    tool, _, pattern = rule.strip().removesuffix(")").partition("(")
    is_of_server = tool.startswith("mcp__") and call.tool.startswith(tool + "__")
    if not (fnmatchcase(call.tool, tool) or call.tool in _KIN.get(tool, ()) or is_of_server):
        return False
    if pattern in ("", "*") or not isinstance(call.arguments, dict):
        return True
    if tool == "Bash":
        return _runs(pattern, str(call.arguments.get("command", "")))
    if tool in ("Read", "Edit", "Write"):
        path = call.arguments.get("file_path") or call.arguments.get("notebook_path") or call.arguments.get("path")
        whole = whole_path(str(path), cwd)
        return not path or any(_is_path(pattern, whole, start, home) for start in (cwd, project))
    if tool == "WebFetch" and pattern.startswith("domain:"):
        from urllib.parse import urlsplit

        try:
            return fnmatchcase(urlsplit(str(call.arguments.get("url", ""))).hostname or "", pattern[len("domain:") :])
        except ValueError:
            return True
    if tool in ("Agent", "Task") and ":" not in pattern:
        return fnmatchcase(str(call.arguments.get("subagent_type", "")), pattern)
    return True


def _runs(pattern: str, line: str) -> bool:
    """Return whether any command of the line fits the pattern, in which `git *` and `git:*` also take a bare `git`."""
    if pattern.endswith(":*"):
        pattern = pattern[:-2] + " *"
    stem = pattern.removesuffix(" *")
    if " " in stem and _EXPANDS.search(line):
        return True
    globs = [re.sub(r"[?\[]", r"[\g<0>]", one) for one in (pattern, stem)]
    return any(fnmatchcase(command, glob) for command in _commands(line) for glob in globs)


def _commands(line: str) -> list[str]:
    # A substitution runs inside double quotes too, so there the quotes cannot be trusted to hold text.
    if "$(" in line or "`" in line:
        parts = _BETWEEN.split(line)
    else:
        parts = _QUOTED_OR_BETWEEN.sub(lambda token: "\0" if token[1] else token[0], line).split("\0")
    commands = [line.strip()]
    for part in map(str.strip, parts):
        at = 0
        while lead_in := _LEAD_IN.match(part, at):
            at = lead_in.end()
        commands.append(" ".join(part[at:].split()))
    return commands


def _is_path(pattern: str, path: str, start: str, home: str) -> bool:
    """Return whether the pattern covers the path.

    The patterns are git's, with `//` for the root and `~/` for the home.
    """
    if pattern.startswith("//"):
        whole = pattern[1:]
    elif pattern.startswith("~/"):
        whole = home + pattern[1:]
    elif "/" in pattern.rstrip("/"):
        whole = f"{start.rstrip('/')}/{pattern.removeprefix('./').lstrip('/')}"
    else:
        whole = f"/**/{pattern}"
    if paths.is_windows(path):
        whole, path = _as_git_bash_writes(whole), _as_git_bash_writes(path)
    return _fits(whole.rstrip("/").split("/"), path.split("/"))


def _as_git_bash_writes(path: str) -> str:
    r"""Return `C:\Work` as `/c/work`, which is how rules name it."""
    path = paths.comparable(path).lower()
    return f"/{path[0]}{path[2:]}" if path[1:2] == ":" else path


def _fits(globs: list[str], steps: list[str]) -> bool:
    """Match a path step by step. A pattern that names a folder takes in all that is below it."""
    if not globs:
        return True
    if globs[0] == "**":
        return any(_fits(globs[1:], steps[skipped:]) for skipped in range(len(steps)))
    if not steps:
        return False
    first_fits = steps[0] == globs[0] or fnmatchcase(steps[0], globs[0])
    return first_fits and _fits(globs[1:], steps[1:])
