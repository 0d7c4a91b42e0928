"""Chooses the handlers of an event, and runs them side by side."""

from __future__ import annotations

import os
import time

from flex.hooks.answer import MEMORY, Answer
from flex.hooks.registry import OWN
from flex.hooks.translate import whole
from flex.hosts.dialect import TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.hooks.command import Running
    from flex.hooks.event import Event
    from flex.hooks.registry import Handler, Registry
    from flex.recall.session import Session

MEMORY_SECONDS = {"session_start": 3.0, "prompt": 2.0, "stop": 4.0, "pre_compact": 4.0, "session_end": 2.0}
SESSION_END_SECONDS = 2.0
"""Codex gives that event three at most."""

RUNNING = "FLEX_HOOK"
"""Names the hooks that a process descends from, so that a hook which starts an agent does not start itself again."""


def choose(
    registry: Registry, event: Event, named: str, only: str, in_project: bool
) -> tuple[bool, list[Handler], list[str]]:
    """Return whether memory runs, which commands do, and the bundles whose hooks are held back.

    The entry is in the config of the host `named`, and is for the bundle `only`, or else for all. Where several entries
    fire for one event, just one gets each handler.
    """
    if not registry.is_trusted:
        return False, [], []
    by_user = [one for one in registry.wirings if not one.project]
    served = {one.bundle for one in by_user if one.host == event.host}
    if in_project:
        wirings = [one for one in registry.wirings if one.host == named and _holds(one.project, event.cwd)]
        is_unwanted = named in registry.declined and not any(one.bundle == only for one in wirings)
        if named != event.host or only in served or is_unwanted:
            return False, [], []
    else:
        wirings = [one for one in by_user if one.host == named]
    bundles = {only} if only else {one.bundle for one in wirings if not one.is_apart} or {OWN}
    if named != event.host:
        bundles -= served
    handlers = [*(registry.own if OWN in bundles else ())]
    held = []
    for wiring in (one for one in wirings if one.bundle in bundles):
        enabled = [handler for handler in wiring.handlers if handler.enabled]
        # Most events take no text for the model, so the start of a session speaks for them all.
        is_due = any(event.name == "session_start" or applies(handler, event) for handler in enabled)
        if is_due and wiring.held_back():
            held.append(wiring.bundle)
        else:
            handlers += enabled
    unique = {handler.name: handler for handler in handlers if handler.enabled}
    due = [one for one in unique.values() if applies(one, event)]
    return OWN in bundles and event.name in MEMORY_SECONDS, due, held


def held_notice(bundle: str) -> str:
    """For the user and the model. It names no file, since a clone could spell an order in a file's name."""
    return (
        f"flex held back the hooks of the bundle '{bundle}': the user has not accepted them in their present form. "
        "`flex doctor` shows what changed and the `flex install` command that accepts it. Only the user may decide."
    )


def applies(handler: Handler, event: Event) -> bool:
    if event.name not in handler.on:
        return False
    if not handler.match or event.name not in TOOL_EVENTS:
        return True
    from flex.hosts import tools

    return tools.matches(handler.match, event)


def start(home: Home, handlers: list[Handler], event: Event) -> list[Running]:
    if not handlers:
        return []
    from flex.hooks.command import Running

    above = home.env.get(RUNNING, "").split()
    return [
        Running(
            handler,
            event,
            min(handler.timeout, SESSION_END_SECONDS) if event.name == "session_end" else handler.timeout,
            home.env | {RUNNING: " ".join([*above, handler.name])},
        )
        for handler in handlers
        if handler.name not in above
    ]


def ask_memory(home: Home, event: Event, session: Session | None = None) -> Answer:
    deadline = time.monotonic() + MEMORY_SECONDS[event.name]
    try:
        from flex import recall

        return Answer(MEMORY, context=whole(recall.handle(home, event, deadline, session)))
    except Exception as error:  # noqa: BLE001
        # A broken memory must cost the user neither their prompt nor their own hooks.
        return Answer(MEMORY, fault=f"failed with {type(error).__name__}: {error}")


def _holds(project: str, folder: str) -> bool:
    return bool(project) and (os.path.realpath(folder) + os.sep).startswith(os.path.realpath(project) + os.sep)
