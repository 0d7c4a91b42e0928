"""The one table of tool names: what a tool does, in words that hold for every host.

Hosts borrow tool names from each other and differ in how they spell them, so a name is looked up in lower case and
without underscores.
"""

# As the hosts spell them, since their matchers mind the case.
_NAMES_BY_ACTION = {
    "shell": "Bash bash Shell shell shell_command local_shell container.exec exec exec_command run_shell_command"
    " run_terminal_cmd run_terminal_command run_in_terminal runInTerminal run_command run_commands execute_command"
    " Execute terminal",
    "powershell": "PowerShell powershell",
    "monitor": "Monitor monitor background_process",
    "read": "Read read read_file readFile read_files read_many_files read_image NotebookRead notebook_read view"
    " view_file view_image hashline_read ReadMediaFile",
    "write": "Write write write_file write_to_file Create create create_file createFile",
    "edit": "Edit edit edit_file editFiles editor MultiEdit multiedit NotebookEdit notebook_edit edit_notebook"
    " EditNotebook edit_notebook_file replace StrReplace str_replace str_replace_editor search_replace hashline_edit"
    " replace_in_file replace_file_content multi_replace_file_content replace_string_in_file"
    " multi_replace_string_in_file insert insert_edit_into_file undo_edit patch apply_patch ApplyPatch",
    "delete": "Delete delete delete_file deleteFile",
    "grep": "Grep grep rg grep_search search_file_content search_files search_codebase hashline_grep",
    "list": "Glob glob LS ls list list_dir list_directory list_files file_search find find_by_name tree",
    "web": "WebFetch webfetch web_fetch FetchUrl fetch_webpage fetch_web_content read_url_content WebSearch websearch"
    " web_search google_web_search search_web web_extract FetchURL",
    "agent": "Agent agent subagent runSubagent run_subagent Task task spawn_agent spawn_subagent invoke_agent"
    " invoke_subagent delegate delegate_task sessions_spawn AgentSwarm",
    "plan": "todo TodoWrite todowrite todo_write write_todos update_plan TodoList",
    "skill": "Skill skill activate_skill skill_view load_skill",
}

COMMAND_KEYS = ("command", "cmd", "CommandLine", "commands")
"""Where a shell call keeps its command. Cline's is a list."""
PATCH_KEYS = ("command", "patch", "patchText", "input")
PATH_KEYS = (
    *("file_path", "filePath", "file_paths", "filePaths", "path", "paths", "files", "absolute_path", "AbsolutePath"),
    *("notebook_path", "target_file", "TargetFile", "target_notebook"),
    *("dir_path", "dirPath", "target_directory", "DirectoryPath", "SearchPath", "SearchDirectory"),
    *("directory_path", "folder"),
)
"""Where a call keeps a path or a list of them, at any depth of its arguments."""

# A kind is the coarser word that hooks match on.
_KIND_BY_ACTION = {
    "shell": "shell",
    "powershell": "shell",
    "monitor": "shell",
    "read": "read",
    "write": "edit",
    "edit": "edit",
    "delete": "edit",
    "grep": "search",
    "list": "search",
    "web": "web",
    "agent": "agent",
}
KINDS = (*dict.fromkeys(_KIND_BY_ACTION.values()), "mcp", "other")
SHELL_ACTIONS = ("shell", "powershell")

_GOOSE_PREFIX = "developer__"
_RUNS_SCRIPTS = "execute"
"""OpenCode 2 runs JavaScript with it. Only the case tells it from Droid's shell."""


def plain_name(tool: str) -> str:
    """Return the tool's name as it is looked up."""
    return tool.lower().removeprefix(_GOOSE_PREFIX).replace("_", "")


_ACTION_BY_NAME = {plain_name(name): action for action, names in _NAMES_BY_ACTION.items() for name in names.split()}


def action_of(tool: str | None) -> str:
    """Return what the tool does, as a key of the table, or "other"."""
    if tool == _RUNS_SCRIPTS:
        return "other"
    return _ACTION_BY_NAME.get(plain_name(tool or ""), "other")


def kind_of(tool: str) -> str:
    """Return the one of `KINDS` that the tool belongs to."""
    if tool.lower().startswith(("mcp_", "mcp:")):
        return "mcp"
    action = action_of(tool)
    # Some hosts only put the server's name in front.
    if action == "other" and ("__" in tool or "-" in tool):
        return "mcp"
    return _KIND_BY_ACTION.get(action, "other")


def names_of_kind(kind: str) -> list[str]:
    """Return the names of every host's tools of that kind. For `mcp` they are regular expressions."""
    if kind == "mcp":
        return ["mcp_.*", "MCP:.*", ".*__.*", ".*-.*"]
    actions = [action for action, its_kind in _KIND_BY_ACTION.items() if its_kind == kind]
    return [name for action in actions for name in _NAMES_BY_ACTION[action].split() if name.isidentifier()]


def is_shell(tool: str | None) -> bool:
    """Return whether the tool runs command lines, in PowerShell or in any other shell."""
    return action_of(tool) in SHELL_ACTIONS


def sql_has_action(column: str, *actions: str) -> str:
    """Return an SQL test that the tool named in `column` does one of `actions`."""
    names = ", ".join(f"'{name}'" for name, action in _ACTION_BY_NAME.items() if action in actions)
    plain = f"replace(replace(lower({column}), '{_GOOSE_PREFIX}', ''), '_', '')"
    return f"({plain} IN ({names}) AND {column} != '{_RUNS_SCRIPTS}')"
