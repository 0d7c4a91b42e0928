"""Recognises calls to flex itself. Storing what they return would add a copy of the past with every recall."""

from __future__ import annotations

import re

_OWNER = r"plugin[_:-][\w-]+[_:-]|project-\d+-.+-|flex[_:]"
"""What hosts put before the name of a server that comes from a plugin or a project. goose puts the plugin's alone."""
_TOOL = re.compile(rf"(?:mcp__?)?(?:(?:{_OWNER})?flex(?:cell)?(?:___?|[_./-]))?flex")
_SCRIPT = re.compile(
    r"""\b(?:mcp__?)?flex(?:cell)?(?:__?|\.|["']\]\.|["']\]\[["'])flex(?:["']\])?\s*\(""", re.IGNORECASE
)
_QUERY = re.compile(r"""flex(?:cell)?(?:\.exe)?["']?[ \t]+(?:hook[ \t]+log|search|recall|show|why)(?![\w./-])""")
_COMMAND_BREAK = re.compile(r"""[;&|(){`\n]|\s-l?c\s+["']""")
_LAUNCHER = re.compile(
    r"(?:\S*/)?(?:env|time|timeout|nice|nohup|command|exec|sudo|xargs|uv|uvx|pipx|poetry|tool|run|python[\d.]*)"
    r"|if|then|else|do|while|until|!|flexcell|-\S*|\d\S*|\w+=\S*"
)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
LOOK_BACK = 512


def is_own_tool(name: str) -> bool:
    return "flex" in name and _TOOL.fullmatch(name) is not None


def is_own_script(code: str) -> bool:
    """Return whether a script that a model wrote to call its tools calls flex's."""
    return _SCRIPT.search(code) is not None


def is_own_command(command: str) -> bool:
    """Return whether a shell line runs a flex query, rather than only mentioning one as `grep 'flex search'` does."""
    if "flex" not in command:
        return False
    for query in _QUERY.finditer(command):
        before = command[max(0, query.start() - LOOK_BACK) : query.start()].replace("${", "$").replace("\\ ", "_")
        lead = _QUOTED.sub("_", _COMMAND_BREAK.split(before)[-1])
        # What touches the name is the program's folder or an opening quote.
        launchers, quote, folder = lead.replace("'", '"').partition('"')
        if not quote and not lead[-1:].isspace():
            launchers, _, folder = lead.rpartition(" ")
        if folder[-1:] in ("", "/", "\\") and all(_LAUNCHER.fullmatch(word) for word in launchers.split()):
            return True
    return False
