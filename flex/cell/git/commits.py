"""Asks git what a commit, a branch or a pull request changed, as warily as `git.Repository` asks for the rest."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property

from flex.cell.git import GitError, Repository

MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")

_REVISION = re.compile(r"((?:\w[\w./+-]{0,250})|@)((?:[~^]\d{0,6}){0,20})")
_FORMAT = "--format=%H%x00%P%x00%at%x00%ct%x00%s"


class Commit:
    def __init__(self, line: str) -> None:
        self.sha, parents, authored, committed, self.subject = line.split("\0", 4)
        self.parents = parents.split()
        self.authored = int(authored or 0)
        """A rebase and an amendment keep this time."""
        self.committed = int(committed or 0)


class ChangedFile:
    def __init__(self, status: str, old_name: str, name: str, old_blob: str, blob: str) -> None:
        self.status = status
        """Git's letter for it, such as A for added, D for deleted and R for renamed."""
        self.old_name = old_name
        self.name = name
        self.old_blob = old_blob if old_blob.strip("0") else None
        self.blob = blob if blob.strip("0") else None


class Commits(Repository):
    def __enter__(self) -> Commits:
        return self

    def find(self, revision: str) -> Commit | None:
        """Return the commit that a hash, branch or tag names, as in `main~2`."""
        parts = _REVISION.fullmatch(revision)
        if not parts or ".." in revision:
            return None
        name, steps_back = parts.groups()
        try:
            start = self.head if name in ("HEAD", "@") else self._target_of(name)
            sha = self._text("rev-parse", "--verify", f"{start}{steps_back}^{{commit}}").strip()
        except GitError:
            return None
        return self._log("--no-walk", sha)[0]

    def _target_of(self, name: str) -> str:
        references = self._references
        for spelling in (name, f"refs/{name}", f"refs/tags/{name}", f"refs/heads/{name}", f"refs/remotes/{name}"):
            if spelling in references:
                return references[spelling]
        return name

    def merge_of(self, number: int) -> Commit | None:
        """Return the commit that merged or squashed a pull request, by the words that the forges give it."""
        marks = (
            rf"^Merge pull request #{number}( |$)",
            rf"\((pull request )?#{number}\)$",
            rf"^Merged PR {number}:",
            rf"^See merge request .*!{number}$",
        )
        tips = [self.head, *(main.sha for main in self._main_branch())]
        options = ("--extended-regexp", *(f"--grep={mark}" for mark in marks), "--max-count=100")
        # The oldest, since a revert or a backport repeats the mark.
        for commit in reversed(self._log(*options, *tips)):
            in_subject = any(re.search(mark, commit.subject) for mark in marks)
            if in_subject or (len(commit.parents) > 1 and f"!{number}" in self._message(commit)):
                return commit
        return None

    def fork_point(self, tip: Commit) -> str | None:
        """Return where a branch left the main one, or None if it has been merged."""
        for main in self._main_branch():
            with suppress(GitError):
                base = self._text("merge-base", main.sha, tip.sha).strip()
                return None if base == tip.sha else base
        return None

    def between(self, base: str, tip: str) -> list[Commit]:
        return self._log("--no-merges", tip, f"^{base}")

    def has_had(self, tip: str, name: str, text: str, since: int) -> bool:
        """Return whether a commit up to `tip` has added that text to the file, or taken it out, since then."""
        with suppress(GitError):
            return bool(self._text("log", "-1", "--format=%H", f"--max-age={since}", f"-S{text}", tip, "--", name))
        return False

    def changed_files(self, base: str | None, tip: str) -> list[ChangedFile]:
        ends = [base, tip] if base else ["--root", tip]
        options = ("-r", "-z", "--raw", "--no-abbrev", "--no-commit-id", "--ignore-submodules")
        try:
            listed = self._text("diff-tree", *options, "-M", *ends)
        except GitError:
            # Finding renames reads the files, and a partial clone lacks some.
            listed = self._text("diff-tree", *options, *ends)
        fields = iter(listed.split("\0"))
        files = []
        for field in fields:
            if field.startswith(":"):
                _, _, old_blob, blob, status = field.split()
                old_name = next(fields)
                name = next(fields) if status[0] == "R" else old_name
                files.append(ChangedFile(status[0], old_name, name, old_blob, blob))
        return files

    def blobs(self, wanted: list[str], largest: int) -> dict[str, bytes]:
        """Return those of the blobs that are here and have at most `largest` bytes."""
        sizes = self._run("cat-file", "--batch-check", given=_lines(wanted)).decode().splitlines()
        present = [line.split() for line in sizes if " blob " in line]
        chosen = {sha: int(size) for sha, _, size in present if int(size) <= largest}
        stream = self._run("cat-file", "--batch", given=_lines(list(chosen)))
        contents = {}
        at = 0
        for sha, size in chosen.items():
            at = stream.index(b"\n", at) + 1
            contents[sha] = stream[at : at + size]
            at += size + 1
        return contents

    @cached_property
    def _references(self) -> dict[str, str]:
        return self.references()

    def _main_branch(self) -> list[Commit]:
        references = self._references
        for name in MAIN_BRANCHES:
            if target := references.get(f"refs/remotes/{name}") or references.get(f"refs/heads/{name}"):
                return self._log("--no-walk", target)
        return []

    def _message(self, commit: Commit) -> str:
        return self._text("log", "--no-walk", "--format=%B", commit.sha, "--")

    def _log(self, *arguments: str) -> list[Commit]:
        listed = self._text("log", _FORMAT, *arguments, "--")
        return [Commit(line) for line in listed.split("\n") if line]


def _lines(words: list[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
