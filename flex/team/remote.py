"""A node's calls to one server."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from flex.base.errors import FlexError, UsageError
from flex.net.listening import is_loopback
from flex.team.protocol import MOST_BODY_BYTES, Hit, Page, Push, Receipt, Search, Welcome

TRIES = 3
LONGEST_PAUSE = 30
MOST_ANSWER_BYTES = 100_000_000

Shape = TypeVar("Shape")


class RewoundError(FlexError):
    """The server no longer has what it once acknowledged or sent."""


class _Ready(msgspec.Struct):
    deployment: str


def _is_address(text: str) -> bool:
    """Tell whether the text is an http or https address with no user, query or fragment."""
    try:
        parts = urlsplit(text)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.query or parts.fragment:
        return False
    return parts.netloc.isprintable() and " " not in parts.netloc and "@" not in parts.netloc


def normal_url(text: str) -> str:
    """Return the address in its usual form. Refuse one that would put the token on a network in the clear."""
    text = text.strip()
    if not _is_address(text):
        raise UsageError(
            "that is not a server's address",
            hint="write it as https://HOST[:PORT][/PATH]; the token comes from FLEX_TEAM_TOKEN or a prompt",
        )
    parts = urlsplit(text)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise FlexError(
            f"{parts.hostname} is another machine, and over http the token would travel in the clear",
            hint="use its https:// address, or reach it through a tunnel such as `ssh -L`",
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


class Remote:
    """A connection to one team server. Every call may safely be made twice."""

    def __init__(self, url: str, token: str = "", *, ca_file: str | None = None, tries: int = TRIES) -> None:
        from flex.net.client import Client

        self.url = url
        try:
            # Loading the system's certificates is slow, and plain http has no use for them.
            trust_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http:") else None
            trust = ssl.create_default_context(cafile=ca_file) if ca_file else trust_nobody
        except OSError as error:
            raise FlexError(f"cannot read certificates from {ca_file}: {error}", hint="give a PEM file") from error
        self._http = Client(
            url,
            headers={"Content-Type": "application/json"},
            credentials={"Authorization": f"Bearer {token}"} if token else None,
            attempts=tries,
            backoff=0.2,
            patience=LONGEST_PAUSE,
            max_bytes=MOST_ANSWER_BYTES,
            trust=trust,
        )

    def __enter__(self) -> Remote:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def deployment(self) -> str:
        return self._call("GET", "/readyz", _Ready).deployment

    def welcome(self) -> Welcome:
        return self._call("GET", "/v1/member", Welcome)

    def push(self, pushed: Push) -> Receipt:
        from flex.net.replies import HttpError

        try:
            receipt = self._call("POST", "/v1/push", Receipt, content=msgspec.json.encode(pushed))
        except HttpError as error:
            if error.status != 413:
                raise
            # A proxy may take less than the server does: nginx, by default, a quarter.
            half = len(pushed.writes) // 2
            if not half:
                error.hint = f"have the proxy in front of the server take requests of {MOST_BODY_BYTES:,} bytes"
                raise
            first = self.push(Push(pushed.machine, pushed.writes[:half], pushed.mark))
            second = self.push(Push(pushed.machine, pushed.writes[half:], first.mark))
            return Receipt(first.acks + second.acks, second.mark)
        if len(receipt.acks) != len(pushed.writes):
            raise self._not_a_team_server("it acknowledged other writes than were sent")
        return receipt

    def pull(self, cursor: str) -> Page:
        return self._call("GET", "/v1/pull", Page, params={"cursor": cursor})

    def search(self, asked: Search) -> list[Hit]:
        return self._call("POST", "/v1/search", list[Hit], content=msgspec.json.encode(asked))

    def changes(self) -> Iterator[None]:
        """Yield whenever there may be something to pull, until the connection ends."""
        return (None for line in self._http.lines("/v1/events") if line.startswith("data:"))

    def _call(self, method: str, path: str, shape: type[Shape], **parts: Any) -> Shape:
        try:
            response = self._http.request(method, path, ok=(401, 404, 409), **parts)
        except FlexError as error:
            if "CERTIFICATE_VERIFY_FAILED" in error.message:
                error.hint = "check the host's name; for a private certificate, give --ca-file"
            raise
        if response.status == 401:
            raise FlexError(
                f"{self.url} does not take the token: it is unknown there, or revoked",
                hint="ask the server's operator for one, and run `flex team join URL` with it",
            )
        if response.status == 409:
            raise RewoundError(f"{self.url} has lost what it once had", hint="run `flex team push`")
        if response.status == 404:
            raise self._not_a_team_server(f"it has no {path}")
        try:
            return msgspec.json.decode(response.content, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._not_a_team_server(str(error)) from error

    def _not_a_team_server(self, why: str) -> FlexError:
        return FlexError(f"{self.url} does not answer like a flex team server ({why})", hint="check the address")
