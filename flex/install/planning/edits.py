"""The typed edits that an install is made of. Each says what should exist, not how to get there."""

from dataclasses import dataclass
from typing import Any

from flex.install.formats.syntax import KeyPath

MARKDOWN = "markdown"
WHOLE = "whole"


@dataclass(frozen=True)
class Key:
    """A server's entry under its name."""

    path: str
    syntax: str
    at: KeyPath
    value: dict[str, Any]
    locked: bool = False


@dataclass(frozen=True)
class Item:
    """One element, added to a list that holds the user's too."""

    path: str
    syntax: str
    at: KeyPath
    value: Any
    role: str = ""
    """What tells it from another element of ours in the same list, which is no other spelling of it."""
    goes_first: bool = False
    permission: str = ""
    """The permission rule that it spells. A user may well have written the same, so only a ledger makes it ours."""


@dataclass(frozen=True)
class Setting:
    """A plain value. One that the user has set stays, unless ours `replaces` it until the uninstall."""

    path: str
    syntax: str
    at: KeyPath
    value: str | int | bool
    replaces: bool = False
    permission: str = ""
    """As for an `Item`."""


@dataclass(frozen=True)
class Block:
    """Lines between two markers in a Markdown file."""

    path: str
    name: str
    text: str
    syntax: str = MARKDOWN


@dataclass(frozen=True)
class File:
    """A file of our own."""

    path: str
    content: bytes
    executable: bool = False
    syntax: str = WHOLE


Edit = Key | Item | Setting | Block | File


def permission_of(edit: Edit) -> str:
    return edit.permission if isinstance(edit, Item | Setting) else ""
