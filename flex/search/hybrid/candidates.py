"""The chunks that might answer a question, and what history knows of each: who, when, and the turns around it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from flex.query.member import Member
    from flex.search.hybrid.dates import Period

    Part = tuple[int | None, str | None]
    """A session's work in one project: its messages' `s` and `worked_in`."""

PROMPTS = ("user_prompt", "agent_prompt")
OPENING = 200
"""Messages that start with the same this many characters are copies, or come from one template."""

_NEIGHBOUR = """(SELECT o.n FROM _raw_messages o
    WHERE o.s = m.s AND o.position {0}= m.position AND (o.position != m.position OR o.n {0} m.n)
    AND +o.type IN ('user_prompt', 'assistant', 'agent_prompt') AND o.agent_id IS m.agent_id
    ORDER BY o.position {1}, o.n {1} LIMIT 1)"""
_LINKS = f"""SELECT m.n, {_NEIGHBOUR.format("<", "DESC")}, {_NEIGHBOUR.format(">", "ASC")}
    FROM json_each(?) j CROSS JOIN _raw_messages m ON m.n = j.value"""
_FINAL_REPLIES = f"""SELECT m.n, (SELECT r.n FROM _raw_messages r
    WHERE r.s = m.s AND r.position > m.position AND +r.type = 'assistant' AND r.agent_id IS m.agent_id
    AND r.position < coalesce((SELECT min(o.position) FROM _raw_messages o WHERE o.s = m.s AND o.position > m.position
        AND +o.type IN {PROMPTS} AND o.agent_id IS m.agent_id), 1 << 62)
    ORDER BY r.position DESC, r.n DESC LIMIT 1) FROM json_each(?) j CROSS JOIN _raw_messages m ON m.n = j.value"""
_MESSAGES = f"""SELECT m.n, octet_length(c.content), m.timestamp, m.type, m.s, m.worked_in, m.agent_id, m.position,
    substr(c.content, 1, {OPENING}),
    CASE WHEN m.type = 'tool_call' AND m.target_file IS NULL AND instr(c.content, 'flex') THEN c.content END
    FROM json_each(?) j CROSS JOIN _raw_messages m ON m.n = j.value CROSS JOIN _raw_chunks c ON c.n = m.n"""
_CHUNKS = """SELECT n, octet_length(content), timestamp, NULL, NULL, NULL, NULL, 0, NULL, NULL
    FROM json_each(?) j CROSS JOIN _raw_chunks ON n = j.value"""


class Candidate:
    """A chunk that may be a hit. `kind` and `session` are None outside history; `cosine` is None without a vector."""

    cosine: float | None = None
    passage: int | None = None
    """The number `p` of its closest passage."""
    is_passed_over = False
    """It lacks the vector that other prose has, and will get none."""
    word_score = 0.0
    """Its score by words, those that its surroundings lend it included."""
    match = 0.0
    """Its score before any gain for written code, and before it is marked down as one of a crowd."""
    score = 0.0

    def __init__(
        self,
        member: Member,
        n: int,
        size: int,
        time: int | None,
        kind: str | None,
        session: int | None,
        worked_in: str | None,
        agent: str | None,
        position: int,
        opening: str | None,
    ) -> None:
        self.member = member
        self.n = n
        self.size = size
        self.time = time
        self.kind = kind
        self.session = session
        self.part = (session, worked_in)
        self.agent = agent
        self.position = position
        self.opening = opening
        self.is_json = opening is not None and opening[:1] in "{[" and opening.lstrip("{[ \r\n\t").startswith('"')


def load(member: Member, numbers: Iterable[int]) -> list[Candidate]:
    """Return these chunks as candidates, leaving out calls to flex.

    A host logs a call before it runs, so each question would be its own best answer.
    """
    sql = _MESSAGES if member.has_sessions else _CHUNKS
    rows = member.db.execute(sql, (str(sorted(numbers)),))
    return [Candidate(member, *row) for *row, label in rows if not (label and _asks_flex(label))]


def _asks_flex(label: str) -> bool:
    from flex.hosts.own_calls import is_own_command, is_own_tool

    tool, _, subject = label.partition(" ")
    return is_own_tool(tool) or is_own_command(subject)


def neighbours(member: Member, numbers: Iterable[int]) -> list[tuple[int, int | None, int | None]]:
    """Return each message with the prompt or reply before it and the one after it, past any tool calls between."""
    if not member.has_sessions:
        return []
    return list(member.db.execute(_LINKS, (str(sorted(numbers)),)))


def final_replies(member: Member, prompts: Iterable[int]) -> list[tuple[int, int]]:
    """Return each prompt that was answered, with the last reply before the next prompt."""
    if not member.has_sessions:
        return []
    found = member.db.execute(_FINAL_REPLIES, (str(sorted(prompts)),))
    return [(prompt, reply) for prompt, reply in found if reply is not None]


def within(member: Member, numbers: Iterable[int], period: Period | None, parts: set[Part]) -> list[int]:
    """Return those of `numbers` that lie in the period or in one of these parts of sessions."""
    table, part = ("_raw_messages", "s, worked_in") if member.has_sessions else ("_raw_chunks", "NULL, NULL")
    sql = f"""SELECT n, timestamp >= ?2 AND timestamp < ?3, {part}
        FROM json_each(?1) j CROSS JOIN {table} ON n = j.value
        WHERE (timestamp >= ?2 AND timestamp < ?3) OR {"s" if parts else "NULL"} IN (SELECT value FROM json_each(?4))"""
    start, end = period or (0, 0)
    values = (str(sorted(numbers)), start, end, str([s for s, _ in parts]))
    return [n for n, in_period, s, at in member.db.execute(sql, values) if in_period or (s, at) in parts]


def project_parts(member: Member, project: str | None) -> set[Part]:
    """Return the work in a project, which is given by its name or its root folder."""
    if not project or not member.has_sessions:
        return set()
    sql = """SELECT s, worked_in FROM _parts
        WHERE project IN (?1, (SELECT project FROM _enrich_projects WHERE project_root = ?1))"""
    return set(member.db.execute(sql, (project,)))


def scripted_sessions(member: Member) -> set[int]:
    if not member.has_sessions:
        return set()
    return {s for (s,) in member.db.execute("SELECT s FROM _raw_sessions WHERE kind = 'scripted'")}


def real_work(member: Member, numbers: Iterable[int], scripted: set[int]) -> list[int]:
    """Return those of these messages that are no notices, and in none of the `scripted` sessions."""
    sql = "SELECT n, s FROM json_each(?) j CROSS JOIN _raw_messages m ON n = j.value WHERE +m.type != 'notice'"
    return [n for n, s in member.db.execute(sql, (str(sorted(numbers)),)) if s not in scripted]
