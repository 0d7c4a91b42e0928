"""What a call is about. Hosts borrow tool names from each other, so one table serves all but Claude Code and Codex."""

from __future__ import annotations

from flex.base.paths import absolute
from flex.history.readers.calls import subject
from flex.history.readers.patches import BEGIN, patch_files, shell_patch_files
from flex.history.readers.records import FileEvent, Message, Operation
from flex.history.readers.values import field, text
from flex.hosts.own_calls import is_own_command, is_own_script, is_own_tool

_NAMES: dict[Operation, tuple[str, ...]] = {
    "read": ("read", "readfile", "readimage", "view"),
    "write": ("write", "writefile", "create"),
    "edit": ("edit", "editfile", "editnotebook", "multiedit", "replace", "strreplace", "insert", "undoedit", "patch"),
    "delete": ("delete", "deletefile"),
}
_OPERATIONS = {name: operation for operation, names in _NAMES.items() for name in names}
_EDITORS = ("texteditor", "strreplaceeditor")
"""These name the operation in their `command`."""
_SHELLS = ("bash", "shell", "powershell", "runshellcommand", "runterminalcmd", "exec", "terminal")
_PATHS = ("file_path", "filePath", "path", "absolute_path", "target_file", "target_notebook")
_OTHER_SUBJECTS = ("search_term", "glob_pattern", "dir_path", "code", "goal", "task", "intent", "name", "id")


def describe(message: Message, name: str, arguments: object) -> None:
    """Fill in a call's tool, input, subject and files."""
    message.tool_name = name or None
    message.tool_input = {"input": arguments} if isinstance(arguments, str) else arguments
    name, arguments = _behind_bridge(name, message.tool_input)
    plain = _plain(name)
    command = text(arguments, "command") if plain in _SHELLS else ""
    message.own = is_own_tool(name) or is_own_command(command) or is_own_script(text(arguments, "code"))
    message.files = shell_patch_files(command, message.cwd) if command else _files(plain, arguments, message.cwd)
    if message.files and not command:
        message.text = message.target_file = message.files[0].path
    else:
        message.text = subject(arguments) or _first(arguments, _OTHER_SUBJECTS)


def operation_of(name: str) -> Operation | None:
    return _OPERATIONS.get(_plain(name))


def is_shell(name: str) -> bool:
    return _plain(name) in _SHELLS


def _plain(name: str) -> str:
    return name.removeprefix("developer__").replace("_", "").lower()


def _behind_bridge(name: str, arguments: object) -> tuple[str, object]:
    """Hosts with many tools offer one that calls the others."""
    if name == "tool_call":
        inner = _first(arguments, ("id", "name")).rpartition(":")[2]
    elif name == "CallMcpTool":
        inner = f"{text(arguments, 'server').removeprefix('user-')}__{text(arguments, 'toolName')}"
    else:
        return name, arguments
    return inner, field(arguments, "args") or field(arguments, "arguments") or arguments


def _files(plain: str, arguments: object, cwd: str | None) -> list[FileEvent]:
    if plain in ("applypatch", "patch") and BEGIN in (patch := _first(arguments, ("patchText", "patch", "input"))):
        return patch_files(patch, cwd)
    operation = operation_of(text(arguments, "command")) if plain in _EDITORS else _OPERATIONS.get(plain)
    path = _first(arguments, _PATHS)
    return [FileEvent(absolute(path, cwd), operation)] if operation and path else []


def _first(arguments: object, names: tuple[str, ...]) -> str:
    return next(filter(None, (text(arguments, name) for name in names)), "")
