"""One form for the ways in which systems, shells and hosts write a path."""

from __future__ import annotations

import os
from functools import lru_cache

from flex.base.system import WINDOWS
from flex.base.system.paths import is_windows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

Steps = tuple[str, ...]
"""A path's folder names, from the top. A Windows drive is the first, as `c:`."""

_HOME_WORDS = ("~", "$HOME", "${HOME}")
_WINDOWS_HOME_WORDS = ("%userprofile%", "$env:userprofile", "${env:userprofile}")
"""In any case, as Windows reads its variables."""
_ABOVE_HOMES: tuple[Steps, ...] = (("home",), ("users",), ("var", "home"), ("usr", "home"), ("export", "home"))


def is_whole(path: str) -> bool:
    """Tell whether a path is absolute on some system."""
    return path.startswith(("/", "file://")) or is_windows(path)


def is_ours(path: str) -> bool:
    """Tell whether a path is absolute on this system. To Python on Windows, `/work` may be."""
    return is_windows(path) if WINDOWS else os.path.isabs(path)


def names_folder(text: str) -> bool:
    """Tell whether a user who wrote this gave a folder, rather than a project's name."""
    return is_whole(text) or bool(_home_word(text))


def _home_word(text: str) -> str:
    """Return the start of the text that may stand for the home folder."""
    for word in _HOME_WORDS:
        if text.startswith(word):
            return word
    for word in _WINDOWS_HOME_WORDS:
        if text[: len(word)].lower() == word:
            return text[: len(word)]
    return ""


def unexpanded(text: str, home: Home) -> str:
    """Return a variable in the text that `expand` leaves as it is, or "". A folder that exists has none."""
    path = expand(text, home)
    if path.startswith("~"):
        return path.replace("\\", "/").partition("/")[0]
    written = text.removeprefix(_home_word(text)) if is_whole(path) else text
    if not ("$" in written or "%" in written) or (is_ours(path) and os.path.lexists(path)):
        return ""
    import re

    in_shell = re.search(r"\$(?:[{(][^})]*[})]?|(?:env:)?[A-Za-z_]\w*)", written, re.IGNORECASE)
    # In a URL, `%C3%A9` is a letter.
    found = in_shell or (not text.startswith("file://") and re.search(r"%[A-Za-z_][\w()]*%", written))
    return found[0] if found else ""


def expand(text: str, home: Home) -> str:
    """Return a folder as a user wrote it, made whole if it can be. The current folder plays no part."""
    for wildcard in ("/**", "/*", "\\**", "\\*"):
        text = text.removesuffix(wildcard) or "/"
    if word := _home_word(text):
        below = text.removeprefix(word).replace("\\", "/")
        if not below or below.startswith("/"):
            text = home.user + below
    if text.startswith("~"):
        text = os.path.expanduser(text)
    return os.path.normpath(text) if is_ours(text) else text


@lru_cache(4096)
def steps(path: str) -> Steps:
    if path.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(path.removeprefix("file://"))
    shared = path.startswith(("\\\\", "//"))
    found: list[str] = []
    for step in path.replace("\\", "/").split("/"):
        if step == "..":
            del found[-1:]
        elif step not in ("", "."):
            found.append(step)
    if not is_whole(path):
        return tuple(map(_composed, found))
    if shared and found[:1] == ["?"]:
        del found[: 2 if found[1:2] == ["UNC"] else 1]
    if shared and found and found[0].lower() in ("wsl$", "wsl.localhost"):
        del found[:2]
    # macOS reaches these folders by two paths.
    if found[:3] == ["System", "Volumes", "Data"]:
        del found[:3]
    if found[:1] == ["private"] and found[1:2] in (["tmp"], ["var"]):
        del found[0]
    # WSL, Cygwin and Git Bash each mount a drive in their own way.
    if len(found) > 1 and found[0] in ("mnt", "cygdrive") and _is_drive(found[1]):
        del found[0]
    if found and _is_drive(found[0].removesuffix(":")):
        found[0] = found[0][0].lower() + ":"
    return tuple(map(_composed, found))


@lru_cache(4096)
def folded(path: Steps) -> Steps:
    return tuple(step.casefold() for step in path)


def folded_steps(path: str) -> Steps:
    return folded(steps(path))


def key(path: str) -> Steps:
    """Return what all spellings of one path share. Case counts, but not on a Windows drive."""
    found = steps(path)
    return folded(found) if on_drive(found) else found


def name_of(path: str) -> str:
    """Return the last step of a path or a remote, in one case."""
    return path.replace("\\", "/").rpartition("/")[2].casefold()


def is_below(path: str, folder: str) -> bool:
    """Tell whether a path is the folder or lies in it, however each is spelt."""
    above = key(folder)
    return key(path)[: len(above)] == above


def on_drive(path: Steps) -> bool:
    return bool(path) and path[0][1:] == ":"


def local(path: str) -> str | None:
    """Return where this machine would have that path, or None if it is another system's."""
    if "\0" in path:
        return None
    if is_ours(path):
        return path
    if not is_whole(path):
        return None
    parts = steps(path)
    if WINDOWS:
        return "\\".join([parts[0].upper(), *(parts[1:] or [""])]) if on_drive(parts) else None
    if on_drive(parts):
        from flex.base.system import wsl

        drive = wsl.drives().get(parts[0], f"/mnt/{parts[0][0]}")
        return os.path.join(drive, *parts[1:]) if os.path.isdir(drive) else None
    return os.path.join("/", *parts)


def home_depth(path: Steps) -> int:
    """Count the steps of a folded path that make up what looks like someone's home folder. 0 if none do."""
    start = 1 if on_drive(path) else 0
    for above in _ABOVE_HOMES:
        end = start + len(above)
        if path[start:end] == above and len(path) > end:
            return end + 1
    return 1 if path[:1] == ("root",) else 0


def find(part: Steps, path: Steps) -> int:
    """Return where `part` first stands in `path`, or -1."""
    for at in range(len(path) - len(part) + 1):
        if path[at : at + len(part)] == part:
            return at
    return -1


def _is_drive(step: str) -> bool:
    return len(step) == 1 and step.isascii() and step.isalpha()


def _composed(step: str) -> str:
    if step.isascii():
        return step
    import unicodedata

    return unicodedata.normalize("NFC", step)
