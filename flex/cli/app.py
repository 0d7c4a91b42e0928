"""Builds the typer application from the modules in `commands/`."""

import importlib
import keyword
import os
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

import flex
from flex.base.errors import UsageError
from flex.cli import commands, wrong_turns
from flex.cli.boundary import guarded

HELP = ["-h", "--help"]


def run(arguments: list[str]) -> int:
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return guarded(lambda: _call(arguments), as_json="--json" in flags)


def build(only: str | None = None) -> TyperGroup:
    """The root command. Given the name of a command, no other command's module is imported."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Its options stay out of sight, since --install-completion would edit a shell profile for good.
        add_completion=commands.COMPLETING in os.environ,
        context_settings={"help_option_names": HELP},
        epilog="`flex COMMAND --help` says more. Every command takes --json.",
    )
    app.callback()(_root)
    for panel, names in commands.PANELS.items():
        for name in (name for name in names if name == only or only not in commands.NAMES):
            command = importlib.import_module(f"{commands.__name__}.{name}{'_' * keyword.iskeyword(name)}").command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, rich_help_panel=panel)
            else:
                app.command(name, rich_help_panel=panel)(command)
    root = typer.main.get_command(app)
    assert isinstance(root, TyperGroup)
    # typer would list commands with sub-commands last.
    root.commands = {name: root.commands[name] for name in commands.NAMES if name in root.commands}
    root.params = [param for param in root.params if not (param.name or "").endswith("_completion")]
    _show_flags_bare(root)
    return root


def _show_flags_bare(command: Any) -> None:
    """Or help shows <bool> after each, as if it took a value."""
    for param in command.get_params(typer.Context(command, help_option_names=HELP)):
        if isinstance(param, TyperOption) and param.is_flag:
            param.metavar = ""
    for below in getattr(command, "commands", {}).values():
        _show_flags_bare(below)


def _call(arguments: list[str]) -> int:
    name = arguments[0] if arguments else None
    root = build(name)
    if name in commands.TAKE_PROSE:
        flags = [flag for param in root.commands[name].params for flag in param.opts]
        arguments = _with_prose_marked(arguments, flags)
    try:
        code = root.main(arguments, prog_name="flex", standalone_mode=False)
    except SystemExit as ended:
        if isinstance(ended.__context__, BrokenPipeError):
            # A pipe or socket of the command's own, for which typer would exit without a word.
            raise ended.__context__ from None
        code = ended.code
    except typer.TyperException as error:
        if not (message := error.format_message()):
            # A bare `flex` or `flex hook`, which has printed its help.
            return error.exit_code
        context = getattr(error, "ctx", None)
        called = context.command_path if context else f"flex {name}" if name in commands.NAMES else "flex"
        # The prefix is that of typer's validator, and says nothing.
        raise UsageError(message.replace(": Value error, ", ": "), hint=wrong_turns.hint(called, message)) from error
    return code if isinstance(code, int) else 0


class _Prose(str):
    """A sentence with a space before it, which the parser does not take for a flag. The command gets it without."""

    def __str__(self) -> str:
        return self[1:]


def _with_prose_marked(arguments: list[str], flags: list[str]) -> list[str]:
    return [
        _Prose(f" {each}")
        if each.startswith("-") and len(each.split()) > 1 and each.partition("=")[0] not in flags
        else each
        for each in arguments
    ]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"flexcell {flex.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """One local, queryable memory for every coding agent on this machine."""
