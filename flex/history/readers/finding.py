"""Find files by pattern, and tell when they change. `glob` would cost every query the import of `re`.

A pattern is a list of steps. A step is `**` for any folders, or names joined by `|`, in which `*` is any text and a
leading `!` rules a name out.
"""

from __future__ import annotations

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

LOG = "-wal"
INDEX_HEADER_BYTES = 48


def is_database(path: str) -> bool:
    return path.endswith((".db", ".sqlite", ".sqlite3", ".vscdb"))


def state_of(path: str) -> os.stat_result | None:
    """Return the state of a file, or None for anything else.

    A database's size and time take in its log, where new rows stay for long.
    """
    try:
        state = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(state.st_mode):
        return None
    if not is_database(path):
        return state
    beside = os.path.realpath(path)
    try:
        log = os.stat(beside + LOG)
    except OSError:
        return state
    # A commit shows only when the log's index says so, which is after the log's last write and changes no file's time.
    changed = max(state.st_mtime_ns, log.st_mtime_ns) + _index_header(beside) % 999_983
    fields = list(state)
    fields[stat.ST_SIZE] += log.st_size
    return os.stat_result(fields, {"st_mtime_ns": changed})


def with_time_of(state: os.stat_result, other: str) -> os.stat_result:
    """Return the state with the time of another file, if that was changed later."""
    try:
        changed = os.stat(other).st_mtime_ns
    except OSError:
        return state
    if changed <= state.st_mtime_ns:
        return state
    return os.stat_result(state, {"st_mtime_ns": changed})


def expand(folder: str, pattern: list[str], skip: tuple[str, ...]) -> Iterator[str]:
    """Yield the paths under `folder` that fit. One that the pattern spells out may not exist."""
    if not pattern:
        yield folder
    elif pattern[0] == "**":
        yield from _walk(folder, _matcher(pattern[1]), skip)
    elif "*" in pattern[0]:
        wanted = _matcher(pattern[0])
        for entry in _entries(folder):
            if wanted(entry.name) and (len(pattern) == 1 or _is_folder(entry)):
                yield from expand(entry.path, pattern[1:], skip)
    else:
        yield from expand(os.path.join(folder, pattern[0]), pattern[1:], skip)


def fits(steps: list[str], pattern: list[str], skip: tuple[str, ...]) -> bool:
    """Return whether `expand` would give the path that has these steps."""
    if not steps or not pattern:
        return not steps and not pattern
    if pattern[0] == "**":
        *folders, name = steps
        name_fits = _matcher(pattern[1])
        return name_fits(name) and not any(folder in skip for folder in folders)
    first_fits = _matcher(pattern[0])
    return first_fits(steps[0]) and fits(steps[1:], pattern[1:], skip)


def _matcher(step: str) -> Callable[[str], bool]:
    """Return a function that says whether a name fits one step of a pattern."""
    choices = step.split("|")
    endings = tuple(choice[1:] for choice in choices if choice.rfind("*") == 0)
    others = tuple(choice[1:] for choice in choices if choice.startswith("!") and "*" not in choice)
    if len(endings) + len(others) == len(choices):
        return lambda name: name.endswith(endings) and name not in others
    wanted = [choice.split("*") for choice in choices if not choice.startswith("!")]
    unwanted = [choice[1:].split("*") for choice in choices if choice.startswith("!")]

    def fits_step(name: str) -> bool:
        if any(_fits_pieces(name, pieces) for pieces in unwanted):
            return False
        return any(_fits_pieces(name, pieces) for pieces in wanted)

    return fits_step


def _fits_pieces(name: str, pieces: list[str]) -> bool:
    if len(pieces) == 1:
        return name == pieces[0]
    first, *middle, last = pieces
    return name.startswith(first) and name.endswith(last) and all(piece in name for piece in middle)


def _walk(top: str, wanted: Callable[[str], bool], skip: tuple[str, ...]) -> Iterator[str]:
    pending = [top]
    linked: set[str] = set()
    while pending:
        for entry in _entries(pending.pop()):
            if not _is_folder(entry):
                if wanted(entry.name):
                    yield entry.path
            elif entry.name not in skip and _first_visit(entry, linked):
                pending.append(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        # The host has not made it yet, or moved it as we looked.
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _first_visit(folder: os.DirEntry[str], linked: set[str]) -> bool:
    """Return whether a folder is no link that was followed before.

    People link project folders to each other, sometimes in a circle.
    """
    if not folder.is_symlink():
        return True
    target = os.path.realpath(folder.path)
    seen = target in linked
    linked.add(target)
    return not seen


def _index_header(database: str) -> int:
    try:
        with open(database + "-shm", "rb", buffering=0) as index:
            return int.from_bytes(index.read(INDEX_HEADER_BYTES))
    except OSError:
        return 0
