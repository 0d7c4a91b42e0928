"""The one way to a repository's text: inside the root, not ignored, not secret, and redacted."""

from __future__ import annotations

import difflib
import hashlib
import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from flex.base.encoding import NotUtf8
from flex.folders.parse.file_text import read_bytes, text_of
from flex.folders.walk.listing import Listing, walk, why_skipped
from flex.folders.walk.names import BINARY
from flex.locate.regions import FileRegions, Region, split_file
from flex.text.redact import redact

OUTSIDE = "outside the repository"
MISSING = "no such file"


class Unavailable(Exception):
    """A path gives no text. The message says why."""


@dataclass
class Source:
    """A file as it was at one moment."""

    path: str
    digest: bytes
    text: str = field(repr=False)
    """As saved, for the parser alone: a redaction may break the syntax."""

    @cached_property
    def lines(self) -> list[str]:
        """Redacted, each at its place in the file."""
        lines = self.text.removesuffix("\n").split("\n")
        redacted = redact(self.text)
        if redacted is self.text:
            return lines
        return _aligned(lines, redacted.removesuffix("\n").split("\n"))

    @cached_property
    def regions(self) -> FileRegions:
        found = split_file(self.path, self.text)
        if "\n".join(self.lines) == self.text.removesuffix("\n"):
            return found
        # A name that the redaction took from the lines must not live on as a symbol.
        hidden = {
            region.qualified
            for region in found.named or found.searched
            if not all(word in self.between(region.first, region.last) for word in region.name.split())
        }

        def without_hidden(regions: list[Region]) -> list[Region]:
            return [replace(each, qualified="") if each.qualified in hidden else each for each in regions]

        return FileRegions(without_hidden(found.named), without_hidden(found.searched))

    def between(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])


class Repository:
    def __init__(self, root: str, *, avoid: str = "", withheld: Sequence[str] = ()) -> None:
        """`avoid` is flex's data folder, which a user may keep inside a repository.

        `withheld` are the real paths of folders inside it that the caller may not read.
        """
        self.root = os.path.realpath(root)
        self.avoid = os.path.realpath(avoid) if avoid else ""
        self._withheld = tuple(f"{self.relative(folder)}/" for folder in withheld)
        self._parsed: dict[str, Source] = {}
        self.not_utf8: set[str] = set()
        """The files that were needed, and could not be read as text."""

    def listing(self, deadline: float) -> Listing:
        listing = walk(self.root, deadline=deadline, avoid=self.avoid)
        if not self._withheld:
            return listing
        for found in (listing.files, listing.unreadable):
            for path in [path for path in found if self._is_withheld(path)]:
                del found[path]
        return listing

    def _is_withheld(self, path: str) -> bool:
        # Some file systems take any case of a name.
        return f"{path}/".casefold().startswith(tuple(map(str.casefold, self._withheld)))

    def relative(self, spelled: str) -> str:
        """Turn a path as people and models write it into the form that the listing has. It may not exist."""
        if os.path.isabs(spelled) and "\0" not in spelled:
            # The root may be reached through a link, as /tmp is on macOS.
            folder, name = os.path.split(spelled)
            spelled = os.path.join(os.path.realpath(folder), name).removeprefix(os.path.join(self.root, ""))
        path = posixpath.normpath(spelled.replace("\\", "/"))
        if os.path.isabs(path) or path.partition("/")[0] in ("..", "~"):
            raise Unavailable(OUTSIDE)
        return path

    def open(self, spelled: str) -> Source:
        """Return the file as it is now."""
        path = self.relative(spelled)
        if self._is_withheld(path):
            raise Unavailable("config.toml does not let this agent read it")
        try:
            if reason := why_skipped(self.root, path):
                raise Unavailable(reason)
        except (OSError, ValueError) as error:
            raise Unavailable(_why(error)) from None
        if self.avoid and os.path.join(self.root, path).startswith(self.avoid + os.sep):
            raise Unavailable("flex's own data")
        source = self.read_listed(path)
        if path not in self._parsed or self._parsed[path].digest != source.digest:
            self._parsed[path] = source
        return self._parsed[path]

    def holds(self, path: str, text: str) -> bool:
        """Return whether a listed file has this text."""
        try:
            return text in self._text(path, read_bytes(self.root, path))
        except (OSError, Unavailable):
            return False

    def read_listed(self, path: str) -> Source:
        """Read a file that the listing has just given, without checking its path again."""
        try:
            data = read_bytes(self.root, path)
        except OSError as error:
            raise Unavailable(_why(error)) from None
        return Source(path, hashlib.blake2b(data, digest_size=12).digest(), self._text(path, data))

    def _text(self, path: str, data: bytes) -> str:
        try:
            text = text_of(data, path)
        except NotUtf8 as error:
            self.not_utf8.add(path)
            raise Unavailable(f"it {error}") from None
        if text is None:
            raise Unavailable(BINARY)
        return text


def _why(error: Exception) -> str:
    if isinstance(error, IsADirectoryError):
        return "a folder"
    return str(error.strerror).lower() if isinstance(error, PermissionError) else MISSING


def _aligned(lines: list[str], redacted: list[str]) -> list[str]:
    """Put each redacted line at its place. A secret of several lines leaves one marker, and then blank lines."""
    if len(redacted) == len(lines):
        return redacted
    aligned = [""] * len(lines)
    for _, first, last, start, stop in difflib.SequenceMatcher(None, lines, redacted).get_opcodes():
        for at, line in zip(range(first, last), redacted[start:stop], strict=False):
            aligned[at] = line
    return aligned
