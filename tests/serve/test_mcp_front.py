"""The handshake, the tool list and bad input: all that the front answers without the SDK."""

import json
from types import SimpleNamespace

import anyio
import pytest
from mcp.server.stdio import stdio_server

from flex.base.home import Home
from flex.query.caller import Caller
from flex.serve.mcp import front, tool
from flex.serve.mcp.server import build
from tests.serve.mcp_client import STATELESS, Server, handshake, serve_after
from tests.support import BIN

FAILING_CALL = {"name": "flex", "arguments": {}}


@pytest.fixture
def server():
    with Server() as started:
        yield started


def assert_answered_as_by_the_sdk(server, requests):
    """The SDK's server runs in this process, which has imported it already."""

    async def compare():
        sdk = build(Home(), on_stuck=print, remote=Caller())
        to_sdk, its_input = anyio.create_memory_object_stream(1)
        its_output, from_sdk = anyio.create_memory_object_stream(1)
        wire = SimpleNamespace(write=its_output.send, flush=anyio.lowlevel.checkpoint)
        async with stdio_server(its_input, wire) as streams, anyio.create_task_group() as tasks, to_sdk:
            tasks.start_soon(sdk.run, *streams, sdk.create_initialization_options())
            for method, params in requests:
                ours = server.request(method, params)
                await to_sdk.send(json.dumps({"jsonrpc": "2.0", "id": ours["id"], "method": method, "params": params}))
                assert ours == json.loads(await from_sdk.receive())

    anyio.run(compare)


def test_the_front_answers_as_the_sdk_does_after_a_handshake(server):
    requests = [("initialize", handshake(version)) for version in (*front.HANDSHAKE_VERSIONS, "2026-07-28", "1999")]
    requests += [(method, {}) for method in ("tools/list", "ping", "server/discover", "resources/list", "no/such")]
    assert_answered_as_by_the_sdk(server, [*requests, ("tools/call", FAILING_CALL)])


def test_the_front_answers_as_the_sdk_does_without_one(server):
    too_new = {**STATELESS, front.VERSION_KEY: "2099-01-01"}
    requests = [
        (method, {"_meta": STATELESS}) for method in ("server/discover", "tools/list", "prompts/list", "no/such")
    ]
    requests += [("server/discover", {"_meta": too_new}), ("tools/call", {**FAILING_CALL, "_meta": STATELESS})]
    requests += [("tools/call", {"name": 7, "_meta": STATELESS})]
    assert_answered_as_by_the_sdk(server, requests)


@pytest.mark.parametrize("capabilities", [{}, {front.CAPABILITIES_KEY: None}, {front.CAPABILITIES_KEY: []}])
def test_a_stateless_request_must_say_what_the_client_can_do(server, capabilities):
    envelope = {front.VERSION_KEY: front.STATELESS_VERSION, **capabilities}
    for method in ("server/discover", "tools/list", "tools/call"):
        assert server.request(method, {"_meta": envelope})["error"]["code"] == -32602


def test_a_batch_gets_one_array_in_the_version_that_has_batches(flex):
    def message(method, **fields):
        return {"jsonrpc": "2.0", "method": method, **fields}

    def replies(version, *batches):
        lines = [message("initialize", id=0, params=handshake(version)), *batches]
        said = flex("serve", stdin="".join(json.dumps(line) + "\n" for line in lines)).stdout
        return [json.loads(line) for line in said.splitlines()[1:]]

    ready = message("notifications/initialized")
    call = message("tools/call", id="c", params=FAILING_CALL)
    mixed = [call, ready, message("ping", id=1), 7, message("no/such", id=2), {"id": 9, "result": {}}]
    cancelled = [call, message("ping", id=3), message("notifications/cancelled", params={"requestId": "c"})]

    (whole,) = replies("2025-03-26", [ready], mixed)
    codes = {reply["id"]: reply.get("error", {}).get("code") for reply in whole}
    assert (len(whole), codes) == (4, {"c": None, 1: None, None: -32600, 2: -32601})
    assert 3 in [reply["id"] for reply in replies("2025-03-26", cancelled)[0]]
    for version, batch in (("2025-03-26", []), ("2025-03-26", [ready] * 257), ("2025-06-18", mixed)):
        assert [reply["error"]["code"] for reply in replies(version, batch)] == [-32600]


def test_the_front_knows_every_version_that_the_sdk_does():
    from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

    assert (*front.HANDSHAKE_VERSIONS, front.STATELESS_VERSION) == KNOWN_PROTOCOL_VERSIONS


def test_one_read_only_tool_is_listed_within_what_hosts_show(server):
    instructions = server.request("initialize", handshake())["result"]["instructions"]
    (listed,) = server.request("tools/list")["result"]["tools"]

    assert listed["name"] == "flex"
    assert list(listed["inputSchema"]["properties"]) == ["query", "cell", "params"]
    assert listed["annotations"]["readOnlyHint"]
    assert listed["_meta"] == {"anthropic/alwaysLoad": True}
    assert "outputSchema" not in listed
    assert len(instructions) <= 250
    assert len(json.dumps(listed)) <= 1_000


def test_a_host_may_fall_back_to_the_handshake_after_discovery(server):
    server.request("server/discover", {"_meta": STATELESS})

    assert server.request("initialize", handshake("2025-06-18"))["result"]["protocolVersion"] == "2025-06-18"
    assert server.request("tools/list")["result"] == {"tools": [tool.TOOL]}


def test_listing_the_tool_loads_nothing_heavy_starts_no_process_and_writes_no_file(home, capfd):
    with Server(env={"PYTHONPROFILEIMPORTTIME": "1"}) as server:
        for method, params in [("initialize", handshake()), ("tools/list", {}), ("resources/list", {}), ("ping", {})]:
            server.request(method, params)
        assert not server.workers()
    imported = {line.rpartition("|")[2].strip() for line in capfd.readouterr().err.splitlines()}

    assert "flex.serve.mcp.front" in imported
    assert not imported & {"mcp", "typer", "apsw", "numpy", "typing", "dataclasses", "pathlib", "subprocess"}
    assert home.snapshot(ignore=()) == {}


def test_a_call_leaves_the_front_small(home, capfd):
    with Server(env={"PYTHONPROFILEIMPORTTIME": "1"}) as server:
        server.request("initialize", handshake())
        server.request("tools/call", {"name": "flex", "arguments": {"query": "SELECT 1"}})
    imported = {line.rpartition("|")[2].strip() for line in capfd.readouterr().err.splitlines()}

    assert "flex.serve.mcp.supervisor" in imported
    assert not imported & {"apsw", "typing", "dataclasses", "pathlib", "hashlib", "urllib"}


@pytest.mark.parametrize(
    ("line", "request_id", "code"),
    [
        (b"not json", None, -32700),
        (b'{"jsonrpc":"2.0","id":7,"method":', None, -32700),
        (b"\xff\xfe\x00", None, -32700),
        (b"[" * 100_000, None, -32700),
        (b"[]", None, -32600),
        (b"{}", None, -32600),
        (b'{"id":{},"method":"ping"}', None, -32600),
        (b'{"id":"a"}', "a", -32600),
        (b'{"id":"a","method":"ping","params":[1]}', "a", -32600),
        (b'{"id":"a","method":"initialize","params":{"protocolVersion":[]}}', "a", -32602),
        (b'{"id":"a","method":"tools/call","params":{"arguments":' + b"[" * 900 + b"]" * 900 + b"}}", "a", -32602),
        (b'{"id":0,"method":"no/such/\\ud800"}', 0, -32601),
        (b'"' + b"x" * 17 * 2**20 + b'"', None, -32600),
    ],
    ids=lambda value: repr(value[:30]) if isinstance(value, bytes) else "",
)
def test_a_bad_message_is_refused_and_the_server_goes_on(server, line, request_id, code):
    server.write(line)

    assert server.reply(request_id)["error"]["code"] == code
    assert server.request("ping")["result"] == {}
    assert not server.unclaimed


def test_notifications_replies_and_blank_lines_get_no_answer(server):
    server.notify("notifications/initialized")
    server.notify("notifications/cancelled", {"requestId": 99})
    server.write(b'\r\n{"jsonrpc":"2.0","id":5,"result":{}}')
    server.write(b'\xef\xbb\xbf{"jsonrpc":"2.0","id":"after a BOM","method":"ping"}\r')

    assert server.reply("after a BOM")["result"] == {}
    assert not server.unclaimed


def test_what_a_library_prints_stays_off_the_wire(capfd):
    noisy = """
import os
take = front.Front.take
front.Front.take = lambda *given: (print("noise", flush=True), os.write(1, b"more noise"), take(*given))
"""
    with Server(serve_after(noisy)) as server:
        assert server.request("ping")["result"] == {}

    assert "noise\nmore noise" in capfd.readouterr().err


def test_it_serves_with_stderr_closed():
    with Server(["sh", "-c", 'exec "$0" serve 2>&-', BIN / "flex"]) as server:
        assert "must be text" in server.failure(server.send("tools/call", FAILING_CALL))


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_it_exits_when_stdin_closes(flex, flags):
    done = flex("serve", *flags, stdin='{"jsonrpc":"2.0","id":1,"method":"ping"}')

    assert (done.stdout, done.stderr) == ('{"jsonrpc":"2.0","id":1,"result":{}}\n', "")
