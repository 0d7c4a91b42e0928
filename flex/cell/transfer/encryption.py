"""Encrypts a stream with a passphrase.

MAGIC, a version byte and a salt come first. Then the stream, in blocks sealed with ChaCha20-Poly1305 under a key from
Argon2id. A block's nonce is its number and whether it is the last, so none can be changed, moved or cut off unnoticed.
The version fixes the cost of the key, so that a file cannot ask for more memory than there is.
"""

from __future__ import annotations

import itertools
import os
import unicodedata
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from flex.base.errors import FlexError, NewerFormatError

MAGIC = b"flexcell encrypted\n"
VERSION = 1
SALT_BYTES, KEY_BYTES, TAG_BYTES = 16, 32, 16
BLOCK_BYTES = 1 << 20
# RFC 9106's choice for machines that cannot spare gigabytes.
PASSES, LANES, MEMORY_KIB = 3, 4, 64 << 10


def encrypt(pieces: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    header = MAGIC + bytes([VERSION]) + os.urandom(SALT_BYTES)
    cipher = _cipher(passphrase, header)
    yield header
    for number, block in enumerate(_blocks(pieces)):
        yield cipher.encrypt(_nonce(number, is_last=len(block) < BLOCK_BYTES), block, header)


def decrypt(file: BinaryIO, passphrase: str, name: str) -> Iterator[bytes]:
    """Yield the plain stream.

    Each block is checked before it is given out, but only the end shows that the stream is whole.
    """
    header = file.read(len(MAGIC) + 1 + SALT_BYTES)
    if header[len(MAGIC) : len(MAGIC) + 1] > bytes([VERSION]):
        raise NewerFormatError(name, header[len(MAGIC)])
    cipher = _cipher(passphrase, header)
    for number in itertools.count():
        sealed = file.read(BLOCK_BYTES + TAG_BYTES)
        is_last = len(sealed) < BLOCK_BYTES + TAG_BYTES
        try:
            block = cipher.decrypt(_nonce(number, is_last=is_last), sealed, header)
        except InvalidTag:
            cause = "the file was changed or cut short"
            cause = cause if number else f"the passphrase is wrong, or {cause}"
            raise FlexError(
                f"cannot decrypt {name}: {cause}; nothing was changed",
                hint="copy the file again" if number else "check the passphrase, or copy the file again",
            ) from None
        yield block
        if is_last:
            return


def _blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield full blocks, then one that is shorter and may be empty."""
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while len(pending) >= BLOCK_BYTES:
            yield bytes(pending[:BLOCK_BYTES])
            del pending[:BLOCK_BYTES]
    yield bytes(pending)


def _cipher(passphrase: str, header: bytes) -> ChaCha20Poly1305:
    # Systems differ in how they compose an accented letter.
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    kdf = Argon2id(salt=header[-SALT_BYTES:], length=KEY_BYTES, iterations=PASSES, lanes=LANES, memory_cost=MEMORY_KIB)
    return ChaCha20Poly1305(kdf.derive(secret))


def _nonce(number: int, *, is_last: bool) -> bytes:
    return number.to_bytes(11) + bytes([is_last])
