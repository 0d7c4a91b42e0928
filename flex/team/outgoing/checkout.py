"""Tells what the user did to a note file from what git did to it by showing another commit."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cached_property

from flex.base.home import Home
from flex.base.system import programs
from flex.cell import projects
from flex.cell.git import FileChange, GitError, Repository

SECONDS = 60
DIGITS = 16
UNDER_WAY = ("index.lock", "rebase-merge", "rebase-apply", "BISECT_LOG")
"""While one of these is in git's folder, the files are not where the user means to leave them."""
USUAL_TRUNKS = ("main", "master")
REFLOG_BYTES = 8 << 20


def blobs_of(path: str) -> set[str]:
    """Return the names that git may have for a file's contents: by either hash, and with either line end."""
    try:
        with open(os.open(path, os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0)), "rb") as file:
            content = file.read()
    except OSError:
        return set()
    return {
        hashlib.new(algorithm, b"blob %d\0%s" % (len(each), each)).hexdigest()[:DIGITS]
        for each in {content, content.replace(b"\r\n", b"\n")}
        for algorithm in ("sha1", "sha256")
    }


def tree_of(home: Home, folder: str) -> str | None:
    """Return the working tree in which git may change this folder. The user's notes may lie among their dotfiles."""
    above = os.path.realpath(folder)
    while not (git := projects.git_folders(above)):
        if above == os.path.dirname(above):
            return None
        above = os.path.dirname(above)
    if not os.path.exists(os.path.join(git[0], "HEAD")):
        return None
    if not programs.find("git", path=home.env.get("PATH")):
        return None
    return above


class Checkout:
    """A notes folder in a working tree. git is asked only when it is needed, and any question may raise `GitError`."""

    def __init__(self, tree: str, folder: str) -> None:
        self._tree = tree
        self._folder = os.path.relpath(os.path.realpath(folder), tree).replace(os.sep, "/")
        self._git = Repository(tree, SECONDS)
        self._own, self._common = projects.git_folders(tree) or (tree, tree)

    def close(self) -> None:
        self._git.__exit__()

    def was_deleted(self, name: str, latest: set[str], seen: int) -> bool:
        """Return whether the user deleted a missing file, whose contents were `latest` at the time `seen`."""
        if not self._has_commits():
            return True
        path = self._path(name)
        if path in self._committed:
            return path not in self._sparse
        deletions = [change for change in self._on_head(path) if not change.blob]
        if not deletions:
            # Either it is on another branch or in a stash, or git never had it.
            return path not in self._anywhere and not self.was_cloned_after(seen)
        if self._has_newer(deletions[0], latest):
            return False
        # Looking at someone's branch that deletes a note does not delete it.
        return path not in self._on_trunk or any(self._reflog.get(change.commit) for change in deletions)

    def is_outdated(self, name: str, blobs: set[str], latest: set[str], *, deleted: bool, since: int | None) -> bool:
        """Return whether git has put a version there that is older than `latest`, or than the note's deletion.

        If git never had `latest`, the user has thrown it away or gone on from it. A commit after the time `since` then
        counts as newer; without a time, the last commit to the file does.
        """
        if not (shown := self._shown(name, blobs)):
            return False
        changes = self._anywhere[shown.path]
        rivals = latest - blobs
        if deleted:
            rivals.add("")  # A deletion has no blob.
        if self._has_newer(shown, rivals):
            return True
        if any(change.blob[:DIGITS] in latest for change in changes):
            return False
        return changes[0].blob != shown.blob if since is None else shown.time <= since

    def was_deleted_on_trunk(self, name: str, blobs: set[str]) -> bool:
        """Return whether an older branch shows a note that the main one has got rid of."""
        shown = self._shown(name, blobs)
        if not (shown and self._trunk) or shown.path in self._on_trunk:
            return False
        changes = self._trunk_changes.get(shown.path, ())
        return any(not change.blob and change.time >= shown.time for change in changes)

    def was_cloned_after(self, seen: int) -> bool:
        """Return whether this clone is newer than `seen`. It may then lack commits that the old one had."""
        first = projects.start_of(os.path.join(self._own, "logs", "HEAD"), 4096)
        cloned = re.match(r"[^\t\n]* ([0-9]+) [+-][0-9]{4}\tclone:", first)
        return bool(seen and cloned and int(cloned[1]) > seen)

    def _has_commits(self) -> bool:
        if any(os.path.lexists(os.path.join(self._own, name)) for name in UNDER_WAY):
            raise GitError
        return bool(self._references or self._reflog)

    def _shown(self, name: str, blobs: set[str]) -> FileChange | None:
        """Return the change that the file's contents come from, or None if the user wrote them."""
        path = self._path(name)
        if not self._has_commits():
            return None
        blob = self._committed.get(path, "")
        if blob[:DIGITS] not in blobs:
            return None
        return next((change for change in self._on_head(path) if change.blob == blob), None)

    def _has_newer(self, change: FileChange, blobs: set[str]) -> bool:
        changes = self._anywhere[change.path]
        return any(other.blob[:DIGITS] in blobs for other in changes[: changes.index(change)])

    def _on_head(self, path: str) -> list[FileChange]:
        return [change for change in self._anywhere.get(path, ()) if change.commit in self._head_commits]

    def _path(self, name: str) -> str:
        return name if self._folder == "." else f"{self._folder}/{name}"

    @cached_property
    def _references(self) -> dict[str, str]:
        return self._git.references()

    @cached_property
    def _committed(self) -> dict[str, str]:
        return self._git.blobs_in(self._folder, self._git.head)

    @cached_property
    def _sparse(self) -> set[str]:
        return self._git.left_out_of(self._folder)

    @cached_property
    def _head_commits(self) -> set[str]:
        changes = self._git.changes(self._folder, [self._git.head])
        return {change.commit for each in changes.values() for change in each}

    @cached_property
    def _anywhere(self) -> dict[str, list[FileChange]]:
        return self._git.changes(self._folder, [self._git.head, *self._references.values(), *self._reflog])

    @cached_property
    def _trunk(self) -> str | None:
        pointer = projects.start_of(os.path.join(self._common, "refs", "remotes", "origin", "HEAD"), 4096)
        names = (pointer.strip().removeprefix("ref: refs/remotes/origin/"), *USUAL_TRUNKS)
        return next(filter(None, (self._references.get(f"refs/heads/{name}") for name in names)), None)

    @cached_property
    def _on_trunk(self) -> dict[str, str]:
        return self._git.blobs_in(self._folder, self._trunk) if self._trunk else {}

    @cached_property
    def _trunk_changes(self) -> dict[str, list[FileChange]]:
        return self._git.changes(self._folder, [self._trunk]) if self._trunk else {}

    @cached_property
    def _reflog(self) -> dict[str, bool]:
        """The commits that were checked out or stashed here, and for each whether it was made here."""
        found: dict[str, bool] = {}
        head_log = os.path.join(self._own, "logs", "HEAD")
        stash_log = os.path.join(self._common, "logs", "refs", "stash")
        for log in (head_log, stash_log):
            for line in projects.start_of(log, REFLOG_BYTES).split("\n"):
                facts, _, message = line.partition("\t")
                for commit in facts.split()[1:2]:
                    found[commit] = found.get(commit) or message.startswith(("commit", "revert"))
        return found
