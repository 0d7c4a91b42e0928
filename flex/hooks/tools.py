"""A tool call in a hook's event: its fields, and the `--match` patterns that choose among calls."""

import os

from flex.base import fast_json
from flex.hooks.event import Event
from flex.hosts.tools import KINDS, kind_of

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "dir_path")
_PATCH_KEYS = ("command", "patch", "patchText", "input")


def describe(event: Event, tool: str, arguments: object) -> None:
    """Fill in the event's tool fields."""
    if isinstance(arguments, str):
        arguments = fast_json.parse_event(arguments.encode(errors="replace")) or {"input": arguments}
    event.tool, event.tool_kind, event.tool_input = tool, kind_of(tool), arguments
    if not isinstance(arguments, dict):
        return
    texts = {key: value for key, value in arguments.items() if isinstance(value, str) and value}
    if event.tool_kind == "shell":
        event.command = texts.get("command") or texts.get("cmd", "")
    paths = [texts[key] for key in _PATH_KEYS if key in texts]
    patches = [texts[key] for key in _PATCH_KEYS if "*** Begin" in texts.get(key, "")]
    if patches and event.tool_kind == "edit":
        from flex.text.patches import patched_files

        paths += [path for path, _ in patched_files(patches[0], event.cwd)]
    absolute = (os.path.normpath(os.path.join(event.cwd, os.path.expanduser(path))) for path in paths)
    event.paths = list(dict.fromkeys(absolute))


def terms(pattern: str) -> list[str]:
    """Split a pattern into its kinds and names.

    The hosts' own matchers are regular expressions, and a guard that was copied from one must not miss silently.
    """
    return [term.strip(" ^$()") for term in pattern.replace(".*", "*").replace(",", "|").split("|")]


def misspelt(pattern: str) -> dict[str, str]:
    """Return each term that is no known tool but nearly a kind, with that kind. Any name may be a real tool's."""
    from difflib import get_close_matches

    unknown = [term for term in terms(pattern.lower()) if "*" not in term and kind_of(term) == "other"]
    return {term: kind for term in unknown if term not in KINDS for kind in get_close_matches(term, KINDS, 1, 0.75)}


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
