"""A host's tool call as Claude Code would have made it, and the way back for a hook's new arguments."""

from __future__ import annotations

from flex.hooks.tools import whole_path, with_command
from flex.hosts.tools import action_of, plain_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.hooks.event import Event

_TOOLS = {
    "shell": "Bash",
    "powershell": "PowerShell",
    "monitor": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    # Claude Code has no tool that deletes, and a hook that protects files watches its edits.
    "delete": "Edit",
    "grep": "Grep",
    "list": "Glob",
    "web": "WebFetch",
    "agent": "Agent",
    "plan": "TodoWrite",
    "skill": "Skill",
}
_FILE_PATH = "filepath path absolutepath targetfile notebookpath"
# For each of Claude Code's arguments, the hosts' names for it, as `plain_name` spells them.
_ARGUMENTS = {
    "Bash": {"run_in_background": "runinbackground isbackground background"},
    "Read": {"file_path": _FILE_PATH},
    "Write": {"file_path": _FILE_PATH, "content": "content contents filetext text codecontent"},
    "Edit": {
        "file_path": _FILE_PATH,
        "old_string": "oldstring oldstr oldtext before targetcontent",
        "new_string": "newstring newstr newtext after replacementcontent code codeedit",
        "replace_all": "replaceall allowmultiple",
    },
    "Grep": {"pattern": "pattern query regex", "path": "path dirpath", "glob": "glob include includepattern"},
    "Glob": {"pattern": "pattern globpattern query", "path": "path dirpath"},
    "WebSearch": {"query": "query searchterm"},
    "Agent": {"prompt": "prompt message task goal", "subagent_type": "subagenttype agenttype agentname agent"},
    "Skill": {"skill": "skill name"},
}
_REQUIRED = {"Write": ("content",), "Edit": ("old_string", "new_string")}
_PATCH = "*** Begin Patch"


class Call:
    def __init__(self, tool: str, arguments: Any, host_names: dict[str, str] | None = None) -> None:
        self.tool = tool
        self.arguments = arguments
        self.host_names = host_names
        """The host's name for each argument that it spells otherwise. None if this is but a part of the host's call."""

    def in_hosts_words(self, updated: dict[str, Any], original: object) -> dict[str, Any] | None:
        """Return the host's `original` arguments with the changes in `updated`, or None if they have no place there."""
        if self.host_names is None or not isinstance(original, dict):
            return None
        arguments = dict(original)
        for name in self.arguments.keys() - updated.keys():
            # What only this host knows, such as the folder to run in, is not the hook's to drop.
            if name in self.host_names:
                arguments.pop(self.host_names[name], None)
        for name, value in updated.items():
            if name in self.arguments and value == self.arguments[name]:
                continue
            if name == "command" and self.tool == "Bash":
                arguments = with_command(arguments, value)
            else:
                arguments[self.host_names.get(name, name)] = value
        return arguments


def calls_of(event: Event) -> list[Call]:
    """Return the calls that stand for the event's: one, or one for each file that it touches."""
    given = event.tool_input if isinstance(event.tool_input, dict) else {}
    if event.host == "claude-code":
        return [Call(event.tool, event.tool_input, {name: name for name in given})]
    if event.tool_kind == "mcp":
        return [Call(_mcp_name(event), given, {name: name for name in given})]
    patches = [text for text in given.values() if isinstance(text, str) and _PATCH in text]
    tool = _tool_name(event.tool, given)
    if tool == "Edit" and patches and "patch" in plain_name(event.tool):
        return _patch_calls(patches[0], event.cwd) or [_renamed(tool, given)]

    call = _renamed(tool, given)
    if event.tool_kind == "shell":
        call.arguments["command"] = event.command
        if patches and "apply_patch" in event.command:
            return [call, *_patch_calls(patches[0], event.cwd)]
    elif tool == "WebFetch" and "url" not in given:
        return _fetch_calls(call)
    elif tool in ("Read", "Write", "Edit"):
        return _file_calls(call, event)
    return [call]


def _tool_name(tool: str, given: dict[str, Any]) -> str:
    action = action_of(tool)
    if action == "web" and "search" in tool.lower():
        return "WebSearch"
    # Some editors take what to do as an argument.
    if action == "edit" and given.get("command") in ("create", "write"):
        return "Write"
    if action == "edit" and given.get("command") == "view":
        return "Read"
    return _TOOLS.get(action, tool)


def _mcp_name(event: Event) -> str:
    context = event.raw.get("mcp_context")
    if isinstance(context, dict) and "server_name" in context and "tool_name" in context:
        return f"mcp__{context['server_name']}__{context['tool_name']}"
    if "__" in event.tool:
        return "mcp__" + event.tool.removeprefix("mcp__")
    if event.tool.startswith("mcp_"):
        server, _, tool = event.tool.removeprefix("mcp_").partition("_")
    elif event.tool.startswith("MCP:"):
        # Cursor does not name the server.
        server, tool = "unknown", event.tool.removeprefix("MCP:")
    else:
        # Copilot CLI joins the two with a hyphen, which servers' names have more often than tools'.
        server, _, tool = event.tool.rpartition("-")
    return f"mcp__{server}__{tool}"


def _renamed(tool: str, given: dict[str, Any]) -> Call:
    arguments = dict(given)
    host_names = {}
    for name, spellings in _ARGUMENTS.get(tool, {}).items():
        for key in given:
            if plain_name(key) in spellings.split():
                host_names[name] = key
                arguments[name] = arguments.pop(key)
                break
    for name in _REQUIRED.get(tool, ()):
        arguments.setdefault(name, "")
    return Call(tool, arguments, host_names)


def _file_calls(call: Call, event: Event) -> list[Call]:
    """Claude Code's file tools take one file, by its absolute path."""
    edits = call.arguments.get("replacements")
    if isinstance(edits, list) and edits and all(isinstance(edit, dict) for edit in edits):
        parts = [_renamed(call.tool, edit).arguments for edit in edits]
        return [Call(call.tool, part | {"file_path": _absolute(part.get("file_path"), event.cwd)}) for part in parts]
    if "file_path" in call.arguments:
        call.arguments["file_path"] = _absolute(call.arguments["file_path"], event.cwd)
        return [call]
    return [Call(call.tool, call.arguments | {"file_path": path}) for path in event.paths] or [call]


def _fetch_calls(call: Call) -> list[Call]:
    """Gemini CLI finds the addresses in a prompt, and VS Code takes a list."""
    import re

    urls = re.findall(r"""https?://[^\s"'<>]+""", " ".join(map(str, call.arguments.values())))
    return [Call(call.tool, call.arguments | {"url": url}) for url in dict.fromkeys(urls)] or [call]


def _patch_calls(patch: str, cwd: str) -> list[Call]:
    from flex.text.patches import file_changes

    calls = []
    for change in file_changes(patch, cwd):
        if change.operation != "write":
            edit = {"file_path": change.path, "old_string": change.old, "new_string": change.new, "replace_all": False}
            calls.append(Call("Edit", edit))
        if change.operation == "write" or change.moved_to:
            calls.append(Call("Write", {"file_path": change.moved_to or change.path, "content": change.new + "\n"}))
    return calls


def _absolute(path: object, cwd: str) -> str:
    return whole_path(str(path or ""), cwd)
