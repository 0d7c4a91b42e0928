"""A source's table in config.toml, and the client that it gives. No token goes further than that client."""

import difflib
import os
import sys
import time
from functools import partial
from urllib.parse import quote

from flex.base.config import Config
from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError, nearest
from flex.base.home import Home
from flex.base.locks import Lock
from flex.net.client import Client
from flex.net.replies import HttpError
from flex.web.feeds.schedule import YEAR
from flex.web.sources.protocol import Source
from flex.web.sources.table import is_known

SETTINGS = ("base_url", "token_file", "proxy", "pace_ms", "refresh_seconds")


def client(home: Home, name: str, source: Source) -> Client:
    config = Config(home)
    # A misspelt address would send the user's token and queries to the default one.
    config.refuse_lookalikes("sources")
    for table in config.keys("sources"):
        if table != name and difflib.get_close_matches(table.lower(), [name], cutoff=0.8) and not is_known(table):
            raise FlexError(f"{config.path}: there is no source {table}", hint=f"did you mean [sources.{name}]?")
    for key in config.keys("sources", name):
        if key not in SETTINGS:
            raise FlexError(
                f"{config.path}: there is no setting sources.{name}.{key}", hint=nearest(key, SETTINGS, "settings")
            )
    pace = config.integer("sources", name, "pace_ms", between=(0, 600_000))
    token = _token(home, config.string("sources", name, "token_file"), source)
    seconds = source.pace if pace is None else pace / 1000
    try:
        return Client(
            config.string("sources", name, "base_url") or source.base_url,
            headers=source.headers,
            credentials={"Authorization": f"Bearer {token}"} if token else {},
            pace=seconds,
            turn=partial(_take_turn, home, name, seconds),
            proxy=config.string("sources", name, "proxy"),
            attempts=5,
            backoff=0.02 if pace == 0 else 0.5,
            note=lambda text: print(f"{name}: {text}", file=sys.stderr),
        )
    except HttpError as error:
        raise FlexError(f"{config.path}: sources.{name}.base_url: {error.message}", hint=error.hint) from None


def _take_turn(home: Home, name: str, pace: float) -> None:
    """Wait out the pace since any command's last request, whose time the lock's file bears."""
    if not pace:
        return
    stamp = f"{quote(name, safe='')}.pace"
    path = home.path("locks", stamp)
    is_first = not os.path.exists(path)
    with Lock(home, stamp):
        if not is_first:
            wait = os.path.getmtime(path) + pace - time.time()
            time.sleep(min(pace, max(0, wait)))
        os.utime(path)


def interval(home: Home, name: str, source: Source) -> int:
    return Config(home).integer("sources", name, "refresh_seconds", between=(1, YEAR)) or source.refresh_seconds


def _token(home: Home, path: str | None, source: Source) -> str | None:
    if path is None:
        return next(filter(None, (home.env.get(name, "").strip() for name in source.token_variables)), None)
    try:
        with open(home.expand(path), "rb") as file:
            return decode(file.read(65_536)).strip()
    except NotUtf8 as error:
        raise FlexError(f"{path} {error}", hint="it is the token_file in config.toml") from None
    except OSError as error:
        raise FlexError(f"cannot read the token in {path}: {error.strerror}", hint="correct token_file") from None
