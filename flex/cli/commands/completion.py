import io
import os
import sys
from contextlib import redirect_stdout, suppress
from typing import Annotated, Literal

import typer

from flex.cli.commands import COMPLETING
from flex.cli.options import Json
from flex.cli.output import respond


def command(
    shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(metavar="SHELL", help="bash, zsh or fish.")],
    as_json: Json = False,
) -> None:
    """Print the script that completes commands in a shell.

    For bash or zsh, put `eval "$(flex completion SHELL)"` in its profile; for fish, `flex completion fish | source`.
    """
    # Only the name that the user called is known to be ours: `flex` may be the lexer generator.
    script = _script("flex" if os.path.basename(sys.argv[0]) == "flex" else "flexcell", shell)
    respond({"shell": shell, "script": script}, script, as_json=as_json)


def _script(program: str, shell: str) -> str:
    """Ask for the script through the variable that shells use, since typer's function for it is private."""
    from flex.cli.app import build

    os.environ[COMPLETING] = f"source_{shell}"
    try:
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            build(load=()).main([], prog_name=program, complete_var=COMPLETING)
    finally:
        del os.environ[COMPLETING]
    return printed.getvalue().strip()
