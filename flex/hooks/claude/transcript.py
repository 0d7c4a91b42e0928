"""The file at `transcript_path` in another host: the session in Claude Code's form, for as long as the hook runs."""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import suppress

from flex.base import fast_json, limits
from flex.base.errors import FlexError
from flex.base.system.processes import python_command
from flex.hooks.claude.payloads import as_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.event import Event

CONVERT_SECONDS = 3

_KEPT_SECONDS = 3 * 3600
_SCRIPT_BYTES = 1_000_000
_CONVERTER = "flex.history.claude_transcript"
"""It is a process of its own, so that it can be given a deadline, and hooks need not know the readers."""
_RARE_EVENTS = ("stop", "subagent_stop", "pre_compact")

_written: set[str] = set()


def write(home: Home, event: Event, command: list[str], variables: dict[str, str]) -> str:
    """Make the file and return its path. It is empty where the hook shows no sign of reading it."""
    try:
        folder = home.make("run", "transcripts")
        _drop_left_behind(folder)
        path = os.path.join(folder, f"{os.urandom(8).hex()}.jsonl")
        _written.add(path)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "a+b") as file:
            is_wanted = event.name in _RARE_EVENTS or _mentions_it(command, home.env | variables, event.cwd)
            if is_wanted and event.session and not event.replay:
                _convert(home, event, file.fileno())
            file.seek(0)
            file.writelines(_latest_words(event, file.read()))
    except (OSError, FlexError):
        # Few hooks read it, and a full disk must not keep the others from running.
        return os.devnull
    return path


def line(role: str, content: object, session: str) -> bytes:
    return as_line({"type": role, "sessionId": session, "message": {"role": role, "content": content}})


def remove(path: str) -> None:
    if path in _written:
        _written.discard(path)
        with suppress(OSError):
            os.unlink(path)


def remove_all() -> None:
    for path in _written.copy():
        remove(path)


def _convert(home: Home, event: Event, descriptor: int) -> None:
    command = python_command(_CONVERTER, event.host, event.session, event.transcript or "")
    seconds = 1 if event.name == "session_end" else CONVERT_SECONDS
    with suppress(subprocess.TimeoutExpired, ValueError):
        subprocess.run(
            command, stdout=descriptor, stderr=subprocess.DEVNULL, env=home.env, timeout=seconds, check=False
        )


def _latest_words(event: Event, converted: bytes) -> list[bytes]:
    """Return the lines that the host's own record lacks, since it writes late or keeps none."""
    lines = []
    if converted and not converted.endswith(b"\n"):
        lines.append(b"\n")
    if event.prompt and not converted:
        lines.append(line("user", event.prompt, event.session))
    content = [{"type": "text", "text": event.reply}]
    last = fast_json.parse_object(converted.rstrip().rpartition(b"\n")[2]) or {}
    if event.reply and last.get("message", {}).get("content") != content:
        lines.append(line("assistant", content, event.session))
    return lines


def _mentions_it(command: list[str], env: dict[str, str], cwd: str) -> bool:
    """Return whether the command, or a script that it names, has the word `transcript_path`."""
    text = " ".join(command)
    if "transcript_path" in text:
        return True
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "HOME"):
        text = text.replace(f"${{{name}}}", env.get(name, "")).replace(f"${name}", env.get(name, ""))
    for word in {*command, *text.split('"'), *text.replace('"', "").replace("'", "").split()}:
        with suppress(OSError, ValueError, limits.OverLimit):
            path = os.path.join(cwd, os.path.expanduser(word))
            if os.path.isfile(path) and b"transcript_path" in limits.read_whole(path, _SCRIPT_BYTES):
                return True
    return False


def _drop_left_behind(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
