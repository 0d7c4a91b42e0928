"""Is this path in that project? `Projects.judge` is the one answer, for every rule that names a project.

It says yes, no or doubt. Whatever keeps data out asks `may_hold`. Whatever shows, shares or deletes asks `holds`.
"""

from __future__ import annotations

from flex.cell.belonging.verdict import NO, OUTSIDE, YES, Verdict
from flex.cell.projects import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from flex.base.home import Home
    from flex.cell.belonging.evidence import Weigher


class Projects:
    """The projects in some folders that a user named. Making one reads nothing, and answers are kept."""

    def __init__(
        self,
        home: Home,
        folders: Iterable[str],
        *,
        clones: bool = True,
        trust_path: bool = True,
        chosen: Mapping[str, str] | None = None,
        remember_as: str = "",
        hurry: bool = False,
    ) -> None:
        self.home = home
        self.folders = sorted({folder for folder in folders if folder})
        self.clones = clones
        """False makes a separate clone a doubt, for a rule that opens up one folder and its worktrees."""
        self.trust_path = trust_path
        """False makes it a doubt when a session ran in the folder while that held another repository."""
        self.chosen = chosen or {}
        """From `projects.chosen_folders`: the user's word on which folders are one project."""
        self.remember_as = remember_as
        """For a standing rule, the name under which what is seen of its folders is kept."""
        self.hurry = hurry
        """For hooks: look less far below a folder, and give git less time."""
        self._weigher: Weigher | None = None
        self._verdicts: dict[tuple[str | None, ...], Verdict] = {}

    def __bool__(self) -> bool:
        return bool(self.folders)

    def judge(
        self,
        path: str | None,
        root: str | None = None,
        remote: str | None = None,
        root_commit: str | None = None,
        branch: str | None = None,
    ) -> Verdict:
        """Say whether a path is in the projects, and why.

        `path` is a file or folder of any system, which may be gone. The rest is what was recorded with it: a
        session's `project_root`, `git_remote` and `root_commit`, and a message's `git_branch`.
        """
        path = path or root
        if not (self.folders and path):
            return OUTSIDE
        asked = (path, root, remote, root_commit, branch)
        if asked not in self._verdicts:
            known = self.weigher().news
            verdict = self.weigher().weigh(*asked)
            if self.weigher().news != known:
                self._verdicts.clear()
            self._verdicts[asked] = verdict
        return self._verdicts[asked]

    def judge_beyond(self, began_in: str | None, path: str | None) -> Verdict:
        """Judge a path that a session reached outside its own folder. Inside that, the session's own record decides."""
        verdict = self.judge(path)
        if verdict.answer and self.may_hold(began_in) and is_within(path, [began_in or ""]):
            return OUTSIDE
        return verdict

    def learn(self, cwd: str, root: str | None, remote: str | None, root_commit: str | None = None) -> None:
        """Take a session's word for which repository a named folder held before it was deleted or moved."""
        if self.folders and self.weigher().learn(cwd, root, remote, root_commit):
            self._verdicts.clear()

    def keep(self) -> None:
        """Write down what judging and learning have taught a standing rule."""
        if self._weigher:
            self._weigher.keep()

    def drop_record(self) -> None:
        """Delete what was remembered for a standing rule that has been lifted."""
        from flex.cell.belonging import remembered

        remembered.drop(self.home, self.remember_as)

    def holds(self, path: str | None, *recorded: str | None) -> bool:
        return self.judge(path, *recorded).answer == YES

    def may_hold(self, path: str | None, *recorded: str | None) -> bool:
        return self.judge(path, *recorded).answer != NO

    def weigher(self) -> Weigher:
        """Return the weigher of the evidence.

        The first call looks at the folders, and notes what it finds for a standing rule.
        """
        if self._weigher is None:
            from flex.cell.belonging.evidence import Weigher

            self._weigher = Weigher(self)
        return self._weigher
