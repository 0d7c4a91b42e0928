"""Installing, updating and following a lock file. Each is fetched first, then reviewed, then one transaction."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import msgspec

from flex.base.errors import FlexError, nearest
from flex.base.home import Home
from flex.install import installer
from flex.install.bundles import flex_bundle, pinned
from flex.install.fetched import installed
from flex.install.fetched.fetcher import Fetched, Fetcher
from flex.install.fetched.review import Review, review
from flex.install.host_install import add_to_plan, home_at_install, recorded_installs
from flex.install.installer import Request
from flex.install.planning import lock_file
from flex.install.planning.plan import Plan
from flex.install.result import Result
from flex.install.storage import copies, ledger


@dataclass(frozen=True)
class Choices:
    """The hosts and flags of an install."""

    hosts: Sequence[str] = ()
    without: Collection[str] = ()
    force: bool = False


@dataclass
class Proposal:
    home: Home
    project: str | None
    bundles: list[Fetched]
    choices: Choices | None = None
    """None for an update, which keeps each host's earlier choices and adds no host."""
    dropped: list[str] = field(default_factory=list)
    writes_lock: bool = True

    def reviews(self) -> list[Review]:
        """Return a review of each bundle that the user has not agreed to yet, in this form and this place."""
        present = installed.fetched_in(self.home, self.project)
        reviews = []
        for new in self.bundles:
            old = present.get(new.copy.name)
            if old is None or old.copy.pin.digest != new.copy.pin.digest:
                reviews.append(review(self.home, new, old))
        return reviews

    def apply(self, *, dry_run: bool = False) -> Result:
        if not dry_run:
            # The transaction then takes its lock before it plans, so that no other run sweeps a new copy away.
            self.home.make(ledger.FOLDER)
        result = installer.plan_and_apply(self.home, lambda plan: self._fill(plan, dry_run), dry_run=dry_run)
        for one in self.bundles if dry_run else ():
            final = one.copy.folder_in(self.home.path(copies.FOLDER))
            result.changes = [change.respelled(one.folder, final) for change in result.changes]
        return result

    def _fill(self, plan: Plan, dry_run: bool) -> Result:
        result = Result()
        for name in self.dropped:
            for record in reversed(recorded_installs(plan, name, self.project)):
                plan.release(record)
            result.notices.append(f"{name} is no longer in {lock_file.NAME}, so it is uninstalled")
        pins: dict[str, copies.Pin | None] = {}
        for one in self.bundles:
            result.notices += one.notices
            self._add(plan, self._folder_for(one, dry_run), result)
            if recorded_installs(plan, one.copy.name, self.project):
                pins[one.copy.name] = one.copy.pin
            if self.project and self.writes_lock and one.copy.pin.source.startswith("file://"):
                result.notices.append(f"{lock_file.NAME} names {one.copy.pin.source}, which teammates must have too")
        if self.project and self.writes_lock:
            lock_file.put(plan, self.project, pins)
        result.hosts = list(dict.fromkeys(result.hosts))
        return result

    def _folder_for(self, fetched: Fetched, dry_run: bool) -> str:
        final = fetched.copy.folder_in(self.home.path(copies.FOLDER))
        if fetched.folder == final or copies.is_whole(self.home, fetched.copy, final):
            return final
        if dry_run:
            return fetched.folder
        return copies.place(self.home, fetched.copy, fetched.folder)

    def _add(self, plan: Plan, folder: str, result: Result) -> None:
        bundle = pinned.load(self.home, folder, in_project=bool(self.project))
        if choices := self.choices:
            request = Request(bundle, choices.hosts, self.project, choices.without, force=choices.force)
            added = installer.plan_install(plan, request)
            result.hosts += added.hosts
            result.installed += added.installed
            result.skipped += added.skipped
            result.notices += added.notices
        # Hosts share files, so all that have the bundle move to the new copy together.
        for earlier in recorded_installs(plan, bundle.name, self.project):
            if earlier.source != folder or not self.choices:
                record = msgspec.structs.replace(earlier, source=folder)
                host_edits = add_to_plan(plan, home_at_install(plan.home, record), bundle, record)
                result.hosts.append(record.host)
                result.installed += host_edits.installed
                result.skipped += host_edits.skipped
                result.notices += host_edits.notices


def to_install(home: Home, project: str | None, new: Fetched, choices: Choices) -> Proposal:
    """Refuse, unless forced, to let a stranger's bundle take the place of another that has its name."""
    name, pin = new.copy.name, new.copy.pin
    if name == flex_bundle.NAME:
        raise FlexError(f"the bundle name '{name}' is flex's own", hint="`flex install` installs flex itself")
    taken = {}
    if project and (locked := lock_file.read(project).get(name)):
        taken[locked.source] = locked.plugin
    for one in installed.everywhere(home):
        if (one.name, one.project) != (name, project):
            continue
        if one.fetched:
            taken[one.fetched.copy.pin.source] = one.fetched.copy.pin.plugin
        elif not copies.is_copy(home, one.folder):
            taken[one.folder or "a program"] = ""
    for source, plugin in taken.items():
        if (source, plugin) != (pin.source, pin.plugin) and not choices.force:
            raise FlexError(
                f"a bundle named '{name}' is already installed from {source}; nothing was changed",
                hint="uninstall that one first, or add --force to replace it",
            )
    # One more host for an installed copy must not undo a newer pin that a teammate has committed.
    is_installed = new in installed.fetched_in(home, project).values()
    return Proposal(home, project, [new], choices, writes_lock=not is_installed)


def to_update(home: Home, project: str | None, fetcher: Fetcher, name: str | None) -> Proposal:
    present = installed.fetched_in(home, project)
    name = name and installed.as_name(name)
    if name and name not in present:
        raise FlexError(f"no fetched bundle named '{name}' is installed there", hint=_where_else(home, name, present))
    bundles = []
    for old in [present[name]] if name else present.values():
        new = fetcher.newest(old.copy.pin)
        if new.copy.name != old.copy.name:
            raise FlexError(
                f"the bundle '{old.copy.name}' is now called '{new.copy.name}'; nothing was changed",
                hint="uninstall it, and install it again",
            )
        is_same = new.copy.pin.digest == old.copy.pin.digest
        if not is_same or copies.changed_files(old.copy, old.folder):
            bundles.append(new)
    return Proposal(home, project, bundles)


def to_follow_lock(home: Home, project: str, fetcher: Fetcher, choices: Choices, *, afresh: bool = False) -> Proposal:
    """`afresh` fetches even the bundles of which there is a copy."""
    pins, present = lock_file.read(project), installed.fetched_in(home, project)
    if not (pins or present or os.path.exists(lock_file.path(project))):
        raise FlexError(
            f"there is no {lock_file.NAME} in {project}",
            hint="`flex install --bundle SOURCE --scope project` writes it",
        )
    bundles = []
    for name, pin in pins.items():
        old = present.get(name)
        if old and old.copy.pin == pin and not afresh and not copies.changed_files(old.copy, old.folder):
            bundles.append(old)
        else:
            bundles.append(fetcher.exactly(name, pin))
    dropped = [name for name in present if name not in pins]
    return Proposal(home, project, bundles, choices, dropped, writes_lock=False)


def behind_lock(home: Home, project: str) -> list[str]:
    """Return the bundles that this user has in the project in another form than the lock file's, or not at all."""
    locked = {name: pin.digest for name, pin in lock_file.read(project).items()}
    present = {name: one.copy.pin.digest for name, one in installed.fetched_in(home, project).items()}
    return sorted({name for name, _ in locked.items() ^ present.items()})


def _where_else(home: Home, name: str, present: Collection[str]) -> str:
    for one in installed.everywhere(home):
        if one.name == name and not one.fetched:
            return "install it again with `flex install --bundle`"
        if one.name == name:
            if one.project:
                return f"run this in {one.project}, with --scope project"
            return "leave out --scope project"
    if present:
        return nearest(name, present, "bundles")
    return "`flex bundles` lists what is installed"
