"""The one table of tool names: what a tool does, in words that hold for every host.

Hosts borrow tool names from each other and differ in how they spell them, so a name is looked up in lower case and
without underscores.
"""

_NAMES_BY_ACTION = {
    "shell": "bash shell shellcommand localshell container.exec exec execcommand"
    " runshellcommand runterminalcmd runinterminal terminal",
    "powershell": "powershell",
    "read": "read readfile readmanyfiles readimage notebookread view viewimage",
    "write": "write writefile create createfile",
    "edit": "edit editfile multiedit notebookedit editnotebook replace strreplace replacestringinfile"
    " multireplacestringinfile insert inserteditintofile undoedit patch applypatch",
    "delete": "delete deletefile",
    "grep": "grep rg grepsearch searchfilecontent searchfiles",
    "list": "glob ls list listdir listdirectory filesearch",
    "web": "webfetch fetchwebpage websearch googlewebsearch webextract",
    "agent": "agent subagent runsubagent task spawnagent invokeagent delegatetask sessionsspawn",
    "plan": "todo todowrite writetodos updateplan",
    "skill": "skill activateskill skillview loadskill",
}
_ACTION_BY_NAME = {name: action for action, names in _NAMES_BY_ACTION.items() for name in names.split()}

# A kind is the coarser word that hooks match on.
_KIND_BY_ACTION = {
    "shell": "shell",
    "powershell": "shell",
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


def plain_name(tool: str) -> str:
    """Return the tool's name as the table spells it."""
    return tool.lower().removeprefix(_GOOSE_PREFIX).replace("_", "")


def action_of(tool: str | None) -> str:
    """Return what the tool does, as a key of the table, or "other"."""
    return _ACTION_BY_NAME.get(plain_name(tool or ""), "other")


def kind_of(tool: str) -> str:
    """Return the one of `KINDS` that the tool belongs to."""
    if tool.lower().startswith(("mcp_", "mcp:")):
        return "mcp"
    return _KIND_BY_ACTION.get(action_of(tool), "other")


def is_shell(tool: str | None) -> bool:
    """Return whether the tool runs command lines, in PowerShell or in any other shell."""
    return action_of(tool) in SHELL_ACTIONS


def sql_has_action(column: str, *actions: str) -> str:
    """Return an SQL test that the tool named in `column` does one of `actions`."""
    names = ", ".join(f"'{name}'" for name, action in _ACTION_BY_NAME.items() if action in actions)
    return f"replace(replace(lower({column}), '{_GOOSE_PREFIX}', ''), '_', '') IN ({names})"
