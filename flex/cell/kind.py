"""What a kind of cell tells the engine about storing it. `flex.query.kind.Kind` adds how it is queried.

Every process that opens a cell loads each kind's `kind.py`, so its methods import what they need when they are called.
"""

from __future__ import annotations

import os
import sys

from flex.base.errors import FlexError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from contextlib import ExitStack
    from typing import Any, Protocol

    import apsw

    from flex.base.home import Home
    from flex.base.moves import Move
    from flex.cell.cell import Cell
    from flex.cell.damage.repair import Repaired
    from flex.cell.modules import Request
    from flex.cell.refresh import Progress, Refreshed, Run
    from flex.cell.report import Finding, Report
    from flex.cell.rescan.scan import Scan
    from flex.cell.transfer.publishing import Portion
else:
    # mypy checks the protocol. Importing `typing` for it would slow every start.
    Protocol = object


class StoredKind(Protocol):
    """A kind must have `name`, `read` and a `schema.sql` beside its `kind.py`.

    All else has a default, and is grouped below by when the engine asks for it. Most kinds go on to give
    `files_behind`, without which a query never refreshes the cell, and `text_columns`.
    """

    # What every kind gives, and what users call its parts.

    name: str
    """Each of its cells stores this, so it never changes."""
    chunk: str = "chunk"
    """What the user calls a chunk."""
    source: str = "source"
    """What the user calls the things that chunks belong to."""

    def read(self, run: Run) -> Refreshed:
        """Bring the cell up to date. Write inside `run.commit()`, and store text through `flex.cell.chunks`.

        A scheduled kind must stay off the network whenever `run.seconds` is set, since a query is waiting.
        """
        raise NotImplementedError

    def path(self, *parts: str) -> str:
        """Return a path inside the folder that holds the kind's `kind.py`."""
        module = sys.modules[type(self).__module__]
        return os.path.join(os.path.dirname(str(module.__file__)), *parts)

    # Tables.

    indexes: tuple[str, ...] = ("chunks_fts",)
    """Its full-text indexes."""

    def schema_scripts(self) -> list[str]:
        """Return the SQL files that make a new cell, after those in flex/cell/schema.

        They must make the views `chunks` (n, id, content, timestamp, source_id, ...) and `sources` (source_id, ...).
        """
        return [self.path("schema.sql")]

    def view_scripts(self) -> list[str]:
        """Return those of `schema_scripts` that make only views. A migration makes these views again."""
        return []

    def migrate(self, db: apsw.Connection, version: int) -> None:
        """Take the kind's own tables from that format to the next. `schema.MIGRATIONS` counts the formats."""
        return

    def read_second_time(self, home: Home, cell: Cell, progress: Progress | None) -> None:
        """Gain from the source what a new format holds, if `migrate` set `store.SECOND_READ_KEY`; then clear that."""
        return

    # `flex init`.

    automatic: bool = False
    """flex makes its cells without `flex init`, under their modules' names."""
    ambient: bool = False
    """It has one cell, which shows each caller what can be seen from where they work."""

    def modules(self) -> tuple[str, ...]:
        """Return the names that `flex init --module` takes for this kind."""
        return () if self.automatic else (self.name,)

    def installed_modules(self) -> tuple[str, ...]:
        """Return further names, which other packages bring. These may be slow to find."""
        return ()

    def is_module_alias(self, name: str) -> bool:
        """Tell whether the name is another spelling of one of `modules`."""
        return False

    def set_up(self, home: Home, request: Request) -> Cell:
        """Create the cell for `flex init`, or change its settings. By default, `--path` becomes `cell.roots`."""
        from flex.cell import modules

        request.refuse_others("path")
        if request.path is not None and not os.path.exists(home.expand(request.path)):
            raise FlexError(f"{request.path} does not exist; nothing was changed", hint="check the --path")
        cell = modules.open_cell(home, request.name or request.module, request.module, self.name)
        roots = cell.roots if request.path is None else [os.path.realpath(home.expand(request.path))]
        return modules.configure(home, cell, request, roots=roots, options=cell.options)

    # Keeping a cell fresh, for queries and in the service.

    scheduled: bool = False
    """Reading it may need the network, so only a command or the service's schedule refreshes it, never a query."""
    deriving_lock: str | None = None
    """The lock of any work that derives rows from its text outside a refresh. A rescan takes it too."""
    upkeep_pause: float = 0
    """The least seconds between two runs of `upkeep`."""

    def files_behind(self, home: Home, cell: Cell, db: apsw.Connection) -> int:
        """Count what a refresh would read without the network. Every query asks, and refreshes first unless it is 0.

        `flex.cell.changes.changed_files` finds the files that differ from what `read` wrote in `_sync_files`.
        """
        return 0

    def watched(self, home: Home, cell: Cell) -> dict[str, bool]:
        """Return the folders for the service to watch, and for each whether at any depth."""
        watched: dict[str, bool] = {}
        for root in cell.roots:
            if os.path.isfile(root):
                # Editors save by replacing the file, which only its folder shows.
                watched.setdefault(os.path.dirname(root), False)
            else:
                watched[root] = True
        return watched

    def follows(self, cell: Cell, path: str) -> bool:
        """Tell whether writing or deleting that path may change the cell."""
        return any(path == root or path.startswith(os.path.join(root, "")) for root in cell.roots)

    def appended_files(self, cell: Cell, among: Iterable[str] | None) -> dict[str, os.stat_result]:
        """Return the states of the source files that their writer may keep open: all, or those among these paths."""
        return {}

    def is_due(self, home: Home, cell: Cell, db: apsw.Connection) -> bool:
        """Tell whether the service should refresh the cell of a scheduled kind. By default it does so hourly."""
        import time

        from flex.cell import store

        return not 0 <= time.time() - store.refreshed_at(db) < 3600

    def after_refresh(self, home: Home, cell: Cell, seconds: float | None) -> None:
        """Do what follows a refresh, once its lock is released."""
        return

    def enrich(self, home: Home, seconds: float | None) -> list[str]:
        """Derive what spans its cells, after a command has changed them. Return why any were passed over."""
        return []

    def upkeep_is_due(self, home: Home) -> bool:
        """Tell whether the service should run `upkeep`. It asks once a minute."""
        return False

    def upkeep(self, home: Home, log: Callable[[str], None]) -> bool:
        """Do slow work in a child of the service, and tell whether it succeeded. By default that is `enrich`."""
        problems = self.enrich(home, None)
        for problem in problems:
            log(problem)
        return not problems

    # What `flex init`, `sync`, `status` and `health` say.

    counts: str = "SELECT (SELECT count(*) FROM sources), count(*), max(timestamp) FROM _raw_chunks"
    """For `flex status`: how many sources and chunks it has, and the time of the newest."""
    dated_table: str = "_raw_chunks"
    """The table whose `timestamp` gives the activity of the last days."""
    expects_records: bool = False
    """`_sync_files` lists files under the cell's roots, and `flex health` reports one that gave no record."""
    vectors_command: str | None = None
    """The command that turns its vectors on, if it has one of its own."""

    def when_empty(self) -> str:
        """Return what `flex init` and `flex sync` say of a cell with nothing in it."""
        return f"no {self.chunk}s yet"

    def build_facts(self, cell: Cell) -> dict[str, Any]:
        """Return further keys for the JSON of `flex init` and `flex sync`."""
        return {}

    def describe_build_facts(self, facts: Mapping[str, Any]) -> list[str]:
        """Return `build_facts` as lines for a person."""
        return []

    def findings(self, home: Home, cells: list[Cell], reports: Mapping[str, Report]) -> list[Finding]:
        """Return what else `flex health` should say of its cells. `reports` has those that answered, by name."""
        return []

    def missing_sources(self, home: Home, cell: Cell, *, has_chunks: bool) -> list[Finding]:
        """Return what `flex sync` and `flex health` should say of roots that are gone."""
        return []

    def impossible_dates(self, db: apsw.Connection) -> str | None:
        """Say what the source gave an impossible date, for `flex sync` and `flex health`."""
        return None

    def is_database(self, path: str) -> bool:
        """Tell whether a file of the source is a database, which may be large and yet hold no record."""
        return False

    # When the redaction rules change. A kind that stores text beside its chunks must give `text_columns`.

    json_columns: tuple[str, ...] = ()
    """Those of `text_columns` that hold JSON, each as `table.column`."""
    marks_stored: bool = False
    """Its writer gives `mark_stored` each new chunk, so that a rescan finds those that an older flex added."""

    def text_columns(self) -> dict[str, str]:
        """Return, by table, the columns beside the chunks that hold the source's text, with spaces between them.

        New redaction rules are applied to these. Leave ids out: other cells, teammates and notes refer to them.
        """
        return {}

    def before_rescan(self, home: Home, cell: Cell) -> None:
        """Do what depends on the stored text as it is, before new redaction rules change it."""
        return

    def rescan_rows(self, scan: Scan, module: str) -> None:
        """Take the stored text through today's redaction rules."""
        from flex.cell.rescan.mirrors import rescan_chunks

        rescan_chunks(scan)

    def read_again(self, home: Home, cell: Cell, scan: Scan) -> None:
        """After `rescan_rows`, have the source read again where a new cell would come out differently."""
        return

    # When the home folder moves.

    def usual_roots(self, home: Home, cell: Cell) -> list[str]:
        """Return where the source belongs in this home. A root follows a moved home there even before it exists."""
        return []

    def follow_move(self, home: Home, db: apsw.Connection, move: Move) -> None:
        """Change the paths that the cell's tables hold, after the home has moved."""
        return

    # Repair and erasing. The defaults suit a cell that only mirrors its source.

    long_texts: tuple[str, ...] = ("SELECT content FROM _raw_chunks",)
    """Queries for the texts that a deep check for damage reads."""

    def rebuild(self, home: Home, done: Repaired, progress: Progress | None, cleanup: ExitStack) -> None:
        """Replace a damaged cell's file, under its locks. One that only mirrors its source has nothing to salvage."""
        from flex.cell.damage.repair import start_empty

        start_empty(home, done)

    def after_rebuild(self, home: Home, done: Repaired, progress: Progress | None) -> None:
        """Finish the repair, once the locks are released."""
        from flex.cell.refresh import refresh

        done.reread = refresh(home, done.cell, progress=progress, retry_failed=True).added

    def rescue_from_backups(self, home: Home, cell: Cell, db: apsw.Connection) -> None:
        """Save what only the cell's backups hold, before a scrub deletes them."""
        return

    def kept_beside(self) -> tuple[str, ...]:
        """Return how the names of files that a scrub must leave go on after the cell's own path."""
        return ()

    # Publishing to a hub.

    may_be_public: bool = False
    """Its `read` records under `store.PROVENANCE_KEY` whether all came from public sources. Any other is private."""
    why_private: str = "not all of it is known to come from public sources"
    """The reason that `flex hub publish` gives when it asks for --allow-private."""
    published_sync_tables: tuple[str, ...] = ()
    """The `_sync_*` tables that its views read. The others record this machine's reading, and go to no hub."""

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        """Open the cell and say which rows go to a hub; by default all. A working copy may be made at `spare_path`."""
        from flex.cell import store
        from flex.cell.transfer.publishing import Portion

        if self.ambient and not cell.origin:
            raise FlexError(
                f"{cell.name} cannot be published: it holds more than can be seen from here; nothing was written",
                hint=f"the kind {self.name} must say which rows may go, in `published_portion`",
            )
        db = store.open_reader(cell.path)
        cleanup.callback(db.close)
        db.execute("BEGIN")
        return Portion(db, cell.roots)

    def published_meta_keys(self) -> tuple[str, ...]:
        """Return the kind's own keys of `_meta` that a copy keeps."""
        return ()

    def index_copy(self, copy: apsw.Connection) -> None:
        """Fill the kind's own full-text indexes in a copy that is being published or pulled. `chunks_fts` is filled."""
        others = "SELECT name FROM pragma_table_list WHERE type = 'virtual' AND name != 'chunks_fts' LIMIT 1"
        if index := copy.execute(others).get:
            raise FlexError(
                f"a {self.name} cell cannot go through a hub: its index {index} would be empty; nothing was written",
                hint=f"the kind {self.name} must fill that index, in `index_copy`",
            )

    def finish_published(self, home: Home, copy: apsw.Connection, roots: list[str]) -> None:
        """Take out of the copy whatever is private and is neither a secret nor a path."""
        return
