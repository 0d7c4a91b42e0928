"""One spelling for each web address and each git remote. Hooks compare remotes, and have no time to import `re`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

_WEB = r"(https?)://(?:[^/?#]*@)?([^/?#\s]+)([^?#\s]*)(?:\?([^#\s]*))?(?:#\S*)?"
_TRACKING = r"(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id)(?:=|$)"
_ESCAPE = r"%[0-9a-fA-F]{2}"
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def normal_url(text: str) -> str | None:
    """Return a web address without its user, default port, fragment, last slash and tracking, its parameters sorted."""
    import re

    found = re.fullmatch(_WEB, text.strip(), re.IGNORECASE)
    if not found:
        return None
    scheme = found[1].lower()
    host = found[2].lower().removesuffix(_DEFAULT_PORTS[scheme])
    path = re.sub(_ESCAPE, _plainest, found[3])
    query = re.sub(_ESCAPE, _plainest, found[4] or "")
    kept = [pair for pair in query.split("&") if pair and not re.match(_TRACKING, pair)]
    kept.sort(key=lambda pair: pair.partition("=")[0])
    url = f"{scheme}://{host}{path.rstrip('/')}"
    return f"{url}?{'&'.join(kept)}" if kept else url


def normal_remote(url: str | None) -> str | None:
    """Return a remote as `host/owner/name`, by ssh or https alike. A folder says nothing elsewhere, and gives None."""
    url = (url or "").strip().lower()
    server, _, path = url.partition(":")
    if "/" in server or "\\" in server or len(server) < 2:
        return None
    if path.startswith("//"):
        server, _, path = path[2:].partition("/")
    host = server.rpartition("@")[2].partition(":")[0]
    return f"{host}/{path.strip('/').removesuffix('.git')}" if host and path else None


def _plainest(escape: re.Match[str]) -> str:
    char = chr(int(escape[0][1:], 16))
    if char.isascii() and (char.isalnum() or char in "-._~"):
        return char
    return escape[0].upper()
