"""The last step of install.sh and install.ps1, run in the environment that it has just built and under its lock.

Tries the new version, switches to it, links the commands, and prints the command to go on with.
"""

import os
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from flex.base.atomic import write_whole
from flex.base.home import Home
from flex.base.system import WINDOWS, programs
from flex.install.program import launchers, lexer
from flex.install.program.layout import ENDING, NAMES, Layout, stable_command

_ADD_TO_PATH = 'add this line to your profile: export PATH="$HOME/.local/bin:$PATH"'
_ADD_ON_WINDOWS = (
    "run this in PowerShell, and open a new window:\n  [Environment]::SetEnvironmentVariable('Path', "
    "\"$HOME\\.local\\bin;\" + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
)
_START = """\
import fcntl
import os

try:
    # Tells an upgrade that this version is in use.
    fcntl.flock(os.open(__file__, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
except OSError:
    pass

from flex.entry import main

main()
"""


def main(*, dry_run: bool) -> int:
    home, environment = Home(), Path(sys.prefix)
    layout = Layout(home)
    _write_commands(environment)
    command = environment / "command" / f"flexcell{ENDING}"
    if subprocess.run([command, "--version"], stdout=subprocess.DEVNULL, check=False).returncode:
        return 1
    names = [name for name in NAMES if _may_link(home, layout, name)]
    places = [layout.link(name) for name in names] or [layout.root]
    links = " and ".join(map(home.shorten, places))
    if dry_run:
        _note(f"Would install flex {version('flexcell')} as {links}.")
        print(command)
        return 0
    earlier = _installed_version(layout)
    if WINDOWS:
        _switch_by_copies(layout, environment, names)
    else:
        _switch_by_links(layout, environment, names)
    _note(f"Installed flex {version('flexcell')} as {links}.")
    if earlier not in (None, version("flexcell")):
        _note(f"It replaces {earlier}. See flex's CHANGELOG.md for what has changed, and any steps left to you.")
    _explain_path(home, layout, names)
    print(stable_command(home))
    return 0


def _installed_version(layout: Layout) -> str | None:
    if not layout.current.exists():
        return None
    packages = "Lib/site-packages" if WINDOWS else "lib/*/site-packages"
    for record in layout.current_environment().glob(f"{packages}/flexcell-*.dist-info"):
        return record.stem.removeprefix("flexcell-")
    return None


def _switch_by_links(layout: Layout, environment: Path, names: list[str]) -> None:
    # Links first: until the switch they lead to the old version, so a failure here changes nothing that runs.
    for name in names:
        _point(layout.link(name), layout.target(name))
    _point(layout.current, Path(environment.name))


def _switch_by_copies(layout: Layout, environment: Path, names: list[str]) -> None:
    # `current` first: the script deletes an environment that it does not name, which no command may then lead to.
    write_whole(str(layout.current), [environment.name.encode()])
    for place in [*map(layout.target, NAMES), *map(layout.link, names)]:
        launchers.place(environment / "command" / place.name, place, layout.root)


def _write_commands(environment: Path) -> None:
    """A shell line starts Python, because a `#!` line cannot hold a path with spaces.

    It names the environment itself, not `current`, so a process keeps its own files through an upgrade. `-I` shuts out
    PYTHONPATH, PYTHONHOME and the current folder.
    """
    if WINDOWS:
        for name in NAMES:
            launchers.write(environment / "command", name)
        return
    for folder in ("command", "start"):
        (environment / folder).mkdir()
    for name in NAMES:
        start, command = environment / "start" / name, environment / "command" / name
        start.write_text(_START)
        line = shlex.join([sys.executable, "-I", str(start)])
        command.write_bytes(os.fsencode(f'#!/bin/sh\n# Starts flex.entry\nexec {line} "$@"\n'))
        command.chmod(0o755)


def _may_link(home: Home, layout: Layout, name: str) -> bool:
    link = layout.link(name)
    if layout.owns(link):
        return True
    if name == "flex" and _has_getflex(home):
        _note("getflex is installed, and keeps the name `flex`. Use `flexcell` wherever flex says `flex`.")
        return False
    if os.path.lexists(link):
        other = "`flexcell`" if name == "flex" else home.shorten(layout.target(name))
        _note(f"{home.shorten(link)} is not ours, and was left alone. Use {other} in its place.")
        return False
    return True


def _has_getflex(home: Home) -> bool:
    default = Path(home.user, ".flex")
    has_its_data = default.is_dir() and home.data == str(default.with_name(".flexcell"))
    return has_its_data or (default / "venv").is_dir() or any(map(lexer.is_getflex, lexer.on_path()))


def _point(link: Path, target: Path) -> None:
    """Make `link` lead to `target`, in one atomic step."""
    fresh = link.with_name(f".{link.name}.{Path(sys.prefix).name}")
    fresh.symlink_to(target)
    try:
        fresh.replace(link)
    finally:
        fresh.unlink(missing_ok=True)


def _explain_path(home: Home, layout: Layout, names: list[str]) -> None:
    folder = layout.link("flex").parent
    if os.path.realpath(folder) not in map(os.path.realpath, os.get_exec_path()):
        _note(
            f"{home.shorten(folder)} is not on your PATH, and no shell profile was edited. Agents do not need it.\n"
            f"To type the commands yourself, {_ADD_ON_WINDOWS if WINDOWS else _ADD_TO_PATH}"
        )
    elif "flex" in names and (first := programs.find("flex")) and not layout.link("flex").samefile(first):
        _note(f"{first} comes earlier on your PATH. Use `flexcell` wherever flex says `flex`.")


def _note(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    try:
        sys.exit(main(dry_run="--dry-run" in sys.argv))
    except OSError as error:
        sys.exit(f"flex: {error}")
