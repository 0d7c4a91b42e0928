"""Asks git about a repository, which is a stranger.

A repository's config can name programs for git to run and remotes for it to fetch from. So git works in an empty
repository of ours that only borrows the other's objects and index, and never sees that config. The one exception,
`rev-parse`, reads nothing but references.
"""

from __future__ import annotations

import os
import time

from flex.cell import projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

CONFIG_BYTES = 1 << 18
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_BORROWED = ("GIT_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_SHALLOW_FILE")


class GitError(Exception):
    """Git is missing, took too long, or could not say."""


class FileChange:
    def __init__(self, commit: str, time: int, path: str, blob: str) -> None:
        self.commit = commit
        self.time = time
        self.path = path
        self.blob = blob
        """Empty if the commit deletes the file."""


def remote(tree: str) -> str | None:
    """Return the address of `origin`, or else of the first remote."""
    folders = projects.git_folders(tree)
    return next(iter(remotes(folders[1])), None) if folders else None


def remotes(git_folder: str) -> list[str]:
    """Return the addresses of all remotes, `origin` first."""
    urls: dict[str, str] = {}
    section = ""
    # Without `re`, which would cost a prompt's hook more than all the rest.
    for line in projects.start_of(os.path.join(git_folder, "config"), CONFIG_BYTES).split("\n"):
        line = line.strip()
        if line.startswith("["):
            section, _, line = line.partition("]")
        kind, _, name = section.partition(" ")
        key, _, value = line.partition("=")
        if kind.lower() == "[remote" and key.strip().lower() == "url" and (url := _config_value(value)):
            urls.setdefault(name.strip(' "'), url)
    return [urls[name] for name in sorted(urls, key=lambda name: name != "origin")]


def _config_value(written: str) -> str:
    """Read a value in git's config.

    A folder's path may hold spaces. Git quotes a value only for a comment mark or a space at either end.
    """
    written = written.strip()
    if written.startswith('"'):
        value = written[1:].partition('"')[0]
    else:
        value = written.partition("#")[0].partition(";")[0].rstrip()
    return value.replace("\\\\", "\\")


def _is_hash(word: str) -> bool:
    return len(word) in (40, 64) and not word.strip("0123456789abcdef")


def stamp(tree: str) -> int | None:
    """Return a number that changes whenever HEAD may have, or None if the repository is gone."""
    if not (folders := projects.git_folders(tree)):
        return None
    own, common = folders
    times = [0]
    for path in (f"{own}/HEAD", f"{own}/logs/HEAD", f"{own}/reftable", f"{common}/refs/heads", f"{common}/reftable"):
        try:
            times.append(os.stat(path).st_mtime_ns)
        except OSError:
            continue
    return max(times)


class Repository:
    """One repository, for use in a `with`. Everything may raise `GitError`; all of it together gets `seconds`."""

    def __init__(self, tree: str, seconds: float) -> None:
        self._tree = tree
        self._deadline = time.monotonic() + seconds
        self._scratch: TemporaryDirectory[str] | None = None
        self._env: dict[str, str] = {}
        self._head = ""

    def __enter__(self) -> Repository:
        return self

    def __exit__(self, *_: object) -> None:
        if self._scratch:
            self._scratch.cleanup()

    @property
    def head(self) -> str:
        if self._scratch is None:
            try:
                self._borrow()
            except OSError as error:
                raise GitError from error
        if not self._head:
            raise GitError
        return self._head

    def root_commit(self) -> str | None:
        """Return the first commit, or None in a shallow clone, whose first commit is only where it was cut."""
        head = self.head
        if "GIT_SHALLOW_FILE" in self._env:
            return None
        return self._text("rev-list", "--first-parent", "--max-parents=0", head).strip() or None

    def renames(self, since: int, after: str | None = None) -> list[tuple[int, str, str]]:
        """Return the time, old name and new name of each rename, oldest first.

        Those up to the commit `after` are known.
        """
        span = [self.head, *([f"^{after}"] if after and _is_hash(after) else [])]
        options = ("--format=%ct", "--diff-filter=R", "--name-status", "-M", "-z", f"--max-age={since}")
        return _renames(self._text("log", "--ignore-missing", *options, *span, "--"), 0)[::-1]

    def staged_renames(self) -> list[tuple[int, str, str]]:
        listed = self._text("diff-index", "--cached", "--diff-filter=R", "--name-status", "-M", "-z", self.head, "--")
        return _renames(listed, int(time.time()))

    def tracks(self, name: str) -> bool:
        return bool(self.head) and name in self._text("ls-files", "-z", "--", name).split("\0")

    def tracked_in(self, folder: str) -> set[str]:
        if not self.head:
            return set()
        return set(self._text("ls-files", "-z", "--", folder).split("\0"))

    def left_out_of(self, folder: str) -> set[str]:
        """Return the files there that a sparse checkout does not show."""
        listed = self._text("ls-files", "-t", "-z", "--", folder).split("\0") if self.head else []
        return {entry[2:] for entry in listed if entry.startswith("S ")}

    def blobs_in(self, folder: str, commit: str) -> dict[str, str]:
        listed = self._text("ls-tree", "-r", "-z", commit, "--", folder).split("\0") if self.head else []
        return {entry.partition("\t")[2]: entry.split()[2] for entry in listed if entry}

    def references(self) -> dict[str, str]:
        """Return what each branch, tag and stash points to. A repository needs no commit for this."""
        try:
            _ = self.head
        except GitError:
            if not self._env:
                raise
        own = f"--git-dir={(projects.git_folders(self._tree) or [''])[0]}"
        env = {name: value for name, value in self._env.items() if name not in _BORROWED}
        names = self._run(own, "rev-parse", "--symbolic", "--all", env=env).decode(errors="replace").split("\n")
        hashes = self._run(own, "rev-parse", "--all", env=env).decode().split("\n")
        if len(names) != len(hashes):
            raise GitError
        return {name: target for name, target in zip(names, hashes, strict=True) if name}

    def changes(self, folder: str, tips: list[str]) -> dict[str, list[FileChange]]:
        """Return, by path, each change to a file in the folder that leads up to one of `tips`, newest first."""
        known_tips = [tip for tip in dict.fromkeys(tips) if self.head and _is_hash(tip)]
        given = "".join(f"{tip}\n" for tip in known_tips)
        options = ("--full-history", "--date-order", "--root", "-c", "--raw", "--no-abbrev", "--no-renames", "-z")
        arguments = ("log", "--ignore-missing", *options, "--format=%H %ct", "--stdin", "--", folder)
        listed = self._run(*arguments, given=given.encode()).decode(errors="replace")
        fields = iter(listed.split("\0"))
        found: dict[str, list[FileChange]] = {}
        commit, when = "", "0"
        for field in fields:
            if field.strip().startswith(":"):
                path, blob = next(fields, ""), field.split()[-2]
                if not blob.strip("0"):
                    blob = ""
                found.setdefault(path, []).append(FileChange(commit, int(when), path, blob))
            elif field.strip():
                commit, when = field.split()
        return found

    def subjects(self, commits: list[str]) -> dict[str, str]:
        """Return the subjects of those of `commits` that are here. They are given in hexadecimal, perhaps shortened."""
        listed = self._text("log", "--no-walk", "--ignore-missing", "--format=%H %s", self.head, *commits, "--")
        split = [line.partition(" ") for line in listed.split("\n") if line]
        return {commit: subject for commit, _, subject in split}

    def committed(self, name: str) -> bytes:
        return self._run("cat-file", "blob", f"{self.head}:{name}")

    def blame(self, name: str, first: int, last: int) -> dict[int, tuple[str, int, str]]:
        """Return, for each of these lines of the committed file, its commit, and that commit's time and subject."""
        # Not `-M`, which gives a line that was copied within the file to the older commit of its original.
        listed = self._text("blame", "--porcelain", "-w", f"-L{first},{last}", self.head, "--", name)
        commits: dict[int, str] = {}
        facts: dict[tuple[str, str], str] = {}
        commit = ""
        for line in listed.split("\n"):
            word, _, rest = line.partition(" ")
            if _is_hash(word):
                commit = commits[int(rest.split()[1])] = word
            elif word in ("committer-time", "summary"):
                facts[commit, word] = rest
        return {
            number: (commit, int(facts.get((commit, "committer-time"), 0)), facts.get((commit, "summary"), ""))
            for number, commit in commits.items()
        }

    def _borrow(self) -> None:
        import tempfile

        self._scratch = tempfile.TemporaryDirectory(prefix="flex-git-")
        if not (folders := projects.git_folders(self._tree)):
            return
        own, common = folders
        ours = self._scratch.name
        self._env = _ENVIRONMENT | {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        head = self._text(f"--git-dir={own}", "rev-parse", "--verify", "HEAD").strip()
        if not _is_hash(head):
            return
        os.mkdir(os.path.join(ours, "refs"))
        config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if len(head) > 40 else ""
        for name, text in (("HEAD", head + "\n"), ("config", config)):
            with open(os.path.join(ours, name), "w", encoding="ascii") as file:
                file.write(text)
        self._env |= {"GIT_DIR": ours, "GIT_OBJECT_DIRECTORY": f"{common}/objects", "GIT_INDEX_FILE": f"{own}/index"}
        if os.path.isfile(f"{common}/shallow"):
            self._env["GIT_SHALLOW_FILE"] = f"{common}/shallow"
        self._head = head

    def _text(self, *arguments: str) -> str:
        return self._run(*arguments).decode(errors="replace")

    def _run(self, *arguments: str, given: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        import subprocess

        assert self._scratch
        try:
            return subprocess.run(
                ["git", "--no-pager", *arguments],
                env=env or self._env,
                cwd=self._scratch.name,
                input=given,
                capture_output=True,
                timeout=max(0, self._deadline - time.monotonic()),
                check=True,
            ).stdout
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise GitError from error


def _renames(listed: str, when: int) -> list[tuple[int, str, str]]:
    found = []
    fields = iter(listed.split("\0"))
    for field in fields:
        if field.strip().isdigit():
            when = int(field)
        elif field.lstrip("\n").startswith("R"):
            found.append((when, next(fields, ""), next(fields, "")))
    return found
