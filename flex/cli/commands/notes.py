"""`flex notes`."""

import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flex.base import phrases
from flex.cli import notes
from flex.cli.notes import AllTags, Kind, Scope, Tags, tags_in
from flex.cli.options import DryRun, Json, NoEmbed, Yes
from flex.cli.output import confirm, emit, note, respond, say
from flex.text.excerpts import clipped

if TYPE_CHECKING:
    from flex.notes.stored import Stored
    from flex.notes.upkeep.improve import Step
    from flex.notes.visibility.visible import VisibleNotes

SHOWN_TAGS = 30
command = typer.Typer(no_args_is_help=True, help="List, tidy, promote and import notes.")


class Tier(StrEnum):
    domain = "domain"
    team = "team"


class LastingScope(StrEnum):
    project = "project"
    user = "user"


Id = Annotated[str, typer.Argument(metavar="ID")]


@command.command("list")
def list_(
    tags: Tags = None,
    tags_all: AllTags = None,
    scope: Annotated[Scope | None, typer.Option("--scope", help="Only this scope's.")] = None,
    kind: Annotated[Kind | None, typer.Option("--kind", help="Only this kind.")] = None,
    past: Annotated[bool, typer.Option("--all", help="Also replaced, archived and expired notes.")] = False,
    limit: Annotated[int | None, typer.Option("--limit", min=1, metavar="N", help="At most this many.")] = None,
    offset: Annotated[int, typer.Option("--offset", min=0, metavar="N", help="Pass over this many first.")] = 0,
    as_json: Json = False,
) -> None:
    """The notes that can be seen from here, newest first."""
    from flex.notes import listing

    with notes.from_here() as visible:
        where = listing.condition(
            visible,
            scopes=[scope] if scope else (),
            kinds=[kind] if kind else (),
            tags=tags_in(tags),
            tags_all=tags_in(tags_all),
            past=past,
        )
        rows, total = listing.page(visible, where, limit or 1 << 62, offset)
        end = offset + len(rows)
        notices = _withheld(listing.withheld(visible))
        if not total:
            notices = ['there is no such note here; keep one with `flex remember "..."`']
        elif end < total:
            notices.insert(0, f"{offset + 1} to {end} of {total:,}; the next page is --offset {end}")
        notes.warn(visible, notices)
    notes.show(rows, as_json=as_json)


@command.command()
def status(as_json: Json = False) -> None:
    """Counts, tags, the model, what is stale, and which scopes can be seen from here."""
    from flex.notes.upkeep.status import status

    with notes.from_here() as visible:
        found = status(visible)
    respond(found, "\n".join(_status_lines(found)), as_json=as_json)


def _status_lines(found: dict[str, Any]) -> list[str]:
    model = found["model"]
    states = ("replaced", "archived", "expired", "uncommitted")
    counts = [f"{found[name]:,} {name}" for name in states if found[name]]
    lines = [", ".join([phrases.count(found["notes"], "note"), *counts])]
    for each in found["scopes"]:
        held = each["notes"] if each["visible"] else "hidden"
        lines.append(f"  {each['scope']:<9}{held:<8}{each['reason']}")
    vectors = model["problem"] or f"{model['without_vectors']:,} without vectors"
    pinned = " (pinned)" if model["pinned"] else ""
    lines.append(f"Model: {model['name'] or 'none'}{pinned}; {vectors}")
    tags = [f"{tag} {count}" for tag, count in found["tags"].items()]
    if tags:
        lines.append(f"Tags: {', '.join(tags[:SHOWN_TAGS])}")
    if len(tags) > SHOWN_TAGS:
        lines[-1] += f", and {len(tags) - SHOWN_TAGS:,} more; --json lists all"
    if found["domains"] is not None:
        lines.append(f"{found['agent']} is bound to: {', '.join(found['domains']) or 'no domain'}")
    lines += [f"Stale: {each['id']}: {each['reason']}" for each in found["stale"]]
    lines += [f"Possible conflict: {' and '.join(pair)}" for pair in found["conflicts"]]
    lines += [f"Hook: {notice}" for notice in _withheld(found["withheld"])]
    lines += [f"Warning: {warning}" for warning in found["warnings"]]
    return lines


@command.command()
def reindex(
    model: Annotated[
        str | None, typer.Option("--model", help="Pin this built-in model for the project: minilm or nomic-v1.5.")
    ] = None,
    no_embed: NoEmbed = False,
    as_json: Json = False,
) -> None:
    """Read every note again and make its vectors. A recall catches up by itself."""
    from flex.notes.upkeep.reindex import reindex

    with notes.from_here() as visible:
        done = reindex(visible, model, embed=not no_embed, progress=notes.announce_embedding)
        notes.warn(visible, done["notices"])
    with_model = f", with {done['model']}" if done["model"] else ""
    respond(done, f"Indexed {phrases.count(done['notes'], 'note')}{with_model}.", as_json=as_json)


@command.command()
def improve(dry_run: DryRun = False, yes: Yes = False, as_json: Json = False) -> None:
    """Merge repeats, drop expired notes, archive dead ones, and propose new ones from history. It asks first."""
    from flex.cli import building
    from flex.notes.upkeep import improve

    notices: list[str] = []
    with notes.from_here() as visible:
        if visible.index.on_disk or os.access(visible.home.data, os.W_OK):
            building.enrich(visible.home)
        steps = improve.plan(visible, notices)
        notes.warn(visible, notices)
        plan = "\n".join(_describe_step(step) for step in steps) or "There is nothing to improve."
        if as_json:
            note(plan)
        else:
            say(plan)
        doable = [step for step in steps if step.action != "conflict"]
        can_ask = sys.stdin.isatty() and sys.stderr.isatty()
        if can_ask and not (dry_run or yes):
            _ask_about(visible, [step for step in steps if step.action == "conflict"])
        applies = bool(doable) and not dry_run and (yes or can_ask)
        if applies:
            confirm(f"Take {phrases.count(len(doable), 'step')}?", yes=yes)
            doable = improve.apply(visible, doable)
            note(f"Took {phrases.count(len(doable), 'step')}.")
        elif doable:
            note("Nothing was changed; `flex notes improve --yes` does this.")
    if as_json:
        emit({"applied": len(doable) if applies else 0, "plan": [step.as_data() for step in steps]})


@command.command()
def promote(
    id: Id,
    tier: Annotated[Tier | None, typer.Option("--tier", help="Default: domain with --domain, else team.")] = None,
    domain: Annotated[str, typer.Option("--domain", metavar="NAME", help="The domain that it belongs to.")] = "",
    text: Annotated[str | None, typer.Option("--text", help="Your own wording of a turn from history.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tags", metavar="A,B", help="Its topics.")] = None,
    as_json: Json = False,
) -> None:
    """Lift a message from history, or a personal note, to domain or team knowledge."""
    from flex.cli.commands.remember import report
    from flex.notes.upkeep.promote import promote

    domain = domain.strip().lower()
    with notes.from_here() as visible:
        done = promote(visible, id, tier.value if tier else None, domain, text, notes.tags_to_keep(tags))
        notices = list(done.get("notices", []))
        if done["tier"] == "team" and done["scope"] != "project":
            notices.append(
                "this is no repository, so it stays among your own notes; promote it in one to move it there"
            )
        notes.warn(visible, notices)
    report(done, as_json=as_json)


@command.command()
def share(
    id: Id,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A host's name, or an agent's FLEX_AGENT.")],
    undo: Annotated[bool, typer.Option("--undo", help="Stop sharing it.")] = False,
    as_json: Json = False,
) -> None:
    """Let an agent see a note of this session, or of a domain that it is not bound to."""
    from flex.notes.upkeep.promote import share

    notices: list[str] = []
    with notes.from_here() as visible:
        done = share(visible, id, agent, notices, on=not undo)
        notes.warn(visible, notices)
    agents = ", ".join(done["shared_with"]) or "no agent"
    respond(done, f"{done['id']} is shared with {agents}.", as_json=as_json)


@command.command()
def wiki(
    to: Annotated[str | None, typer.Option("--to", metavar="DIR", help="Default: .flex/wiki.")] = None,
    scope: Annotated[LastingScope | None, typer.Option("--scope", help="Default: project in a repository.")] = None,
    as_json: Json = False,
) -> None:
    """Write linked Markdown pages, one for each topic."""
    from flex.notes.upkeep.wiki import write

    with notes.from_here() as visible:
        chosen = scope.value if scope else visible.default_scope
        done = write(visible, chosen, to and visible.home.expand(to))
        notes.warn(visible, done["notices"])
    pages = phrases.count(len(done["pages"]), "page")
    respond(done, f"Wrote {pages} to {done['folder']}.", as_json=as_json)


@command.command("import")
def import_(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Default: .memex/notes here, and ~/.memplex/memory.json."),
    ] = None,
    scope: Annotated[
        LastingScope | None, typer.Option("--scope", help="Default: Memex to project, Memplex to user.")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Take over the notes of Memex or Memplex."""
    from flex.notes import listing
    from flex.notes.upkeep.importing import import_notes, read_source, usual_sources

    with notes.from_here() as visible:
        given = [visible.home.expand(path) for path in paths] if paths else usual_sources(visible)
        sources = [read_source(visible, path, scope and scope.value) for path in given]
        done = [import_notes(visible, source, dry_run=dry_run) for source in sources]
        if not dry_run and any(each["imported"] and each["scope"] == "project" for each in done):
            notes.warn(visible, [notes.UNCOMMITTED, *_withheld(listing.withheld(visible))])
    for each in done:
        for warning in each["warnings"]:
            note(f"warning: {warning}")
    verb = "Would import" if dry_run else "Imported"
    lines = [
        f"{verb} {phrases.count(each['imported'], each['scope'] + ' note')} from {each['source']}"
        f"; {each['skipped']:,} skipped."
        for each in done
    ]
    totals = {name: sum(each[name] for each in done) for name in ("imported", "skipped")}
    respond({"dry_run": dry_run, **totals, "sources": done}, "\n".join(lines), as_json=as_json)


@command.command()
def enable(as_json: Json = False) -> None:
    """Let the hook give agents all of this repository's notes, whoever wrote them."""
    _switch(on=True, as_json=as_json)


@command.command()
def disable(as_json: Json = False) -> None:
    """Let the hook give agents only the notes that were written here, on this machine."""
    _switch(on=False, as_json=as_json)


def _switch(*, on: bool, as_json: bool) -> None:
    from flex.notes.files import writer
    from flex.notes.visibility import trust

    with notes.from_here() as visible:
        writer.project_folder(visible)
        root = visible.places.root or ""
        trust.enable(visible.home, root, on=on)
    gives = "all notes" if on else "only the notes written here"
    respond({"project": root, "enabled": on}, f"In {root} the hook now gives {gives}.", as_json=as_json)


def _withheld(count: int) -> list[str]:
    what = f"{phrases.count(count, 'note')} that came with git or an import, or from an edit by hand"
    if not count:
        return []
    return [f"agents are not given {what}, until the user runs `flex notes enable`"]


def _describe_step(step: "Step") -> str:
    words = [step.action, *(each.id for each in step.notes)]
    if step.committed:
        words.append("(committed)")
    return f"{' '.join(words)}: {step.why}\n  {clipped(step.text, 300)}".rstrip()


def _ask_about(visible: "VisibleNotes", conflicts: "list[Step]") -> None:
    """Ask about each pair of notes that are alike. Only the user can tell a restatement from a contradiction."""
    from flex.notes.upkeep.improve import can_choose_one, choose

    for step in conflicts:
        first, second = step.notes
        choices: dict[str, Stored | None] = {"b": None}
        question = "[b]oth hold, [q]uit asking, or Enter to leave them:"
        if can_choose_one(step):
            choices |= {"1": first, "2": second}
            question = f"Merge them into [1] or [2], {question}"
        note(f"\n1: {first.text.strip()}\n2: {second.text.strip()}\n{question}")
        reply = sys.stdin.readline()
        answer = reply.strip().lower()
        if not reply or answer == "q":
            return
        if answer in choices and not choose(visible, step, choices[answer]):
            note("One of them has been replaced meanwhile; nothing was changed.")
