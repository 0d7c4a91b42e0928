"""Builds the typer application from the modules in `commands/`."""

import importlib
import keyword
import os
from collections.abc import Collection
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

import flex
from flex.base.errors import UsageError
from flex.cli import commands, wrong_turns
from flex.cli.boundary import guarded
from flex.cli.plain_values import take_plain_values

HELP = ["-h", "--help"]


def run(arguments: list[str]) -> int:
    flags = arguments
    if "--" in arguments:
        flags = arguments[: arguments.index("--")]
    return guarded(lambda: _call(arguments), as_json="--json" in flags)


class _Root(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """List the commands in plain text. Drawing typer's panels takes longer than any everyday command."""
        lines = [f"Usage: {ctx.command_path} [--version] [--help] COMMAND [ARGS]...", "", self.help or ""]
        width = max(map(len, commands.NAMES))
        for panel, summaries in commands.PANELS.items():
            lines += ["", typer.style(panel, bold=True)]
            lines += [f"  {name:<{width}}  {summary}" for name, summary in summaries.items()]
        lines += ["", "`flex COMMAND --help` says more. Every command takes --json."]
        # Printed here and not handed to `formatter`, as with the panels, so that a bare `flex` is no error message.
        typer.echo("\n".join(lines))


def build(load: Collection[str] = commands.NAMES) -> TyperGroup:
    """Return the root command. Only the commands in `load` are imported; the others can be listed, but not run."""
    app = typer.Typer(
        cls=_Root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Its options stay out of sight, since --install-completion would edit a shell profile for good.
        add_completion=commands.COMPLETING in os.environ,
        context_settings={"help_option_names": HELP},
    )
    app.callback()(_root)
    for name in commands.NAMES:
        if name not in load:
            continue
        command = _import_command(name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    root = typer.main.get_command(app)
    assert isinstance(root, TyperGroup)
    root.params = [param for param in root.params if not (param.name or "").endswith("_completion")]
    _adjust_parameters(root)
    # Also for the order: typer would list commands with sub-commands last.
    root.commands = {
        name: root.commands.get(name) or TyperCommand(name, callback=_not_loaded, help=summary)
        for summaries in commands.PANELS.values()
        for name, summary in summaries.items()
    }
    return root


def _import_command(name: str) -> Any:
    module = f"{name}_" if keyword.iskeyword(name) else name
    return importlib.import_module(f"{commands.__name__}.{module}").command


def _not_loaded() -> None:
    raise AssertionError("a command was run that had only been listed")


def _command_named(arguments: list[str]) -> str:
    """Return the word in the command's place, on the command line or on the line that a shell is completing."""
    if commands.COMPLETING in os.environ:
        line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        arguments = [word.strip("'\"") for word in line.split()[1:]]
    return next((word for word in arguments if not word.startswith("-")), "")


def _adjust_parameters(command: Any) -> None:
    for param in command.get_params(typer.Context(command, help_option_names=HELP)):
        take_plain_values(param)
        if isinstance(param, TyperOption) and param.is_flag:
            # Help would show <bool> after each flag, as if it took a value.
            param.metavar = ""
    for below in getattr(command, "commands", {}).values():
        _adjust_parameters(below)


def _call(arguments: list[str]) -> int:
    name = _command_named(arguments)
    root = build([name])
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
        if context:
            called = context.command_path
        elif name in commands.NAMES:
            called = f"flex {name}"
        else:
            called = "flex"
        # The prefix is that of typer's validator, and says nothing.
        raise UsageError(message.replace(": Value error, ", ": "), hint=wrong_turns.hint(called, message)) from error
    return code if isinstance(code, int) else 0


class _Prose(str):
    """A sentence with a space before it, which the parser does not take for a flag. The command gets it without."""

    def __str__(self) -> str:
        return self[1:]


def _with_prose_marked(arguments: list[str], flags: list[str]) -> list[str]:
    marked = []
    for argument in arguments:
        is_sentence = len(argument.split()) > 1 and argument.partition("=")[0] not in flags
        if is_sentence and argument.startswith("-"):
            argument = _Prose(f" {argument}")
        marked.append(argument)
    return marked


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
