"""Reads hosts' files, and remembers each path that it looked at, so that a change is cheap to notice."""

import os
import stat
from fnmatch import fnmatchcase
from typing import Any

from flex.base import limits
from flex.base.encoding import NotUtf8
from flex.base.json_values import object_at
from flex.folders.parse.file_text import text_of
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit

LARGEST = 64 << 20


class Files:
    def __init__(self) -> None:
        self.seen: dict[str, os.stat_result | None] = {}
        self.errors: dict[str, str] = {}
        self.boundary: str | None = None
        """A project's links may not lead out of it: it can be a stranger's clone."""
        self._configs: dict[str, dict[str, Any]] = {}

    def look(self, path: str) -> os.stat_result | None:
        if path not in self.seen:
            try:
                self.seen[path] = os.stat(path)
            except OSError:
                self.seen[path] = None
            except ValueError:
                return None
        return self.seen[path]

    def find(self, folder: str, pattern: str) -> list[str]:
        """Return the paths below `folder` that match, step by step. Hidden names match only when spelt out."""
        found = [folder]
        for step in pattern.split("/"):
            if "*" in step:
                names = [(each, name) for each in found for name in self._names(each) if not name.startswith(".")]
                found = [os.path.join(each, name) for each, name in names if fnmatchcase(name, step)]
            else:
                found = [path for each in found if self.look(path := os.path.join(each, step))]
        return found

    def text(self, path: str) -> str:
        state = self.look(path)
        if not state or not stat.S_ISREG(state.st_mode):
            return ""
        if self.boundary and not os.path.realpath(path).startswith(os.path.join(self.boundary, "")):
            return ""
        if state.st_size > LARGEST:
            self.errors[path] = f"it is larger than {LARGEST >> 20} MB"
            return ""
        try:
            with open(path, "rb") as file:
                return text_of(file.read(), path) or ""
        except NotUtf8 as error:
            self.errors[path] = f"it {error}"
            return ""
        except OSError as error:
            self.errors[path] = error.strerror or "it cannot be read"
            return ""

    def config(self, path: str) -> dict[str, Any]:
        """Parse a config, more kindly than its host might: this is a list of what the user set up."""
        if path not in self._configs:
            syntax = {".toml": "toml", ".yaml": "yaml"}.get(os.path.splitext(path)[1], "json5")
            try:
                self._configs[path] = _parse(syntax, self.text(path))
            except limits.OverLimit as error:
                self.errors[path] = f"it {error}"
                self._configs[path] = {}
            except Unfit as error:
                # A parser's message may quote the line, and so a key.
                self.errors[path] = f"it is not valid {syntax.removesuffix('5').upper()}"
                if isinstance(error.__cause__, limits.OverLimit | RecursionError):
                    self.errors[path] = f"it {error}"
                self._configs[path] = {}
        return self._configs[path]

    def _names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder)) if self.look(folder) else []
        except NotADirectoryError:
            return []
        except OSError as error:
            self.errors[folder] = error.strerror or "it cannot be read"
            return []


def _parse(syntax: str, text: str) -> dict[str, Any]:
    if syntax == "json5" and text:
        # Claude Code's state file runs to megabytes, and is plain JSON.
        try:
            if isinstance(plain := limits.load_json(text), dict):
                return plain
        except limits.OverLimit:
            raise
        except ValueError:
            pass
    return Document(syntax, text.encode(errors="replace")).data if text else {}


def table(value: Any, *path: str) -> dict[str, Any]:
    """Return the map at that place, or an empty one. YAML's keys need not be text."""
    return {str(key): each for key, each in object_at(value, *path).items()}


def first_text(values: dict[str, Any], *keys: str) -> str | None:
    for key in keys:
        value = values.get(key)
        if isinstance(value, str) and value:
            return value
    return None
