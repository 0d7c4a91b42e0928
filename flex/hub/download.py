"""Gets a cell's archive, in as many goes as it takes, and gives it out only if it is the one that was signed."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import files
from flex.hub import location
from flex.hub.hubs import Hub
from flex.hub.manifest import Entry


def download(home: Home, hub: Hub, name: str, entry: Entry, target: str, progress: Callable[[int, int], None]) -> None:
    digest = entry.checksum.lower().removeprefix("sha256:")
    source = hashlib.sha256(os.fsencode(f"{hub.name}/{name}")).hexdigest()
    prefix = f"hub-{source[:16]}-"
    folder = home.make("cache")
    part = os.path.join(folder, f"{prefix}{digest[:16]}.part")
    for older in os.listdir(folder):
        if older.startswith(prefix) and older != os.path.basename(part):
            os.unlink(os.path.join(folder, older))
    # What an earlier go left may itself be the fault, so that gets a second one from the start.
    for _ in range(2 if _size(part) else 1):
        if _size(part) < entry.size:
            _fetch(hub, entry, part, progress)
        if (have := _size(part)) < entry.size:
            raise FlexError(
                f"the download of {name} was cut short at {have:,} of {entry.size:,} bytes; nothing was changed",
                hint="pull it again to carry on; if it stops there each time, tell the hub's publisher",
            )
        with suppress(FileNotFoundError):
            with open(part, "rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
            if found == digest:
                files.replace(part, target)
                return
            os.unlink(part)
    raise FlexError(
        f"{name} does not have the SHA-256 checksum that its publisher signed; nothing was changed",
        hint="pull it again; if that fails too, the hub's copy was changed or damaged",
    )


def _fetch(hub: Hub, entry: Entry, part: str, progress: Callable[[int, int], None]) -> None:
    try:
        location.fetch(hub.location, entry.url, part, entry.size, lambda have: progress(have, entry.size))
    except FlexError as error:
        more = "; the next pull carries on from what arrived" if _size(part) else ""
        raise FlexError(f"{error.message}; nothing was changed", hint=error.hint + more) from error
    finally:
        with suppress(FileNotFoundError):
            if not os.path.getsize(part):
                os.unlink(part)


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0
