"""What a flex without this ledger left in a host's files: on another machine that shares them, or before it was lost.

A thing is `signed` if only flex would write it. What a user might have written too, such as a rule that approves the
tool, counts as flex's only beside something that is signed. A bundle's permission rule never does: it may be all
that guards a secret.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace

from flex.base.home import Home
from flex.hosts import HOSTS
from flex.hosts.dialect import REPLY_CALL
from flex.install.bundles import flex_bundle
from flex.install.dotfiles import hook_calls, portable_paths, released_digests
from flex.install.dotfiles.keep_spelling import data_folder
from flex.install.formats.document import digest
from flex.install.formats.syntax import Unfit
from flex.install.planning import hook_entries, server_entries
from flex.install.planning.edits import Block, Edit, File, Item, Key, Setting, permission_of
from flex.install.planning.file_drafts import (
    ConfigDraft,
    Draft,
    MarkdownDraft,
    block_digest,
    claim_for,
    content_digest,
    describe,
)
from flex.install.planning.plan import Plan
from flex.install.storage import disk, ledger
from flex.install.storage.ledger import Claim, Install

# The manual has users set FLEX_HOST in their own entry for these hosts, which give no name. There the entry is
# signed only if the config lists flex's plugin too, and not by this ledger's doing.
_NAMED_BY_HAND = ("hermes",)


@dataclass
class ExistingEntry:
    """One thing in a host's file that flex may have written."""

    edit: Edit
    draft: Draft
    claim: Claim
    """It describes the thing as it stands in the file."""
    is_signed: bool

    @property
    def is_hook(self) -> bool:
        return self.claim.kind == "item" and bool(self.claim.marks)

    @property
    def is_unrecorded(self) -> bool:
        held = self.draft.held(self.claim)
        return held is None or held.borrowed


class ExistingEntries:
    def __init__(self, plan: Plan, home: Home, install: Install, possible: list[Edit]) -> None:
        """`possible` is all that the bundle can put into this host, whatever the user chose."""
        self._plan, self._home = plan, home
        self._host = HOSTS[install.host]
        self.install, self.possible = install, possible
        self.found: list[ExistingEntry] = []
        self.has_other_ledger = False
        """A flex with another data folder on this machine keeps the record of them."""
        self.has_memory_tool = False
        for edit in possible:
            if draft := plan.peek(install, edit):
                with suppress(Unfit):
                    self._look(edit, draft)
        lists_plugin = any(isinstance(item.edit, Item) and item.is_unrecorded for item in self.found)
        if install.host in _NAMED_BY_HAND and not lists_plugin:
            for item in self.found:
                item.is_signed &= not isinstance(item.edit, Key)

    def unrecorded(self) -> list[ExistingEntry]:
        """Return the signed things that the ledger does not have."""
        return [item for item in self.found if item.is_signed and item.is_unrecorded]

    def has_memory_slot(self) -> bool:
        return any(isinstance(item.edit, Setting) and item.edit.replaces for item in self.found)

    def adopt(self, wanted: list[Edit] | None = None) -> None:
        """Enter what was found in the ledger. An install takes only the `wanted`: another machine may need the rest."""
        if self.has_other_ledger:
            return
        places = {_place(edit) for edit in wanted or ()}
        owner, flex_was_here = self._plan.owner_of(self.install), self._flex_was_here()
        for item in self.found:
            if permission_of(item.edit):
                self._plan.leave_permission(self.install, item.edit, item.draft)
                continue
            place = item.claim.at, item.claim.role
            in_its_place = [claim for claim in item.draft.record.claims if (claim.at, claim.role) == place]
            is_ours = any(owner in claim.owners for claim in in_its_place)
            is_wanted = _place(item.edit) in places
            if is_ours:
                is_taken = item.is_signed or item.is_hook or flex_was_here
            elif wanted is not None:
                is_taken = is_wanted and (item.is_signed or item.is_hook or flex_was_here)
            else:
                is_taken = flex_was_here or (item.is_signed and item.is_unrecorded)
            if is_taken and _is_writable(item.draft.path):
                self._plan.inherit(self.install, item.draft, item.claim)
            elif is_taken and wanted is None and not is_ours:
                self._plan.notices.append(f"{item.edit.path} is read-only, so {describe(item.claim)} stays")

    def _flex_was_here(self) -> bool:
        """Return whether flex came before this ledger knew. If not, the ledger is right about what is the user's."""
        if self._plan.is_recorded(self.install):
            return any(item.draft.held(item.claim) for item in self.unrecorded())
        return bool(self.unrecorded())

    def _look(self, edit: Edit, draft: Draft) -> None:
        if isinstance(edit, File):
            self._file(edit, draft)
        elif isinstance(edit, Block) and isinstance(draft, MarkdownDraft):
            self._block(edit, draft)
        elif isinstance(edit, Key) and isinstance(draft, ConfigDraft):
            self._server(edit, draft)
        elif isinstance(edit, Item) and isinstance(draft, ConfigDraft) and isinstance(edit.value, dict):
            self._hook(edit, draft)
        elif isinstance(edit, Setting) and len(edit.at) == 1 and os.path.islink(edit.path):
            return  # A linked file cannot go, and the user's own hooks need the `version` in it.
        elif draft.state(claim := claim_for(edit)) == "intact":
            self.found.append(ExistingEntry(edit, draft, claim, is_signed=False))

    def _file(self, edit: File, draft: Draft) -> None:
        content, is_own = draft.before or b"", self.install.bundle == flex_bundle.NAME
        mark = released_digests.fingerprint(content)
        if mark == released_digests.fingerprint(edit.content) or (is_own and mark in released_digests.FILES):
            # Anyone may copy another bundle's skill by hand, but a plugin's code is flex's.
            is_signed = is_own or bool(released_digests.settings_in(content))
            self.found.append(ExistingEntry(edit, draft, Claim("file", (), content_digest(content)), is_signed))

    def _block(self, edit: Block, draft: MarkdownDraft) -> None:
        lines = draft.text.get(edit.name)
        if lines is None:
            return
        claim = claim_for(edit)
        if (
            self.install.bundle == flex_bundle.NAME
            and released_digests.short(block_digest(lines)) in released_digests.BLOCKS
        ):
            claim = claim_for(replace(edit, text="\n".join(lines)))
        elif draft.state(claim) == "edited":
            if draft.held(claim) or (self.install.bundle, self.install.scope) != (flex_bundle.NAME, "user"):
                return
            written = [digest(line.split()) for line in lines]
            claim.parts |= {line: "" for line in written if released_digests.short(line) in released_digests.LINES}
        self.found.append(ExistingEntry(edit, draft, claim, is_signed=True))

    def _hook(self, edit: Item, draft: ConfigDraft) -> None:
        ours = next(hook_calls.calls([edit.value], self._home), None)
        if ours is None:
            return
        draft.text.check(edit.at, is_list=True)
        apart = ("--bundle", self.install.bundle)
        # 0.1.0 called `stop` where the host sends the reply.
        events = (REPLY_CALL, "stop") if ours.event == REPLY_CALL else (ours.event,)
        for call in hook_calls.calls(draft.text.get(edit.at), self._home):
            if call.host != ours.host or call.event not in events or call.options not in (ours.options, apart):
                continue
            if call.is_alone and call.is_flex(ours.program):
                spelt = hook_calls.with_lines(edit.value, call.lines)
                claim = claim_for(replace(edit, value=spelt))
                as_it_is = claim_for(
                    replace(edit, value=hook_entries.same_call(draft.text.get(edit.at), spelt) or spelt)
                )
                if draft.held(as_it_is):
                    # A second claim would move the entry to the end of its list, and Codex files reviews by position.
                    claim = as_it_is
                if draft.held(claim) is None:
                    self._note_data_folder(call.data)
                # The entry that bundles share says nothing of any one of them but flex.
                is_signed = self.install.bundle == flex_bundle.NAME or bool(call.options)
                self.found.append(ExistingEntry(edit, draft, claim, is_signed))

    def _server(self, edit: Key, draft: ConfigDraft) -> None:
        claim, entry = claim_for(edit), draft.text.get(edit.at)
        is_same = draft.state(claim) == "intact"
        theirs, ours = server_entries.launch_of(entry), server_entries.launch_of(edit.value)
        if theirs is None or ours is None or "mcp" in self.install.without:
            return
        is_flex = (
            self.install.bundle == flex_bundle.NAME
            and (flex_bundle.is_command(theirs.target) or theirs.target == ours.target)
            and theirs.args in (ours.args, ["serve"])
            and theirs.env.get("FLEX_HOST") == self._host.name
        )
        if not is_flex:
            if is_same:
                self.found.append(ExistingEntry(edit, draft, claim, is_signed=False))
            return
        held = draft.held(claim)
        if held is None:
            self._note_data_folder(portable_paths.in_entry(theirs.env.get("FLEX_HOME", ""), self._host, self._home))
            self.has_memory_tool = flex_bundle.MEMORY_TOOL in theirs.env
        elif not held.borrowed:
            claim.digest, claim.parts = held.digest, dict(held.parts)
        claim.marks = list(dict.fromkeys(claim.marks + server_entries.marks(entry)))
        # With these counted as written by flex, an install brings them up to date, and keeps the user's own fields.
        for at, part in server_entries.parts(entry).items():
            name = json.loads(at)[-1]
            value = theirs.env.get(name, "")
            if name in flex_bundle.PATH_VARIABLES and os.path.isabs(value):
                if held is None or portable_paths.is_in_another_home(value, ours.env.get(name, ""), self._home):
                    claim.parts[at] = part
            elif held is None and (name in server_entries.LAUNCH or name == flex_bundle.MEMORY_TOOL):
                claim.parts[at] = part
        self.found.append(ExistingEntry(edit, draft, claim, is_signed=True))

    def _note_data_folder(self, named: str) -> None:
        folder = data_folder(self._home, named)
        is_this_one = os.path.realpath(folder) == os.path.realpath(self._home.data)
        if is_this_one or self.install.scope == "project":
            return
        if not portable_paths.is_in_another_home(folder, self._home.data, self._home):
            self.has_other_ledger |= os.path.exists(os.path.join(folder, ledger.FOLDER, "ledger.json"))


def _place(edit: Edit) -> tuple[str, tuple[str, ...], str]:
    return edit.path, getattr(edit, "at", ()), getattr(edit, "role", "")


def _is_writable(path: str) -> bool:
    """Return whether flex may change the file.

    A read-only file belongs to a config manager, and the user put flex's lines there by hand.
    """
    return disk.is_writable(path) and disk.is_writable(os.path.dirname(path))
