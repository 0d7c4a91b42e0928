"""Reads an MCP server as Claude Code and Codex declare one in JSON."""

import re
from dataclasses import replace

import msgspec

from flex.install.bundles.manifest import Server
from flex.install.bundles.parts import DATA_VARIABLE, ROOT_VARIABLE
from flex.install.bundles.plugins.draft import Unfit, check_text

BY_HAND = "add it to each host yourself"
ROOT = "${PLUGIN_ROOT}"
DATA = "${PLUGIN_DATA}"
OWN_FOLDERS = {"CLAUDE_PLUGIN_ROOT": ROOT, "CLAUDE_PLUGIN_DATA": DATA}

_HTTP = ("http", "streamable-http", "streamable_http")


class _Declared(msgspec.Struct):
    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    # Codex's spellings.
    env_vars: list[str] = []
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""


def read(value: object) -> Server:
    """Return the server, or raise `Unfit`."""
    check_text(value)
    try:
        declared = msgspec.convert(value, _Declared)
    except msgspec.ValidationError as error:
        raise Unfit(str(error)) from error
    if declared.type not in ("", "stdio", *_HTTP):
        raise unknown_transport(declared.type)
    if declared.command and declared.type not in _HTTP:
        return _local(declared)
    if not declared.url.startswith(("http://", "https://", "${")):
        raise Unfit("it has neither a command nor an HTTP url")
    headers = declared.http_headers | declared.headers
    headers |= {header: f"${{{name}}}" for header, name in declared.env_http_headers.items()}
    if declared.bearer_token_env_var:
        headers["Authorization"] = f"Bearer ${{{declared.bearer_token_env_var}}}"
    return Server(url=declared.url, headers=headers)


def unknown_transport(name: str) -> Unfit:
    return Unfit(f"it uses the transport {name!r}, and flex installs stdio and streamable HTTP", BY_HAND)


def started_in(folder: str, server: Server) -> Server:
    """Have a shell start the server in that folder, since few hosts take one."""
    script = 'cd "$1" && shift && exec "$@"'
    return replace(server, command="sh", args=["-c", script, "sh", folder, server.command, *server.args])


def _local(declared: _Declared) -> Server:
    env = {name: f"${{{name}}}" for name in declared.env_vars} | declared.env
    # Hosts start a server in the project, and only Claude Code's plugins have a variable for that.
    args = [argument.replace("${CLAUDE_PROJECT_DIR}", ".") for argument in declared.args]
    command = declared.command
    if command.startswith(("./", "../")) and not declared.cwd:
        # In the project, that path would be somebody else's program.
        command = f"{ROOT}/{command.removeprefix('./')}"
    words = " ".join([command, declared.cwd, *args, *env.values()])
    if ROOT_VARIABLE.search(words) or DATA_VARIABLE.search(words):
        # Code that came with the plugin may read these.
        env = OWN_FOLDERS | env
    server = Server(command=command, args=args, env=env)
    if not declared.cwd:
        return server
    is_relative = not re.match(r"[$/]|[A-Za-z]:", declared.cwd)
    return started_in(f"{ROOT}/{declared.cwd}" if is_relative else declared.cwd, server)
