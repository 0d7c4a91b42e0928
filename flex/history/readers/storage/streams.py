"""A transcript as UTF-8 bytes, however it lies on disk: plain, compressed, or saved again as UTF-16."""

from __future__ import annotations

import errno
import io
import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

import webencodings

from flex.base import limits
from flex.base.system import files

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BUFFER = 1 << 16
# zstd can expand its input 30,000 times, so small sips keep memory bounded.
SIP = 1 << 10
LINE_BYTES = 100
"""What a line break counts for against the limit on expansion: a line takes time to parse, however short it is."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def refusal(error: limits.OverLimit) -> OSError:
    """Return the error for a whole file, or the rest of one. Health shows the reason after the file's name."""
    return OSError(errno.EFBIG, f"it {error}; move that file away")


class Stream:
    def __init__(self, path: str) -> None:
        self.file: BinaryIO = open(path, "rb", BUFFER, opener=files.open_without_waiting)  # noqa: SIM115 - closed by __exit__
        self.damage: str | None = None
        """Why the bytes ended before the file did."""
        self.over_limit: limits.OverLimit | None = None
        """Why the rest of the file was refused."""
        self.bytes = self.file
        try:
            self.status = os.fstat(self.file.fileno())
            if not stat.S_ISREG(self.status.st_mode):
                raise OSError(errno.EINVAL, "it is not an ordinary file")
            magic = self.file.read(4)
            self.file.seek(0)
        except OSError:
            self.file.close()
            raise
        if magic == ZSTD_MAGIC or (path.endswith(".zst") and not magic.startswith(b"{")):
            self.bytes = io.BufferedReader(_Chunks(self._within_limit(self._decompress())), BUFFER)
        else:
            self.bytes = self._as_utf8()
        self.plain = self.bytes is self.file

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def go_to(self, offset: int) -> None:
        """Move to an offset. Only a plain stream can go back."""
        if self.plain:
            self.file.seek(offset)
            return
        while (ahead := offset - self.bytes.tell()) > 0:
            skipped = self.bytes.read(min(ahead, BUFFER))
            if not skipped:
                break

    def _decompress(self) -> Iterator[bytes]:
        import zstandard

        frame = None
        try:
            while data := self.file.read(SIP):
                while data:
                    frame = frame or zstandard.ZstdDecompressor().decompressobj()
                    yield frame.decompress(data)
                    if not frame.eof:
                        break
                    # What follows the end of a frame begins the next.
                    data, frame = frame.unused_data, None
        except zstandard.ZstdError:
            self.damage = "the compressed data is damaged"
        else:
            self.damage = "the compressed data ends early" if frame else None

    def _within_limit(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Hold back what runs ahead of the allowed ratio, so that no time goes into parsing what will be refused."""
        held: deque[tuple[int, bytes]] = deque()
        unpacked = 0
        for chunk in chunks:
            packed = self.file.tell()
            for start in range(0, len(chunk), BUFFER):
                piece = chunk[start : start + BUFFER]
                unpacked += len(piece) + LINE_BYTES * piece.count(b"\n")
                held.append((unpacked, piece))
            while held and held[0][0] <= limits.EXPANSION * packed:
                yield held.popleft()[1]
            try:
                limits.check_expansion(unpacked, packed)
            except limits.OverLimit as error:
                self.over_limit = error.with_traceback(None)
                return
        while held:
            yield held.popleft()[1]

    def _as_utf8(self) -> BinaryIO:
        """Return the file itself if it is UTF-8 already, so that a reader can seek in it."""
        pieces, encoding = webencodings.iter_decode(iter(lambda: self.file.read(SIP), b""), webencodings.UTF8)
        if encoding is webencodings.UTF8:
            self.file.seek(0)
            return self.file
        return io.BufferedReader(_Chunks(piece.encode() for piece in pieces), BUFFER)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._given = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._given

    def readinto(self, buffer: WriteableBuffer) -> int:
        while not self._rest:
            chunk = next(self._chunks, None)
            if chunk is None:
                return 0
            self._rest = memoryview(chunk)
        target = memoryview(buffer)
        size = min(len(target), len(self._rest))
        target[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        self._given += size
        return size
