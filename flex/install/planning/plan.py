"""From what should exist, what does exist and what we last wrote, to the files that must change. Nothing is written."""

import functools
import os
from collections.abc import Callable, Sequence
from itertools import count

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system.paths import is_within
from flex.install.formats.document import Document
from flex.install.formats.syntax import Unfit
from flex.install.planning import folders
from flex.install.planning.edits import MARKDOWN, WHOLE, Block, Edit, File, Item, Key, Setting, permission_of
from flex.install.planning.file_drafts import ConfigDraft, Draft, WholeDraft, claim_for, describe, open_draft
from flex.install.planning.refusals import explaining, may_touch
from flex.install.planning.steps import Step, check_writable, step_for
from flex.install.storage import disk, ledger
from flex.install.storage.backups import Backups
from flex.install.storage.ledger import Claim, Install, Record

_Thing = tuple[str, object]
"""A file's real path, and the identity of a claim in it."""


class Plan:
    """The next ledger, and the `steps` that bring the files in line with it.

    Callers `require` and `release` installs, and the transaction then calls `finish`. An "owner" is the key of an
    install in the ledger. Several may own one claim, which goes with the last of them.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.ledger = ledger.load(home)
        self.earlier = ledger.copy_of(self.ledger)
        """The ledger as it was before the plan."""
        self.backups = Backups(home)
        self.notices: list[str] = []
        self.steps: list[Step] = []
        self.new_folders: list[str] = []
        self.old_folders: list[str] = []
        """Folders of ours that go if they are empty."""
        self.released: list[Install] = []
        self.spared: set[_Thing] = set()
        """By path and identity: what stays when its last owner goes, for an install that the ledger does not have."""
        self._resolved: Callable[[str], str] = functools.cache(os.path.realpath)
        """Each file is asked for many times, and following its links anew would be a fifth of the work."""
        self._drafts: dict[str, Draft] = {}
        self._refusals: dict[str, Unfit] = {}
        """Why a file cannot be a draft. Each edit that looks at it would otherwise parse it again."""
        self._first_owners: dict[_Thing, str] = {}
        self._in_project: set[str] = set()
        self._taken_back: set[str] = set()
        self._mismatches: dict[tuple[str, str], dict[_Thing, str]] = {}
        """By host and project: what stands in the place of an edit, but is not ours to remove."""

    def require(self, install: Install, edits: Sequence[Edit], *, force: bool = False) -> None:
        """Make `edits` all that this install has."""
        owner = self.owner_of(install)
        self.ledger.installs[owner] = install
        staying: set[_Thing] = {(self._resolved(edit.path), claim_for(edit).identity) for edit in edits}
        self._release(owner, but=staying)
        if install.scope == "project":
            self.adopt(install, edits)
        if not force:
            edits = self._outside_foreign_skills(install, edits)
        for edit in edits:
            if not may_touch(install, self._resolved(edit.path)):
                raise FlexError(
                    f"{edit.path} is linked to a place outside the project's files; nothing was changed",
                    hint="remove that link, or install at user scope",
                )
            with explaining(edit.path, install, edit):
                draft = self._draft_for(edit, install)
                self._claim(draft, edit, owner, force)
                if isinstance(edit, Item) and (claim := draft.held(claim_for(edit))):
                    self._absorb(draft, claim, self._other_spellings(draft, claim))

    def inherit(self, install: Install, draft: Draft, found: Claim) -> None:
        """Make something that a flex elsewhere wrote this install's own."""
        if (draft.path, found.identity) in self.spared:
            return
        owner, record = self.owner_of(install), draft.record
        self.ledger.installs.setdefault(owner, install)
        written = [claim for claim in record.claims if not claim.borrowed]
        if not any((claim.at, claim.role) == (found.at, found.role) for claim in written):
            was_created = record.created
            if found.kind != "block":
                draft.inherit(found)
            # Deleting a linked file would leave the link dangling.
            record.created = was_created if written else not os.path.islink(record.named)
            folders.claim_above(self.ledger, record.named, install, self.home.user)
        if held := draft.held(found):
            held.digest, held.parts, held.marks, held.borrowed = found.digest, found.parts, found.marks, False
        else:
            record.claims.append(held := found)
        held.owners = list(dict.fromkeys([*held.owners, owner]))
        self._absorb(
            draft, held, [twin for twin in self._other_spellings(draft, held) if draft.state(twin) == "missing"]
        )
        for notes in self._mismatches.values():
            notes.pop((draft.path, found.identity), None)

    def adopt(self, install: Install, edits: Sequence[Edit]) -> None:
        """In a project, which a clone has no ledger for, claim what equals our edits."""
        owner, has_server = self.owner_of(install), False
        for edit, draft in self.present(install, edits):
            wanted = claim_for(edit)
            if held := draft.held(wanted):
                if draft.state(wanted) == "intact":
                    held.digest, held.parts, held.marks = wanted.digest, wanted.parts, wanted.marks
            elif permission_of(edit):
                continue
            elif _is_rule(edit) and not (has_server or wanted.marks):
                continue  # A rule without the server beside it is one that the user wrote.
            else:
                has_server |= isinstance(edit, Key)
                draft.record.claims.append(held := wanted)
                draft.inherit(held)
                folders.claim_in_project(self.ledger, draft.path, install.root)
            held.owners = list(dict.fromkeys([*held.owners, owner]))
            self.ledger.installs.setdefault(owner, install)

    def leave_permission(self, install: Install, edit: Edit, draft: Draft) -> None:
        """Have an uninstall name a permission rule that stays, since nothing shows that flex wrote it."""
        claim = claim_for(edit)
        if (held := draft.held(claim)) is None or held.borrowed:
            note = f"{edit.path}: left the rule `{permission_of(edit)}`; unless it is your own, take it out"
            self._mismatches.setdefault((install.host, install.root), {})[draft.path, claim.identity] = note

    def present(self, install: Install, edits: Sequence[Edit]) -> list[tuple[Edit, Draft]]:
        """Return the edits that are there already. A block counts by its markers, whatever it holds."""
        found = []
        for edit in edits:
            if not os.path.isfile(edit.path):
                continue
            path = self._resolved(edit.path)
            if not may_touch(install, path):
                continue
            with explaining(edit.path, install, edit):
                try:
                    draft = self._draft_for(edit, install)
                    state = draft.state(claim_for(edit))
                except Unfit:
                    # A broken file that never held this bundle must not stand in the way of its removal.
                    if install.bundle.encode() in (disk.read(path) or b""):
                        raise
                    continue
            if state == "intact" or (state == "edited" and isinstance(edit, Block)):
                found.append((edit, draft))
            elif state != "missing" and not draft.held(claim := claim_for(edit)):
                note = (
                    f"{edit.path}: left {describe(claim)}, which is not as this version of {install.bundle} writes it"
                )
                self._mismatches.setdefault((install.host, install.root), {})[path, claim.identity] = note
        return found

    def release(self, install: Install) -> None:
        """Take out all that this install alone has, and its record."""
        owner = self.owner_of(install)
        if owner in self.ledger.installs:
            self._release(owner, but=set())
            self.released.append(self.ledger.installs.pop(owner))
            self.notices += self._mismatches.get((install.host, install.root), {}).values()

    def is_recorded(self, install: Install) -> bool:
        """Return whether the ledger had this install before the plan."""
        return any(map(install.same_place, self.earlier.installs.values()))

    def peek(self, install: Install, edit: Edit) -> Draft | None:
        """Return the edit's file, if it exists and can be read. Whoever needs it gets the refusal later."""
        if not os.path.isfile(edit.path) or not may_touch(install, self._resolved(edit.path)):
            return None
        try:
            return self._draft_for(edit, install)
        except Unfit:
            return None

    def opened(self, named: str) -> Document | None:
        """Return a config as this plan has it so far, if it has read it."""
        draft = self._drafts.get(self._resolved(named))
        return draft.text if isinstance(draft, ConfigDraft) else None

    def open(self, named: str, syntax: str) -> Document:
        """Return a config, for a change that leaves nothing of ours in it."""
        path = self._resolved(named)
        draft = self._draft(path, self.ledger.files.setdefault(path, Record(named, syntax)))
        assert isinstance(draft, ConfigDraft)
        return draft.text

    def write(self, named: str, content: bytes | None) -> None:
        """Replace or delete a file that no install owns."""
        path = self._resolved(named)
        draft = self._draft(path, self.ledger.files.setdefault(path, Record(named, WHOLE)))
        assert isinstance(draft, WholeDraft)
        draft.overwrite(content)

    def finish(self) -> None:
        """Work out the steps, and check that each can be taken."""
        for path, draft in self._drafts.items():
            after = draft.finish()
            self.notices += draft.notices
            if after == draft.before:
                continue
            step = step_for(draft, after, self.earlier.files.get(path), in_project=path in self._in_project)
            check_writable(step)
            self.steps.append(step)
            if after is None and os.path.islink(draft.record.named):
                self.notices.append(
                    f"{draft.record.named} is your link to a file of flex's that goes; you may delete it"
                )
            self.new_folders += [folder for folder in disk.missing_folders(path) if folder not in self.new_folders]
        self.ledger.files = {path: record for path, record in self.ledger.files.items() if record.claims}
        self.old_folders = folders.drop_unused(self.ledger, self.new_folders)
        self.notices = list(dict.fromkeys(self.notices))

    def changes_anything(self) -> bool:
        return bool(self.steps or self.old_folders) or self.ledger != self.earlier

    def _outside_foreign_skills(self, install: Install, edits: Sequence[Edit]) -> list[Edit]:
        """Leave out the edits that would add our scripts and references to a user's skill of the same name."""
        foreign = [
            os.path.dirname(edit.path)
            for edit in edits
            if isinstance(edit, File) and os.path.basename(edit.path) == "SKILL.md" and self._is_foreign(install, edit)
        ]
        return [
            edit
            for edit in edits
            if os.path.lexists(edit.path) or not any(is_within(edit.path, folder) for folder in foreign)
        ]

    def _is_foreign(self, install: Install, edit: File) -> bool:
        path = self._resolved(edit.path)
        record = self.ledger.files.get(path)
        if (record and record.claims) or not os.path.isfile(path):
            return False
        with explaining(edit.path, install, edit):
            return WholeDraft(path, Record(edit.path, WHOLE), self.backups).state(claim_for(edit)) != "intact"

    def _claim(self, draft: Draft, edit: Edit, owner: str, force: bool) -> None:
        """Make the edit in the draft if it is needed, and enter `owner`'s claim on it."""
        wanted = claim_for(edit)
        held = draft.held(wanted)
        bundle = self.ledger.installs[owner].bundle
        if held and held.digest != wanted.digest and (others := self._bundles(held) - {bundle}):
            raise FlexError(
                f"{edit.path}: {describe(held)} belongs to the bundle '{min(others)}'; nothing was changed",
                hint="uninstall that bundle first, or give this one's server or skill another name",
            )
        first = self._first_owners.setdefault((draft.path, wanted.identity), owner)
        if held and first != owner:
            # Several hosts read this file. Letting each rewrite it would change it on every run.
            now: Claim | None = held
            if held.digest != wanted.digest and wanted.kind == "key":
                hosts = " and ".join(self.ledger.installs[one].host for one in (first, owner))
                self.notices.append(f"{hosts} share {draft.path}, so they share one entry")
        elif draft.state(wanted) == "intact":
            now = wanted
            now.borrowed = held.borrowed if held else True
            # Our very entry, but not in the ledger: that was lost. --force takes back all that came with the entry.
            came_with_entry = owner in self._taken_back and not permission_of(edit)
            if now.borrowed and force and (wanted.kind == "key" or came_with_entry):
                self._taken_back.add(owner)
                now.borrowed = False
                draft.inherit(now)
        else:
            now = draft.put(edit, wanted, held, force=force)
        if now is None:
            return
        now.owners = list(dict.fromkeys([*(held.owners if held else ()), owner]))
        if held is None:
            draft.record.claims.append(now)
        else:
            now.replaced = now.replaced or held.replaced
            draft.record.claims[draft.record.claims.index(held)] = now

    def _other_spellings(self, draft: Draft, claim: Claim) -> list[Claim]:
        """Return the other spellings of a hook entry that bundles share."""

        def is_shared(one: Claim) -> bool:
            installs = [self.ledger.installs[owner] for owner in one.owners]
            is_hook = one.kind == "item" and bool(one.marks)
            return is_hook and all(each.scope == "user" and not each.apart for each in installs)

        if not is_shared(claim):
            return []
        in_its_place = [one for one in draft.record.claims if (one.at, one.role) == (claim.at, claim.role)]
        return [one for one in in_its_place if one is not claim and is_shared(one)]

    def _absorb(self, draft: Draft, claim: Claim, twins: list[Claim]) -> None:
        """Give `claim` the owners of its other spellings, which go."""
        for twin in twins:
            claim.owners = list(dict.fromkeys(claim.owners + twin.owners))
            if twin.marks == claim.marks:
                draft.record.claims.remove(twin)
            else:
                draft.release(twin)

    def _release(self, owner: str, but: set[_Thing]) -> None:
        """Take `owner` off each of its claims except those in `but`, and take out what has no owner left."""
        install = self.ledger.installs[owner]
        self.ledger.folders = [
            folder
            for folder in self.ledger.folders
            if not is_within(folder, install.root) or may_touch(install, self._resolved(folder))
        ]
        for path, record in list(self.ledger.files.items()):
            for claim in reversed(list(record.claims)):
                if owner not in claim.owners or (path, claim.identity) in but:
                    continue
                claim.owners.remove(owner)
                if claim.owners:
                    continue
                if (path, claim.identity) in self.spared:
                    record.claims.remove(claim)
                    continue
                if not may_touch(install, path):
                    record.claims.remove(claim)
                    self.notices.append(f"left {record.named}, which now leads outside the project")
                    continue
                with explaining(record.named, install, None):
                    self._draft(path, record).release(claim)

    def owner_of(self, install: Install) -> str:
        """Return the install's key in the ledger, or a free one if it is new."""
        installs = self.ledger.installs
        known = (owner for owner, other in installs.items() if install.same_place(other))
        fresh = (f"{install.bundle}/{install.host}/{number}" for number in count(1))
        return next(known, None) or next(owner for owner in fresh if owner not in installs)

    def _bundles(self, claim: Claim) -> set[str]:
        return {self.ledger.installs[owner].bundle for owner in claim.owners}

    def _draft_for(self, edit: Edit, install: Install) -> Draft:
        path = self._resolved(edit.path)
        record = self.ledger.files.setdefault(path, Record(edit.path, edit.syntax))
        if record.named != edit.path and self._resolved(record.named) != path:
            record.named = edit.path
        record.locked |= isinstance(edit, Key) and edit.locked
        if install.scope == "project":
            self._in_project.add(path)
        draft = self._draft(path, record)
        if edit.syntax != record.syntax:
            if {edit.syntax, record.syntax} & {MARKDOWN, WHOLE}:
                raise Unfit(f"is the same file as {record.named}")
            Document(edit.syntax, draft.before)
        return draft

    def _draft(self, path: str, record: Record) -> Draft:
        if path in self._refusals:
            raise self._refusals[path]
        if path not in self._drafts:
            try:
                self._drafts[path] = open_draft(path, record, self.backups)
            except Unfit as refusal:
                self._refusals[path] = refusal
                raise
        return self._drafts[path]


def _is_rule(edit: Edit) -> bool:
    """Return whether the edit is a rule for the host. A setting at the top of a file is its version."""
    return isinstance(edit, Item) or (isinstance(edit, Setting) and len(edit.at) > 1)
