"""Memory under `flex hook test`. It leaves no state, and nothing in the log, where it would be the `last` session."""

from flex import recall
from flex.base.home import Home
from flex.hooks.dispatch import InProcessHandler
from flex.hooks.event import Event
from flex.recall.session import Session
from flex.text import fence
from flex.text.fence import Item

EVENTS = {"brief": ["session_start"], "recall": ["prompt"], recall.NAME: ["session_start", "prompt"]}
"""The events at which each name is tried. At its other events, memory would store the sample as history."""


def handler(reasons: list[str]) -> InProcessHandler:
    """Return a handler that answers as memory would, and adds why it did so to `reasons`."""

    class TrialSession(Session):
        def _append(self, entry: dict[str, object]) -> None:
            self._entries.append(entry)

        def inject(self, hook: str, items: list[Item], why: str, more: str, characters: int) -> str:
            reasons.append(f"{hook}: {why}")
            return fence.fence(items, more, characters)[0]

    def handle(home: Home, event: Event, deadline: float) -> str:
        context = recall.handle(home, event, deadline, TrialSession)
        if not reasons:
            reasons.append("flex's memory is off here, or not set up")
        return context

    return InProcessHandler(recall.NAME, recall.SECONDS, handle)
