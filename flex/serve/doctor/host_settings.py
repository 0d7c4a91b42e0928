"""Reads a host's settings, which may have any shape."""

from typing import Any

from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.storage import disk


def read(path: str, syntax: str) -> Any:
    """Return the settings, or None for a file that does not parse, which another check reports."""
    try:
        return Document(syntax, disk.read(path)).data
    except Unfit:
        return None
