"""The service's private socket, and what both of its ends agree on.

Python has no Unix sockets on Windows. There the service listens on a loopback port, which any user can reach or, once
the service has ended, take. So the socket's file holds the port and two passwords, and each end must say its own.
"""

from __future__ import annotations

import _socket
import os
import time

import flex
from flex.base.system import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from collections.abc import Callable

    from flex.base.home import Home

SOCKET = "service.sock"
LOCK = "service"
"""The service holds it for as long as it runs."""
LONGEST_ADDRESS = 100
OPEN_FILES = "/proc/self/fd"
POLL_SECONDS = 0.1
ON_A_PORT = WINDOWS
LOOPBACK = "127.0.0.1"
PASSWORD_BYTES = 32
BACKLOG = 64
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
    if os.path.isdir(OPEN_FILES):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            act(f"{OPEN_FILES}/{folder}/{SOCKET}")
        finally:
            os.close(folder)
        return
    # macOS has no such folder, and its TMPDIR is long itself. Nobody else can replace a link of ours in /tmp.
    link = f"/tmp/flexcell-{os.urandom(8).hex()}"
    os.symlink(os.path.dirname(path), link)
    try:
        act(f"{link}/{SOCKET}")
    finally:
        os.unlink(link)


def listen(home: Home) -> socket.socket:
    import socket

    if not ON_A_PORT:
        listener = socket.socket(socket.AF_UNIX)
        at_socket(home, listener.bind)
        os.chmod(socket_path(home), 0o600)
        listener.listen(BACKLOG)
        return listener
    from flex.base.atomic import write_whole

    listener = socket.create_server((LOOPBACK, 0), backlog=BACKLOG)
    port: int = listener.getsockname()[1]
    write_whole(socket_path(home), [port.to_bytes(2), os.urandom(2 * PASSWORD_BYTES)])
    return listener


def admit(home: Home, link: socket.socket) -> bool:
    """Tell whether a client of the service is its own user."""
    if not ON_A_PORT:
        return True
    import hmac

    try:
        _, clients, services = _port_and_passwords(home)
        if not hmac.compare_digest(link.recv(PASSWORD_BYTES), clients):
            return False
    except OSError:
        return False
    link.sendall(services)
    return True


def _port_and_passwords(home: Home) -> tuple[int, bytes, bytes]:
    with open(socket_path(home), "rb") as file:
        return int.from_bytes(file.read(2)), file.read(PASSWORD_BYTES), file.read(PASSWORD_BYTES)


def _connect(home: Home, link: _socket.socket) -> None:
    if not ON_A_PORT:
        at_socket(home, link.connect)
        return
    from flex.base.locks import is_held

    # Windows takes seconds to find that nobody listens.
    if is_held(home, LOCK) is False:
        raise ConnectionRefusedError
    port, clients, services = _port_and_passwords(home)
    link.connect((LOOPBACK, port))
    link.sendall(clients)
    if link.recv(PASSWORD_BYTES) != services:
        raise ConnectionRefusedError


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
    if not os.path.exists(socket_path(home)):
        return b""
    # The `socket` module would import enum and selectors, for nothing.
    link = _socket.socket(_socket.AF_INET if ON_A_PORT else _socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        link.settimeout(accept_seconds)
        _connect(home, link)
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
