"""The paths that a tool call names besides the files that it is known to touch: what it lists, searches or runs."""

from __future__ import annotations

import json
import os
import re

from flex.cell.belonging import Projects, spelling
from flex.cell.identity.calls import shell_line

MOST_PATHS = 200
LONGEST_PATH = 4096
_PATH_ARGUMENTS = ("path", "paths", "cwd", "workdir", "working_directory", "directory", "dir_path", "target_directory")
_WORD = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'|((?:\\ |[^\s"'`;&|()<>=,])++)""")


def named_paths(asked: Projects, tool_name: str | None, tool_input: str | None, cwd: str | None) -> list[str]:
    try:
        arguments = json.loads(tool_input or "null")
    except (ValueError, RecursionError):
        return []
    if not isinstance(arguments, dict):
        return []
    given = []
    for name in _PATH_ARGUMENTS:
        value = arguments.get(name)
        given += [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    # Most words are no path. One without a slash is taken for a path only if it is a named folder's name.
    names = {os.path.basename(folder.path) for folder in asked.weigher().named}
    given += [word for word in _words(shell_line(tool_name, arguments)) if "/" in word or "\\" in word or word in names]
    paths = []
    for word in list(dict.fromkeys(given))[:MOST_PATHS]:
        if len(word) > LONGEST_PATH:
            continue
        if spelling.names_folder(word):
            paths.append(spelling.expand(word, asked.home))
        elif cwd and word:
            paths.append(os.path.normpath(f"{cwd}/{word}"))
    return paths


def _words(line: str) -> list[str]:
    """Quoted text counts both whole, as a path with spaces, and word by word, as a script."""
    words = []
    for double, single, bare in _WORD.findall(line):
        words.append(double or single or bare.replace("\\ ", " "))
        if " " in double + single:
            words += [each for found in _WORD.findall(double + single) for each in found if each]
    return words
