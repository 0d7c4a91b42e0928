"""The session that `flex show` or `flex resume` is about: the one that was named, or one that the person picks."""

import sys

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli.usual_forms import as_text

LISTS_THEM = "`flex sessions` lists recent sessions"


def chosen_id(home: Home, named: str | None, cell: str | None, verb: str) -> str:
    """Return the start of a session's id, or a message's id."""
    if named is not None:
        if not named.strip():
            raise UsageError("the session's id is empty", hint=LISTS_THEM)
        return as_text(named).strip()
    if not (sys.stdin.isatty() and sys.stderr.isatty()) or home.env.get("TERM") == "dumb":
        raise UsageError("name a session, since there is no terminal in which to choose one", hint=LISTS_THEM)
    from flex.cli.conversation.picker import Picker
    from flex.cli.sessions import Listing

    row = Picker(Listing(home, cell, {}), verb).choose()
    if row is None:
        raise KeyboardInterrupt
    return str(row.get("match_id") or row["session_id"])
