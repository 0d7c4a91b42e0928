"""Describe a tool call from its name and arguments, for every host but Claude Code and Codex."""

from __future__ import annotations

from flex.base.paths import absolute
from flex.history.readers.messages.calls import operation_of, patch_files, shell_patch_files, subject
from flex.history.readers.records import FileEvent, Message
from flex.history.readers.values import field, text
from flex.hosts.own_calls import is_own_command, is_own_script, is_own_tool
from flex.hosts.tools import is_shell, plain_name
from flex.text.patches import PATCH

_EDITORS = ("texteditor", "strreplaceeditor")
"""These name the operation in their `command`."""
_PATHS = ("file_path", "filePath", "path", "absolute_path", "target_file", "target_notebook")
_OTHER_SUBJECTS = (
    "search_term",
    "glob_pattern",
    "globPattern",
    "question",
    "dir_path",
    "code",
    "goal",
    "task",
    "intent",
    "name",
    "id",
)


def describe(message: Message, name: str, arguments: object) -> None:
    """Fill in a call's tool, input, subject and files."""
    message.tool_name = name or None
    message.tool_input = {"input": arguments} if isinstance(arguments, str) else arguments
    name, arguments = _behind_bridge(name, message.tool_input)
    command = text(arguments, "command") if is_shell(name) else ""
    message.own = is_own_tool(name) or is_own_command(command) or is_own_script(text(arguments, "code"))
    if command:
        message.files = shell_patch_files(command, message.cwd)
    else:
        message.files = _files(name, arguments, message.cwd)
    if message.files and not command:
        message.text = message.target_file = message.files[0].path
    else:
        message.text = subject(arguments) or _first(arguments, _OTHER_SUBJECTS)


def _behind_bridge(name: str, arguments: object) -> tuple[str, object]:
    """Return the real tool and its arguments. Hosts with many tools offer one that calls the others."""
    if name == "tool_call":
        inner = _first(arguments, ("id", "name")).rpartition(":")[2]
    elif name == "use_tool":
        return text(arguments, "tool_name"), field(arguments, "tool_input")
    elif name == "CallMcpTool":
        inner = f"{text(arguments, 'server').removeprefix('user-')}__{text(arguments, 'toolName')}"
    else:
        return name, arguments
    return inner, field(arguments, "args") or field(arguments, "arguments") or arguments


def _files(name: str, arguments: object, cwd: str | None) -> list[FileEvent]:
    plain = plain_name(name)
    if plain in ("applypatch", "patch"):
        patch = _first(arguments, ("patchText", "patch", "input"))
        if PATCH in patch:
            return patch_files(patch, cwd)
    operation = operation_of(text(arguments, "command") if plain in _EDITORS else name)
    path = _first(arguments, _PATHS)
    return [FileEvent(absolute(path, cwd), operation)] if operation and path else []


def _first(arguments: object, names: tuple[str, ...]) -> str:
    return next(filter(None, (text(arguments, name) for name in names)), "")
