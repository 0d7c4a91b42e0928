"""The unread pages of long answers, so that paging neither runs a query again nor sees the cell change."""

from __future__ import annotations

import threading
import time
from collections import deque, namedtuple

from flex.base.errors import FlexError

KEPT_SECONDS = 300.0
MOST_SNAPSHOTS = 16
MOST_BYTES = 32 * 2**20


class Request(namedtuple("Request", ("text", "cell", "params", "reach"))):
    """`reach` is what the caller could read. Pages are not served on once that has changed."""

    def asks_for(self, earlier: Request) -> bool:
        """Whatever a request for the next page leaves out matches anything."""
        return all(not mine or mine == theirs for mine, theirs in zip(self, earlier, strict=True))


class Snapshot:
    def __init__(self, pages: deque[bytes], used: float) -> None:
        self.pages = pages
        self.used = used


class Snapshots:
    """The least recently used snapshots go first. The newest always stays: its number of pages is already bounded."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Request, Snapshot] = {}
        self._sweep: threading.Timer | None = None

    def keep(self, request: Request, pages: list[bytes]) -> None:
        with self._lock:
            self._kept.pop(request, None)
            self._put(request, deque(pages))
            self._trim()
            self._sweep_later()

    def next_page(self, request: Request) -> bytes:
        with self._lock:
            self._trim()
            matches = [earlier for earlier in self._kept if request.asks_for(earlier)]
            if not matches:
                raise FlexError(
                    "no further page is waiting for that query: it was read to its end, has expired or was not run",
                    hint="send the query without the leading ! to run it from its first page",
                )
            found = request if request in matches else matches[-1]
            pages = self._kept.pop(found).pages
            page = pages.popleft()
            self._put(found, pages)
            return page

    def _sweep_later(self) -> None:
        """See to it that expired pages go even if no call follows."""
        if self._kept and self._sweep is None:
            self._sweep = threading.Timer(KEPT_SECONDS, self._sweep_now)
            self._sweep.daemon = True
            self._sweep.start()

    def _sweep_now(self) -> None:
        with self._lock:
            self._sweep = None
            self._trim()
            self._sweep_later()

    def _put(self, request: Request, pages: deque[bytes]) -> None:
        if pages:
            self._kept[request] = Snapshot(pages, time.monotonic())

    def _trim(self) -> None:
        sizes = {request: sum(map(len, snapshot.pages)) for request, snapshot in self._kept.items()}
        for request, snapshot in list(self._kept.items()):
            too_many = len(sizes) > MOST_SNAPSHOTS
            too_large = len(sizes) > 1 and sum(sizes.values()) > MOST_BYTES
            expired = time.monotonic() - snapshot.used > KEPT_SECONDS
            if too_many or too_large or expired:
                del self._kept[request], sizes[request]
