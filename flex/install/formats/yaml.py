"""YAML. The parser's events give each node's place in the text, also for aliases, which a loaded tree has lost."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from flex.base import limits
from flex.install.formats.brackets import Listing, Member
from flex.install.formats.syntax import (
    KeyPath,
    Syntax,
    Unfit,
    indent_of,
    insert_lines,
    line_number,
    line_start,
    newline,
    next_line,
)

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_OLDER_WORDS = ("yes", "no", "y", "n", "on", "off")
_ONE_WORD = re.compile(r"[\w.+:-]*\w")
_PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_COMMENT = re.compile(r"#[^\r\n]*")
_COMMA = re.compile(r"(?:\s+|#[^\r\n]*|(?!))*+,")
_NO_CONTENT = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?(?:[\r\n]|\Z))+")
_BREAK_IN_INDENT = re.compile("(?m)^ *+([\x85\u2028\u2029])")
_TAB = re.compile(r"(?m)^( *[^\s].*|[ \t]+(?:#.*)?\r?)$")


class _Unquoted(str):
    """Hosts disagree on the type of `on`, `0755` or `1.10`, so such a value is written back as it was spelled."""


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    """Where its last character is, which for a block is before any comments that follow."""
    kind: str = "scalar"
    opening: int | None = None
    """Where the bracket of a flow collection is."""
    children: list["_Node"] = field(default_factory=list)

    def pairs(self) -> list[tuple["_Node", "_Node"]]:
        if self.kind != "map":
            return []
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def child(self, name: str) -> tuple["_Node", "_Node"] | None:
        return next((pair for pair in self.pairs() if pair[0].value == name), None)

    def scalars(self) -> Iterator["_Node"]:
        if self.kind == "scalar":
            yield self
        for child in self.children:
            yield from child.scalars()


class Yaml(Syntax):
    name = "YAML"
    most_bytes = limits.YAML_BYTES

    def load(self, text: str) -> Any:
        root = _tree(text)
        return root.value if root else None

    def repeats(self, text: str, at: KeyPath) -> KeyPath:
        node = _tree(text)
        for depth, name in enumerate(at):
            found = [value for key, value in (node.pairs() if node else ()) if key.value == name]
            if len(found) != 1:
                return at[: depth + 1] if found else ()
            node = found[0]
        return ()

    def put(self, text: str, at: KeyPath, value: Any) -> Iterator[str]:
        root = _tree(text)
        if root is None or root.value is None:
            lines = _block({at[0]: value}, "", "  ")
            if root is not None:
                text = text[: root.start] + text[root.end :]
            yield insert_lines(text, len(text), lines)
            if ending := re.search(r"(?m)^\.\.\.", text):
                yield insert_lines(text, ending.start(), lines)
            return
        parent, step = _find(root, at[:-1]), _step(text, root)
        if parent is None:
            yield from _beside_alias(text, root, at, value, step)
        elif pair := parent.child(at[-1]):
            yield _replace(text, parent, *pair, value, step)
        elif parent.opening is not None:
            yield _listing(text, parent).add(lambda _: f"{_flow(at[-1])}: {_flow(value)}")
        else:
            first = parent.children[0]
            lines = _block({at[-1]: value}, indent_of(text, first.start), step)
            if parent is root:
                yield insert_lines(text, len(text), lines)
            yield insert_lines(text, _after(text, parent), lines)
            # A line end after an unfinished block scalar would become part of it.
            yield insert_lines(text, line_start(text, first.start), lines)

    def remove(self, text: str, at: KeyPath) -> Iterator[str]:
        root = _tree(text)
        parent = _find(root, at[:-1]) if root else None
        pair = parent.child(at[-1]) if parent else None
        if parent is None or pair is None:
            return
        key, value = pair
        if parent.opening is not None:
            yield _listing(text, parent).remove(parent.pairs().index(pair), _comments(text, key, value, value.end))
            return
        if len(at) > 1 and len(parent.children) == 2:
            # A block map with nothing in it would read as null.
            yield from self.put(text, at[:-1], {})
        end = _after(text, value if value.end > value.start else key)
        indent, below = indent_of(text, key.start), _NO_CONTENT.match(text, end)
        # Blank or indented lines below the key would become part of a block scalar above it.
        for stop in (end, below.end() if below else end):
            kept = "".join(indent + comment + newline(text) for comment in _comments(text, key, value, stop))
            yield text[: line_start(text, key.start)] + kept + text[stop:]


def _beside_alias(text: str, root: _Node, at: KeyPath, value: Any, step: str) -> Iterator[str]:
    """`key: *alias` becomes a map that merges the alias in, so that the anchored map stays as it is."""
    holder = _find(root, at[:-2])
    pair = holder.child(at[-2]) if holder and holder.opening is None else None
    if pair and text[pair[1].start] == "*":
        key, alias = pair
        indent = indent_of(text, key.start) + step
        lines = [f"{indent}<<: {text[alias.start : alias.end]}", *_block({at[-1]: value}, indent, step)]
        text = insert_lines(text, next_line(text, alias.end), lines)
        yield text[: alias.start].rstrip(" ") + text[alias.end :]


def _replace(text: str, parent: _Node, key: _Node, old: _Node, value: Any, step: str) -> str:
    colon = text.index(":", key.end) + 1
    if parent.opening is not None:
        return f"{text[:colon]} {_flow(value)}{text[max(old.end, colon) :]}"
    indent = indent_of(text, key.start)
    head, *lines = _block({"key": value}, indent, step)
    stop, first_line = _after(text, old if old.end > old.start else key), next_line(text, colon)
    beside = _comments(text, key, old, first_line)
    below = [indent + step + comment for comment in _comments(text, key, old, stop)[len(beside) :]]
    remark = ""
    if beside:
        line = text[colon:first_line].rstrip("\r\n")
        remark = line[len(line.removesuffix(beside[0]).rstrip()) :]
    start = line_start(text, key.start)
    opening = text[start:colon] + head.partition(":")[2] + remark
    entry = "".join(line + newline(text) for line in (opening, *below, *lines))
    return text[:start] + entry + text[stop:]


def _events(text: str) -> list[Any]:
    return list(limits.checked_yaml_events(YAML(typ="safe", pure=True).parse(text)))


# One edit looks at the same text several times, and the parser is slow.
@lru_cache(maxsize=2)
def _tree(text: str) -> _Node | None:
    if odd := _BREAK_IN_INDENT.search(text):
        # Some parsers start a line there and others count a column, so no indent would suit them all.
        raise Unfit(f"has the character U+{ord(odd[1]):04X} in the indent of line {line_number(text, odd.start(1))}")
    try:
        try:
            found = _events(text)
        except YAMLError:
            # libyaml, which goose uses, takes a tab as a space wherever it does not indent. Positions stay the same.
            spaced = _TAB.sub(lambda line: line.group().replace("\t", " "), text)
            found = _events(spaced)
    except (YAMLError, AssertionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise Unfit(f"is not valid YAML: {place}{problem or str(error).splitlines()[0]}") from error
    documents = sum(isinstance(event, events.DocumentStartEvent) for event in found)
    if documents > 1:
        raise Unfit("holds more than one YAML document, which its host does not read")
    stream = iter(found[2:])
    return _node(next(stream), stream, {}) if documents else None


def _node(event: Any, stream: Iterator[Any], anchors: dict[str, Any]) -> _Node:
    node = _Node(None, event.start_mark.index, event.end_mark.index)
    if ":" in (event.anchor or ""):
        # To libyaml the colon ends the name and follows an empty key.
        raise Unfit(f"has a colon in an anchor's name on line {event.start_mark.line + 1}")
    if isinstance(event, events.AliasEvent):
        if event.anchor not in anchors:
            # Not quoted: it may be a password that starts with a star.
            raise Unfit(f"is not valid YAML: line {event.start_mark.line + 1} uses an anchor that is not defined")
        node.value = anchors[event.anchor]
        return node
    if isinstance(event, events.ScalarEvent):
        if event.style is None and (odd := re.search("[\u2028\u2029]", event.value)):
            # To libyaml and PyYAML it ends the line, and what follows may be a key of the map above.
            raise Unfit(f"has the character U+{ord(odd[0]):04X} outside quotes on line {event.start_mark.line + 1}")
        node.value = _scalar(event.value) if event.style is None and event.implicit[0] else event.value
    else:
        node.kind = "map" if isinstance(event, events.MappingStartEvent) else "list"
        node.opening = event.end_mark.index - 1 if event.flow_style else None
        while not isinstance(inner := next(stream), events.CollectionEndEvent):
            node.children.append(_node(inner, stream, anchors))
        ends = [child.end for child in node.children if child.end > child.start]
        node.end = inner.end_mark.index if event.flow_style or not ends else max(ends)
        node.value = _mapping(node) if node.kind == "map" else [child.value for child in node.children]
    if event.anchor:
        anchors[event.anchor] = node.value
    return node


def _mapping(node: _Node) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    own = {}
    for key, value in node.pairs():
        if isinstance(key.value, dict | list):
            raise Unfit("has a map or a list as a key, which its host does not read")
        merged = value.value if isinstance(value.value, list) else [value.value]
        if key.value == "<<" and all(isinstance(one, dict) for one in merged):
            for one in reversed(merged):
                inherited |= one
        else:
            own[key.value if isinstance(key.value, str) else str(key.value)] = value.value
    return inherited | own


def _scalar(plain: str) -> Any:
    if plain.lower() in _WORDS:
        return _WORDS[plain.lower()]
    if _NUMBER.fullmatch(plain) and str(number := json.loads(plain)) == plain:
        return number
    return _Unquoted(plain) if _ONE_WORD.fullmatch(plain) else plain


def _find(root: _Node, at: KeyPath) -> _Node | None:
    """Return the map written at `at`. One that comes from an alias or a merge is not there to be edited."""
    node = root
    for name in at:
        pair = node.child(name)
        if pair is None:
            return None
        node = pair[1]
    return node if node.kind == "map" else None


def _step(text: str, root: _Node) -> str:
    for key, value in root.pairs():
        if value.kind == "map" and value.opening is None:
            return " " * (len(indent_of(text, value.children[0].start)) - len(indent_of(text, key.start)))
    return "  "


def _after(text: str, node: _Node) -> int:
    """Return the start of the line below the node. A block scalar already ends there."""
    return node.end if text[node.end - 1] in "\r\n" else next_line(text, node.end)


def _listing(text: str, node: _Node) -> Listing:
    members = []
    for key, value in node.pairs():
        comma = _COMMA.match(text, value.end, node.end)
        members.append(Member((str(key.value),), key.start, value.start, value.end, comma.end() - 1 if comma else None))
    return Listing(text, node.opening or 0, node.end - 1, members)


def _comments(text: str, key: _Node, value: _Node, stop: int) -> list[str]:
    """Return the comments from a key up to `stop`: a `#` starts one unless it is inside a scalar."""
    found: list[str] = []
    position = key.end
    for scalar in value.scalars():
        if scalar.start < min(scalar.end, stop):
            found += _COMMENT.findall(text, position, scalar.start)
            position = scalar.end
    return found + _COMMENT.findall(text, min(position, stop), stop)


def _block(mapping: dict[str, Any], indent: str, step: str) -> list[str]:
    lines = []
    for key, value in mapping.items():
        head = f"{indent}{_flow(key)}:"
        if isinstance(value, dict) and value:
            lines += [head, *_block(value, indent + step, step)]
        elif isinstance(value, list) and value:
            lines += [head, *(f"{indent}{step}- {_flow(item)}" for item in value)]
        else:
            lines.append(head if value is None else f"{head} {_flow(value)}")
    return lines


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, _Unquoted):
        return value
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in (*_WORDS, *_OLDER_WORDS):
        return value
    return _UNPRINTABLE.sub(lambda odd: f"\\u{ord(odd.group()):04x}", json.dumps(value, ensure_ascii=False))
