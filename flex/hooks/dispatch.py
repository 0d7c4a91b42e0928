"""Chooses the handlers of an event, and answers for the guards that cannot run."""

from __future__ import annotations

import os
import time

from flex.base.home import current_folder
from flex.hooks.answers import Answer, failed
from flex.hooks.fields import valid_unicode
from flex.hooks.registry import OWN, is_in
from flex.hooks.reply import Reply
from flex.hosts.dialect import TOOL_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.base.home import Home
    from flex.hooks.event import Event
    from flex.hooks.registry import Handler, Registry, Wiring

ENTRY = "flex"
"""The hook's name in a fault that no handler caused."""


class InProcessHandler:
    """A handler that is a function, and so starts no process. It runs wherever flex's own bundle is wired."""

    def __init__(self, name: str, seconds: dict[str, float], function: Callable[[Home, Event, float], str]) -> None:
        self.name = name
        self.seconds = seconds
        """The events that it handles, each with the time that it may take."""
        self._function = function
        """It gets its deadline on the monotonic clock, and returns the context for the model."""

    def answer(self, home: Home, event: Event) -> Answer:
        deadline = time.monotonic() + self.seconds[event.name]
        try:
            context = self._function(home, event, deadline)
        except Exception as error:  # noqa: BLE001
            # A broken handler must cost the user neither their prompt nor their other hooks.
            return Answer(self.name, fault=f"failed with {type(error).__name__}: {error}")
        # A cut could leave a tag of its context open.
        return Answer(self.name, Reply(context=valid_unicode(context)), may_cut=False)


class Entry:
    """The entry in a host's config that started this process."""

    def __init__(self, host: str, bundle: str, *, in_project: bool) -> None:
        self.host = host
        """The host whose config holds it. Some hosts also run another's entries."""
        self.bundle = bundle
        """The one bundle that it is for, or "" if it is for all."""
        self.in_project = in_project


class Chosen:
    """What runs for one event."""

    def __init__(self) -> None:
        self.commands: list[Handler] = []
        self.in_process: InProcessHandler | None = None
        self.stand_ins: list[Answer] = []
        """What flex says in place of the hooks that may not run, or that it cannot find."""


def choose(home: Home, registry: Registry, in_process: InProcessHandler, entry: Entry, event: Event) -> Chosen:
    """Return the handlers that this entry runs. Where several entries fire for one event, only one gets each."""
    chosen = Chosen()
    if event.name == "pre_tool":
        chosen.stand_ins += [unchecked(f"{problem.message}; {problem.hint}") for problem in registry.problems]
    if not registry.is_trusted:
        return chosen
    bundles, wirings = _bundles_of(registry, entry, event)
    handlers: list[Handler] = []
    own = _without_those_that_the_host_runs(home, registry.own, entry, event)
    own = [handler for handler in own if not _is_mirrored_too(registry, handler, event)]
    if OWN in bundles:
        handlers += own
        if event.name in in_process.seconds:
            chosen.in_process = in_process
    for wiring in wirings:
        if wiring.bundle not in bundles:
            continue
        enabled = [handler for handler in wiring.handlers if handler.enabled]
        due = [handler for handler in enabled if applies(handler, event)]
        # Most events take no text for the model, so the start of a session speaks for them all.
        if (due or (enabled and event.name == "session_start")) and wiring.held_back():
            chosen.stand_ins += _held_back(wiring.bundle, due, event)
        else:
            handlers += due
    by_name = {handler.name: handler for handler in handlers if handler.enabled}
    chosen.commands = [handler for handler in by_name.values() if applies(handler, event)]
    return chosen


def other_guards(registry: Registry, chosen: Chosen, event: Event) -> list[Handler]:
    """Return the `pre_tool` hooks that this entry did not choose. Their own entries see only the call as it was."""
    handlers = list(registry.own) if OWN in {one.bundle for one in registry.wirings if one.host == event.host} else []
    for wiring in registry.wirings:
        is_here = wiring.host == event.host and (not wiring.project or _is_at_work_in(wiring.project, event))
        if is_here and not wiring.held_back():
            handlers += wiring.handlers
    taken = {handler.name for handler in chosen.commands}
    by_name = {handler.name: handler for handler in handlers if handler.enabled and handler.name not in taken}
    return [handler for handler in by_name.values() if "pre_tool" in handler.on]


def unchecked(why: str) -> Answer:
    """Return the question for the user when flex cannot tell which guards there are, or cannot run any."""
    way_out = "In a terminal, `flex doctor` says more, and `flex install --no-hooks` turns all hooks off."
    return Answer(ENTRY, Reply(ask=f"flex could not check this call: {why}. {way_out}"))


def applies(handler: Handler, event: Event) -> bool:
    """Return whether the handler asked for this event, and for its tool. A call that is not known may be any."""
    if event.name not in handler.on:
        return False
    # Some hosts fire both events after a call that failed. Claude Code's hooks expect only one, and none gets it twice.
    if event.name == "post_tool" and event.error and (handler.format == "claude" or "tool_failure" in handler.on):
        return False
    if not handler.match or not event.tool or event.name not in TOOL_EVENTS:
        return True
    from flex.hooks import tools

    return tools.matches(handler.match, event)


def _held_back(bundle: str, due: list[Handler], event: Event) -> list[Answer]:
    """Answer for a bundle's hooks that the user has not accepted.

    The notice is for the user and the model. It names no file, since a file's name could spell an order.
    """
    notice = (
        f"flex held back the hooks of the bundle '{bundle}': the user has not accepted them in their present form. "
        "`flex doctor` shows what changed and the `flex install` command that accepts it. Only the user may decide."
    )
    answers = [Answer(bundle, Reply(context=notice, message=notice))]
    for handler in due:
        if event.name == "pre_tool" and handler.on_error != "allow":
            why = "is held back until the user accepts its changes (see `flex doctor`)"
            answers.append(Answer(handler.name, failed(handler, event.name, why).reply))
    return answers


def _without_those_that_the_host_runs(home: Home, own: list[Handler], entry: Entry, event: Event) -> list[Handler]:
    """Leave out the imported hooks that this host gets from Claude Code's settings, or has in its own."""
    if not any(handler.imported_from for handler in own):
        return own
    from flex.hooks.claude import following

    # Whether VS Code reads those settings is the user's choice, which shows when it runs flex's entry in them.
    is_in_those_settings = entry.host == "claude-code" and not entry.in_project
    if is_in_those_settings and event.host != entry.host:
        following.note_guest(home, event)
    runs_them = is_in_those_settings or following.is_guest(home, event)
    return [one for one in own if not (one.imported_from and (runs_them or event.host in one.skip_hosts))]


def _is_mirrored_too(registry: Registry, handler: Handler, event: Event) -> bool:
    """`flex hook import` may come after a `flex mirror` that brought the same hook to this host."""
    if not handler.imported_from:
        return False
    wirings = [one for one in registry.wirings if (one.bundle, one.host) == ("mirror-claude-code", event.host)]
    call = (handler.on, handler.command, handler.matcher, handler.condition)
    copies = [one for wiring in wirings for one in wiring.handlers if one.enabled]
    return any((one.on, one.command, one.matcher, one.condition) == call for one in copies)


def _bundles_of(registry: Registry, entry: Entry, event: Event) -> tuple[set[str], list[Wiring]]:
    """Return the bundles that this entry answers for, and the wirings in its config."""
    user_wirings = [wiring for wiring in registry.wirings if not wiring.project]
    in_scope = user_wirings
    if entry.in_project:
        in_scope = [wiring for wiring in registry.wirings if wiring.project and _is_at_work_in(wiring.project, event)]
    wirings = [wiring for wiring in in_scope if wiring.host == entry.host]
    sharing = {wiring.bundle for wiring in wirings if not wiring.is_apart}
    bundles = {entry.bundle} if entry.bundle else (sharing or {OWN})

    # A host that runs several hosts' entries gets each bundle from its own, or else from Claude Code's.
    better_hosts = {event.host, "claude-code"} - {entry.host} if entry.host != event.host else set()
    bundles -= {wiring.bundle for wiring in in_scope if wiring.host in better_hosts}
    if entry.in_project:
        bundles -= {wiring.bundle for wiring in user_wirings if wiring.host in better_hosts | {event.host, entry.host}}
        is_unwanted = entry.host in registry.declined and OWN not in {wiring.bundle for wiring in wirings}
        # A teammate's install may have given the guest flex's entries too, of which this ledger knows nothing.
        if is_unwanted or entry.host != event.host:
            bundles.discard(OWN)
    return bundles, wirings


def _is_at_work_in(project: str, event: Event) -> bool:
    """Return whether the event or its session is in the project.

    A call does not escape the project's guards by running in another folder than the session began in.
    """
    folders = [event.cwd]
    if event.name in TOOL_EVENTS:
        folders += [current_folder() or "", os.environ.get("CLAUDE_PROJECT_DIR", "")]
    return any(folder and is_in(folder, project) for folder in folders)
