"""A publisher's Ed25519 key. Public keys and signatures travel as Base64."""

import base64
import hashlib
import os

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from flex.base.atomic import write_whole
from flex.base.errors import FlexError
from flex.base.home import Home

KEY_FILE = "hub-key.pem"
KEY_BYTES = 32


class Signer:
    def __init__(self, home: Home) -> None:
        """Load the key, or make it the first time. The caller keeps other publishers out."""
        path = home.path(KEY_FILE)
        if not os.path.lexists(path):
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_whole(path, [pem])
        with open(path, "rb") as file:
            try:
                key = serialization.load_pem_private_key(file.read(), None)
            except (ValueError, TypeError, UnsupportedAlgorithm):
                key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise FlexError(
                f"{path} is not an Ed25519 key in PEM without a password; nothing was published",
                hint="restore it, or delete it to get a new key, which your readers must then accept",
            )
        self._key = key
        self.public_key = base64.b64encode(key.public_key().public_bytes_raw()).decode()

    def sign(self, message: bytes) -> str:
        return base64.b64encode(self._key.sign(message)).decode()


def is_signed(public_key: str, message: bytes, signature: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(_decoded(public_key)).verify(_decoded(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def is_key(text: str) -> bool:
    return len(_decoded(text)) == KEY_BYTES


def fingerprint(public_key: str) -> str:
    return f"SHA256:{hashlib.sha256(_decoded(public_key)).hexdigest()}"


def names_key(given: str, public_key: str) -> bool:
    """Tell whether the user gave this key, or its fingerprint with or without the label."""
    digest = given.strip().lower().removeprefix("sha256:")
    return given.strip() == public_key or f"SHA256:{digest}" == fingerprint(public_key)


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""
