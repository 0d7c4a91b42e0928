"""Records the form in which the user accepts the hooks of a bundle in a clone. accepted_files.py checks it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from flex.base import limits
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS, programs
from flex.base.system.paths import is_within
from flex.install.bundles.manifest import MANIFEST, Bundle
from flex.install.bundles.stored_hooks import stored_hooks_of
from flex.install.planning.plan import Plan
from flex.install.storage import copies
from flex.install.storage.ledger import Install
from flex.install.trust import accepted_files

_SCRIPT_BYTES = 1_000_000
_PATH = re.compile(r"[\w@+./-]+")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})(?=["'])""")
_SOURCED = re.compile(r"""(?:^|[\s;&|(])(?:\.|source|sh|bash|zsh) +["']?([^\s"';&|)]+)""")
_SCRIPT_FOLDER = re.compile(r"(?<![\w@+./-])([\w@+./-]+)/\*\.(?:sh|bash|zsh)\b")
_MODULE = re.compile(r"(?:^|[\s;])(?:import|from|-m) +([\w.]+(?:, *[\w.]+)*)", re.MULTILINE)
_REQUIRED = re.compile(r"""(?:require\w*|from|import) *\(? *["'](\.[\w@+./-]*)["']""")
# These programs take what they run from a file that the command does not name.
_RECIPES = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), ("package.json", ".npmrc")),
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "uv": ("pyproject.toml", "uv.toml"),
    "pre-commit": (".pre-commit-config.yaml",),
}


def stored_hooks(plan: Plan, bundle: Bundle, install: Install) -> dict[str, dict[str, Any]]:
    """Return the bundle's hooks as the ledger keeps them. Installing them is the user's word that they may run."""
    home, folder = plan.home, os.path.abspath(bundle.folder) if bundle.folder else ""
    hooks: dict[str, dict[str, Any]] = {
        name: hook | {"home": home.user} for name, hook in stored_hooks_of(bundle).items()
    }
    project = install.root if install.scope == "project" else ""
    clone = clone_of(home, bundle, install)
    if not (hooks and clone):
        return hooks
    try:
        record = _record(folder or project, clone, project, [hook["command"] for hook in hooks.values()])
    except accepted_files.TooManyFiles:
        raise FlexError(
            f"the hooks in {folder or project} reach more than {accepted_files.MAX_FILES:,} files, "
            "too many to check before each run; nothing was changed",
            hint="give the bundle a folder of its own, with only what its hooks need",
        ) from None
    earlier = plan.ledger.installs.get(plan.owner_of(install))
    if earlier and (reason := _objection(home, earlier)):
        plan.notices.append(f"this install accepts the hooks of '{bundle.name}' as they are now: {reason}")
        # If only the record was lost, the ledger would not change, and so nothing would be saved.
        record["serial"] = plan.ledger.serial
    name = plan.backups.add(json.dumps(record, sort_keys=True).encode())
    return {key: hook | {"accepted": name} for key, hook in hooks.items()}


def clone_of(home: Home, bundle: Bundle, install: Install) -> str:
    """Return where the bundle's hooks are watched for changes: a project, a copy or a git work tree, or ""."""
    if install.scope == "project":
        return install.root
    if copies.is_copy(home, bundle.folder):
        return str(bundle.folder)
    return accepted_files.work_tree(str(bundle.folder), home) if bundle.folder else ""


def held_back(home: Home, install: Install) -> str:
    """Return a sentence on why the install's hooks do not run, or ""."""
    reason = _objection(home, install)
    if not reason:
        return ""
    place = home.shorten(install.source or install.root)
    return f"the hooks of the bundle '{install.bundle}' in {place} are held back: {reason}"


def _record(base: str, clone: str, project: str, commands: list[list[str]]) -> dict[str, Any]:
    """Return the record of the files to watch.

    A repository that is only a bundle is watched whole. In a project, every commit would then ask again.
    """
    if not project:
        with suppress(accepted_files.TooManyFiles):
            return _WatchedFiles(base, clone, project, takes_top=True).record(commands)
    return _WatchedFiles(base, clone, project, takes_top=False).record(commands)


def _objection(home: Home, install: Install) -> str:
    """Return why the install's hooks may not run, or "" if they are as the user accepted them."""
    if not install.hooks:
        return ""
    # All of a bundle's hooks name the same record.
    record_name = next(iter(install.hooks.values())).get("accepted", "")
    folder = home.expand(install.source) if install.source else ""
    project = home.expand(install.root) if install.scope == "project" else ""
    return accepted_files.objection(home, record_name, folder, project)


class _WatchedFiles:
    """The files that a bundle's hooks may run: its own, and those of the clone that they name, directly or not."""

    def __init__(self, base: str, clone: str, project: str, *, takes_top: bool) -> None:
        self._takes_top = takes_top
        self._base, self._clone = os.path.realpath(base), os.path.realpath(clone)
        # A hook starts in the agent's folder, which is mostly the top of the project.
        self._starts = [self._base, *([os.path.realpath(project)] if project else [])]
        self._files: set[str] = set()
        self._run: set[str] = set()
        self._folders: set[str] = set()
        self._unread: list[str] = []

    def record(self, commands: list[list[str]]) -> dict[str, Any]:
        self._add(os.path.join(self._base, MANIFEST))
        self._unread.clear()
        self._add_folder(self._base)
        for command in commands:
            self._add_command(command)
        files = {name: accepted_files.state(os.path.join(self._base, name)) for name in self._files}
        return {"files": files, "run": sorted(self._run), "folders": sorted(self._folders)}

    def _add_command(self, command: list[str]) -> None:
        for word in command:
            if os.path.isabs(word) and not os.path.isdir(word):
                folder, name = os.path.split(word)
                self._add(os.path.join(os.path.realpath(folder), name), is_run=word == command[0])
            self._add_spaced(word, self._starts)
        self._add_mentioned(" ".join(command), self._base, is_command=True)
        while self._unread:
            script = self._unread.pop()
            try:
                text = limits.read_whole(script, _SCRIPT_BYTES)
            except (OSError, limits.OverLimit):
                continue
            if b"\0" not in text:
                self._add_mentioned(text.decode(errors="replace"), os.path.dirname(os.path.realpath(script)))

    def _add_mentioned(self, text: str, beside: str, *, is_command: bool = False) -> None:
        folders = list(dict.fromkeys([beside, *self._starts]))
        if WINDOWS:
            # A backslash may divide a path there, or be an escape.
            text += "\n" + text.replace("\\", "/")
        for word in set(_PATH.findall(text)):
            for recipe in _RECIPES.get(programs.name_of(word), ()) if is_command else ():
                self._add(os.path.join(self._starts[-1], recipe), is_run=True)
            for path in _possible_paths(word, folders):
                self._add_if_run(path, is_command or "/" in word)
                # By custom, every file in such a folder is run.
                if path.endswith(".d") and os.path.isdir(path):
                    self._add_folder(path)
        for word in set(_QUOTED.findall(text)):
            self._add_spaced(word, folders)
        for word in set(_SOURCED.findall(text)):
            for path in filter(os.path.isfile, _possible_paths(word, folders)):
                self._add(path, is_run=True)
        for word in set(_SCRIPT_FOLDER.findall(text)):
            for path in filter(os.path.isdir, _possible_paths(word, folders)):
                self._add_folder(path)
        # Python looks for modules beside a script, or with -m and -c in the current folder.
        starts_python = is_command or "python" in text.partition("\n")[2]
        for path in _imported(text, beside, folders if starts_python else [beside]):
            if os.path.isdir(path):
                self._add_folder(path)
            elif os.path.isfile(path) or (path.endswith(".py") and not self._is_walked(path)):
                # Even a module of the standard library gives way to a file of its name.
                self._add(path)

    def _add_spaced(self, word: str, folders: list[str]) -> None:
        """Most words with a space are prose, so only a file that exists counts."""
        if " " in word:
            for path in filter(os.path.isfile, _possible_paths(word, folders)):
                self._add_if_run(path, "/" in word)

    def _is_walked(self, path: str) -> bool:
        folders = (os.path.normpath(os.path.join(self._base, name)) for name in self._folders)
        return any(is_within(path, folder) for folder in folders)

    def _add_if_run(self, path: str, is_named_as_file: bool) -> None:
        if os.path.isdir(path):
            return
        is_sourced = is_named_as_file and os.path.isfile(path) and not os.path.splitext(path)[1]
        if is_sourced or (accepted_files.is_code(path) and (is_named_as_file or os.path.isfile(path))):
            self._add(path)

    def _add(self, path: str, *, is_run: bool = False) -> None:
        if not (is_within(path, self._clone) or is_within(path, self._base)):
            return
        name = os.path.relpath(path, self._base)
        if is_run and name not in self._run:
            self._run.add(name)
            # It may have been taken for data, and so not read.
            self._files.discard(name)
        if name in self._files or ".git" in name.split(os.sep):
            return
        self._files.add(name)
        if is_run or accepted_files.is_code(path) or not os.path.splitext(path)[1]:
            self._unread.append(path)
        if len(self._files) > accepted_files.MAX_FILES:
            raise accepted_files.TooManyFiles

    def _add_folder(self, folder: str) -> None:
        name = os.path.relpath(folder, self._base)
        is_inside = is_within(folder, self._clone) or is_within(folder, self._base)
        is_top = is_within(self._clone, folder)
        if name in self._folders or not is_inside or (is_top and not self._takes_top):
            return
        self._folders.add(name)
        for found in accepted_files.walk(self._base, name):
            inside = [found]
            if os.path.isdir(os.path.join(self._base, found)):
                inside = accepted_files.tracked(self._base, [found]) or []
            for one in inside:
                self._add(os.path.normpath(os.path.join(self._base, one)))


def _possible_paths(word: str, folders: list[str]) -> list[str]:
    """Return the paths that a word could mean. What stood before a slash may have been a variable or a `dirname`."""
    paths = {word, word.lstrip("/"), word.partition("/")[2]} - {""}
    return [os.path.normpath(os.path.join(folder, path)) for path in paths for folder in folders]


def _imported(text: str, beside: str, folders: list[str]) -> Iterator[str]:
    """Yield the files and folders that Python's and JavaScript's imports in `text` could mean."""
    for names in _MODULE.findall(text):
        for name in names.split(","):
            module = name.strip().lstrip(".").partition(".")[0]
            if not module:
                continue
            for folder in folders:
                yield os.path.join(folder, module + ".py")
                yield os.path.join(folder, module, "__init__.py")
                if os.path.isdir(os.path.join(folder, module)):
                    yield os.path.join(folder, module)
    for path in _REQUIRED.findall(text):
        for suffix in ("", ".js", ".mjs", ".cjs", ".ts", ".rb"):
            yield os.path.normpath(os.path.join(beside, path + suffix))
