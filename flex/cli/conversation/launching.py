"""Gives the terminal to a host. Every user of the machine can read its arguments, so none holds stored text."""

import os
import signal
import sys
import tempfile
from subprocess import DEVNULL
from typing import NoReturn

import typer

from flex.base.system import WINDOWS, processes, programs
from flex.cli.conversation import codex_thread
from flex.cli.conversation.reading import run_in_front
from flex.cli.output import note
from flex.history import resuming
from flex.history.resuming import Resumption
from flex.serve.doctor.probe import Failed


def launch(planned: Resumption, program: str) -> NoReturn:
    os.chdir(planned.folder)
    # Some hosts believe this over the system.
    env = {**os.environ, "PWD": planned.folder}
    host, hand_over = planned.host, planned.hand_over
    if hand_over is None:
        _become([program, *planned.command[1:]], env)
    if host.start_in_thread:
        try:
            thread = codex_thread.new_thread(program, hand_over.recap, env)
        except Failed as failure:
            note(f"note: {host.title} is to read the recap from a file, since its app server {failure}")
        else:
            _become([program, *resuming.thread_command(host, hand_over, thread)[1:]], env)
    file = _private_file(hand_over.recap)
    if resuming.STDIN in host.start:
        os.dup2(os.open(file, os.O_RDONLY), 0)
    _become([program, *resuming.start_command(host, hand_over, file)[1:]], env)


def _become(command: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process, so that Ctrl-Z and the terminal's other signals work as they do without flex."""
    if WINDOWS:
        raise typer.Exit(run_in_front(programs.runnable(command), env=env))
    sys.stderr.flush()
    # Python ignores these, and a program that takes its place would too.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(command[0], command, env)


def _private_file(recap: str) -> str:
    """Return a file with the recap, which only the user can read, and which lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="flex-")
    janitor = [sys.executable, "-I", "-m", "flex.cli.conversation.janitor", str(os.getpid()), folder]
    processes.start_apart(janitor, cwd=os.path.dirname(folder), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    path = os.path.join(folder, resuming.RECAP_FILE)
    with open(path, "wb") as file:
        file.write(recap.encode())
    return path
