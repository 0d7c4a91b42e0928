"""What a query's `@import.*` captures say that a file takes from elsewhere."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tree_sitter import Node


class Import(NamedTuple):
    module: str
    """As written. Empty when the file exports one of its own names under another."""
    name: str | None
    """None for the module itself, `*` for all that is in it, `default` for a JavaScript module's default export."""
    alias: str | None
    line: int


def read_imports(found: dict[str, list[Node]]) -> Iterator[Import]:
    nodes = {}
    for name, captured in found.items():
        if name.startswith("import."):
            nodes[name.removeprefix("import.")] = captured[0]
    part = {name: _text(node) for name, node in nodes.items()}
    line = min((node.start_point[0] + 1 for node in nodes.values()), default=0)
    alias = part.get("alias")
    if "tree" in part:
        for path, alias in _use_tree(part["tree"]):
            module, _, name = path.rpartition("::")
            yield Import(module, name, alias, line) if module else Import(name, None, alias, line)
    elif "required" in part:
        yield from (Import(part["required"], *names, line) for names in _bound_by_require(nodes["required"]))
    elif "default" in part:
        yield Import(part["module"], "default", part["default"], line)
    elif "module" in part:
        yield Import(part["module"], part.get("name"), alias, line)
    elif "local" in part:
        yield Import("", part["local"], alias, line)
    elif "name" in part and ((module := _source_of(nodes["name"])) or alias):
        yield Import(module, part["name"], alias, line)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace").strip("'\"`") if node else ""


def _source_of(specifier: Node) -> str:
    """Find the `from` of a name's statement. A query that did so would take time by the square of the names."""
    statement: Node | None = specifier
    while statement and not statement.type.endswith("_statement"):
        statement = statement.parent
    return _text(statement and statement.child_by_field_name("source"))


def _bound_by_require(module: Node) -> list[tuple[str | None, str | None]]:
    """Return each name that a `require(module)` binds, with its alias."""
    holder = module.parent and module.parent.parent and module.parent.parent.parent
    member = None
    if holder and holder.type == "member_expression":
        member, holder = _text(holder.child_by_field_name("property")), holder.parent
    target = holder.child_by_field_name("name") if holder and holder.type == "variable_declarator" else None
    if target and target.type == "object_pattern" and not member:
        return [(name, alias or None) for name, alias in re.findall(r"([\w$]+)(?:\s*:\s*([\w$]+))?", _text(target))]
    return [(member, _text(target) if target and target.type == "identifier" else None)]


def _use_tree(tree: str) -> Iterator[tuple[str, str | None]]:
    """Yield the whole paths in Rust's `a::{b, c::{self, d as e}}`, each with its alias."""
    prefixes = [""]
    for item, mark in re.findall(r"([^{},]*)([{},]|$)", re.sub(r"//.*|/\*[\s\S]*?\*/", "", tree)):
        path, _, alias = " ".join(item.split()).partition(" as ")
        if mark == "{":
            prefixes.append(prefixes[-1] + path)
            continue
        if path:
            yield (prefixes[-1] + path).removesuffix("::self"), alias or None
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()
