"""What a request gives back, and what a service's headers say about waiting."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flex.base import limits, times
from flex.base.errors import FlexError

EPOCH_FROM = 1e9
"""`X-RateLimit-Reset` is a moment for some services and a number of seconds for others."""


class HttpError(FlexError):
    """`status` is None when no whole reply came. `retry_at` is when the service asked to be called again."""

    def __init__(
        self, message: str, *, hint: str = "", status: int | None = None, retry_at: float | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.status = status
        self.retry_at = retry_at


class Retry(Exception):
    """Raised by a request's `parse` when a reply is wrong in a way that asking again may cure."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """Names match in any case."""
    content: bytes
    url: str
    """After redirects, without any password."""
    next: str | None = None
    """The address in `Link: <...>; rel="next"`."""

    @property
    def text(self) -> str:
        return self.content.decode("utf-8-sig", "replace")

    def json(self) -> Any:
        try:
            return limits.load_json(self.content)
        except limits.OverLimit as error:
            raise NotJson(
                f"the reply of {self.url.partition('?')[0]} {error}", hint="check the address", status=self.status
            ) from None
        except ValueError:
            raise NotJson(
                f"{self.url.partition('?')[0]} did not answer with JSON", hint="check the address", status=self.status
            ) from None

    @property
    def reason(self) -> str:
        """The service's own short account of a failure, fit for a terminal."""
        try:
            said = _message_in(self.json())
        except NotJson:
            said = "" if self.text.lstrip().startswith("<") else self.text
        one_line = " ".join(said[:1000].split())
        return "".join(filter(str.isprintable, one_line))[:300]


class NotJson(HttpError):
    """Gateways answer 200 with a page of their own when the service behind them is down."""


def _message_in(body: Any) -> str:
    if not isinstance(body, dict):
        return ""
    said = body.get("message") or body.get("error") or body.get("detail")
    if isinstance(said, dict):
        said = said.get("message")
    return str(said or "")


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Return the seconds until the service will take another request, if it says."""
    # The server's clock is the one that its moments are on.
    now = times.http_date(headers.get("date", "")) or time.time()
    after = headers.get("retry-after", "")
    if (seconds := _number(after)) is not None:
        return max(seconds, 0)
    if moment := times.http_date(after):
        return max(moment - now, 0)
    left = _number(headers.get("x-ratelimit-remaining", ""))
    reset = _number(headers.get("x-ratelimit-reset", ""))
    if left is None or left >= 1 or reset is None:
        return None
    if reset > EPOCH_FROM * 1000:
        reset /= 1000
    return max(reset - now if reset > EPOCH_FROM else reset, 0)


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
