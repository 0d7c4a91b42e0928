"""Opens the database that `--database` names: PostgreSQL, or a SQLite file."""

import os
import shlex
import sys

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.system import RUN_INSTALLER, programs
from flex.team.server.sqlite import Sqlite
from flex.team.server.store import Store

VARIABLE = "FLEX_TEAM_DATABASE"
FOLDER = "team-server"


def connect(home: Home, database: str | None) -> Store:
    """Return the store, without changing anything in it."""
    database = database or home.env.get(VARIABLE)
    if database and database.startswith(("postgresql://", "postgres://")):
        try:
            from flex.team.server.postgres import Postgres
        except ImportError as error:
            raise FlexError(f"PostgreSQL needs flex's `team` extra ({error})", hint=_how_to_add_extra()) from error
        return Postgres(database)
    if database and ("://" in database or "=" in database):
        raise UsageError("--database is neither a postgresql:// address nor a file", hint="give one of those")
    return Sqlite(home.expand(database) if database else home.path(FOLDER, "server.db"))


def _how_to_add_extra() -> str:
    if os.path.isdir(os.path.join(sys.prefix, "command")):
        line = programs.line_with_variable("FLEX_EXTRAS", "team", RUN_INSTALLER)
        return f"install flex again as you did, with FLEX_EXTRAS=team: `{line}`"
    return f"in a clone of flex, run `{shlex.quote(sys.executable)} -m pip install '.[team]'`, or the like with uv"


def prepared(home: Home, database: str | None) -> Store:
    """Return the store, set up or brought up to date."""
    if not (database or home.env.get(VARIABLE)):
        home.make(FOLDER)
    store = connect(home, database)
    try:
        store.migrate()
    except BaseException:
        store.close()
        raise
    return store


def existing(home: Home, database: str | None) -> Store:
    """Return the store, which must hold a team: a mistyped name must not pass for an empty deployment."""
    store = connect(home, database)
    version = store.version()
    store.refuse_newer(version)
    if not version:
        raise FlexError(f"{store.description} holds no team", hint="check --database")
    return store
