"""Reads from a hub, which is a folder or a web address."""

import os
import re
from collections.abc import Callable
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.hub import manifest

BLOCK_BYTES = 1 << 20


def normalised(home: Home, given: str) -> str:
    """Return one spelling for a hub, whether it or its manifest was named."""
    given = given.strip()
    if not given or re.match(r"(?i)(?!https?:|file:)[a-z][a-z0-9+.-]+://", given):
        raise UsageError(
            f"{shown(given)!r} is not a hub", hint="give a folder, or an address that starts with https://"
        )
    try:
        parts = urlsplit(given)
    except ValueError as error:
        raise UsageError(f"{shown(given)!r} is not a web address", hint="check it for a typing mistake") from error
    if parts.scheme in ("http", "https"):
        if parts.query:
            raise UsageError("a hub's address cannot have a query", hint="give the folder that holds its manifest")
        return urlunsplit(
            (parts.scheme, parts.netloc, parts.path.removesuffix(f"/{manifest.FILE}").rstrip("/"), "", "")
        )
    path = home.expand(unquote(parts.path) if parts.scheme == "file" else given)
    return os.path.dirname(path) if os.path.basename(path) == manifest.FILE else path


def shown(location: str) -> str:
    """Return the address without its login."""
    return re.sub(r"(?<=://)[^/]*@", "", location, count=1)


def read_manifest(location: str) -> manifest.Manifest:
    where = f"{shown(location)}/{manifest.FILE}"
    if _is_web(location):
        from flex.net.client import Client

        with Client(attempts=2, max_bytes=manifest.LARGEST_BYTES) as http:
            reply = http.get(f"{location}/{manifest.FILE}", headers={"Cache-Control": "no-cache"})
        return manifest.parse(reply.content, where)
    path = _regular_file(location, manifest.FILE)
    if os.path.getsize(path) > manifest.LARGEST_BYTES:
        raise FlexError(f"{where} is over {manifest.LARGEST_BYTES >> 20} MB", hint="check that it is a hub's manifest")
    with open(path, "rb") as file:
        return manifest.parse(file.read(), where)


def fetch(location: str, url: str, target: str, size: int, progress: Callable[[int], None]) -> None:
    """Append the rest of a file to `target`, and stop once the source proves longer than `size`."""
    if _is_web(location) or _is_web(url):
        from flex.net.client import Client

        try:
            address = urljoin(f"{location}/", url)
        except ValueError:
            address = url
        with Client() as http:
            http.download(address, target, max_bytes=size, progress=progress)
        return
    path = _regular_file(location, url)
    if os.path.getsize(path) > size:
        raise FlexError(f"{path} is larger than the {size:,} bytes in its manifest", hint="tell the hub's publisher")
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    with open(path, "rb") as source, open(os.open(target, flags, 0o600), "ab") as out:
        have = source.seek(out.tell())
        while block := source.read(min(BLOCK_BYTES, max(size - have, 0))):
            have += out.write(block)
            progress(have)


def _is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _regular_file(folder: str, name: str) -> str:
    path = os.path.join(folder, name)
    steps = name.replace("\\", "/").split("/")
    if "\0" in name or os.path.isabs(name) or os.pardir in steps:
        raise FlexError(f"the hub {folder} points outside itself, to {name[:200]!r}", hint="tell its publisher")
    if not os.path.isfile(path):
        raise FlexError(f"there is no file {path}", hint="check the hub's folder; `flex hub publish` fills one")
    return path
