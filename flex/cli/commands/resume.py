import shlex
from typing import Annotated

import typer

from flex import hosts
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.base.system import programs
from flex.cli import completing
from flex.cli.columns import cut, one_line
from flex.cli.conversation.choosing import chosen_id
from flex.cli.conversation.launching import launch
from flex.cli.options import CellName, Json, Session
from flex.cli.output import emit, note, say
from flex.cli.sessions import require_history
from flex.history import resuming
from flex.history.resuming import Resumption
from flex.query.caller import Caller
from flex.query.scope import Scope
from flex.query.values import value_within

IN_HELP = "Start a new session in this host, with a recap."


def command(
    session: Session = None,
    in_host: Annotated[
        str | None, typer.Option("--in", metavar="HOST", help=IN_HELP, autocompletion=completing.hosts)
    ] = None,
    here: Annotated[bool, typer.Option("--here", help="Go on in this folder, not the session's.")] = False,
    only_print: Annotated[bool, typer.Option("--print", help="Show the command and the recap; start nothing.")] = False,
    cell: CellName = None,
    as_json: Json = False,
) -> None:
    """Carry a session on, in its own agent or in another."""

    home = Home()
    other = None if in_host is None else hosts.find(in_host)
    given = chosen_id(home, session, cell, "resume")

    def work(scope: Scope) -> Resumption:
        require_history(scope)
        return resuming.plan(scope, given, other, here=here)

    planned, notices = value_within(home, work, cell, Caller(home.env.get("FLEX_HOST"), current_folder()))
    for notice in notices:
        note(f"note: {notice}")
    program = resuming.program_of(home, planned.command)
    missing = f"{planned.host.title} cannot be started: there is no `{planned.command[0]}` on the PATH"
    if not (only_print or as_json):
        if program is None:
            raise FlexError(missing, hint=f"install it, or {resuming.how_to_hand_over(home)}")
        title = cut(one_line(planned.title or planned.session_id), 60)
        how = "a recap of" if planned.hand_over else "the session"
        note(f'Starting {planned.host.title} in {home.shorten(planned.folder)}, with {how} "{title}"')
        launch(planned, program)
    text = planned.hand_over.text if planned.hand_over else None
    if as_json:
        about = {"session_id": planned.session_id, "host": planned.host.name, "cwd": planned.folder}
        emit(about | {"command": planned.command, "hand_over": text})
    else:
        say(programs.line_in_folder(planned.folder, shlex.join(planned.command)))
        if planned.hand_over:
            say(f"\n{planned.hand_over.recap}")
    if program is None:
        note(f"note: {missing}")
