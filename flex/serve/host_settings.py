"""Looks into a host's settings, which may have any shape."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read(path: str, syntax: str) -> Any:
    """Return the settings, or None for a file that does not parse, which the doctor reports elsewhere."""
    from flex.install.formats.document import Document
    from flex.install.formats.syntax import Unfit
    from flex.install.storage import disk

    try:
        return Document(syntax, disk.read(path)).data
    except Unfit:
        return None


def at(value: Any, *keys: str) -> Any:
    """Return what lies at that path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
