"""A cell as one file, for exports and hubs.

It is one Zstandard frame, then its SHA-256 in a frame that `zstd -d` skips. The whole may be encrypted.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator

import zstandard

from flex.base import limits
from flex.base.errors import FlexError
from flex.cell import store
from flex.cell.transfer import encryption

MAGIC = zstandard.FRAME_HEADER
DIGEST_FRAME = (0x184D2A50).to_bytes(4, "little") + (32).to_bytes(4, "little")
TRAILER_BYTES = len(DIGEST_FRAME) + 32
FRAME_HEADER_BYTES = 18
BLOCK_BYTES = 1 << 20


class TooLargeError(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


def pack(path: str, passphrase: str | None = None) -> Iterator[bytes]:
    """Yield the archive of a file, encrypted if there is a passphrase."""
    if passphrase is None:
        return _compress(path)
    return encryption.encrypt(_compress(path), passphrase)


def is_archive(path: str) -> bool:
    return _starts_with(path, MAGIC) or is_encrypted(path)


def is_encrypted(path: str) -> bool:
    return _starts_with(path, encryption.MAGIC)


def unpack(path: str, target: str, name: str, passphrase: str | None = None, *, most_bytes: int | None = None) -> None:
    """Write the file that an archive holds to `target`. `name` is what the user calls the archive.

    An encrypted one needs its passphrase. One that holds more than `most_bytes` raises `TooLargeError`.
    """
    if passphrase is None:
        _decompress(path, target, name, most_bytes)
        return
    decrypted = target + ".zst"
    store.make_private(decrypted)
    with open(path, "rb") as file, open(decrypted, "wb") as out:
        out.writelines(encryption.decrypt(file, passphrase, name))
    _decompress(decrypted, target, name, most_bytes)
    os.unlink(decrypted)


def _starts_with(path: str, magic: bytes) -> bool:
    with open(path, "rb") as file:
        return file.read(len(magic)) == magic


def _compress(path: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for piece in zstandard.ZstdCompressor().read_to_iter(file, size=os.path.getsize(path)):
            digest.update(piece)
            yield piece
    yield DIGEST_FRAME + digest.digest()


def _decompress(path: str, target: str, name: str, most_bytes: int | None) -> None:
    damaged = FlexError(
        f"{name} was changed or cut short, or is not a flex export; nothing was changed",
        hint="copy it again, or make another with `flex export`",
    )
    store.make_private(target)
    try:
        with open(path, "rb") as file, open(target, "wb") as out:
            size = zstandard.frame_content_size(file.read(FRAME_HEADER_BYTES))
            if most_bytes is not None and size > most_bytes:
                raise TooLargeError(size)
            if not _is_whole(path):
                raise damaged
            limits.check_expansion(size, os.path.getsize(path))
            if size > shutil.disk_usage(target).free:
                raise FlexError(
                    f"{name} unpacks to {size >> 20:,} MB, more than is free in {os.path.dirname(target)}",
                    hint="free some space there",
                )
            file.seek(0)
            frame = zstandard.ZstdDecompressor().stream_reader(file)
            while size > 0 and (block := frame.read(min(size, BLOCK_BYTES))):
                size -= out.write(block)
    except zstandard.ZstdError as error:
        raise damaged from error
    except limits.OverLimit as error:
        raise FlexError(
            f"{name} {error}; nothing was changed",
            hint="if you trust it, unpack it with `zstd -d` and give the result to `flex import`",
        ) from error
    if size:
        raise damaged


def _is_whole(path: str) -> bool:
    digest = hashlib.sha256()
    left = os.path.getsize(path) - TRAILER_BYTES
    with open(path, "rb") as file:
        while left > 0 and (block := file.read(min(left, BLOCK_BYTES))):
            digest.update(block)
            left -= len(block)
        return file.read() == DIGEST_FRAME + digest.digest()
