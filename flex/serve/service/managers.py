"""What can keep the service running: systemd, launchd, Windows' Startup folder, or nothing but a detached process."""

import hashlib
import os
import plistlib
import subprocess
import time
from contextlib import suppress
from typing import Protocol

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.base.system.privacy import LAUNCH_AGENT
from flex.install.program.layout import stable_command
from flex.serve.service.background import FLEX_SETTINGS, SYSTEM_PREFIXES, start_detached

CALL_SECONDS = 20
BOOTSTRAP_PAUSES = (0.25, 0.5, 1, 2, 4, 8)


class Manager(Protocol):
    name: str

    def available(self) -> bool: ...

    def files(self) -> dict[str, bytes]:
        """Return the files that it needs, by absolute path. The install ledger owns them."""

    def start(self) -> None:
        """Start the service now, and at each login if possible."""

    def stop(self) -> None:
        """Stop the service now, and for later logins."""

    def forget(self) -> None:
        """Tell the manager that its files have been removed."""


class Systemd:
    name = "systemd"

    def __init__(self, home: Home) -> None:
        self._home = home
        self._unit = f"flexcell{_suffix(home)}.service"
        config = home.env.get("XDG_CONFIG_HOME", "")
        if not os.path.isabs(config):
            config = home.expand("~/.config")
        self._folder = os.path.join(config, "systemd", "user")

    def available(self) -> bool:
        return _succeeds(self._home, "systemctl", "--user", "show-environment")

    def files(self) -> dict[str, bytes]:
        variables = [_systemd_quoted(f"{name}={value}") for name, value in _settings(self._home).items()]
        lines = [
            "[Unit]",
            "Description=flex: keeps the memory of your coding agents fresh",
            "",
            "[Service]",
            f"ExecStart={_systemd_program(stable_command(self._home))} service run",
            *(f"Environment={variable}" for variable in variables),
            "Restart=on-failure",
            "RestartSec=10",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return {os.path.join(self._folder, self._unit): os.fsencode("\n".join(lines))}

    def start(self) -> None:
        _call(self._home, "systemctl", "--user", "daemon-reload")
        _call(self._home, "systemctl", "--user", "enable", "--now", self._unit)

    def stop(self) -> None:
        _succeeds(self._home, "systemctl", "--user", "disable", "--now", self._unit)
        # Without a session bus, as over plain ssh, systemctl cannot take its own link away.
        wants = os.path.join(self._folder, "default.target.wants")
        with suppress(OSError):
            os.unlink(os.path.join(wants, self._unit))
        with suppress(OSError):
            os.rmdir(wants)

    def forget(self) -> None:
        _succeeds(self._home, "systemctl", "--user", "daemon-reload")


class Launchd:
    name = "launchd"

    def __init__(self, home: Home) -> None:
        self._home = home
        self._label = f"local.flexcell{_suffix(home)}"
        self._path = os.path.join(home.user, "Library", "LaunchAgents", f"{self._label}.plist")

    def available(self) -> bool:
        return _succeeds(self._home, "launchctl", "print", self._domain)

    def files(self) -> dict[str, bytes]:
        agent = {
            "Label": self._label,
            "ProgramArguments": [stable_command(self._home), "service", "run"],
            "EnvironmentVariables": _settings(self._home) | {LAUNCH_AGENT: "1"},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
        return {self._path: plistlib.dumps(agent)}

    def start(self) -> None:
        self.stop()
        bootstrap = ("launchctl", "bootstrap", self._domain, self._path)
        # `bootout` returns before launchd has let go of the label, and until then `bootstrap` fails.
        for seconds in BOOTSTRAP_PAUSES:
            if _succeeds(self._home, *bootstrap):
                return
            time.sleep(seconds)
        _call(self._home, *bootstrap)

    def stop(self) -> None:
        _succeeds(self._home, "launchctl", "bootout", f"{self._domain}/{self._label}")

    def forget(self) -> None:
        pass

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}" if hasattr(os, "getuid") else "gui"


class Detached:
    name = "detached"

    def __init__(self, home: Home) -> None:
        self._home = home

    def available(self) -> bool:
        return True

    def files(self) -> dict[str, bytes]:
        return {}

    def start(self) -> None:
        kept = {
            name: value
            for name, value in self._home.env.items()
            if name.startswith(SYSTEM_PREFIXES) or name.upper().endswith("_PROXY")
        }
        start_detached([stable_command(self._home), "service", "run"], kept | _settings(self._home))

    def stop(self) -> None:
        pass

    def forget(self) -> None:
        pass


class StartupFolder(Detached):
    """A detached process, and a script that Windows runs at each logon. That needs no administrator."""

    name = "startup-folder"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        roaming = home.env.get("APPDATA") or os.path.join(home.user, "AppData", "Roaming")
        self._folder = os.path.join(roaming, "Microsoft", "Windows", "Start Menu", "Programs", "Startup")

    def available(self) -> bool:
        return self._home.platform == "win32"

    def files(self) -> dict[str, bytes]:
        lines = [
            "@echo off",
            "rem flex: keeps the memory of your coding agents fresh. `flex service stop` removes this file.",
            "setlocal DisableDelayedExpansion",
            # From here on cmd reads this file as UTF-8.
            "chcp 65001 >nul",
            *(f'set "{name}={self._for_cmd(value)}"' for name, value in _settings(self._home).items()),
            f'start "flex" /min "{self._for_cmd(stable_command(self._home))}" service start',
        ]
        text = "".join(f"{line}\r\n" for line in lines)
        return {os.path.join(self._folder, f"flexcell{_suffix(self._home)}.cmd"): text.encode()}

    def _for_cmd(self, text: str) -> str:
        """Return text as it stands between quotes in a script, where only `%` has a meaning."""
        if not text.isprintable() or '"' in text:
            raise FlexError(f"a logon script cannot hold {text!r}")
        if text.startswith(self._home.user + os.sep):
            return "%USERPROFILE%" + text.removeprefix(self._home.user).replace("%", "%%")
        return text.replace("%", "%%")


def managers(home: Home) -> list[Manager]:
    """Return the managers in order of preference."""
    return [Systemd(home), Launchd(home), StartupFolder(home), Detached(home)]


def _suffix(home: Home) -> str:
    """Return the ending of the service's name, since each data folder has a service of its own."""
    if home.data == os.path.join(home.user, ".flex"):
        return ""
    return "-" + hashlib.sha256(os.fsencode(home.data)).hexdigest()[:8]


def _settings(home: Home) -> dict[str, str]:
    return {"FLEX_HOME": home.data} | {name: home.env[name] for name in FLEX_SETTINGS if home.env.get(name)}


def _systemd_program(path: str) -> str:
    """systemd refuses quotes and backslashes in a program's own path, and has no way to escape a `$` there."""
    if path.isprintable() and set(path).isdisjoint("\"'\\$"):
        return _systemd_quoted(path)
    return " ".join(_systemd_quoted(word).replace("$", "$$") for word in ("/bin/sh", "-c", 'exec "$0" "$@"', path))


def _systemd_quoted(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        text = text.replace(plain, escaped)
    return f'"{text}"'


def _call(home: Home, program: str, *arguments: str) -> None:
    found = programs.find(program, path=home.env.get("PATH", ""))
    if found is None:
        raise FlexError(f"{program} is not installed")
    try:
        done = subprocess.run(
            [found, *arguments], env=home.env, stdin=subprocess.DEVNULL, capture_output=True, timeout=CALL_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise FlexError(f"{program} did not answer: {error}") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise FlexError(f"`{program} {' '.join(arguments)}` failed: {said}")


def _succeeds(home: Home, program: str, *arguments: str) -> bool:
    try:
        _call(home, program, *arguments)
    except FlexError:
        return False
    return True
