"""The commands on Windows, which hosts can start without a shell only if they are programs.

Windows cannot delete a program while it runs, and every open agent session runs this one. It can rename it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from flex.base.system import UTF_8, files, processes

ASIDE = "replaced."
"""How the names of the folders start that hold commands which may still be running."""
_REMOVE_LATER = """
import os, shutil, sys, time
root, *folders = sys.argv[1:]
for attempt in range(120):
    time.sleep(0.5)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    if not any(map(os.path.exists, folders)):
        os.rmdir(root)
        break
"""


def write(folder: Path, name: str) -> None:
    from distlib.scripts import ScriptMaker

    maker = ScriptMaker(None, str(folder))
    maker.variants = {""}
    maker.make(f"{name} = flex.entry:main", {"interpreter_args": ["-I", *UTF_8]})


def is_ours(command: Path) -> bool:
    """Tell it by the Python that it names. pipx and uv put their commands in the same folder."""
    try:
        return rb"\share\flexcell\env." in command.read_bytes()
    except OSError:
        return False


def place(command: Path, target: Path, root: Path) -> None:
    """Put a copy of a command at `target`."""
    target.parent.mkdir(exist_ok=True)
    fresh = target.with_name(f".{target.name}.new")
    shutil.copyfile(command, fresh)
    try:
        os.replace(fresh, target)
    except PermissionError:
        set_aside(target, root)
        files.replace(fresh, target)
    finally:
        fresh.unlink(missing_ok=True)


def set_aside(command: Path, root: Path) -> None:
    files.replace(command, Path(tempfile.mkdtemp(prefix=ASIDE, dir=root), command.name))


def remove_after_exit(folders: list[Path], root: Path) -> None:
    """Have another Python delete the folders that this one runs from, and then `root` if it is empty."""
    python = getattr(sys, "_base_executable", sys.executable)
    nothing = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = [python, "-I", "-S", "-c", _REMOVE_LATER, str(root), *map(str, folders)]
    processes.start_apart(command, cwd=root.anchor, **nothing)
