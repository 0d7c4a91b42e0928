"""The SDK's server with flex's tool, on no particular transport."""

import json
import logging
import threading
from collections.abc import Callable
from typing import Any

import anyio
import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

import flex
from flex.base import limits
from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.hosts import identity
from flex.query.caller import NO_PROJECT, Caller
from flex.serve.gateway import ask
from flex.serve.mcp import memory_tool, relay_tool, reply, tool
from flex.serve.mcp.clients import host_of
from flex.serve.mcp.snapshots import Request, Snapshots
from flex.serve.mcp.supervisor import CALLS_AT_ONCE, OVERDUE_SECONDS

STOP_SECONDS = 3.0
"""How long a cancelled query has to stop."""
ONE_PROJECT = 'This project alone was read; params {"projects": "all"} asks the user for the others'

log = logging.getLogger(__name__)


def build(home: Home, *, on_stuck: Callable[[], None], remote: Caller | None = None) -> Server[Any]:
    """Make the server. It calls `on_stuck` when a cancelled query will not stop, since only ending the process helps.

    With `remote`, every call is that caller's. No supervisor stands before such a server, so it keeps the limits.
    """
    snapshots = Snapshots()
    turns = anyio.Semaphore(CALLS_AT_ONCE)

    async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": [tool.TOOL]})

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        client = context.session.client_params
        host = host_of(home, client.client_info.name if client else "")
        caller = remote or _local_caller(home, host, dict(call.meta or {}))
        result = reply.failure(FlexError("the query ran past its time limit", hint="narrow it with WHERE or LIMIT"))
        async with turns:
            with anyio.move_on_after(OVERDUE_SECONDS if remote else None):
                result = await _in_thread(lambda cancelled: _answer(home, snapshots, call, caller, cancelled), on_stuck)
        return types.CallToolResult.model_validate(result)

    return Server(
        tool.SERVER_NAME,
        version=flex.__version__,
        instructions=tool.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _local_caller(home: Home, host: str | None, meta: dict[str, Any]) -> Caller:
    thread, reach = meta.get(identity.THREAD_KEY), meta.get(tool.REACH_KEY, {})
    folders = reach.get("folders") or []
    return Caller(
        host,
        folders[0] if folders else current_folder(),
        identity.of_process(home, host, thread) if thread else None,
        confined_to=folders if reach.get("confined") else None,
    )


async def _in_thread(
    work: Callable[[Callable[[], bool]], dict[str, Any]], on_stuck: Callable[[], None]
) -> dict[str, Any]:
    cancelled, running = threading.Event(), threading.Lock()

    def run() -> dict[str, Any]:
        with running:
            return work(cancelled.is_set)

    def see_it_stop() -> None:
        if not running.acquire(timeout=STOP_SECONDS):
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
        if not caller.is_remote:
            arguments = dict(call.arguments or {})
            if call.name == relay_tool.NAME and relay_tool.is_enabled(home):
                return reply.success(json.dumps(relay_tool.call(home, arguments)).encode())
            if call.name == memory_tool.NAME and memory_tool.is_enabled(home):
                return reply.success(json.dumps(memory_tool.call(home, caller, arguments)).encode())
        text, cell, params = _arguments(call)
        if tool.wants_all_projects(params) and ":projects" not in text:
            # The front has let it through, so it is no value for the query.
            params = {name: value for name, value in (params or {}).items() if name != "projects"} or None
            caller = caller.across_projects()
        # Told to repeat its query with a leading `!`, a model may add one more for each page.
        values = json.dumps(params, sort_keys=True) if params else None
        request = Request(text.lstrip("! "), cell, values, json.dumps(caller.confined_to))
        if text.startswith("!"):
            return reply.success(snapshots.next_page(request))
        try:
            answer = ask(home, text, cell=cell, params=params, caller=caller, cancelled=cancelled)
        except FlexError as error:
            if caller.confined_to is None:
                raise
            # What was not found may be in another project. This is said whether or not it is.
            reach = ONE_PROJECT if caller.confined_to else NO_PROJECT
            raise FlexError(error.message, hint=". ".join(filter(None, (error.hint, reach)))) from error
        first, *rest = reply.pages(answer.rows, in_parts=answer.in_parts, notices=answer.notices)
        snapshots.keep(request, rest)
        return reply.success(first)
    except FlexError as error:
        return reply.failure(error)
    except Exception as error:
        # A fault of ours must cost the agent one call, and read as a failed call rather than as a broken server.
        log.exception("a query failed unexpectedly")
        hint = "try a simpler query; if that fails too, run `flex health`"
        return reply.failure(FlexError(f"flex failed: {type(error).__name__}: {error}", hint=hint))


def _arguments(call: types.CallToolRequestParams) -> tuple[str, str | None, dict[str, Any] | None]:
    usage = f'call {tool.NAME} with {{"query": "@orient"}}; `cell` (a name) and `params` (an object) are optional'
    if call.name not in (tool.NAME, *tool.ALIASES):
        raise FlexError(f"there is no tool named {call.name!r}", hint=usage)
    arguments = dict(call.arguments or {})
    text, cell, params = (arguments.pop(name, None) for name in ("query", "cell", "params"))
    if not isinstance(text, str) or not text.strip():
        raise FlexError("`query` must be text: plain words, an @preset or SQL", hint=usage)
    if not isinstance(cell, str | None):
        raise FlexError("`cell` must be the name of one cell", hint=usage)
    if isinstance(params, str):
        # Models often send a nested object as JSON text, and fill an optional argument with "".
        try:
            params = limits.load_json(params or "null")
        except limits.OverLimit as error:
            raise FlexError(f"`params` {error}", hint=usage) from None
        except ValueError:
            raise FlexError("`params` must be an object", hint=usage) from None
    if not isinstance(params, dict | None):
        raise FlexError("`params` must be an object", hint=usage)
    if arguments:
        # Ignoring one, such as `limit` or `project`, would pass off the wrong rows as the ones asked for.
        raise FlexError(
            f"unknown arguments: {', '.join(arguments)}", hint=f"put a preset's values in `params`; {usage}"
        )
    return text.strip(), cell or None, params or None
