"""Where the agent behind a server works, and whether it is kept to that project."""

from __future__ import annotations

import os

from flex.base import limits
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.json_values import at
from flex.base.system import WINDOWS
from flex.query import grants
from flex.query.caller import Access
from flex.query.own_project import Place, is_project
from flex.serve.mcp.tool import SERVER_NAME

SHARED_FILE = ".mcp.json"
READ_SHARED_FILE = (None, "claude-code", "copilot", "vscode")
WITHOUT_PROJECTS = ("claude-desktop",)
"""It starts its servers in a folder of its own."""
EDITORS = ("antigravity", "cline", "cursor", "vscode", "windsurf", "zed")
"""They may start a server in the home folder or in `/` while a project is open."""


def is_flexs_entry(home: Home, host: str | None, launched_in: str | None) -> bool:
    """Tell whether flex wrote the entry that started this server, and so approved the tool in the user's place."""
    if home.env.get("FLEX_HOST") or home.env.get("FLEX_PLUGIN"):
        return True
    if host not in READ_SHARED_FILE or launched_in is None:
        return False
    # Several hosts read a project's .mcp.json, so flex's entry there names none of them.
    folder = launched_in
    while not _has_flexs_entry(os.path.join(folder, SHARED_FILE)):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True


def _has_flexs_entry(path: str) -> bool:
    try:
        config = limits.load_json(limits.read_whole(path))
    except OSError:
        return False
    except ValueError:
        # A host may make sense of more than we do, and a doubt must not open other projects.
        return True
    entry = at(config, "mcpServers", SERVER_NAME)
    return bool(at(entry, "command") == "flexcell" and at(entry, "args") == ["serve"])


def project_folders(home: Home, host: str | None, launched_in: str | None, roots: list[str] | None) -> list[str] | None:
    """Return the folders that the agent works in: None if it is in no project, [] if we cannot tell in which.

    `roots` is None if the client has them but did not give them.
    """
    if host in WITHOUT_PROJECTS:
        return None
    if host == "cursor" and not roots:
        roots = _cursors_folders(home) or roots
    named = [root for root in roots or () if is_project(home, root)]
    if launched_in is not None and is_project(home, launched_in):
        # A clone's own settings can add roots, so they do not widen the folder that the agent was started in.
        real_roots = [os.path.realpath(root) for root in named]
        if not named or os.path.realpath(launched_in) in real_roots:
            return [launched_in]
    if named:
        return named
    if roots is None or launched_in is None or (host in EDITORS and not roots):
        return []
    return None


def _cursors_folders(home: Home) -> list[str]:
    """Cursor joins its open folders with commas, which a folder's name may hold too."""
    folders: list[str] = []
    for part in home.env.get("WORKSPACE_FOLDER_PATHS", "").split(","):
        if os.path.isabs(part):
            folders.append(part)
        elif folders:
            folders[-1] += f",{part}"
    return [os.path.normpath(folder) for folder in folders]


def is_confined(home: Home, host: str | None, folders: list[str] | None) -> bool:
    if folders is None:
        return False
    try:
        if Access(home, host).projects is not None:
            return False
    except FlexError:
        # The query reports what is wrong with config.toml.
        return True
    return not grants.read(home).cover([Place(home, folder) for folder in folders], host)


def folders_of_roots(result: object) -> list[str] | None:
    """Return the folders in an answer to `roots/list`, or None if it is unreadable or all are on another machine."""
    roots = at(result, "roots")
    if not isinstance(roots, list):
        return None
    folders = [folder for root in roots if (folder := _folder_of(at(root, "uri")))]
    if roots and not folders:
        return None
    return folders


def _folder_of(uri: object) -> str | None:
    if not isinstance(uri, str):
        return None
    path = uri
    if uri.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        try:
            parts = urlsplit(uri)
        except ValueError:
            return None
        path = unquote(parts.path)
        if parts.netloc not in ("", "localhost"):
            path = f"//{parts.netloc}{path}"
        elif WINDOWS:
            path = path.removeprefix("/")
    if "\0" in path or not os.path.isabs(path):
        return None
    return os.path.normpath(path)
