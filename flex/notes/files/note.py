"""One note, as its file states it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KINDS = ("fact", "preference", "procedure", "observation")
SCOPES = ("session", "project", "user")
TIERS = ("personal", "project", "domain", "team")

WORDS = ("kind", "tier", "domain", "source", "origin", "origin_session", "agent", "session", "project", "seal")
LISTS = ("tags", "paths", "digests", "replaces", "conflicts", "distinct_from", "shared_with")
TIMES = ("created", "updated", "valid_from", "expires", "archived", "forgotten")


class Note:
    def __init__(self, id: str, text: str = "", **fields: Any) -> None:
        self.id = id
        """The file's name without `.md`."""
        self.text = text
        self.kind = "fact"
        self.tier = self.domain = ""
        self.source = ""
        """`history` or `import`. Without one it is its agent's or the user's: each line that all notes have makes git
        likelier to take a new note for a forgotten one that was renamed."""
        self.origin = self.origin_session = ""
        """What it was promoted or imported from."""
        self.agent = ""
        self.session = self.project = ""
        """Where a session's note was written."""
        self.seal = ""
        """Shows that this text was written on this machine, and did not come with a clone."""
        self.tags: list[str] = []
        self.paths: list[str] = []
        self.digests: list[str] = []
        """What each of `paths` held when the note was written."""
        self.replaces: list[str] = []
        self.conflicts: list[str] = []
        self.distinct_from: list[str] = []
        self.shared_with: list[str] = []
        self.created: float | None = None
        self.updated: float | None = None
        self.valid_from: float | None = None
        self.expires: float | None = None
        self.archived: float | None = None
        self.forgotten: float | None = None
        """A forgotten replacement leaves a file without text, or what it replaced would be current again."""
        self.confidence: float | None = None
        self.other: list[str] = []
        """Lines of the front matter that are the user's own, kept when flex rewrites the file."""
        self.problem = ""
        """What is wrong with the file. Its text is indexed all the same."""
        vars(self).update(fields)

    def stated(self) -> dict[str, Any]:
        """Return the fields that are set, without the id and the text."""
        apart = ("id", "text")
        return {name: value for name, value in vars(self).items() if name not in apart and value not in ("", None, [])}
