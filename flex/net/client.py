"""The one HTTP client: pacing, retries that honour the service's headers, timeouts, size limits and proxies.

    with Client("https://api.example.com", credentials={"Authorization": f"Bearer {token}"}, pace=1) as http:
        rows = http.get("/rows", params={"since": 5}).json()
        http.request("POST", "/rows", json=rows, ok=(409,))
        http.download("/big.gz", "big.gz.part", max_bytes=10**9)

Every failure is an `HttpError`, which is a `FlexError`.
"""

import os
import ssl
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

import httpx2

from flex import __version__
from flex.net.listening import is_loopback
from flex.net.pacing import Pacer
from flex.net.replies import HttpError, NotJson, Response, Retry, asked_wait

T = TypeVar("T")
TEMPORARY = frozenset({408, 429, 500, 502, 503, 504})
"""Statuses that say nothing about the request itself."""
MAX_REDIRECTS = 10
MAX_ERROR_BYTES = 65_536
SLOWEST_REPLY = 4
"""A reply that trickles in may take this many timeouts in all. Downloads have no such bound."""


class _TryAgain(Exception):
    def __init__(self, error: HttpError) -> None:
        self.error = error


class Client:
    """`credentials` are headers that only `base_url`'s own scheme, host and port ever see.

    `pace` is the least number of seconds between requests, and `turn` may hold one back for longer. A request is made
    up to `attempts` times, so pass 1 for one that must not be repeated. A service that asks for a wait longer than
    `patience` seconds is not waited for: the error carries `retry_at`. `note` is told of long waits. Without `proxy`,
    the usual `*_PROXY` variables apply; neither is used for this machine's own addresses. `trust` replaces the
    system's certificates.
    """

    def __init__(
        self,
        base_url: str = "",
        *,
        headers: Mapping[str, str] | None = None,
        credentials: Mapping[str, str] | None = None,
        pace: float = 0,
        turn: Callable[[], None] = lambda: None,
        attempts: int = 4,
        backoff: float = 0.5,
        patience: float = 90,
        timeout: float = 30,
        max_bytes: int = 64 << 20,
        proxy: str | None = None,
        note: Callable[[str], None] = lambda _: None,
        trust: ssl.SSLContext | None = None,
    ) -> None:
        self._trust: ssl.SSLContext | bool = trust or True
        self.base_url = base_url.rstrip("/")
        self._origin = _origin_of(_checked(base_url)) if base_url else None
        self.headers = {"User-Agent": f"flexcell/{__version__}", **(headers or {})}
        self.credentials = dict(credentials or {})
        self.attempts, self.backoff = attempts, backoff
        self.timeout, self.max_bytes, self.note = timeout, max_bytes, note
        self._proxy = proxy
        self._pacer = Pacer(pace, patience, turn, note)
        self._clients: dict[bool, httpx2.Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def get(self, url: str = "", **options: Any) -> Response:
        return self.request("GET", url, **options)

    def request(self, method: str, url: str = "", **options: Any) -> Response:
        """Make a request. `url` is whole, or a path under the base. The options are those of `fetch`."""
        return self.fetch(url, lambda response: response, method=method, **options)

    def fetch(
        self,
        url: str,
        parse: Callable[[Response], T],
        *,
        method: str = "GET",
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        content: bytes | None = None,
        ok: Collection[int] = (),
        retry: Collection[int] = (),
    ) -> T:
        """Return what `parse` makes of the reply; it may raise `Retry`. Statuses in `ok` reach it too, beside 2xx."""
        address = self._address(url, params)

        def once() -> T:
            with self._open(method, address, headers or {}, json=json, content=content) as reply:
                if not reply.is_success and reply.status_code not in ok:
                    raise self._refusal(reply, retry)
                response = self._read(reply)
            try:
                return parse(response)
            except Retry as wrong:
                message = f"{_shown(address)} {wrong}"
                raise _TryAgain(HttpError(message, hint="try again later", status=response.status)) from None
            except NotJson as error:
                raise _TryAgain(error) from None

        return self._with_retries(address, once)

    def download(self, url: str, path: str, *, max_bytes: int, progress: Callable[[int], None] = lambda _: None) -> int:
        """Stream to `path`, carrying on from the bytes it already has, and give its size.

        After a failure the file keeps what arrived. It may hold the start of an older version: check a digest.
        """
        address = self._address(url, None)

        def once() -> int:
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                have = file.tell()
                wanted = {"Accept-Encoding": "identity"}
                if have:
                    wanted["Range"] = f"bytes={have}-"
                with self._open("GET", address, wanted) as reply:
                    span = reply.headers.get("content-range", "")
                    if have and reply.status_code == 416 and span == f"bytes */{have}" and have <= max_bytes:
                        return have
                    resumed = reply.status_code == 206 and span.startswith(f"bytes {have}-")
                    if reply.status_code not in (200, 206, 416):
                        raise self._refusal(reply, ())
                    if not resumed:
                        have = file.truncate(0)
                        if reply.status_code != 200:
                            raise _TryAgain(HttpError(f"{_shown(address)} sent the wrong part", hint="try again"))
                    _refuse_large(address, have + _declared_length(reply), max_bytes)
                    # Raw, because some servers label a .gz file as compressed in transit.
                    for piece in reply.iter_raw():
                        have += len(piece)
                        _refuse_large(address, have, max_bytes)
                        file.write(piece)
                        progress(have)
                    total = span.rpartition("/")[2]
                    if resumed and total.isdecimal() and have < int(total):
                        raise _TryAgain(HttpError(f"{_shown(address)} sent only a part", hint="try again"))
            return have

        return self._with_retries(address, once)

    def lines(self, url: str) -> Iterator[str]:
        """Yield an event stream's lines until it ends, breaks or falls silent. One that is refused has none."""
        with suppress(httpx2.RequestError), self._open("GET", self._address(url, None), {}) as reply:
            yield from reply.iter_lines() if reply.is_success else ()

    def _address(self, url: str, params: Mapping[str, Any] | None) -> httpx2.URL:
        if url.lower().startswith(("http://", "https://")) or not self.base_url:
            address = _checked(url)
        elif url:
            address = _checked(f"{self.base_url}/{url.lstrip('/')}")
        else:
            address = _checked(self.base_url)
        return address.copy_merge_params(params) if params else address

    def _with_retries(self, address: httpx2.URL, once: Callable[[], T]) -> T:
        attempt = 0
        while True:
            self._pacer.wait(address.host)
            try:
                return once()
            except _TryAgain as again:
                error = again.error
            except (httpx2.LocalProtocolError, UnicodeEncodeError):
                # The library's message would quote the header, which may be a token.
                raise HttpError(
                    f"a header for {_shown(address)} holds characters that HTTP does not allow", hint="check the token"
                ) from None
            except httpx2.RequestError as cause:
                why = "it timed out" if isinstance(cause, httpx2.TimeoutException) else str(cause) or "it broke off"
                error = HttpError(
                    f"no whole reply from {_shown(address)}: {why}", hint="check the address, the network and any proxy"
                )
            attempt += 1
            error.retry_at = self._pacer.retry_at
            if attempt >= self.attempts or self._pacer.out_of_patience:
                raise error
            self._pacer.back_off(self.backoff * 2 ** (attempt - 1))

    @contextmanager
    def _open(
        self, method: str, address: httpx2.URL, headers: Mapping[str, str], **body: Any
    ) -> Iterator[httpx2.Response]:
        for _ in range(MAX_REDIRECTS):
            ours = self.credentials if _origin_of(address) == self._origin else {}
            with self._client(address).stream(
                method, address, headers={**self.headers, **headers, **ours}, timeout=self.timeout, **body
            ) as reply:
                self._pacer.answered(asked_wait(reply.headers))
                if reply.next_request is None:
                    yield reply
                    return
                target = _checked(str(reply.next_request.url))
            # A body is the user's data, and is meant for the host that they named.
            leaves = method not in ("GET", "HEAD") and _origin_of(target) != _origin_of(address)
            if leaves or (address.scheme, target.scheme) == ("https", "http"):
                raise HttpError(
                    f"{_shown(address)} redirects to {_shown(target)}, which was not followed",
                    hint="give that address, if you trust it",
                )
            address = target
        raise HttpError(f"{_shown(address)} redirects without end", hint="check the address")

    def _client(self, address: httpx2.URL) -> httpx2.Client:
        local = is_loopback(address.host)
        if local not in self._clients:
            try:
                # A client given a transport reads no proxy variables.
                proxy = None if local else self._proxy
                transport = httpx2.HTTPTransport(verify=self._trust, proxy=proxy) if local or proxy else None
                self._clients[local] = httpx2.Client(transport=transport, verify=self._trust)
            except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
                raise HttpError(
                    f"cannot use this machine's proxy or certificate settings ({type(error).__name__})",
                    hint="a proxy starts with http:// or https://; check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE",
                ) from None
        # Cookies ignore the port, so they could carry a login to another service.
        self._clients[local].cookies.clear()
        return self._clients[local]

    def _read(self, reply: httpx2.Response, *, only_start: bool = False) -> Response:
        body = bytearray()
        deadline = time.monotonic() + self.timeout * SLOWEST_REPLY
        for piece in reply.iter_bytes():
            body += piece
            if only_start and len(body) > MAX_ERROR_BYTES:
                break
            _refuse_large(reply.url, len(body), self.max_bytes)
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("")
        following = reply.links.get("next", {}).get("url")
        url = reply.url.copy_with(userinfo=b"")
        return Response(reply.status_code, reply.headers, bytes(body), str(url), following and _joined(url, following))

    def _refusal(self, reply: httpx2.Response, retry: Collection[int]) -> Exception:
        status, reason = reply.status_code, self._read(reply, only_start=True).reason
        for secret in filter(None, self.credentials.values()):
            reason = reason.replace(secret.rpartition(" ")[2] or secret, "[token]")
        # GitHub says 403 where others say 429.
        limited = status == 429 or (status == 403 and (self._pacer.limited or "rate limit" in reason.lower()))
        if limited and status == 403 and not self._pacer.limited:
            # Its secondary limit may name no time, and then means a minute.
            self._pacer.answered(60)
        is_temporary = limited or status in TEMPORARY or status in retry
        message = f"{_shown(reply.url)} answered {status}"
        if limited:
            message += " (rate limit)"
        if reason:
            message += f": {reason}"
        error = HttpError(
            message,
            hint=self._pacer.hint if is_temporary else "check the address and any token",
            status=429 if limited else status,
        )
        return _TryAgain(error) if is_temporary else error


def _declared_length(reply: httpx2.Response) -> int:
    length: str = reply.headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


def _refuse_large(address: httpx2.URL, size: int, limit: int) -> None:
    if size > limit:
        raise HttpError(f"{_shown(address)} sends more than the {limit:,} bytes allowed", hint="check the address")


def _checked(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 65_536:
            return address
    except (httpx2.InvalidURL, ValueError):
        pass
    raise HttpError(f"{url.rpartition('@')[2]!r} is not a web address", hint="give one that starts with https://")


def _joined(base: httpx2.URL, link: str) -> str:
    try:
        return str(base.join(link))
    except (httpx2.InvalidURL, ValueError):
        raise HttpError(f"{_shown(base)} links to a next page that is no address", hint="try again later") from None


def _origin_of(address: httpx2.URL) -> tuple[str, str, int | None]:
    return address.scheme, address.host, address.port


def _shown(address: httpx2.URL) -> str:
    """Spell an address for a message, without its password or its query, which may be signed."""
    return str(address.copy_with(userinfo=b"", query=None, fragment=None))
