"""The service's private socket, and what both of its ends agree on."""

from __future__ import annotations

import _socket
import os
import time

import flex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.base.home import Home

SOCKET = "service.sock"
LOCK = "service"
"""The service holds it for as long as it runs."""
LONGEST_ADDRESS = 100
POLL_SECONDS = 0.1
ACCEPTED = b"+"
"""Sent as soon as a query is taken on, so that a client can tell a slow query from a stuck service."""


def socket_path(home: Home) -> str:
    return home.path("run", SOCKET)


def at_socket(home: Home, act: Callable[[str], object]) -> None:
    """Call `bind` or `connect` with the socket's address, which the system limits to about a hundred bytes."""
    path = socket_path(home)
    if len(os.fsencode(path)) <= LONGEST_ADDRESS:
        act(path)
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        act(f"/proc/self/fd/{folder}/{SOCKET}")
    finally:
        os.close(folder)


def program_identity() -> str:
    """Return a text that changes with any upgrade. Two different programs never answer for each other."""
    try:
        stat = os.stat(flex.__file__)
    except OSError:
        return "removed"
    return f"{flex.__version__}:{stat.st_ino}:{stat.st_mtime_ns}"


def exchange(home: Home, request: str, accept_seconds: float, waiting: Callable[[float], bool]) -> bytes:
    """Send a line of JSON that holds `program`. The reply is empty or cut short if the service did not answer.

    `waiting` is told how long it has been, and says whether to wait on.
    """
    if not hasattr(_socket, "AF_UNIX") or not os.path.exists(socket_path(home)):
        return b""
    # The `socket` module would import enum and selectors, for nothing.
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        link.settimeout(accept_seconds)
        at_socket(home, link.connect)
        link.sendall(request.encode() + b"\n")
        return _receive(link, waiting) if link.recv(1) == ACCEPTED else b""
    except OSError:
        return b""
    finally:
        link.close()


def _receive(link: _socket.socket, waiting: Callable[[float], bool]) -> bytes:
    began = time.monotonic()
    link.settimeout(POLL_SECONDS)
    pieces: list[bytes] = []
    while not pieces or pieces[-1]:
        try:
            pieces.append(link.recv(1 << 20))
        except TimeoutError:
            if not waiting(time.monotonic() - began):
                raise
    return b"".join(pieces)
