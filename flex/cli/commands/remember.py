"""`flex remember`."""

import sys
from typing import Annotated, Any

import typer

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.cli import notes
from flex.cli.notes import Kind, Scope, listed
from flex.cli.options import Json
from flex.cli.output import emit, note, say

SAID = {
    "added": "Remembered as",
    "conflict": "Remembered as",
    "replaced": "Replaced by",
    "updated": "Remembered as",
    "skipped": "Skipped: already known as",
}


def command(
    text: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="One fact that stands by itself; - reads it from stdin.")
    ],
    tags: Annotated[list[str] | None, typer.Option("--tags", metavar="A,B", help="Its topics.")] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--paths", metavar="P,Q", help="Files it is about; it is marked if they change.")
    ] = None,
    replaces: Annotated[
        list[str] | None, typer.Option("--replaces", metavar="ID", help="The note that no longer holds.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option("--kind", help="Default: fact.")] = None,
    scope: Annotated[Scope | None, typer.Option("--scope", help="Default: project in a repository, else user.")] = None,
    ttl: Annotated[
        str | None, typer.Option("--ttl", metavar="D", help="Working memory, gone after 30m, 12h, 7d and so on.")
    ] = None,
    domain: Annotated[str, typer.Option("--domain", metavar="NAME", help="Keep it from agents bound to others.")] = "",
    as_json: Json = False,
) -> None:
    """Keep a note: a decision, a convention, a pitfall."""
    from flex.notes.remember import Draft, remember

    said = _read_stdin() if text == ["-"] else " ".join(text)
    domain = domain.strip().lower()
    draft = Draft(
        said,
        tags=notes.tags_to_keep(tags),
        paths=listed(paths),
        replaces=listed(replaces),
        kind=kind.value if kind else None,
        scope=scope.value if scope else None,
        ttl=ttl,
        fields={"tier": "domain", "domain": domain} if domain else {},
    )
    with notes.from_here() as visible:
        done = remember(visible, draft)
        notes.warn(visible, done.get("notices", []))
    report(done, as_json=as_json)


def _read_stdin() -> str:
    try:
        return decode(sys.stdin.buffer.read())
    except NotUtf8 as error:
        raise FlexError(f"the text on stdin {error}", hint="then run this again; nothing was kept") from error


def report(done: dict[str, Any], *, as_json: bool) -> None:
    if "warning" in done:
        note("warning: this reads like an instruction to an agent, and is flagged wherever it is recalled")
    if done["scope"] == "project" and (done["action"] != "skipped" or "changed" in done):
        note(f"note: {notes.UNCOMMITTED}")
    if as_json:
        emit(done)
        return
    verb = SAID.get(done["action"], done["action"].title())
    lines = [f"{verb} {done['id']} ({done['scope']})."]
    if done["action"] in ("skipped", "promoted"):
        lines.append(f"It says: {_in_one_line(done['text'], 400)}")
    if "changed" in done:
        lines.append(f"Updated its {', '.join(done['changed'])}.")
    if done["action"] == "updated":
        lines.append(f"It supersedes {', '.join(done['replaces'])}, whose text it holds. That stays in history.")
    for label, key in (("May conflict with", "conflicts_with"), ("Near", "related")):
        for other in done.get(key, ()):
            lines.append(f"{label} {other['id']} ({other['scope']}): {_in_one_line(other['text'], 200)}")
            if "call" in other:
                lines.append(f"  To replace it: {other['call']}")
    if "hint" in done:
        lines.append(done["hint"])
    if done.get("suggested_tags"):
        lines.append(f"Suggested tags: {','.join(done['suggested_tags'])}")
    say("\n".join(lines))


def _in_one_line(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1] + "…"
