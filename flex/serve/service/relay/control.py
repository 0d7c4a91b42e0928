"""Starting and stopping the relay."""

import os
import socket
import subprocess

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system.processes import python_command
from flex.net import listening
from flex.serve.service import background
from flex.serve.service.background import RELAY, wait_until
from flex.serve.service.relay import state

START_SECONDS = 60
STOP_SECONDS = 20


def start(home: Home, settings: state.Settings, *, attended: bool = False) -> subprocess.Popen[bytes] | None:
    """Start the relay and return its process, or None if one with these settings runs. One with others is replaced.

    An `attended` relay replaces any, and ends with this process.
    """
    if not attended:
        background.refuse_if_forbidden(home, instead="keep the relay in the foreground with --foreground")
    with RELAY.control_lock(home):
        running = state.running(home)
        earlier = state.settings(home)
        if running and earlier == settings and not attended:
            return None
        # The old relay goes on if the new one's port is taken, unless it is the one that has it.
        if running and running.url.endswith(f":{settings.port}{state.PATH}"):
            _end(home)
        with listening.listen(settings.host, settings.port) as listener:
            _end(home)
            RELAY.save(home, settings)
            try:
                return _spawn(home, listener, attended)
            except BaseException:
                # Or the next start would keep a token that was never shown.
                _end(home)
                if earlier:
                    RELAY.save(home, earlier)
                else:
                    RELAY.clear(home, state.Settings)
                raise


def stop(home: Home) -> bool:
    """Stop the relay, and tell whether it was running."""
    return RELAY.stop(home, _end)


def remove(home: Home) -> None:
    """Stop the relay, and forget its settings and its token."""
    stop(home)
    RELAY.clear(home, state.Settings)


def _spawn(home: Home, listener: socket.socket, attended: bool) -> subprocess.Popen[bytes]:
    env = {"HOME": home.user, "FLEX_HOME": home.data}
    for name, value in home.env.items():
        is_needed = name.startswith(background.SYSTEM_PREFIXES) or name in background.FLEX_SETTINGS
        if is_needed and not name.endswith(("_TOKEN", "_PASSPHRASE")):
            env.setdefault(name, value)
    parent = str(os.getpid()) if attended else ""
    command = python_command(f"{__package__}.keeper", str(listener.fileno()), parent)
    home.make("logs")
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
    with open(os.open(RELAY.log_path(home), flags, 0o600), "wb") as log:
        process = background.start_detached(command, env, log=log, descriptors=[listener.fileno()])
    try:
        wait_until(lambda: process.poll() is not None or RELAY.read(home, state.Running) is not None, START_SECONDS)
        if RELAY.read(home, state.Running) is None:
            raise FlexError("the relay did not start", hint=f"see {RELAY.log_path(home)}")
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process


def _end(home: Home) -> None:
    RELAY.clear(home, state.Running)
    if not wait_until(lambda: not RELAY.is_running(home), STOP_SECONDS):
        raise FlexError("the relay did not stop", hint="if its process is suspended, let it go on; it then ends")
