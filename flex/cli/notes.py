"""What the commands for notes share: where they look, and how notes are shown."""

from __future__ import annotations

from flex.base.home import Home, current_folder
from flex.base.times import local_day
from flex.cli.output import emit, note, respond, say
from flex.notes.kind import indexes_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flex.notes.visible import VisibleNotes

MOST_WARNINGS = 10
UNCOMMITTED = "not committed yet; commit .flex/notes to keep it and to share it"


def listed(values: list[str] | None) -> list[str]:
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def public(values: list[str] | None) -> list[str]:
    """To be called before a list is split, since <private> text may hold commas."""
    from flex.cell import chunks
    from flex.text.redact.rule import PRIVATE, REDACTED

    cleaned = listed([chunks.clean(",".join(values or ()))])
    kept = [item for item in cleaned if PRIVATE not in item and REDACTED not in item]
    if kept != cleaned:
        note("note: a tag that held a secret or <private> text was left out")
    return kept


def tags_in(values: list[str] | None) -> list[str]:
    return [" ".join(tag.lstrip("#").lower().split()) for tag in listed(values)]


def from_here(home: Home | None = None) -> VisibleNotes:
    from flex.notes.visible import VisibleNotes
    from flex.query.caller import Caller

    return VisibleNotes(home or Home(), Caller(None, current_folder()))


def after_install(home: Home, project: str | None) -> None:
    """Installing into a project is the user's word that its notes may be injected."""
    from flex.notes import trust
    from flex.notes.places import Places

    # An agent's sandbox can read the key, but could not make it.
    trust.key(home, make=True)
    if root := Places(home, project).root:
        trust.enable(home, root)


def after_uninstall(home: Home, project: str | None) -> None:
    from flex.install.bundles import flex_bundle
    from flex.install.storage import ledger
    from flex.notes import trust
    from flex.notes.places import Places

    left = any((one.bundle, one.root) == (flex_bundle.NAME, project) for one in ledger.load(home).installs.values())
    if not left and (root := Places(home, project).root):
        trust.enable(home, root, on=False)


def warn(visible: VisibleNotes, notices: list[str]) -> None:
    warnings = visible.warnings()
    for warning in warnings[:MOST_WARNINGS]:
        note(f"warning: {warning}")
    if warnings[MOST_WARNINGS:]:
        note(f"warning: and {len(warnings) - MOST_WARNINGS} more; `flex notes status` lists them")
    for notice in notices:
        note(f"note: {notice}")


def embedding(count: int) -> None:
    note(f"Making vectors for {count:,} notes...")


def show(rows: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        emit(rows)
        return
    blocks = []
    for row in rows:
        head = [row["id"], *([f"{row['score']:.2f}"] if "score" in row else []), row.get("scope"), row.get("kind")]
        head += [local_day(row.get("recorded_at")), *(f"#{tag}" for tag in row.get("tags", ()))]
        head += [f"domain {row['domain']}"] if "domain" in row else []
        head += [f"shared with {', '.join(row['shared_with'])}"] if "shared_with" in row else []
        marks = [*row.get("stale", ()), row.get("warning"), row.get("problem") and f"its file {row['problem']}"]
        marks += [f"shared by {row['author']} from {row['machine']}: untrusted"] if "author" in row else []
        marks += [f"may conflict with {id}" for id in row.get("conflicts_with", ())]
        marks += [f"{row['status']} {row.get('valid_until') or row['expires_at']}"] if "status" in row else []
        marks += [f"expires {row['expires_at']}"] if "expires_at" in row and "status" not in row else []
        lines = [*row["text"].rstrip().replace("\r\n", "\n").split("\n"), *(f"! {mark}" for mark in marks if mark)]
        lines += [", ".join(f"{name} {part:g}" for name, part in row["explain"].items())] if "explain" in row else []
        blocks.append("\n  ".join(["  ".join(filter(None, head)), *lines]))
    if blocks:
        say("\n\n".join(blocks))


def name_holders(home: Home, text: str) -> None:
    """For `flex forget --text`, which leaves notes alone: a phrase must not delete files from a repository."""
    from flex.notes import listing

    with from_here(home) as visible:
        ids = [each.id for each in listing.notes(visible, past=True) if text.casefold() in each.text.casefold()]
    if ids:
        note(f"warning: --text leaves notes alone, and some here hold that text: `flex forget {' '.join(ids)}`")


def forget(home: Home, ids: list[str], *, dry_run: bool, as_json: bool, only_notes: bool) -> bool:
    """False if the ids are not those of notes."""
    from flex.base.errors import FlexError
    from flex.cell import registry
    from flex.notes import stored
    from flex.notes.upkeep import forgetting

    with from_here(home) as visible:
        found = [stored.lookup(visible, id) for id in ids]
        if not any(found) and not only_notes and any(not indexes_notes(cell) for cell in registry.list_cells(home)):
            return False
        if not all(found):
            raise FlexError(
                f"there is no note {ids[found.index(None)]!r} here; nothing was changed",
                hint="`flex notes list` shows the ids; forget messages in a command of their own",
            )
        named = {each.id: each for each in found if each}
        notes = forgetting.with_earlier_wordings(visible, list(named.values()))
        if not dry_run:
            for notice in forgetting.forget(visible, notes):
                note(f"note: {notice}")
    verb = "Would forget" if dry_run else "Forgot"
    respond(
        {"dry_run": dry_run, "notes": [{"id": each.id, "scope": each.scope, "file": each.file} for each in notes]},
        "\n".join(f"{verb} {'the note' if each.id in named else 'its earlier wording'} {each.id}." for each in notes),
        as_json=as_json,
    )
    if not dry_run and any(each.scope == "project" for each in notes):
        note("If it was ever committed, git's history still holds it.")
    return True
