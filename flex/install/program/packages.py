"""Installs packages into the running environment with pip or uv. It needs none of flex's dependencies."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from importlib.metadata import requires
from pathlib import Path

from flex.base.errors import FlexError
from flex.install.program.causes import cause_of

WHEELS_ONLY = ("--only-binary", ":all:")
SHOWN_LINES = 15
TERMINAL_SECONDS = 0.25
PLAIN_SECONDS = 10.0
"""Away from a terminal, a sign of life comes this often."""

_SENDING_FILES_ELSEWHERE = (
    *("PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE", "PYTHONOPTIMIZE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"),
)
_FETCHING = re.compile(r"(?:Collecting|Downloading) ([\w.-]+)(?:[ <>=!~\[;]|$)")
_EXTRA = re.compile(r"""(?:;| and) extra == ['"](\w+)['"]$""")


class InstallError(FlexError):
    def __init__(self, output: str) -> None:
        self.cause = cause_of(output)
        self.last_lines = "\n".join(output.strip().splitlines()[-SHOWN_LINES:])
        super().__init__(self.cause.what, hint=self.cause.hint)


class Packages:
    def __init__(self, uv: str, pins: str) -> None:
        """`uv` is that program's path, or empty for pip. `pins` are the locked versions, one to a line."""
        self._uv = uv
        self._pins = pins

    def add(self, requirements: list[str], *options: str, may_compile: bool = True) -> bool:
        """Install the locked versions, or failing that the newest that fit. Return False if the lock did not serve.

        A compiler is the last resort: an older wheel is better than a newer source, which most machines cannot build.
        """
        if not requirements:
            return True
        attempts = [(WHEELS_ONLY, self._pins)] if self._pins else []
        attempts.append((WHEELS_ONLY, ""))
        for flags, pins in attempts:
            try:
                self._install([*flags, *options, *requirements], pins)
                return pins == self._pins
            except InstallError as error:
                is_last = not pins and not may_compile
                if is_last or not error.cause.other_versions_may_help:
                    raise
        self.add_sources([*options, *requirements])
        return not self._pins

    def add_sources(self, arguments: list[str]) -> None:
        self._install(arguments if self._uv else ["--prefer-binary", *arguments], "")

    def compile(self) -> None:
        """pip would do this on one core, and also for what is trimmed. Like pip, go on past a file that fails."""
        folder = Path(__file__).parents[3]
        _run([sys.executable, "-I", "-m", "compileall", "-qq", "-j", "0", str(folder)], folder, "Compiling")

    def _install(self, arguments: list[str], pins: str) -> None:
        if self._uv:
            command = [self._uv, "pip", "install", "--python", sys.executable]
        else:
            command = [sys.executable, "-I", "-u", "-m", "pip", "install", "--no-compile", "--no-user", "--no-input"]
            command += ["--disable-pip-version-check", "--progress-bar", "off"]
        with tempfile.TemporaryDirectory(prefix="flexcell.") as name:
            folder = Path(name)
            # uv looks upwards for settings, and anyone can write to /tmp.
            (folder / "uv.toml").touch()
            if pins:
                (folder / "locked.txt").write_text(pins)
                command += ["--constraint", "locked.txt"]
            code, output = _run(command + arguments, folder, "Resolving")
        if code:
            raise InstallError(output)


def needed(extra: str) -> list[str]:
    """Return the installed flex's requirements, with those of that extra."""
    lines = []
    for line in requires("flexcell") or ():
        found = _EXTRA.search(line)
        if found is None:
            lines.append(line)
        elif found[1] == extra:
            lines.append(line[: found.start()])
    return lines


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def locked_versions(lock: Path) -> str:
    """Return a `uv.lock` as constraints."""
    lines = []
    for package in tomllib.loads(lock.read_text(encoding="utf-8"))["package"]:
        if "registry" in package["source"]:
            markers = " or ".join(f"({marker})" for marker in package.get("resolution-markers", ()))
            lines.append(f"{package['name']}=={package['version']}" + (markers and f"; {markers}"))
    return "\n".join(lines)


def _run(command: list[str], folder: Path, at_first: str) -> tuple[int, str]:
    """Run a command, and return its exit code and output. Meanwhile show its latest step, or else `at_first`."""
    env = {name: value for name, value in os.environ.items() if name not in _SENDING_FILES_ELSEWHERE}
    with tempfile.TemporaryDirectory(prefix="flexcell.") as temporary:
        log = Path(temporary, "output")
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=env | {"TMPDIR": temporary, "NO_COLOR": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        with process:
            _show_progress(process, log, at_first)
        return process.returncode, log.read_text(errors="replace")


def _show_progress(process: "subprocess.Popen[bytes]", log: Path, at_first: str) -> None:
    on_terminal = sys.stderr.isatty()
    began = time.monotonic()
    width = shutil.get_terminal_size().columns - 1
    while True:
        try:
            process.wait(TERMINAL_SECONDS if on_terminal else PLAIN_SECONDS)
            break
        except subprocess.TimeoutExpired:
            doing = _latest_step(log.read_text(errors="replace")) or at_first
            line = f"      {time.monotonic() - began:.0f} s  {doing}"[:width]
        if on_terminal:
            print(line.ljust(width), end="\r", file=sys.stderr, flush=True)
        else:
            print(line.rstrip(), file=sys.stderr)
    if on_terminal:
        print(" " * width, end="\r", file=sys.stderr, flush=True)


def _latest_step(output: str) -> str:
    """Never quote a whole line: it may hold an index's address with its password."""
    for line in reversed(output.splitlines()):
        if found := _FETCHING.match(line):
            return f"Downloading {found[1]}"
        if line.startswith(("Installing collected", "Prepared ")):
            return "Unpacking"
        if "Retrying" in line:
            return "The package index does not answer; trying again"
    return ""
