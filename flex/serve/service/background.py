"""What the service and the relay share. Each is a process that outlives the command that started it.

It holds a lock for as long as it runs, keeps small JSON records in `run/`, and writes a log in `logs/`.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, TypeVar

from flex.base import limits, service_socket
from flex.base.atomic import write_whole
from flex.base.errors import FlexError, NewerFormatError
from flex.base.home import Home
from flex.base.locks import Lock, is_held
from flex.base.system import files, processes

FLEX_SETTINGS = (
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME", "FLEX_ONNX_THREADS"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
)
"""The variables that flex needs passed on, also through a unit file. None is a secret."""
SYSTEM_PREFIXES = (
    *("HF_", "SSL_", "LC_", "LANG", "PATH", "HOME", "TMP", "TZ"),
    *("USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA", "TEMP", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC"),
)
"""How the names of the other variables start that a detached process keeps. It has no use for the shell's keys."""

Record = TypeVar("Record")


class Background:
    """The files of one background process. A record's class names its file, as in `run/relay-settings.json`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def lock(self, home: Home, *, wait: float) -> Lock:
        """Return the lock that the process holds while it runs."""
        return Lock(home, self.name, wait=wait)

    def control_lock(self, home: Home) -> Lock:
        """Return the lock that a command holds while it starts or stops the process."""
        return Lock(home, f"{self.name}-control")

    def is_running(self, home: Home) -> bool:
        held = is_held(home, self.name)
        if held is None:
            # The lock cannot be tried from here. The process removes this record when it ends in good order.
            return os.path.exists(self._path(home, "running"))
        return held

    def stop(self, home: Home, end: Callable[[Home], None]) -> bool:
        """Call `end` under the control lock, and tell whether the process was running."""
        if not os.path.isdir(home.path("locks")):
            return False
        with self.control_lock(home):
            was_running = self.is_running(home)
            end(home)
        return was_running

    def log_path(self, home: Home) -> str:
        return home.path("logs", f"{self.name}.log")

    def save(self, home: Home, record: object, *, durable: bool = True) -> None:
        import msgspec

        home.make("run")
        # msgspec's own encoder refuses a path that is not valid UTF-8.
        text = json.dumps(msgspec.to_builtins(record))
        write_whole(self._path(home, type(record).__name__), [text.encode()], durable=durable)

    def read(self, home: Home, kind: type[Record], *, newest_version: int | None = None) -> Record | None:
        """Return the record, or None if it is missing or unreadable. A format past `newest_version` is refused."""
        import msgspec

        path = self._path(home, kind.__name__)
        try:
            stored = limits.load_json(limits.read_whole(path))
            if newest_version is not None and isinstance(stored, dict) and stored.get("version", 0) > newest_version:
                raise NewerFormatError(path, stored["version"])
            return msgspec.convert(stored, kind)
        except (OSError, ValueError, TypeError, msgspec.MsgspecError):
            return None

    def clear(self, home: Home, kind: type) -> None:
        with suppress(FileNotFoundError):
            files.remove(self._path(home, kind.__name__))

    def _path(self, home: Home, record_name: str) -> str:
        return home.path("run", f"{self.name}-{record_name.lower()}.json")


SERVICE = Background(service_socket.LOCK)
RELAY = Background("relay")


def is_forbidden(home: Home) -> bool:
    """Tell whether the user has ruled out background processes."""
    return home.env.get("FLEX_NO_SERVICE", "").lower() not in ("", "0", "false", "no")


def refuse_if_forbidden(home: Home, *, instead: str) -> None:
    if is_forbidden(home):
        raise FlexError("FLEX_NO_SERVICE is set, so no background process was started", hint=f"unset it, or {instead}")


def start_detached(
    command: list[str], env: dict[str, str], *, log: IO[bytes] | None = None, descriptors: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start a process that neither ends with the shell nor keeps its folder in use."""
    output = log or subprocess.DEVNULL
    return processes.start_apart(
        command,
        env=env,
        cwd=os.sep,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        sockets=descriptors,
    )


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Tell whether the condition came true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
