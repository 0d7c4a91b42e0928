"""The process that a host starts. It answers everything but tool calls by itself.

Hosts wait about a second for the tool list, and importing the SDK takes longer, so this module imports little more
than `json`. Queries run elsewhere, in the service or in a worker process, so that a session stays small and quick.
"""

from __future__ import annotations

import os
import sys

import flex
from flex.serve.mcp import memory_tool, tool
from flex.serve.mcp.wire import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    Wire,
    claim_standard_streams,
    is_request_id,
    is_response,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.consent import Consent
    from flex.serve.mcp.supervisor import Supervisor
    from flex.serve.mcp.wire import Json

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
BATCHING_VERSION = "2025-03-26"
"""The only one that has JSON-RPC batches."""
STATELESS_VERSION = "2026-07-28"
UNSUPPORTED_VERSION = -32022
DEEPEST = 64
"""JSON that only just parses here would overflow the stack when it is passed on."""

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

SERVER_INFO = {"name": tool.SERVER_NAME, "version": flex.__version__}
CAPABILITIES = {"tools": {"listChanged": False}}
COMPLETE = {"resultType": "complete", "_meta": {SERVER_KEY: SERVER_INFO}}
UNCACHED = {"cacheScope": "private", "ttlMs": 0}
REMOVED = "flex was uninstalled after this session began, so this tool no longer works. Go on without it."


def main() -> int:
    """Serve until the host closes stdin."""
    if os.isatty(0):
        print("flex serve speaks MCP to an agent host on stdin; Ctrl-D ends it. Try `flex search`.", file=sys.stderr)
    wire = Wire(*claim_standard_streams())
    front = Front(wire)
    try:
        for message in wire.messages():
            front.take(message)
        front.finish()
    except KeyboardInterrupt:
        return 130
    return 0


class Front:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._client_name = ""
        self._capabilities: Json = {}
        self._stood_down: bool | None = None
        self._consent: Consent | None = None
        self._supervisor: Supervisor | None = None

    def take(self, message: Json) -> None:
        request_id, method, params = message.get("id"), message.get("method"), message.get("params")
        if is_response(message):
            if self._consent:
                self._consent.answered(message)
        elif isinstance(method, str) and request_id is None:
            self._notification(method, params)
        elif not is_request_id(request_id):
            self._wire.refuse(None, INVALID_REQUEST, "Invalid request: its id must be a string or a whole number")
        elif not isinstance(method, str) or not isinstance(params, dict | None):
            self._wire.refuse(
                request_id, INVALID_REQUEST, "Invalid request: it needs a method, and params as an object"
            )
        elif _nested_deeper_than(DEEPEST, params):
            self._wire.refuse(request_id, INVALID_PARAMS, f"params may be nested at most {DEEPEST} deep")
        else:
            self._request(request_id, method, params or {})

    def finish(self) -> None:
        if self._consent:
            self._consent.close()
        if self._supervisor:
            self._supervisor.finish()

    def _notification(self, method: str, params: object) -> None:
        if self._consent is None:
            return
        if method == "notifications/roots/list_changed":
            self._consent.roots_changed()
        elif method == "notifications/cancelled" and isinstance(params, dict):
            self._consent.cancel(params.get("requestId"))
            if is_request_id(params.get("requestId")):
                self._wire.leave_unanswered(params["requestId"])
            if self._supervisor:
                self._supervisor.cancel(params.get("requestId"))

    def _request(self, request_id: str | int, method: str, params: Json) -> None:
        envelope = _object(params, "_meta")
        stateless = VERSION_KEY in envelope and method != "initialize"
        client = _object(envelope, CLIENT_KEY) or _object(params, "clientInfo")
        self._client_name = str(client.get("name", self._client_name))
        stamp = COMPLETE if stateless else {}
        caching = UNCACHED if stateless else {}
        if stateless and envelope[VERSION_KEY] != STATELESS_VERSION:
            versions = {"supported": [STATELESS_VERSION], "requested": str(envelope[VERSION_KEY])}
            self._wire.refuse(request_id, UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
        elif stateless and not isinstance(envelope.get(CAPABILITIES_KEY), dict):
            self._wire.refuse(request_id, INVALID_PARAMS, f"params._meta needs {CAPABILITIES_KEY}, as an object")
        elif method == "initialize":
            self._initialize(request_id, params)
        elif method == "server/discover" and stateless:
            self._wire.answer(request_id, {"supportedVersions": [STATELESS_VERSION]} | self._about() | caching | stamp)
        elif method == "tools/list":
            tools = _tools() if self._on_duty() else []
            self._wire.answer(request_id, {"tools": tools} | caching | stamp)
        elif method == "ping":
            self._wire.answer(request_id, stamp)
        elif method == "tools/call" and not os.path.exists(flex.__file__):
            # Nothing more can be imported, and no worker started.
            self._wire.answer(request_id, {"content": [{"type": "text", "text": REMOVED}], "isError": True} | stamp)
        elif method == "tools/call":
            self._call(request_id, params, stamp)
        else:
            self._wire.refuse(request_id, METHOD_NOT_FOUND, "Method not found", method)

    def _about(self) -> Json:
        about: Json = {"capabilities": CAPABILITIES}
        if self._on_duty():
            about["instructions"] = tool.INSTRUCTIONS
        return about

    def _on_duty(self) -> bool:
        """Tell whether to offer the tool. A plugin's server does not, if the host has a flex entry of its own."""
        # Decided once: a running session does not pick up an entry that is added later.
        if self._stood_down is None and os.environ.get("FLEX_PLUGIN"):
            from flex.serve.mcp.plugin import stands_down

            self._stood_down = stands_down(self._client_name)
        return not self._stood_down

    def _initialize(self, request_id: str | int, params: Json) -> None:
        asked = params.get("protocolVersion")
        if not isinstance(asked, str):
            self._wire.refuse(request_id, INVALID_PARAMS, "initialize needs a protocolVersion")
            return
        self._capabilities = _object(params, "capabilities")
        version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        self._wire.takes_batches = version == BATCHING_VERSION
        self._wire.answer(request_id, {"protocolVersion": version, "serverInfo": SERVER_INFO} | self._about())

    def _call(self, request_id: str | int, params: Json, stamp: Json) -> None:
        from flex.serve.mcp.calls import Calls
        from flex.serve.mcp.consent import Consent
        from flex.serve.mcp.questions import ToolCall

        if self._consent is None:
            calls = Calls(self._wire)
            self._supervisor = calls.supervisor
            self._consent = Consent(self._wire, calls.run)
        capabilities = _object(_object(params, "_meta"), CAPABILITIES_KEY) if stamp else self._capabilities
        self._consent.call(ToolCall(request_id, params, stamp, self._client_name, capabilities))


def _tools() -> list[Json]:
    from flex.base.home import Home
    from flex.serve.mcp import relay_tool

    home = Home()
    tools: list[Json] = [tool.TOOL]
    for optional in (memory_tool, relay_tool):
        if optional.is_enabled(home):
            tools.append(optional.TOOL)
    return tools


def _nested_deeper_than(depth: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_nested_deeper_than(depth - 1, item) for item in inner)


def _object(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}
