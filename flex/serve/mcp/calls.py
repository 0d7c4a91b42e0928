"""The front's side of a tool call that may go ahead: who asks, and the pages that wait for them.

Who asks is worked out here, so that nothing a client sends can pass for it.
"""

from __future__ import annotations

from functools import partial

from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.base.json_values import at
from flex.hosts import identity
from flex.query.caller import Caller
from flex.serve.mcp import memory_tool, relay_tool, reply
from flex.serve.mcp.clients import host_of
from flex.serve.mcp.query import Query
from flex.serve.mcp.snapshots import Snapshots
from flex.serve.mcp.supervisor import Call, Supervisor
from flex.serve.mcp.wire import INVALID_PARAMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.questions import ToolCall
    from flex.serve.mcp.wire import Json, Wire

OPTIONAL_TOOLS = {each.NAME: each for each in (memory_tool, relay_tool)}


class Calls:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._home = Home()
        self._snapshots = Snapshots()
        self.supervisor = Supervisor(self._home)

    def run(self, call: ToolCall, reach: Json) -> None:
        """Answer the call, now or later. `reach` holds the agent's `folders`, and whether it is `confined` to them."""
        name, arguments = call.params.get("name"), call.params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            self._wire.refuse(call.request_id, INVALID_PARAMS, "Invalid request parameters", "")
            return
        caller = self._caller(call, reach)
        if name in OPTIONAL_TOOLS and OPTIONAL_TOOLS[name].is_enabled(self._home):
            job = {"tool": name, "arguments": arguments or {}, "caller": vars(caller)}
            self.supervisor.call(Call(call.request_id, job, partial(self._done, call, None)))
            return
        try:
            query = Query.of_call(name, arguments, caller)
            if query.wants_next_page:
                self._answer(call, reply.success(self._snapshots.next_page(query.request)))
            else:
                job = {"query": query.to_json()}
                self.supervisor.call(Call(call.request_id, job, partial(self._done, call, query)))
        except FlexError as error:
            self._answer(call, reply.failure(error))

    def _caller(self, call: ToolCall, reach: Json) -> Caller:
        host = host_of(self._home, call.client_name)
        folders = reach.get("folders") or []
        return Caller(
            host,
            folders[0] if folders else current_folder(),
            identity.of_process(self._home, host, at(call.params, "_meta", identity.THREAD_KEY)),
            confined_to=folders if reach.get("confined") else None,
        )

    def _done(self, call: ToolCall, query: Query | None, outcome: Json) -> None:
        if "error" in outcome:
            self._answer(call, reply.failure(FlexError(outcome["error"], hint=outcome["hint"])))
            return
        first, *rest = (page.encode() for page in outcome["pages"])
        if query:
            self._snapshots.keep(query.request, rest)
        self._answer(call, reply.success(first))

    def _answer(self, call: ToolCall, result: Json) -> None:
        self._wire.answer(call.request_id, result | call.stamp)
