"""Finding and starting other programs, and the lines that a user is told to type."""

from __future__ import annotations

import os

from flex.base.system import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

BATCH_FILES = (".cmd", ".bat")
_ENDINGS = (".com", ".exe", *BATCH_FILES)


def find(program: str, path: str | None = None) -> str | None:
    """Do as `shutil.which` does, which on Windows would look in the current folder: it may be a stranger's clone."""
    if WINDOWS:
        return find_on_windows(program, os.environ.get("PATH", "") if path is None else path)
    import shutil

    return shutil.which(program, path=path)


def name_of(program: str) -> str:
    """Return the name by which a program is typed: `node` for /usr/bin/node, and on Windows for NODE.EXE too."""
    name = os.path.basename(program)
    if WINDOWS and name.lower().endswith(_ENDINGS):
        return os.path.splitext(name)[0].lower()
    return name


def find_on_windows(program: str, path: str) -> str | None:
    """`sh` and `bash` are those of Git for Windows, which keeps them off PATH. The `bash` on PATH starts WSL."""
    if program in ("sh", "bash") and (git := find_on_windows("git", path)):
        shell = os.path.join(os.path.dirname(os.path.dirname(git)), "bin", f"{program}.exe")
        if os.path.isfile(shell):
            return shell
    names = [program] if program.lower().endswith(_ENDINGS) else [program + ending for ending in _ENDINGS]
    if not os.path.dirname(program):
        folders = filter(os.path.isabs, (folder.strip('"') for folder in path.split(os.pathsep)))
        names = [os.path.join(folder, name) for folder in folders for name in names]
    return next(filter(os.path.isfile, names), None)


def runnable(command: Sequence[str], path: str | None = None) -> Sequence[str] | str:
    """Return what `subprocess` must be given for a command to get its arguments as they are.

    Windows finds no `npx.cmd` by the name `npx`, and has cmd.exe read a batch file's arguments as code.
    """
    if not WINDOWS:
        return command
    program = find(os.fspath(command[0]), path) or os.fspath(command[0])
    if program.lower().endswith(BATCH_FILES):
        return line_for_batch_file([program, *command[1:]], os.environ.get("COMSPEC", "cmd.exe"))
    return [program, *command[1:]]


def line_for_batch_file(command: Sequence[str], interpreter: str) -> str:
    words = []
    for word in command:
        if "\n" in word or "\r" in word:
            raise ValueError("a batch file can take no argument of several lines")
        # Between quotes cmd still expands variables. An empty piece of one, after each `%`, keeps names from forming.
        word = word.replace('"', '""').replace("%", "%%cd:~,%")
        backslashes_at_end = len(word) - len(word.rstrip("\\"))
        words.append('"' + word + "\\" * backslashes_at_end + '"')
    return f'"{interpreter}" /d /e:on /v:off /c "{" ".join(words)}"'


def line_in_folder(folder: str, line: str) -> str:
    """Return what to type to run a line in a folder.

    Windows PowerShell has no `&&`, and its `cd` takes brackets in a name for a wildcard.
    """
    import shlex

    if WINDOWS:
        return f"cd -LiteralPath {powershell_word(folder)} -ErrorAction Stop; {line}"
    return f"cd {shlex.quote(folder)} && {line}"


def line_with_variable(name: str, value: str, line: str) -> str:
    import shlex

    if WINDOWS:
        return f"$env:{name} = {powershell_word(value)}; {line}"
    return f"{name}={shlex.quote(value)} {line}"


def line_to_edit(path: str) -> str:
    import shlex

    if WINDOWS:
        return f"notepad {powershell_word(path)}"
    return f"${{EDITOR:-vi}} {shlex.quote(path)}"


def powershell_word(text: str) -> str:
    """Quote a text for PowerShell, which takes curly quotes for straight ones."""
    for quote in "'‘’‚‛":
        text = text.replace(quote, quote * 2)
    return f"'{text}'"
