"""The change that a plan makes to one file, and whether it can be made."""

import os
from dataclasses import dataclass

from flex.base.errors import FlexError
from flex.install.planning.diff import unified
from flex.install.planning.edits import MARKDOWN, WHOLE
from flex.install.planning.file_drafts import ConfigDraft, Draft, WholeDraft
from flex.install.storage import disk
from flex.install.storage.ledger import Claim, Record


@dataclass
class Step:
    """One file's change. None stands for no file."""

    path: str
    record: Record
    before: bytes | None
    after: bytes | None
    mode: int
    """For a new file, before the umask."""
    added: list[Claim]
    shown: set[str] | None
    """In a config, the only values that its diff may show."""


def step_for(draft: Draft, after: bytes | None, earlier: Record | None, *, in_project: bool) -> Step:
    """Return the step that gives the draft's file the content `after`. `earlier` is its record before the plan."""
    known = {claim.identity for claim in earlier.claims} if earlier else set()
    added = [claim for claim in draft.record.claims if claim.identity not in known]
    shown = draft.ours if isinstance(draft, ConfigDraft) else None
    return Step(draft.path, draft.record, draft.before, after, _mode(draft, in_project), added, shown)


def _mode(draft: Draft, in_project: bool) -> int:
    """Return the mode that the file is to have."""
    executable = isinstance(draft, WholeDraft) and draft.executable
    if (mode := disk.mode_of(draft.path)) is not None:
        run_where_readable = (mode & 0o444) >> 2
        return mode | run_where_readable if executable else mode
    if executable:
        return 0o755
    # Hosts go on to put tokens in their user configs.
    return 0o644 if in_project or draft.record.syntax in (MARKDOWN, WHOLE) else 0o600


def check_writable(step: Step) -> None:
    """Raise unless the step's file and its folder can be written."""
    named, missing = step.record.named, disk.missing_folders(step.path)
    folder = os.path.dirname(missing[0] if missing else step.path)
    if missing and len(missing) > len(disk.missing_folders(named)):
        raise FlexError(
            f"{named} is reached through a link to a folder that does not exist; nothing was changed",
            hint=f"create {missing[0]}, or remove the link",
        )
    places = [folder] if step.before is None else [step.path, folder]
    for place in places:
        if not disk.is_writable(place):
            subject = named if place == step.path else f"{named} is in {folder}, which"
            hint = "make it writable, or make this change by hand or in the tool that manages it:\n"
            if step.added and step.record.syntax in (MARKDOWN, WHOLE):
                hint = "make it writable, or leave such files out with --no-skills or --no-instructions"
            else:
                hint += unified(named, step.before, step.after, shown=step.shown, context=0)
            raise FlexError(f"{subject} is read-only; nothing was changed", hint=hint)
