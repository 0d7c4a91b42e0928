"""The file as it is now, and its commits. `@why` needs no approval, so an agent's call opens only what it may know."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.cell import git, projects
from flex.cell.exclusions import excluded_projects
from flex.history.presets.file_names import is_callers, place, sees_disk
from flex.history.presets.why import matching
from flex.query.caller import Access

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.scope import Scope

LARGEST_BYTES = 8_000_000
GIT_SECONDS = 3.0

_OPENED = """SELECT 1 FROM _edges_file CROSS JOIN _raw_messages USING (n)
    WHERE path = ? AND operation IN ('read', 'edit', 'write') AND success AND NOT inferred AND {} LIMIT 1"""


def may_open(scope: Scope, path: str) -> bool:
    """Return whether git tracks the file in one of the caller's projects, or an agent's file tool has opened it.

    A shell line is no proof of that: it can name any file without touching it.
    """
    if not sees_disk(scope):
        return False
    tree, root = place(scope, path)
    base = tree or root
    real = os.path.realpath(path)
    if real != os.path.join(os.path.realpath(base), os.path.relpath(path, base)):
        return False
    if not _is_allowed(scope, path, root):
        return False
    if any(member.db.execute(_OPENED.format(member.may_read_session), (path,)).get for member in scope.members):
        return True
    if tree is None or _holds_home(scope, tree) or not is_callers(scope, root):
        return False
    with git.Repository(tree, GIT_SECONDS) as repository, suppress(git.GitError):
        return repository.tracks(_name(path, tree))
    return False


def callers_tree(scope: Scope, by_person: bool) -> str | None:
    """Return the working tree that the caller is in, if its commits may be read."""
    if not scope.caller.cwd or not sees_disk(scope):
        return None
    tree, root = projects.locate(scope.caller.cwd, scope.home)
    return tree if tree and may_read_commits(scope, tree, root, by_person) else None


def may_read_commits(scope: Scope, tree: str, root: str, by_person: bool) -> bool:
    return by_person or (is_callers(scope, root) and _is_allowed(scope, tree, root) and not _holds_home(scope, tree))


def _is_allowed(scope: Scope, path: str, root: str) -> bool:
    if excluded_projects(scope.home, hurry=True).may_hold(path, root):
        return False
    named = "SELECT own_name FROM _enrich_projects WHERE project_root = ?"
    own_names = (member.db.execute(named, (root,)).get for member in scope.members)
    name = next(filter(None, own_names), None)
    return Access(scope.home, scope.caller.host).allows_project(name, root, os.path.realpath(path))


def _holds_home(scope: Scope, tree: str) -> bool:
    """Return whether it is a repository of dotfiles, which tracks what no project needs."""
    return projects.is_within(scope.home.user, [tree])


def read(path: str) -> str | None:
    """Return the file's text, or None if there is no such file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise FlexError(f"{path} is not a file", hint="name a file, as in src/app.py:12")
        if status.st_size > LARGEST_BYTES:
            raise FlexError(f"{path} is over {LARGEST_BYTES // 10**6} MB", hint="`@file-history` lists its changes")
        with open(path, "rb") as file:
            text = decoded(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except NotUtf8 as error:
        raise FlexError(f"{path} {error}", hint="`@file-history` lists its changes") from error
    except OSError as error:
        raise FlexError(f"cannot read {path}: {error.strerror}", hint="check that file's permissions") from error
    if "\0" in text:
        raise FlexError(f"{path} is not text", hint="`@file-history` lists its changes")
    return text


def as_stored(text: str) -> str:
    """Return the text with its secrets taken out as they were from the history, line for line."""
    from flex.text.redact.text import redact_lines

    return redact_lines(text)


def commits(scope: Scope, path: str, text: str, numbers: list[int]) -> dict[int, tuple[str, int, str]]:
    """Return, for each of these lines that is committed, the commit, its time and its subject."""
    tree, _ = place(scope, path)
    if tree is None or not numbers:
        return {}
    with git.Repository(tree, GIT_SECONDS) as repository, suppress(git.GitError):
        name = _name(path, tree)
        try:
            content = repository.committed(name)
        except git.GitError:
            name = next((old for _, old, new in repository.staged_renames() if new == name), name)
            content = repository.committed(name)
        # If the commit had another encoding, its lines with other bytes count as changed.
        now, then = matching.Text(text), matching.Text(decoded(content, "replace"))
        same = _same_lines(now, then)
        wanted = set(numbers)
        former = {now.numbers[at]: then.numbers[old] for at, old in same.items() if now.numbers[at] in wanted}
        blamed = repository.blame(name, min(former.values()), max(former.values())) if former else {}
        return {number: blamed[old] for number, old in former.items() if old in blamed}
    return {}


def _same_lines(now: matching.Text, then: matching.Text) -> dict[int, int]:
    """Map each line of the file to its place in an earlier version that has it."""
    if now.keys == then.keys:
        return {at: at for at in range(len(now.keys))}
    return now.find(then.keys, least=1)


def _name(path: str, tree: str) -> str:
    return os.path.relpath(path, tree).replace(os.sep, "/")


def decoded(content: bytes, errors: str = "strict") -> str:
    return decode(content, errors=errors).replace("\r\n", "\n")
