"""`flex` is also the lexer generator. Calls that are meant for it go on to it, so that users' builds keep working."""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TRIED = "_FLEXCELL_LEXERS_TRIED"
"""The commands already handed to. A version manager's shim can look like the lexer and lead back here."""

_HELP = (["--help"], ["-h"])


def hand_over(arguments: list[str], run_ours: Callable[[list[str]], int]) -> int | None:
    """Become the lexer if the call is its. Otherwise None where the call is ours, or an exit code."""
    if not _may_be_the_lexers(arguments):
        return None
    tried = os.environ.get(TRIED, "").split(os.pathsep)
    for command in on_path():
        if command not in tried and not is_ours(command) and not is_getflex(command):
            if arguments in _HELP and tried == [""]:
                # In a pipe, the reader is an agent or a configure script that greps for the lexer's options.
                run_ours(arguments)
                print("The lexer generator has the same name, and its calls are passed on to it:\n", flush=True)
            elif arguments == ["--version"] and os.isatty(2):
                print("This is the lexer generator. For the agents' memory: flexcell --version", file=sys.stderr)
            return _become(command, arguments, [*tried, command])
    if arguments in _HELP and tried != [""]:
        # Back from a shim, with our help already printed.
        return 0
    if arguments in (*_HELP, ["--version"]) or (not arguments and not stat.S_ISREG(_stdin_mode())):
        return None
    print(
        "flex: this looks like a call to the lexer generator, and there is none on PATH\n"
        "hint: install the lexer (`apt install flex`, `brew install flex`), or see the agents' memory: flex --help",
        file=sys.stderr,
    )
    return 2


def on_path() -> list[str]:
    """Return every program named `flex`. Relative entries are left out: they would run a stranger's file."""
    commands = [os.path.join(folder, "flex") for folder in os.get_exec_path() if os.path.isabs(folder)]
    return [command for command in commands if os.path.isfile(command) and os.access(command, os.X_OK)]


def is_getflex(command: str) -> bool:
    """Return whether the command is getflex's, or any other Python package's of this name."""
    script = _script(command)
    return not is_ours(command) and (b"from flex." in script or b"-m flex" in script or b"/.flex/" in script)


def is_ours(command: str) -> bool:
    if command.lower().endswith(".exe") and os.path.isfile(command):
        # On Windows the script is at the end of a small program that starts Python.
        with open(command, "rb") as file:
            file.seek(max(0, os.path.getsize(command) - 4096))
            return b"flex.entry" in file.read()
    return b"flex.entry" in _script(command)


def _script(command: str) -> bytes:
    """Return the start of the command if it is a script, or else nothing."""
    try:
        with open(command, "rb") as file:
            start = file.read(4096)
    except OSError:
        return b""
    return start if start.startswith(b"#!") else b""


def _may_be_the_lexers(arguments: list[str]) -> bool:
    if not arguments:
        return stat.S_ISREG(mode := _stdin_mode()) or stat.S_ISFIFO(mode)
    first = arguments[0]
    if arguments in _HELP:
        return not os.isatty(1)
    if first.startswith("-"):
        return "--json" not in arguments and first not in ("--help", "-h")
    return "." in first or os.sep in first or os.path.isfile(first)


def _stdin_mode() -> int:
    try:
        return os.fstat(0).st_mode
    except OSError:
        return 0


def _become(command: str, arguments: list[str], tried: list[str]) -> int:
    import signal

    # Python ignores these, and the lexer's m4 pipeline would inherit that.
    for name in ("SIGPIPE", "SIGXFSZ"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execve(command, [command, *arguments], {**os.environ, TRIED: os.pathsep.join(tried)})
    except OSError as error:
        print(f"flex: cannot run the lexer generator {command}: {error.strerror}", file=sys.stderr)
        return 126
