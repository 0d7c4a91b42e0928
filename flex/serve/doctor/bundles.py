"""Checks other bundles than flex's own: their copies, and what their servers need. It starts a server only if asked."""

import os
import re
from collections.abc import Iterator

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.install.bundles import pinned
from flex.install.bundles.manifest import Bundle, Server
from flex.install.fetched import installed
from flex.install.fetched.installed import Installed
from flex.install.fetched.review import harmless
from flex.install.status import Finding
from flex.install.storage import copies
from flex.serve.doctor.probe import Failed, list_tools

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::?-([^}]*))?\}")


def findings(home: Home, hosts: list[str], sound: list[str], *, start: bool) -> Iterator[Finding]:
    """Yield what is wrong, and add a sentence to `sound` for each bundle and server that is not."""
    for one in installed.everywhere(home):
        if not set(one.hosts) & set(hosts) or not one.folder:
            continue
        is_copy = copies.is_copy(home, one.folder)
        try:
            bundle = pinned.load(home, one.folder) if is_copy else Bundle.load(one.folder)
        except FlexError as error:
            yield Finding("", error.message, _fetch_again(one) if is_copy else error.hint, problem=is_copy)
            continue
        if is_copy:
            sound.append(f"the bundle {one.name}: its files are those that you agreed to")
        for name, server in bundle.servers.items() if "mcp" in one.parts else ():
            yield from _check_server(home, one, name, server, sound, start=start)


def _fetch_again(one: Installed) -> str:
    if one.project:
        return programs.line_in_folder(one.project, "flex install --locked")
    if one.fetched:
        return f"flex bundles update {one.name}"
    return "flex install --bundle SOURCE"


def _check_server(
    home: Home, one: Installed, name: str, server: Server, sound: list[str], *, start: bool
) -> Iterator[Finding]:
    what, unset = f"the server '{name}' of the bundle {one.name}", set()

    def variable(found: re.Match[str]) -> str:
        if found[1] not in home.env and found[2] is None:
            unset.add(found[1])
        return home.env.get(found[1], found[2] or "")

    def filled(text: str) -> str:
        data = pinned.data_folder(home, one.name)
        return pinned.with_folders(_VARIABLE.sub(variable, pinned.marked(text)), one.folder, data)

    program, *arguments = map(filled, (server.command, *server.args))
    env = home.env | {key: filled(value) for key, value in server.env.items()}
    for text in (server.url, *server.headers.values()):
        filled(text)
    if unset:
        reason = f"{what} reads {', '.join(sorted(unset))}, which this shell does not have"
        yield Finding("", reason, "set that where your agent starts", problem=False)
    if server.url:
        return
    cwd = one.project or home.user
    command = programs.find(os.path.join(cwd, program) if os.path.dirname(program) else program, path=env.get("PATH"))
    if command is None:
        # The host may have another PATH than this shell. A whole path that is gone is a drift, and so a problem.
        reason = f"{what} starts {harmless(server.command)}, which was not found"
        yield Finding("", reason, "install that program", problem=start)
    elif start:
        try:
            tools = list_tools([command, *arguments], env, cwd)
            sound.append(f"{what} starts, and offers {harmless(', '.join(tools)) or 'no tool'}")
        except Failed as failure:
            yield Finding("", f"{what} {harmless(str(failure))}", "tell its author, or uninstall the bundle")
