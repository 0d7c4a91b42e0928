"""What Obsidian and Dataview read in a line of a note: links, tags and fields."""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING
from urllib.parse import unquote

from flex.folders.parse.records import Field, Link

if TYPE_CHECKING:
    from collections.abc import Iterator

_CODE = re.compile(r"(?<!`)(`{1,4}+)(?!`).{1,2000}?(?<!`)\1(?!`)")
_WIKILINK = re.compile(r"(!?)(?<!\\)\[\[((?:[^\[\]\n]|\[[^\[\]\n]*+\]|(?!))++)\]\]")
_MARKDOWN_LINK = re.compile(
    r"""(!?)\[[^\[\]]*+\]\((?:<([^<>]++)>|((?:[^\s()]|\([^\s()]*+\)|(?!))++))(?: "[^"]*+")?\)"""
)
_REFERENCE = re.compile(r"""^() {0,3}\[[^\[\]^][^\[\]]*+\]: +(?:<([^<>]++)>|([^\s\[]*\.\S++))(?: "[^"]*+")? *$""")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:|//")
_MARKUP = re.compile(r"<[A-Za-z][^<>]*+>")
_TAG = re.compile(
    r"""(?<![^\s*_~=>,，、])#([^\s!-,.:-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]+)"""
)
_KEY = r"[*_]{0,2}(\w[\w /-]{0,80}?)[*_]{0,2}::[*_]{0,2}"
_LINE_FIELD = re.compile(rf"[\s>]*+(?:(?:[-*+]|\d+\.)\s+(?:\[.\]\s+)?)?{_KEY}(.*)")
_INLINE_FIELDS = (
    re.compile(rf"\[{_KEY}((?:[^\[\]]|\[\[[^\[\]]*+\]\]|\[[^\[\]]*+\]|(?!))*+)\]"),
    re.compile(rf"(?<!\w)\({_KEY}((?:[^()]|\([^()]*+\)|(?!))*+)\)"),
)


def without_code(line: str) -> str:
    """Mask a line's code spans, and keep its length."""
    return _CODE.sub(lambda span: "\0" * len(span[0]), line) if "`" in line else line


def links(line: str, number: int) -> Iterator[Link]:
    if "[" not in line:
        return
    for embed, inner in _WIKILINK.findall(line):
        # In a table the bar is escaped.
        raw = inner.partition("|")[0].removesuffix("\\").strip()
        target, _, heading = raw.partition("#")
        if raw and "\0" not in raw:
            yield Link(target.strip(), heading.strip() or None, "embed" if embed else "link", number)
    for embed, bracketed, plain in (*_MARKDOWN_LINK.findall(line), *_REFERENCE.findall(line)):
        raw = bracketed or plain
        target, _, heading = raw.partition("#")
        if target and not _SCHEME.match(raw) and "\0" not in unquote(raw):
            target = unquote(target.partition("?")[0])
            yield Link(target, unquote(heading) or None, "embed" if embed else "markdown", number)


def tags(line: str) -> list[str]:
    """Return a line's tags. `#123` is a number, and `a#b` an anchor."""
    if "#" not in line:
        return []
    prose = _MARKUP.sub("\0", _WIKILINK.sub("\0", line)).replace("\0", ".")
    found = (tag.strip("/") for tag in _TAG.findall(prose))
    return [unicodedata.normalize("NFC", tag) for tag in found if tag and not tag.isdigit()]


def fields(line: str, masked: str, number: int, *, is_vault: bool) -> list[Field]:
    """Return a line's Dataview fields. `masked` is the line `without_code`."""
    if "::" not in masked:
        return []
    matches = sorted((each for form in _INLINE_FIELDS for each in form.finditer(masked)), key=re.Match.start)
    if not matches and (whole := _LINE_FIELD.fullmatch(masked)):
        matches = [whole]
    found = []
    for match in matches:
        key, masked_value = match.groups()
        # Outside a vault, `std::vector` is likelier than a field with no space.
        if masked_value.strip() and (is_vault or masked_value[0].isspace()):
            value = line[match.start(2) : match.end(2)]
            found.append(Field(key.strip(), value.strip(), number))
    return found
