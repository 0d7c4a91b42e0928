"""Which bundles the ledger has, and from where."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.install import status, uninstaller
from flex.install.bundles import flex_bundle, pinned
from flex.install.bundles.manifest import Bundle
from flex.install.bundles.plugins.draft import plain_name
from flex.install.fetched import sources
from flex.install.fetched.fetcher import Fetched
from flex.install.planning import lock_file
from flex.install.storage import copies, ledger
from flex.install.translate.host_edits import PARTS


@dataclass
class Installed:
    """One bundle, for the user or in one project."""

    name: str
    project: str | None
    folder: str
    fetched: Fetched | None
    """None for the user's own bundle, and for a copy that has gone."""
    hosts: list[str] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)
    """Those that the user wants in at least one host."""


def everywhere(home: Home) -> list[Installed]:
    found: dict[tuple[str, str, str], Installed] = {}
    for record in ledger.load(home).installs.values():
        if not record.host or record.bundle == flex_bundle.NAME or not status.is_in_use(record):
            continue
        project = os.path.realpath(record.root) if record.scope == "project" else ""
        key = (project, record.bundle, record.source)
        if key not in found:
            copy = copies.read(home, record.source)
            fetched = Fetched(copy, record.source) if copy else None
            found[key] = Installed(record.bundle, project or None, record.source, fetched)
        found[key].parts |= set(PARTS) - set(record.without)
        if record.host not in found[key].hosts:
            found[key].hosts.append(record.host)
    return [found[key] for key in sorted(found)]


def fetched_in(home: Home, project: str | None) -> dict[str, Fetched]:
    """Return the fetched bundles of the project, or without one of the user, by name."""
    return {one.name: one.fetched for one in everywhere(home) if one.project == project and one.fetched}


def as_name(text: str) -> str:
    """Return the bundle's name for a plugin's: `acme.tools` is `acme-tools`. A path or an address stays as it is."""
    return text if re.search(r"[/\\:]|^[.~]", text) else plain_name(text)


def named(home: Home, text: str, project: str | None) -> Fetched | None:
    """Return the installed copy that has this name or this folder. A folder of that name comes first."""
    folder = home.expand(text)
    for name, fetched in fetched_in(home, project).items():
        if fetched.folder == folder or (name == as_name(text) and not os.path.isdir(folder)):
            return fetched
    return None


def with_handle(home: Home, handle: str) -> Fetched:
    """Return the copy that a project's files name. It is there only if this user has agreed to it."""
    for one in everywhere(home):
        if one.fetched and handle in (one.fetched.copy.handle, one.name):
            return one.fetched
    raise FlexError(
        f"you have not installed the bundle {handle}", hint="run `flex install --locked` in the project that names it"
    )


def to_uninstall(home: Home, text: str, project: str | None) -> Bundle | str:
    """Return the bundle that `uninstall --bundle` means by a name, a folder or a source."""
    here = fetched_in(home, project)
    names = [as_name(text)] if as_name(text) in here else _from_source(home, text, here, project)
    if len(names) > 1:
        raise FlexError(f"several bundles came from there: {', '.join(names)}", hint="give --bundle one's name")
    if names:
        with suppress(FlexError):  # The ledger can undo a bundle whose copy is damaged.
            return pinned.load(home, here[names[0]].folder, in_project=bool(project))
        return names[0]
    is_recorded = any((one.name, one.project) == (text, project) for one in everywhere(home))
    if project and not is_recorded and not os.path.exists(home.expand(text)) and text in lock_file.read(project):
        raise FlexError(
            f"flex has no copy of '{text}' here, so it cannot tell which of the project's entries are that bundle's",
            hint="run `flex install --locked` first",
        )
    if not is_recorded and os.path.basename(text) == text and not os.path.exists(home.expand(text)):
        return text
    return uninstaller.bundle_to_uninstall(home, text)


def _from_source(home: Home, text: str, here: dict[str, Fetched], project: str | None) -> list[str]:
    try:
        source = sources.named_by_user(home, text)
        address = sources.for_lock(home, source, project) if project else source.address
    except FlexError:
        return []
    return [name for name, fetched in here.items() if fetched.copy.pin.source == address]
