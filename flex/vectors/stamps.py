"""A stamp says that some files were found good, and holds for as long as none of them changes."""

import os

from flex.base import limits


def text_for(paths: list[str]) -> bytes:
    """Return the stamp of these files as they are now."""
    states = [os.stat(path) for path in paths]
    return repr([(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]).encode()


def holds(stamp: str, paths: list[str]) -> bool:
    try:
        return limits.read_whole(stamp) == text_for(paths)
    except (OSError, ValueError):
        return False


def write(stamp: str, text: bytes) -> None:
    """Write the stamp in place. One that is cut short holds for nothing."""
    os.makedirs(os.path.dirname(stamp), exist_ok=True)
    with open(stamp, "wb") as file:
        file.write(text)
