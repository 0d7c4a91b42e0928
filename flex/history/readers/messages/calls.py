"""What every host's tool calls need: a subject for the label, their files, and ids that are safe to rely on."""

from __future__ import annotations

import hashlib
import re
from typing import Any, TypeVar

from flex.base.paths import absolute
from flex.history.readers.records import FileEvent, Operation
from flex.hosts.tools import action_of
from flex.text.patches import PATCH, patched_files

Value = TypeVar("Value")

# Vendors' ids are long and random. Local models and proxies count (`call_0`, `functions.Bash:3`) and start over.
_RANDOM_ID = re.compile(r"[\w-]{20,200}", re.ASCII)
_SUBJECTS = (
    *("command", "cmd", "file_path", "notebook_path", "pattern", "query", "url", "path", "skill", "subject"),
    *("description", "task_name", "title", "prompt", "message", "plan", "explanation"),
)
_FILE_OPERATIONS: dict[str, Operation] = {"read": "read", "write": "write", "edit": "edit", "delete": "delete"}
_APPLY = re.compile(r"""(?:^|[\n;&|(])[ \t]*apply_?patch\b""")
_CHANGE_FOLDER = re.compile(r"""\s*cd[ \t]+(?:"([^"]+)"|'([^']+)'|([^\s;&]+))[ \t]*(?:&&|;|\n)""")
DIGEST_STEP = 1 << 20


def operation_of(tool: str) -> Operation | None:
    """Return what the tool does to the file that it is given, if it is a file tool."""
    return _FILE_OPERATIONS.get(action_of(tool))


def is_unique_id(call_id: str) -> bool:
    return _RANDOM_ID.fullmatch(call_id) is not None


def subject(arguments: object) -> str:
    """Return the argument that best says what a call was about."""
    if isinstance(arguments, dict):
        for name in _SUBJECTS:
            if (value := arguments.get(name)) and isinstance(value, str):
                return value
    return ""


def string(arguments: object, name: str) -> str | None:
    value = arguments.get(name) if isinstance(arguments, dict) else None
    return value if value and isinstance(value, str) else None


def patch_files(patch: str, cwd: str | None) -> list[FileEvent]:
    return [FileEvent(path, operation) for path, operation in patched_files(patch, cwd)]


def shell_patch_files(command: str, cwd: str | None) -> list[FileEvent]:
    """Return the files of a shell line that hands a patch to `apply_patch`, as models without that tool do."""
    start = command.find(PATCH)
    if start < 0 or not _APPLY.search(command, 0, start):
        return []
    if moved := _CHANGE_FOLDER.match(command):
        cwd = absolute(moved[1] or moved[2] or moved[3], cwd)
    return patch_files(command, cwd)


def digest(text: str) -> str:
    """Return a short digest that stands for text in a key or a cursor."""
    hasher = hashlib.blake2b(digest_size=8)
    for start in range(0, len(text), DIGEST_STEP):
        hasher.update(text[start : start + DIGEST_STEP].encode(errors="replace"))
    return hasher.hexdigest()


def remember(recent: dict[Any, Value], name: object, value: Value, limit: int) -> None:
    """Add to a table that forgets its oldest entry, so that a cursor does not grow with its file."""
    recent.pop(name, None)
    recent[name] = value
    if len(recent) > limit:
        del recent[next(iter(recent))]
