"""Starting and stopping the relay."""

import os
import socket
import subprocess

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.processes import python_command
from flex.net import listening
from flex.serve.service.control import is_forbidden, wait_until
from flex.serve.service.managers import DETACHED_PREFIXES, SETTINGS
from flex.serve.service.relay import state

CONTROL_LOCK = "relay-control"
START_SECONDS = 60
STOP_SECONDS = 20


def start(home: Home, settings: state.Settings, *, attended: bool = False) -> subprocess.Popen[bytes] | None:
    """Gives the relay's process; None if one with these settings runs already. One with others is replaced.

    An `attended` relay replaces any, and ends with this process.
    """
    if is_forbidden(home) and not attended:
        raise FlexError(
            "FLEX_NO_SERVICE is set, so no background process was started",
            hint="unset it, or keep the relay in the foreground with --foreground",
        )
    with Lock(home, CONTROL_LOCK):
        running = state.read(home, state.Running) if state.is_running(home) else None
        earlier = state.read(home, state.Settings)
        if running and earlier == settings and not attended:
            return None
        # The old relay goes on if the new one's port is taken, unless it is the one that has it.
        if running and running.url.endswith(f":{settings.port}{state.PATH}"):
            _end(home)
        with listening.listen(settings.host, settings.port) as listener:
            _end(home)
            state.save(home, settings)
            try:
                return _spawn(home, listener, attended)
            except BaseException:
                # Or the next start would keep a token that was never shown.
                _end(home)
                if earlier:
                    state.save(home, earlier)
                else:
                    state.clear(home, state.Settings)
                raise


def stop(home: Home) -> bool:
    """False if it was not running."""
    if not os.path.exists(home.path("locks", CONTROL_LOCK)):
        return False
    with Lock(home, CONTROL_LOCK):
        was_running = state.is_running(home)
        _end(home)
    return was_running


def remove(home: Home) -> None:
    """Its token ends with it."""
    stop(home)
    state.clear(home, state.Settings)


def _spawn(home: Home, listener: socket.socket, attended: bool) -> subprocess.Popen[bytes]:
    # It outlives the shell that starts it, and has no use for that shell's keys, nor for the token.
    env = {
        name: value
        for name, value in home.env.items()
        if (name.startswith(DETACHED_PREFIXES) or name in SETTINGS) and not name.endswith(("_TOKEN", "_PASSPHRASE"))
    }
    home.make("logs")
    with open(os.open(state.log_path(home), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600), "wb") as log:
        process = subprocess.Popen(
            python_command(
                "flex.serve.service.relay.keeper", str(listener.fileno()), str(os.getpid()) if attended else ""
            ),
            env=env | {"HOME": home.user, "FLEX_HOME": home.data},
            cwd=os.sep,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    try:
        wait_until(lambda: process.poll() is not None or state.read(home, state.Running) is not None, START_SECONDS)
        if state.read(home, state.Running) is None:
            raise FlexError("the relay did not start", hint=f"see {state.log_path(home)}")
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process


def _end(home: Home) -> None:
    state.clear(home, state.Running)
    if not wait_until(lambda: not state.is_running(home), STOP_SECONDS):
        raise FlexError("the relay did not stop", hint="if its process is suspended, let it go on; it then ends")
