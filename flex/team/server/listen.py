"""Puts the server on a socket, and keeps it there until a signal."""

import logging
import signal
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType

import uvicorn

from flex.base.errors import FlexError
from flex.net import listening
from flex.team.server.app import Server, log
from flex.team.server.store import Store

TIDY_SECONDS = 2
DRAIN_SECONDS = 10


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    certificate: str | None = None
    key: str | None = None
    behind_proxy: bool = False

    def bind(self) -> socket.socket:
        """Return the listening socket. Refuse to put tokens and memory on a network in the clear."""
        listening.check_certificate(self.certificate, self.key)
        if listening.is_exposed(self.host) and not (self.certificate or self.behind_proxy):
            raise FlexError(
                f"{self.host} is not a loopback address, and without TLS tokens would travel in the clear",
                hint="give --tls-cert and --tls-key, or --behind-proxy if a proxy in front does the TLS",
            )
        return listening.listen(self.host, self.port)

    def url(self, listener: socket.socket) -> str:
        return listening.url_of(self.host, listener.getsockname()[1], tls=bool(self.certificate))


def serve(store: Store, endpoint: Endpoint, listener: socket.socket, per_minute: int, up: Callable[[], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    server = Server(store, per_minute)

    class Runner(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            server.events.closing = True
            super().handle_exit(sig, frame)

    runner = Runner(
        uvicorn.Config(
            server.app,
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            proxy_headers=endpoint.behind_proxy,
            ssl_certfile=endpoint.certificate,
            ssl_keyfile=endpoint.key,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
    )
    # uvicorn raises the signal again when it has drained, which would end the process before the store is closed.
    signal.signal(signal.SIGTERM, runner.handle_exit)
    stop = threading.Event()
    tidier = threading.Thread(target=_keep_tidy, args=(store, stop), daemon=True)
    tidier.start()
    try:
        up()
        runner.run([listener])
    finally:
        stop.set()
        tidier.join(DRAIN_SECONDS)


def _keep_tidy(store: Store, stop: threading.Event) -> None:
    more = False
    while not stop.wait(0 if more else TIDY_SECONDS):
        try:
            more = store.tidy()
        except FlexError as error:
            more = False
            log.error(error.message)
