"""JSON and its dialects. Each accepts what its hosts accept; what is written is always plain JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from flex.base import limits
from flex.install.formats.brackets import Listing, Member, Render
from flex.install.formats.syntax import (
    KeyPath,
    Syntax,
    Unfit,
    indent_of,
    insert_lines,
    line_number,
    newline,
    starts_line,
)

_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_QUOTED = r""""(?:[^"\\\r\n]|\\\r\n|\\[\s\S]|(?!))*+"|'(?:[^'\\\r\n]|\\\r\n|\\[\s\S]|(?!))*+'"""
_QUOTED_OR_COMMENT = re.compile(f"{_QUOTED}|({_COMMENT})")
_STRING = re.compile(_QUOTED)
_NAME = re.compile(r"""(?:[^\W\d]|\$|\\u[0-9a-fA-F]{4})[^\s:/"',{}\[\]\-+.]*""")
_NUMBER = re.compile(r"[+-]?(?:Infinity|NaN|0[xX][0-9a-fA-F]+|(?:(?:0|[1-9]\d*)\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|[\s\S])")
_ESCAPES = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | dict.fromkeys(("\r\n", *"\n\r\u2028\u2029"), "")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _no_constant(word: str) -> NoReturn:
    raise ValueError(word)


_PLAIN = json.JSONDecoder(parse_constant=_no_constant)
_MOST_MISSES = 200
"""Each failure of the C parser counts the lines before it, so many of them would cost the square of the file."""


class Json(Syntax):
    takes_stray_bytes = True

    def __init__(
        self, name: str, *, comments: bool = False, commas: bool = False, five: bool = False, bom: bool = True
    ) -> None:
        self.name = name
        self.most_bytes = limits.TOML_BYTES if comments else limits.JSON_BYTES
        self.takes_bom = bom
        self._misses = 0
        self._commas = commas
        self._five = five
        self._scanned: Listing | None = None
        space = r"[\s\ufeff]+" if commas else r"[ \t\r\n]+"
        self._gap = re.compile(f"(?:{space}|{_COMMENT}|(?!))*+" if comments else f"(?:{space})?")

    def load(self, text: str) -> Any:
        start = self._skip(text, 0)
        if start == len(text):
            return None
        value, end = self._value(text, start)
        if (rest := self._skip(text, end)) != len(text):
            raise self._wrong(text, rest, "the end of the file")
        return value

    def repeats(self, text: str, at: KeyPath) -> KeyPath:
        position = self._skip(text, 0)
        for depth, name in enumerate(at):
            if not text.startswith("{", position):
                break
            found = [member for member in self._find(text, at[:depth]).members if member.key == (name,)]
            if len(found) != 1:
                return at[: depth + 1] if found else ()
            position = found[0].value
        return ()

    def put(self, text: str, at: KeyPath, value: Any) -> Iterator[str]:
        root = self._skip(text, 0)
        if root == len(text):
            text = insert_lines(text, root, ["{}"])
        elif text.startswith("null", root):
            text = text[:root] + "{}" + text[root + 4 :]
        listing, style = self._find(text, at[:-1]), self._style(text)
        for member in listing.members:
            if member.key == at[-1:]:
                indent = indent_of(text, member.start) if starts_line(text, member.start) else None
                comments = _comments(text[member.value : member.end])
                kept = "".join(comment + newline(text) + (indent or "") for comment in comments)
                spelled = style.render(None, value)(indent)
                yield text[: member.start] + kept + text[member.start : member.value] + spelled + text[member.end :]
                return
        yield style.add(listing, at[-1], value)

    def remove(self, text: str, at: KeyPath) -> Iterator[str]:
        listing = self._find(text, at[:-1])
        yield _without(listing, [member.key for member in listing.members].index(at[-1:]))

    def append(self, text: str, at: KeyPath, items: list[Any], value: Any) -> Iterator[str]:
        yield self._style(text).add(self._find(text, at), None, value)

    def prepend(self, text: str, at: KeyPath, items: list[Any], value: Any) -> Iterator[str]:
        yield self._style(text).add_first(self._find(text, at), value)

    def drop(self, text: str, at: KeyPath, items: list[Any], index: int) -> Iterator[str]:
        yield _without(self._find(text, at), index)

    def _style(self, text: str) -> "_Style":
        members = self._find(text, ()).members
        lined = [member for member in members if starts_line(text, member.start)]
        if lined:
            return _Style(indent_of(text, lined[0].start), tight=False, end=newline(text))
        if members:
            return _Style(None, tight=text[members[0].value - 1] == ":", end=newline(text))
        return _Style("  ", tight=False, end=newline(text))

    def _find(self, text: str, at: KeyPath) -> Listing:
        # One edit looks at the top level several times, and that means reading the whole file.
        if self._scanned is None or self._scanned.text is not text:
            self._scanned = self._listing(text, self._skip(text, 0))[0]
        listing = self._scanned
        for name in at:
            listing = self._listing(text, next(member.value for member in listing.members if member.key == (name,)))[0]
        return listing

    def _skip(self, text: str, position: int) -> int:
        gap = self._gap.match(text, position)
        return gap.end() if gap else position

    def _value(self, text: str, position: int) -> tuple[Any, int]:
        if self._five and (number := _NUMBER.match(text, position)):
            spelled = number.group()
            whole = "x" in spelled.lower() or spelled.lstrip("+-").isdigit()
            return int(spelled, 0) if whole else float(spelled), number.end()
        is_listing = text.startswith(("{", "["), position)
        if self._five and self._misses >= _MOST_MISSES and (string := _STRING.match(text, position)):
            return _unescape(string.group()[1:-1]), string.end()
        if not is_listing or self._misses < _MOST_MISSES:
            try:
                # Claude Code's state can be tens of megabytes, so whatever is plain JSON is left to the C parser.
                return _PLAIN.raw_decode(text, position)
            except ValueError:
                self._misses += 1
        if is_listing:
            listing, values = self._listing(text, position)
            if text[position] == "[":
                return values, listing.close + 1
            return {
                member.key[0]: value for member, value in zip(listing.members, values, strict=True)
            }, listing.close + 1
        if self._five and (string := _STRING.match(text, position)):
            return _unescape(string.group()[1:-1]), string.end()
        raise self._wrong(text, position, "a value")

    def _listing(self, text: str, opening: int) -> tuple[Listing, list[Any]]:
        closer = "}" if text[opening] == "{" else "]"
        members: list[Member] = []
        values = []
        position = self._skip(text, opening + 1)
        while not text.startswith(closer, position):
            if members and members[-1].comma is None:
                raise self._wrong(text, position, f"',' or '{closer}'")
            key, at = self._key(text, position) if closer == "}" else ((), position)
            value, end = self._value(text, at)
            members.append(Member(key, position, at, end))
            values.append(value)
            position = self._skip(text, end)
            if text.startswith(",", position):
                members[-1].comma = position
                position = self._skip(text, position + 1)
        if members and members[-1].comma is not None and not self._commas:
            raise Unfit(f"is not valid {self.name}: line {line_number(text, members[-1].comma)} has a trailing comma")
        return Listing(text, opening, position, members), values

    def _key(self, text: str, position: int) -> tuple[KeyPath, int]:
        """Read a key, and return it with where its value starts."""
        if self._five and (name := _NAME.match(text, position)):
            key, end = _unescape(name.group()), name.end()
        elif text.startswith(('"', "'") if self._five else '"', position):
            key, end = self._value(text, position)
        else:
            raise self._wrong(text, position, "a key in double quotes")
        colon = self._skip(text, end)
        if not text.startswith(":", colon):
            raise self._wrong(text, colon, "':'")
        return (key,), self._skip(text, colon + 1)

    def _wrong(self, text: str, position: int, wanted: str) -> Unfit:
        # The text itself is not quoted: these files hold keys and tokens.
        line = line_number(text, position)
        if position >= len(text):
            found = f"it ends where {wanted} should come"
        elif text.startswith(("//", "/*"), position):
            found = f"line {line} has a comment that its host cannot read"
        else:
            found = f"line {line} should have {wanted}"
        return Unfit(f"is not valid {self.name}: {found}")


class _Style:
    """How a file is laid out: its indent (None if it is on one line) and whether it has spaces."""

    def __init__(self, step: str | None, *, tight: bool, end: str) -> None:
        self._step = step
        self._space = "" if tight else " "
        self._end = end

    def add(self, listing: Listing, key: str | None, value: Any) -> str:
        return listing.add(self.render(key, value), step=self._step, space=self._space)

    def add_first(self, listing: Listing, value: Any) -> str:
        return listing.add_first(self.render(None, value), space=self._space)

    def render(self, key: str | None, value: Any) -> Render:
        return lambda indent: self._member(key, value, indent)

    def _member(self, key: str | None, value: Any, indent: str | None) -> str:
        name = "" if key is None else f"{self._line(key)}:{self._space}"
        nested = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(one, dict) for one in value))
        if indent is None or not nested or not value:
            return name + self._line(value)
        inner = indent + (self._step or "  ")
        pairs = value.items() if isinstance(value, dict) else [(None, one) for one in value]
        body = ",".join(self._end + inner + self._member(label, one, inner) for label, one in pairs)
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        return name + opener + body + self._end + indent + closer

    def _line(self, value: Any) -> str:
        spelled = json.dumps(value, ensure_ascii=False, separators=("," + self._space, ":" + self._space))
        return _SURROGATE.sub(lambda half: f"\\u{ord(half.group()):04x}", spelled)


def _without(listing: Listing, index: int) -> str:
    member = listing.members[index]
    return listing.remove(index, _comments(listing.text[member.start : member.end]))


def _comments(text: str) -> list[str]:
    return [comment for comment in _QUOTED_OR_COMMENT.findall(text) if comment]


def _unescape(body: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        code = escape.group(1)
        return chr(int(code[1:], 16)) if len(code) > 2 else _ESCAPES.get(code, code)

    return _ESCAPE.sub(meaning, body).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
