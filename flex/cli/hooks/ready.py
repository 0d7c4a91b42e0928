"""The ready hooks' part of `flex hook`: what `add --builtin` stores, and how `list` shows them."""

import os
import shlex
from dataclasses import replace
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from flex import ready
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.system import programs
from flex.base.user_hooks import READY
from flex.cli.output import note
from flex.install.bundles.manifest import Hook
from flex.install.bundles.stored_hooks import stored_hook
from flex.ready.format import usual_files
from flex.ready.user_command import EVERYWHERE, repository_of

_PANEL = "Ready hooks"
_SUMMARIES = "; ".join(f"{name} {one.summary}" for name, one in ready.HOOKS.items())
_EXAMPLES = {"check": "npm test", "format": "ruff format"}
"""The hooks that run a command in a project."""

Builtin = Annotated[str, typer.Option("--builtin", metavar="NAME", help=f"{_SUMMARIES}.", rich_help_panel=_PANEL)]
Project = Annotated[
    str,
    typer.Option(
        "--project", metavar="DIR", help="Where check or format runs; by default, here.", rich_help_panel=_PANEL
    ),
]
Everywhere = Annotated[
    bool, typer.Option("--everywhere", help="Run them in every project, clones too.", rich_help_panel=_PANEL)
]
Files = Annotated[
    str, typer.Option("--files", metavar="PATTERNS", help="What format is for: '*.py,*.pyi'.", rich_help_panel=_PANEL)
]


class AddCommand(TyperCommand):
    """Names a ready hook after itself, unless the user gave a name. The command's first word would be taken for one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        given, _, _ = self.make_parser(ctx).parse_args(args[:end])
        if isinstance(given.get("builtin"), str) and not isinstance(given.get("name"), str):
            args = [given["builtin"], *args]
        return super().parse_args(ctx, args)


def completed(home: Home, builtin: str, typed: Hook, project: str, files: str) -> Hook:
    """Return the ready hook, with what the user typed in place of its defaults. `project` may be `EVERYWHERE`."""
    if builtin not in ready.HOOKS:
        raise UsageError(f"there is no ready hook named '{builtin}'", hint=f"they are {', '.join(ready.HOOKS)}")
    known = ready.HOOKS[builtin]
    if not set(typed.on) <= set(known.on):
        raise UsageError(f"'{builtin}' handles only {' and '.join(known.on)}", hint="leave out --on")
    if typed.format != "flex":
        raise UsageError("a ready hook is in flex's own format", hint="leave out --format")
    if (files and builtin != "format") or (project and builtin not in _EXAMPLES):
        raise UsageError("--project and --everywhere are for check and format, and --files for format alone")
    arguments = _users_command(builtin, list(typed.command))
    if builtin == "format":
        arguments.insert(0, files or usual_files(arguments))
    if builtin in _EXAMPLES:
        arguments.insert(0, _allowed_folder(home, project))
    events = list(typed.on or known.on)
    match = "" if events == ["prompt"] else known.match
    return replace(
        typed,
        on=events,
        command=[READY + builtin, *arguments],
        match=typed.match or match,
        timeout=known.timeout if typed.timeout is None else typed.timeout,
    )


def describe(command: list[str]) -> str:
    """Return a stored command for the user's eyes."""
    if not command or not command[0].startswith(READY):
        return shlex.join(command)
    builtin, arguments = command[0].removeprefix(READY), command[1:]
    text = f"the ready hook {builtin}"
    if builtin in _EXAMPLES:
        folder = arguments.pop(0)
        text += ", in every project" if folder == EVERYWHERE else f", only in {folder}"
    if builtin == "format":
        text += f", for {arguments.pop(0)}"
    return f"{text}, with {shlex.join(arguments)}" if arguments else text


def note_unused(commands: list[list[str]]) -> None:
    used = {word for command in commands for word in command[:1]}
    if unused := [name for name in ready.HOOKS if READY + name not in used]:
        note("Ready hooks, for `flex hook add --builtin NAME`:")
        for name in unused:
            note(f"  {name:12} {ready.HOOKS[name].summary}")


def _users_command(builtin: str, words: list[str]) -> list[str]:
    """Return the command with its program's whole path, so that no project can supply another of that name."""
    if not words:
        if builtin in _EXAMPLES:
            hint = f"name yours, as in `flex hook add --builtin {builtin} -- {_EXAMPLES[builtin]}`"
            raise UsageError(f"'{builtin}' needs a command; it never takes one from a project", hint=hint)
        return []
    if builtin not in (*_EXAMPLES, "notify"):
        raise UsageError(f"'{builtin}' takes no command", hint=f"run `flex hook add --builtin {builtin}`")
    pinned: list[str] = stored_hook(Hook(on=[], command=words), os.getcwd())["command"]
    if not programs.find(pinned[0]):
        hint = f"give a program's path; for a shell line, write: -- sh -c {shlex.quote(' '.join(words))}"
        raise FlexError(f"cannot run {words[0]}; nothing was changed", hint=hint)
    return pinned


def _allowed_folder(home: Home, project: str) -> str:
    if project == EVERYWHERE:
        return project
    if project:
        folder = os.path.abspath(home.expand(project))
        if not os.path.isdir(folder):
            raise UsageError(f"{project} is not a folder", hint="give --project the project's folder")
        return folder
    folder = repository_of(os.getcwd())
    if (os.path.realpath(home.user) + os.sep).startswith(folder.rstrip(os.sep) + os.sep):
        hint = "run this in the project, or name it with --project DIR; --everywhere takes in every clone too"
        raise UsageError("this hook runs in one project, and this folder is none", hint=hint)
    return folder
