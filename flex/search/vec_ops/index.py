"""The vectors that one query may score: each member's matrix, and the rows of it that the prefilter leaves."""

from __future__ import annotations

import contextlib
import weakref

import numpy as np

from flex.base import phrases, service_socket
from flex.base.errors import FlexError
from flex.base.locks import is_held
from flex.cell import kinds, store
from flex.search.vec_ops.spaces import is_waiting
from flex.vectors import backlog, battery
from flex.vectors.matrix import open_matrix
from flex.vectors.models import ModelError
from flex.vectors.space import read_space

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope
    from flex.vectors.matrix import Indexes, Matrix
    from flex.vectors.space import Space

CATCH_UP_SECONDS = 0.2
LONG_BACKLOG = battery.MOST_ON_BATTERY + 1

# A statement may call a function once for each row of a join, and all its calls must see the same vectors.
_opened: weakref.WeakKeyDictionary[Member, Matrix] = weakref.WeakKeyDictionary()


class Index:
    def __init__(self, member: Member, matrix: Matrix, numbers: list[int] | None) -> None:
        self.member = member
        self.matrix = matrix
        self.rows: Indexes | None = None
        """The rows of the matrix that may be scored. None means all of them."""
        if numbers is not None:
            self.rows = matrix.rows_of(np.array(numbers, np.int64))

    def __len__(self) -> int:
        return len(self.matrix if self.rows is None else self.rows)


def open_indexes(scope: Scope, spaces: dict[Member, Space], eligible: list[list[int] | None]) -> list[Index]:
    indexes = []
    for member, numbers in zip(scope.members, eligible, strict=True):
        if member in spaces:
            if member not in _opened:
                _opened[member] = _matrix(scope, member, spaces[member])
            indexes.append(Index(member, _opened[member], numbers))
        elif is_waiting(member):
            scope.notice(f"{member.cell.name} has no vectors yet; `flex sync` makes them")
        elif not member.cell.embed:
            name = member.cell.name
            scope.notice(
                f"{name} is not searched by meaning: its vectors are off; `flex reembed --cell {name}` makes them"
            )
    return indexes


def _matrix(scope: Scope, member: Member, space: Space) -> Matrix:
    if is_waiting(member):
        if not _is_left_to_service(scope, member) and (matrix := _caught_up(scope, member, space)) is not None:
            return matrix
        _notice_backlog(scope, member, member.count_pending())
    try:
        return open_matrix(scope.home, member.cell, member.db, space)
    except ModelError:
        raise
    except FlexError as stopped:
        raise FlexError(
            f"{stopped.message}, while the vectors of {member.cell.name} were being made ready",
            hint="what was done is kept: ask again, or finish it with `flex warm --load`",
        ) from stopped


def _is_served(scope: Scope, member: Member) -> bool:
    return member.cell.watch and bool(is_held(scope.home, service_socket.LOCK))


def _is_left_to_service(scope: Scope, member: Member) -> bool:
    """Tell whether the service is working through a long backlog. It takes the newest first, as a query would."""
    waiting = member.count_pending(at_most=LONG_BACKLOG)
    return waiting == LONG_BACKLOG and _is_served(scope, member) and not battery.is_paused(waiting)


def _caught_up(scope: Scope, member: Member, space: Space) -> Matrix | None:
    """Embed the newest few messages now, so that they are found where no service runs. None if that cannot be."""
    with contextlib.suppress(FlexError, OSError, *store.STORAGE_ERRORS):
        waiting = backlog.drain(scope.home, member.cell, seconds=CATCH_UP_SECONDS, download=False, wait=False)
        with contextlib.closing(store.open_reader(member.cell.path)) as db, db:
            # The query's own snapshot is older than those vectors, and must know every chunk that they name.
            newest = "SELECT max(n) FROM _raw_chunks"
            now = read_space(db)
            is_same_space = now is not None and now.generation == space.generation
            if is_same_space and db.execute(newest).get == member.db.execute(newest).get:
                if member.readable:
                    # The backlog has hidden chunks too. Only the query's own connection knows which those are.
                    left = db.execute("SELECT n FROM _enrich_backlog")
                    waiting = len({n for (n,) in left}.intersection(member.numbers))
                _notice_backlog(scope, member, waiting)
                return open_matrix(scope.home, member.cell, db, space)
    return None


def _notice_backlog(scope: Scope, member: Member, waiting: int) -> None:
    if waiting:
        # An agent does as a notice says, and a sync of a large backlog would hold it up for many minutes.
        served = _is_served(scope, member)
        remedy = "the background service is making them" if served else "`flex sync` makes them"
        if served and battery.is_paused(waiting):
            remedy = "the background service makes them once the machine is plugged in"
        counted = phrases.count(waiting, kinds.find(member.cell.kind).chunk)
        scope.notice(f"{member.cell.name} has {counted} still without vectors; {remedy}")
