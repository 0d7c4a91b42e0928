"""Joining and leaving a server, and choosing what it gets."""

import os
from contextlib import closing
from dataclasses import astuple
from typing import Any
from urllib.parse import urlsplit

from flex.base import times
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import store
from flex.history.upkeep.forget import removal
from flex.team import team_cell
from flex.team.node import COLUMNS, Node, Server, Share
from flex.team.outgoing import outbox
from flex.team.outgoing.collect import collect
from flex.team.outgoing.shared_notes import TIERS
from flex.team.remote import Remote
from flex.team.sync import drop_former_servers, exchanging


def join(home: Home, url: str, token: str, *, ca_file: str | None, pulls: bool) -> Server:
    """Join the server. Joining again changes the address or the token, and keeps the shares and the outbox."""
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise FlexError("that is not a token; nothing was changed", hint="copy it again, whole and alone")
    with Remote(url, token, ca_file=ca_file) as remote:
        welcome = remote.welcome()
    member = welcome.member
    with Node(home) as node:
        with node.writing():
            servers = node.servers()
            same = [each for each in servers if url == each.url or welcome.deployment == each.deployment]
            known = next((each for each in same if each.workspace == member.workspace), None)
            if known and known.author != member.name:
                raise FlexError(
                    f"this machine is in {known.name} as {known.author}, and that token is {member.name}'s",
                    hint=f"first run `flex team leave --server {known.name}`",
                )
            name = member.workspace
            if name in [each.name for each in servers]:
                name += "@" + urlsplit(url)._replace(scheme="").geturl().lstrip("/")
            key, name = (known.key, known.name) if known else (os.urandom(8).hex(), name)
            facts = (welcome.deployment, member.workspace, member.name, member.admin, pulls)
            server = Server(key, name, url, token, ca_file, *facts)
            row = astuple(server)
            places = ", ".join(f"?{at + 1}" for at in range(len(row)))
            upsert = f"INSERT INTO servers ({COLUMNS}) VALUES ({places}) ON CONFLICT (key) DO UPDATE"
            node.db.execute(f"{upsert} SET ({COLUMNS}) = ({places})", row)
        with exchanging(node) as exchange:
            exchange.with_servers([])
    return server


def leave(node: Node, server: Server, *, withdraw: bool, force: bool) -> int:
    """Leave the server, and return how many writes were never sent.

    Deletions go first, since none can follow. With `force`, a failure to send them is passed over.
    """
    if withdraw:
        node.db.execute("DELETE FROM shares WHERE server = ?", (server.key,))
    try:
        collect(node, [server])
        with exchanging(node) as exchange, server.remote() as remote:
            if withdraw or outbox.deletions(node, server):
                exchange.push(server, remote, outbox.PENDING if withdraw else outbox.DELETIONS)
    except FlexError as error:
        if not force:
            raise FlexError(
                f"{error.message}; what you deleted may still be on {server.name}, so this machine has not left it",
                hint=f"{error.hint}; or leave all the same, with --force",
            ) from error
    with exchanging(node) as exchange:
        unsent = outbox.count_by_state(node, server)["pending"]
        node.db.execute("DELETE FROM servers WHERE key = ?", (server.key,))
        if node.servers():
            drop_former_servers(node, exchange.run)
            exchange.with_servers([])
    if not node.servers():
        removal.remove(node.home, exchange.run.cell)
    return unsent


def share(node: Node, servers: list[Server], wanted: list[Share], *, stop: bool) -> None:
    """Start the shares or, with `stop`, end them and delete from the servers what they had put there."""
    with node.writing():
        for each in wanted:
            rows = [(server.key, each.kind, each.what, os.fsencode(each.folder)) for server in servers]
            if not stop:
                node.db.executemany("INSERT OR IGNORE INTO shares VALUES (NULL, ?, ?, ?, ?)", rows)
                continue
            # A tier is stopped wherever it was taken from.
            delete = """DELETE FROM shares WHERE (server, kind, what) = (?, ?, ?)
                AND (folder = ? OR what NOT IN ('', 'project')) RETURNING 1"""
            if not node.db.executemany(delete, rows).fetchall():
                raise FlexError(
                    f"{describe(node.home, each)} is not shared; nothing was changed",
                    hint="`flex team status` shows what is",
                )
    collect(node, servers)


def describe(home: Home, share: Share) -> str:
    """Return the share in words, such as "project notes of ~/shop"."""
    words = [share.what, share.kind] if share.what else [share.kind]
    if share.folder:
        words += ["of yours and of" if share.what in TIERS else "of", home.shorten(share.folder)]
    return " ".join(words)


def status(node: Node) -> dict[str, Any]:
    """Return what `flex team status` shows, from this machine's files alone."""
    records = conflicts = 0
    if cell := team_cell.find_cell(node.home):
        with closing(store.open_reader(cell.path)) as db:
            records, conflicts = db.execute(
                "SELECT (SELECT count(*) FROM _raw_records), (SELECT count(DISTINCT id) FROM conflicts)"
            ).get
    servers = [server_status(node, server) for server in node.servers()]
    return {
        "machine": node.machine,
        "cell": cell and cell.name,
        "records": records,
        "conflicts": conflicts,
        "pending": sum(server["pending"] for server in servers),
        "servers": servers,
    }


def server_status(node: Node, server: Server) -> dict[str, Any]:
    states = outbox.count_by_state(node, server)
    return {
        "server": server.name,
        "url": server.url,
        "workspace": server.workspace,
        "author": server.author,
        "admin": bool(server.admin),
        "pull": bool(server.pulls),
        "shares": [
            {"kind": share.kind, "notes": share.what or None, "folder": share.folder or None}
            for share in node.shares(server)
        ],
        "pending": states["pending"],
        "refused": states["forbidden"],
        "pushed_at": times.utc(server.pushed_at),
        "pulled_at": times.utc(server.pulled_at),
        "problem": server.problem,
    }
