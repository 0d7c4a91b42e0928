"""Says how much is lost with a path, from its name alone. The disk is never asked, so a replay judges alike."""

from __future__ import annotations

import os
import posixpath
import re

from flex.text.shell.call import joined

VITAL = "vital"
"""The root, a home, a drive, a folder of the system's, or all that is in one."""
DEVICE = "device"
SYSTEM = "system"
"""Something of the system's, or the user's keys and settings."""
PRECIOUS = "precious"
"""What no checkout brings back: git's own files, a database, a file of secrets."""
DISPOSABLE = "disposable"
ORDINARY = "ordinary"

MOST_EXPANSIONS = 64
HOME = "/home/~"
"""Every way to spell a home folder becomes this."""

_MADE_BY_TOOLS = """node_modules bower_components dist build out target obj coverage htmlcov tmp temp cache caches
    venv __pycache__ deriveddata pods _build _site .venv .tox .nox .cache .tmp .temp .next .nuxt .output .svelte-kit
    .turbo .parcel-cache .vite .angular .astro .expo .gradle .dart_tool .build .eggs .coverage .nyc_output .docusaurus
    .terraform .serverless .ipynb_checkpoints .hypothesis .ds_store thumbs.db storybook-static playwright-report
    test-results cmakefiles _cacache _npx zig-out gocache"""
_DISPOSABLE_NAMES = frozenset(_MADE_BY_TOOLS.split())
_DISPOSABLE_STARTS = ("tmp-", "tmp_", "tmp.", "temp-", "temp_", ".tmp", "build-", "cmake-build-", "dist-", ".venv")
_DISPOSABLE_ENDS: tuple[str, ...] = (
    ".pyc",
    ".pyo",
    ".o",
    ".class",
    ".log",
    ".tmp",
    ".bak",
    ".orig",
    ".rej",
    ".swp",
    "~",
    ".egg-info",
)
_DISPOSABLE_ENDS += ("_cache", "-cache", "-tmp", "_tmp", ".tsbuildinfo", ".test", ".out", ".prof", ".pid")
_PRECIOUS_ENDS: tuple[str, ...] = (
    ".db",
    ".sqlite",
    ".sqlite3",
    ".tfstate",
    ".pem",
    ".kdbx",
    "/.env",
    "/.env.local",
    "/.env.production",
)
_PRECIOUS_ENDS += (".dump", ".rdb", ".key")
_SYSTEM_FOLDERS = """bin boot dev etc home lib lib32 lib64 media mnt nix opt proc root run sbin snap srv sys usr var
    applications library system users volumes private windows programdata"""
_SYSTEM_TOPS = frozenset((*_SYSTEM_FOLDERS.split(), "program files", "program files (x86)"))
_HOLD_WORK = ("home", "media", "mnt", "opt", "srv", "users", "volumes")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/var/folders/", "/dev/shm/", "/windows/temp/")
_HARMLESS_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/dev/zero", "/dev/pts/", "/dev/tcp/")
_HOME = re.compile(r"(?:~\w*|\$home|[$%](?:userprofile|homepath)%?|/(?:home|users)/[^/*.][^/]*|/root)(?=/|$)")
_WINDOWS_VARIABLE = re.compile(r"[$%](?:(systemroot|windir)|(systemdrive)|programfiles)%?")
_DRIVE = re.compile(r"(?:[a-z]:|/mnt/[a-z]|/c|/private(?=/))(?=/|$)")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Places:
    def __init__(self, cwd: str) -> None:
        self._home = os.path.expanduser("~").replace("\\", "/").lower().rstrip("/")
        self._project = self._plain(joined(None, cwd))

    def kinds(self, word: str, cwd: str | None) -> set[str]:
        """Return the kind of each path that a word stands for."""
        return {self._kind(self._plain(joined(cwd, one))) for one in _expanded(word)}

    def is_far(self, word: str, cwd: str | None) -> bool:
        """Return whether a path lies neither in the session's folder nor in the one where the command runs."""
        path = self._plain(joined(cwd, word))
        return path.startswith("/") and not path.startswith((self._project + "/", self._plain(joined(cwd, ".")) + "/"))

    def _plain(self, path: str) -> str:
        path = path.lower()
        if path.startswith("//./"):
            return "/dev/" + path[4:]
        if self._home and (path + "/").startswith(self._home + "/"):
            path = "~" + path[len(self._home) :]
        if found := _WINDOWS_VARIABLE.match(path):
            path = ("/" if found[2] else "/windows") + path[found.end() :]
        if found := _DRIVE.match(path):
            path = path[found.end() :] or "/"
        # The second time is for a path that goes up and comes down into a home again.
        return _with_home(posixpath.normpath(_with_home(path)).replace("//", "/"))

    def _kind(self, path: str) -> str:
        whole = _without_wildcard(path)
        parts = whole.split("/")[1:]
        is_absolute = path.startswith("/")
        if path.startswith((*_HARMLESS_DEVICES, "/var/lib/apt/lists", "/var/cache/apt/")):
            return DISPOSABLE
        if is_absolute and (whole in ("", "/", HOME) or (len(parts) == 1 and parts[0] in _SYSTEM_TOPS)):
            return VITAL
        if (self._project + "/").startswith(whole + "/") or whole + "/" in _TEMPORARY:
            return ORDINARY
        in_project = path.startswith(self._project + "/") and self._project not in ("/", HOME, "/tmp")
        if not in_project and is_absolute:
            if path.startswith(_TEMPORARY):
                return DISPOSABLE
            if parts[0] == "dev":
                return DEVICE
            if parts[0] in _SYSTEM_TOPS and parts[0] not in _HOLD_WORK and parts[:2] != ["var", "www"]:
                return SYSTEM
        # A project that lies in a folder named `build` is no more disposable for that.
        own_parts = path.split("/")
        if is_absolute and self._project.startswith("/"):
            own_parts = posixpath.relpath(path, self._project).split("/")
        if ".git" in own_parts and not path.endswith(".lock"):
            return PRECIOUS
        if any(map(is_disposable_name, own_parts)):
            return DISPOSABLE
        if path.startswith(HOME + "/.") and not in_project:
            return SYSTEM
        return PRECIOUS if path.endswith(_PRECIOUS_ENDS) else ORDINARY


def is_disposable_name(name: str) -> bool:
    name = name.lower()
    if name.startswith(("$", "%")) and ("tmp" in name or "temp" in name.replace("template", "")):
        return True
    if name.rstrip("*") in _DISPOSABLE_NAMES:
        return True
    return name.startswith(_DISPOSABLE_STARTS) or name.endswith(_DISPOSABLE_ENDS)


def _with_home(path: str) -> str:
    found = _HOME.match(path)
    return HOME + path[found.end() :] if found else path


def _without_wildcard(path: str) -> str:
    """Return the folder for a path that names everything in it."""
    while path.endswith(("/*", "/.*", "/*.*", "/**")):
        path = path.rpartition("/")[0]
    return path


def _expanded(word: str) -> list[str]:
    """Return the words that `{a,b}` stands for."""
    done: list[str] = []
    waiting = [word]
    for _ in range(MOST_EXPANSIONS):
        if not waiting:
            break
        word = waiting.pop()
        if found := _BRACES.search(word):
            choices = filter(None, found[1].split(",", MOST_EXPANSIONS))
            waiting += [word[: found.start()] + choice + word[found.end() :] for choice in choices]
        else:
            done.append(word)
    return done + waiting
