"""The paths that a tool call names besides the files that it is known to touch: what it lists, searches or runs."""

from __future__ import annotations

import json
import os
import re
from fnmatch import fnmatchcase

from flex.base.paths import absolute
from flex.cell.belonging import Projects, spelling
from flex.hosts.tools import action_of, is_shell
from flex.text.patches import PATCH
from flex.text.shell import command_line

MOST_PATHS = 200
LONGEST_PATH = 4096
_FOLDER_ARGUMENTS = (
    "path",
    "paths",
    "cwd",
    "workdir",
    "working_directory",
    "directory",
    "dir_path",
    "target_directory",
)
_FILE_ARGUMENTS = ("file_path", "filePath", "uri")
_PATTERN_ARGUMENTS = ("pattern", "glob", "glob_pattern")
_SEARCH = re.compile(
    r"(?:^|[\n;&(])[ \t]*(?:rg|ag|ack|[ef]?grep(?= (?:-[^\s;&(]+ )*-(?:[a-zA-Z]*[rR]|-recursive))) ([^\n;&|]*)"
)
_WORD = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'|((?:\\ |[^\s"'`;&|()<>=,]|(?!))++)""")
_QUOTED_HOME = re.compile(r'"(\$HOME|\$\{HOME\})"(?=/)')


class Call:
    """One tool call, as it bears on the folders in `asked`."""

    def __init__(self, asked: Projects, tool_name: str | None, tool_input: str | None, cwd: str | None) -> None:
        try:
            arguments = json.loads(tool_input or "null")
        except (ValueError, RecursionError):
            arguments = None
        self._asked = asked
        self._action = action_of(tool_name)
        self._arguments = arguments if isinstance(arguments, dict) else {}
        self._cwd = next(iter(self._whole(self._given("workdir", "cwd", "working_directory"), [cwd])), cwd)
        # Whatever a host calls its shell, a command is a command. A patch only quotes paths.
        line = command_line(self._arguments)
        if PATCH in line and not is_shell(tool_name):
            line = ""
        self._line = _QUOTED_HOME.sub(r"\1", line)
        self._words = _words(self._line)
        self._folders = [self._cwd]
        """Where its commands may have run."""
        for before, word in zip(self._words, self._words[1:], strict=False):
            if before in ("cd", "pushd") and len(self._folders) < 10:
                self._folders += self._whole([word], self._folders[-1:])

    def named_paths(self) -> list[str]:
        given = self._given(*_FOLDER_ARGUMENTS, *_FILE_ARGUMENTS)
        given += filter(spelling.names_folder, self._given(*_PATTERN_ARGUMENTS))
        # Most words are no path. One without a slash is taken for a path only if it is a named folder's name.
        names = {os.path.basename(folder.path) for folder in self._asked.weigher().named}
        given += [word for word in self._words if "/" in word or "\\" in word or word in names]
        return self._whole(given, self._folders)

    def may_read_inside(self) -> bool:
        """Tell whether the call reaches into a named folder by a wildcard, or by a search from above."""
        named = [spelling.folded_steps(each) for folder in self._asked.weigher().named for each in folder.spellings]
        for searched in map(spelling.folded_steps, self._searched()):
            if any(folder[: len(searched)] == searched for folder in named):
                return True
        for path in self.named_paths():
            if "*" not in path:
                continue
            pattern = spelling.folded_steps(path)
            # A lone `/*` or `*/` is a comment's mark in a script.
            if not pattern or "*" in pattern[0]:
                continue
            fitting = [folder for folder in named if 1 < len(folder) <= len(pattern)]
            if any(all(map(fnmatchcase, folder, pattern)) for folder in fitting):
                return True
        return False

    def _searched(self) -> list[str]:
        if self._action == "grep":
            return self._whole(self._given(*_FOLDER_ARGUMENTS) or ["."], [self._cwd])
        folders = []
        for arguments in _SEARCH.findall(self._line)[:MOST_PATHS]:
            # The first word is what it looks for. Quoted text is one word here.
            words = ["".join(found) for found in _WORD.findall(arguments)]
            operands = [word for word in words if not word.startswith("-")]
            last_folder = self._folders[-1:]
            existing = list(filter(os.path.lexists, self._whole(operands[1:], last_folder)))
            folders += existing or self._whole(["."], last_folder)
        return folders

    def _given(self, *names: str) -> list[str]:
        values = [self._arguments.get(name) for name in names]
        listed = [each for value in values for each in (value if isinstance(value, list) else [value])]
        return [each for each in listed if isinstance(each, str)]

    def _whole(self, words: list[str], folders: list[str | None]) -> list[str]:
        paths = []
        for word in list(dict.fromkeys(words))[:MOST_PATHS]:
            if not word or len(word) > LONGEST_PATH or "\0" in word:
                continue
            if spelling.names_folder(word):
                path = spelling.expand(word, self._asked.home)
                # `expand` drops the wildcard at the end of a setting.
                if word.endswith(("/*", "/**")):
                    path += "/*"
                paths.append(path)
            else:
                paths += [absolute(word, folder) for folder in folders if folder]
        return paths


def _words(line: str) -> list[str]:
    """Split a command line into words.

    Quoted text counts both whole, as a path with spaces, and word by word, as a script.
    """
    words = []
    for double, single, bare in _WORD.findall(line):
        words.append(double or single or bare.replace("\\ ", " "))
        if double or single:
            words += [word for word in _words(double or single) if word != words[-1]]
    return words
