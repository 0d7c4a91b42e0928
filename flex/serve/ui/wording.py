"""Times, hosts and paths, as the pages show them."""

import time
import zlib

from flex.hosts import HOSTS

COLOURS = 8
"""How many the style sheet has for hosts and for the series of a chart."""
_HOST_COLOURS = {"claude-code": 1, "codex": 2, "gemini": 0}


def day(moment: float | None) -> str:
    """Return "3 Jul", with the year if it is not this one."""
    if not moment:
        return "Undated"
    then = time.localtime(moment)
    year = "" if then.tm_year == time.localtime().tm_year else f" {then.tm_year}"
    return f"{then.tm_mday} {time.strftime('%b', then)}{year}"


def weekday(moment: float | None) -> str:
    if not moment:
        return day(moment)
    if time.localtime(moment)[:3] == time.localtime()[:3]:
        return "Today"
    return f"{time.strftime('%a', time.localtime(moment))} {day(moment)}"


def clock(moment: float | None) -> str:
    return time.strftime("%H:%M", time.localtime(moment)) if moment else ""


def when(moment: float | None) -> str:
    return f"{day(moment)}, {clock(moment)}" if moment else ""


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3_600)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{int(seconds)} s"


def host_title(name: str | None) -> str:
    if name in HOSTS:
        return HOSTS[name].title
    return name or ""


def host_colour(name: str | None) -> int:
    if name in _HOST_COLOURS:
        return _HOST_COLOURS[name]
    return len(_HOST_COLOURS) + zlib.crc32((name or "").encode()) % (COLOURS - len(_HOST_COLOURS))


def relative(path: str, folder: str | None) -> str:
    """Return a path without the folder that the session worked in."""
    if folder and path.startswith((f"{folder}/", f"{folder}\\")):
        return path[len(folder) + 1 :]
    return path
