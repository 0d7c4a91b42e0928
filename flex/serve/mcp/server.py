"""The SDK's server with flex's tool, for the relay."""

import threading
from collections.abc import Callable
from typing import Any

import anyio
import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

import flex
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.query.caller import Caller
from flex.serve import gateway
from flex.serve.mcp import answering, reply, tool
from flex.serve.mcp.query import Query
from flex.serve.mcp.snapshots import Snapshots
from flex.serve.mcp.supervisor import CALLS_AT_ONCE, OVERDUE_SECONDS


def build(home: Home, *, on_stuck: Callable[[], None], remote: Caller) -> Server[Any]:
    """Make the server. It calls `on_stuck` when a cancelled query will not stop, since only ending the process helps.

    Every call is that of `remote`. No supervisor stands before this server, so it keeps the limits itself.
    """
    snapshots = Snapshots()
    turns = anyio.Semaphore(CALLS_AT_ONCE)

    async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": [tool.TOOL]})

    async def call_tool(_context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        result = reply.failure(FlexError("the query ran past its time limit", hint="narrow it with WHERE or LIMIT"))
        async with turns:
            with anyio.move_on_after(OVERDUE_SECONDS):
                result = await _in_thread(lambda cancelled: _answer(home, snapshots, call, remote, cancelled), on_stuck)
        return types.CallToolResult.model_validate(result)

    return Server(
        tool.SERVER_NAME,
        version=flex.__version__,
        instructions=tool.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _in_thread(
    work: Callable[[Callable[[], bool]], dict[str, Any]], on_stuck: Callable[[], None]
) -> dict[str, Any]:
    cancelled, running = threading.Event(), threading.Lock()

    def run() -> dict[str, Any]:
        with running:
            return work(cancelled.is_set)

    def see_it_stop() -> None:
        if not running.acquire(timeout=answering.STOP_SECONDS):
            on_stuck()
        else:
            running.release()

    try:
        return await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
    except anyio.get_cancelled_exc_class():
        cancelled.set()
        threading.Thread(target=see_it_stop, daemon=True).start()
        raise


def _answer(
    home: Home, snapshots: Snapshots, call: types.CallToolRequestParams, caller: Caller, cancelled: Callable[[], bool]
) -> dict[str, Any]:
    try:
        query = Query.of_call(call.name, call.arguments, caller)
        if query.wants_next_page:
            return reply.success(snapshots.next_page(query.request))
        first, *rest = answering.pages(home, query, gateway.ask, cancelled)
        snapshots.keep(query.request, rest)
        return reply.success(first)
    except Exception as error:  # noqa: BLE001
        return reply.failure(answering.as_failure(error))
