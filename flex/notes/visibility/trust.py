"""Which of a repository's notes may be put before an agent unasked.

All of them once the user has enabled the project. Until then only those written in this very project on this machine,
which carry a seal made with a key that no clone has. Reading the key is enough, so sealing works in a sandbox.
"""

from __future__ import annotations

import os

from flex.base import moves
from flex.base.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.notes.files.note import Note

FOLDER, KEY, ENABLED = "memory", "notes-key", "notes-enabled"
KEY_BYTES = 32


def key(home: Home, *, make: bool = False) -> bytes | None:
    """Return this machine's key for seals, or None if it cannot be had."""
    path = home.path(FOLDER, KEY)
    try:
        if make and not os.path.exists(path):
            home.make(FOLDER)
            # Of two processes that both append, the first one's bytes are the key.
            _append(path, os.urandom(KEY_BYTES))
        with open(path, "rb") as file:
            return file.read(KEY_BYTES) or None
    except (OSError, FlexError):
        return None


def seal(secret: bytes | None, root: str | None, note: Note) -> str:
    if not (secret and root):
        return ""
    from hashlib import blake2b

    sealed = ascii((root, note.id, note.text)).encode()
    return "s" + blake2b(sealed, key=secret, digest_size=12).hexdigest()


def is_sealed(home: Home, root: str | None, note: Note) -> bool:
    if not (note.seal and root):
        return False
    # The project may have moved with the home folder since.
    return note.seal == seal(key(home), root, note) or any(
        note.seal == seal(key(home), earlier, note) for earlier in moves.spellings(home, root)[1:]
    )


def is_enabled(home: Home, root: str | None) -> bool:
    roots = {os.fsencode(each) for each in moves.spellings(home, root)} if root else set()
    try:
        with open(home.path(FOLDER, ENABLED), "rb") as file:
            entries = [entry for entry in file.read().split(b"\0") if entry[1:] in roots]
    except OSError:
        return False
    return bool(entries) and entries[-1][:1] == b"+"


def enable(home: Home, root: str, *, on: bool = True) -> None:
    if is_enabled(home, root) != on:
        # The file is only ever appended to, and a project's last entry counts.
        sign = b"+" if on else b"-"
        path = os.path.join(home.make(FOLDER), ENABLED)
        _append(path, b"\0" + sign + os.fsencode(root))


def _append(path: str, data: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        file.write(data)
