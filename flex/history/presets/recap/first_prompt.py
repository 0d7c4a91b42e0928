"""The first prompt of a new session, which may be another host's, and the recap that goes with it."""

from __future__ import annotations

import re
import textwrap
from contextlib import suppress
from typing import Any, NamedTuple

from flex.base.errors import FlexError
from flex.history.presets.recap.preset import recap
from flex.hosts import HOSTS
from flex.query.answer import Ambiguous
from flex.query.run import run_sql
from flex.query.scope import Scope
from flex.text import fence, hand_over
from flex.text.excerpts import clipped, without_directives

Parts = dict[str, list[dict[str, Any]]]

MOST_CHARACTERS = 24_000
"""Hosts cut a long file that they attach."""
LONGEST_TEXT = 5_000
LINE_CHARACTERS = 300
WIDEST_LINE = 1_900
"""Gemini CLI cuts an attached file's lines at 2,000 characters."""
EARLIER_SESSIONS = 8

# Hosts attach the file that a prompt names as @path.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")


class HandOver(NamedTuple):
    request: str
    """It holds nothing of the session but its host and id."""
    recap: str
    """All that was stored, inside a fence."""

    @property
    def text(self) -> str:
        return f"{self.request}\n\n{self.recap}"


def first_prompt(scope: Scope, session: str) -> HandOver:
    parts = _recap(scope, session)
    (about,) = parts["session"]
    host = HOSTS[about["host"]].title if about["host"] in HOSTS else "earlier"
    session_id = about["session"] if re.fullmatch(r"[\w.:-]{1,200}", about["session"]) else "ID"
    sections = {
        "Session": _facts(about),
        "The user's requests, oldest first": _requests(scope, parts, EARLIER_SESSIONS),
        "Decisions": [_line(f"{row['by']}: {row['text']}") for row in parts["decisions"]],
        "Pull requests": [_pull_request(row) for row in parts["pull_requests"]],
        "Commits": [_line(row["sha"], row["subject"], row["branch"], row["note"]) for row in parts["commits"]],
        "Checks": [_check(row) for row in parts["checks"]],
        "Files changed": [_line(row["path"]) for row in parts["files"]],
        "The agent's last words": [_item(row["text"]) for row in reversed(parts["last_reply"])],
        "Left open": [_line(f"({row['kind']}) {row['text']}") for row in parts["open_ends"]],
    }
    _shorten(sections)
    lines = [fence.OPENING]
    for heading, items in sections.items():
        if items:
            lines += [f"{heading}:", *items]
    return HandOver(hand_over.request(host, session_id), "\n".join([*lines, fence.CLOSING]))


def _recap(scope: Scope, session: str) -> Parts:
    """Return `@recap`, with more of the three texts that the work rests on than a tool's reply has room for."""
    parts, whole = recap(scope, session, 0).parts, recap(scope, session, 1).parts
    for at in (0, -1) if parts["goal"] else ():
        parts["goal"][at]["asked"] = _both_ends(whole["goal"][at]["asked"])
    for reply in parts["last_reply"][:1]:
        (row,) = run_sql(scope, "SELECT content FROM messages WHERE id = ? LIMIT 1", (reply["id"],))
        reply["text"] = _both_ends(without_directives(row["content"]))
    return parts


def _both_ends(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    half = LONGEST_TEXT // 2
    return f"{text[:half]}\n[{len(text) - LONGEST_TEXT:,} characters are left out]\n{text[-half:]}"


def _facts(about: dict[str, Any]) -> list[str]:
    ended = about["ended"] and f"{about['ended']} UTC"
    facts = {"folder": about["cwd"], "branch": about["git_branch"], "last active": ended}
    return [_line(f"{name}: {value}") for name, value in facts.items() if value]


def _requests(scope: Scope, parts: Parts, hops: int) -> list[str]:
    """Return the requests. A session that was itself handed over has its goal in the one before it."""
    items = []
    for row in parts["goal"]:
        if row["turn"] == 1 and hops and (earlier := hand_over.session_in(row["asked"])):
            # It may have been forgotten since, or be hidden from this caller.
            with suppress(FlexError, Ambiguous):
                items += _requests(scope, _recap(scope, earlier), hops - 1)
            continue
        if row["in_reply_to"]:
            items.append(_item(f"(the agent had said) {row['in_reply_to']}"))
        items.append(_item(row["asked"], is_users=True))
    return items


def _pull_request(row: dict[str, Any]) -> str:
    return _line(row["url"] or (row["number"] and f"#{row['number']}"), row["did"], row["title"])


def _check(row: dict[str, Any]) -> str:
    since = "files were changed after it" if row["files_changed_since"] else None
    return _line(f"{row['kind']} {row['result']}", row["command"], since)


def _line(*values: object) -> str:
    return _item(clipped(" | ".join(str(value) for value in values if value), LINE_CHARACTERS))


def _item(text: str, *, is_users: bool = False) -> str:
    """Return a text as an item of a list. A user's request is an instruction by nature, so it gets no warning."""
    flag = f"({fence.FLAG}) " if not is_users and fence.reads_like_instruction(text) else ""
    lines = [_MENTION.sub("＠", fence.disarmed(line)) for line in _lines(text)]
    return f"- {flag}" + "\n  ".join(filter(None, lines))


def _lines(text: str) -> list[str]:
    return [piece for line in text.splitlines() for piece in textwrap.wrap(line, WIDEST_LINE, break_on_hyphens=False)]


def _shorten(sections: dict[str, list[str]]) -> None:
    """Take items out of the longest section until all fit. Its first and its latest stay longest."""
    left_out = 0
    while sum(len(item) + 1 for items in sections.values() for item in items) > MOST_CHARACTERS:
        longest = max(sections.values(), key=lambda items: (len(items) > 2, sum(map(len, items))))
        del longest[min(1, len(longest) - 1)]
        left_out += 1
    if left_out:
        sections["Session"].append(f"- {left_out} older items are left out, for lack of room")
