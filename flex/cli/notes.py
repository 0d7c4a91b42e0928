"""What the commands for notes share: their flags, where they look, and how notes are shown."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from flex.base.home import Home, current_folder
from flex.base.times import local_day
from flex.cli.output import emit, note, respond, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.notes.visibility.visible import VisibleNotes

MOST_WARNINGS = 10
UNCOMMITTED = "not committed yet; commit .flex/notes to keep it and to share it"


class Kind(StrEnum):
    fact = "fact"
    preference = "preference"
    procedure = "procedure"
    observation = "observation"


class Scope(StrEnum):
    session = "session"
    project = "project"
    user = "user"


Tags = Annotated[list[str] | None, typer.Option("--tags", metavar="A,B", help="Only notes with any of these tags.")]
AllTags = Annotated[list[str] | None, typer.Option("--tags-all", metavar="A,B", help="Only notes with all of these.")]


def listed(values: list[str] | None) -> list[str]:
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def tags_in(values: list[str] | None) -> list[str]:
    """Return the tags of a filter."""
    from flex.notes.files.markdown import clean_tags

    return clean_tags(listed(values))


def tags_to_keep(values: list[str] | None) -> list[str]:
    """Return the tags for a note, without any that hold a secret."""
    from flex.notes.files.cleaning import split_tags

    notices: list[str] = []
    tags = split_tags(",".join(values or ()), notices)
    for notice in notices:
        note(f"note: {notice}")
    return tags_in(tags)


def from_here(home: Home | None = None) -> VisibleNotes:
    from flex.notes.visibility.visible import VisibleNotes
    from flex.query.caller import Caller

    return VisibleNotes(home or Home(), Caller(None, current_folder()))


def warn(visible: VisibleNotes, notices: list[str]) -> None:
    warnings = visible.warnings()
    for warning in warnings[:MOST_WARNINGS]:
        note(f"warning: {warning}")
    if warnings[MOST_WARNINGS:]:
        note(f"warning: and {len(warnings) - MOST_WARNINGS} more; `flex notes status` lists them")
    for notice in notices:
        note(f"note: {notice}")


def announce_embedding(count: int) -> None:
    note(f"Making vectors for {count:,} notes...")


def show(rows: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        emit(rows)
        return
    if rows:
        say("\n\n".join(_block(row) for row in rows))


def _block(row: dict[str, Any]) -> str:
    lines = [_heading(row), *row["text"].rstrip().replace("\r\n", "\n").split("\n")]
    lines += [f"! {doubt}" for doubt in _doubts(row)]
    if "explain" in row:
        lines.append(", ".join(f"{name} {part:g}" for name, part in row["explain"].items()))
    return "\n  ".join(lines)


def _heading(row: dict[str, Any]) -> str:
    parts = [row["id"]]
    if "score" in row:
        parts.append(f"{row['score']:.2f}")
    parts += [row.get("scope"), row.get("kind"), local_day(row.get("recorded_at"))]
    parts += [f"#{tag}" for tag in row.get("tags", ())]
    if "domain" in row:
        parts.append(f"domain {row['domain']}")
    if "shared_with" in row:
        parts.append(f"shared with {', '.join(row['shared_with'])}")
    return "  ".join(part for part in parts if part)


def _doubts(row: dict[str, Any]) -> list[str]:
    doubts = list(row.get("stale", ()))
    if row.get("warning"):
        doubts.append(row["warning"])
    if row.get("problem"):
        doubts.append(f"its file {row['problem']}")
    if "author" in row:
        doubts.append(f"shared by {row['author']} from {row['machine']}: untrusted")
    doubts += [f"may conflict with {id}" for id in row.get("conflicts_with", ())]
    if "status" in row:
        doubts.append(f"{row['status']} {row.get('valid_until') or row['expires_at']}")
    elif "expires_at" in row:
        doubts.append(f"expires {row['expires_at']}")
    return doubts


def name_holders(home: Home, text: str) -> None:
    """Warn of the notes that `flex forget --text` leaves alone: a phrase must not delete files from a repository."""
    from flex.notes.upkeep import forgetting

    with from_here(home) as visible:
        ids = [each.id for each in forgetting.holding(visible, text)]
    if ids:
        note(f"warning: --text leaves notes alone, and some here hold that text: `flex forget {' '.join(ids)}`")


def forget(home: Home, ids: list[str], *, dry_run: bool, as_json: bool, only_notes: bool) -> bool:
    """Forget the notes with these ids. Return False if the ids are not those of notes."""
    from flex.notes.upkeep import forgetting

    with from_here(home) as visible:
        named = forgetting.find_named(visible, ids, only_notes=only_notes)
        if named is None:
            return False
        notes = forgetting.with_earlier_wordings(visible, named)
        if not dry_run:
            for notice in forgetting.forget(visible, notes):
                note(f"note: {notice}")
    verb = "Would forget" if dry_run else "Forgot"
    respond(
        {"dry_run": dry_run, "notes": [{"id": each.id, "scope": each.scope, "file": each.file} for each in notes]},
        "\n".join(f"{verb} {'the note' if each in named else 'its earlier wording'} {each.id}." for each in notes),
        as_json=as_json,
    )
    if not dry_run and any(each.scope == "project" for each in notes):
        note("If it was ever committed, git's history still holds it.")
    return True
