"""Says in words what a host cannot do for a hook, for `flex hook add` and `flex install` to print."""

from __future__ import annotations

from flex.hosts.dialect import CONTEXT_EVENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from flex.hosts.dialect import Dialect
    from flex.hosts.host import Host

_EVENTS = "<events>"
"""In a limit, stands for all the events that have it."""
_WITHOUT_DENY = {
    "prompt": "cannot block a prompt",
    "permission_request": "cannot refuse a permission request",
    "stop": "cannot send the agent back to work",
    "subagent_stop": "cannot send a sub-agent back to work",
}


def of_hook(host: Host, events: Collection[str], timeout: float = 0) -> list[str]:
    """Return one sentence on all that the host cannot do for a hook on these events, or none."""
    if host.dialect is None:
        return [f"{host.title} has no hooks"]
    events_of: dict[str, list[str]] = {}
    for event in events:
        for limit in _at(host.dialect, event, timeout):
            events_of.setdefault(limit, []).append(event)
    limits = [limit.replace(_EVENTS, ", ".join(named)) for limit, named in events_of.items()]
    return [f"{host.title} {'; '.join(limits)}"] if limits else []


def _at(dialect: Dialect, event: str, timeout: float) -> Iterator[str]:
    if event not in dialect.names:
        yield f"has no {event} event"
        return
    if event in _WITHOUT_DENY and not dialect.takes(event, "deny"):
        yield _WITHOUT_DENY[event]
    if event == "pre_tool" and not dialect.takes(event, "ask"):
        yield "cannot ask you, so it denies a call that a hook would ask about"
    if event == "pre_tool" and not dialect.takes(event, "rewrite"):
        yield "cannot rewrite a call, so it is denied and the agent is given the new one"
    unheard = []
    if event in CONTEXT_EVENTS and not dialect.takes(event, "context"):
        unheard.append("`context`")
    if not dialect.takes(event, "message"):
        unheard.append("`message`")
    if unheard:
        yield f"takes no {' or '.join(unheard)} at {_EVENTS}"
    if event in dialect.caveats:
        yield f"has a {event} that {dialect.caveats[event]}"
    if timeout > dialect.longest.get(event, timeout):
        yield f"waits only {dialect.longest[event]} s at {event}"
