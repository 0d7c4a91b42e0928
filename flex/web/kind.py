"""The kind of cell that follows feeds on the web."""

from __future__ import annotations

from flex.query.kind import Kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import ExitStack

    import apsw

    from flex.base.home import Home
    from flex.cell.cell import Cell
    from flex.cell.modules import Request
    from flex.cell.refresh import Refreshed, Run
    from flex.cell.transfer.publishing import Portion


class WebKind(Kind):
    name = "web"
    may_be_public = True
    published_sync_tables = ("_sync_feeds",)
    chunk = "post"
    source = "thread"
    scheduled = True
    json_columns = ("_raw_items.extra",)

    def schema_scripts(self) -> list[str]:
        return [self.path("schema.sql"), self.path("feeds.sql")]

    def modules(self) -> tuple[str, ...]:
        return ("github", "reddit", "hn", "arxiv")

    def installed_modules(self) -> tuple[str, ...]:
        from flex.web.sources.table import third_parties

        return tuple(third_parties())

    def set_up(self, home: Home, request: Request) -> Cell:
        from flex.web.setup import set_up

        return set_up(home, request)

    def text_columns(self) -> dict[str, str]:
        return {
            "_raw_items": "type channel title author url state extra",
            "_edges_item": "target",
            "_sync_feeds": "error capped",
        }

    def impossible_dates(self, db: apsw.Connection) -> str | None:
        from flex.cell.misdated import IN_ITEMS, MISDATED, describe

        select = IN_ITEMS.format("_raw_items")
        return describe(db, select, "item", f"such an item lacks that date, and has `{MISDATED}` in `extra`")

    def read(self, run: Run) -> Refreshed:
        from flex.web.feeds.fetch import read

        return read(run)

    def is_due(self, home: Home, cell: Cell, db: apsw.Connection) -> bool:
        from flex.web.feeds.schedule import is_due

        return is_due(home, cell, db)

    def published_portion(self, home: Home, cell: Cell, spare_path: str, cleanup: ExitStack) -> Portion:
        portion = super().published_portion(home, cell, spare_path, cleanup)
        # A feed that gave nothing may be a private repository.
        portion.where["_sync_feeds"] = "feed IN (SELECT feed FROM _edges_feed)"
        return portion

    def finish_published(self, home: Home, copy: apsw.Connection, roots: list[str]) -> None:
        # A cursor or an error may name a private host.
        copy.execute("UPDATE _sync_feeds SET cursor = NULL, error = NULL, retry_at = NULL, failures = 0")
