"""The relay's own process. It holds the lock and the socket, and replaces a server that has crashed or is stuck."""

import os
import signal
import sys
import time

from flex.base.home import Home
from flex.base.system import processes
from flex.net import listening
from flex.serve.service.background import RELAY
from flex.serve.service.children import Backoff, Child
from flex.serve.service.log import start_log
from flex.serve.service.relay import state

LOOK_SECONDS = 0.25
RESTART_SECONDS = 1.0
LOCK_SECONDS = 10


def main(descriptor: str, parent: str) -> int:
    """Keep a server running until the relay is stopped, or until the process `parent` ends, if one is named.

    `descriptor` is the listening socket. Requests queue there whenever no server is up.
    """
    listener = processes.take_socket(descriptor)
    home = Home(must_exist=True)
    settings = state.settings(home)
    if settings is None:
        return 1
    start_log(home, RELAY, rotate=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    backoff = Backoff(first=RESTART_SECONDS, longest=RESTART_SECONDS)
    server = Child(
        home,
        "the server",
        f"{__package__}.server",
        [str(listener.fileno())],
        backoff,
        descriptors=[listener.fileno()],
        shares_stderr=True,
    )
    # The socket closes before the lock is free, so whoever waits for the lock can have the port.
    with RELAY.lock(home, wait=LOCK_SECONDS), listener:
        try:
            url = listening.url_of(settings.host, listener.getsockname()[1], tls=bool(settings.certificate))
            RELAY.save(home, state.Running(os.getpid(), url + state.PATH, int(time.time())))
            while _is_wanted(home) and (not parent or processes.is_parent(int(parent))):
                server.start()
                time.sleep(LOOK_SECONDS)
        finally:
            server.stop()
            if _is_wanted(home):
                RELAY.clear(home, state.Running)
    return 0


def _is_wanted(home: Home) -> bool:
    running = RELAY.read(home, state.Running)
    return running is not None and running.pid == os.getpid()
