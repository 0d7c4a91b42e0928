"""Reads a conversation, a page at a time or whole."""

from __future__ import annotations

import bisect
from typing import Any, Literal

from flex.base.errors import FlexError
from flex.history.cost import table as prices
from flex.history.outcomes.summary import last_branch
from flex.history.presets import resolve
from flex.history.presets.transcript.messages import read_messages
from flex.history.presets.transcript.model import Ending, Message, Page, Row, SubAgent, Turn
from flex.history.presets.transcript.threads import Child, Thread, main_thread
from flex.query.scope import Scope

PAGE_MESSAGES = 80
LEAD_MESSAGES = 10
"""How many come before the message at which a page is opened."""
PAGE_CHARACTERS = 12_000
"""The most of one message's text that a page holds."""
WHOLE_CHARACTERS = 1_000_000
DEEPEST = 8
"""Sub-agents of sub-agents are read down to here."""

Side = Literal["around", "from", "before", "start", "end"]

_SESSION = """SELECT session_id, host, project, title, kind, primary_cwd, start_time, end_time, message_count,
        parent_session_id, forked_from
    FROM sessions WHERE session_id = ?"""
_PLACE = """SELECT n, s, session_id, agent_id
    FROM _raw_chunks CROSS JOIN _raw_messages USING (n) CROSS JOIN _raw_sessions USING (s) WHERE id = ?"""
_SPENT = """SELECT model, sum(cost_usd) AS cost, sum(output_tokens) AS tokens FROM usage WHERE turn_id = ?
    GROUP BY model ORDER BY tokens DESC"""
_COMMITS = """SELECT sha, subject, branch, action, replaced, evidence, chunk_id FROM commits
    WHERE chunk_id IN (SELECT id FROM _enrich_commits CROSS JOIN _raw_chunks USING (n) WHERE turn = ?)
    ORDER BY timestamp, step"""
_PULL_REQUESTS = """SELECT number, url, title, action, chunk_id FROM pull_requests
    WHERE chunk_id IN (SELECT id FROM _enrich_pull_requests CROSS JOIN _raw_chunks USING (n) WHERE turn = ?)
    ORDER BY timestamp, step"""


def read_page(scope: Scope, given: str, side: Side = "around") -> Page:
    """Return a page of a session, given the start of its id; or the page on that `side` of a message, given its id."""
    thread, n = find_thread(scope, given)
    total = len(thread.numbers)
    at = 0 if n is None else thread.numbers.index(n)
    start = {
        "around": min(at - LEAD_MESSAGES, total - PAGE_MESSAGES),
        "from": at,
        "before": at - PAGE_MESSAGES,
        "start": 0,
        "end": total - PAGE_MESSAGES,
    }[side]
    stop = at if side == "before" and at else max(start, 0) + PAGE_MESSAGES
    prices.update_for_query(scope)
    return _Reading(thread, None).page(max(start, 0), min(stop, total))


def read_whole(scope: Scope, given: str) -> Page:
    """Return all of a session as one page, with its calls' details and its sub-agents' pages."""
    thread = main_thread(*resolve.find_session(scope, given))
    prices.update_for_query(scope)
    return _Reading(thread, [thread]).page(0, len(thread.numbers))


def read_message(scope: Scope, message_id: str) -> tuple[Message, Row]:
    """Return one message whole, or a call with its details; and its session."""
    thread, n = find_thread(scope, message_id)
    if n is None:
        raise FlexError(f"there is no message with the id {message_id!r}", hint="it may have been forgotten")
    message = read_messages(thread.member, [n], WHOLE_CHARACTERS, details=True)[n]
    return message, _Reading(thread, None).session()


def find_thread(scope: Scope, given: str) -> tuple[Thread, int | None]:
    """Return the thread that an id names, and the message's number if it is a message's."""
    for member in scope.members:
        if place := member.db.execute(_PLACE, (given,)).fetchone():
            n, s, session_id, agent_id = place
            return Thread(member, s, session_id, agent_id), n
    return main_thread(*resolve.find_session(scope, given)), None


class _Reading:
    def __init__(self, thread: Thread, path: list[Thread] | None) -> None:
        """With a `path`, which leads from the main agent down to this one, all is read whole."""
        self._thread = thread
        self._path = path

    def page(self, start: int, stop: int) -> Page:
        thread = self._thread
        numbers = thread.numbers
        messages = self._messages(numbers[start:stop])
        starts = [at for at, n in enumerate(numbers) if n in thread.openings]
        turns: list[Turn] = []
        for at in range(start, stop):
            message = messages[numbers[at]]
            if numbers[at] in thread.openings:
                turns.append(Turn(bisect.bisect(starts, at), message, [], None))
            elif turns:
                turns[-1].steps.append(message)
            else:
                turns.append(Turn(bisect.bisect(starts, at), None, [message], None))
            if at + 1 == len(numbers) or numbers[at + 1] in thread.openings:
                opening = numbers[starts[turns[-1].number - 1]] if turns[-1].number else None
                following = numbers[at + 1] if at + 1 < len(numbers) else None
                turns[-1].ending = self._ending(opening, message, following, is_first=opening in (None, numbers[0]))
        later_id = thread.member.id_of(numbers[stop]) if stop < len(numbers) else None
        return Page(self.session(), thread.agent_id, turns, messages[numbers[start]].id, start, later_id, len(numbers))

    def session(self) -> Row:
        thread = self._thread
        (session,) = self._rows(_SESSION, (thread.session_id,))
        return session | {"git_branch": last_branch(thread.member.db, thread.s)}

    def _messages(self, numbers: list[int]) -> dict[int, Message]:
        thread, whole = self._thread, self._path is not None
        messages = read_messages(thread.member, numbers, WHOLE_CHARACTERS if whole else PAGE_CHARACTERS, details=whole)
        for child in thread.children:
            message = messages.get(thread.starting_calls.get(child.name, 0))
            if message and message.call:
                message.call.sub_agent = self._sub_agent(child)
        return messages

    def _sub_agent(self, child: Child) -> SubAgent | None:
        thread = self._thread.of_child(child)
        sub_agent = thread.as_sub_agent()
        if sub_agent and self._path and len(self._path) <= DEEPEST:
            # Damaged or edited transcripts can hold a cycle.
            is_above = any((each.s, each.agent_id) == (thread.s, thread.agent_id) for each in self._path)
            if not is_above:
                sub_agent.page = _Reading(thread, [*self._path, thread]).page(0, len(thread.numbers))
        return sub_agent

    def _ending(self, opening: int | None, last: Message, following: int | None, *, is_first: bool) -> Ending:
        openings = self._thread.openings
        began = openings[opening] if opening else None
        seconds = last.timestamp - began if began and last.timestamp else None
        since = None if is_first else began
        until = openings[following] if following else None
        ending = Ending(seconds, None, 0, [], [], [], self._unnamed_sub_agents(since, until))
        if opening is None:
            return ending
        for spent in self._rows(_SPENT, (self._thread.member.id_of(opening),)):
            ending.output_tokens += spent["tokens"]
            if spent["cost"] is not None:
                ending.cost_usd = (ending.cost_usd or 0) + spent["cost"]
            if spent["model"]:
                ending.models.append(spent["model"])
        ending.commits = self._rows(_COMMITS, (opening,))
        ending.pull_requests = self._rows(_PULL_REQUESTS, (opening,))
        return ending

    def _unnamed_sub_agents(self, since: int | None, until: int | None) -> list[SubAgent]:
        """Return those that began in that time and that no call names. They are shown under the session's own turns."""
        thread = self._thread
        if not thread.is_main:
            return []
        found = []
        for child in thread.children:
            started = child.started or 0
            is_in_time = (since is None or since <= started) and (until is None or started < until)
            if is_in_time and child.name != thread.agent_id and child.name not in thread.starting_calls:
                found.append(self._sub_agent(child))
        return [sub_agent for sub_agent in found if sub_agent]

    def _rows(self, select: str, values: Any) -> list[Row]:
        cursor = self._thread.member.db.execute(select, values)
        return [dict(zip((column[0] for column in cursor.get_description()), row, strict=True)) for row in cursor]
