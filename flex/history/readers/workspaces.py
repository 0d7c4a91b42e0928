"""How VS Code, and the editors that are made from it, name files and the folder of a window."""

from __future__ import annotations

import os
import re
from urllib.parse import quote, unquote

from flex.base.paths import absolute
from flex.history.readers.storage.documents import head_of
from flex.history.readers.values import decoded, text

_URI = re.compile(r"(file|vscode-remote)://([^/]*)(/[^#?]*)")
_FIRST_FOLDER = re.compile(r'"folders"\s*:\s*\[[^\]]{0,2000}?"path"\s*:\s*("[^"\n]*")')


def path_of(uri: object) -> str | None:
    """Return the path in a URI, given as text or in parts. A remote window's is the path on the remote machine."""
    if isinstance(uri, str):
        found = _URI.match(uri)
        scheme, server, path = map(unquote, found.groups()) if found else ("", "", "")
    else:
        scheme, server, path = (text(uri, part) for part in ("scheme", "authority", "path"))
    if scheme not in ("file", "vscode-remote") or not path:
        return None
    if scheme == "file" and server:
        return absolute(f"\\\\{server}{path}", None)
    return absolute("file://" + quote(path, safe="/:", errors="replace"), None)


def folder_of_storage(storage: str) -> str | None:
    """Return the folder of the window that keeps its state in `storage`, a folder of `workspaceStorage`."""
    window = decoded(head_of(os.path.join(storage, "workspace.json")))
    return path_of(text(window, "folder")) or first_folder_of(path_of(text(window, "workspace")))


def first_folder_of(workspace: str | None) -> str | None:
    """Return the first folder that a `.code-workspace` file lists, or else the one that it lies in."""
    if not workspace:
        return None
    beside = absolute("..", workspace)
    # The file may have comments. One that is no longer a plain file could keep us waiting.
    listed = _FIRST_FOLDER.search(head_of(workspace)) if os.path.isfile(workspace) else None
    return absolute(text(decoded(listed[1])), beside) if listed else beside
