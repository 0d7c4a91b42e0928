from typing import Annotated, Any

import typer

from flex.base import phrases
from flex.base.home import Home
from flex.cli import passphrase
from flex.cli.options import Json
from flex.cli.output import emit, note, respond, say

LARGEST_MB = 8_000
command = typer.Typer(help="Publish cells to a static folder, and pull other people's.", no_args_is_help=True)

Url = Annotated[str, typer.Argument(metavar="URL", help="A web address or a folder that holds manifest.json.")]
OneHub = Annotated[str | None, typer.Option("--hub", metavar="URL", help="Only this one of your hubs.")]


@command.command()
def add(
    url: Url,
    key: Annotated[
        str | None, typer.Option("--key", metavar="FINGERPRINT", help="Refuse the hub unless it has this key.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a hub, and pin its publisher's key."""
    from flex.hub import hubs

    hub, manifest = hubs.add(Home(), url, key)
    if as_json:
        emit({"hub": hub.name, "fingerprint": hub.fingerprint, "cells": list(manifest.listed)})
    else:
        pinned = f"Pinned its key {hub.fingerprint}" if hub.public_key else "It has no key."
        say(f"Added {hub.name}, with {phrases.count(len(manifest.listed), 'cell')}.\n{pinned}")
    if not hub.public_key:
        note("Its cells can be viewed, but not pulled: flex pulls only what is signed.")
    elif key is None:
        note("Compare that fingerprint with the one that its publisher gives you; --key does so for you.")


@command.command()
def remove(url: Url, as_json: Json = False) -> None:
    """Forget a hub and its key. Cells pulled from it stay."""
    from flex.hub import hubs

    hub = hubs.remove(Home(), url)
    respond({"hub": hub.name}, f"Removed {hub.name}. Cells pulled from it stay until `flex remove`.", as_json=as_json)


@command.command()
def view(hub: OneHub = None, as_json: Json = False) -> None:
    """List the cells that your hubs offer."""
    from flex.hub import catalogue, hubs

    home = Home()
    found = catalogue.consult(hubs.select(home, hub))
    if not found.manifests:
        raise next(iter(found.failures.values()))
    rows = []
    for each, manifest in found.manifests.items():
        offered, problems = catalogue.offered(home, each, manifest)
        rows += offered
        if not as_json:
            lines = [_offer_line(row) for row in offered] or ["  no cells"]
            say("\n".join([each.name, *lines]))
        for problem in problems:
            note(f"flex: {each.name}: {problem}")
    if as_json:
        emit(rows)
    for error in found.failures.values():
        note(f"flex: {error}")
    if found.failures:
        raise typer.Exit(1)


def _offer_line(row: dict[str, Any]) -> str:
    marks = [row["state"]]
    if row["encrypted"]:
        marks.append("encrypted")
    if not row["signed"]:
        marks.append("not signed")
    about = " ".join((row["description"] or "").split())[:100]
    day = str(row["updated_at"] or "")[:10]
    return f"  {row['name']} ({', '.join(marks)})  {phrases.size(row['size'])}  {day}  {about}".rstrip()


@command.command()
def pull(
    cell: Annotated[str, typer.Argument(metavar="CELL", help="As `flex hub view` names it.")],
    hub: OneHub = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to call it here.")] = None,
    max_mb: Annotated[int, typer.Option("--max-mb", min=1, help="Refuse a larger cell, packed or not.")] = LARGEST_MB,
    passphrase_file: passphrase.PassphraseFile = None,
    as_json: Json = False,
) -> None:
    """Download a cell, or its newer version. Queries on it then need no network."""
    from flex.cli.building import progress_bar
    from flex.hub import pull as pulling

    home = Home()
    offer = pulling.find(home, cell, hub, name, note)
    secret = passphrase.obtain(home, passphrase_file) if pulling.needs_passphrase(home, offer) else ""
    with progress_bar(f"Pulling {offer.name}") as progress:
        pulled, changed = pulling.pull(home, offer, max_mb * 10**6, secret, progress)
    if as_json:
        emit({"cell": pulled.name, "hub": pulled.origin, "kind": pulled.kind, "changed": changed, **pulled.options})
    elif changed:
        say(f"Pulled {pulled.name} from {pulled.origin}. Try `flex search --cell {pulled.name} @orient`.")
    else:
        say(f"{pulled.name} is current.")
    if changed and pulling.may_lose_its_name(pulled):
        note(f"If flex builds your own {pulled.name}, that takes the name, and this one becomes {pulled.name}_hub.")


@command.command()
def status(as_json: Json = False) -> None:
    """List your hubs, and say which pulled cells are current."""
    from flex.hub import catalogue, hubs

    home = Home()
    added = hubs.load(home)
    found = catalogue.consult(added)
    errors = {hub: error.message for hub, error in found.failures.items()}
    cells = catalogue.pulled(home, found)
    if as_json:
        listed = [{"hub": hub.name, "fingerprint": hub.fingerprint, "error": errors.get(hub)} for hub in added]
        emit({"hubs": listed, "cells": cells})
        return
    for hub in added:
        say(f"{hub.name}  {hub.fingerprint or 'no key'}")
        if hub in errors:
            say(f"  {errors[hub]}")
    for row in cells:
        advice = f"; `flex hub pull {row['name']}` updates it" if row["state"] == "stale" else ""
        say(f"{row['name']}: {row['state']}, from {row['hub']}{advice}")
    if not added:
        say("No hub has been added; `flex hub add URL` adds one.")


@command.command()
def publish(
    cell: Annotated[str, typer.Argument(metavar="CELL", help="The cell to publish.")],
    to: Annotated[str | None, typer.Option("--to", metavar="DIR", help="The hub's folder. Required.")] = None,
    allow_private: Annotated[
        bool, typer.Option("--allow-private", help="Publish a cell that is not wholly from public sources.")
    ] = False,
    encrypt: Annotated[bool, typer.Option("--encrypt", help="Encrypt it, and ask for a passphrase.")] = False,
    passphrase_file: passphrase.PassphraseFile = None,
    as_json: Json = False,
) -> None:
    """Write a signed copy of a cell into a folder that any static server can serve."""
    from flex.cell import changes, registry
    from flex.cli import building
    from flex.hub import publish as publishing

    home = Home()
    chosen = registry.find_cell(home, cell)
    folder = publishing.check(home, chosen, to, allow_private=allow_private)
    # Whoever supplies a passphrase and forgets --encrypt must not get a plain file.
    encrypt = encrypt or passphrase.is_given(home, passphrase_file)
    secret = passphrase.obtain(home, passphrase_file, twice=True) if encrypt else None
    if changes.follows_files(chosen):
        chosen = building.recovery(home).catch_up(chosen)
    done = publishing.publish(home, chosen, folder, secret, allow_private=allow_private)
    if as_json:
        file = {"cell": chosen.name, "path": done.path, "size_bytes": done.entry.size, "fingerprint": done.fingerprint}
        emit(file | {"public": done.copy.public, "encrypted": encrypt, "redacted": done.copy.with_secrets})
    else:
        say(f"Published {chosen.name} as {done.path} ({phrases.size(done.entry.size)}).")
        say(f"Give your readers this fingerprint: {done.fingerprint}")
    if done.copy.excluded:
        note(f"Left out {phrases.count(done.copy.excluded, 'message')} of excluded projects.")
    if done.copy.with_secrets or not done.copy.public:
        note(f"The scan for secrets redacted {phrases.count(done.copy.with_secrets, 'more value')} in the copy.")
    if not (done.copy.public or encrypt):
        note("It is private and not encrypted: whoever gets the file can read it. For now only your account can.")
