"""A tool call in a hook's event: its fields, and the `--match` patterns that choose among calls."""

import os

from flex.base import fast_json
from flex.base.system import WINDOWS, programs
from flex.hooks.event import Event
from flex.hooks.fields import valid_unicode
from flex.hosts.tool_patterns import terms
from flex.hosts.tools import COMMAND_KEYS, KINDS, PATCH_KEYS, PATH_KEYS, kind_of

_DEEPEST_PATH = 4


def describe(event: Event, tool: str, arguments: object) -> None:
    """Fill in the event's tool fields."""
    if isinstance(arguments, str):
        arguments = fast_json.parse_event(arguments.encode(errors="replace")) or {"input": arguments}
    event.tool, event.tool_kind, event.tool_input = tool, kind_of(tool), arguments
    if not isinstance(arguments, dict):
        return
    texts = {key: value for key, value in arguments.items() if isinstance(value, str) and value}
    if event.tool_kind == "shell":
        # Grok cuts long arguments, which leaves them as text.
        event.command = _command_in(arguments) or texts.get("input", "")
    paths = _paths_in(arguments, _DEEPEST_PATH)
    patches = [texts[key] for key in PATCH_KEYS if "*** Begin" in texts.get(key, "")]
    if patches and event.tool_kind == "edit":
        from flex.text.patches import patched_files

        paths += [path for path, _ in patched_files(patches[0], event.cwd)]
    absolute = (whole_path(path, event.cwd) for path in paths)
    event.paths = list(dict.fromkeys(absolute))


def with_command(arguments: object, line: str) -> dict[str, object]:
    """Return a shell call's arguments with the line in the place where its host keeps the command."""
    given = arguments if isinstance(arguments, dict) else {}
    key = _command_key(given)
    if key == "commands":
        return given | {key: [line]}
    if isinstance(given.get(key), list):
        return given | {key: ["bash", "-c", line]}
    return given | {key: line}


def _command_in(arguments: dict[str, object]) -> str:
    """Under `commands`, a list holds several commands. Under any other key it holds the words of one."""
    key = _command_key(arguments)
    command = arguments.get(key)
    if key == "commands" or not isinstance(command, list):
        return _line_of(command)
    import shlex

    words = [str(word) for word in command]
    if len(words) == 3 and programs.name_of(words[0]) in ("sh", "bash", "zsh") and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def _command_key(arguments: dict[str, object]) -> str:
    return next((key for key in COMMAND_KEYS if arguments.get(key)), COMMAND_KEYS[0])


def _line_of(command: object) -> str:
    """Return a command as one text. Several get a line each, and a program with its `args` is quoted."""
    if isinstance(command, str):
        return command
    if isinstance(command, list):
        return "\n".join(_line_of(one) for one in command if not isinstance(one, list))
    if isinstance(command, dict) and isinstance(program := command.get("command"), str):
        import shlex

        words = command.get("args")
        if isinstance(words, list):
            return f"{program} {shlex.join(map(str, words))}"
        return program
    return ""


def _paths_in(value: object, depth: int, *, is_path: bool = False) -> list[str]:
    if isinstance(value, str):
        return [_without_scheme(value)] if is_path and value else []
    paths = []
    if depth and isinstance(value, list):
        for one in value:
            paths += _paths_in(one, depth - 1, is_path=is_path)
    elif depth and isinstance(value, dict):
        for key, one in value.items():
            paths += _paths_in(one, depth - 1, is_path=key in PATH_KEYS)
    return paths


def _without_scheme(path: str) -> str:
    """VS Code names some files by their URLs."""
    if not path.startswith("file://"):
        return path
    from urllib.parse import unquote, urlsplit

    # The machine's name is left out, since `urlsplit` refuses some and no guard would then see the call.
    path = urlsplit("file:///" + path.removeprefix("file://").partition("/")[2]).path
    if WINDOWS:
        from flex.base.paths import absolute

        # `url2pathname` misses a drive whose colon is escaped, which is how VS Code writes it.
        return absolute("file://" + path, None)
    return unquote(path)


def misspelt(pattern: str) -> dict[str, str]:
    """Return each term that is no known tool but nearly a kind, with that kind. Any name may be a real tool's."""
    from difflib import get_close_matches

    unknown = [term for term in terms(pattern.lower()) if "*" not in term and kind_of(term) == "other"]
    return {term: kind for term in unknown if term not in KINDS for kind in get_close_matches(term, KINDS, 1, 0.75)}


def narrow_names(pattern: str) -> dict[str, str]:
    """Return each term that names one host's tool while the pattern misses the others of its kind, with that kind."""
    named = terms(pattern.lower())
    kinds = {term: kind_of(term) for term in terms(pattern) if term.lower() not in KINDS}
    return {term: kind for term, kind in kinds.items() if kind not in ("shell", "mcp", "other", *named)}


def matches(pattern: str, event: Event) -> bool:
    """Return whether `pattern`, which is kinds and names joined by `|`, takes in the event's tool."""
    from fnmatch import fnmatchcase

    for term in terms(pattern.lower()):
        if term == event.tool_kind or fnmatchcase(event.tool.lower(), term):
            return True
        # Any host's name for its shell stands for every host's.
        if event.tool_kind == "shell" and kind_of(term) == "shell":
            return True
    return False


def whole_path(path: str, cwd: str) -> str:
    """Return the file that a tool call means."""
    # Python can ask the system nothing about a name with a NUL or half a character.
    path = os.path.expanduser(valid_unicode(path).replace("\0", "?"))
    if WINDOWS:
        from flex.base.paths import absolute

        # Hosts there also write paths as Git Bash does.
        return absolute(path, cwd)
    return os.path.normpath(os.path.join(cwd, path))
