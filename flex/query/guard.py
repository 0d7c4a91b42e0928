"""What a query may do: read, for a bounded time, in bounded memory."""

from __future__ import annotations

import time

import apsw

from flex.base.errors import FlexError
from flex.query import memory_limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SECONDS = 30.0
QUERY_BYTES = 1_000_000
VALUE_BYTES = 64_000_000
RESULT_BYTES = 100_000_000
STEPS_BETWEEN_CHECKS = 2_000
ATTACH_USAGE = "write ATTACH 'codex' AS x; SELECT ... FROM x.messages"

READS = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_RECURSIVE)
UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
PRAGMAS_ON_A_NAME = ("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo")
# FTS5 itself asks for the first two.
PRAGMAS_WITHOUT_VALUE = ("data_version", "page_size", "page_count", "user_version", "function_list", "foreign_key_list")


def read_only(what: str) -> FlexError:
    return FlexError(
        f"refused: flex is read-only, and this query would {what}",
        hint="use SELECT; `@orient` shows what there is to read",
    )


def out_of_time() -> FlexError:
    return FlexError(
        f"the query was stopped at its time limit of {SECONDS:g} s",
        hint="give a recursive query an end or a LIMIT; narrow a join by session_id, project or timestamp",
    )


class Guard:
    """The limits of one query, over all the connections that serve it. `close` it when done."""

    def __init__(self, cancelled: Callable[[], bool] | None = None) -> None:
        self._cancelled = cancelled
        self._deadline = time.monotonic() + SECONDS
        self.refusal: FlexError | None = None
        """Why the authorizer last said no; SQLite's own error does not tell."""
        self._ceiling = memory_limit.impose_limit()

    def close(self) -> None:
        memory_limit.lift_limit()

    def watch(self, db: apsw.Connection) -> None:
        # A sort that spilled to disk would escape the memory limit, and leave private text in the temporary folder.
        db.pragma("temp_store", "memory")
        db.limit(apsw.SQLITE_LIMIT_LENGTH, VALUE_BYTES)
        db.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
        db.set_progress_handler(self.check, STEPS_BETWEEN_CHECKS)

    def restrict(self, db: apsw.Connection) -> None:
        """Allow only reading on the connection that runs the user's SQL."""
        db.authorizer = self._authorize

    def check(self) -> bool:
        """Raise once the query must stop. Long Python loops call this too."""
        if self._cancelled is not None and self._cancelled():
            raise FlexError("the query was cancelled")
        if time.monotonic() > self._deadline:
            raise out_of_time()
        memory_limit.check(self._ceiling)
        return False

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action in READS:
            return apsw.SQLITE_OK
        if action == apsw.SQLITE_FUNCTION:
            if second not in UNSAFE_FUNCTIONS:
                return apsw.SQLITE_OK
            self.refusal = read_only(f"call {second}()")
        elif action == apsw.SQLITE_PRAGMA:
            name = (first or "").lower()
            if name in PRAGMAS_ON_A_NAME or (name in PRAGMAS_WITHOUT_VALUE and second is None):
                return apsw.SQLITE_OK
            self.refusal = FlexError(
                f"refused: flex is read-only, and allows only schema pragmas, not PRAGMA {name}",
                hint="try PRAGMA table_info(messages)",
            )
        elif action in (apsw.SQLITE_ATTACH, apsw.SQLITE_DETACH):
            self.refusal = FlexError(
                "refused: a query may attach only flex's own cells, by name, before its SELECT",
                hint=ATTACH_USAGE,
            )
        else:
            self.refusal = read_only("write")
        return apsw.SQLITE_DENY
