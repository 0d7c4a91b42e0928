"""The first prompt of a session that `flex resume` starts. Every prompt loads this, so it does without `re`."""

_BEFORE, _AFTER = "Carry on the work of the ", ". Check its recap "
_READ_CHARACTERS = 600


def request(host_title: str, session_id: str) -> str:
    """Word the request to carry a session on.

    It is one line, since npm starts hosts on Windows through a batch file.
    """
    return (
        f"{_BEFORE}{host_title} session {session_id}{_AFTER}against the files and git, which may have changed since."
        " Tell me briefly where the work stands, then go on with whatever I asked for that is unfinished. If nothing"
        f" is, wait for me. The command `flex show {session_id}` prints the whole conversation."
    )


def session_in(prompt: str) -> str | None:
    """Return the id of the session that such a request names. A host may have put an attachment before it."""
    named, found, _ = prompt[:_READ_CHARACTERS].partition(_BEFORE)[2].partition(_AFTER)
    return named.rpartition(" session ")[2] if found else None
