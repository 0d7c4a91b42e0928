"""One module per command, named after it, with `command`: a function, or a `typer.Typer` for sub-commands."""

PANELS = {
    "Everyday": ("search", "show", "why", "locate", "remember", "recall", "notes", "status"),
    "Set up": ("install", "uninstall", "hosts", "allow", "hook", "completion", "serve"),
    "Cells": ("init", "sync", "export", "import", "forget", "remove"),
    "Sharing": ("hub", "team", "relay"),
    "Upkeep": ("health", "doctor", "service", "reembed", "warm"),
}
"""As `flex --help` lists them."""
NAMES = tuple(name for names in PANELS.values() for name in names)

TAKE_PROSE = ("remember", "recall")
"""Their text may start with a dash: "--force is never used" is a note."""

COMPLETING = "_FLEX_COMPLETE"
"""Set by a shell that asks for completions. It gives no arguments, which would look like a call to the lexer."""
