"""The definitions, calls and imports of a source file, found by its language's query.

A query marks `@definition.KIND` with its `@name` (and `@owner`, when the type is named rather than enclosing, and any
`@base`), `@call` on whatever is called, and `@import.module` with `@import.name` and `@import.alias`.
"""

from __future__ import annotations

import functools
import importlib
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from flex.base import limits
from flex.folders.parse.brackets import with_brackets_closed
from flex.folders.parse.imports import Import, read_imports
from flex.folders.parse.languages import GRAMMARS

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Query

TYPES = frozenset({"class", "interface", "struct", "trait", "impl", "enum"})
UNKNOWN = "?"
"""The receiver of a call on something that has no name, such as the result of another call."""
LONGEST_CALLEE = 200

_QUERIES = os.path.join(os.path.dirname(__file__), "queries")
_WRAPPERS = ("export_statement", "ambient_declaration", "lexical_declaration", "variable_declaration",
             "expression_statement", "type_declaration")  # fmt: skip
_DOTTED = re.compile(r"[\w$#.]+").fullmatch
_JOINTS = re.compile(r"\s*+(?:[?!]?\.|::)\s*").sub
_SUPER = re.compile(r"^super\([\w, ]*\)").sub


@dataclass(slots=True)
class Definition:
    name: str
    qualified: str
    """With the names around it: `Client.send`."""
    kind: str
    start_line: int
    """From 1. Decorators are inside the range, and a comment above is not."""
    end_line: int
    comment_line: int
    """Where the comment that documents it starts; `start_line` if there is none above it."""
    parent: int | None
    """The index of the enclosing definition, which comes earlier."""
    bases: list[str]
    self_name: str | None
    """What a Go method calls its receiver."""


class Call(NamedTuple):
    name: str
    receiver: str
    """`a.b` for `a.b.name()`, empty for `name()`, or UNKNOWN."""
    line: int
    caller: int | None
    """The index of the innermost definition around it."""


class _Marked(NamedTuple):
    """A node that the query marks as a definition."""

    node: Node
    kind: str
    captures: dict[str, list[Node]]


class Outline(NamedTuple):
    definitions: list[Definition]
    calls: list[Call]
    imports: list[Import]
    has_errors: bool


@functools.cache
def grammar(language: str) -> tuple[Parser, Query]:
    from tree_sitter import Language, Parser, Query

    module, function, files = GRAMMARS[language]
    loaded = Language(getattr(importlib.import_module(module), function)())
    source = ""
    for name in files:
        with open(os.path.join(_QUERIES, f"{name}.scm"), encoding="utf-8") as file:
            source += file.read()
    return Parser(loaded), Query(loaded, source)


def outline(text: str, language: str) -> Outline:
    """Outline a text as `text_of` gives it. `language` is a key of GRAMMARS. Raises `OverLimit`."""
    data = text.encode()
    found = _outline(data, language)
    if not found.has_errors:
        return found
    tried = [*(_outline(mended, language) for mended in with_brackets_closed(data, language)), found]
    return max(tried, key=lambda each: (not each.has_errors, len(each.definitions)))._replace(has_errors=True)


def _outline(data: bytes, language: str) -> Outline:
    from tree_sitter import QueryCursor

    parser, query = grammar(language)
    root = parser.parse(data).root_node
    _check_depth(root)
    marked: dict[int, _Marked] = {}
    called: list[Node] = []
    imports: list[Import] = []
    for _, found in QueryCursor(query).matches(root):
        if "call" in found:
            called += found["call"]
        elif "name" in found:
            capture = next(name for name in found if name.startswith("definition."))
            node = found[capture][0]
            kind = capture.removeprefix("definition.")
            earlier = marked.setdefault(node.id, _Marked(node, kind, found))
            if earlier.captures is not found:
                # Go's catch-all pattern for types can match before the one for a struct does.
                if earlier.kind == "type":
                    marked[node.id] = earlier._replace(kind=kind)
                earlier.captures.setdefault("base", []).extend(found.get("base", ()))
        else:
            imports += read_imports(found)
    nodes = sorted(marked.values(), key=lambda each: (each.node.start_byte, -each.node.end_byte))
    definitions = _definitions(nodes, data, language)
    spans = [(node.start_byte, node.end_byte) for node, _, _ in nodes]
    return Outline(definitions, _calls(called, spans, definitions, data), imports, root.has_error)


def _check_depth(root: Node) -> None:
    """Refuse deep nesting, and long runs of unclosed brackets: a query's time grows with their square."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        marks_in_a_row = 0
        for child in node.children:
            marks_in_a_row = 0 if child.is_named else marks_in_a_row + 1
            if max(depth, marks_in_a_row) >= limits.CODE_DEPTH:
                raise limits.too_deep(limits.CODE_DEPTH)
            # A smaller part cannot be too deep, so few nodes of a real file are looked at.
            if depth + child.descendant_count > limits.CODE_DEPTH:
                pending.append((child, depth + 1))


def _text(node: Node, data: bytes) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="replace")


def _definitions(nodes: list[_Marked], data: bytes, language: str) -> list[Definition]:
    made: list[Definition] = []
    around: list[tuple[int, int]] = []
    for node, kind, found in nodes:
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        parent = around[-1][1] if around else None
        name = _text(found["name"][0], data).strip("'\"")
        owner = ""
        if "owner" in found:
            owner = _text(found["owner"][0], data)
            if language != "go":
                kind, owner = _assigned(owner)
        elif parent is not None:
            owner = made[parent].qualified
        if kind == "function" and parent is not None and made[parent].kind in TYPES:
            kind = "method"
        first, last, comment = _python_lines(node, data) if language == "py" else _lines(node, data)
        bases = [_text(base, data).replace("::", ".") for base in found.get("base", ())]
        around.append((node.end_byte, len(made)))
        qualified = f"{owner}.{name}" if owner else name
        self_name = _text(found["self"][0], data) if "self" in found else None
        made.append(Definition(name, qualified, kind, first, last, comment, parent, bases, self_name))
    return made


def _assigned(target: str) -> tuple[str, str]:
    """Return the kind and owner of a JavaScript function that is assigned to a property of `target`."""
    if target in ("exports", "module.exports", "module") or not _DOTTED(target):
        return "function", ""
    return "method", target.removesuffix(".prototype")


def _python_lines(node: Node, data: bytes) -> tuple[int, int, int]:
    """Return a Python definition's first line, its last, and its first again, since its docstring is inside."""
    outermost = node
    if node.parent and node.parent.type == "decorated_definition":
        outermost = node.parent
    first = outermost.start_point[0] + 1
    # The grammar counts the comments after a block's last statement as part of it.
    last_line_starts = data.rfind(b"\n", 0, node.end_byte) + 1
    if data[last_line_starts : node.end_byte].lstrip().startswith(b"#"):
        while children := [child for child in node.children if child.type != "comment"]:
            node = children[-1]
    return first, node.end_point[0] + 1, first


def _lines(node: Node, data: bytes) -> tuple[int, int, int]:
    """Return a definition's first line, its last, and the first of the comment above it."""
    # Not the statement's end: in code without semicolons, that can be a `;` which opens a later line.
    last = _last_line(node)
    while (above := node.parent) and above.type in _WRAPPERS:
        if above.type.endswith("_declaration") and above.named_child_count > 1:
            break
        node = above
    while (before := node.prev_named_sibling) and before.type in ("decorator", "attribute_item"):
        node = before
    first = comment = node.start_point[0] + 1
    while (before := node.prev_named_sibling) and before.type.endswith("comment"):
        row, column = before.start_point
        # A blank line may stand between a `/** */` comment and its definition.
        is_doc = comment == first and data.startswith(b"/**", before.start_byte)
        furthest = 2 if is_doc else 1
        follows_code = data[before.start_byte - column : before.start_byte].strip()
        if comment - _last_line(before) > furthest or follows_code:
            break
        node, comment = before, row + 1
    return first, last, comment


def _last_line(node: Node) -> int:
    row, column = node.end_point
    # A node that ends with a line break ends at the start of the next row.
    return row + 1 if column else row


def _calls(called: list[Node], spans: list[tuple[int, int]], definitions: list[Definition], data: bytes) -> list[Call]:
    calls = []
    reached = 0
    caller: int | None = None
    for end, start, row in sorted([(node.end_byte, node.start_byte, node.end_point[0]) for node in called]):
        while reached < len(spans) and spans[reached][0] < end:
            caller = reached
            reached += 1
        while caller is not None and spans[caller][1] < end:
            caller = definitions[caller].parent
        written = data[max(start, end - LONGEST_CALLEE) : end]
        if end - start > LONGEST_CALLEE:
            # In a chain of calls each callee holds all those before it, so only its end is looked at.
            written = b")" + written[-100:]
        name, receiver = _callee(written)
        if name:
            calls.append(Call(name, receiver, row + 1, caller))
    return calls


@functools.lru_cache(maxsize=1 << 14)
def _callee(written: bytes) -> tuple[str, str]:
    """Split what is called into its name and its receiver."""
    callee = written.decode(errors="replace")
    if not _DOTTED(callee):
        callee = _SUPER("super", _JOINTS(".", callee))
    receiver, _, name = callee.rpartition(".")
    if _DOTTED(callee):
        return name, receiver
    return name if _DOTTED(name) else "", UNKNOWN
