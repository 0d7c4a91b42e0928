"""`@imports`: what a file imports, and what imports it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flex.folders.code_graph.modules import Module
from flex.folders.code_graph.resolver import Resolver
from flex.folders.code_graph.symbols import Symbol, Symbols
from flex.folders.presets.calls import limited

if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.folders.parse.imports import Import
    from flex.query.answer import Answer
    from flex.query.scope import Scope


def every_import(symbols: Symbols) -> Iterator[tuple[str, Import, list[str]]]:
    """Yield each importing file, its statement, and the files that this leads to: first the one with the definition."""
    resolver, modules = Resolver(symbols), symbols.modules
    for file in sorted(filter(modules.family.get, modules.family)):
        for statement in symbols.imports(file):
            if not statement.module:
                continue
            files = []
            target = resolver.imported(file, statement)
            if isinstance(target, Symbol):
                files.append(target.file)
            elif isinstance(target, Module):
                files += modules.files(target)
            if module := resolver.module_of(file, statement.module):
                files += modules.files(module)
            yield file, statement, files


def imports(scope: Scope, path: str, limit: int) -> Answer:
    """List a file's imports, both ways. `path` may also name any module, or something that is imported."""
    symbols = Symbols(scope)
    wanted = set(symbols.files(path))
    rows = []
    for file, statement, files in every_import(symbols):
        reached = [each for each in files if each in wanted]
        if file in wanted:
            rows.append(_row("imports", file, statement, files))
        elif reached or (not wanted and _names(statement, path)):
            rows.append(_row("imported_by", file, statement, reached or files))
    if not rows and not wanted:
        scope.notice(f"no file is named {path!r}, and no import names it")
    return limited(sorted(rows, key=lambda row: row["direction"] != "imports"), limit)


def _names(statement: Import, name: str) -> bool:
    """Whether a statement imports this name, this module or a part of it."""
    prefixes = (f"{name}.", f"{name}/", f"{name}::")
    return name == statement.name or f"{statement.module}.".startswith(prefixes)


def _row(direction: str, file: str, statement: Import, targets: list[str]) -> dict[str, object]:
    return {
        "direction": direction,
        "source_id": file,
        "module": statement.module,
        "name": statement.name,
        "imported_file": targets[0] if targets else None,
        "line": statement.line,
    }
