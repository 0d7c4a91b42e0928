"""Applies a plan wholly or not at all.

1. Back up each file, and write the journal.
2. Stage every new version beside its file, so that a full disk shows before anything has changed.
3. Swap each one in, if the file is still as the plan saw it. Otherwise undo, and plan again.
4. Swap in the ledger. This commits.
5. Tidy up, and remove the journal.

After a failure, or a kill, the journal is settled: by step 5 if the ledger was written, else by undoing.
"""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from flex.base import atomic, moves
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.system import files
from flex.base.system.files import sync_folder
from flex.install.apply.host_locks import HostLocks
from flex.install.formats.document import digest
from flex.install.formats.syntax import Unfit
from flex.install.planning.file_drafts import open_draft
from flex.install.planning.plan import Plan
from flex.install.planning.steps import Step
from flex.install.storage import copies, disk, ledger
from flex.install.storage.backups import Backups
from flex.install.storage.ledger import Record

LOCK = "install"
LOCK_WAIT_SECONDS = 300
ATTEMPTS = 30


class _Entry(Struct):
    path: str
    before: str | None
    """A backup."""
    after: str | None
    mode: int | None
    added: Record
    """The file's record, with only the claims that this transaction brings."""


class _Journal(Struct):
    version: int
    serial: int
    entries: list[_Entry]
    new_folders: list[str]
    old_folders: list[str]


class _Overtaken(Exception):
    """A file changed between the plan and its swap."""


def transact(home: Home, build: Callable[[Plan], None], *, dry_run: bool = False) -> Plan:
    """Let `build` fill a plan, and apply that. `build` is called again if a host writes meanwhile."""
    if dry_run:
        plan = _planned(home, build)
        if is_unfinished(home):
            plan.notices.append("an earlier run was cut short; a real run first undoes it, so its changes may differ")
        return plan
    if not os.path.isdir(home.path(ledger.FOLDER)):
        # A run that is refused, or has nothing to do, should not make a data folder just to lock it.
        try:
            plan = _planned(home, build)
            if not plan.changes_anything():
                return plan
        except FlexError:
            # Another run may have begun meanwhile, and its half-made files are no reason to refuse.
            if not os.path.isdir(home.path(ledger.FOLDER)):
                raise
    locks = HostLocks()
    with Lock(home, LOCK, wait=LOCK_WAIT_SECONDS):
        try:
            recovered = _recover(home, locks)
            for attempt in range(ATTEMPTS):
                plan = _planned(home, build)
                plan.notices += ["an earlier run was cut short; flex cleared up after it first"] * recovered
                try:
                    if plan.changes_anything():
                        _apply(plan, locks)
                except _Overtaken as overtaken:
                    busy = overtaken
                    time.sleep(random.uniform(0, 0.005 * attempt))
                else:
                    return plan
        finally:
            locks.release()
            _sweep_copies(home)
    raise FlexError(
        f"{busy} keeps changing; nothing was changed", hint="close the program that writes it, and try again"
    )


def is_unfinished(home: Home) -> bool:
    """Whether a run was cut short, as opposed to going on now."""
    if not os.path.exists(_journal_path(home)):
        return False
    lock = Lock(home, LOCK, wait=0)
    try:
        return lock.acquire() and os.path.exists(_journal_path(home))
    finally:
        lock.release()


def recover(home: Home) -> bool:
    """Settle a run that was cut short. False if there is none."""
    if not is_unfinished(home):
        return False
    transact(home, lambda plan: None)
    return True


def _sweep_copies(home: Home) -> None:
    """While a journal is unsettled, a host's files may still name a copy that the ledger does not."""
    if not os.path.exists(_journal_path(home)):
        with suppress(FlexError):
            copies.sweep(home)


def _planned(home: Home, build: Callable[[Plan], None]) -> Plan:
    plan = Plan(home)
    build(plan)
    plan.finish()
    return plan


def _record_first_place(home: Home) -> None:
    """Record where the data folder is. The registry does so too, but an install may make no cell."""
    if not moves.places(home) and not os.path.isdir(home.path("cells")):
        atomic.write_whole(home.path(moves.FILE), [moves.encode([moves.Place.of(home)])], durable=False)


def _journal_path(home: Home) -> str:
    return home.path(ledger.FOLDER, "journal.json")


def _recover(home: Home, locks: HostLocks) -> bool:
    journal = ledger.read(_journal_path(home), _Journal)
    if journal is None:
        return False
    # A run that was cut short in a home that has since been copied must not be undone in the original.
    for move in moves.history(home):
        for entry in journal.entries:
            entry.path, entry.added.named = move.follow(entry.path), move.follow(entry.added.named)
        journal.new_folders = [move.follow(folder) for folder in journal.new_folders]
        journal.old_folders = [move.follow(folder) for folder in journal.old_folders]
    _settle(home, journal, locks)
    return True


def _apply(plan: Plan, locks: HostLocks) -> None:
    home = plan.home
    plan.ledger.serial += 1
    entries = [_entry(step, plan.backups) for step in plan.steps]
    journal = _Journal(ledger.VERSION, plan.ledger.serial, entries, plan.new_folders, plan.old_folders)
    swapped: set[str] = set()
    try:
        home.make(ledger.FOLDER)
        _record_first_place(home)
        plan.backups.save()
        disk.write(_journal_path(home), ledger.dump(journal))
        _hold(journal, locks)
        for folder in plan.new_folders:
            os.makedirs(folder, exist_ok=True)
        for step in plan.steps:
            if step.after is not None:
                disk.stage(step.path, step.after, step.mode, exact=step.before is not None)
        disk.stage(ledger.path(home), ledger.encode(plan.ledger, home), 0o600)
        # Files that the hosts write too go first: they are the ones that can be overtaken.
        for step in sorted(plan.steps, key=lambda step: not step.record.locked):
            _hold(journal, locks)
            _swap(step, swapped)
        for folder in {os.path.dirname(path) for path in (*swapped, *plan.new_folders)}:
            sync_folder(folder)
        files.replace(disk.staged_name(ledger.path(home)), ledger.path(home))
    except BaseException as error:
        # Whatever it was, Ctrl-C included, the files go back before it is passed on.
        _settle(home, journal, locks, only=swapped, retrying=isinstance(error, _Overtaken))
        if isinstance(error, OSError):
            raise FlexError(
                f"cannot write {error.filename2 or error.filename or home.data}: {error.strerror}; nothing was changed",
                hint="check the free space and the permissions there, then run the command again",
            ) from error
        raise
    # The change is made. If tidying up fails, the journal stays and the next command does it.
    with suppress(FlexError):
        _settle(home, journal, locks)


def _entry(step: Step, backups: Backups) -> _Entry:
    before = None if step.before is None else backups.add(step.before)
    added = msgspec.structs.replace(step.record, claims=step.added, versions={})
    return _Entry(step.path, before, _fingerprint(step.after), disk.mode_of(step.path), added)


def _fingerprint(content: bytes | None) -> str | None:
    # A file that is written in place ends in blank lines for a moment.
    return None if content is None else digest(content.rstrip(b"\n"))


def _hold(journal: _Journal, locks: HostLocks) -> None:
    for entry in journal.entries:
        if entry.added.locked:
            locks.hold(entry.added.named)


def _swap(step: Step, swapped: set[str]) -> None:
    with disk.folder_locked(os.path.dirname(step.path)):
        try:
            if disk.read(step.path) != step.before:
                raise _Overtaken(step.record.named)
        except Unfit as error:
            raise _Overtaken(step.record.named) from error
        swapped.add(step.path)
        if step.after is None:
            os.unlink(step.path)
        else:
            disk.swap(step.path)


def _settle(
    home: Home, journal: _Journal, locks: HostLocks, *, only: set[str] | None = None, retrying: bool = False
) -> None:
    """Safe to repeat. `only` names the files that were swapped, where that is known."""
    current, backups = ledger.load(home), Backups(home)
    committed = current.serial >= journal.serial
    try:
        for path in (*(entry.path for entry in journal.entries), ledger.path(home), _journal_path(home)):
            disk.remove(disk.staged_name(path))
        if only is None or only:
            _hold(journal, locks)
        if committed:
            sync_folder(home.path(ledger.FOLDER))
        else:
            for entry in reversed(journal.entries):
                if only is None or entry.path in only:
                    _undo(entry, backups)
        folders = journal.old_folders if committed else journal.new_folders
        # A lock may lie in a folder that is about to go. Otherwise it is kept for the next attempt.
        if not retrying or any(
            os.path.dirname(entry.added.named) in folders for entry in journal.entries if entry.added.locked
        ):
            locks.release()
        for folder in sorted(folders, key=len, reverse=True):
            with suppress(OSError):  # It holds something of the user's.
                os.rmdir(folder)
        disk.remove(_journal_path(home))
        backups.clear_all_but(current.backups())
    except OSError as error:
        raise FlexError(
            f"cannot write {error.filename or home.data}: {error.strerror}; the run is unfinished",
            hint="check the free space and the permissions there; the next flex install or uninstall clears up",
        ) from error


def _undo(entry: _Entry, backups: Backups) -> None:
    try:
        now = disk.read(entry.path)
        before = None if entry.before is None else backups.get(entry.before)
        if now == before:
            return
        is_as_we_left_it = _fingerprint(now) in (entry.after, _fingerprint(before))
        if now is None and entry.after is not None:
            return
        if not is_as_we_left_it or (before is None and entry.before is not None):
            before = _without_additions(entry, backups)
    except Unfit as error:
        raise FlexError(
            f"{entry.added.named} {error}, so a run that was cut short cannot be undone",
            hint="correct that file, then run the command again",
        ) from error
    if before is None:
        disk.remove(entry.path)
        sync_folder(os.path.dirname(entry.path))
    elif before != now:
        os.makedirs(os.path.dirname(entry.path), exist_ok=True)
        mode = entry.mode if is_as_we_left_it else None
        disk.write(entry.path, before, mode or disk.mode_of(entry.path) or 0o600)


def _without_additions(entry: _Entry, backups: Backups) -> bytes | None:
    """Someone has written since, so the old bytes would lose their work. Only our new entries go."""
    record = msgspec.structs.replace(entry.added, claims=list(entry.added.claims), made=list(entry.added.made))
    if not record.claims:
        return disk.read(entry.path)
    draft = open_draft(entry.path, record, backups)
    for claim in reversed(entry.added.claims):
        draft.release(claim)
    return draft.finish()
