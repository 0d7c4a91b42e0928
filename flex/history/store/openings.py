"""What a session's stored messages say of it: a title, where its host gave none, and its kind."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import apsw

from flex.base.phrases import TITLE_CHARACTERS
from flex.text import prompts
from flex.text.prompts.commands import asks_for_work

FROM_REQUEST, MAKESHIFT = 0, -1
"""Values of `title_rank`. A makeshift title gives way to the session's first request."""
FORGOTTEN_TITLE = 3
"""The `title_rank` of a session that lost a message to `flex forget`. No title from a host outranks it."""
LOOKED_AT = 40
PAUSE_SECONDS = 20
"""A person who reads a reply and types on takes this long at least once. A script sends its next prompt at once."""

_SAYS_NOTHING = frozenset(
    ("", "hi", "hey", "hello", "yes", "y", "no", "ok", "okay", "go", "goon", "goahead", "continue", "thanks", "warmup")
)
_SAID = """SELECT n, m.timestamp, substr(content, 1, 200000)
    FROM _raw_messages m CROSS JOIN _raw_chunks USING (n) WHERE s = ? AND {} ORDER BY position, n"""
_REQUESTS = _SAID.format("agent_id IS NULL AND +type IN ('user_prompt', 'agent_prompt')") + f" LIMIT {LOOKED_AT}"
_COMMANDS = _SAID.format("agent_id IS NULL AND +type = 'command'") + f" LIMIT {LOOKED_AT}"
_TYPED = _SAID.format("agent_id IS NULL AND +type = 'user_prompt'")
_LAST_RESORTS = (
    _SAID.format("agent_id IS NULL AND +type = 'assistant'"),
    _SAID.format("+type IN ('user_prompt', 'agent_prompt', 'summary') AND content != 'Warmup'"),
    _SAID.format("+type IN ('assistant', 'notice', 'tool_call', 'agent_prompt', 'thinking')"),
)
_HAS = "SELECT 1 FROM _raw_messages WHERE s = ? AND agent_id IS NULL AND {} LIMIT 1"


class Title(NamedTuple):
    text: str | None
    rank: int
    sources: tuple[int, ...] = ()
    """The messages that it quotes."""


def title_from(text: str) -> str | None:
    return " ".join(text[: 20 * TITLE_CHARACTERS].split())[:TITLE_CHARACTERS] or None


def title_of_prompt(host: str, prompt: str) -> str | None:
    """Return the title that a stored prompt gives. One that an earlier release stored still has its wrappers."""
    return title_from(prompts.read_prompt(host, prompt).text)


def first_request(db: apsw.Connection, s: apsw.SQLiteValue, host: str) -> Title:
    """Return the title that the session's first request gives, passing over a greeting or a picture alone."""
    with closing(db.execute(_REQUESTS, (s,))) as rows:
        for n, _, content in rows:
            title = title_of_prompt(host, content) or ""
            letters = "".join(filter(str.isalnum, title.lower().replace("[image]", "")))
            if letters not in _SAYS_NOTHING:
                return Title(title, FROM_REQUEST, (n,))
    return Title(None, FROM_REQUEST)


def own_title(db: apsw.Connection, s: apsw.SQLiteValue, host: str) -> Title:
    """Return the first request, or else the command that set the agent to work and the first thing that was said."""
    title = first_request(db, s, host)
    if title.text:
        return title
    commands = {n: title_of_prompt(host, content) or "" for n, _, content in db.execute(_COMMANDS, (s,))}
    for select in _LAST_RESORTS:
        if found := db.execute(select + " LIMIT 1", (s,)).get:
            n, _, said = found
            for command_n, command in commands.items():
                if asks_for_work(command):
                    return Title(title_from(f"{command}: {said[:2000]}"), MAKESHIFT, (command_n, n))
            return Title(title_from(said), MAKESHIFT, (n,))
    if not commands:
        return title
    listed = ", ".join(dict.fromkeys(commands.values()))
    return Title(title_from(f"Only commands: {listed}"), MAKESHIFT, tuple(commands))


def kind_of_session(db: apsw.Connection, s: int, launch: str | None, parent: str | None) -> str:
    """Return `interactive`, `scripted` or `subagent`. `launch` is which of these the host's records point to."""
    if parent or launch == "subagent" or not db.execute(_HAS.format("true"), (s,)).get:
        return "subagent"
    if launch == "scripted":
        # Editors and launchers drive a host as scripts do.
        return "interactive" if _is_conversation(db, s) else "scripted"
    if db.execute(_HAS.format("+type IN ('user_prompt', 'command')"), (s,)).get:
        return "interactive"
    if db.execute(_HAS.format("+type IN ('agent_prompt', 'notice')"), (s,)).get:
        return "scripted"
    return "interactive"


def _is_conversation(db: apsw.Connection, s: int) -> bool:
    """Return whether a prompt came after a pause and opens unlike the one before it. A script has a template."""
    last_time, last_opening = None, None
    with closing(db.execute(_TYPED, (s,))) as rows:
        for _, time, content in rows:
            opening = content[:30]
            if time and last_time and time - last_time >= PAUSE_SECONDS and opening != last_opening:
                return True
            last_time, last_opening = time, opening
    return False
