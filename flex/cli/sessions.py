"""`flex sessions`. Its usual forms do without typer."""

from __future__ import annotations

from flex.base.errors import UsageError
from flex.base.home import Home, current_folder
from flex.cli import usual_forms
from flex.cli.boundary import guarded
from flex.cli.output import emit, note
from flex.history.presets.project_names import project_around
from flex.history.presets.sessions import sessions
from flex.query import engine
from flex.query.caller import Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.answer import Answer
    from flex.query.scope import Scope

USUAL_LIMIT = 20


class Listing:
    """Which sessions a person asks for. Unless they name a project or ask for all, it is the one they are in."""

    def __init__(self, home: Home, cell: str | None, filters: dict[str, str], *, everywhere: bool = False) -> None:
        self.home = home
        self.everywhere = everywhere
        self.project: str | None = None
        """The one that the last answer was kept to."""
        self._cell = cell
        self._filters = filters

    def ask(self, query: str, limit: int, *, offset: int = 0, scripted: bool = False) -> Answer:
        caller = Caller(self.home.env.get("FLEX_HOST"), current_folder())

        def work(scope: Scope) -> Answer:
            require_history(scope)
            self.project = self._filters.get("project")
            if not (self.project or self.everywhere) and caller.cwd:
                self.project = project_around(scope, caller.cwd)
            filters = self._filters | {"project": self.project}
            return sessions(scope, query, **filters, limit=limit, offset=offset, scripted=scripted)

        return engine.within(self.home, work, self._cell, caller)


def require_history(scope: Scope) -> None:
    if not scope.members[0].has_sessions:
        raise UsageError(
            f"the cell {scope.name} holds no sessions",
            hint="`flex status` lists the cells, and `flex install` adds your agents' history",
        )


def main(arguments: list[str]) -> int:
    form = usual_forms.read(arguments[1:], ("json", "all", "scripted"))
    if form is None:
        from flex.cli.app import run

        return run(arguments)
    as_json = "json" in form.switches
    return guarded(
        lambda: list_sessions(
            form.words,
            form.values.get("cell"),
            form.filters,
            limit=form.limit or USUAL_LIMIT,
            everywhere="all" in form.switches,
            scripted="scripted" in form.switches,
            as_json=as_json,
        ),
        as_json=as_json,
    )


def list_sessions(
    words: list[str],
    cell: str | None,
    filters: dict[str, str | None],
    *,
    limit: int,
    everywhere: bool,
    scripted: bool,
    as_json: bool,
) -> int:
    if everywhere and filters["project"]:
        raise UsageError("--all and --project contradict each other", hint="give one of them")
    listing = Listing(Home(), cell, usual_forms.given(filters), everywhere=everywhere)
    answer = listing.ask(usual_forms.as_text(" ".join(words)), limit, scripted=scripted)
    if as_json:
        emit(answer.rows)
    elif answer.rows:
        _show(answer, listing)
    notices = [notice.replace("scripted=1", "--scripted") for notice in answer.notices]
    if answer.cuts:
        notices.append(answer.cuts.notice(f"--limit {answer.cuts.arguments['limit']}"))
    if not answer.rows:
        notices.append(_nothing_found(listing))
    elif not (listing.project or everywhere):
        notices.append("no session was in this folder's project, so these are from all projects")
    for notice in notices:
        note(f"note: {notice}")
    return 0


def _show(answer: Answer, listing: Listing) -> None:
    from flex.cli import columns
    from flex.cli.session_lines import lines_of

    screen = columns.Screen(listing.home)
    entries = lines_of(answer.rows, screen, with_project=not listing.project)
    lines = [line for entry in entries for line in entry]
    if screen.is_terminal:
        first = columns.one_line(answer.rows[0]["short_id"])
        lines += ["", screen.line((f"Read one: flex show {first}   Carry it on: flex resume {first}", columns.FAINT))]
    columns.write(lines)


def _nothing_found(listing: Listing) -> str:
    if listing.project:
        return f"no session in {listing.project} fits; --all looks in every project"
    return "no session fits; `flex status` shows what has been read"
