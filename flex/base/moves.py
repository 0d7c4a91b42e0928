"""Where the home and the data folder have been, so that stored paths can follow them when they move or are copied.

The file `places` lists them, the latest last. `flex.cell.relocate` adds to it once the cells have followed.
"""

from __future__ import annotations

import os

from flex.base.home import Home

FILE = "places"
FIELDS = 3


class Place:
    def __init__(self, user: str, real_user: str, data: str) -> None:
        self.user = user
        self.real_user = real_user
        """Like `data`, with its links resolved."""
        self.data = data

    @classmethod
    def of(cls, home: Home) -> Place:
        return cls(home.user, os.path.realpath(home.user), os.path.realpath(home.data))


class Move:
    def __init__(self, old: Place, new: Place) -> None:
        self.old = old
        self.new = new

    def follow(self, path: str) -> str:
        """Return where a path that was stored before the move leads after it."""
        for old, new in ((self.old.real_user, self.new.real_user), (self.old.user, self.new.user)):
            # If the new home lies inside the old one, a path in it has already followed.
            if _is_below(path, old) and not (_is_below(new, old) and _is_below(path, new)):
                return new + path[len(old) :]
        return path

    def follow_if_moved(self, path: str) -> str:
        """Do as `follow` does, but keep a path whose folder stayed behind in the old home."""
        moved = self.follow(path)
        return path if os.path.exists(path) and not os.path.exists(moved) else moved

    @property
    def left_a_twin(self) -> bool:
        """Whether the data folder was copied, and the original is still there."""
        original, copy = os.path.join(self.old.data, FILE), os.path.join(self.new.data, FILE)
        try:
            return not os.path.samefile(original, copy)
        except OSError:
            return False


def places(home: Home) -> list[Place]:
    try:
        with open(home.path(FILE), "rb") as file:
            fields = os.fsdecode(file.read()).split("\0")
    except OSError:
        return []
    starts = range(0, len(fields) - FIELDS + 1, FIELDS)
    return [Place(*fields[start : start + FIELDS]) for start in starts]


def encode(places: list[Place]) -> bytes:
    return os.fsencode("".join(f"{place.user}\0{place.real_user}\0{place.data}\0" for place in places))


def has_left(home: Home, last: Place) -> bool:
    """Tell whether the data folder or the home has moved from that place.

    Another HOME alone is no move while the old one exists: sandboxes and some hosts set one for their children.
    """
    if os.path.realpath(home.data) != last.data:
        return True
    return home.user != last.user and not os.path.isdir(last.user)


def history(home: Home) -> list[Move]:
    """Return every move so far, oldest first, with one that is not recorded yet."""
    known = places(home)
    if known and has_left(home, known[-1]):
        known.append(Place.of(home))
    return [Move(known[at - 1], known[at]) for at in range(1, len(known))]


def spellings(home: Home, path: str) -> list[str]:
    """Return the path, and the same place in each other home that the data folder has been in."""
    made = history(home)
    found = [path]
    for move in made:
        found.append(move.follow(found[-1]))
    for move in reversed(made):
        found.append(Move(move.new, move.old).follow(found[-1]))
    return list(dict.fromkeys(found))


def _is_below(path: str, folder: str) -> bool:
    return folder != os.sep and (path + os.sep).startswith(folder + os.sep)
