"""A bundle's commands, sub-agents, scoped rules and permission rules. Tools and models have Claude Code's names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
ACTIONS = ("allow", "ask", "deny")

_GAP = r"(?:\$\w+(?:\[\d+\])?)*"
"""Hosts fill in arguments before they look for shell lines, and an argument may be empty."""
BLOCK_START = rf"`{_GAP}`{_GAP}`{_GAP}(?=!)"
LINE_START = rf"!(?={_GAP}`)"
SHELL_BLOCK = re.compile(rf"{BLOCK_START}!(.*?)(?:```|\Z)", re.DOTALL)
SHELL_LINE = re.compile(rf"(?<!\S){_GAP}!{_GAP}`([^`]+)`")
"""Claude Code's two ways to put a command's output into a prompt."""
_SHELL_IN_A_WORD = re.compile(rf"!{_GAP}`([^`]+)`")
"""OpenCode needs no space before the `!`."""

ROOT_VARIABLE = re.compile(r"\$\{(?:CLAUDE_)?PLUGIN_ROOT(?::?-[^{}]*)?\}|\$CLAUDE_PLUGIN_ROOT\b|\{bundle_dir\}")
DATA_VARIABLE = re.compile(r"\$\{(?:CLAUDE_)?PLUGIN_DATA(?::?-[^{}]*)?\}|\$CLAUDE_PLUGIN_DATA\b")

_TOOL_RULE = re.compile(r"([\w*.:-]+)(?:\((.*)\))?", re.DOTALL)
_NO_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True)
class Command:
    """A slash command. In its `prompt`, `$ARGUMENTS` stands for what the user types after its name."""

    prompt: str
    description: str = ""
    argument_hint: str = ""
    model: str = ""
    allowed_tools: Sequence[str] = ()
    """Permission rules that hold while it runs, such as `Bash(git diff:*)`."""
    user_only: bool = False
    """The model may not start it."""
    runs_shell: bool = False
    """Whether !`LINE` in the prompt stands for that line's output. Otherwise it is text, in every host."""


@dataclass(frozen=True, kw_only=True)
class Agent:
    """A sub-agent. The model picks it by its `description`."""

    prompt: str
    description: str = ""
    tools: Sequence[str] | None = None
    """The only tools that it may use, such as `Read` and `Grep`. None is for all."""
    denied_tools: Sequence[str] = ()
    read_only: bool = False
    """It may change nothing, whatever its tools."""
    model: str = ""


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Instructions for work on the files that match `paths`, which are globs from the project's root."""

    text: str
    paths: Sequence[str]
    description: str = ""


@dataclass(frozen=True)
class Permission:
    """`allow`, `ask` or `deny`, for a rule such as `Bash(git push:*)`, `Read(.env)` or `WebFetch`."""

    action: str
    rule: str


@dataclass(frozen=True)
class LeftOut:
    """What a bundle's source has, and flex can carry to no host."""

    part: str
    name: str
    reason: str
    remedy: str = ""


def shell_lines(command: Command) -> list[str]:
    """Return what the command runs before the model sees it."""
    return _lines_in(command.prompt, SHELL_LINE, SHELL_BLOCK) if command.runs_shell else []


def shell_lines_of_skill(text: str) -> list[str]:
    """Return the shell lines that a skill may run.

    A skill is copied as it is, so it runs whatever any host takes for a shell line.
    """
    return _lines_in(text, SHELL_LINE, _SHELL_IN_A_WORD, SHELL_BLOCK)


def _lines_in(text: str, *patterns: re.Pattern[str]) -> list[str]:
    """Return what the patterns find, once each.

    Each pattern reads the whole text, as in the hosts, so that no match hides another.
    """
    lines = [line.strip() for pattern in patterns for line in pattern.findall(text)]
    return list(dict.fromkeys(filter(None, lines)))


def split_rule(rule: str) -> tuple[str, str]:
    """Return the tool of a rule such as `Bash(git push:*)`, and what is in its brackets."""
    found = _TOOL_RULE.fullmatch(rule.strip())
    return (found[1], found[2] or "") if found else ("", "")


def text_fault(part: object) -> str:
    """Return why some text in the part can be given to no host, or "". JSON can spell what no file or program takes."""
    if isinstance(part, str):
        found = _NO_TEXT.search(part)
        if not found:
            return ""
        return "holds a NUL character" if found[0] == "\0" else "holds text that is not valid UTF-8"
    if is_dataclass(part):
        part = vars(part)
    if isinstance(part, Mapping):
        part = [*part, *part.values()]
    inner = part if isinstance(part, list | tuple) else ()
    return next(filter(None, map(text_fault, inner)), "")


def faults(
    commands: Mapping[str, Command],
    agents: Mapping[str, Agent],
    rules: Mapping[str, Rule],
    permissions: Sequence[Permission],
) -> Iterator[str]:
    for name, command in commands.items():
        if isinstance(command.allowed_tools, str):
            yield f"in the command '{name}', allowed_tools must be a list"
    for name, agent in agents.items():
        if isinstance(agent.tools, str) or isinstance(agent.denied_tools, str):
            yield f"in the agent '{name}', tools and denied_tools must be lists"
        elif not all(split_rule(tool)[0] for tool in agent.denied_tools):
            yield f"in the agent '{name}', each of denied_tools must be one tool"
    for name, rule in rules.items():
        if isinstance(rule.paths, str) or not rule.paths or not all(rule.paths):
            yield f"the rule '{name}' needs a list of paths; text for every file belongs in the instructions"
    for permission in permissions:
        if permission.action not in ACTIONS:
            yield f"a permission can {', '.join(ACTIONS)}, but not '{permission.action}'"
        if not split_rule(permission.rule)[0]:
            yield f"the permission {permission.rule!r} must be a tool, or a tool and a pattern as in Bash(git push:*)"
