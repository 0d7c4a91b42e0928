"""The scratch home and command runner behind the fixtures."""

import itertools
import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from flex.base.system import WINDOWS
from tests import forked, resident

REPO = Path(__file__).resolve().parent.parent
SHARED = REPO.parent / "shared"
BIN = Path(sysconfig.get_path("scripts"))
OUTER_ENV = dict(os.environ)

_SYSTEM_NAMES = ("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERNAME")
_PLACES_ON_WINDOWS = {
    ".config/Claude": "AppData/Roaming/Claude",
    ".config/Code": "AppData/Roaming/Code",
    ".config/Code - Insiders": "AppData/Roaming/Code - Insiders",
    ".config/Cursor": "AppData/Roaming/Cursor",
    ".config/devin": "AppData/Roaming/devin",
    ".config/goose": "AppData/Roaming/Block/goose/config",
    ".config/zed": "AppData/Roaming/Zed",
    ".hermes": "AppData/Local/hermes",
    ".local/share/goose": "AppData/Roaming/Block/goose/data",
}


def place(relative):
    """Where a host keeps on this system what it has at that path in a Linux home."""
    for linux, windows in _PLACES_ON_WINDOWS.items():
        if WINDOWS and Path(relative).is_relative_to(linux):
            return windows + Path(relative).as_posix().removeprefix(linux)
    return relative


def rounds(usual):
    """How many rounds a property or fault test has. Under Wine each costs many times as much."""
    return min(usual, 3) if WINDOWS else usual


CALL_STEP = 29 if WINDOWS else 1


def each_call():
    """The numbers of the calls at which a fault test strikes."""
    return itertools.count(0, CALL_STEP)


needs_hosts_shell = pytest.mark.skipif(WINDOWS, reason="Wine runs neither Git Bash nor PowerShell")


def program(name):
    """The name of a script that can be started on this system."""
    return name + ".cmd" if WINDOWS else name


def move_home(monkeypatch, path):
    for name, value in ScratchHome.variables_of(path).items():
        monkeypatch.setenv(name, value)


def posix_only(reason):
    """Marks a test of something that Windows does not have."""
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {reason}")


def download_env():
    """What a step that downloads needs from the environment that the tests were started in."""
    prefixes = ("SSL_", "PIP_", "HF_", "UV_", "NPM_CONFIG_", "REQUESTS_CA", "CURL_CA", "NODE_EXTRA_CA")
    return {
        name: value
        for name, value in OUTER_ENV.items()
        if name.upper().startswith(prefixes) or name.upper().endswith("_PROXY")
    }


class ScratchHome:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {
            **self.variables_of(self.path),
            "PATH": f"{BIN}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "FLEX_NO_SERVICE": "1",
            "HF_HUB_OFFLINE": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        if WINDOWS:
            self.env |= {name: OUTER_ENV[name] for name in _SYSTEM_NAMES if name in OUTER_ENV}
            self.env["PATH"] = os.pathsep.join([str(BIN), os.path.join(OUTER_ENV["SYSTEMROOT"], "System32")])

    @staticmethod
    def variables_of(path):
        folders = {"HOME": ""}
        if WINDOWS:
            folders |= {"USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
        return {name: str(Path(path, folder)) for name, folder in folders.items()}

    def __truediv__(self, relative):
        return self.path / place(relative)

    def write(self, relative, content):
        path = self / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def copy(self, source, relative="."):
        """Copy a sample folder in, writable whatever the sample's modes."""
        for path in sorted(Path(source).rglob("*")):
            if path.is_file():
                target = self / (relative / path.relative_to(source))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)

    def snapshot(self, ignore=(".flex",)):
        """Every path's bytes or link target, and mode."""
        found = {}
        for path in sorted(self.path.rglob("*")):
            relative = path.relative_to(self.path)
            if not any(relative.is_relative_to(name) for name in ignore):
                held = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
                found[relative.as_posix()] = (held, path.lstat().st_mode)
        return found


def _starts_as_usual(env):
    """Whether nothing in the environment is read as Python starts, or as typer is imported."""
    early = ("PYTHON", "LC_", "LD_", "FORCE_COLOR", "TERMINAL_WIDTH", "_TYPER", "_FLEX")
    return env.get("LANG") == "C.UTF-8" and not any(name.startswith(early) for name in env)


class Flex:
    def __call__(self, *arguments, code=0, env=None, cwd=None, stdin=""):
        """Run `flex`, and fail unless it exits with `code` (None: any)."""
        command = [str(BIN / "flex"), *map(str, arguments)]
        env = {name: os.fspath(value) for name, value in {**os.environ, **(env or {})}.items()}
        if WINDOWS and _starts_as_usual(env) and not forked.needs_a_process(command[1:]):
            done = resident.run(command, stdin=stdin, env=env, cwd=cwd)
        elif _starts_as_usual(env) and not WINDOWS:
            done = forked.run(command, stdin=stdin, env=env, cwd=cwd, timeout=600)
        else:
            options = {"capture_output": True, "encoding": "utf-8", "timeout": 600}
            done = subprocess.run(command, input=stdin, env=env, cwd=cwd, **options)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert "flex: internal error" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def query(self, text, cell=None, **options):
        return self.json("search", *(("--cell", cell) if cell else ()), text, **options)

    def value(self, text, cell=None, **options):
        """The first column of the only row."""
        (row,) = self.query(text, cell, **options)
        return next(iter(row.values()))
