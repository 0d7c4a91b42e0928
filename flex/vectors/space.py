"""The vector space that a cell is in. Vectors of two spaces are never compared or stored together."""

from __future__ import annotations

from flex.base.config import Config
from flex.base.home import Home
from flex.cell.vector_tables import GENERATION_KEY, has_vectors, new_generation
from flex.vectors import models
from flex.vectors.models import Model, ModelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import apsw

MODEL_KEY = "vec:model"
KEYS = (MODEL_KEY, "vec:revision", "vec:dim", "vec:serve_dim")
"""In `_meta`: what says which space it is, in the order of `Space`'s arguments."""

_REEMBED = "make its vectors again with `flex reembed --model MODEL`"


class Space:
    """A model and its widths. `generation` changes when vectors are removed or replaced, and outdates the matrix."""

    def __init__(self, model: str, revision: str, width: int, scored_width: int, generation: str = "") -> None:
        self.model = model
        self.revision = revision
        self.width = width
        self.scored_width = scored_width
        self.generation = generation

    @property
    def identity(self) -> tuple[str, int, int]:
        """A value that is equal for spaces whose vectors compare.

        A model's folder may be moved, so its name is left out.
        """
        return (self.revision, self.width, self.scored_width)


def read_space(db: apsw.Connection) -> Space | None:
    """Return the cell's space, or None until its first vector is made."""
    meta = dict(db.execute("SELECT key, value FROM _meta WHERE key >= 'vec:' AND key < 'vec;'"))
    try:
        model, revision, width, scored_width, generation = (meta[key] for key in (*KEYS, GENERATION_KEY))
        if 0 < int(scored_width) <= int(width) and generation.isalnum():
            return Space(model, revision, int(width), int(scored_width), generation)
    except (KeyError, ValueError):
        pass
    if has_vectors(db):
        raise ModelError("the cell has vectors but does not say which model made them", hint=_REEMBED)
    return None


def space_in_use(db: apsw.Connection) -> Space | None:
    """Return the cell's space, or None while it holds no vector, whatever it once did."""
    return read_space(db) if has_vectors(db) else None


def describe_mix(spaces: dict[str, Space]) -> str | None:
    """Say which cell has which model, or return None if they are all one space."""
    if len({space.identity for space in spaces.values()}) < 2:
        return None
    return ", ".join(f"{name} has {space.model}" for name, space in spaces.items())


def write_space(db: apsw.Connection, space: Space) -> None:
    values = (space.model, space.revision, str(space.width), str(space.scored_width), "")
    db.executemany("INSERT OR REPLACE INTO _meta VALUES (?, ?)", zip((*KEYS, GENERATION_KEY), values, strict=True))
    new_generation(db)


def default_model(home: Home) -> str:
    return Config(home).string("embed", "model") or models.DEFAULT


def model_for(home: Home, space: Space | None) -> Model:
    """Return the very model that made a cell's vectors or, if it has none, the one that will."""
    if space is None:
        return models.named(home, default_model(home))
    try:
        model = models.named(home, space.model)
    except ModelError as error:
        raise ModelError(
            f"the model that made the cell's vectors is gone: {error.message}", hint=f"put it back, or {_REEMBED}"
        ) from error
    if model.revision != space.revision:
        raise ModelError(f"the model {model.name} has changed since it made the cell's vectors", hint=_REEMBED)
    return model
