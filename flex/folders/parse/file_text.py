"""Reads one file of a folder, and tells text from binary."""

from __future__ import annotations

import os
import re
import stat

from flex.base.encoding import NotUtf8, decode
from flex.folders.parse.languages import language_of
from flex.folders.walk.listing import LARGEST_FILE

HEAD_BYTES = 8192
"""How much of a file decides whether it is binary."""

_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r\f\v\b\a\x1a\x1b")
_OPEN_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def read_bytes(root: str, path: str) -> bytes:
    """Read a listed file. Raises OSError if it has become a link or a pipe since it was listed."""
    with open(os.path.join(root, path), "rb", opener=_without_following) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            raise OSError(0, "changed while it was being read")
        return file.read()


def _without_following(path: str, _: int) -> int:
    return os.open(path, _OPEN_FLAGS)


def text_of(data: bytes, path: str) -> str | None:
    """Return a file's text, or None for a binary file. Raises NotUtf8 for text in another encoding.

    Split the text at `\\n` only: `splitlines` also breaks where editors do not.
    """
    try:
        text = decode(data)
    except NotUtf8:
        if _is_binary(data[:HEAD_BYTES], path):
            return None
        raise
    head = text[:HEAD_BYTES].encode()
    if _is_binary(head, path):
        return None
    # A few NULs are strays, and those at the end are a crash's padding.
    if head.rstrip(b"\0").count(0) > len(head) / 20:
        raise NotUtf8("is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
    return with_plain_line_ends(text).replace("\0", "\ufffd")


def with_plain_line_ends(text: str) -> str:
    """End each line with `\\n`, and drop the padding that a crash or an old editor leaves at the end."""
    if "\r" in text:
        text = re.sub("\r\r?\n|\r", "\n", text)
    return text.lstrip("\ufeff").rstrip("\0\x1a")


def _is_named_as_text(path: str) -> bool:
    return bool(language_of(path)) or path.lower().endswith((".txt", ".log", ".csv", ".rst"))


def _is_binary(head: bytes, path: str) -> bool:
    """Judge like git, by a NUL near the start, unless the file is named as text and has no other control bytes."""
    unpadded = head.rstrip(b"\0")
    if head and not unpadded:
        return True
    nuls = unpadded.count(0)
    controls = len(unpadded) - len(unpadded.translate(None, _CONTROLS))
    if nuls:
        return controls > nuls or not _is_named_as_text(path)
    return controls > 2 + len(unpadded) // 20
