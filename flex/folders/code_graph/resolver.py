"""Which definition a call means: by scope, imports, classes and plainly declared types. Nothing is run."""

from __future__ import annotations

import builtins
import posixpath
import re
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from flex.folders.code_graph.modules import Module
from flex.folders.code_graph.symbols import Symbol, distinct
from flex.folders.code_graph.variables import variables
from flex.folders.parse.outline import TYPES

if TYPE_CHECKING:
    from collections.abc import Iterator

    from flex.folders.code_graph.symbols import Symbols
    from flex.folders.parse.imports import Import

RESOLVED = "resolved"
NAME_ONLY = "name_only"
AMBIGUOUS = "ambiguous"
EXTERNAL = "external"
UNRESOLVED = "unresolved"

Target = Symbol | Module | str | None
"""What a name stands for: EXTERNAL if it is imported from outside the folder, and None if it is unknown."""

_SELVES = ("self", "cls", "this", "Self")
_BUILT_IN = {
    "py": " ".join(dir(builtins)),
    "js": """Array Boolean Date Error JSON Map Math Number Object Promise Reflect RegExp Set String Symbol TypeError URL
        WeakMap clearInterval clearTimeout console fetch parseFloat parseInt require setInterval setTimeout""",
    "go": "append cap clear close copy delete float64 int int64 len make max min new panic recover string",
    "rs": """std core Arc Box Err Ok Rc Some String Vec assert assert_eq drop format matches panic println unreachable
        vec write writeln""",
}
_GLOBALS = {family: frozenset(names.split()) for family, names in _BUILT_IN.items()}
_TYPE = r"&?(?:mut |new |\*)?[\"']?((?:\w+\.)*[A-Z]\w*)"
_CONSTRUCTED = re.compile(_TYPE + r"(?:<[^<>]*>)?(?:::new)?\s*(?:\([^()]*(?:\([^()]*\)[^()]*)*\)|\{[^{}]*\})(?!\s*\.)")
_ANNOTATED = re.compile(_TYPE + r"[\"']?(?: \| (?:None|null|undefined))?\s*(?:[,)=;<\n]|$)")


class Resolution(NamedTuple):
    state: str
    candidates: list[Symbol]


class Resolver:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._modules = symbols.modules
        self._following: set[object] = set()
        self.module_of = cache(self._modules.find)
        self.ancestors = cache(self._ancestors)
        self._in_file = cache(self._file_scope)
        self._by_name = cache(self._guess)
        self._variables = cache(self._variables_of)

    def resolve(self, caller: Symbol, name: str, receiver: str) -> Resolution:
        """Find what `receiver.name()` means inside `caller`."""
        found = self._receiver(caller, receiver) if receiver else self._lookup(caller, name)
        if receiver == "super":
            found = next(filter(None, (self._own_member(base, name) for base in self._bases_of(caller))), EXTERNAL)
        elif receiver:
            found = self._member(found, name)
        if isinstance(found, Module):
            # `const parse = require("./parse")` is that module's one export.
            found = self._member(found, "default") or self._member(found, "exports") or self._member(found, name)
        if isinstance(found, Symbol):
            return Resolution(RESOLVED, [found])
        if found == EXTERNAL:
            return Resolution(EXTERNAL, [])
        return self._by_name(self._modules.family[caller.file], name, bool(receiver))

    def imported(self, file: str, statement: Import) -> Target:
        """Return what an import statement of this file brings in."""
        if not statement.module:
            return self._in_file(file, statement.name or "")
        if self._modules.family[file] == "rs":
            first, *names = filter(None, (*statement.module.split("::"), statement.name))
            found: Target = self.module_of(file, first) or EXTERNAL
        else:
            found, names = self.module_of(file, statement.module) or EXTERNAL, [statement.name or "*"]
        for name in names:
            if name != "*":
                found = self._member(found, name)
        return found

    def class_of(self, symbol: Symbol) -> Symbol | None:
        """Return the class that `self` means inside a definition."""
        for scope in self._scopes(symbol):
            if scope.kind == "impl" or (scope.kind == "method" and scope.parent is None and scope.owner):
                found = self._lookup(scope, scope.name if scope.kind == "impl" else scope.owner)
                return found if isinstance(found, Symbol) else None
            if scope.kind in TYPES:
                return scope
        return None

    def _scopes(self, symbol: Symbol) -> Iterator[Symbol]:
        yield symbol
        while symbol.parent is not None:
            symbol = self._symbols.at(symbol.parent)
            yield symbol

    def _guess(self, family: str | None, name: str, is_member: bool) -> Resolution:
        """Fall back on the definitions of this name in the same language."""
        named = [each for each in self._symbols.named(name) if self._modules.family[each.file] == family]
        fitting = [each for each in named if (each.kind == "method") == is_member]
        # An object may also be a module that was passed around.
        candidates = distinct(fitting or [each for each in named if is_member and each.parent is None])
        if not candidates:
            return Resolution(UNRESOLVED, [])
        if len(candidates) == 1:
            return Resolution(NAME_ONLY, candidates)
        return Resolution(AMBIGUOUS, candidates)

    def _lookup(self, caller: Symbol, name: str) -> Target:
        """Look a bare name up in the scopes around `caller`, then in its file, its package and the built-ins."""
        for scope in self._scopes(caller):
            # A method does not see its siblings by their bare names.
            if scope is caller or scope.kind not in TYPES:
                inside = [
                    each for each in self._symbols.named(name) if each.parent == scope.n and each.kind != "method"
                ]
                if inside:
                    return inside[-1]
            if scope.kind in ("function", "method") and name in self._variables(scope):
                return None
        family = self._modules.family[caller.file] or ""
        found = self._in_file(caller.file, name)
        if not found and family == "go":
            found = self._member(Module("go", posixpath.dirname(caller.file)), name)
        if not found and family == "rs":
            found = self.module_of(caller.file, name)
        if not found and name in _GLOBALS.get(family, ()):
            found = EXTERNAL
        return found

    def _variables_of(self, function: Symbol) -> set[str]:
        return variables(self._symbols.text(function.n), function.name, self._modules.family[function.file] or "")

    def _file_scope(self, file: str, name: str) -> Target:
        own = [each for each in self._symbols.named(name) if each.file == file and each.qualified == name]
        if own:
            return own[-1]
        # Modules may import from one another in a ring.
        if (file, name) in self._following:
            return None
        self._following.add((file, name))
        try:
            imports = self._symbols.imports(file)
            found = [self.imported(file, each) for each in imports if self._name_bound_by(file, each) == name]
            # Of `try: import fast` and `except: from . import slow`, the one that is here.
            if found:
                return next((each for each in found if isinstance(each, Symbol | Module)), found[0])
            starred = (self.imported(file, each) for each in imports if each.name == "*" or each.alias == ".")
            return next(filter(None, (self._member(each, name) for each in starred if each != EXTERNAL)), None)
        finally:
            self._following.discard((file, name))

    def _name_bound_by(self, file: str, statement: Import) -> str | None:
        if statement.alias or statement.name or self._modules.family[file] == "js":
            return statement.alias or statement.name
        return re.sub(r"/v\d+$", "", statement.module).rpartition("/")[2]

    def _receiver(self, caller: Symbol, receiver: str) -> Target:
        parts = receiver.split(".")
        first, *rest = parts
        found: Target
        if first in _SELVES or any(scope.self_name == first for scope in self._scopes(caller)):
            found = self.class_of(caller)
            if rest and found:
                return self._attribute(found, rest[0]) if len(rest) == 1 else None
        elif (variable := self._variable_type(caller, first)) is not False:
            found = None if rest else variable
        else:
            length = self._imported_length(caller.file, parts)
            found = self._lookup(caller, ".".join(parts[:length]))
            rest = parts[length:]
        for name in rest:
            found = self._member(found, name)
        return found

    def _variable_type(self, caller: Symbol, name: str) -> Target | Literal[False]:
        if not name.isidentifier():
            return False
        return self._type_of(caller, [caller], rf"(?<![\w.]){name}")

    def _imported_length(self, file: str, parts: list[str]) -> int:
        """Count the parts that make one name, since Python's `import a.b` is used under its whole name."""
        for length in range(len(parts), 1, -1):
            if self._in_file(file, ".".join(parts[:length])):
                return length
        return 1

    def _attribute(self, holder: Symbol, name: str) -> Target:
        makers = [each for maker in ("__init__", "constructor") if (each := self._own_member(holder, maker))]
        return self._type_of(holder, [holder, *makers], rf"(?<![\w.])(?:self\.|this\.)?{re.escape(name)}") or None

    def _type_of(self, scope: Symbol, within: list[Symbol], variable: str) -> Target | Literal[False]:
        """Return the type that a variable is annotated with, or always made as. False means that it is no variable."""
        text = "\n".join(self._symbols.text(each.n) for each in within)
        annotation = r"\??:(?![:=]) *" if self._modules.family[scope.file] != "go" else r" (?=\*?[\w.]+[,)])"
        annotated = [_ANNOTATED.match(text, each.end()) for each in re.finditer(variable + annotation, text)]
        assigned = [_CONSTRUCTED.match(text, each.end()) for each in re.finditer(variable + r" :?= ", text)]
        names = {each[1] for each in (assigned if assigned and all(assigned) else annotated) if each}
        if len(names) != 1:
            return None if assigned or any(annotated) else False
        found = self._lookup_dotted(scope, names.pop())
        return found if isinstance(found, Symbol) and found.kind in (*TYPES, "type") else None

    def _lookup_dotted(self, scope: Symbol, dotted: str) -> Target:
        first, *rest = dotted.split(".")
        found = self._lookup(scope, first)
        for name in rest:
            found = self._member(found, name)
        return found

    def _member(self, holder: Target, name: str) -> Target:
        if isinstance(holder, Module):
            found = (self._in_file(file, name) for file in self._modules.files(holder))
            return next(filter(None, found), None) or self._modules.inner(holder, name)
        if isinstance(holder, Symbol):
            return next(
                filter(None, (self._own_member(each, name) for each in (holder, *self.ancestors(holder)))), None
            )
        return holder

    def _own_member(self, holder: Symbol, name: str) -> Symbol | None:
        family = self._modules.family[holder.file]
        named = [each for each in self._symbols.named(name) if each.owner == holder.qualified]
        found = [each for each in named if each.file == holder.file]
        if not found and family in ("go", "rs"):
            # There a type's methods may lie in other files.
            found = [each for each in named if posixpath.dirname(each.file) == posixpath.dirname(holder.file)]
        return found[-1] if found else None

    def _bases_of(self, symbol: Symbol) -> list[Symbol]:
        holder = self.class_of(symbol)
        return self.ancestors(holder) if holder else []

    def _ancestors(self, holder: Symbol) -> list[Symbol]:
        """Return a class's bases and theirs, nearest first."""
        if holder in self._following:
            return []
        self._following.add(holder)
        try:
            found = (self._lookup_dotted(holder, base) for base in (holder.bases or "").split())
            bases = [each for each in found if isinstance(each, Symbol) and each != holder]
            lines = [each for base in bases for each in (base, *self.ancestors(base))]
            # A base that several others share comes after all of them.
            return list(reversed(dict.fromkeys(reversed(lines))))
        finally:
            self._following.discard(holder)
