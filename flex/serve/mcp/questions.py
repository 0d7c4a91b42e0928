"""Puts a question to the client in the middle of a tool call, in whichever way its protocol has for that."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Callable

from flex.base.json_values import at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.wire import Json, Wire

MOST_OPEN = 64
"""Of stateless questions, which a client need never come back to. The oldest lapse, and are asked again."""
STATE_BYTES = 32


class ToolCall:
    def __init__(self, request_id: str | int, params: Json, stamp: Json, client_name: str, capabilities: Json) -> None:
        self.request_id = request_id
        self.params = params
        self.stamp = stamp
        """What the host's protocol version adds to a result. Empty unless it is the stateless one."""
        self.client_name = client_name
        self.capabilities = capabilities

    @property
    def purpose(self) -> tuple[object, object]:
        return self.params.get("name"), self.params.get("arguments")


Then = Callable[[ToolCall, object], None]
"""Goes on with a call, given the client's result, or None if it gave none."""


class _Question:
    def __init__(self, name: str, request: Json, waiting: list[tuple[ToolCall, Then]]) -> None:
        self.name = name
        self.request = request
        self.waiting = waiting


class Questions:
    """Every method is called with `lock` held. What a question was about stays in this process, never in its state."""

    def __init__(self, wire: Wire) -> None:
        self.lock = threading.Lock()
        self._wire = wire
        self._numbers = itertools.count(1)
        self._sent: dict[str, _Question] = {}
        self._handed_out: dict[str, _Question] = {}

    def ask(self, call: ToolCall, name: str, request: Json, then: Then, *, seconds: float | None = None) -> None:
        if call.stamp:
            state = os.urandom(STATE_BYTES).hex()
            self._handed_out[state] = _Question(name, request, [(call, then)])
            if len(self._handed_out) > MOST_OPEN:
                del self._handed_out[next(iter(self._handed_out))]
            asking = {"resultType": "input_required", "inputRequests": {name: request}, "requestState": state}
            self._wire.answer(call.request_id, call.stamp | asking)
            return
        for question in self._sent.values():
            if question.request == request:
                # Calls that run side by side cost the user one question.
                question.waiting.append((call, then))
                return
        question_id = f"flex-{next(self._numbers)}"
        self._sent[question_id] = _Question(name, request, [(call, then)])
        self._wire.send({"id": question_id} | request)
        if seconds is not None:
            timer = threading.Timer(seconds, self._give_up, (question_id,))
            timer.daemon = True
            timer.start()

    def resume(self, call: ToolCall) -> bool:
        """Go on with a call if it repeats the very one that was given its state, which counts once."""
        state = call.params.get("requestState")
        question = self._handed_out.pop(state, None) if isinstance(state, str) else None
        if question is None:
            return False
        ((first, then),) = question.waiting
        if first.purpose != call.purpose:
            return False
        then(call, at(call.params, "inputResponses", question.name))
        return True

    def answered(self, question_id: object, result: object) -> None:
        if isinstance(question_id, str) and (question := self._sent.pop(question_id, None)):
            for call, then in question.waiting:
                then(call, result)

    def cancel(self, request_id: object) -> None:
        for question_id, question in list(self._sent.items()):
            question.waiting = [each for each in question.waiting if each[0].request_id != request_id]
            if not question.waiting:
                del self._sent[question_id]
                self._wire.send({"method": "notifications/cancelled", "params": {"requestId": question_id}})

    def close(self) -> None:
        """Give up on all open questions. Going on with a call may raise a further question."""
        while self._sent:
            self.answered(next(iter(self._sent)), None)

    def _give_up(self, question_id: str) -> None:
        with self.lock:
            self.answered(question_id, None)
