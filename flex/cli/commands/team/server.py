"""The operator's commands. All but `serve` work on the database itself, whether or not a server runs."""

import os
import sys
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from flex.base import phrases, times
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cli.commands.team.options import CaFile
from flex.cli.options import Json
from flex.cli.output import emit, note, respond, say

Database = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL|FILE",
        help="postgresql://... or a SQLite file; or set FLEX_TEAM_DATABASE. By default a file in flex's data folder.",
    ),
]
Person = Annotated[str, typer.Argument(metavar="NAME", help="The person, as records name their author.")]
File = Annotated[str, typer.Argument(metavar="FILE")]

token = typer.Typer(help="Say who may use the server.", no_args_is_help=True)


def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 7150,
    database: Database = None,
    tls_cert: Annotated[str | None, typer.Option(metavar="FILE", help="Serve https with this PEM chain.")] = None,
    tls_key: Annotated[str | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    behind_proxy: Annotated[bool, typer.Option("--behind-proxy", help="A proxy in front does the TLS.")] = False,
    rate_limit: Annotated[int, typer.Option(metavar="N", min=1, help="Requests a minute for each token.")] = 1200,
    as_json: Json = False,
) -> None:
    """Run a server, in the foreground."""
    from flex.team.server import listen
    from flex.team.server.database import prepared

    home = Home()
    certificate, key = (path and home.expand(path) for path in (tls_cert, tls_key))
    endpoint = listen.Endpoint(host, port, certificate, key, behind_proxy)
    with endpoint.bind() as listener, closing(prepared(home, database)) as store:

        def announce() -> None:
            respond(
                {"url": endpoint.url(listener), "database": store.description},
                f"Serving {store.description} at {endpoint.url(listener)}",
                as_json=as_json,
            )
            sys.stdout.flush()

        listen.serve(store, endpoint, listener, rate_limit, announce)


@token.command()
def create(
    name: Person,
    workspace: Annotated[str, typer.Option(metavar="W", help="Made if it is new.")] = "default",
    admin: Annotated[bool, typer.Option("--admin", help="May change and delete others' records there.")] = False,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Make a token for a person. It is shown only now."""
    from flex.team.server import tokens
    from flex.team.server.database import prepared

    with closing(prepared(Home(), database)) as store:
        made = tokens.create(store, name, workspace, admin=admin)
    if as_json:
        emit({"token": made, "name": name, "workspace": workspace, "admin": admin})
    else:
        say(made)
        note(f"For {name} in {workspace} of {store.description}, to give to `flex team join URL`.")
        note("It is not shown again.")


@token.command()
def revoke(
    name: Person,
    workspace: Annotated[str | None, typer.Option(metavar="W", help="If the person is in several.")] = None,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Shut a person out, at once. Their records stay."""
    from flex.team.server import tokens
    from flex.team.server.database import existing

    with closing(existing(Home(), database)) as store:
        workspace, count = tokens.revoke(store, name, workspace)
    respond(
        {"name": name, "workspace": workspace, "revoked": count},
        f"Revoked {phrases.count(count, 'token')} of {name} in {workspace}.",
        as_json=as_json,
    )


@token.command("list")
def list_(database: Database = None, as_json: Json = False) -> None:
    """Show who has one."""
    from flex.cli.tables import show_answer
    from flex.query.answer import Answer
    from flex.team.server import tokens
    from flex.team.server.database import existing

    with closing(existing(Home(), database)) as store:
        rows = tokens.listing(store)
    if as_json:
        emit(rows)
    else:
        show_answer(Answer([row | {key: times.age(row[key]) for key in ("created_at", "revoked_at")} for row in rows]))


def backup(file: File, database: Database = None, as_json: Json = False) -> None:
    """Write all workspaces and tokens to a new file."""
    from flex.team.server.backup import back_up
    from flex.team.server.database import existing

    home = Home()
    with closing(existing(home, database)) as store:
        count = back_up(home, store, home.expand(file))
    respond(
        {"path": home.expand(file), "records": count},
        f"Wrote {phrases.count(count, 'record')} to {file}, and read them back.",
        as_json=as_json,
    )


def restore(
    file: File,
    previous: Annotated[
        str | None,
        typer.Option(
            "--previous",
            metavar="URL|FILE",
            help="The database that was in use last, for its tokens and for what was deleted since the backup.",
        ),
    ] = None,
    revoke_tokens: Annotated[bool, typer.Option("--revoke-tokens", help="Let no token work in any case.")] = False,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Fill a new database, of either kind, from a backup.

    Tokens work only if the previous database can still say which were revoked.
    """
    from flex.team.server import restoring, tokens
    from flex.team.server.database import prepared

    home = Home()
    if not os.path.exists(path := home.expand(file)):
        raise FlexError(f"there is no file {path}; nothing was changed", hint="name one that `flex team backup` made")
    with closing(prepared(home, database)) as store:
        done = restoring.restore(home, store, path, previous, revoke_tokens=revoke_tokens)
        admitted = sorted(
            {f"{row['name']} in {row['workspace']}" for row in tokens.listing(store) if not row["revoked_at"]}
        )
    respond(
        {"database": store.description, **asdict(done)},
        f"Restored {phrases.count(done.records, 'record')} to {store.description}.",
        as_json=as_json,
    )
    if done.previous:
        note(f"Took the tokens, and {phrases.count(done.deleted_since, 'later deletion')}, from {done.previous}.")
    else:
        note(
            "warning: a backup cannot say what was revoked or deleted after it was made. A record that was deleted "
            "since is back until the machine that deleted it pushes again; `flex team delete` removes it sooner. If "
            "the last database can still be read, restore anew with --previous naming it."
        )
    if admitted:
        note(f"These tokens work: {', '.join(admitted)}.")
    else:
        note("No token works. Members keep what they have by joining again with one from `flex team token create`.")


def readiness(
    strict: Annotated[bool, typer.Option("--strict", help="Fail too when evidence is missing.")] = False,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The address that members join.")] = None,
    ca_file: CaFile = None,
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Inspect the live deployment: database, migrations, isolation, TLS and backup."""
    from flex.team.server.database import connect
    from flex.team.server.readiness import inspect

    home = Home()
    with closing(connect(home, database)) as store:
        checks = inspect(store, url, ca_file and home.expand(ca_file))
    ready = all(check.status == "ok" or (check.status == "missing" and not strict) for check in checks)
    if as_json:
        emit({"ready": ready, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            remedy = f"; {check.next}" if check.next else ""
            say(f"{check.status:8}{check.name:11}{check.evidence}{remedy}")
    if not ready:
        raise typer.Exit(1)
