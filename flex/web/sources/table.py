"""Every web source by name: ours, and those that installed packages register."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flex.base.errors import FlexError
from flex.web.sources.protocol import Source

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "flex.sources"
BUILT_IN = ("github", "reddit", "hn", "arxiv")


def third_parties() -> dict[str, EntryPoint]:
    """Return the sources that installed packages register. None is imported until a cell is built from it."""
    from importlib.metadata import entry_points

    return {point.name.lower(): point for point in entry_points(group=GROUP)}


def is_known(name: str) -> bool:
    return name in BUILT_IN or name in third_parties()


def find(name: str) -> Source:
    from importlib.metadata import EntryPoint

    built_in = EntryPoint(name, f"{__package__}.{name}:SOURCE", GROUP)
    point = built_in if name in BUILT_IN else third_parties().get(name)
    if point is None:
        raise FlexError(f"no installed package provides the source {name}", hint="install it beside flex again")
    try:
        source = point.load()
    except Exception as error:
        # Someone else's code can fail in any way, and the user must learn whose it is.
        raise FlexError(
            f"cannot load the source {name} from {point.value}: {type(error).__name__}: {error}",
            hint="upgrade or remove the package that provides it",
        ) from error
    if not isinstance(source, Source):
        raise FlexError(f"{point.value} is not a flex.sources.web.Source", hint="see docs/sources.md")
    return source
