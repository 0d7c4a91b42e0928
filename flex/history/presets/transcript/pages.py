"""Reads a conversation, a page at a time or whole."""

from __future__ import annotations

from typing import Literal

from flex.base.errors import FlexError
from flex.history.cost import table as prices
from flex.history.outcomes.summary import last_branch
from flex.history.presets import resolve
from flex.history.presets.transcript.messages import read_messages
from flex.history.presets.transcript.model import Ending, Message, Page, Row, SubAgent, Turn
from flex.history.presets.transcript.threads import Child, Thread, Threads
from flex.query.member import Member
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
_SPENT = """SELECT model, sum(cost_usd) AS cost, count(*) - count(cost_usd) AS unpriced, sum(output_tokens) AS tokens
    FROM usage WHERE turn_id = ? GROUP BY model ORDER BY tokens DESC"""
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
    thread = Threads(*resolve.find_session(scope, given)).main
    prices.update_for_query(scope)
    return _Reading(thread, []).page(0, len(thread.numbers))


def read_message(scope: Scope, message_id: str) -> tuple[Message, Row]:
    """Return one message whole, or a call with its details; and its session."""
    place = _place(scope, message_id)
    if place is None:
        raise FlexError(f"there is no message with the id {message_id!r}", hint="it may have been forgotten")
    member, n, _, session_id, _ = place
    (session,) = _rows(member, _SESSION, session_id)
    return read_messages(member, [n], WHOLE_CHARACTERS, details=True)[n], session


def find_thread(scope: Scope, given: str) -> tuple[Thread, int | None]:
    """Return the thread that an id names, and the message's number if it is a message's."""
    if place := _place(scope, given):
        member, n, s, session_id, agent_id = place
        return Threads(member, s, session_id).by_agent[agent_id], n
    return Threads(*resolve.find_session(scope, given)).main, None


def _place(scope: Scope, message_id: str) -> tuple[Member, int, int, str, str | None] | None:
    for member in scope.members:
        if row := member.db.execute(_PLACE, (message_id,)).fetchone():
            n, s, session_id, agent_id = row
            return member, n, s, session_id, agent_id
    return None


def _rows(member: Member, select: str, value: str | int) -> list[Row]:
    cursor = member.db.execute(select, (value,))
    return [dict(zip((column[0] for column in cursor.get_description()), row, strict=True)) for row in cursor]


class _Reading:
    def __init__(self, thread: Thread, above: list[Thread] | None) -> None:
        """With `above`, the agents that led to this one, all is read whole."""
        self._thread = thread
        self._session = thread.session
        self._member = thread.session.member
        self._above = above

    def page(self, start: int, stop: int) -> Page:
        numbers, openings = self._thread.numbers, self._thread.openings
        messages = self._messages(numbers[start:stop])
        number = len(openings.keys() & numbers[:start])
        # Turn 0 has no opening, and none follows the last.
        bounds = [None, *openings, None]
        turns: list[Turn] = []
        for at in range(start, stop):
            message = messages[numbers[at]]
            if numbers[at] in openings:
                number += 1
                turns.append(Turn(number, message, [], None))
            elif turns:
                turns[-1].steps.append(message)
            else:
                turns.append(Turn(number, None, [message], None))
            if at + 1 == len(numbers) or numbers[at + 1] in openings:
                turns[-1].ending = self._ending(bounds[number], message, bounds[number + 1])
        (about,) = _rows(self._member, _SESSION, self._session.session_id)
        about["git_branch"] = last_branch(self._member.db, self._session.s)
        later_id = self._member.id_of(numbers[stop]) if stop < len(numbers) else None
        return Page(about, self._thread.agent_id, turns, messages[numbers[start]].id, start, later_id, len(numbers))

    def _messages(self, numbers: list[int]) -> dict[int, Message]:
        whole = self._above is not None
        messages = read_messages(self._member, numbers, WHOLE_CHARACTERS if whole else PAGE_CHARACTERS, details=whole)
        for child in self._session.children:
            message = messages.get(self._session.starting_calls.get(child.name, 0))
            if message and message.call:
                message.call.sub_agent = self._sub_agent(child)
        return messages

    def _sub_agent(self, child: Child) -> SubAgent:
        thread = self._session.of_child(child)
        sub_agent = thread.as_sub_agent()
        if self._above is not None and len(self._above) < DEEPEST:
            above = [*self._above, self._thread]
            # Damaged or edited transcripts can hold a cycle.
            if all(each.numbers[0] != thread.numbers[0] for each in above):
                sub_agent.page = _Reading(thread, above).page(0, len(thread.numbers))
        return sub_agent

    def _ending(self, opening: int | None, last: Message, following: int | None) -> Ending:
        openings = self._thread.openings
        began = openings[opening] if opening else None
        seconds = last.timestamp - began if began and last.timestamp else None
        since = None if opening == self._thread.numbers[0] else began
        until = openings[following] if following else None
        ending = Ending(seconds, None, 0, 0, [], [], [], self._unnamed_sub_agents(since, until))
        if opening is None:
            return ending
        for spent in _rows(self._member, _SPENT, self._member.id_of(opening)):
            ending.unpriced_requests += spent["unpriced"]
            ending.output_tokens += spent["tokens"]
            if spent["cost"] is not None:
                ending.cost_usd = (ending.cost_usd or 0) + spent["cost"]
            if spent["model"]:
                ending.models.append(spent["model"])
        ending.commits = _rows(self._member, _COMMITS, opening)
        ending.pull_requests = _rows(self._member, _PULL_REQUESTS, opening)
        return ending

    def _unnamed_sub_agents(self, since: int | None, until: int | None) -> list[SubAgent]:
        """Return those that began in that time and that no call names. They are shown under the main agent's turns."""
        if self._thread is not self._session.main:
            return []
        found = []
        for child in self._session.children:
            started = child.started or 0
            is_in_time = (since is None or since <= started) and (until is None or started < until)
            if is_in_time and child.name != self._thread.agent_id and child.name not in self._session.starting_calls:
                found.append(self._sub_agent(child))
        return found
