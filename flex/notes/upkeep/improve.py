"""`flex notes improve`: plans steps, then takes them. Notes that are only alike are merged by nobody but the user."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from flex.base import times
from flex.cell import store
from flex.notes import listing, stored
from flex.notes.compare import pairs, repeats, staleness
from flex.notes.compare.conflicts import are_distinct
from flex.notes.compare.similarity import topic_roots
from flex.notes.compare.staleness import why_stale
from flex.notes.files import committed, writer
from flex.notes.remember import NEVER, Draft, remember, united
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes

SESSION_DAYS = 30
OBSERVATION_DAYS = 180
MOST_PROPOSALS = 10
PROPOSED_KEY = "notes_proposed"


@dataclass
class Step:
    action: str
    """`expire`, `merge`, `archive`, `propose`, or `conflict`, which needs the user's choice."""
    why: str
    text: str = ""
    notes: list[Stored] = field(default_factory=list)
    """Of a merge, the first is kept."""
    origins: list[str] = field(default_factory=list)
    committed: bool = False

    @property
    def is_safe(self) -> bool:
        """Tell whether the service may take the step unasked."""
        return (self.action == "expire" or self.is_of_repeats) and not self.committed

    @property
    def is_of_repeats(self) -> bool:
        return self.action == "merge" and all(repeats.is_repeat(self.text, note.text) for note in self.notes)

    def as_data(self) -> dict[str, Any]:
        ids = [note.id for note in self.notes]
        data: dict[str, Any] = {"action": self.action, "ids": ids, "text": self.text, "reason": self.why}
        data["committed"] = self.committed
        if self.origins:
            data["origins"] = self.origins
        return data


def plan(visible: VisibleNotes, notices: list[str], *, propose: bool = True) -> list[Step]:
    current = listing.notes(visible)
    alike = pairs.candidates(current)
    merges = _merges_of_repeats(current)
    merges += _merges_into_longer(alike, {note.id for step in merges for note in step.notes})
    merged = {note.id for step in merges for note in step.notes}
    merged_away = {note.id for step in merges for note in step.notes[1:]}
    unmerged = [note for note in current if note.id not in merged]
    steps = [*_expiries(visible), *merges, *_archivings(visible, unmerged)]
    tracked = committed.tracked(visible, [note for step in steps for note in step.notes])
    for step in steps:
        step.committed = any(note.id in tracked for note in step.notes)
    by_id = {note.id: note for note in current}
    for ids in pairs.conflicting(visible, current, alike):
        if merged_away.isdisjoint(ids):
            both = [by_id[id] for id in ids]
            why = "they are alike; if one is wrong, forget it"
            if can_be_one(*both):
                why += f'; to merge them, `flex remember "ONE FACT" --replaces {",".join(ids)}`'
            steps.append(Step("conflict", why, " / ".join(note.text for note in both), both))
    if propose:
        steps += _proposals(visible, notices)
    return steps


def apply(visible: VisibleNotes, steps: list[Step]) -> list[Step]:
    """Take the steps, and return those that were done. One whose notes changed since the plan is left out."""
    done = []
    with writer.one_writer(visible):
        gone: list[Stored] = []
        for step in steps:
            if step.action in ("conflict", "propose"):
                continue
            if not all(_is_unchanged(visible, note) for note in step.notes):
                continue
            if step.action == "archive":
                writer.edit(visible, step.notes[0], archived=writer.now())
            elif step.action == "merge":
                gone += _merge(visible, step)
            elif step.action == "expire":
                gone += step.notes
            done.append(step)
        writer.forget(visible, gone, for_good=False)
    for step in steps:
        if step.action == "propose":
            fields = {"source": "history", "origin": step.origins[0], "confidence": 0.5}
            kept = remember(visible, Draft(step.text, kind="observation", fields=fields))
            step.notes = [stored.find(visible, kept["id"])]
            done.append(step)
    # A proposal that the user has since forgotten must not come back.
    if origins := [origin for step in done for origin in step.origins]:
        visible.index.try_write(
            lambda db: store.set_meta(db, PROPOSED_KEY, json.dumps([*_proposed(visible), *origins]))
        )
    return done


def _expiries(visible: VisibleNotes) -> list[Step]:
    now = time.time()
    expired = stored.select(visible, f"{visible.where()} AND expires <= {now} AND n NOT NULL")
    steps = [Step("expire", f"it expired at {times.utc(note.expires)}", note.text, [note]) for note in expired]
    # Another session's notes are not shown, even here.
    since = now - SESSION_DAYS * times.DAY
    idle = f"session NOT IN (SELECT session FROM _raw_notes WHERE session NOT NULL AND created > {since})"
    not_visible = f"NOT coalesce({visible.where()}, 0)"
    ended = stored.select(visible, f"{visible.in_scopes('session')} AND {idle} AND {not_visible}")
    for note in ended:
        steps.append(Step("expire", f"its session has kept no note for {SESSION_DAYS} days", "", [note]))
    return steps


def can_be_one(first: Stored, second: Stored) -> bool:
    """Tell whether one note could stand for both, with the same readers."""
    return (first.f, first.domain, first.session) == (second.f, second.domain, second.session)


def can_choose_one(conflict: Step) -> bool:
    """Tell whether the user may keep either note of a conflict in the place of both."""
    first, second = conflict.notes
    return can_be_one(first, second) and first.expires is None and second.expires is None


def choose(visible: VisibleNotes, step: Step, kept: Stored | None) -> bool:
    """Settle a conflict as the user says: one note replaces the other, or with None both hold.

    Return False if an earlier choice has settled it.
    """
    with writer.one_writer(visible):
        found = [stored.lookup(visible, note.id) for note in step.notes]
        both = [note for note in found if note and note.status == "current"]
        if [note.text for note in both] != [note.text for note in step.notes]:
            return False
        if kept is None:
            # A committed file must not name the user's private notes.
            holder, other = sorted(both, key=lambda note: note.scope == "project")
            writer.edit(visible, holder, distinct_from=[*holder.distinct_from, other.id])
            return True
    remember(visible, Draft(kept.text, kind=kept.kind, replaces=[note.id for note in both]))
    return True


def _merges_of_repeats(notes: list[Stored]) -> list[Step]:
    """Merge each group of repeats into its oldest note."""
    groups: dict[tuple[object, ...], list[Stored]] = defaultdict(list)
    for note in pairs.oldest_first(notes):
        if not note.problem:
            readers = (note.f, note.domain, note.session)
            groups[repeats.key(note.text), readers, note.kind, note.expires].append(note)
    steps = []
    for oldest, *rest in groups.values():
        same = [note for note in rest if repeats.is_repeat(oldest.text, note.text)]
        same = [note for note in same if not (are_distinct(oldest, note) or writer.holds_more(note))]
        if same:
            steps.append(Step("merge", "they repeat each other", oldest.text, [oldest, *same]))
    return steps


def _merges_into_longer(alike: list[tuple[Stored, Stored]], taken: set[str]) -> list[Step]:
    """Do what `flex remember` would have, had the notes met. A shorter note that came later may be a correction."""
    steps = []
    for old, new in alike:
        if old.id in taken or new.id in taken or old.problem or new.problem or not can_be_one(old, new):
            continue
        outlives = (old.expires or NEVER) <= (new.expires or NEVER)
        if outlives and repeats.contains(new.text, old.text) and not repeats.is_repeat(old.text, new.text):
            steps.append(
                Step("merge", "the first holds the other whole, which goes to its history", new.text, [new, old])
            )
            taken.update((old.id, new.id))
    return steps


def _merge(visible: VisibleNotes, step: Step) -> list[Stored]:
    """Give the first note all that the others have, and return those whose files can go."""
    kept, *rest = step.notes
    wanted: dict[str, object] = {name: united(name, step.notes) for name in ("tags", "shared_with", "distinct_from")}
    for name in ("tier", "origin"):
        wanted[name] = next(filter(None, (getattr(note, name) for note in step.notes)), "")
    wanted["other"] = united("other", [writer.read_whole(note) for note in step.notes])
    wanted |= staleness.united_digests(step.notes)
    if not step.is_of_repeats:
        wanted["replaces"] = [*kept.replaces, *(note.id for note in rest)]
    elif any(trust.is_sealed(visible.home, visible.places.root, note) for note in rest):
        # The hook gave this text before the merge, and must go on giving it.
        wanted["seal"] = trust.seal(trust.key(visible.home), visible.places.root, kept)
    changes = {name: value for name, value in wanted.items() if value != getattr(kept, name)}
    if changes:
        writer.edit(visible, kept, **changes)
    return rest if step.is_of_repeats else []


def _archivings(visible: VisibleNotes, notes: list[Stored]) -> list[Step]:
    used = {id for (id,) in visible.index.db.execute("SELECT id FROM _enrich_use")}
    steps = []
    for note in notes:
        if note.problem:
            continue
        age_days = (time.time() - (note.updated or note.created or 0)) / times.DAY
        gone = [reason for reason in why_stale(visible, note) if reason.endswith(staleness.GONE)]
        if note.paths and len(gone) == len(note.paths):
            steps.append(Step("archive", "every file that it is about is gone", note.text, [note]))
        elif note.kind == "observation" and age_days > OBSERVATION_DAYS and note.id not in used:
            steps.append(Step("archive", f"an observation, {age_days:.0f} days old, never recalled", note.text, [note]))
    return steps


def _proposals(visible: VisibleNotes, notices: list[str]) -> list[Step]:
    from flex.notes.upkeep import proposals

    known = listing.notes(visible, past=True)
    taken = {*_proposed(visible), *(note.origin for note in known)}
    roots = [topic_roots(note.text) for note in known]
    new = [each for each in proposals.repeated(visible, notices) if taken.isdisjoint(each.texts)]
    steps = []
    for each in [each for each in new if not proposals.is_covered(each, roots)][:MOST_PROPOSALS]:
        # A decision that was taken back shares its words with the one that stands, so the two are never blended.
        newest = next(iter(each.texts.values()))
        why = f"{'decided' if each.category == 'decision' else 'fixed'} in {len(each.sessions)} sessions"
        steps.append(Step("propose", why, newest, origins=list(each.texts)))
    return steps


def _proposed(visible: VisibleNotes) -> list[str]:
    origins: list[str] = json.loads(store.get_meta(visible.index.db, PROPOSED_KEY) or "[]")
    return origins


def _is_unchanged(visible: VisibleNotes, note: Stored) -> bool:
    if not note.n:
        return True
    return any(vars(now) == vars(note) for now in stored.by_number(visible, [note.n]))
