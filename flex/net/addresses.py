"""Web addresses: checked on the way in, and without their secrets on the way out."""

import httpx2

from flex.net.replies import HttpError


def checked(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 65_536:
            return address
    except (httpx2.InvalidURL, ValueError):
        pass
    raise HttpError(f"{url.rpartition('@')[2]!r} is not a web address", hint="give one that starts with https://")


def joined(base: httpx2.URL, link: str) -> str:
    try:
        return str(base.join(link))
    except (httpx2.InvalidURL, ValueError):
        raise HttpError(f"{shown(base)} links to a next page that is no address", hint="try again later") from None


def origin_of(address: httpx2.URL) -> tuple[str, str, int | None]:
    return address.scheme, address.host, address.port


def shown(address: httpx2.URL) -> str:
    """Passwords and signed queries stay out of messages."""
    return str(address.copy_with(userinfo=b"", query=None, fragment=None))
