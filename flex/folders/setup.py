"""`flex init --module filesystem`, and its other names."""

from __future__ import annotations

import os
import re
import unicodedata
from typing import TYPE_CHECKING

from flex.base.errors import FlexError, UsageError
from flex.base.system import privacy
from flex.cell import modules, registry
from flex.cell.projects import is_within
from flex.history.readers import SOURCES

if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.cell import Cell

MODULE = "filesystem"
KIND = "folder"


def set_up(home: Home, request: modules.Request) -> Cell:
    """Make a folder's cell, or change the one that it has. Exclusions stay until others are given."""
    request.refuse_others("path", "vault", "obsidian", "exclude")
    cells = registry.list_cells(home)
    folders = {cell.name: cell for cell in cells if cell.kind == KIND and cell.roots and not cell.origin}
    known = folders.get(request.name or "")
    root = _root(home, request, known)
    if request.name is None:
        known = next((cell for cell in folders.values() if cell.roots == [root]), None)
    if known and known.roots != [root] and _is_in_use(known.roots[0]):
        raise FlexError(
            f"the cell {known.name} already follows {known.roots[0]}; nothing was changed",
            hint=f"choose another --name, or run `flex remove {known.name}` first",
        )
    options = dict(known.options) if known else {}
    if "exclude" in request.options:
        options["exclude"] = [_pattern(each, root, home) for each in request.options["exclude"] if each]
    is_asked = request.module == "obsidian" or "obsidian" in request.options or "vault" in request.options
    if is_asked or os.path.isdir(os.path.join(root, ".obsidian")):
        options["obsidian"] = True
    if known:
        name = known.name
    elif request.name is None:
        name = _free_name(root, cells)
    else:
        name = request.name
    return modules.configure(home, modules.open_cell(home, name, MODULE, KIND), request, roots=[root], options=options)


def _is_in_use(root: str) -> bool:
    try:
        return bool(set(os.listdir(root)) - {".DS_Store", "lost+found"})
    except OSError as error:
        return isinstance(error, PermissionError)


def _root(home: Home, request: modules.Request, known: Cell | None) -> str:
    typed = (request.path, request.options.get("vault"))
    given = {os.path.realpath(home.expand(path)) for path in typed if path}
    if len(given) > 1:
        raise UsageError("--path and --vault name different folders", hint="give one of them")
    if given:
        root = given.pop()
    elif known:
        root = known.roots[0]
    else:
        raise UsageError(f"the module {request.module} needs a folder", hint="give --path DIR; `--path .` is this one")
    try:
        os.scandir(root).close()
    except OSError as error:
        problem = "is not a folder" if isinstance(error, NotADirectoryError) else f"cannot be read ({error.strerror})"
        hint = privacy.hint_for(error) or "check the --path"
        raise FlexError(f"{root} {problem}; nothing was changed", hint=hint) from error
    if is_within(root, [os.path.realpath(home.data)]):
        raise FlexError(f"{root} holds flex's own data; nothing was changed", hint="check the --path")
    return root


def _pattern(given: str, root: str, home: Home) -> str:
    """Turn `./docs` or an absolute path, as a shell completes them, into git's syntax."""
    if given.startswith(("/", "~/")):
        path = os.path.realpath(home.expand(given))
        if is_within(path, [root]):
            return "/" + os.path.relpath(path, root).replace(os.sep, "/")
    if given.startswith("./"):
        return given.removeprefix(".")
    return given


def _free_name(root: str, cells: list[Cell]) -> str:
    plain = unicodedata.normalize("NFKD", os.path.basename(root)).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9]+", "_", plain).strip("_") or KIND
    if name[0].isdigit():
        name = f"{KIND}_{name}"
    # A host's history will want its own name, whenever that is first read.
    in_use = [*SOURCES, *(cell.name for cell in cells)]
    taken = {*registry.RESERVED_NAMES, *(each.replace("-", "_") for each in in_use)}
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free
