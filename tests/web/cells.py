"""Building web cells in the test's own process, which is many times cheaper than a command."""

import threading
from contextlib import closing

from flex.base.home import Home
from flex.cell import modules, registry, store
from flex.cell.refresh import refresh
from flex.cell.report import report
from tests.serve.services import running

VIEWS = ("items", "threads", "authors", "links", "tags", "mentions", "feed_items")


def build(service, name, **options):
    """Gives the cell's problem, if any."""
    flags = {flag[2:].replace("-", "_"): value for flag, value in zip(*[iter(service.flags)] * 2, strict=True)}
    given = {flag: value if flag == "since" else [value] for flag, value in (flags | options).items()}
    modules.create(Home(), modules.Request(service.module, name, options=given))
    return sync(name)


def sync(name):
    cell = registry.find_cell(Home(), name)
    refresh(Home(), cell, retry_failed=True)
    return report(Home(), cell).problem


def kill_init(server, when, *flags):
    """Kill `flex init` while it waits for the first request that `when` is true of."""
    reached, killed, answer = threading.Event(), threading.Event(), server.answer

    def hold(request):
        if when(request):
            reached.set()
            killed.wait(120)
        return answer(request)

    server.answer = hold
    with running("init", *flags, "--no-embed") as process:
        try:
            assert reached.wait(120)
        finally:
            process.kill()
            server.answer = answer
            killed.set()


def rows(name):
    with closing(store.open_reader(registry.find_cell(Home(), name).path)) as db:
        found = {view: sorted(db.execute(f"SELECT * FROM {view}"), key=repr) for view in VIEWS}
        indexed = "SELECT id FROM chunks_fts JOIN _raw_chunks ON n = chunks_fts.rowid WHERE chunks_fts MATCH ?"
        return found | {word: sorted(db.execute(indexed, (word,))) for word in ("words", "rewritten")}
