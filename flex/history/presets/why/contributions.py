"""Which sessions wrote what a commit changes. Only content and time count, so a rebase or a squash hides nothing."""

from __future__ import annotations

import os
from collections import Counter

from flex.history.presets.why import authors, matching, working_file
from flex.history.presets.why.tracing import FROM_ELSEWHERE, changes_of, took_effect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.cell.git.commits import ChangedFile, Commit, Commits
    from flex.history.presets.why.call import Call
    from flex.query.cuts import Cuts
    from flex.query.member import Member
    from flex.query.scope import Scope

FILES_TRACED = 60
LARGEST_BYTES = 2_000_000
CLOCK_SECONDS = 5
RECENT_SECONDS = 86_400
"""Lines that the file had already, and lines taken out, count only from a call made this shortly before the work."""
FRESH_SECONDS = 2 * 3_600
"""A call that is this close to the commit may be in it with only a few of its lines, as after `git add -p`."""
LEAD_SECONDS = 3 * 86_400
DELIVERED_SHARE = 0.25
AMPLE_WEIGHT = 600
CALLS_CHECKED = 3
SAMPLE_CHARACTERS = 200

_CHANGED_BY_AGENTS = """SELECT 1 FROM _edges_file CROSS JOIN _raw_messages USING (n)
    WHERE name = ? AND operation != 'read' AND coalesce(timestamp, 0) <= ? AND {} LIMIT 1"""


class Contribution:
    """One session's part in a diff."""

    def __init__(self) -> None:
        self.lines = 0
        self.weight = 0
        """The `matching.weight` of those lines that are no copies of others."""
        self.calls: Counter[Call] = Counter()
        """Each with the weight of its lines."""
        self.files: Counter[str] = Counter()
        self.samples: dict[Call, tuple[str, str]] = {}
        """A file, and the longest line that the call added to it."""

    @property
    def main_call(self) -> Call:
        """The first of its larger calls. Later ones tend to answer a review, and say less of what the work was for."""
        largest = max(self.calls.values())
        return min((call for call, weight in self.calls.items() if 3 * weight >= largest), key=lambda call: call.order)


class Diff:
    """What leads from `base` to the commit `tip`, and the sessions behind it."""

    def __init__(self, scope: Scope, repository: Commits, tree: str, base: str | None, tip: Commit) -> None:
        self._scope = scope
        self._repository = repository
        self._tree = tree
        self._base = base
        self._tip = tip
        self._until = max(tip.authored, tip.committed) + CLOCK_SECONDS
        self._files = repository.changed_files(base, tip.sha)
        self._since = self._start_of_work(base)
        self._by_session: dict[tuple[Member, int], Contribution] = {}
        self.lines = 0
        """How many lines it adds or takes out, without the blank ones."""
        self._changes: dict[str, list[Call]] = {}

    def _start_of_work(self, base: str | None) -> int:
        """Return the time before which a call is too old to count on slight evidence."""
        commits = self._repository.between(base, self._tip.sha) if base else []
        return min(commit.authored for commit in (self._tip, *commits)) - RECENT_SECONDS

    def contributions(self, cuts: Cuts, whole: int) -> list[Contribution]:
        """Return the sessions' parts, the greatest first."""
        files = sorted(self._files, key=lambda file: not self._agents_changed(file))
        files = cuts.first(files, FILES_TRACED, "files", whole)
        wanted = [blob for file in files for blob in (file.old_blob, file.blob) if blob]
        blobs = self._repository.blobs(wanted, LARGEST_BYTES)
        for file in files:
            self._scope.guard.check()
            old, new = _text(blobs, file.old_blob), _text(blobs, file.blob)
            if old is not None and new is not None:
                self._trace(file, old, new)
        found = [each for each in self._by_session.values() if self._is_no_coincidence(each)]
        return sorted(found, key=lambda each: (-each.weight, -each.lines))

    def _agents_changed(self, file: ChangedFile) -> bool:
        values = (os.path.basename(file.name), self._until)
        return any(
            member.db.execute(_CHANGED_BY_AGENTS.format(member.may_read_session), values).get
            for member in self._scope.members
        )

    def _trace(self, file: ChangedFile, old: matching.Text, new: matching.Text) -> None:
        path = os.path.join(self._tree, file.name)
        added = Counter(new.keys) - Counter(old.keys)
        removed = Counter(old.keys) - Counter(new.keys)
        self.lines += added.total() + removed.total()
        calls = [call for call in authors.calls_on(self._scope, path, self._until) if call.timestamp <= self._until]
        self._credit_added(file, path, old, new, added, calls)
        changes = [call for call in calls if call.operation != "read" and took_effect(call)]
        self._changes[file.name] = changes
        self._credit_removed(file, old, new, removed, changes)

    def _credit_added(
        self,
        file: ChangedFile,
        path: str,
        old: matching.Text,
        new: matching.Text,
        added: Counter[str],
        calls: list[Call],
    ) -> None:
        numbers = [number for number, key in zip(new.numbers, new.keys, strict=True) if key in added]
        if not numbers:
            return
        written_by, _, foreign = authors.trace(
            self._scope, path, new, calls, numbers, dict.fromkeys(numbers, self._until)
        )
        left = added.copy()
        # Of equal lines, the ones that were written last are the new ones.
        for number, call in sorted(written_by.items(), key=lambda pair: pair[1].order, reverse=True):
            key = matching.key(new.lines[number - 1])
            is_copy = key in old.places or call in foreign
            if left[key] and call.timestamp <= self._until and (self._is_recent(call) or not is_copy):
                left[key] -= 1
                part = self._credit(call, file, 0 if key in old.places else matching.weight([key]))
                line = new.lines[number - 1].strip()[:SAMPLE_CHARACTERS]
                if key not in old.places and len(line) > len(part.samples.get(call, ("", ""))[1]):
                    part.samples[call] = file.old_name, line

    def _credit_removed(
        self, file: ChangedFile, old: matching.Text, new: matching.Text, removed: Counter[str], calls: list[Call]
    ) -> None:
        left = removed.copy()
        for call in reversed(calls):
            if not self._is_recent(call):
                break
            if (file.status, call.operation) == ("R", "move"):
                self._credit(call, file, FROM_ELSEWHERE, lines=0)
            if (file.status, call.operation) == ("D", "delete"):
                taken_out = left
            else:
                taken_out = matching.differences(changes_of(call))[1] & left
            for key, count in taken_out.items():
                self._credit(call, file, 0 if key in new.places else matching.weight([key]), count)
            left = left - taken_out

    def _credit(self, call: Call, file: ChangedFile, weight: int, lines: int = 1) -> Contribution:
        part = self._by_session.setdefault((call.member, call.s), Contribution())
        part.lines += lines
        part.weight += weight
        part.calls[call] += weight
        part.files[file.name] += lines
        return part

    def _is_recent(self, call: Call) -> bool:
        return bool(call.timestamp >= self._since)

    def _is_no_coincidence(self, part: Contribution) -> bool:
        if 2 * part.lines >= self.lines and any(map(self._is_recent, part.calls)):
            return True
        delivered = [call for call, weight in part.calls.most_common() if self._is_delivered(call, weight)]
        return any(not self._was_committed_before(part, call) for call in delivered[:CALLS_CHECKED])

    def _was_committed_before(self, part: Contribution, call: Call) -> bool:
        """Return whether an earlier commit had a small, old change already, so that this one only repeats it."""
        if self._is_fresh(call) or part.calls[call] >= AMPLE_WEIGHT or call not in part.samples or not self._base:
            return False
        return self._repository.has_had(self._base, *part.samples[call], call.timestamp)

    def _is_fresh(self, call: Call) -> bool:
        return bool(abs(self._tip.authored - call.timestamp) <= FRESH_SECONDS)

    def _is_delivered(self, call: Call, weight: int) -> bool:
        """Return whether the diff brings in this call's change, and not just a line or two that it also had."""
        if weight < matching.SURE_WEIGHT:
            return False
        if weight >= AMPLE_WEIGHT or self._is_fresh(call):
            return True
        pieces, removed = matching.differences(changes_of(call))
        added = {lines[at] for _, lines, places in pieces for at in places}
        return weight >= DELIVERED_SHARE * matching.weight([*added, *removed])

    def leads(self) -> list[tuple[Call, list[str]]]:
        """Return the last change of each session that changed these files shortly before, and which files it changed.

        They are guesses, for when a transcript ends early or lacks a sub-agent's edits. The latest comes first.
        """
        found: dict[tuple[Member, int], tuple[Call, dict[str, None]]] = {}
        changes = [(call, name) for name, calls in self._changes.items() for call in calls]
        for call, name in sorted(changes, key=lambda change: change[0].order, reverse=True):
            if 0 <= self._tip.authored - call.timestamp <= LEAD_SECONDS:
                _, names = found.setdefault((call.member, call.s), (call, {}))
                names[name] = None
        return [(call, list(names)) for call, names in found.values()]


def _text(blobs: dict[str, bytes], blob: str | None) -> matching.Text | None:
    """Return one side of a file's change, or None if it cannot be read. A side without the file is empty."""
    if blob is None:
        return matching.Text("")
    if blob not in blobs:
        return None
    text = working_file.decoded(blobs[blob], "replace")
    return None if "\0" in text else matching.Text(working_file.as_stored(text))
