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
from flex.folders.parse.brackets import mendings
from flex.folders.parse.imports import Import, read_imports
from flex.folders.parse.languages import GRAMMARS

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Query

TYPES = frozenset({"class", "interface", "struct", "trait", "impl", "enum"})
UNKNOWN = "?"
"""The receiver of a call on something that has no name, such as the result of another call."""
LONGEST_CALLEE = 200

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
        with open(os.path.join(os.path.dirname(__file__), "queries", f"{name}.scm"), encoding="utf-8") as file:
            source += file.read()
    return Parser(loaded), Query(loaded, source)


def outline(text: str, language: str) -> Outline:
    """`text` is as `decode` gives it, and `language` a key of GRAMMARS. Raises `OverLimit`."""
    data = text.encode()
    found = _outline(data, language)
    if not found.has_errors:
        return found
    tried = [*(_outline(mended, language) for mended in mendings(data, language)), found]
    return max(tried, key=lambda each: (not each.has_errors, len(each.definitions)))._replace(has_errors=True)


def _outline(data: bytes, language: str) -> Outline:
    from tree_sitter import QueryCursor

    parser, query = grammar(language)
    root = parser.parse(data).root_node
    _check_depth(root)
    marked: dict[int, tuple[Node, str, dict[str, list[Node]]]] = {}
    called: list[Node] = []
    imports: list[Import] = []
    for _, found in QueryCursor(query).matches(root):
        if "call" in found:
            called += found["call"]
        elif "name" in found:
            capture = next(name for name in found if name.startswith("definition."))
            node = found[capture][0]
            _, kind, earlier = marked.setdefault(node.id, (node, capture.partition(".")[2], found))
            if earlier is not found:
                # Go's catch-all pattern for types can match before the one for a struct does.
                marked[node.id] = (node, capture.partition(".")[2] if kind == "type" else kind, earlier)
                earlier.setdefault("base", []).extend(found.get("base", ()))
        else:
            imports += read_imports(found)
    nodes = sorted(marked.values(), key=lambda each: (each[0].start_byte, -each[0].end_byte))
    definitions = _definitions(nodes, data, language)
    spans = [(node.start_byte, node.end_byte) for node, _, _ in nodes]
    return Outline(definitions, _calls(called, spans, definitions, data), imports, root.has_error)


def _check_depth(root: Node) -> None:
    """A query's time grows with the square of the depth, and of a run of brackets that are never closed."""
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


def _definitions(nodes: list[tuple[Node, str, dict[str, list[Node]]]], data: bytes, language: str) -> list[Definition]:
    made: list[Definition] = []
    around: list[tuple[int, int]] = []
    for node, kind, found in nodes:
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        parent = around[-1][1] if around else None
        name = _text(found["name"][0], data).strip("'\"")
        owner = _text(found["owner"][0], data) if "owner" in found else "" if parent is None else made[parent].qualified
        if "owner" in found and language != "go":
            kind, owner = _assigned(owner)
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
    """The kind and owner of a JavaScript function that is assigned to a property of `target`."""
    if target in ("exports", "module.exports", "module") or not _DOTTED(target):
        return "function", ""
    return "method", target.removesuffix(".prototype")


def _python_lines(node: Node, data: bytes) -> tuple[int, int, int]:
    above = node.parent
    first = (above if above and above.type == "decorated_definition" else node).start_point[0] + 1
    # The grammar counts the comments after a block's last statement as part of it.
    if data[data.rfind(b"\n", 0, node.end_byte) + 1 : node.end_byte].lstrip().startswith(b"#"):
        while children := [child for child in node.children if child.type != "comment"]:
            node = children[-1]
    return first, node.end_point[0] + 1, first


def _lines(node: Node, data: bytes) -> tuple[int, int, int]:
    # Not the statement's end: in code without semicolons, that can be a `;` which opens a later line.
    last = node.end_point[0] + (1 if node.end_point[1] else 0)
    while (above := node.parent) and above.type in _WRAPPERS:
        if above.type.endswith("_declaration") and above.named_child_count > 1:
            break
        node = above
    while (before := node.prev_named_sibling) and before.type in ("decorator", "attribute_item"):
        node = before
    first = comment = node.start_point[0] + 1
    while (before := node.prev_named_sibling) and before.type.endswith("comment"):
        row, column = before.start_point
        ends = before.end_point[0] + (1 if before.end_point[1] else 0)
        is_doc = comment == first and data.startswith(b"/**", before.start_byte)
        if ends < comment - 1 - is_doc or data[before.start_byte - column : before.start_byte].strip():
            break
        node, comment = before, row + 1
    return first, last, comment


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
        # In a chain of calls each callee holds all those before it, so only its end is looked at.
        name, receiver = _callee(data[start:end] if end - start <= LONGEST_CALLEE else b")" + data[end - 100 : end])
        if name:
            calls.append(Call(name, receiver, row + 1, caller))
    return calls


@functools.lru_cache(maxsize=1 << 14)
def _callee(written: bytes) -> tuple[str, str]:
    """Its name and receiver."""
    callee = written.decode(errors="replace")
    if not _DOTTED(callee):
        callee = _SUPER("super", _JOINTS(".", callee))
    receiver, _, name = callee.rpartition(".")
    if _DOTTED(callee):
        return name, receiver
    return name if _DOTTED(name) else "", UNKNOWN
