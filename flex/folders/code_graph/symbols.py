"""A cell's definitions and imports, read as they are needed and kept for one query."""

from __future__ import annotations

import os
import posixpath
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from flex.folders.code_graph.modules import Modules
from flex.folders.parse.imports import Import

if TYPE_CHECKING:
    from flex.query.scope import Scope

_SELECT = """SELECT n, id, source_id, section_title, qualified_name, section_type, parent, bases, self_name
    FROM _raw_pieces JOIN _raw_files USING (f) JOIN _raw_chunks USING (n) WHERE {} ORDER BY source_id, position"""


class Symbol(NamedTuple):
    """A definition, or a run of top-level statements, which has no qualified name."""

    n: int
    id: str
    file: str
    name: str
    qualified: str | None
    kind: str
    parent: int | None
    bases: str | None
    self_name: str | None

    @property
    def key(self) -> tuple[str, str]:
        """Identify a definition. Overloads share one key, as do a property's getter and setter."""
        return self.file, self.qualified or self.id

    @property
    def owner(self) -> str:
        return (self.qualified or "").removesuffix(self.name).removesuffix(".")


class Symbols:
    def __init__(self, scope: Scope) -> None:
        member = scope.members[0]
        self.db = member.db
        self._root, self._is_remote = "".join(member.cell.roots), scope.caller.is_remote
        # A pulled cell has no folder, and is most often named after the one that it had.
        self._root_name = os.path.basename(self._root) or member.cell.options.get("published_as", "")
        self.modules = Modules(self.db, self._root_name)
        self.at = cache(self._at)
        self.named = cache(self._named)
        self.imports = cache(self._imports)
        self.text = cache(self._text)

    def where(self, condition: str, *values: str | int) -> list[Symbol]:
        return [Symbol(*row) for row in self.db.execute(_SELECT.format(condition), values)]

    def find(self, given: str) -> list[Symbol]:
        """Find definitions by a chunk's id, `name`, `Class.name`, or either of those after `path#` or `module.`."""
        if exact := self.where("id = ?", given):
            return self.overloads(exact[0])
        # A private JavaScript member starts with `#` too.
        path, mark, name = given.partition("#")
        if not mark or not path or path.endswith("."):
            path, name = "", given
        name = name.replace("::", ".").removesuffix("()")
        files = self.files(path) if path else self.modules.family
        named = [each for each in self.named(name.rpartition(".")[2]) if each.file in files]
        ending = f".{name}"
        in_their_files = [each for each in named if f".{each.qualified}".endswith(ending)]
        return in_their_files or [
            each for each in named if f".{self._module_name(each.file)}.{each.qualified}".endswith(ending)
        ]

    def files(self, given: str) -> list[str]:
        """Find files by a path, relative or absolute, by the end of one, or by a Python module's name."""
        if os.path.isabs(given) and self._root:
            real = given if self._is_remote else os.path.realpath(given)
            given = os.path.relpath(real, self._root).replace(os.sep, "/")
        given = given.removeprefix("./")
        if given in self.modules.family:
            return [given]
        as_module = given.replace(".", "/")
        endings = (f"/{given}", f"/{as_module}.py", f"/{as_module}/__init__.py")
        return [file for file in self.modules.family if f"/{self._root_name}/{file}".endswith(endings)]

    def overloads(self, symbol: Symbol) -> list[Symbol]:
        return [each for each in self.named(symbol.name) if each.key == symbol.key] or [symbol]

    def _module_name(self, file: str) -> str:
        path = f"{self._root_name}/{file}"
        stem, _ = posixpath.splitext(path)
        if self.modules.family[file] == "go":
            stem = posixpath.dirname(path)
        return re.sub(r"/(?:__init__|index|mod)$", "", stem).replace("/", ".")

    def _at(self, n: int) -> Symbol:
        return self.where("n = ?", n)[0]

    def _named(self, name: str) -> list[Symbol]:
        return self.where("section_title = ? AND qualified_name IS NOT NULL AND section_type != 'impl'", name)

    def _imports(self, file: str) -> list[Import]:
        select = (
            "SELECT module, name, alias, line FROM _raw_files CROSS JOIN _raw_imports USING (f) WHERE source_id = ?"
        )
        return [Import(*row) for row in self.db.execute(select, (file,))]

    def _text(self, n: int) -> str:
        return str(self.db.execute("SELECT content FROM _raw_chunks WHERE n = ?", (n,)).get)


def distinct(symbols: list[Symbol]) -> list[Symbol]:
    """Keep one of each set of overloads: the last, which has the body."""
    return list({each.key: each for each in symbols}.values())
