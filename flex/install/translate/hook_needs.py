"""What a host's entry must allow for the hooks behind it: their time, and their tools."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flex.base import user_hooks
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts.dialect import HINT_CALLS, TOOL_EVENTS, Dialect
from flex.hosts.tool_patterns import host_matcher
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle
from flex.install.bundles.stored_hooks import stored_hooks_of
from flex.install.planning.hook_entries import SECONDS, SESSION_END_SECONDS
from flex.install.storage.ledger import Install, Ledger

OWN_SECONDS = 5
"""What flex takes around the hooks, on a busy machine."""


@dataclass(frozen=True)
class Need:
    seconds: int
    matcher: str = ""


@dataclass(frozen=True)
class ServedHook:
    """A hook that an entry runs."""

    bundle: str
    """flex's own for the user's hooks."""
    on: list[str]
    match: str
    timeout: float
    """How long the host waits for it, which is not at all for one in the background."""


def hooks_behind(home: Home, recorded: Ledger, bundle: Bundle, record: Install) -> list[ServedHook]:
    """Return the hooks that the record's entries run. At user scope, bundles share one entry for each event."""
    stored = {bundle.name: list(stored_hooks_of(bundle).values())}
    if record.scope == "user" and not record.apart:
        for other in recorded.installs.values():
            if (other.host, other.root) == (record.host, record.root) and other.caller and not other.apart:
                stored.setdefault(other.bundle, list(other.hooks.values()))
    if record.scope == "user" and flex_bundle.NAME in stored:
        with suppress(FlexError):  # The install tells the user.
            stored[flex_bundle.NAME] = user_hooks.for_host(home, record.host)
    return [_served(name, hook) for name, hooks in stored.items() for hook in hooks]


def _served(bundle: str, hook: dict[str, Any]) -> ServedHook:
    return ServedHook(bundle, hook["on"], hook["match"], 0 if hook.get("background") else hook["timeout"])


def need_of(event: str, hooks: Sequence[ServedHook]) -> Need:
    due = [hook for hook in hooks if event in hook.on]
    longest = max((hook.timeout for hook in due), default=0)
    if longest > user_hooks.QUICK_SECONDS:
        seconds = math.ceil(user_hooks.event_seconds(event, longest)) + OWN_SECONDS
    elif event == "session_end" and not longest:
        seconds = SESSION_END_SECONDS
    else:
        seconds = SECONDS
    if event not in TOOL_EVENTS:
        return Need(seconds)
    return Need(seconds, host_matcher([hook.match for hook in due]))


def hint_tools(dialect: Dialect) -> dict[str, str]:
    """Return the kinds of tool for each of `HINT_CALLS` that the host needs: those at which it takes context."""
    calls = {"hint_call": "shell|edit", "hint_result": "shell", "hint_failure": "shell"}
    if not dialect.takes("pre_tool", "context"):
        calls["hint_result"] = "shell|edit"
    if dialect.names.get("tool_failure") == dialect.names.get("post_tool"):
        del calls["hint_failure"]
    return {called: kinds for called, kinds in calls.items() if dialect.takes(HINT_CALLS[called], "context")}


def with_hints(needs: dict[str, Need], dialect: Dialect) -> dict[str, Need]:
    """Return the needs of a plugin, whose one call at each event serves the hints too."""
    needs = dict(needs)
    for called, kinds in hint_tools(dialect).items():
        names = host_matcher([kinds])
        need = needs.get(HINT_CALLS[called], Need(SECONDS, names))
        if need.matcher:
            need = Need(need.seconds, "|".join(dict.fromkeys(f"{need.matcher}|{names}".split("|"))))
        needs[HINT_CALLS[called]] = need
    return needs
