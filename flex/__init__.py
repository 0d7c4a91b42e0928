"""One local, queryable memory for every coding agent on a machine.

The public API is the names in `__all__` of `flex`, `flex.bundle`, `flex.hook` and `flex.sources.web`. Every other
module is private, with or without an `__all__`.
"""

from __future__ import annotations

from flex.base.errors import FlexError

# Every command imports this module first, and `typing` alone would cost a quarter of a Python start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.api import Connection
    from flex.query.kinds import Features

__version__ = "0.2.0"
__all__ = ["FlexError", "connect"]


def connect(cell: str | None = None) -> Connection:
    """Open a cell for read-only queries. Without a name: `history`, or the only cell there is."""
    from flex.query.api import Connection

    return Connection(cell)


def _features() -> Features:
    """Hand the engine what is built on it, which it may not import. Every process has this module loaded."""
    from flex import kinds

    return kinds
