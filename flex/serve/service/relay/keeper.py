"""The relay's own process. It holds the lock and the socket, and replaces a server that has crashed or is stuck."""

import os
import signal
import socket
import subprocess
import sys
import time

from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.processes import python_command
from flex.serve.service.relay import state

LOOK_SECONDS = 0.25
RESTART_SECONDS = 1.0
LOCK_SECONDS = 10


def main(descriptor: str, parent: str) -> int:
    """`descriptor` is the listening socket. Requests queue there whenever no server is up.

    `parent` is the process to end with, if any.
    """
    home = Home(must_exist=True)
    settings = state.read(home, state.Settings)
    if settings is None:
        return 1
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # The socket closes before the lock is free, so whoever waits for the lock can have the port.
    with Lock(home, state.LOCK, wait=LOCK_SECONDS), socket.socket(fileno=int(descriptor)) as listener:
        try:
            state.announce(home, settings, listener.getsockname()[1])
            while (code := _keep_server(home, listener, parent)) is not None:
                print(f"{time.strftime('%F %T')} the server ended with code {code}", file=sys.stderr, flush=True)
                time.sleep(RESTART_SECONDS)
                if not _is_wanted(home):
                    break
        finally:
            if _is_wanted(home):
                state.clear(home, state.Running)
    return 0


def _keep_server(home: Home, listener: socket.socket, parent: str) -> int | None:
    """The server's exit code, or None when the relay is to end."""
    command = python_command("flex.serve.service.relay.server", str(listener.fileno()))
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]) as server:
        try:
            while server.poll() is None:
                if not _is_wanted(home) or parent not in ("", str(os.getppid())):
                    return None
                time.sleep(LOOK_SECONDS)
            return server.returncode
        finally:
            server.kill()


def _is_wanted(home: Home) -> bool:
    running = state.read(home, state.Running)
    return running is not None and running.pid == os.getpid()
