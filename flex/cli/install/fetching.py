"""`flex install` for a stranger's bundle, and for those of a lock file."""

import os
import textwrap
from dataclasses import dataclass, replace

from flex.base import phrases
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cli.install import consent, installing
from flex.cli.install.installing import Scope
from flex.cli.output import emit, note, respond, say
from flex.install.bundles.manifest import MANIFEST
from flex.install.bundles.plugins.marketplace import Marketplace
from flex.install.fetched import changes, installed, sources
from flex.install.fetched.changes import Choices, Proposal
from flex.install.fetched.fetcher import fetching
from flex.install.fetched.review import harmless
from flex.install.planning import lock_file
from flex.install.storage import copies

DESCRIPTION_WIDTH = 86


@dataclass(frozen=True)
class Flags:
    yes: bool
    dry_run: bool
    as_json: bool


def is_users_own(home: Home, source: str) -> bool:
    """Return whether the source is a folder with a bundle.toml, which is installed in place and without a question."""
    folder = home.expand(source)
    if os.path.basename(folder) == MANIFEST and "://" not in source:
        folder = os.path.dirname(folder)
    return os.path.lexists(os.path.join(folder, MANIFEST)) and not copies.is_copy(home, folder)


def install(
    home: Home, project: str | None, source: str, plugin: str, ref: str, choices: Choices, flags: Flags
) -> None:
    with fetching(home, project) as fetcher:
        present = None if plugin or ref else installed.named(home, source, project)
        found = present or fetcher.fetch(sources.named_by_user(home, source), ref, plugin)
        if isinstance(found, Marketplace):
            _list_plugins(found, as_json=flags.as_json)
        else:
            carry_out(changes.to_install(home, project, found, choices), flags)


def _list_plugins(marketplace: Marketplace, *, as_json: bool) -> None:
    rows = [
        {"name": harmless(one.name), "description": harmless(one.description), "unsupported": harmless(one.unsupported)}
        for one in marketplace.entries
    ]
    if as_json:
        emit({"marketplace": harmless(marketplace.name), "plugins": rows})
        return
    for row in rows:
        about = f"cannot be installed: {row['unsupported']}" if row["unsupported"] else row["description"]
        say(f"{row['name']:32} {textwrap.shorten(about, DESCRIPTION_WIDTH, placeholder='...')}".rstrip())
    note(f"This marketplace has {phrases.count(len(rows), 'plugin')}. Nothing was installed; add --plugin NAME.")


def install_locked(home: Home, project: str, choices: Choices, flags: Flags) -> None:
    with fetching(home, project) as fetcher:
        carry_out(changes.to_follow_lock(home, project, fetcher, choices), flags)


def check_locked(home: Home, project: str, choices: Choices, *, as_json: bool) -> None:
    """Raise unless each source still gives its digest, and the named hosts' files in the project are in step."""
    with fetching(home, project) as fetcher:
        # Without force, a plan would leave a file that somebody has edited as it is.
        proposal = changes.to_follow_lock(home, project, fetcher, replace(choices, force=True), afresh=True)
        differing = proposal.apply(dry_run=True).changes if choices.hosts else []
    stale = [os.path.relpath(change.path, project) for change in differing if change.path.is_relative_to(project)]
    if installed.fetched_in(home, project):
        stale += [f"your install of {name}" for name in changes.behind_lock(home, project)]
    if stale:
        raise FlexError(
            f"not as {lock_file.NAME} says: {', '.join(stale)}",
            hint=f"run `{' '.join(['flex install', *choices.hosts])} --locked`, and commit what it changes",
        )
    names = [one.copy.name for one in proposal.bundles]
    text = f"{lock_file.NAME} holds: {phrases.count(len(names), 'bundle')} with the digests that it names."
    respond({"bundles": names, "hosts": list(choices.hosts)}, text, as_json=as_json)


def carry_out(proposal: Proposal, flags: Flags) -> None:
    """Ask, apply and report."""
    home, dry_run = proposal.home, flags.dry_run
    result, reviews = consent.apply_if_agreed(proposal, yes=flags.yes, dry_run=dry_run, as_json=flags.as_json)
    names = [one.copy.name for one in proposal.bundles]
    if names:
        installing.note_if_no_host(result)
    if not dry_run:
        result.notices += [reason for name in names for reason in installing.broken_server(home, name)]
    if flags.as_json:
        scope = Scope.project if proposal.project else Scope.user
        summary = installing.summary(result, ", ".join(names), scope, dry_run=dry_run)
        emit(summary | {"bundles": names, "reviews": reviews})
        return
    if result.hosts and not dry_run:
        subject, hosts = phrases.listed(names), installing.titles(result.hosts)
        if result.changes or reviews:
            verb = "Installed" if proposal.choices else "Updated"
            ending = ":" if result.changes else "."
            say(f"{verb} {subject} in {hosts}{ending}")
        else:
            say(f"Up to date in {hosts}: {subject}.")
    elif result.skipped and not result.hosts:
        say(f"No host can take any part of {phrases.listed(names)}, so nothing was installed.")
    elif not (result.changes or result.notices or reviews):
        say("Everything is up to date.")
    installing.show_changes(home, result, dry_run=dry_run)
    installing.show_notices(home, result)
    if result.changes and result.hosts and not dry_run:
        say(f"\nStart a new session of {installing.titles(result.hosts)} to load it.")


def locked_but_absent(home: Home, project: str | None) -> list[str]:
    """Return a notice if the project's lock file names what this user does not have. Nothing is fetched."""
    try:
        names = changes.behind_lock(home, project) if project else []
    except FlexError as error:
        return [error.message]
    if not names:
        return []
    return [f"your bundles here differ from {lock_file.NAME}; `flex install --locked` shows and installs them"]
