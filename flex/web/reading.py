"""Brings a web cell up to date."""

from flex.cell.refresh import Refreshed, Run
from flex.web import writer
from flex.web.feeds.fetch import Fetch
from flex.web.sources import table


def read(run: Run) -> Refreshed:
    if run.seconds is not None:
        # Only a query is in a hurry, and it comes here only to migrate the cell.
        return Refreshed(0, complete=True)
    fetch = Fetch(run, run.cell.module, lambda: table.find(run.cell.module), writer)
    fetch.all()
    return Refreshed(fetch.added, fetch.complete)
