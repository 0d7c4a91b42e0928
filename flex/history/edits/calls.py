"""What a tool call of any host changes, and what it fetches."""

from __future__ import annotations

import hashlib

from flex.cell.urls import normal_url
from flex.history.edits.changes import Change, patch_changes, tool_changes
from flex.history.edits.shell_effects import shell_effects
from flex.text.patches import PATCH
from flex.text.shell import commands, shell_line

MOST_URLS = 20


def call_changes(tool_name: str | None, arguments: object, cwd: str | None) -> list[Change]:
    """Return what the call does to files, as far as its input says."""
    line = shell_line(tool_name, arguments)
    if not line:
        return tool_changes(arguments, cwd)
    if PATCH in line:
        for command in commands(line, cwd):
            if command.program in ("apply_patch", "applypatch"):
                return patch_changes(command.heredoc or command.words[-1], command.cwd)
    return shell_effects(line, cwd)


def call_urls(arguments: object, line: str) -> list[str]:
    """Return the URLs that the call gives to curl or wget in its shell `line`, or else names in its arguments."""
    named: list[object] = []
    if "://" in line:
        for command in commands(line, None):
            if command.program in ("curl", "wget"):
                named += command.words
    elif isinstance(arguments, dict):
        named.append(arguments.get("url"))
        if isinstance(listed := arguments.get("urls"), list):
            named += listed
    urls = {normal_url(text) for text in named[: 10 * MOST_URLS] if isinstance(text, str)}
    return sorted(filter(None, urls))[:MOST_URLS]


def content_hash(content: bytes) -> str:
    """Return the name that git gives this blob, so that `git log --find-object` can look for it."""
    hasher = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    hasher.update(content)
    return hasher.hexdigest()
