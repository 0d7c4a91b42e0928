"""The project that an agent works in, and which work belongs to it."""

from __future__ import annotations

import os

from flex.base.system.paths import is_windows
from flex.cell import projects
from flex.cell.belonging import Projects, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

    from flex.base.home import Home

CONFIG_CHARACTERS = 1 << 16
_REMOTES = (
    "SELECT DISTINCT git_remote, root_commit FROM main._raw_sessions WHERE project_root = ? AND git_remote NOT NULL"
)


def is_project(home: Home, folder: str) -> bool:
    """Tell whether a folder is a project.

    Any is, but for the home folder and those above it, where desktop applications start.
    """
    real = os.path.realpath(folder)
    if real == os.path.dirname(real):
        return False
    return not projects.is_within(os.path.realpath(home.user), [real])


def _real(folder: str) -> str:
    """Resolve a folder's links. One that is spelt for Windows has none that this system could follow."""
    return folder if is_windows(folder) else os.path.realpath(folder)


class Place:
    """The project around a working folder."""

    def __init__(self, home: Home, folder: str) -> None:
        self.tree, root = projects.locate(_real(folder), home)
        self.root = _real(root)
        self.is_repository = self.tree is not None and is_project(home, self.tree)

    def is_as_recorded(self, remote: str | None, commit: str | None) -> bool:
        """Tell whether it is plain, without git or the slow import of `re`, that a session here saw this repository."""
        folders = projects.git_folders(self.tree) if self.tree else None
        if folders is None or not (remote or commit):
            return True
        if remote:
            return f"url = {remote}\n" in projects.start_of(os.path.join(folders[1], "config"), CONFIG_CHARACTERS)
        loose_object = os.path.join(folders[1], "objects", str(commit)[:2], str(commit)[2:])
        return os.path.isfile(loose_object)

    @property
    def origin(self) -> str | None:
        """The place's git remote, as team records name one. None if it has none, or if that is a folder."""
        from flex.cell import git, urls

        return urls.normal_remote(git.remote(self.tree)) if self.tree else None


class OwnProject:
    """The projects of an agent's folders, with their clones and worktrees. What is in doubt stays out."""

    def __init__(self, home: Home, folders: list[str], *, hurry: bool = False) -> None:
        self._home = home
        self._hurry = hurry
        self.places = [Place(home, folder) for folder in folders]
        self._wholes: list[Place] = []
        """The projects of which some of `places` are only subfolders."""
        self._db: apsw.Connection | None = None
        self._chosen: dict[str, str] = {}
        self._projects: dict[str, Projects] = {}
        self._answers: dict[tuple[str, bool, str | None, str | None], bool] = {}

    @property
    def chosen_names(self) -> set[str]:
        """The names of the projects that `[projects]` in config.toml lists."""
        return set(self._chosen.values())

    def prepare_for(self, db: apsw.Connection) -> None:
        """Learn what a history cell knows of the folders, before `holds` is asked about its work."""
        # Reading config.toml costs a hook a whole Python start, and the cell knows whether there is a need.
        if not self._chosen and db.execute("SELECT 1 FROM _meta WHERE key = ?", (projects.CHOSEN_KEY,)).get:
            self._chosen = projects.chosen_folders(self._home)
            self._projects.clear()
        self._answers.clear()
        self._db = db
        plain = [place for place in self.places if not (place.tree or projects.is_within(place.root, self._chosen))]
        self._wholes = [Place(self._home, whole) for place in plain if (whole := self._project_above(db, place))]

    def _project_above(self, db: apsw.Connection, place: Place) -> str | None:
        wholes = dict(db.execute("SELECT project_root, part_of FROM main._enrich_projects"))
        if place.root in wholes:
            return wholes[place.root]  # type: ignore[no-any-return]
        from flex.cell.plain_folders import project_above

        known = {spelling.key(whole or root) for root, whole in wholes.items()}
        return project_above(self._home, place.root, known)

    def holds(self, root: str | None, in_repository: bool, remote: str | None, commit: str | None) -> bool:
        """Tell whether work that was recorded with these facts is in the projects."""
        if root is None:
            return False
        asked = (root, in_repository, remote, commit)
        if asked not in self._answers:
            self._answers[asked] = any(
                self._holds(place, *asked) or self._was_renamed(place, *asked) for place in self.places + self._wholes
            )
        return self._answers[asked]

    def _was_renamed(self, place: Place, root: str, seen: bool, remote: str | None, commit: str | None) -> bool:
        """Tell whether a lost folder had another remote only because the repository moved or changed its name.

        The folder must be named after the repository, and have had its present remote too.
        """
        if seen or commit or not (remote and place.is_repository and self._db) or os.path.isdir(root):
            return False
        if spelling.name_of(root) != spelling.name_of(place.origin or ""):
            return False
        others = list(self._db.execute(_REMOTES, (root,)))
        return any(self._project(place.root).holds(root, root, *recorded) for recorded in others)

    def _holds(self, place: Place, root: str, in_repository: bool, remote: str | None, commit: str | None) -> bool:
        if root == place.root and place.is_as_recorded(remote, commit):
            return True
        if not self._project(place.root).holds(root, root, remote, commit):
            return False
        if root == place.root:
            return True
        # A folder such as ~/clients has other projects below it, and so may a repository.
        if not place.is_repository or (in_repository and projects.is_within(root, [place.root])):
            return self._project(root).holds(place.root, place.root)
        return True

    def _project(self, root: str) -> Projects:
        if root not in self._projects:
            self._projects[root] = Projects(
                self._home, [root], trust_path=False, chosen=self._chosen, hurry=self._hurry
            )
        return self._projects[root]
