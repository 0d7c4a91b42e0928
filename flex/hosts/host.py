"""The words in which a host is declared.

Queries and hooks read these declarations, so they are plain classes: dataclasses and pathlib are slow to import.
"""

from __future__ import annotations

import os

from flex.hosts.place import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from flex.base.home import Home
    from flex.hosts.dialect import Dialect, HookFile, HookScripts, Plugin
    from flex.hosts.forms import Agents, Commands, Form, Permissions

    Shape = Mapping[str, object]

# A shape is a server's entry as the host spells it. Each "<slot>" is filled from the bundle, and left out when empty.
STDIO = {"command": "<command>", "args": "<args>", "env": "<env>"}
TYPED_STDIO = {"type": "stdio", **STDIO}
HTTP = {"url": "<url>", "headers": "<headers>"}
TYPED_HTTP = {"type": "http", **HTTP}

# One copy here serves every host that reads it; a second copy in a host's own folder would be listed twice.
SHARED_SKILLS = Place("~/.agents/skills")
PROJECT_SKILLS = Place(".agents/skills")


class Servers:
    """A config file, and the map in it that holds MCP servers."""

    def __init__(
        self,
        file: Place,
        syntax: str,
        at: tuple[str, ...],
        *,
        stdio: Shape = STDIO,
        http: Shape | None = HTTP,
        newer_at: tuple[str, ...] = (),
        merged: bool = False,
        profiles: Place | None = None,
        edition: Place | None = None,
        default: bool = True,
        instructions: Block | None = None,
        locked: bool = False,
        trust: Shape | None = None,
        read_plainly: bool = False,
        expands: str = "",
    ) -> None:
        self.file = file
        self.syntax = syntax
        self.at = at
        self.stdio = stdio
        self.http = http
        self.newer_at = newer_at
        """A second spelling of the map, used in files that already have it."""
        self.merged = merged
        """The host reads every candidate of `file` that exists, so a name in any of them is taken."""
        self.profiles = profiles
        """More files of the same kind, each of which gets the entry too."""
        self.edition = edition
        """The folder of the edition of the host that reads this file. Only editions that are present are written."""
        self.default = default
        """Written when no edition is present."""
        self.instructions = instructions
        """Where the instructions go, in place of the scope's, when this edition is written."""
        self.locked = locked
        """The host makes the folder `FILE.lock` while it rewrites the file."""
        self.trust = trust or {}
        """The keys that approve all of a server's tools, on a host that cannot approve just one."""
        self.read_plainly = read_plainly
        """The host's command line reads this file too, but expands no variable in it and takes no approvals."""
        self.expands = expands
        """Its limit on variables: `no defaults`; only the `values` of env and headers; or none but `by shell`."""


class Approval:
    """A list of the tools that the host may call without asking."""

    def __init__(self, file: Place, syntax: str, at: tuple[str, ...], rule: str) -> None:
        self.file = file
        self.syntax = syntax
        self.at = at
        self.rule = rule


class Block:
    """Instructions as a marked block in a Markdown file that the user writes too."""

    def __init__(
        self,
        file: Place,
        *,
        hides: Place | None = None,
        hidden_by: Place | None = None,
        imported_by: Place | None = None,
        instead: Rule | None = None,
    ) -> None:
        self.file = file
        self.hides = hides
        """Files that the host reads only while `file` does not exist."""
        self.hidden_by = hidden_by
        """Files that make the host ignore `file`."""
        self.imported_by = imported_by
        """The one of those that gets a block which imports `file`."""
        self.instead = instead
        """Where the instructions go while `file` is hidden by one that is not ours to edit."""


class Rule:
    """Instructions as a file of their own, named after the bundle, in a folder that the host reads whole."""

    def __init__(self, folder: Place, *, suffix: str = ".md", header: str = "") -> None:
        self.folder = folder
        self.suffix = suffix
        self.header = header


AGENTS_MD = Block(Place("AGENTS.md"))


class Scope:
    """What a host reads for a user, relative to its folder, or for a project, relative to that."""

    def __init__(
        self,
        *servers: Servers,
        skills: Place | None = None,
        instructions: Block | Rule | None = None,
        approval: Approval | None = None,
        hooks: HookFile | HookScripts | Plugin | None = None,
        commands: Commands | None = None,
        agents: Agents | None = None,
        rules: Form | None = None,
        permissions: Permissions | None = None,
        note: str = "",
    ) -> None:
        self.servers = servers
        self.skills = skills
        self.instructions = instructions
        self.approval = approval
        self.hooks = hooks
        self.commands = commands
        self.agents = agents
        self.rules = rules
        self.permissions = permissions
        self.note = note
        """What the user must know before the host will start a server."""

    def editions(self, home: Home, base: str) -> list[Servers]:
        """Return the configs to write: those of the editions that are present, or else the usual ones."""
        present = [one for one in self.servers if not one.edition or os.path.isdir(one.edition.resolve(home, base))]
        return present or [one for one in self.servers if one.default]


class Host:
    """An agent host: where it keeps its files, what it reads there, and how its hooks speak."""

    def __init__(
        self,
        name: str,
        title: str,
        *,
        folder: Place,
        user: Scope,
        project: Scope | None = None,
        dialect: Dialect | None = None,
        hooks_of: str = "",
        aliases: tuple[str, ...] = (),
        programs: tuple[str, ...] = (),
        resume: tuple[str, ...] = (),
        resume_elsewhere: tuple[str, ...] = (),
        start: tuple[str, ...] = (),
        start_in_thread: tuple[str, ...] = (),
        foreign_names: tuple[str, ...] = (),
        variable: str = "",
        dollar: tuple[str, str] = ("$", "$"),
        environment: str = "bare",
        calls: str = "",
        plugin_server: str = "{server}",
        named_only: bool = False,
        verified: bool = False,
    ) -> None:
        self.name = name
        self.title = title
        self.place = folder
        self.scopes = {"user": user} | ({"project": project} if project else {})
        self.dialect = dialect
        self.hooks_of = hooks_of
        """The host whose hook entries this one runs, having none of its own."""
        self.aliases = aliases
        self.programs = programs
        """Commands whose presence on PATH shows that the host is installed."""
        self.resume = resume
        """The program and arguments that carry on the session `{id}`, in its folder."""
        self.resume_elsewhere = resume_elsewhere
        """The same for any other folder, if the host finds the session from there."""
        self.start = start
        """Those that open a new session with `{prompt}` as its first, and then wait for the user.

        If the host can, they attach `{file}`, which is alone in `{folder}`; or by `-` its text on standard input.
        """
        self.start_in_thread = start_in_thread
        """Those that send `{prompt}` to the session `{id}`, which flex has made through Codex's app server."""
        self.foreign_names = foreign_names
        """How the names start that another product keeps in this host's folder."""
        self.variable = variable
        """How an entry refers to the environment variable NAME; empty if it cannot."""
        self.dollar = dollar
        """How an entry spells a `$` that starts no variable: in its command and arguments, and in its `env`."""
        self.environment = environment
        """What a server gets: the shell's `whole` environment, a `filtered` one, or a desktop's `bare` one."""
        self.calls = calls
        """A glob for the names that its history gives a server's calls."""
        self.plugin_server = plugin_server
        """Its name for a server that a plugin brings."""
        self.named_only = named_only
        """Other people may be chatting with this host, so `all` leaves it out."""
        self.verified = verified
        """Tested against the real host, as opposed to taken from its documentation."""

    def folder(self, home: Home) -> Path:
        """Return the host's own folder, wherever its variables put it."""
        from pathlib import Path

        return Path(self.place.resolve(home))

    def resume_command(self, session_id: str, *, elsewhere: bool = False) -> list[str] | None:
        """Return the command that carries a session on, or None if there is none.

        A transcript names its own id, so one that a program could read as a flag, or a shell as code, gets none.
        """
        is_plain = session_id[:1].isalnum() and all(char.isalnum() or char in "_.:-" for char in session_id)
        words = self.resume_elsewhere if elsewhere else self.resume
        if not (words and is_plain):
            return None
        return [word.replace("{id}", session_id) for word in words]

    def variables(self) -> list[str]:
        """Return the environment variables that move this host's files."""
        user = self.scopes["user"]
        places = [self.place, *(servers.file for servers in user.servers)]
        if user.skills:
            places.append(user.skills)
        if isinstance(user.instructions, Block):
            places.append(user.instructions.file)
        return list(dict.fromkeys(name for place in places for name in place.variables()))

    def detected(self, home: Home) -> bool:
        """Return whether the host is installed, going by its configs, its folder and its programs."""
        from flex.base.system import programs

        folder = self.place.resolve(home)
        for servers in self.scopes["user"].servers:
            if os.path.exists((servers.edition or servers.file).resolve(home, folder)):
                return True
        try:
            names = os.listdir(folder)
        except OSError:
            pass
        else:
            if not names or not all(name.startswith(self.foreign_names) for name in names):
                return True
        return any(programs.find(program, path=home.env.get("PATH", "")) for program in self.programs)
