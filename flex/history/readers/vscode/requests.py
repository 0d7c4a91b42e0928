"""A chat's requests as messages.

Copilot's agent leaves its calls whole in a request's `result`. Any other response has only the parts that were shown.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator

from flex.base.system.paths import name_of
from flex.history.readers.messages.calls import digest
from flex.history.readers.messages.conversation import Conversation
from flex.history.readers.messages.usage import count, uncached
from flex.history.readers.records import Record, Usage
from flex.history.readers.values import Object, field, integer, moment, objects, text, words
from flex.history.readers.vscode import calls
from flex.history.readers.workspaces import path_of

_UNDER_WAY = (0, 4)
"""The values of `modelState` while the model works, and while it waits for the user."""
_INVOCATION = "toolInvocationSerialized"
_QUESTIONS = ("vscode_askQuestions", "ask_questions")


class Requests:
    def __init__(self, out: Conversation, header: Object) -> None:
        self._out = out
        out.timestamp = moment(header, "creationDate")
        self._position = 0
        self._identity = ""
        self._first_position = 0

    def entries(self, request: Object, *, is_last: bool) -> Iterator[list[Record]]:
        """Yield the records of each step of a request. A response is held back while it may still change."""
        out, sent_at = self._out, moment(request, "timestamp")
        message = request.get("message")
        said = text(message) or text(message, "text")
        # A fork gives the requests that it copies new ids, but keeps their times.
        name = text(request, "requestId") or self._position
        self._identity = f"{sent_at}:{digest(said)}" if sent_at else f"{out.session_id}:{name}"
        self._first_position = self._position
        self._begin(sent_at)
        if not isinstance(message, str | dict):
            out.skip()
        elif request.get("isSystemInitiated") or request.get("confirmation"):
            out.notice(said)
        else:
            out.say("user_prompt", said)
        yield out.take()
        if is_last and integer(request, "modelState", "value") in _UNDER_WAY:
            return
        parts, metadata = objects(request, "response"), field(request, "result", "metadata")
        if any(objects(each, "toolCalls") for each in objects(metadata, "toolCallRounds")):
            yield from self._rounds(metadata, parts)
        else:
            yield from self._shown(parts)
        out.spend(*_usage(request, metadata))
        yield out.take()

    def _begin(self, timestamp: float | None = None) -> None:
        self._position += 1
        identity = f"{self._identity}:{self._position - self._first_position}"
        self._out.begin(self._position, timestamp, identity, self._out.timestamp)

    def _rounds(self, metadata: object, parts: list[Object]) -> Iterator[list[Record]]:
        out = self._out
        invocations = {text(part, "toolCallId"): part for part in parts if part.get("kind") == _INVOCATION}
        delegated = defaultdict(list)
        for part in invocations.values():
            delegated[text(part, "subAgentInvocationId")].append(part)
        answers = deque(_typed_answers(part) for part in parts if part.get("kind") == "questionCarousel")
        for each in objects(metadata, "toolCallRounds"):
            self._begin(moment(each, "timestamp"))
            out.say("thinking", words(field(each, "thinking", "text"), "").strip())
            out.say("assistant", text(each, "response").strip())
            yield out.take()
            for call in objects(each, "toolCalls"):
                self._begin()
                call_id = text(call, "id").partition("__vscode-")[0]
                result = field(metadata, "toolCallResults", text(call, "id"))
                calls.add_recorded(out, call, result, invocations.get(call_id))
                if text(call, "name") in _QUESTIONS and answers:
                    out.aside(answers.popleft(), f"{self._identity}:{call_id}")
                yield out.take()
                if call_id:
                    yield from self._calls_of_agent(call_id, delegated.pop(call_id, []))
            if text(each, "id") and text(each, "id") == text(metadata, "summary", "toolCallRoundId"):
                self._begin()
                out.say("summary", text(metadata, "summary", "text"))
                yield out.take()

    def _calls_of_agent(self, agent_id: str, invocations: list[Object]) -> Iterator[list[Record]]:
        self._out.agent_id = agent_id
        for invocation in invocations:
            self._begin()
            calls.add_shown(self._out, invocation)
            yield self._out.take()
        self._out.agent_id = None

    def _shown(self, parts: list[Object]) -> Iterator[list[Record]]:
        out = self._out
        for kind, run in _runs(parts):
            self._begin()
            if kind == "prose":
                out.say("assistant", "".join(map(_prose, run)).strip())
            elif kind == "thinking":
                out.say("thinking", "".join(words(part.get("value"), "") for part in run).strip())
            elif kind == _INVOCATION:
                calls.add_shown(out, run[0])
            elif kind == "textEditGroup":
                calls.add_shown_edit(out, run[0])
            else:
                out.aside(_typed_answers(run[0]), f"{self._identity}:{text(run[0], 'resolveId')}")
            yield out.take()


def _runs(parts: list[Object]) -> list[tuple[str, list[Object]]]:
    """Group the parts that make up one text. Those that only show progress are left out."""
    runs: list[tuple[str, list[Object]]] = []
    for part in parts:
        kind = text(part, "kind")
        if kind in ("", "markdownContent", "markdownVuln", "inlineReference"):
            kind = "prose"
        if kind in ("prose", "thinking") and runs and runs[-1][0] == kind:
            runs[-1][1].append(part)
        elif kind in ("prose", "thinking", _INVOCATION, "textEditGroup", "questionCarousel"):
            runs.append((kind, [part]))
    for index, (kind, _) in enumerate(runs):
        if kind == "textEditGroup":
            _drop_fence(runs[index - 1][1], -1)
            if index + 1 < len(runs):
                _drop_fence(runs[index + 1][1], 0)
    return [(kind, run) for kind, run in runs if run]


def _drop_fence(run: list[Object], end: int) -> None:
    """Drop the fence at one end of a run of prose. An edit is shown inside an empty block of code."""
    if run and _prose(run[end]).strip().startswith("```") and len(_prose(run[end]).split()) == 1:
        del run[end]


def _prose(part: Object) -> str:
    if part.get("kind") != "inlineReference":
        return text(part, "value") or text(part, "content", "value")
    target = part.get("inlineReference")
    path = path_of(field(target, "uri") or target) or ""
    name = text(part, "name") or text(target, "name") or name_of(path)
    return f"`{name}`" if name else ""


def _typed_answers(carousel: Object) -> str:
    answers = carousel.get("data")
    if not isinstance(answers, dict):
        return ""
    typed = (text(answer) or text(answer, "freeformValue") for answer in answers.values())
    return "\n\n".join(filter(None, typed))


def _usage(request: Object, metadata: object) -> list[Usage]:
    totals = []
    for total in objects(request, "modelTotals"):
        usage = Usage(model=text(total, "model"), input=count(total, "inputTokens"))
        usage.output, usage.cache_read = count(total, "outputTokens"), count(total, "cachedTokens")
        totals.append(uncached(usage))
    if totals:
        return totals
    # Of a turn's several requests to the model, only the last one's input is kept.
    older = field(request, "result", "usage")
    usage = Usage(model=text(metadata, "resolvedModel") or text(request, "modelId").rpartition("/")[2])
    usage.input = count(request, "promptTokens") or count(metadata, "promptTokens") or count(older, "promptTokens")
    usage.output = count(request, "completionTokens") or count(metadata, "outputTokens")
    usage.output = usage.output or count(metadata, "completionTokens") or count(older, "completionTokens")
    return [usage]
