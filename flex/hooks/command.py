"""Runs hooks' commands side by side, each under its deadline. Whatever one does, the result is an answer."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from flex.base import fast_json
from flex.base.home import Home
from flex.hooks.dispatch import Answer
from flex.hooks.event import Event
from flex.hooks.registry import Handler
from flex.hooks.translate import valid_unicode

ANCESTORS = "FLEX_HOOK"
"""This variable names the hooks that a process descends from, so that a hook which starts an agent does not loop."""
SESSION_END_SECONDS = 2.0
"""Codex gives that event three at most."""
FLOOD_BYTES = 1_000_000
DRAIN_SECONDS = 0.2
"""The wait for output still in the pipe, which a child that the hook left running may hold open for ever."""

_alive: "set[subprocess.Popen[bytes]]" = set()
_starting = threading.Lock()


class Running:
    """One command, started and watched by a thread of its own."""

    def __init__(self, handler: Handler, event: Event, seconds: float, env: dict[str, str]) -> None:
        self.answer = Answer(handler.name, fault=f"did not end within {seconds:g} s")
        self._over = threading.Event()
        self._thread = _in_thread(lambda: self._run(handler, event, seconds, env))

    def wait(self) -> Answer:
        self._thread.join()
        return self.answer

    def _run(self, handler: Handler, event: Event, seconds: float, env: dict[str, str]) -> None:
        try:
            payload = json.dumps(vars(event)).encode() + b"\n"
            with _starting:
                process = subprocess.Popen(
                    _argv(handler.command),
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=event.cwd if os.path.isdir(event.cwd) else None,
                    env=env,
                    start_new_session=True,
                )
                _alive.add(process)
        except (OSError, ValueError, TypeError, IndexError, RecursionError) as error:
            self.answer.fault = f"could not be started: {error}"
            return
        printed, complaints = bytearray(), bytearray()
        _in_thread(lambda: _feed(process.stdin, payload))
        _in_thread(lambda: self._wait_for_exit(process))
        reading = _in_thread(lambda: self._read(process.stdout, printed))
        listening = _in_thread(lambda: self._read(process.stderr, complaints))
        if not self._over.wait(seconds):
            _kill(process)
            return
        reading.join(DRAIN_SECONDS)
        if max(len(printed), len(complaints)) > FLOOD_BYTES:
            _kill(process)
            self.answer.fault = f"printed more than {FLOOD_BYTES:,} bytes"
        elif process.returncode:
            listening.join(DRAIN_SECONDS)
            self.answer.fault = f"exited with {process.returncode}{_last_line(complaints)}"
        else:
            self.answer = _parse_answer(handler.name, bytes(printed))

    def _wait_for_exit(self, process: "subprocess.Popen[bytes]") -> None:
        process.wait()
        _alive.discard(process)
        self._over.set()

    def _read(self, pipe: IO[bytes] | None, into: bytearray) -> None:
        while pipe and (chunk := pipe.read(65536)):
            into += chunk
            if len(into) > FLOOD_BYTES:
                self._over.set()
                return


def start(home: Home, handlers: list[Handler], event: Event) -> list[Running]:
    ancestors = home.env.get(ANCESTORS, "").split()
    running = []
    for handler in handlers:
        if handler.name in ancestors:
            continue
        seconds = handler.timeout
        if event.name == "session_end":
            seconds = min(seconds, SESSION_END_SECONDS)
        env = home.env | {ANCESTORS: " ".join([*ancestors, handler.name])}
        running.append(Running(handler, event, seconds, env))
    return running


def kill_all() -> None:
    """Kill every command and let no other start, in a process that is about to end."""
    _starting.acquire(timeout=1)
    for process in _alive.copy():
        _kill(process)


def _argv(command: list[str]) -> list[str]:
    """A Python file that cannot start by itself gets flex's interpreter, which has `flex.hook`."""
    if not command[0].endswith(".py"):
        return command
    with open(command[0], "rb") as script:
        starts_itself = os.name != "nt" and os.access(command[0], os.X_OK) and script.read(2) == b"#!"
    return command if starts_itself else [sys.executable, "-E", *command]


def _in_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _feed(pipe: IO[bytes] | None, payload: bytes) -> None:
    # A hook need not read its input.
    if pipe:
        with suppress(OSError), pipe:
            rest = memoryview(payload)
            while rest:
                rest = rest[pipe.write(rest) :]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _last_line(complaints: bytearray) -> str:
    from flex.text.redact import redact

    lines = redact(complaints[-8000:].decode(errors="replace")).strip().splitlines()
    if not lines:
        return ""
    message = f": {lines[-1][:200]}"
    if any(f"No module named '{name}'" in lines[-1] for name in ("flex", "flex.hook")):
        message += " (for flex.hook, add the .py file alone, and without its #! line)"
    return message


def _parse_answer(name: str, printed: bytes) -> Answer:
    said = fast_json.parse_object(printed) if printed.strip() else {}
    if said is None:
        return Answer(name, fault='printed something other than one JSON object, such as {"context": "..."}')
    context, deny = said.get("context") or "", said.get("deny") or ""
    if deny is True:
        deny = f"The hook '{name}' denied this call."
    if not (isinstance(context, str) and isinstance(deny, str)):
        return Answer(name, fault="printed a `context` or `deny` that is not a string")
    unknown = sorted(said.keys() - {"context", "deny"})
    fault = f"printed the key '{unknown[0][:40]}'; the keys are `context` and `deny`" if unknown else ""
    return Answer(name, context=valid_unicode(context), deny=valid_unicode(deny), fault=fault)
