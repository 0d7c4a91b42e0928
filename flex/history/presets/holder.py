"""Which cell of a scope holds a session."""

from __future__ import annotations

from flex.history.presets import resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.query.member import Member
    from flex.query.scope import Scope


def find_session(scope: Scope, given: str) -> tuple[Member, int, str]:
    """The member, and the session's number there and its whole id. The caller may read all of that session."""
    session_id = resolve.session(scope, given)
    for member in scope.members:
        number = f"SELECT s FROM _raw_sessions WHERE session_id = ? AND message_count AND {member.may_read_session}"
        if (s := member.db.execute(number, (session_id,)).get) is not None:
            return member, s, session_id
    raise AssertionError("a session that was resolved is in no member")
