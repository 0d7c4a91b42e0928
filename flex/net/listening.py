"""What the relay, the team server and their clients all need to know of addresses, certificates and tokens."""

import hashlib
import ipaddress
import os
import socket
import ssl

from flex.base.errors import FlexError, UsageError

BACKLOG = 2048


def is_loopback(host: str) -> bool:
    """Whether a host is this machine, by its spelling alone: what a name resolves to may change before it is used."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_exposed(host: str) -> bool:
    """Whether other machines could reach a server that listens there."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise FlexError(f"{host!r} is not an address of this machine", hint="leave out --host for 127.0.0.1") from error
    return not all(is_loopback(str(address[0])) for *_, address in found)


def check_certificate(certificate: str | None, key: str | None) -> None:
    if certificate is None:
        if key is not None:
            raise UsageError("--tls-key needs its certificate", hint="add --tls-cert FILE")
        return
    try:
        # Without a password, OpenSSL would ask for one on the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise FlexError(
            f"cannot use the certificate {certificate}: {error.strerror}",
            hint="--tls-cert and --tls-key take PEM files that belong together, the key without a password",
        ) from error


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=BACKLOG)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise FlexError(
            f"cannot listen on {host} port {port}: {reason}", hint="choose another with --port; 0 takes any free one"
        ) from error
    # Connections inherit it. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, port: int, *, tls: bool) -> str:
    scheme = "https" if tls else "http"
    if ":" in host:
        host = f"[{host}]"
    return f"{scheme}://{host}:{port}"


def bearer_token(authorization: str) -> str:
    """Return the token of a Bearer header, or an empty string for any other kind."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def token_digest(token: str) -> str:
    """Return the hash that a server keeps. flex's tokens are 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
