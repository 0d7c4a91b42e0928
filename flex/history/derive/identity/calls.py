"""Reads a tool call of any host: is it a shell command, what does it change, and what does it fetch?"""

from __future__ import annotations

import hashlib

from flex.cell.urls import normal_url
from flex.history.derive.identity.changes import Change, patch_changes, tool_changes
from flex.history.derive.identity.effects import shell_effects
from flex.text.patches import PATCH
from flex.text.shell import commands, shell_line

MOST_URLS = 20


def call_changes(tool_name: str | None, arguments: object, cwd: str | None) -> list[Change]:
    line = shell_line(tool_name, arguments)
    if not line:
        return tool_changes(arguments, cwd)
    if PATCH in line:
        for command in commands(line, cwd):
            if command.program in ("apply_patch", "applypatch"):
                return patch_changes(command.heredoc or command.words[-1], command.cwd)
    return shell_effects(line, cwd)


def call_urls(arguments: object, line: str) -> list[str]:
    named: list[object] = []
    if "://" in line:
        named += [word for each in commands(line, None) if each.program in ("curl", "wget") for word in each.words]
    elif isinstance(arguments, dict):
        listed = arguments.get("urls")
        named += [arguments.get("url"), *(listed if isinstance(listed, list) else ())]
    return sorted({url for text in named[: 10 * MOST_URLS] if isinstance(text, str) and (url := normal_url(text))})[
        :MOST_URLS
    ]


def content_hash(content: bytes) -> str:
    """As git names a blob, so that `git log --find-object` can look for it."""
    hasher = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    hasher.update(content)
    return hasher.hexdigest()
