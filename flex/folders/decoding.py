"""A file's bytes to text with `\\n` line ends, however it was saved."""

from __future__ import annotations

import codecs
import os
import re
import stat

from flex.folders.parse.languages import language_of
from flex.folders.walk import LARGEST_FILE

SNIFFED = 8192

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED = re.compile(rb"""(?:coding[:=][ \t]*|charset=)["']?([-\w.]+)""")
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r\f\v\b\a\x1a\x1b")
_ESCAPED = re.compile("[\udc80-\udcff]")
_WINDOWS_1252 = {0xDC00 + code: bytes([code]).decode("cp1252", "replace") for code in range(128, 256)}


def read_bytes(root: str, path: str) -> bytes:
    """Raises OSError if the file has become a link or a pipe since it was listed."""
    flags = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
    with open(os.path.join(root, path), "rb", opener=lambda name, _: os.open(name, flags)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            raise OSError(0, "changed while it was being read")
        return file.read()


def decode(data: bytes, path: str = "") -> str | None:
    """None for a binary file. Split the text at `\\n` only: `splitlines` also breaks where editors do not."""
    if wide := _wide(data):
        text = data.decode(wide, "replace")
    elif _is_binary(data) and not _has_stray_nuls(data, path):
        return None
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = _legacy(data)
    if "\r" in text:
        text = re.sub("\r\r?\n|\r", "\n", text)
    return text.lstrip("\ufeff").rstrip("\0\x1a").replace("\0", "\ufffd")


def _wide(data: bytes) -> str | None:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    head = data[:SNIFFED]
    if b"\0" in head:
        for name, high in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
            if high.count(0) > 0.6 * len(high) and not _is_binary(head.decode(name, "replace").encode()):
                return name
    return None


def _is_binary(data: bytes) -> bool:
    """Like git, by a NUL near the start; but a crash can pad a text file with them."""
    head = data[:SNIFFED].rstrip(b"\0")
    controls = len(head) - len(head.translate(None, _CONTROLS))
    return b"\0" in head or controls > 2 + len(head) // 20 or (not head and bool(data))


def _has_stray_nuls(data: bytes, path: str) -> bool:
    """A file that is named as text, and is text but for a few NULs."""
    head = data[:SNIFFED]
    is_named = bool(language_of(path)) or path.lower().endswith((".txt", ".log", ".csv", ".rst"))
    controls = len(head) - len(head.translate(None, _CONTROLS))
    return (
        is_named and controls == head.count(0) < len(head) / 20 and "\ufffd" not in head.decode(errors="replace")[:-1]
    )


def _legacy(data: bytes) -> str:
    if declared := _DECLARED.search(data, 0, 400):
        try:
            return data.decode(declared[1].decode()).encode().decode()
        except (LookupError, ValueError):
            pass
    mixed = data.decode(errors="surrogateescape")
    stray = len(_ESCAPED.findall(mixed))
    sound = len(mixed) - len(mixed.encode("ascii", "ignore")) - stray
    high = len(data) - len(data.decode("ascii", "ignore"))
    # Western text has its accents one at a time. Other scripts come in runs, and take statistics to tell apart.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data)))
    if sound < 2 * stray and in_runs > high / 3:
        from charset_normalizer import from_bytes

        likely = ["cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256"]
        if guess := from_bytes(data, cp_isolation=likely).best():
            return str(guess)
    return mixed.translate(_WINDOWS_1252)
