"""Real git repositories, and sessions that work in them."""

import os
import subprocess

from flex.base.home import Home
from flex.cell.refresh import refresh
from flex.history import setup as history_setup
from flex.history.readers import SOURCES

# Each commit would otherwise start another git, to see whether the repository needs tidying.
SETTINGS = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "maintenance.auto=false")


def git(folder, *arguments, date=None):
    folder.mkdir(parents=True, exist_ok=True)
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
    return subprocess.run(
        ["git", *SETTINGS, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, **dates},
        check=True,
        capture_output=True,
        text=True,
    ).stdout.strip()


def repository(folder, *options, remote=None):
    git(folder, "init", *options)
    # Its own message, or two that are made in one second would have the same first commit.
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}", date="2026-01-01T00:00:00Z")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def commit(folder, message, files=None, date=None):
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", message, date=date)
    return git(folder, "rev-parse", "HEAD")


def index(home, *sessions):
    """Save the sessions and do what `flex init --no-embed` does for their hosts, without starting a process."""
    for session in sessions:
        session.save(home)
    for host in dict.fromkeys(session.host for session in sessions):
        refresh(Home(), history_setup.set_up(Home(), SOURCES[host], embed=False))


def bash(session, command, output="", **outcome):
    return session.tool("Bash", {"command": command}, output, **outcome)


def write(session, path, content, output="File created successfully"):
    return session.tool("Write", {"file_path": str(path), "content": content}, output)


def edit(session, path, old, new, output="Updated", **outcome):
    return session.tool("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, output, **outcome)


def read(session, path, content):
    numbered = "\n".join(f"{number:6}→{line}" for number, line in enumerate(content.splitlines(), 1))
    return session.tool("Read", {"file_path": str(path)}, numbered)


def apply_patch(thread, body):
    patch = f"*** Begin Patch\n{body}\n*** End Patch"
    return thread.tool("apply_patch", patch, "Success. Updated the following files:")
