"""Runs one hook's command under a deadline. Whatever it does, the result says how it ended."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from contextlib import suppress

from flex.base.system import UTF_8, WINDOWS, processes
from flex.base.user_hooks import READY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO

FLOOD_BYTES = 1_000_000
DRAIN_SECONDS = 0.2
"""The wait for output still in the pipe, which a child that the hook left running may hold open for ever."""

_alive: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


class Ended:
    """What a command left behind."""

    def __init__(self, *, code: int = 0, stdout: bytes = b"", stderr: bytes = b"", fault: str = "") -> None:
        self.code = code
        self.stdout = stdout
        self.stderr = stderr
        self.fault = fault
        """Why it never came to an exit code of its own."""


def execute(command: list[str], payload: bytes, cwd: str, env: dict[str, str], seconds: float) -> Ended:
    try:
        with _starting:
            process = _spawn(command, cwd, env, subprocess.PIPE, subprocess.PIPE)
            _alive.add(process)
    except (OSError, ValueError, TypeError, IndexError) as error:
        return Ended(fault=f"could not be started: {error}")
    over = threading.Event()
    printed, complaints = bytearray(), bytearray()
    in_thread(lambda: _feed(process.stdin, payload))
    in_thread(lambda: _wait_for_exit(process, over))
    reading = in_thread(lambda: _read(process.stdout, printed, over))
    listening = in_thread(lambda: _read(process.stderr, complaints, over))
    if not over.wait(seconds):
        processes.kill_tree(process.pid)
        return Ended(fault=f"did not end within {round(seconds, 1):g} s")
    _drain(reading, process.stdout)
    if max(len(printed), len(complaints)) > FLOOD_BYTES:
        processes.kill_tree(process.pid)
        return Ended(fault=f"printed more than {FLOOD_BYTES:,} bytes")
    if process.returncode:
        _drain(listening, process.stderr)
    return Ended(code=process.returncode, stdout=bytes(printed), stderr=bytes(complaints))


def start_in_background(command: list[str], payload: bytes, cwd: str, env: dict[str, str]) -> Ended:
    """Start a command that outlives this process. Its input is a file, since nobody stays to feed a pipe."""
    from tempfile import TemporaryFile

    try:
        with TemporaryFile() as file:
            file.write(payload)
            file.seek(0)
            in_thread(_spawn(command, cwd, env, file, subprocess.DEVNULL).wait)
    except (OSError, ValueError, TypeError, IndexError) as error:
        return Ended(fault=f"could not be started: {error}")
    return Ended()


def kill_all() -> None:
    """Kill every command and let no other start, in a process that is about to end."""
    _starting.acquire(timeout=1)
    for process in _alive.copy():
        processes.kill_tree(process.pid)


def in_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _spawn(
    command: list[str], cwd: str, env: dict[str, str], stdin: int | IO[bytes], output: int
) -> subprocess.Popen[bytes]:
    return processes.start_apart(
        _argv(command),
        bufsize=0,
        stdin=stdin,
        stdout=output,
        stderr=output,
        cwd=cwd if os.path.isdir(cwd) else None,
        env=env,
    )


def _argv(command: list[str]) -> list[str]:
    """Return what to start for a hook's command.

    A Python file that cannot start by itself gets flex's interpreter, which has `flex.hook`.
    """
    if command[0].startswith(READY):
        return processes.python_command("flex.ready", command[0].removeprefix(READY), *command[1:])
    if not command[0].endswith(".py"):
        return command
    with open(command[0], "rb") as script:
        starts_itself = not WINDOWS and os.access(command[0], os.X_OK) and script.read(2) == b"#!"
    return command if starts_itself else [sys.executable, "-E", *UTF_8, *command]


def _feed(pipe: IO[bytes] | None, payload: bytes) -> None:
    # A hook need not read its input.
    if pipe:
        with suppress(OSError), pipe:
            rest = memoryview(payload)
            while rest:
                rest = rest[pipe.write(rest) :]


def _wait_for_exit(process: subprocess.Popen[bytes], over: threading.Event) -> None:
    process.wait()
    _alive.discard(process)
    over.set()


def _read(pipe: IO[bytes] | None, into: bytearray, over: threading.Event) -> None:
    while pipe and (chunk := pipe.read(65536)):
        into += chunk
        if len(into) > FLOOD_BYTES:
            over.set()
            return


def _drain(reader: threading.Thread, pipe: IO[bytes] | None) -> None:
    """On a busy machine the reader may not have had its turn, and a reply left unread would pass for consent."""
    reader.join(DRAIN_SECONDS)
    while reader.is_alive() and pipe and processes.pipe_is_ready(pipe.fileno()):
        reader.join(DRAIN_SECONDS)
