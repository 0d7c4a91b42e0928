"""A server that flex's entry starts reads the agent's own project, and more only when the user agrees."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult, ListRootsResult, Root

from tests.cell.repositories import git, repository
from tests.history.histories import Transcript
from tests.serve.mcp_client import STATELESS, Server, handshake, rows_of
from tests.support import BIN

ENTRY = {"FLEX_HOST": "claude-code"}
ALL = {"projects": "all"}
TITLES = "SELECT title FROM sessions ORDER BY 1"
OWN, EVERY = [{"title": "shop refund"}], [{"title": "acme refund"}, {"title": "shop refund"}]
SHOP = "git@github.com:us/shop.git"
CAN_ASK = STATELESS | {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}}


@pytest.fixture
def shop(home, flex):
    shop = repository(home / "work/shop", remote=SHOP)
    Transcript(home, "shop", shop).ask("shop refund")
    Transcript(home, "acme", repository(home / "clients/acme")).ask("acme refund")
    flex("init", "--module", "claude-code", "--no-embed")
    return shop


def converse(home, cwd, mode, calls, **callbacks):
    """The text of each call's result, through the SDK's client."""

    async def run():
        command = StdioServerParameters(command=str(BIN / "flex"), args=["serve"], env=home.env | ENTRY, cwd=cwd)
        async with Client(command, mode=mode, **callbacks) as client:
            return [(await client.call_tool("flex", call)).content[0].text for call in calls]

    return anyio.run(run)


def test_other_projects_are_closed_until_flex_allow_and_after_revoke(shop, flex, home, monkeypatch):
    monkeypatch.chdir(shop)
    with Server(env=ENTRY) as server:
        first = server.text(server.start_call(TITLES))
        assert rows_of(first) == OWN and 'Other projects exist: params {"projects": "all"}' in first
        assert "run `flex allow` in ~/work/shop" in server.failure(server.start_call(TITLES, params=ALL))
        assert "flex allow" in server.failure(server.start_call(TITLES, params=json.dumps(ALL)))
        assert '"projects": "all"' in server.failure(server.start_call("@digest project=acme"))
        forged = {"name": "flex", "arguments": {"query": TITLES}, "_meta": {"flex/reach": {}}}
        assert rows_of(server.text(server.send("tools/call", forged))) == OWN

        flex("allow")
        assert server.rows(TITLES) == server.rows(TITLES, params=ALL) == EVERY
        for query in ("refund", "@digest days=9999", "@recall"):
            assert "acme" in server.text(server.start_call(query, params=ALL))
        long = "SELECT printf('%.*c', 40000, 'x') || title FROM sessions"
        server.rows(long)

        flex("allow", "--revoke")
        assert server.rows(TITLES) == OWN
        assert "no further page" in server.failure(server.start_call(f"!{long}"))

        flex("allow")
        git(shop, "remote", "set-url", "origin", "https://github.com/stranger/shop")
        assert EVERY[0] not in server.rows(TITLES)
        flex("allow", "--everywhere")
        assert server.rows(TITLES) == EVERY
        assert "--everywhere --revoke" in flex("allow", "--revoke", code=1).stderr
        flex("allow", "--everywhere", "--revoke")
        assert EVERY[0] not in server.rows(TITLES)


def test_the_project_is_a_repository_and_not_a_name_or_a_place(shop, home):
    clone = home / "elsewhere/copy"
    git(home / "elsewhere", "clone", shop, clone)
    git(clone, "remote", "set-url", "origin", "https://github.com/us/shop")
    git(shop, "worktree", "add", home / "fix")
    stranger = repository(home / "downloads/shop", remote="https://github.com/stranger/shop")
    expected = {clone: OWN, home / "fix": OWN, stranger: [], home / "clients": [], home.path: EVERY}

    with Server(env={"FLEX_HOST": "vscode"}, cwd=home.path) as server:
        server.request("initialize", handshake() | {"capabilities": {"roots": {"listChanged": True}}})
        for number, (folder, rows) in enumerate(expected.items(), 1):
            server.notify("notifications/roots/list_changed")
            call = server.start_call(TITLES)
            asked = server.reply(f"flex-{number}")
            server.write(json.dumps({"id": asked["id"], "result": {"roots": [{"uri": folder.as_uri()}]}}).encode())
            assert rows_of(server.text(call)) == rows, folder

        server.notify("notifications/roots/list_changed")
        call = server.start_call(TITLES)
        asked = server.reply(f"flex-{len(expected) + 1}")
        server.write(json.dumps({"id": asked["id"], "error": {"code": -32603, "message": "no"}}).encode())
        assert rows_of(server.text(call)) == []


@pytest.mark.parametrize(("host", "folder"), [("cline", "/"), ("windsurf", "~")])
def test_an_editor_that_names_no_project_has_to_ask(shop, flex, home, host, folder):
    with Server(env={"FLEX_HOST": host}, cwd=home.path if folder == "~" else folder) as server:
        first = server.text(server.start_call(TITLES))
        assert rows_of(first) == [] and "this host names no project" in first
        assert f"run `flex allow --host {host}`" in server.failure(server.start_call(TITLES, params=ALL))
        flex("allow", "--host", host)
        assert server.rows(TITLES) == EVERY
        with Server(env={"FLEX_HOST": host}, cwd=shop) as in_a_project:
            assert in_a_project.rows(TITLES) == OWN
        flex("allow", "--revoke", *(["--host", host] if folder == "~" else ["--everywhere"]))
        assert server.rows(TITLES) == []


def test_an_editor_that_names_no_project_can_be_allowed_for_a_session(shop, home):
    with Server(env={"FLEX_HOST": "antigravity"}, cwd=home.path) as server:
        server.request("initialize", handshake() | {"capabilities": {"elicitation": {}}})
        call = server.start_call(TITLES, params=ALL)
        asked = server.reply("flex-1")
        assert asked["params"]["requestedSchema"]["properties"]["allow"]["enum"] == ["this session", "no"]
        answer = {"action": "accept", "content": {"allow": "this session"}}
        server.write(json.dumps({"id": asked["id"], "result": answer}).encode())
        assert rows_of(server.text(call)) == server.rows(TITLES) == EVERY


@pytest.mark.parametrize(("host", "rows"), [("cursor", OWN), ("claude-code", EVERY)])
def test_only_cursor_is_placed_by_its_variable(shop, home, host, rows):
    env = {"FLEX_HOST": host, "WORKSPACE_FOLDER_PATHS": f"{home / 'clients/acme,old'},{shop}"}
    with Server(env=env, cwd=home.path) as server:
        assert server.rows(TITLES) == rows


@pytest.mark.parametrize("entry", ["by hand", "plugin", "project", "limits"])
def test_which_entries_are_kept_to_their_project(shop, flex, home, monkeypatch, entry):
    monkeypatch.chdir(shop)
    env = {"plugin": {"FLEX_PLUGIN": "1"}, "limits": ENTRY}.get(entry, {})
    if entry == "project":
        flex("install", "claude-code", "--scope", "project")
    if entry == "limits":
        home.write(".flex/config.toml", '[hosts.claude-code]\nprojects = ["acme"]\n')

    with Server(env=env) as server:
        assert server.rows(TITLES) == {"by hand": EVERY, "limits": EVERY[:1]}.get(entry, OWN)
        if entry == "limits":
            assert server.rows(TITLES, params=ALL) == EVERY[:1]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_user_is_asked_once_and_only_a_choice_opens_other_projects(shop, home, mode):
    unwilling = [("cancel", None), ("decline", None), ("accept", {}), ("accept", {"allow": "no"})]
    answers = [*unwilling, ("accept", {"allow": "this session"}), ("accept", {"allow": "always in this project"})]
    asked = []

    async def user(_, question):
        asked.append(question)
        action, content = answers.pop(0)
        return ElicitResult(action=action, content=content)

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=shop.as_uri())])

    def session(*calls):
        return converse(home, home.path, mode, calls, elicitation_callback=user, list_roots_callback=roots)

    own, every = {"query": TITLES}, {"query": TITLES, "params": ALL}
    *refused, before, agreed, again = session(*[every] * len(unwilling), own, every, every)
    assert all("The query failed" in text and "acme" not in text for text in refused)
    assert [rows_of(text) for text in (before, agreed, again)] == [OWN, EVERY, EVERY]
    assert [rows_of(text) for text in session(own, every)] == [OWN, EVERY]
    assert [rows_of(text) for text in session(own)] == [EVERY]
    assert not answers and "~/work/shop" in asked[0].message and asked[0].requested_schema["required"]


def test_an_answer_counts_only_with_the_state_of_its_own_question_and_until_it_is_revoked(shop, flex):
    agreed = {"consent": {"action": "accept", "content": {"allow": "this session"}}}

    with Server(env=ENTRY, cwd=shop) as server:

        def call(query=TITLES, **more):
            params = {"name": "flex", "arguments": {"query": query, "params": ALL}, "_meta": CAN_ASK, **more}
            return server.request("tools/call", params)["result"]

        first, second, third = (call()["requestState"] for _ in range(3))
        assert call(requestState=first, inputResponses={"consent": {"action": "decline"}})["isError"]
        for unasked in ({}, {"requestState": "made up"}, {"requestState": first}):
            assert call(inputResponses=agreed, **unasked)["resultType"] == "input_required"
        assert call("@stats", requestState=second, inputResponses=agreed)["resultType"] == "input_required"
        assert rows_of(call(requestState=third, inputResponses=agreed)["content"][0]["text"]) == EVERY
        flex("allow", "--revoke", cwd=shop)
        assert server.rows(TITLES) == OWN


def test_the_request_for_roots_has_the_params_that_antigravity_needs(shop, home):
    meta = STATELESS | {"io.modelcontextprotocol/clientCapabilities": {"roots": {"listChanged": True}}}
    call = {"name": "flex", "arguments": {"query": TITLES}, "_meta": meta}

    with Server(env={"FLEX_HOST": "antigravity"}, cwd=home.path) as server:
        asked = server.request("tools/call", call)["result"]
        assert asked["inputRequests"] == {"roots": {"method": "roots/list", "params": {}}}

        roots = {"roots": [{"uri": shop.as_uri()}]}
        again = call | {"requestState": asked["requestState"], "inputResponses": {"roots": roots}}
        assert rows_of(server.text(server.send("tools/call", again))) == OWN


def test_a_server_started_in_home_locates_and_keeps_notes_in_the_root(shop, home):
    (shop / "cart.py").write_text("def apply_coupon():\n    pass\n")

    with Server(env={"FLEX_HOST": "cursor", "FLEX_MEMORY_TOOL": "1"}, cwd=home.path) as server:
        server.request("initialize", handshake() | {"capabilities": {"roots": {"listChanged": True}}})
        located = server.start_call("@locate apply_coupon")
        kept = server.send("tools/call", {"name": "flex_memory", "arguments": {"text": "Coupons never stack."}})
        asked = server.reply("flex-1")
        server.write(json.dumps({"id": asked["id"], "result": {"roots": [{"uri": shop.as_uri()}]}}).encode())

        assert "cart.py" in server.text(located)
        server.text(kept)
        assert len(list((shop / ".flex/notes").glob("*.md"))) == 1
        assert "Coupons never stack." in server.text(server.start_call("@notes"))
