"""flex's own integration: an ordinary bundle, whose server is told where it runs."""

import os
from dataclasses import replace
from pathlib import Path

from flex.base.home import Home
from flex.base.system import programs
from flex.hosts import HOSTS, Host
from flex.install.bundles.manifest import Bundle
from flex.install.planning.edits import File

NAME = "flex"
MEMORY_TOOL = "FLEX_MEMORY_TOOL"

# Several hosts filter the environment, and a server without these would look for its cells and model elsewhere.
_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")
PATH_VARIABLES = ("FLEX_HOME", *_CACHE_VARIABLES)


def load() -> Bundle:
    return Bundle.load(shipped("templates"))


def shipped(folder: str) -> Path:
    """Return one of flex's own folders. A wheel holds it inside the package; a checkout has it beside."""
    package = Path(__file__).resolve().parents[2]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def tailor(bundle: Bundle, host: Host, scope: str, home: Home, *, memory_tool: bool = False) -> Bundle:
    """Return flex's bundle for one host: its server is told the host's name, and where the data and the model are."""
    env = {} if _shares_its_file(host, scope) else {"FLEX_HOST": host.name}
    if scope == "user":
        env |= data_variable(home)
        env |= {name: home.expand(home.env[name]) for name in _CACHE_VARIABLES if home.env.get(name)}
    else:
        notes = (shipped("templates") / "notes.md").read_text(encoding="utf-8")
        bundle = replace(bundle, instructions=f"{bundle.instructions}\n{notes}")
    if memory_tool:
        env[MEMORY_TOOL] = "1"
    return replace(bundle, servers={NAME: replace(bundle.servers[NAME], env=env)})


def notes_folder(project: str, home: Home) -> list[File]:
    """Return the file that makes a project's notes folder, since git keeps no empty one. Undoing it takes no note."""
    if project == home.user or not os.path.lexists(os.path.join(project, ".git")):
        return []
    return [File(os.path.join(project, ".flex", "notes", ".gitkeep"), b"Notes kept with `flex remember` go here.\n")]


def data_variable(home: Home) -> dict[str, str]:
    return {"FLEX_HOME": home.data} if home.env.get("FLEX_HOME") else {}


def is_command(command: str) -> bool:
    """Return whether the name is one of flex's. It is only a first test: the lexer and getflex are `flex` too."""
    return programs.name_of(command).removesuffix(".exe") in ("flex", "flexcell")


def _shares_its_file(host: Host, scope: str) -> bool:
    """Return whether another host reads the same servers, so that the entry cannot name this one."""
    others = [other.scopes[scope] for other in HOSTS.values() if other is not host and scope in other.scopes]
    return any(servers in other.servers for servers in host.scopes[scope].servers for other in others)
