"""The ready hook `destructive`: stops shell commands that destroy what cannot be had back.

It denies what no task calls for, such as deleting a home or a disk, and asks about the rest.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from flex.hook import Event, Reply
from flex.ready.destructive import files, scripts
from flex.ready.destructive.places import Places
from flex.ready.guarding import UNREADABLE, calls_of, reply_to
from flex.ready.rules import ASK, DENY, Finding, Rules, has, only_tells
from flex.text.shell.call import Call, TooDeepError

_RULES = Rules(os.path.join(os.path.dirname(__file__), "rules.txt"))
_FORK_BOMB = r"(?<![\w:.])([\w:.]{1,20}) ?\(\) ?\{\s*\1 ?\| ?\1 ?&"
_DELETED_IN_BULK = ("docker", "podman", "redis-cli")
_DESTRUCTIVE_VERBS = ("destroy", "delete", "drop", "purge", "wipe", "nuke", "erase", "terminate", "teardown")
_SKIP_QUESTIONS = {"--force", "--yes", "-y", "--all", "--confirm", "--auto-approve", "--no-confirm", "--no-input"}
_TAKE_ANY_WORDS = ("echo", "printf", "grep", "rg", "git")


def handle(event: Event) -> Reply | None:
    try:
        return reply_to("destructive", list(_findings(event)))
    except TooDeepError:
        return reply_to("destructive", [UNREADABLE])


def _findings(event: Event) -> Iterator[Finding]:
    calls = calls_of(event)
    calls += [inner for call in calls for inner in scripts.commands_in_program(call)]
    places = Places(event.cwd)
    for call in calls:
        # The rm of macOS takes a late `--help` for a file.
        if only_tells(call) and call.program != "rm":
            continue
        yield from files.findings(call, places)
        yield from scripts.findings(call)
        if finding := _RULES.find(call):
            yield finding
        elif _insists_on_destroying(call):
            yield Finding(ASK, f"tells {call.program} to destroy something, and not to ask first")
        if _deletes_in_bulk(call):
            yield Finding(ASK, f"has {call.program} delete whatever is listed")
    if any(map(_pipes_to_itself, calls)) and re.search(_FORK_BOMB, event.command):
        yield Finding(DENY, "starts processes until the machine stops")
    if scripts.runs_a_download(calls):
        yield Finding(ASK, "runs a script that it has just downloaded, unread")


def _insists_on_destroying(call: Call) -> bool:
    """Return whether a program that no rule knows gets a destructive verb, with a flag that skips its own question."""
    if call.program in _TAKE_ANY_WORDS or _SKIP_QUESTIONS.isdisjoint(call.words):
        return False
    return any(word.lower().rpartition(":")[2] in _DESTRUCTIVE_VERBS for word in call.operands[:3])


def _deletes_in_bulk(call: Call) -> bool:
    is_listed = call.takes_operands and call.program in _DELETED_IN_BULK
    return is_listed and has(call.operands, "rm", "rmi", "kill", "del", "unlink")


def _pipes_to_itself(call: Call) -> bool:
    return call.piped_from is not None and len(call.words) == 1 and call.words == call.piped_from.words
