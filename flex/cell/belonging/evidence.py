"""Weighs what speaks for a path being in a named folder's project: its spelling, its repository, and lesser signs."""

from __future__ import annotations

import os
import time

from flex.cell import projects
from flex.cell.belonging import remembered, repositories, signs, spelling
from flex.cell.belonging.named import NamedFolder, Repository
from flex.cell.belonging.place import Checkout, Place
from flex.cell.belonging.verdict import DOUBT, INSIDE, NO, OUTSIDE, YES, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from flex.cell.belonging import Projects

FOLDERS_SEARCHED, FOLDERS_IN_A_HURRY = 2000, 100
GIT_SECONDS, GIT_SECONDS_IN_A_HURRY = 30.0, 0.2
"""For all repositories together."""
WORKTREE, CLONE = "is in a worktree of", "is in a clone of"
ONLY_REMOTE = "has the remote, but not the first commit, of"


class Weigher:
    def __init__(self, asked: Projects) -> None:
        self._asked = asked
        self._home = asked.home
        self._checkouts: dict[str, Checkout | None] = {}
        self._asked_git: set[str] = set()
        self._inside: dict[tuple[str, str], bool] = {}
        self.news = 0
        """How many facts were learned from the paths that were judged."""
        self._kept = -1
        self.named = [NamedFolder(folder, self._home) for folder in asked.folders]
        if asked.remember_as:
            remembered.recall(self._home, asked.remember_as, self.named)
        self._git_seconds = GIT_SECONDS_IN_A_HURRY if asked.hurry else GIT_SECONDS
        for folder in self.named:
            is_new_rule = bool(asked.remember_as) and not folder.inode
            closely = is_new_rule or not asked.hurry
            folder.survey(
                self._home,
                FOLDERS_SEARCHED if closely else FOLDERS_IN_A_HURRY,
                nested=bool(asked.remember_as) and closely,
            )
            # The folder may be gone by the time that a clone turns up.
            if asked.remember_as and closely:
                for repository in folder.repositories:
                    self._first_commits(repository)
        self.keep()

    def keep(self) -> None:
        if self._asked.remember_as and self._kept != self.news:
            self._kept = self.news
            remembered.keep(self._home, self._asked.remember_as, self.named)

    def lacks_folders(self) -> bool:
        """Tell whether a session could know of a repository that the disk does not show.

        Some folder is, or may be, gone.
        """
        return not all(any(_is_on_disk_as(folder, each) for each in folder.repositories) for folder in self.named)

    def learn(self, cwd: str, root: str | None, remote: str | None, commit: str | None) -> bool:
        """Note which repository a session saw in a folder that is gone, and tell whether that was news."""
        place, news = Place(cwd, Checkout(root, []), None), False
        if not (place.is_gone and (remote or commit)):
            return False
        for folder in self.named:
            if not self._is_in(folder, cwd) or (root and not self._is_in(folder, root)):
                continue
            above = [each for each in folder.repositories if place.below(each.root) is not None]
            # Below a repository's top the session may have been in a submodule.
            if any(each.part or place.below(each.root) for each in above):
                continue
            repository = folder.repository(root or cwd)
            repository.by_worktree = signs.is_in_hosts_worktree(place, root or cwd)
            before = len(repository.remotes), len(repository.commits)
            repository.learn(_addresses(remote, root), commit)
            news = news or before != (len(repository.remotes), len(repository.commits))
        if news:
            self.news += 1
        return news

    def weigh(self, path: str, root: str | None, remote: str | None, commit: str | None, branch: str | None) -> Verdict:
        place = Place(path, Checkout(root, _addresses(remote, root), commit), branch)
        place.look(self._home, self._checkouts)
        best = OUTSIDE
        for folder in self.named:
            found = _strongest(self._findings(folder, place))
            answer = min(found.answer, DOUBT) if folder.is_guess and found.reason != INSIDE else found.answer
            if answer > best.answer:
                best = Verdict(answer, found.reason, folder.written)
            if answer and self._asked.remember_as and found.reason not in (INSIDE, *signs.FROM_THE_PATH):
                self._note_copy(folder, place)
        return best

    def _note_copy(self, folder: NamedFolder, place: Place) -> None:
        """Remember a copy that its repository or a session's record gave away.

        The next session there may have neither.
        """
        tree = place.present.tree if place.present else place.recorded.root
        if not tree or tree in folder.copies or any(each.part for each in folder.repositories):
            return
        if not self._is_in(folder, tree) and not projects.is_within(self._home.user, [tree]):
            folder.copies.append(tree)
            self.news += 1

    def _findings(self, folder: NamedFolder, place: Place) -> Iterator[Verdict]:
        if not self._asked.trust_path and self._held_another(folder, place):
            yield Verdict(DOUBT, "was in another repository at")
            return
        yield self._by_spelling(folder, place)
        if listed := self._listed_as(place):
            if listed == self._listed_as(Place(folder.path, Checkout(None, []), None)):
                yield self._as_clone(Verdict(YES, "is listed in [projects] with"))
            else:
                return
        # All that the worktrees of a repository share lies in the folder, whether or not that is still there.
        if place.recorded.root and self._is_in(folder, place.recorded.root):
            yield Verdict(YES, WORKTREE)
        for repository in folder.repositories:
            yield self._by_repository(repository, place)
        if place.present and self._is_in(folder, place.present.root or ""):
            yield Verdict(DOUBT if self._is_recorded_elsewhere(place) else YES, WORKTREE)
        if signs.fits_wildcard(folder, place):
            yield Verdict(DOUBT, signs.FITS)
        if not self._is_other_repository(folder, place):
            yield from signs.doubts(folder, place, self._home)

    def _by_spelling(self, folder: NamedFolder, place: Place) -> Verdict:
        best = OUTSIDE
        for named in folder.spellings:
            above = spelling.steps(named)
            for path in dict.fromkeys((place.path, place.real or place.path)):
                start = spelling.steps(path)[: len(above)]
                if not spelling.is_whole(path) or spelling.folded(start) != spelling.folded(above):
                    continue
                if start == above or spelling.on_drive(above) or named.startswith("\\\\"):
                    return Verdict(YES, INSIDE)
                same = _is_same_folder(named, os.path.join("/", *start))
                if same or (same is None and self._home.platform in ("darwin", "win32")):
                    return Verdict(YES, INSIDE)
                if same is None:
                    best = Verdict(DOUBT, "differs only in case from a path in")
        return best

    def _is_in(self, folder: NamedFolder, path: str) -> bool:
        if (folder.written, path) not in self._inside:
            spelt = self._by_spelling(folder, Place(path, Checkout(None, []), None))
            self._inside[folder.written, path] = spelt.answer == YES
        return self._inside[folder.written, path]

    def _by_repository(self, repository: Repository, place: Place) -> Verdict:
        recorded = self._compare(repository, place.recorded)
        if recorded.reason == ONLY_REMOTE:
            return recorded
        present = self._compare(repository, place.present) if place.present else OUTSIDE
        trees = [place.present.tree] if place.present else []
        kin = Verdict(YES, CLONE if repository.by_worktree else WORKTREE)
        listed = [tree for tree in repository.worktrees if place.below(tree) is not None]
        if listed and not (place.present and place.below(listed[0]) == place.below(place.present.tree)):
            present, trees = kin, listed
        # The path may have been used again since the session ran.
        if present.answer and not recorded.answer and self._is_recorded_elsewhere(place, repository):
            present = Verdict(DOUBT, "has held another repository, and a copy of")
        if recorded.reason == CLONE and not place.present and signs.is_in_hosts_worktree(place, repository.root):
            recorded = kin
        found = _strongest([self._as_clone(recorded), self._as_clone(present)])
        if not (found.answer and repository.part):
            return found
        part = spelling.folded(spelling.steps(repository.part))
        if trees and not signs.is_in_claudes_worktree(place):
            return found if (place.below(trees[0]) or ())[: len(part)] == part else OUTSIDE
        # Nothing says where the top of a working tree was that is gone.
        if spelling.find(part, place.folded) >= 0:
            return Verdict(DOUBT, "may be in a copy of")
        return OUTSIDE

    def _compare(self, ours: Repository, theirs: Checkout) -> Verdict:
        if theirs.root and spelling.steps(theirs.root) == spelling.steps(ours.root):
            return Verdict(YES, CLONE if ours.by_worktree else WORKTREE)
        origin = theirs.remotes[0] if theirs.remotes else None
        source = repositories.address(ours.root)
        if origin and (origin in ours.origins or origin == source):
            if not self._asked.trust_path and theirs.commit and repositories.lacks_start(ours.root, theirs.commit):
                return Verdict(DOUBT, ONLY_REMOTE)
            return Verdict(YES, CLONE)
        if theirs.root and repositories.address(theirs.root) in ours.origins:
            return Verdict(YES, CLONE)
        if set(theirs.remotes) & {*ours.origins, source}:
            return Verdict(DOUBT, "has among its remotes that of")
        # A remote that is a folder has whatever name the user gave the copy.
        served = [each for each in ours.origins if not each.startswith("/")]
        if not (origin and served) or origin.startswith("/"):
            if not self._shares_first_commit(ours, theirs):
                return OUTSIDE
            if not (origin or served) or spelling.name_of(theirs.root or "") == spelling.name_of(ours.root):
                return Verdict(YES, CLONE)
            return Verdict(DOUBT, "has the same first commit as")
        # Projects that began as copies of one template share its first commit, but not their remotes' names.
        if spelling.name_of(origin) not in map(spelling.name_of, served):
            return OUTSIDE
        # An ssh alias gives a server another name.
        if origin.partition("/")[2] in [each.partition("/")[2] for each in served]:
            if self._shares_first_commit(ours, theirs):
                return Verdict(YES, CLONE)
            if not (ours.commits and theirs.commit):
                return Verdict(DOUBT, "has, but for the server's name, the remote of")
        if origin in ours.remotes or self._shares_first_commit(ours, theirs):
            return Verdict(DOUBT, "is in a fork of")
        return OUTSIDE

    def _as_clone(self, found: Verdict) -> Verdict:
        if found.answer == YES and found.reason != WORKTREE and not self._asked.clones:
            return Verdict(DOUBT, found.reason)
        return found

    def _shares_first_commit(self, ours: Repository, theirs: Checkout) -> bool:
        if theirs.commit:
            return theirs.commit in self._first_commits(ours)
        if theirs.tree and theirs.root:
            return any(repositories.has_commit(theirs.root, commit) for commit in self._first_commits(ours))
        return False

    def _first_commits(self, repository: Repository) -> list[str]:
        root = repository.root
        if root not in self._asked_git and os.path.isdir(root):
            self._asked_git.add(root)
            if not any(repositories.has_commit(root, commit) for commit in repository.commits):
                self._ask_git(repository)
        return repository.commits

    def _ask_git(self, repository: Repository) -> None:
        if self._git_seconds <= 0:
            return
        began = time.monotonic()
        if commit := repositories.first_commit(repository.root, self._git_seconds):
            repository.learn([], commit)
            self.news += 1
        self._git_seconds -= time.monotonic() - began

    def _is_recorded_elsewhere(self, place: Place, repository: Repository | None = None) -> bool:
        """Tell whether the session's own record names another repository than the one that is at its path."""
        recorded, present = place.recorded, place.present
        if recorded.root and place.below(recorded.root) is None and not (present and present.root == recorded.root):
            return True
        if repository:
            remotes = repository.remotes
        elif present:
            remotes = present.remotes
        else:
            return False
        return bool(recorded.remotes and remotes and recorded.remotes[0] not in remotes)

    def _held_another(self, folder: NamedFolder, place: Place) -> bool:
        recorded = place.recorded
        for ours in folder.repositories:
            if not recorded.root or spelling.steps(recorded.root) != spelling.steps(ours.root):
                continue
            if set(recorded.remotes) & set(ours.remotes):
                return False
            if recorded.commit and self._first_commits(ours):
                return not repositories.has_commit(ours.root, recorded.commit)
            return bool(recorded.remotes and ours.remotes)
        return False

    def _is_other_repository(self, folder: NamedFolder, place: Place) -> bool:
        """Tell whether both sides are known well enough that a likeness of names says nothing."""
        known = folder.repositories
        if place.recorded.remotes and known and all(each.origins for each in known):
            return True
        return bool(place.recorded.commit and known and all(each.commits for each in known))

    def _listed_as(self, place: Place) -> str | None:
        """Return the project under which `[projects]` lists the nearest folder above."""
        above = [folder for folder in self._asked.chosen if place.below(folder) is not None]
        return self._asked.chosen[max(above, key=len)] if above else None


def _strongest(findings: Iterable[Verdict]) -> Verdict:
    best = OUTSIDE
    for found in findings:
        if found.answer == YES:
            return found
        if best.answer == NO:
            best = found
    return best


def _is_on_disk_as(folder: NamedFolder, repository: Repository) -> bool:
    return bool(
        folder.on_disk and os.path.isdir(folder.on_disk) and projects.is_within(folder.on_disk, [repository.root])
    )


def _addresses(remote: str | None, root: str | None) -> list[str]:
    found = repositories.address(remote, root or "")
    return [found] if found else []


def _is_same_folder(one: str, other: str) -> bool | None:
    """Tell whether two paths are one folder, or return None unless both exist."""
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return None
