import pytest

import flex as flex_api
from flex.base.home import Home
from flex.cell.refresh import refresh
from flex.cell.report import report
from flex.history import setup as history_setup


class Built:
    """A host's cell, built by the command line and queried through the public API."""

    def __init__(self, run, host):
        self.run, self.cell = run, host.replace("-", "_")
        run("init", "--module", host, "--no-embed")

    def sync(self):
        self.run("sync", "--no-embed")

    def rows(self, query, *params):
        with flex_api.connect(self.cell) as cell:
            return [tuple(row.values()) for row in cell.query(query, params)]

    def messages(self, columns="type, content", where="1"):
        return self.rows(f"SELECT {columns} FROM messages WHERE {where} ORDER BY timestamp, position, id")

    def calls(self, columns):
        return self.messages(columns, "type = 'tool_call'")

    def hits(self, term):
        return self.rows("SELECT count(*) FROM keyword(?)", term)[0][0]


class Followed(Built):
    """The same in this process, for tests that refresh often. Each query catches up."""

    def __init__(self, host, name=None):
        self._cell = history_setup.set_up(Home(), history_setup.find_module(host), name=name, embed=False)
        self.cell = self._cell.name

    def sync(self):
        return refresh(Home(), self._cell)

    def reading(self):
        self.sync()
        return report(Home(), self._cell).reading


@pytest.fixture
def follow():
    return Followed


@pytest.fixture
def start(home):
    """Starts a stand-in host in the scratch home."""
    started = []

    def start(kind, **options):
        started.append(kind(home, **options))
        return started[-1]

    yield start
    for host in started:
        host.close()


@pytest.fixture
def build(home, flex):
    """Saves transcripts, or takes the name of a host whose files are in place, and builds the cell."""

    def build(*sources):
        for source in sources:
            if not isinstance(source, str):
                source.save(home)
        return Built(flex, getattr(sources[0], "host", sources[0]))

    return build


@pytest.fixture
def written(home):
    """All bytes that flex has written, in lower case."""
    return lambda: b"".join(path.read_bytes() for path in (home / ".flex").rglob("*") if path.is_file()).lower()
