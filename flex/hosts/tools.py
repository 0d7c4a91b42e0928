"""What a tool call is, in words that hold for every host. Hosts borrow tool names, so one table serves all."""

import os

from flex.base import fast_json
from flex.hooks.event import Event

_NAMES = {
    "shell": "bash shell powershell runshellcommand runterminalcmd runinterminal exec execcommand terminal",
    "read": "read readfile readmanyfiles view viewimage",
    "edit": "edit multiedit notebookedit write writefile create createfile replace strreplace replacestringinfile"
    " multireplacestringinfile inserteditintofile patch applypatch delete",
    "search": "grep glob rg ls list listdir listdirectory grepsearch filesearch searchfilecontent searchfiles",
    "web": "webfetch fetchwebpage websearch googlewebsearch webextract",
    "agent": "agent subagent runsubagent task spawnagent invokeagent delegatetask sessionsspawn",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "dir_path")


def kind_of(tool: str) -> str:
    if tool.lower().startswith(("mcp_", "mcp:")):
        return "mcp"
    return _KINDS.get(tool.replace("_", "").lower(), "other")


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
    patches = [texts[key] for key in ("command", "patch", "patchText", "input") if "*** Begin" in texts.get(key, "")]
    if patches and event.tool_kind == "edit":
        from flex.history.readers.patches import patch_files

        paths += [touched.path for touched in patch_files(patches[0], event.cwd)]
    absolute = (os.path.normpath(os.path.join(event.cwd, os.path.expanduser(path))) for path in paths)
    event.paths = list(dict.fromkeys(absolute))


def terms(pattern: str) -> list[str]:
    """The hosts' own matchers are regular expressions, and a guard that was copied from one must not miss silently."""
    return [term.strip(" ^$()") for term in pattern.replace(".*", "*").replace(",", "|").split("|")]


def misspelt(pattern: str) -> dict[str, str]:
    """Terms that are no tool that flex knows but nearly a kind, each with that kind. Any name may be a real tool's."""
    from difflib import get_close_matches

    kinds = [*_NAMES, "mcp", "other"]
    unknown = [term for term in terms(pattern.lower()) if "*" not in term and kind_of(term) == "other"]
    return {term: kind for term in unknown if term not in kinds for kind in get_close_matches(term, kinds, 1, 0.75)}


def matches(pattern: str, event: Event) -> bool:
    """`pattern` is kinds and names, joined by `|`. Any host's name for its shell stands for every host's."""
    from fnmatch import fnmatchcase

    return any(
        term == event.tool_kind or fnmatchcase(event.tool.lower(), term) or kind_of(term) == event.tool_kind == "shell"
        for term in terms(pattern.lower())
    )
