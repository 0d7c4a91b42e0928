"""`@imports`."""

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
    """The importing file, the statement, and the files that it leads to: first the one with the definition."""
    resolver, modules = Resolver(symbols), symbols.modules
    for file in sorted(filter(modules.family.get, modules.family)):
        for statement in symbols.imports(file):
            if statement.module:
                meant, named = resolver.imported(file, statement), resolver.module_of(file, statement.module)
                files = (
                    [meant.file]
                    if isinstance(meant, Symbol)
                    else modules.files(meant)
                    if isinstance(meant, Module)
                    else []
                )
                yield file, statement, [*files, *(modules.files(named) if named else ())]


def imports(scope: Scope, path: str, limit: int) -> Answer:
    """`path` may also be a module's name, even of one that is not in the folder, or an imported name."""
    symbols = Symbols(scope)
    wanted = set(symbols.files(path))
    rows = []
    for file, statement, files in every_import(symbols):
        is_named = path == statement.name or f"{statement.module}.".startswith((f"{path}.", f"{path}/", f"{path}::"))
        reached = [each for each in files if each in wanted]
        if file in wanted or reached or (is_named and not wanted):
            rows.append(
                {
                    "direction": "imports" if file in wanted else "imported_by",
                    "source_id": file,
                    "module": statement.module,
                    "name": statement.name,
                    "imported_file": next(iter(files if file in wanted else reached or files), None),
                    "line": statement.line,
                }
            )
    if not rows and not wanted:
        scope.notice(f"no file is named {path!r}, and no import names it")
    return limited(sorted(rows, key=lambda row: row["direction"] != "imports"), limit)
