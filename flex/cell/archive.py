"""The exported file: a cell as one Zstandard frame, then its SHA-256 in a frame that `zstd -d` skips."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterator

import zstandard

from flex.base import limits
from flex.base.errors import FlexError
from flex.cell import store

MAGIC = zstandard.FRAME_HEADER
DIGEST_FRAME = (0x184D2A50).to_bytes(4, "little") + (32).to_bytes(4, "little")
TRAILER_BYTES = len(DIGEST_FRAME) + 32
FRAME_HEADER_BYTES = 18
BLOCK_BYTES = 1 << 20


def pack(path: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for piece in zstandard.ZstdCompressor().read_to_iter(file, size=os.path.getsize(path)):
            digest.update(piece)
            yield piece
    yield DIGEST_FRAME + digest.digest()


def unpack(path: str, target: str, name: str) -> None:
    """`name` is what the user calls the file."""
    damaged = FlexError(
        f"{name} was changed or cut short, or is not a flex export; nothing was changed",
        hint="copy it again, or make another with `flex export`",
    )
    if not _is_whole(path):
        raise damaged
    store.make_private(target)
    try:
        with open(path, "rb") as file, open(target, "wb") as out:
            size = zstandard.frame_content_size(file.read(FRAME_HEADER_BYTES))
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
