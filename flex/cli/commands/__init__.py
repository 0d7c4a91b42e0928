"""One module per command, named after it, with `command`: a function, or a `typer.Typer` for sub-commands."""

PANELS = {
    "Everyday": {
        "search": "Query your history. Start with: flex search @orient",
        "sessions": "List this project's recent sessions, with what came of each.",
        "show": "Page through a conversation, or save it as Markdown or HTML.",
        "resume": "Carry a session on, in its own agent or in another.",
        "ui": "Browse sessions, files, usage and notes in your browser.",
        "why": "Find the conversation behind a line, a commit or a pull request.",
        "usage": "Show tokens and cost over the last 30 days, or any period.",
        "locate": "Find where something is in a repository.",
        "remember": "Keep a note: a decision, a convention, a pitfall.",
        "recall": "Find the notes that bear on a question.",
        "notes": "List, tidy, promote and import notes.",
        "status": "Show the cells: size, age, backlog and recent activity.",
    },
    "Set up": {
        "install": "Connect your coding agents to flex, or to any plugin or bundle.",
        "uninstall": "Take flex, or a bundle, out of your agents' configs.",
        "bundles": "List the installed plugins and bundles, and update them.",
        "mirror": "Give your other agents one agent's servers, skills and hooks.",
        "hosts": "List the agent hosts, and which of them have flex.",
        "allow": "Let agents in this project read the history of all projects.",
        "hook": "Write a hook once for every host, and control flex's own.",
        "completion": "Print the script that completes commands in a shell.",
        "serve": "Serve the flex tool over MCP on stdio. Hosts run this.",
    },
    "Cells": {
        "init": "Build a cell from a source. Edits no host.",
        "sync": "Bring cells up to date, vectors included.",
        "export": "Write a cell to one file, to back it up or to move it.",
        "import": "Merge exported history, or getflex's, into a cell.",
        "forget": "Erase messages or notes for good.",
        "remove": "Delete a cell, with its caches and backups.",
    },
    "Sharing": {
        "hub": "Publish cells to a static folder, and pull other people's.",
        "team": "Share chosen memory among your machines, or with a team.",
        "relay": "Serve chosen cells to remote MCP clients, read-only.",
    },
    "Upkeep": {
        "health": "Check cells, hosts and the service. Exits 0 only if all is well.",
        "doctor": "Prove that each host can use flex.",
        "service": "Control the background service. Everything works without it.",
        "reembed": "Make cells' vectors again, or with another model.",
        "warm": "Show or change what is kept ready for search by meaning.",
    },
}
"""The commands as `flex --help` lists them, which imports none. A test holds each line to its command's docstring."""
NAMES = tuple(name for names in PANELS.values() for name in names)

TAKE_PROSE = ("remember", "recall")
"""Their text may start with a dash: "--force is never used" is a note."""

COMPLETING = "_FLEX_COMPLETE"
"""Set by a shell that asks for completions. It gives no arguments, which would look like a call to the lexer."""
