"""Shows what a stranger's bundle can do, and asks before it is installed."""

import sys
from collections.abc import Iterator
from dataclasses import asdict

import msgspec

from flex.base import phrases
from flex.cli.output import confirm, note, say
from flex.install.fetched.changes import Proposal
from flex.install.fetched.review import Difference, Powers, Review, harmless
from flex.install.result import Result
from flex.install.storage.copies import Pin

MOST_FILES_SHOWN = 20


def apply_if_agreed(proposal: Proposal, *, yes: bool, dry_run: bool, as_json: bool) -> tuple[Result, list[object]]:
    """Return the result, and the reviews as --json shows them."""
    reviews = proposal.reviews()
    must_ask = bool(reviews) and not (yes or dry_run)
    for review in reviews:
        text = "\n".join(_lines(review)) + "\n"
        if must_ask and (as_json or (sys.stderr.isatty() and not sys.stdout.isatty())):
            note(text)  # Whoever is asked must see it, wherever stdout goes.
        elif not as_json:
            say(text)
    if must_ask:
        verb = "Update" if all(review.difference for review in reviews) else "Install"
        confirm(f"{verb} {phrases.listed([review.name for review in reviews])}?", yes=False)
    return proposal.apply(dry_run=dry_run), [_as_json(review) for review in reviews]


def origin(pin: Pin) -> str:
    """Return where a bundle came from, in a line."""
    text = pin.source
    if pin.commit:
        text += f" at {pin.commit[:12]}"
    if pin.ref and not pin.commit.startswith(pin.ref):
        text += f" ({pin.ref})"
    if pin.plugin_source:
        text = f"{pin.plugin_source} at {pin.plugin_commit[:12]}, listed in {text}"
    return harmless(text)


def _lines(review: Review) -> Iterator[str]:
    yield f"{review.name}, from {origin(review.pin)}"
    if held := [phrases.count(number, kind) for kind, number in review.holds.items() if number]:
        yield f"It has {phrases.listed(held)}."
    if review.difference:
        yield from _difference(review.difference)
    else:
        yield from _powers(review.powers, "It")
    if review.powers.runs:
        yield "Its commands run with your rights, and can read any of your files and variables."
    else:
        yield "It runs no command by itself, but its text can tell your agent to."


def _difference(difference: Difference) -> Iterator[str]:
    yield f"You have it from {origin(difference.earlier)}."
    yield from _powers(difference.added, "It now also")
    yield from _powers(difference.removed, "It no longer")
    if difference.added == difference.removed == Powers():
        yield "Its command lines and permissions are the same."
    if difference.files:
        yield "These files differ:"
        yield from (f"  {name}" for name in difference.files[:MOST_FILES_SHOWN])
    if len(difference.files) > MOST_FILES_SHOWN:
        yield f"  and {len(difference.files) - MOST_FILES_SHOWN} more, which --dry-run --json lists"


def _powers(powers: Powers, subject: str) -> Iterator[str]:
    kinds = {"runs": powers.runs, "connects to": powers.connects, "asks for these permissions": powers.permissions}
    for verb, lines in kinds.items():
        if lines:
            yield f"{subject} {verb}:"
            yield from (f"  {line.part}: {line.text}" for line in lines)
    if powers.variables:
        yield f"{subject} reads the variables {', '.join(powers.variables)}."


def _as_json(review: Review) -> dict[str, object]:
    shown = {"name": review.name, **msgspec.structs.asdict(review.pin), "holds": review.holds, **asdict(review.powers)}
    if difference := review.difference:
        shown["update"] = {
            "from_commit": difference.earlier.plugin_commit or difference.earlier.commit,
            "added": asdict(difference.added),
            "removed": asdict(difference.removed),
            "files": difference.files,
        }
    return shown
