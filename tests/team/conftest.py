import importlib.util
from contextlib import ExitStack, closing

import pytest

from flex.base.home import Home
from flex.team.server import tokens
from flex.team.server.database import prepared
from tests.team import postgres
from tests.team.network import Link
from tests.team.nodes import Machine
from tests.team.servers import Caller, Replica, held_port


@pytest.fixture(scope="session")
def cluster():
    if not (postgres.installation() and importlib.util.find_spec("psycopg")):
        pytest.skip("needs PostgreSQL with pgvector, which `bash scripts/postgres.sh` installs")
    with postgres.Cluster() as running:
        yield running


class Deployment:
    """A database and its replicas. With no `database`, the embedded one in the test's home."""

    def __init__(self, database):
        self.database = database
        self.flags = ("--database", database) if database else ()
        self.replicas = []
        self._callers = []
        self._ports = ExitStack()

    def replica(self, *flags, **options):
        self.replicas.append(Replica(self.database, *flags, port=self._ports.enter_context(held_port()), **options))
        return self.replicas[-1]

    def serve(self, *flags):
        return self.replica(*flags).start()

    def open(self):
        return closing(prepared(Home(), self.database))

    def token(self, name, workspace="acme", admin=False):
        with self.open() as opened:
            return tokens.create(opened, name, workspace, admin=admin)

    def caller(self, token, replica=-1):
        self._callers.append(Caller(self.replicas[replica].url, token))
        return self._callers[-1]

    def close(self):
        for caller in self._callers:
            caller.http.close()
        for replica in self.replicas:
            replica.kill()
        self._ports.close()


@pytest.fixture
def closed_afterwards():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def deploy(closed_afterwards):
    return lambda database=None: closed_afterwards(Deployment(database and str(database)))


@pytest.fixture
def machine(tmp_path):
    return lambda name: Machine(tmp_path / name)


@pytest.fixture
def flex(home):
    """The machine that the servers run on."""
    return Machine(home.path)


@pytest.fixture
def link(closed_afterwards):
    return lambda replicas: closed_afterwards(Link(replicas))


@pytest.fixture(params=["embedded", "postgresql"])
def deployment(request, deploy):
    return deploy(request.getfixturevalue("cluster").new_database() if request.param == "postgresql" else None)
