"""Which files of a folder an import names, by each language's own rules."""

from __future__ import annotations

import posixpath
import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from flex.folders.code_graph import tsconfig

if TYPE_CHECKING:
    import apsw

FAMILIES = {"py": "py", "js": "js", "ts": "js", "tsx": "js", "go": "go", "rs": "rs"}
"""Languages of one family call one another."""

_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_SPELLINGS = {
    "py": ("{}/__init__.py", "{}.py", "{}/__init__.pyi", "{}.pyi"),
    "js": ("{}", *(f"{{}}{ending}" for ending in _SCRIPTS), *(f"{{}}/index{ending}" for ending in _SCRIPTS)),
    "rs": ("{}.rs", "{}/mod.rs", "{}/lib.rs", "{}/main.rs"),
}


class Module(NamedTuple):
    family: str
    stem: str
    """Its path, without an ending."""


def _join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def _folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


class Modules:
    def __init__(self, db: apsw.Connection, root_name: str) -> None:
        self._db = db
        self._root_name = root_name
        self.family = {
            path: FAMILIES.get(language) for path, language in db.execute("SELECT source_id, language FROM _raw_files")
        }
        self._folders: dict[str, list[str]] = {}
        for path in filter(self.family.get, self.family):
            for folder in _folders_above(path):
                self._folders.setdefault(folder, [])
            self._folders[posixpath.dirname(path)].append(path)

    def files(self, module: Module) -> list[str]:
        if module.family == "go":
            return [path for path in self._folders.get(module.stem, ()) if self.family[path] == "go"]
        spelt = (each.format(module.stem).lstrip("/") for each in _SPELLINGS[module.family])
        return [path for path in spelt if self.family.get(path) == module.family][:1]

    def inner(self, module: Module, name: str) -> Module | None:
        """Return the submodule of this name, in the languages that have them."""
        if module.family == "rs" and name == "super":
            return Module("rs", posixpath.dirname(module.stem))
        if module.family in ("py", "rs"):
            return self._existing(module.family, _join(module.stem, name))
        return None

    def find(self, source: str, spec: str) -> Module | None:
        """Return the module that `spec` means in the file `source`, or None if it lies outside the folder."""
        finders = {"py": self._python, "js": self._javascript, "go": self._go, "rs": self._rust}
        return finders[self.family[source] or ""](source, spec)

    def _existing(self, family: str, *stems: str) -> Module | None:
        """Return the first of these modules that exists."""
        for stem in stems:
            module = Module(family, stem)
            # In Python, a folder without `__init__.py` is a package too.
            if self.files(module) or (family == "py" and stem in self._folders):
                return module
        return None

    def _python(self, source: str, spec: str) -> Module | None:
        dots = len(spec) - len(spec.lstrip("."))
        parts = spec[dots:].split(".")
        if dots:
            return self._existing("py", _join(source, *[".."] * dots, *parts))
        if parts[0] == self._root_name and "__init__.py" in self.family:
            return self._existing("py", _join("", *parts[1:]))
        tops = [folder for folder in _folders_above(source) if _join(folder, "__init__.py") not in self.family]
        if parts[0] in sys.stdlib_module_names:
            # Only a real module hides the standard library's, not a folder of that name.
            found = self._existing("py", *(_join(top, *parts) for top in tops))
            return found if found and self.files(found) else None
        homes = (*tops, "src", "lib", *self._package_homes.get(parts[0], ()), *_folders_above(source))
        stems = [_join(home, *parts) for home in homes]
        with_a_file = next((stem for stem in stems if self.files(Module("py", stem))), None)
        if with_a_file:
            return Module("py", with_a_file)
        return self._existing("py", *stems)

    @cached_property
    def _package_homes(self) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        for folder in sorted(self._folders):
            home, name = posixpath.split(folder)
            if f"{folder}/__init__.py" in self.family and _join(home, "__init__.py") not in self.family:
                homes.setdefault(name, []).append(home)
        return homes

    def _javascript(self, source: str, spec: str) -> Module | None:
        # TypeScript imports a file by the name that it will have once compiled.
        bare = re.sub(r"\.[cm]?jsx?$", "", spec)
        specs = (spec, bare)
        if spec.startswith("."):
            return self._existing("js", *(_join(source, "..", each) for each in specs))
        configured = (
            _join(folder, place)
            for folder in _folders_above(source)
            for options in self._compiler_options.get(folder, ())
            for each in specs
            for place in tsconfig.places(options, each)
        )
        if found := self._existing("js", *configured):
            return found
        for name, folder in self._own_packages("package.json", r'"name"\s*:\s*"([^"]+)"'):
            if f"{spec}/".startswith(f"{name}/"):
                inside = bare[len(name) + 1 :]
                return self._existing("js", _join(folder, "src", inside), _join(folder, inside))
        # A single word is a package.
        if "/" not in spec:
            return None
        # These are the usual aliases for the source folder.
        rest = re.sub(r"^[@~#]/?", "", bare)
        tops = (_join(folder, top) for folder in _folders_above(source) for top in ("", "src"))
        return self._existing("js", *(_join(top, rest) for top in tops))

    @cached_property
    def _compiler_options(self) -> dict[str, list[dict[str, Any]]]:
        return tsconfig.compiler_options(self._db)

    def _go(self, source: str, spec: str) -> Module | None:
        declared = self._own_packages("go.mod", r'(?m)^module\s+"?([^\s"]+)')
        for name, folder in declared:
            if f"{spec}/".startswith(f"{name}/"):
                return self._existing("go", _join(folder, spec[len(name) + 1 :]))
        if declared:
            return None
        # With no go.mod, any ending of the import's path may be a folder here.
        parts = spec.split("/")
        endings = ["/".join(parts[start:]) for start in range(1, len(parts))]
        return self._existing("go", *endings)

    def _rust(self, source: str, spec: str) -> Module | None:
        first, *rest = spec.removeprefix("::").split("::")
        own = Module("rs", re.sub(r"(?:^|/)(?:mod|lib|main)\.rs$|\.rs$", "", source))
        crates = {
            name.replace("-", "_"): at for name, at in self._own_packages("Cargo.toml", r'(?m)^name\s*=\s*"(.+?)"')
        }
        found: Module | None = own
        if first == "crate":
            found = Module("rs", self._crate_root(source))
        elif first != "self":
            found = self.inner(own, first)
            if not found and first in crates:
                found = Module("rs", _join(crates[first], "src"))
        for name in rest:
            found = found and self.inner(found, name)
        return found

    def _crate_root(self, source: str) -> str:
        for folder in _folders_above(source):
            if _join(folder, "lib.rs") in self.family or _join(folder, "main.rs") in self.family:
                return folder
        return posixpath.dirname(source)

    def _own_packages(self, manifest: str, pattern: str) -> list[tuple[str, str]]:
        """Return the name and folder of each package that has such a manifest, longest name first."""
        packages = []
        for file_name, folder, text in self._manifests:
            if file_name == manifest and (name := re.search(pattern, text)):
                packages.append((name[1], folder))
        return sorted(packages, key=lambda package: -len(package[0]))

    @cached_property
    def _manifests(self) -> list[tuple[str, str, str]]:
        return list(
            self._db.execute(
                """SELECT title, folder, content FROM _raw_files CROSS JOIN _raw_pieces USING (f)
                CROSS JOIN _raw_chunks USING (n)
                WHERE title IN ('package.json', 'go.mod', 'Cargo.toml') AND position = 0"""
            )
        )
