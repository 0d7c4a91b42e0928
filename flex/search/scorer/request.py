"""What recall is asked, what it may read for that, and what it answers.

These are plain classes, since dataclasses are slow to import.
"""

from __future__ import annotations

import marshal
import os
import sys

import apsw

from flex.base import limits
from flex.base.home import Home
from flex.cell import projects
from flex.cell.belonging import Projects
from flex.cell.cell import Cell
from flex.cell.registry_file import open_at_once, own_cells
from flex.query.caller import Access, Caller
from flex.search.scorer.terms import QueryTerms
from flex.text.fence import Item

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHARACTERS = 2000
FEWEST_CHARACTERS, MOST_CHARACTERS = 400, 7900
ROOM_OF_A_TURN, ROOM_OF_AN_ANSWER = 2000, 500
"""One is given for each so many characters that are allowed."""


class Request:
    """One prompt to recall for. Every source gets this same value."""

    def __init__(
        self,
        settings: Settings,
        caller: Caller,
        query: QueryTerms,
        *,
        characters: int,
        project_folder: str | None,
        session: str = "",
        transcript: str = "",
        compacted_at: dict[str, int] | None = None,
        use_vectors: bool = False,
        is_explicit: bool = False,
        whole: bool = False,
        history_cells: dict[Cell, apsw.Connection] | None = None,
    ) -> None:
        self.home = settings.home
        self.settings = settings
        self.caller = caller
        self.query = query
        self.characters = characters
        """The room for all items together."""
        self.project_folder = project_folder
        """A folder in the project whose history is recalled. None stands for all projects."""
        self.session = session
        """The asking session, which is not told what it can still see."""
        self.transcript = transcript
        """The path of its file, whose end may not be stored yet."""
        self.compacted_at = compacted_at or {}
        """By a cell's uuid, the number of the session's last message before its latest compaction."""
        self.use_vectors = use_vectors
        """Whether the model may be loaded, which a hook's own process has no time for."""
        self.is_explicit = is_explicit
        """The agent asked by `@recall`, and is not being handed something unasked."""
        self.whole = whole
        """The caller wants everything that bears on the query, however much room that takes."""
        self.history_cells = history_cells
        """The history cells to read, if the caller has them open already."""

    @property
    def most_turns(self) -> int:
        """How many turns a task may be given, from history and from a team's records each."""
        if self.is_explicit:
            return self.most_answers
        return max(1, self.settings.characters // ROOM_OF_A_TURN)

    @property
    def most_answers(self) -> int:
        """How many a question may be given, if the agent has nothing else to go by."""
        if self.whole:
            return sys.maxsize
        return max(1, self.settings.characters // ROOM_OF_AN_ANSWER)

    def to_json(self) -> dict[str, object]:
        """Return a hook's request as it is sent to the service."""
        return {
            "prompt": self.query.text,
            "host": self.caller.host,
            "cwd": self.project_folder,
            "identity": self.caller.identity,
            "characters": self.characters,
            "session": self.session,
            "transcript": self.transcript,
            "compacted_at": self.compacted_at,
        }

    @classmethod
    def from_json(cls, home: Home, sent: dict[str, Any]) -> Request:
        """Return a hook's request as the service answers it: with vectors."""
        return cls(
            Settings(home, sent["host"]),
            Caller(sent["host"], sent["cwd"], sent["identity"]),
            QueryTerms(sent["prompt"]),
            characters=sent["characters"],
            project_folder=sent["cwd"],
            session=sent["session"],
            transcript=sent["transcript"],
            compacted_at=sent["compacted_at"],
            use_vectors=True,
        )


class Recalled:
    """The answer to a request, from one source or from all."""

    def __init__(self, items: list[Item], why: str = "", left_out: int = 0) -> None:
        self.items = items
        self.why = why
        """Why these items, or why none. It is logged, so it quotes nothing."""
        self.left_out = left_out
        """How many more bear on the query as well, but had no room."""

    def to_json(self) -> dict[str, object]:
        return {"items": [vars(item) for item in self.items], "why": self.why, "left_out": self.left_out}

    @classmethod
    def from_json(cls, sent: dict[str, Any]) -> Recalled:
        return cls([Item(**item) for item in sent["items"]], sent["why"], sent["left_out"])


class Settings:
    """What config.toml says about recall for one host."""

    def __init__(self, home: Home, host: str | None) -> None:
        values = _cached_values(home, host)
        self.home = home
        self.characters: int = values.get("characters") or CHARACTERS
        """The most that one injection may hold."""
        self.access = Access(home, None)
        self.access.cells, self.access.projects = values.get("cells"), values.get("projects")
        self._excluded: list[str] = values.get("excluded") or []
        self._chosen: dict[str, str] = values.get("chosen") or {}

    def excluded_projects(self) -> Projects:
        if not self._excluded:
            return Projects(self.home, [])
        from flex.cell import exclusions

        return exclusions.from_settings(self.home, self._excluded, self._chosen, hurry=True)

    def open_cells(self, kind: str) -> dict[Cell, apsw.Connection]:
        """Open the cells of one kind that the host may read and that can be read at once. The caller closes them."""
        opened = {}
        for cell in own_cells(self.home, kind):
            if self.access.allows(cell) and (db := open_at_once(cell)):
                opened[cell] = db
        return opened


def _cached_values(home: Home, host: str | None) -> dict[str, Any]:
    """Return the settings. Reading TOML costs a whole Python start, so they are kept until the file or flex changes."""
    config = home.path("config.toml")
    try:
        key = (limits.read_whole(config, limits.TOML_BYTES), host, os.stat(__file__).st_mtime_ns)
    except FileNotFoundError:
        # A remote caller's limit needs no config.toml, and a link that leads nowhere is refused.
        if Caller(host).is_remote or os.path.islink(config):
            return _read_values(home, host)
        return {}
    except (OSError, limits.OverLimit):
        return _read_values(home, host)
    cache = home.path("memory", f"settings-{(host or '').encode().hex()}")
    try:
        with open(cache, "rb") as file:
            values: dict[str, Any] = marshal.loads(file.read())[key]
    except (OSError, EOFError, ValueError, TypeError, LookupError):
        values = _read_values(home, host)
        _write_cache(cache, marshal.dumps({key: values}))
    return values


def _read_values(home: Home, host: str | None) -> dict[str, Any]:
    from flex.base.config import Config
    from flex.cell import exclusions

    config, access = Config(home), Access(home, host)
    excluded = exclusions.listed(home, config)
    return {
        "characters": config.integer("recall", "characters", between=(FEWEST_CHARACTERS, MOST_CHARACTERS)),
        "excluded": excluded,
        "chosen": projects.chosen_folders(home) if excluded else {},
        "cells": access.cells,
        "projects": access.projects,
    }


def _write_cache(path: str, packed: bytes) -> None:
    try:
        if not os.path.isdir(os.path.dirname(path)):
            os.mkdir(os.path.dirname(path), 0o700)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(packed)
    except OSError:
        # Without a cache, or with a torn one, config.toml is only read again.
        return
