"""Plans how a session is carried on: by its own host, or by a new session that starts with its recap."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import programs
from flex.cell import projects
from flex.cell.belonging import spelling
from flex.history.presets.project_names import project_around
from flex.history.presets.recap.first_prompt import HandOver, first_prompt
from flex.history.presets.resolve import session_for_person
from flex.history.readers.kept import host_keeps
from flex.hosts import HOSTS, Host
from flex.query.run import run_sql
from flex.query.scope import Scope

RECAP_FILE = "recap.md"
STDIN = "-"
_ABOUT = """SELECT session_id, host, project, title, primary_cwd, git_root, project_root
    FROM sessions WHERE session_id = ? LIMIT 1"""
_ALSO_IN_EDITORS = ("cline", "cursor")
"""A session that their command lines cannot find may still be in an editor."""


@dataclass(frozen=True)
class Resumption:
    session_id: str
    title: str | None
    host: Host
    """The one that is started."""
    folder: str
    command: list[str]
    """With a hand-over, it has a word in capitals for the file or the session that is yet to be made."""
    hand_over: HandOver | None
    """None if the host resumes its own session."""


def plan(scope: Scope, given: str, other: Host | None, *, here: bool) -> Resumption:
    """Plan for the session whose id starts with `given`. With `other`, that host starts a new session."""
    (session,) = run_sql(scope, _ABOUT, (session_for_person(scope, given),))
    session_id = session["session_id"]
    folder = _folder(scope, session, here)
    host = other or HOSTS.get(session["host"])
    if host is None:
        raise FlexError(f"flex cannot start {session['host']}", hint=how_to_hand_over(scope.home))
    if other is None:
        is_kept = host_keeps(scope.home, host.name, session_id)
        command = host.resume_command(session_id, elsewhere=not _is_same_folder(folder, session["primary_cwd"]))
        if command and is_kept:
            return Resumption(session_id, session["title"], host, folder, command, None)
        obstacle = _obstacle(host, session_id, is_kept=is_kept)
        if not host.start:
            raise FlexError(obstacle, hint=how_to_hand_over(scope.home))
        scope.notice(f"{obstacle}, so a new one starts with its recap")
    if not host.start:
        raise FlexError(f"flex cannot start {host.title} with a first prompt", hint=how_to_hand_over(scope.home))
    hand_over = first_prompt(scope, session_id)
    if host.start_in_thread:
        command = thread_command(host, hand_over, "NEW_SESSION")
    else:
        command = start_command(host, hand_over, os.path.join("PRIVATE_FOLDER", RECAP_FILE))
    return Resumption(session_id, session["title"], host, folder, command, hand_over)


def start_command(host: Host, hand_over: HandOver, file: str) -> list[str]:
    """Return the command that starts a new session, whose recap is in that file."""
    prompt = hand_over.request
    if STDIN not in host.start:
        prompt += f" Unless the recap is attached, first read it in {file}"
    return [word.format(prompt=prompt, file=file, folder=os.path.dirname(file)) for word in host.start]


def thread_command(host: Host, hand_over: HandOver, thread: str) -> list[str]:
    """Return the command that opens a new session which already holds the recap."""
    return [word.format(prompt=hand_over.request, id=thread) for word in host.start_in_thread]


def program_of(home: Home, command: Sequence[str]) -> str | None:
    """Return the whole path of a command's program, which then means the same in any folder."""
    found = programs.find(command[0], path=home.env.get("PATH", ""))
    return found and os.path.abspath(found)


def how_to_hand_over(home: Home) -> str:
    able = [host for host in HOSTS.values() if host.start]
    if installed := [host.name for host in able if program_of(home, host.start)]:
        return "carry it on in another agent, with " + " or ".join(f"--in {name}" for name in installed)
    return f"--in HOST carries it on in one of {', '.join(host.name for host in able)}, once that is installed"


def _obstacle(host: Host, session_id: str, *, is_kept: bool) -> str:
    """Return why the host cannot resume its own session."""
    if not host.resume_command(session_id):
        return f"{host.title} has no command that resumes this session"
    if not is_kept and host.name in _ALSO_IN_EDITORS:
        return f"{host.title}'s command line does not have this session"
    if not is_kept:
        return f"{host.title} does not have this session's transcript any more"
    return f"{host.title} resumes a session only in the folder where it began"


def _is_same_folder(folder: str, recorded: str | None) -> bool:
    return recorded is None or os.path.realpath(folder) == os.path.realpath(_on_disk(recorded) or recorded)


def _folder(scope: Scope, session: dict[str, Any], here: bool) -> str:
    """Return where the session began or, if that folder is gone, another folder of its project."""
    began_in, current = session["primary_cwd"], scope.caller.cwd
    if current and here:
        return current
    if folder := _on_disk(began_in):
        return folder
    if current and not began_in:
        scope.notice("the session's folder was not recorded, so it goes on in this one")
        return current
    others = [session["git_root"], session["project_root"]]
    if current and session["project"] and project_around(scope, current) == session["project"]:
        others.insert(1, projects.locate(current, scope.home)[0] or current)
    gone = f"the session's folder, {scope.home.shorten(began_in or 'unknown')}, is not there"
    for other in others:
        if folder := _on_disk(other):
            scope.notice(f"{gone}, so it goes on in {scope.home.shorten(folder)}")
            return folder
    raise FlexError(gone, hint="go to the folder in which to carry it on, and add --here")


def _on_disk(recorded: str | None) -> str | None:
    folder = spelling.local(recorded) if recorded else None
    return folder if folder and os.path.isdir(folder) else None
