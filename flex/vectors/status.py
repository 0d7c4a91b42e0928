"""How far a cell's vectors have come, and why they cannot go further. Loads neither numpy nor the model."""

from __future__ import annotations

import contextlib
import json
import os

from flex.base import limits
from flex.base.errors import FlexError
from flex.cell import vector_tables
from flex.cell.store import STORAGE_ERRORS, explain, open_reader
from flex.vectors.model_files import NotDownloadedError, locate
from flex.vectors.models import ModelError
from flex.vectors.space import default_model, describe_mix, model_for, read_space, space_in_use

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.vectors.models import Model


class VectorStatus:
    """The state of a cell's vectors. `embedded` and `pending` count chunks.

    `unavailable` says why the model cannot be used, and `hint` what to do.
    `broken` tells a model that is damaged, changed or will not run from one that is only not downloaded.
    """

    def __init__(self, model: str, embedded: int, pending: int, problem: ModelError | None) -> None:
        self.model = model
        self.embedded = embedded
        self.pending = pending
        self.unavailable = problem.message if problem else None
        self.hint = problem.hint if problem else None
        self.broken = problem is not None and not isinstance(problem, NotDownloadedError)


def vector_status(home: Home, cell: Cell) -> VectorStatus:
    try:
        return _read_status(home, cell)
    except STORAGE_ERRORS as error:
        raise explain(error, cell.path) from error


def _read_status(home: Home, cell: Cell) -> VectorStatus:
    with contextlib.closing(open_reader(cell.path)) as db, db:
        embedded, pending = vector_tables.count_embedded(db), vector_tables.count_pending(db)
        name = "unknown"
        try:
            space = read_space(db)
            name = space.model if space else default_model(home)
            problem = _problem(home, model_for(home, space))
        except ModelError as error:
            problem = error
    return VectorStatus(name, embedded, pending, problem)


def mixed_models(cells: list[Cell]) -> str | None:
    """Say which cell has which model, if their vectors do not all compare. Pass over those that cannot be read."""
    spaces = {}
    for cell in cells:
        with contextlib.suppress(FlexError, *STORAGE_ERRORS), contextlib.closing(open_reader(cell.path)) as db:
            if space := space_in_use(db):
                spaces[cell.name] = space
    return describe_mix(spaces)


def record_problem(home: Home, model: Model, problem: ModelError | None) -> None:
    """Keep what only a download or a load can find out, or clear it."""
    path = _problem_path(home, model)
    with contextlib.suppress(OSError, FlexError):
        if problem is None:
            os.unlink(path)
        else:
            home.make("cache")
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                json.dump([problem.message, problem.hint, isinstance(problem, NotDownloadedError)], file)


def _problem(home: Home, model: Model) -> ModelError | None:
    try:
        message, hint, of_download = limits.load_json(limits.read_whole(_problem_path(home, model)))
    except (OSError, ValueError):
        message, hint, of_download = "", "", True
    try:
        locate(home, model)
    except NotDownloadedError as error:
        return NotDownloadedError(message, hint=hint) if message and of_download else error
    return None if of_download else ModelError(message, hint=hint)


def _problem_path(home: Home, model: Model) -> str:
    return home.path("cache", f"model-{model.revision}.problem")
