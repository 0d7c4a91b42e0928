"""The notes that one caller may see. Commands, hooks and SQL all read them through this."""

from __future__ import annotations

import os
import time

from flex.base.config import Config
from flex.base.errors import FlexError
from flex.cell import store
from flex.hosts import identity
from flex.notes import NOTES, placeholder_cell
from flex.notes.index.changes import Folders
from flex.notes.index.database import Index, find_cell
from flex.notes.places import Places
from flex.query.caller import Access, Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home

SETTINGS = ("domains", "improve_when_idle", "improve_above")


class VisibleNotes:
    """Opens the index, and gives the SQL conditions that keep a query to this caller. `seconds` bounds catching up."""

    def __init__(self, home: Home, caller: Caller, seconds: float | None = None) -> None:
        self.home = home
        who = caller.identity or identity.of_process(home, caller.host)
        # An agent's shell names its host too, so `flex search` there sees what `flex recall` does.
        host = caller.host or who.get("host") or None
        self.caller = caller = Caller(host, caller.cwd, who, confined_to=caller.confined_to)
        self.session = who["session"]
        self.agent = who["agent"] or caller.host or ""
        self.names = {name.lower() for name in (self.agent, caller.host) if name}
        self.places = Places(home, caller.cwd)
        self.domains = bound_domains(home, self.names)
        self.hidden = _hidden_scopes(home, Access(home, caller.host), self.places, caller.cwd)
        """The scopes that config.toml keeps from this host."""
        self.index = Index(home, self._folders(), seconds)
        self.folders = self._numbered_folders()
        """The path and the scope of each folder in view, by its number in the index, the nearest first."""

    def __enter__(self) -> VisibleNotes:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.index.db.close(force=True)
        if isinstance(error, store.STORAGE_ERRORS):
            raise store.explain(error, self.index.cell.path) from error

    def catch_up(self) -> None:
        """Read the files again, after one was written."""
        if self.index.cell.uuid == NOTES:
            self.index.db.close()
            self.index = Index(self.home, self._folders())
        else:
            self.index.catch_up(self._folders())
        self.folders = self._numbered_folders()

    def where(self) -> str:
        """Return the condition on `_raw_notes` for all that is in view, current or not."""
        shared = "EXISTS (SELECT 1 FROM json_each(fields, '$.shared_with') WHERE lower(value) IN ({}))"
        shared = shared.format(", ".join(map(quoted, self.names)))
        tests = []
        nearer: list[str] = []
        for f, (_, scope) in self.folders.items():
            test = f"f = {f}"
            if scope == "session":
                here = f"fields ->> 'project' IS {quoted(self.places.root)}"
                test += f" AND (session = {quoted(self.session)} OR {here} AND {shared})"
            if nearer:
                # A file that was copied by hand counts where it is nearest.
                twin = f"SELECT 1 FROM _raw_notes o WHERE o.id = _raw_notes.id AND o.f IN ({', '.join(nearer)})"
                test += f" AND NOT EXISTS ({twin})"
            tests.append(f"({test})")
            nearer.append(str(f))
        where = f"({' OR '.join(tests) or 0})"
        if self.domains is not None:
            where += f" AND (domain IS NULL OR domain IN ({', '.join(map(quoted, self.domains))}) OR {shared})"
        return where

    def current(self, at: float | None = None) -> str:
        """Return the condition for the notes that hold now, or that were believed at that time."""
        if at is None:
            held = f"replaced IS NULL AND archived IS NULL AND coalesce(expires > {time.time()}, 1)"
        else:
            held = f"created <= {at} AND " + " AND ".join(
                f"coalesce({end} > {at}, 1)" for end in ("replaced", "archived", "expires")
            )
        return f"{self.where()} AND {held} AND n NOT NULL"

    def in_scopes(self, *scopes: str) -> str:
        """Return the condition for the notes of those scopes."""
        numbers = [str(f) for f, (_, scope) in self.folders.items() if scope in scopes]
        return f"f IN ({', '.join(numbers)})"

    @property
    def default_scope(self) -> str:
        return "project" if self.places.project else "user"

    def warnings(self) -> list[str]:
        select = f"""SELECT f, name, problem FROM _raw_notes
            WHERE r IN (SELECT r FROM _raw_notes WHERE problem IS NOT NULL) AND {self.where()} ORDER BY f, name"""
        warnings = list(self.index.notices)
        for f, name, problem in self.index.db.execute(select):
            path = os.path.join(self.folders[f][0], name.decode(errors="replace"))
            warnings.append(f"{self.home.shorten(path)} {problem}")
        return warnings

    def _folders(self) -> Folders:
        return Folders({path: scope for path, scope in self.places.folders().items() if scope not in self.hidden})

    def _numbered_folders(self) -> dict[int, tuple[str, str]]:
        numbered = {}
        for path, scope in self._folders().items():
            f = self.index.db.execute("SELECT f FROM _raw_folders WHERE path = ?", (os.fsencode(path),)).get
            if f:
                numbered[f] = (path, scope)
        return numbered


def quoted(text: str | None) -> str:
    """Return an SQL literal, as hex, which no quote, brace or NUL in the text can break out of."""
    if text is None:
        return "NULL"
    return f"CAST(x'{text.encode(errors='replace').hex()}' AS TEXT)"


def _hidden_scopes(home: Home, access: Access, places: Places, cwd: str | None) -> set[str]:
    if access.cells is not None and not access.allows(find_cell(home) or placeholder_cell()):
        return {"session", "project", "user"}
    if access.projects is None:
        return {"session"} if access.is_remote else set()
    hidden = set()
    if not access.allows_project(os.path.basename(places.root or cwd or ""), places.root, cwd):
        hidden |= {"project", "session"}
    # The user's own notes may speak of any project, so a host that is held to some must be given them by name.
    if not access.cells:
        hidden.add("user")
    return hidden


def bound_domains(home: Home, names: set[str]) -> list[str] | None:
    """Return the domains that `[notes.domains]` allows, or None for all. If agent and host are bound, both hold."""
    if not names:
        return None
    config = Config(home)
    if unknown := [key for key in config.keys("notes") if key not in SETTINGS]:
        raise FlexError(f"{config.path}: [notes] has no setting {unknown[0]!r}", hint=f"it has {', '.join(SETTINGS)}")
    own_names = {name.replace("_", "-") for name in names}
    bound = []
    for key in config.keys("notes", "domains"):
        name = "claude-code" if key == "claude" else key.lower().replace("_", "-")
        if name in own_names:
            bound.append({domain.lower() for domain in config.strings("notes", "domains", key) or ()})
    return sorted(set.intersection(*bound)) if bound else None
