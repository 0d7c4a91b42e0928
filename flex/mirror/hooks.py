"""Reads the hooks in a host's own settings."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from flex.catalogue.readers.files import first_text, table
from flex.hosts.dialect import HookFile
from flex.install.bundles import claude_hooks
from flex.install.dotfiles import hook_calls
from flex.install.planning import hook_entries
from flex.mirror.holdings import Holdings

CLAUDES_FORMAT = ("claude-code", "codex")
"""Their hooks read and print what Claude Code's do, which flex can give them in any host."""


class Handler(NamedTuple):
    event: str
    """The host's name for it."""
    matcher: object
    value: dict[str, Any]
    is_off: bool

    @property
    def line(self) -> str:
        return first_text(self.value, *hook_calls.LINE_KEYS) or ""


def handlers(holdings: Holdings) -> Iterator[Handler]:
    """Yield the user's own handlers, without the entries that call flex."""
    states = table(holdings.main_config, "hooks", "state")
    for path, settings, lists in _lists(holdings):
        for event, entries in lists.items():
            for group, at, value in hook_entries.handlers(entries):
                if any(call.is_alone for call in hook_calls.calls([value], holdings.home)):
                    continue
                in_codex = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
                state = table(states, f"{path}:{in_codex}:{group}:{at}")
                is_off = settings.get("disableAllHooks") is True or state.get("enabled") is False
                yield Handler(event, entries[group].get("matcher"), value, is_off)


def in_claudes_format(handler: Handler) -> claude_hooks.Listed:
    matcher = handler.matcher
    if isinstance(matcher, str):
        # Codex's one tool for edits.
        matcher = re.sub(r"\bapply_patch\b", "(Edit|Write)", matcher)
    return claude_hooks.read({handler.event: [{"matcher": matcher, "hooks": [handler.value]}]})[0]


def _lists(holdings: Holdings) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Yield each file that has hooks, its values, and its lists of entries by event."""
    way = holdings.scope.hooks
    if not isinstance(way, HookFile):
        return
    paths = [holdings.resolve(way.file)]
    folder, name = os.path.split(paths[0])
    if name == "flex.json" and os.path.isdir(folder):
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    for path in paths:
        settings = holdings.config(path, way.syntax)
        if not way.under:
            yield path, settings, settings
            continue
        # Antigravity groups hooks under names of the user's choosing.
        for key in way.under if way.under == ("hooks",) else settings:
            yield path, settings, hook_entries.by_event(settings.get(key))
    for path in way.hides.matches(holdings.home, holdings.root) if way.hides else ():
        settings = holdings.config(path, way.syntax)
        yield path, settings, table(settings, "hooks")
    if holdings.host.name == "codex":
        config = holdings.main_config
        yield holdings.resolve(holdings.scope.servers[0].file), config, table(config, "hooks")
