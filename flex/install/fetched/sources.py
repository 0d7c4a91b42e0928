"""What the user, a marketplace or a lock file may name as the source of a bundle."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import WINDOWS
from flex.base.system.paths import is_within

PROTOCOLS = ("https", "http", "ssh", "git", "file")

_URL = re.compile(r"(?P<scheme>[a-z]+)://(?:(?P<login>[^/]*)@)?(?P<host>[^/@?#]*)(?P<path>/[^?#]*)?(?P<rest>[?#].*)?")
_HOST = re.compile(r"(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d+)?")
_SCP = re.compile(r"(\w[\w.+-]*@)?\w[\w.-]+:(?![-:]|//)\S+")
_GITHUB = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.+$)[\w.-]+")
_REF = re.compile(r"\w[\w./+@-]*")


@dataclass(frozen=True)
class Source:
    address: str
    """A folder, or a git URL without credentials. This is what flex shows and stores."""
    url: str = ""
    """What git is given, or "" for a folder."""

    @property
    def local_path(self) -> str:
        """Where it is on this machine, or "" if it is elsewhere."""
        if not self.url:
            return self.address
        if self.url.startswith("file://"):
            path = unquote(self.url.removeprefix("file://")).partition("/")[2]
            return os.path.normpath(path) if WINDOWS else "/" + path
        return ""

    @property
    def name(self) -> str:
        """The folder's or the repository's name."""
        return re.split(r"[/\\:]", self.address.removesuffix(".git").rstrip("/"))[-1]


def named_by_user(home: Home, text: str) -> Source:
    """Return the source that the user typed. A folder that exists comes first, so `owner/repo` never hides one."""
    folder = home.expand(text)
    if os.path.isdir(folder):
        return Source(folder)
    is_mistyped_folder = bool(_GITHUB.fullmatch(text)) and os.path.isdir(text.partition("/")[0])
    if not is_mistyped_folder and (source := repository(text)):
        return source
    raise FlexError(
        f"{_without_login(text)} is no folder, git URL or owner/repo",
        hint=f"name the folder that holds bundle.toml or a plugin, or a URL with one of {', '.join(PROTOCOLS)}",
    )


def named_by_marketplace(home: Home, text: str, marketplace: Source) -> Source:
    source = _repository_or_refusal(text, "the marketplace")
    if source.local_path and (not marketplace.local_path or _is_in_home(home, source)):
        raise FlexError(
            f"the marketplace points to {source.address}, among your own files; nothing was changed",
            hint="if you mean to install that repository, give it to --bundle yourself",
        )
    return source


def named_by_lock(home: Home, text: str, project: str) -> Source:
    if text == "." or text.startswith("./"):
        source = Source(os.path.realpath(os.path.join(project, text)))
        if not os.path.isdir(source.address):
            raise FlexError(
                f"the lock file names {text!r}, which is no folder of the project; nothing was changed",
                hint="bring that folder back, or correct the source in flex.lock",
            )
    else:
        source = _repository_or_refusal(text, "the lock file")
    for_lock(home, source, project)
    return source


def for_lock(home: Home, source: Source, project: str) -> str:
    """Return the source as a project's lock file names it. Raise if only this user could have it."""
    real = os.path.realpath(source.address)
    if not source.url and is_within(real, project):
        if real == project:
            return "."
        return "./" + os.path.relpath(real, project).replace(os.sep, "/")
    if not source.url or _is_in_home(home, source):
        raise FlexError(
            f"{source.address} is on this machine and outside the project, so teammates would not have it; "
            "nothing was changed",
            hint="use a git URL that they can reach or a folder in the project, or install at user scope",
        )
    return source.address


def repository(text: str) -> Source | None:
    """Return the repository, unless git or ssh could take the text for an option, a helper program or a path."""
    if not text.isprintable():
        return None
    if _GITHUB.fullmatch(text):
        text = f"https://github.com/{text.removesuffix('.git')}.git"
    if _SCP.fullmatch(text):
        return Source(text, text)
    url = _URL.fullmatch(text)
    if not url or url["scheme"] not in PROTOCOLS or unquote(url["login"] or "").startswith("-"):
        return None
    if url["scheme"] == "file":
        if url["path"] and not (url["login"] or url["host"]):
            return Source(text, text)
        return None
    if not _HOST.fullmatch(url["host"]):
        return None
    # Over HTTP even the user's name may be a token.
    user = f"{url['login'].partition(':')[0]}@" if url["scheme"] == "ssh" and url["login"] else ""
    return Source(f"{url['scheme']}://{user}{url['host']}{url['path'] or ''}", text)


def check_ref(ref: str) -> None:
    if not _REF.fullmatch(ref) or ".." in ref:
        raise FlexError(f"{ref!r} is not a branch, a tag or a commit", hint="name one, such as main or v1.2")


def _repository_or_refusal(text: str, whose: str) -> Source:
    if source := repository(text):
        return source
    raise FlexError(
        f"{whose} names {_without_login(text)!r}, which is no git URL; nothing was changed",
        hint=f"have that source corrected in {whose}",
    )


def _is_in_home(home: Home, source: Source) -> bool:
    path = source.local_path
    return bool(path) and is_within(os.path.realpath(path), os.path.realpath(home.user))


def _without_login(text: str) -> str:
    return re.sub(r"(?<=://).*@", "", text)
