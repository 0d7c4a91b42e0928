"""Codex runs a hook only after the user's review, which it files under the hook's position.

flex never writes a review. It reads them, and moves the user's along when it takes out an entry ahead of theirs.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from flex.base.home import Home
from flex.hosts import HOSTS
from flex.hosts.dialect import HookFile
from flex.install.formats.document import Document, digest
from flex.install.formats.syntax import Unfit
from flex.install.planning import hook_entries
from flex.install.planning.plan import Plan
from flex.install.storage import disk
from flex.install.storage.ledger import Install

_STATE = ("hooks", "state")
_Position = tuple[str, int, int]
"""The event, the place of the hook's group in its list, and the hook's place in that group."""


def waiting(home: Home, install: Install, planned: Plan | None = None) -> int:
    """Return how many of the entries that call flex have no review yet."""
    if (files := _files(home, install)) is None:
        return 0
    hooks_file, config = files
    try:
        hooks = (planned and planned.opened(hooks_file)) or Document("json", disk.read(hooks_file))
        state = (planned and planned.opened(config)) or Document("toml", disk.read(config))
    except Unfit:
        return 0
    reviews = {position: review for position, (_, review) in _reviews(state, hooks_file).items()}
    return sum(
        reviews.get(position, {}).get("trusted_hash") != _hash(position[0], handler, matcher)
        and reviews.get(position, {}).get("enabled") is not False
        for position, matcher, handler in _handlers(hooks)
        if f" hook run {install.host} " in str(handler.get("command"))
    )


def reminder(install: Install, where: str = "") -> str:
    return f"{HOSTS[install.host].title} skips flex's hooks{where} until you have reviewed them: {_how(install)}"


def carry_over(plan: Plan, installs: Iterable[Install]) -> None:
    """Keep each review with its hook, in the hook files that this plan changes."""
    reviewed = {files: one for one in installs if (files := _files(plan.home, one))}
    for (hooks_file, config), install in reviewed.items():
        if (after := plan.opened(hooks_file)) is None:
            continue
        moves = _moves(Document("json", disk.read(hooks_file)), after)
        if not moves:
            continue
        moved, title = f"your own hooks moved up in {hooks_file}", HOSTS[install.host].title
        try:
            is_done = _move(plan, config, hooks_file, moves)
        except Unfit:
            plan.notices.append(f"{moved}, and {title} runs them after a new review: {_how(install)}")
            continue
        if is_done:
            plan.notices.append(f"{moved}; {title}'s trust in them moved with them")


def _move(plan: Plan, config: str, hooks_file: str, moves: dict[_Position, _Position]) -> bool:
    """Move the reviews in `config` to their hooks' new positions. Return whether there were any."""
    reviews = _reviews(Document("toml", disk.read(config)), hooks_file)
    moving = [old for old in sorted(moves) if old in reviews]
    if not moving:
        return False
    if not disk.is_writable(config):
        raise Unfit("is read-only")
    document = plan.open(config, "toml")
    # Hooks only ever move up, so in this order no review is overwritten before it has moved.
    for old in moving:
        key, review = reviews[old]
        file = key.rsplit(":", 3)[0]
        event, group, inner = moves[old]
        document.put((*_STATE, f"{file}:{event}:{group}:{inner}"), review)
        document.remove((*_STATE, key))
    return True


def _moves(before: Document, after: Document) -> dict[_Position, _Position]:
    """Return the new position of each hook that has moved, by its old one."""
    now: dict[str, list[_Position]] = {}
    for position, matcher, handler in _handlers(after):
        now.setdefault(digest([position[0], matcher, handler]), []).append(position)
    moves = {}
    for position, matcher, handler in _handlers(before):
        places = now.get(digest([position[0], matcher, handler]))
        if places and (new := places.pop(0)) != position:
            moves[position] = new
    return moves


def _how(install: Install) -> str:
    way = HOSTS[install.host].scopes[install.scope].hooks
    return way.review if isinstance(way, HookFile) else ""


def _files(home: Home, install: Install) -> tuple[str, str] | None:
    """Return the hook file and the config that holds the reviews, or None for a host that asks for none."""
    host = HOSTS.get(install.host)
    way = host.scopes[install.scope].hooks if host else None
    if not (host and isinstance(way, HookFile) and way.review):
        return None
    folder = install.root if install.scope == "user" else str(host.folder(home))
    config = host.scopes["user"].servers[0].file
    return way.file.resolve(home, install.root), config.resolve(home, folder)


def _handlers(hooks: Document) -> Iterator[tuple[_Position, Any, dict[str, Any]]]:
    """Yield each hook's position, matcher and definition."""
    events = hooks.get(("hooks",))
    if not isinstance(events, dict):
        return
    for event, groups in events.items():
        snake_case = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for group, inner, handler in hook_entries.handlers(groups):
            yield (snake_case, group, inner), groups[group].get("matcher"), handler


def _reviews(config: Document, hooks_file: str) -> dict[_Position, tuple[str, dict[str, Any]]]:
    """Return the key and the value of each review of a hook in that file."""
    state = config.get(_STATE)
    if not isinstance(state, dict):
        return {}
    found = {}
    for key, review in state.items():
        parts = re.fullmatch(r"([^\0]+):(\w+):(\d+):(\d+)", key)
        if not (parts and isinstance(review, dict)):
            continue
        file, event, group, inner = parts.groups()
        if os.path.realpath(file) == os.path.realpath(hooks_file):
            found[event, int(group), int(inner)] = key, review
    return found


def _hash(event: str, handler: dict[str, Any], matcher: Any) -> str:
    """Return the hash that Codex stores when the user trusts this hook."""
    definition = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **handler}]}
    if matcher:
        definition["matcher"] = matcher
    text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()
