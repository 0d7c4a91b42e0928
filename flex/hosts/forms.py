"""The words in which a host declares its form of commands, sub-agents, scoped rules and permission rules.

A shape is a file's front matter, or its TOML. Each "<slot>" is filled from the bundle, and left out when empty.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from flex.hosts.place import Place

    Shape = Mapping[str, object]

NAMED = {"name": "<name>", "description": "<description>"}
EVERY_ACTION = {"allow": "allow", "ask": "ask", "deny": "deny"}
GLOB_RULE = {"trigger": "glob", "description": "<description>", "globs": "<joined_paths>"}
SLASH_KEYS = {"argument-hint": "<argument_hint>", "disable-model-invocation": "<user_only>"}
# To Gemini CLI and Qwen Code, `!{...}` would run a command, and `@{...}` would read a file.
INERT_BRACES = {r"([!@])\{": r"\1 {"}
# There, a sub-agent with `${word}` in its prompt fails as it starts.
# These spellings mean the same in a shell and in JavaScript.
INERT_TEMPLATE = {r"\$\{([A-Z\d_]+)\}": r"${\1:-}", r"\$\{(\w+)\}": r"${ \1 }"}

# A part with one of these names would hide a host's own, or be hidden by it. One list gives it one name in every host.
BUILT_IN_COMMANDS = (
    *(
        "about",
        "agent",
        "agents",
        "auth",
        "bug",
        "chat",
        "clear",
        "commands",
        "compact",
        "compress",
        "config",
        "context",
    ),
    *("copy", "cost", "diff", "docs", "doctor", "editor", "exit", "export", "extensions", "feedback", "fork", "help"),
    *("hooks", "ide", "init", "login", "logout", "mcp", "memory", "model", "models", "new", "permissions", "plan"),
    *("plugin", "plugins", "quit", "redo", "rename", "restore", "resume", "review", "rewind", "sessions", "settings"),
    *("share", "skills", "stats", "status", "tasks", "theme", "tools", "undo", "usage", "vim"),
)
BUILT_IN_AGENTS = (
    *("build", "code-review", "compaction", "default", "explore", "explorer", "general", "general-purpose"),
    *("generalist", "plan", "summary", "task", "title", "worker"),
)


class Form:
    """A file for each part, in a folder that the host reads whole."""

    def __init__(
        self,
        folder: Place,
        shape: Shape,
        *,
        file: str = "{name}.md",
        inert: Mapping[str, str] | None = None,
        edition: Place | None = None,
    ) -> None:
        self.folder = folder
        self.shape = shape
        self.file = file
        self.inert = inert or {}
        """Patterns of text that the host would act on, each with a spelling that it takes for text."""
        self.edition = edition
        """The folder of the only edition of the host that reads these files."""


class Commands:
    def __init__(
        self,
        form: Form,
        *,
        arguments: str = "",
        first_argument: int | None = None,
        native: bool = False,
        beside: Mapping[str, str] | None = None,
    ) -> None:
        self.form = form
        self.arguments = arguments
        """What it replaces with the user's arguments, if anything."""
        self.first_argument = first_argument
        """The N of the `$N` that it replaces with the first of them, if it can."""
        self.native = native
        """It reads a prompt as a bundle spells it, shell lines included."""
        self.beside = beside or {}
        """Files in a skill's folder that keep the model from starting it."""


def as_skills(folder: Place, *, beside: Mapping[str, str] | None = None, edition: Place | None = None) -> Commands:
    """Declare that commands become skills. `folder` must be the host's own, or hosts with commands would show both."""
    return Commands(Form(folder, NAMED | SLASH_KEYS, file="{name}/SKILL.md", edition=edition), beside=beside)


class Agents:
    def __init__(
        self,
        form: Form,
        *,
        tools: Mapping[str, str] | None = None,
        server_tool: str = "",
        limited: Shape | None = None,
        read_only: Shape | None = None,
        native: bool = False,
    ) -> None:
        self.form = form
        self.tools = tools or {}
        """Its names, joined by spaces, for each of Claude Code's tools. Empty if a sub-agent always has all."""
        self.server_tool = server_tool
        """Its name for a server's tool."""
        self.limited = limited or {}
        """More keys for one that has a list of tools."""
        self.read_only = read_only or {}
        """The keys that keep one from changing anything, on a host without a list of tools."""
        self.native = native
        """It takes tools and models as a bundle spells them."""


class Permissions:
    """Where a host keeps permission rules. `way` is `lists`, `map`, `policy` or `prefixes`."""

    def __init__(
        self,
        way: str,
        file: Place,
        syntax: str = "",
        at: tuple[str, ...] = (),
        *,
        actions: Mapping[str, str],
        tools: Mapping[str, str] | None = None,
        prefix: str = "{}",
        paths: bool = False,
        server_tool: str = "",
    ) -> None:
        self.way = way
        self.file = file
        self.syntax = syntax
        self.at = at
        self.actions = actions
        """Its word for each action that it takes in the same sense."""
        self.tools = tools
        """As for `Agents`. None if it takes rules as a bundle spells them."""
        self.prefix = prefix
        """Its pattern for the commands that start with some words."""
        self.paths = paths
        """It takes a glob for the files that are read or edited."""
        self.server_tool = server_tool
