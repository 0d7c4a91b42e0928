"""The program as install.sh lays it out, apart from the data folder.

    ~/.local/bin/{flex,flexcell} -> ~/.local/share/flexcell/current/command/{flex,flexcell}
    ~/.local/share/flexcell/current -> env.XXXXXX       one private environment per install

Replacing `current` is the one step that changes what users run.

Windows lets few users make links. There install.ps1 makes `current` a file that holds the environment's name, and the
commands are copies, in ~/.local/bin and in ~/.local/share/flexcell/command.
"""

import functools
import os
import sys
import sysconfig
from pathlib import Path

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import INSTALLER, WINDOWS, files
from flex.install.program import launchers

NAMES = ("flex", "flexcell")
ENDING = ".exe" if WINDOWS else ""


class Layout:
    def __init__(self, home: Home) -> None:
        self._local = Path(home.user, ".local")
        self.root = self._local / "share" / "flexcell"
        self.current = self.root / "current"

    def link(self, name: str) -> Path:
        return self._local / "bin" / (name + ENDING)

    def target(self, name: str) -> Path:
        return _target(self.root, name)

    def current_environment(self) -> Path:
        if WINDOWS:
            return self.root / self.current.read_text(encoding="utf-8")
        return self.current

    def environments(self) -> list[Path]:
        return sorted(self.root.glob("env.??????"))

    def owns(self, link: Path) -> bool:
        """Return whether the link is one that install.sh made."""
        if WINDOWS:
            return launchers.is_ours(link)
        # By the tail alone: a home can be moved, or reached by more than one path.
        tail = self.target(link.name).parts[-5:]
        return link.is_symlink() and link.readlink().parts[-5:] == tail


def _target(root: Path, name: str) -> Path:
    if WINDOWS:
        return root / "command" / (name + ENDING)
    return root / "current" / "command" / name


def stable_command(home: Home) -> str:
    """Return flex's absolute path for hosts' configs. It survives upgrades, and is never the lexer or getflex."""
    layout, running = Layout(home), Path(sys.prefix)
    link = layout.link("flexcell")
    if layout.owns(link) and link.exists():
        return str(link)
    if (running / "command" / f"flexcell{ENDING}").exists():
        if running.resolve().parent == layout.root.resolve():
            return str(layout.target("flexcell"))
        if (theirs := _target(running.parent, "flexcell")).exists():
            return str(theirs)  # Installed in another home than the one that is being set up.
        # A dry run works from a throwaway environment, and should show the link that a real run would make.
        return str(layout.target("flexcell") if link.exists() else link)
    for folder in _script_folders():
        script = Path(folder, f"flexcell{ENDING}")
        if script.exists():
            return str(script)
    raise FlexError(
        "cannot find the flexcell command that hosts should start; nothing was changed",
        hint=f"install flex with {INSTALLER}, or name the command with --command PATH",
    )


@functools.cache
def _script_folders() -> list[str]:
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    return [sysconfig.get_path("scripts", scheme) for scheme in schemes]


def program_paths(home: Home) -> list[str]:
    """Return what `remove_program` would remove."""
    links, inside = _made(Layout(home))
    return [str(path) for path in links + inside]


def _made(layout: Layout) -> tuple[list[Path], list[Path]]:
    """Return the commands' links, and what lies in the program's folder."""
    links = [link for link in map(layout.link, NAMES) if layout.owns(link)]
    inside = [layout.current, *layout.environments(), layout.root / "lock"]
    if WINDOWS:
        inside += [layout.root / "command", *layout.root.glob(f"{launchers.ASIDE}*")]
    return links, [path for path in inside if os.path.lexists(path)]


def remove_program(home: Home) -> list[str]:
    """Remove what install.sh made, and return those paths. An install by pip or uv is left alone.

    The running process loses its own files here, so import everything that it still needs first.
    """
    layout = Layout(home)
    links, inside = _made(layout)
    if WINDOWS and inside:
        _remove_on_windows(layout, links)
        return [str(path) for path in [*links, layout.root]]
    for path in links + inside:
        if path.is_dir() and not path.is_symlink():
            files.remove_tree(path)
        else:
            path.unlink()
    if inside and not layout.root.is_symlink() and not any(layout.root.iterdir()):
        layout.root.rmdir()
        inside = [layout.root]
    return [str(path) for path in links + inside]


def _remove_on_windows(layout: Layout, links: list[Path]) -> None:
    for command in [*links, *layout.root.glob("command/*")]:
        launchers.set_aside(command, layout.root)
    files.remove_tree(layout.root / "command", ignore_errors=True)
    for file in (layout.current, layout.root / "lock"):
        file.unlink(missing_ok=True)
    launchers.remove_after_exit(_made(layout)[1], layout.root)
