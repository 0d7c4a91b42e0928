"""What a conversation is made of. Every text in it is stored text, so whoever shows it must escape it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass
class Diff:
    path: str
    operation: str
    """`edit`, `write`, `delete` or `move`."""
    moved_to: str | None = None
    hunks: list[list[tuple[str, str]]] = field(default_factory=list)
    """Each line has its sign, which is "+", "-" or " ", and its text."""

    def count(self, sign: str) -> int:
        return sum(line[0] == sign for hunk in self.hunks for line in hunk)


@dataclass
class Details:
    """What a folded call holds."""

    command: str
    """Its shell line, if it has one."""
    arguments: dict[str, str]
    """The input that neither the command nor the diffs show."""
    output: str
    is_cut: bool
    """The input or the output is longer than this. `@full` has all."""


@dataclass
class SubAgent:
    session_id: str
    agent_id: str | None
    """None where the host gives a sub-agent a session of its own."""
    first_id: str
    """Its first message, at which `read_page` opens it."""
    messages: int
    page: Page | None = None
    """Only `read_whole` fills this in."""


@dataclass
class Call:
    tool: str
    action: str
    """What the tool does, as `flex.hosts.tools.action_of` says."""
    success: bool | None
    exit_status: int | None
    file: str | None
    diffs: list[Diff] = field(default_factory=list)
    sub_agent: SubAgent | None = None
    details: Details | None = None
    """`read_page` leaves these out."""


@dataclass
class Message:
    id: str
    type: str
    timestamp: int | None
    text: str
    """For a call, its subject: the command, path or pattern."""
    is_cut: bool = False
    call: Call | None = None


@dataclass
class Ending:
    """What a turn came to."""

    seconds: int | None
    cost_usd: float | None
    unpriced_requests: int
    output_tokens: int
    models: list[str]
    commits: list[Row]
    """Rows of the view `commits`, as the next are of `pull_requests`."""
    pull_requests: list[Row]
    sub_agents: list[SubAgent]
    """Those that began in the turn, and that no call names."""


@dataclass
class Turn:
    """A request and all that followed up to the next, or as much of that as lies on the page."""

    number: int
    """From 1. What comes before the first request is turn 0."""
    prompt: Message | None
    """None in turn 0, and if the turn began on an earlier page."""
    steps: list[Message]
    ending: Ending | None
    """None if the turn goes on in the next page."""


@dataclass
class Page:
    session: Row
    """Its row of the view `sessions`, with `git_branch`."""
    agent_id: str | None
    turns: list[Turn]
    first_id: str
    skipped: int
    """How many messages come before this page."""
    later_id: str | None
    """The first message of the next page."""
    total: int
