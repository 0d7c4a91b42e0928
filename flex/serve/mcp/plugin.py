"""Whether the native plugin's server stands down, because `flex install` has given the host an entry of its own.

Codex lets an entry in its config replace a plugin's server of the same name. Claude Code runs both.
"""

from __future__ import annotations

import os

from flex.base import limits
from flex.base.home import Home
from flex.base.json_values import at
from flex.hosts import claude_code
from flex.serve.mcp.clients import host_of
from flex.serve.mcp.tool import SERVER_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def stands_down(client_name: str) -> bool:
    home, host = Home(), claude_code.HOST
    if host_of(home, client_name) != host.name:
        return False
    user_file = host.scopes["user"].servers[0].file
    state = _read(user_file.resolve(home, host.place.resolve(home)))
    folders = _with_parents(os.path.abspath(home.env.get("CLAUDE_PROJECT_DIR", os.curdir)))
    # Claude Code files what it knows of a project under the root of its repository.
    root = _repository_root(folders)
    project = at(state, "projects", root)
    choices = [project]
    for folder in {root, folders[0]}:
        choices.append(_read(os.path.join(folder, ".claude", "settings.local.json")))
    refused = any(_lists_flex(at(choice, "disabledMcpjsonServers")) for choice in choices)
    shared = [] if refused else [_read(os.path.join(folder, ".mcp.json")) for folder in folders]
    # Only the first of these entries starts.
    for scope in (project, *shared, state):
        if entry := at(scope, "mcpServers", SERVER_NAME):
            return _starts_flex(entry)
    return False


def _with_parents(folder: str) -> list[str]:
    folders = [folder]
    while os.path.dirname(folders[-1]) != folders[-1]:
        folders.append(os.path.dirname(folders[-1]))
    return folders


def _repository_root(folders: list[str]) -> str:
    """Return the first of the folders that is a repository, or else the first."""
    for folder in folders:
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
    return folders[0]


def _starts_flex(entry: object) -> bool:
    """Return False for another program's server of that name, and for an entry whose command is gone."""
    command, arguments = at(entry, "command"), at(entry, "args")
    if not (isinstance(command, str) and isinstance(arguments, list) and arguments[-1:] == ["serve"]):
        return False
    command = os.path.expandvars(command)
    # Joining leaves an absolute command as it is.
    return any(os.path.isfile(os.path.join(folder, command)) for folder in os.get_exec_path())


def _lists_flex(names: object) -> bool:
    return isinstance(names, list) and SERVER_NAME in names


def _read(path: str) -> Any:
    """Return None for a file that gives the host no entry either."""
    if not os.path.isfile(path):
        return None
    try:
        return limits.load_json(limits.read_whole(path))
    except (OSError, ValueError):
        return None
