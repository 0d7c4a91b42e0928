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
    """Of the same length."""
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
    """`#123` is a number, and `a#b` an anchor."""
    if "#" not in line:
        return []
    found = (tag.strip("/") for tag in _TAG.findall(_MARKUP.sub("\0", _WIKILINK.sub("\0", line)).replace("\0", ".")))
    return [unicodedata.normalize("NFC", tag) for tag in found if tag and not tag.isdigit()]


def fields(line: str, masked: str, number: int, *, is_vault: bool) -> list[Field]:
    """`masked` is the line `without_code`. Outside a vault, `std::vector` is likelier than a field with no space."""
    if "::" not in masked:
        return []
    matches = sorted((each for form in _INLINE_FIELDS for each in form.finditer(masked)), key=re.Match.start)
    if not matches and (whole := _LINE_FIELD.fullmatch(masked)):
        matches = [whole]
    return [
        Field(each[1].strip(), line[each.start(2) : each.end(2)].strip(), number)
        for each in matches
        if each[2].strip() and (is_vault or each[2][0].isspace())
    ]
