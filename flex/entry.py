"""The process entry point: hands start-up-critical calls on before typer is loaded."""

import gc
import os
import sys

from flex.base import modes
from flex.base.home import Home

FEW_CYCLES_THRESHOLD = 100_000
"""Imports and builds make many objects and next to no cycles, so the collector's usual threshold only slows them."""
LONG_LIVED = ("serve", "service", "relay", "team", "ui")
"""Commands that may run for days, and must not let garbage gather."""
EMBED = ("search", "locate", "sync", "reembed", "warm", "service", "serve")
"""Commands that may load numpy, themselves or in a child, and that start no program of the user's."""
ONE_BLAS_THREAD = ("OPENBLAS_NUM_THREADS", "1")
"""flex multiplies no large matrices, and numpy's import would set a thread spinning on each core for them."""


def main() -> None:
    if sys.platform == "win32":
        # Windows would start a git.exe that lies in the current folder, which may be a stranger's clone.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    modes.restore_if_open(Home())
    code = _run(sys.argv[1:])
    if sys.argv[1:2] == ["search"]:
        _leave_at_once(code)
    # Python would otherwise search every imported module for garbage as it exits: a quarter of a short command's time.
    gc.freeze()
    sys.exit(code)


def _leave_at_once(code: int) -> None:
    """End the process without Python's clean-up.

    A search has closed all that it opened, and taking the model apart would cost a sixth of its time.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            return
    os._exit(code)


def _run(arguments: list[str]) -> int:
    if not (arguments and arguments[0] in LONG_LIVED):
        gc.set_threshold(FEW_CYCLES_THRESHOLD)
    if arguments and arguments[0] in EMBED:
        os.environ.setdefault(*ONE_BLAS_THREAD)
    if arguments[:2] == ["hook", "run"] and arguments[2:] not in (["--help"], ["-h"]):
        from flex import recall
        from flex.hooks import run

        return run.main(arguments[2:], recall.HANDLER)
    if arguments == ["serve"]:
        from flex.serve.mcp import front

        return front.main()
    if arguments[:1] == ["search"]:
        from flex.cli import search

        return search.main(arguments)
    if arguments[:1] == ["sessions"]:
        from flex.cli import sessions

        return sessions.main(arguments)
    from flex.cli.commands import COMPLETING, NAMES

    is_ours = COMPLETING in os.environ or (arguments and arguments[0] in NAMES)
    # The lexer generator is called `flex` too, and calls that are meant for it go on to it.
    if os.path.basename(sys.argv[0]) == "flex" and not is_ours and sys.platform != "win32":
        from flex.install.program.lexer import hand_over

        if (code := hand_over(arguments, _run_command)) is not None:
            return code
    return _run_command(arguments)


def _run_command(arguments: list[str]) -> int:
    from flex.cli.app import run

    return run(arguments)
