"""The relay, as its owner and a remote client meet it."""

import datetime
import ipaddress
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.cell.repositories import commit, repository
from tests.serve.mcp_client import (
    STATELESS,
    Server,
    children,
    handshake,
    is_running,
    rows_of,
    wait_until,
    write_session,
)
from tests.support import BIN

ACCEPT = {"Accept": "application/json, text/event-stream"}
NO_ONE_IS_TRUSTED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For plain HTTP. Each request would otherwise load all the system's certificates."""
CODEX_SESSION = "019c0000-0000-7000-8000-000000000001"


class Remote:
    def __init__(self, started, token=None, verify=NO_ONE_IS_TRUSTED):
        self.url, self.token, self.verify = started["url"], token or started["token"], verify

    def send(self, method="tools/list", params=None, headers=None, *, verb="POST", path=""):
        sent = ACCEPT | {"Authorization": f"Bearer {self.token}"} | (headers or {})
        return httpx2.request(
            verb,
            self.url + path,
            json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}},
            headers={name: value for name, value in sent.items() if value is not None},
            timeout=120,
            verify=self.verify,
        )

    def call(self, query, *, failed=False, name="flex", **arguments):
        result = self.send("tools/call", {"name": name, "arguments": {"query": query, **arguments}}).json()["result"]
        assert result["isError"] is failed, result
        return result["content"][0]["text"]


def write_codex_session(home, prompt):
    stamp = {"timestamp": "2026-03-02T10:00:00Z"}
    records = [
        stamp | {"type": "session_meta", "payload": {"id": CODEX_SESSION, "cwd": "/work/vault", **stamp}},
        stamp | {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}},
    ]
    path = f".codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-{CODEX_SESSION}.jsonl"
    home.write(path, "".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def start(home, flex):
    """Starts a relay for the cell claude_code. Only that command may start a background process."""
    write_session(home, "make the checkout retry twice")
    flex("init", "--module", "claude-code", "--no-embed")

    def start(*flags, env=None, code=0):
        env = {"FLEX_NO_SERVICE": "0"} | (env or {})
        return flex.json("relay", "start", "--cell", "history", "--port", "0", *flags, env=env, code=code)

    yield start
    flex("relay", "stop")


def family(pid):
    return [pid, *wait_until(lambda: children(pid))]


def have_ended(pids):
    return wait_until(lambda: not any(map(is_running, pids)))


def test_a_client_with_the_token_reads_the_listed_cells_and_no_other(home, flex, start):
    started = start("--allow-origin", "HTTPS://App.example:443/")
    remote = Remote(started)
    write_codex_session(home, "the vault opens with marmalade")
    flex("init", "--module", "codex", "--no-embed")
    assert "marmalade" in flex("search", "marmalade vault").stdout

    assert started["url"].startswith("http://127.0.0.1:")
    assert remote.send("initialize", handshake()).json()["result"]["serverInfo"]["name"] == "flex"
    assert [tool["name"] for tool in remote.send().json()["result"]["tools"]] == ["flex"]
    assert "twice" in remote.call("checkout retry")
    newest = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "flex"}
    call = {"name": "flex", "arguments": {"query": "checkout"}, "_meta": STATELESS}
    assert "twice" in remote.send("tools/call", call, newest).text
    assert "read-only" in remote.call("DELETE FROM messages", failed=True)

    assert rows_of(remote.call("SELECT DISTINCT host FROM messages", cell="history")) == [{"host": "claude-code"}]
    assert "marmalade" not in remote.call("ATTACH 'history' AS h; SELECT content FROM h.messages")
    assert "marmalade" not in remote.call("@recall how does the vault open")
    assert "codex" not in remote.call("@orient")
    unlisted = remote.call("SELECT 1", cell="codex", failed=True)
    assert unlisted == remote.call("SELECT 1", cell="xxxxx", failed=True).replace("xxxxx", "codex")
    assert unlisted == remote.call("ATTACH 'codex' AS x; SELECT * FROM x.messages", failed=True)

    for header in (None, "Bearer", "Bearer wrong", f"Basic {remote.token}", remote.token, "Bearer é".encode()):
        for verb, path in (("POST", ""), ("GET", ""), ("DELETE", ""), ("POST", f"?token={remote.token}")):
            refused = remote.send(headers={"Authorization": header}, verb=verb, path=path)
            assert (refused.status_code, set(refused.json())) == (401, {"error", "hint"})
    for origin in ("https://other.example", "http://app.example", "https://app.example.org", "null"):
        assert remote.send(headers={"Origin": origin}).status_code == 403
    allowed = remote.send(headers={"Origin": "https://app.example", "Host": "tunnel.example"})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, "https://app.example")
    assert remote.send(path="/other").status_code == 404
    assert remote.send(params={"pad": "x" * 5_000_000}).status_code == 413

    status = flex.json("relay", "status")
    assert status == {name: value for name, value in started.items() if name != "token"}
    assert status["cells"] == ["claude_code"]
    assert not any(remote.token.encode() in (held or b"") for held, _ in home.snapshot(ignore=()).values())
    assert started["url"] in flex("status").stdout
    assert any(started["url"] in each["reason"] for each in flex.json("health")["notices"])
    running = family(status["pid"])
    assert flex.json("relay", "stop") == {"running": False, "was_running": True}
    assert have_ended(running)
    assert flex.json("relay", "status")["running"] is False


def test_it_outlives_its_server_and_keeps_its_token_until_that_is_replaced(start):
    first = start()
    assert start() == first | {"token": None}
    os.kill(family(first["pid"])[1], signal.SIGKILL)
    assert "twice" in Remote(first).call("checkout")

    port = first["url"].rpartition(":")[2].removesuffix("/mcp")
    second = start("--new-token", "--port", port)
    assert have_ended([first["pid"]])
    assert (Remote(first).send().status_code, Remote(second).send().status_code) == (401, 200)


def test_a_cell_that_takes_a_listed_name_is_not_served_unasked(home, flex, start):
    flex("init", "--module", "filesystem", "--path", home.write("a/docs/faq.md", "Ask us").parent, "--no-embed")
    remote = Remote(start("--cell", "docs,notes"))
    flex("remember", "Deploys are on Mondays", "--scope", "user")
    assert "Mondays" in remote.call("deploys", cell="notes")

    flex("remove", "docs", "--yes")
    flex("init", "--module", "filesystem", "--path", home.write("b/docs/pay.md", "Salaries").parent, "--no-embed")

    assert remote.send().status_code == 503
    assert [each["about"] for each in flex.json("health", code=1)["problems"]] == ["relay"]
    assert "Salaries" in Remote(start("--cell", "docs"), remote.token).call("@search salaries", cell="docs")


def test_what_is_unsafe_or_mistaken_starts_nothing(home, flex, start):
    assert "--cell" in flex("relay", "start", code=2).stderr
    assert "claude_code" in flex("relay", "start", "--cell", "claude_cod", code=1).stderr
    assert "--foreground" in start(env={"FLEX_NO_SERVICE": "1"}, code=1)["hint"]
    assert "unencrypted" in start("--host", "0.0.0.0", code=1)["error"]
    assert "not an origin" in start("--allow-origin", "*", code=2)["error"]
    assert "at least 16" in start(env={"FLEX_RELAY_TOKEN": "short"}, code=1)["error"]
    assert "certificate" in start("--tls-cert", home.write("cert.pem", "no"), code=1)["error"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in start("--port", taken.getsockname()[1], code=1)["error"]
    log = home / ".flex/logs/relay.log"
    log.mkdir(parents=True)
    start(code=1)
    assert flex.json("relay", "status")["running"] is False

    log.rmdir()
    assert start()["token"], "a token that was never shown must not be kept"


def test_https_in_the_foreground_with_my_own_token(home, start):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=relay"), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    certificate = home.write("cert.pem", draft.sign(key, hashes.SHA256()).public_bytes(pem))
    home.write("key.pem", key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    flags = ["--cell", "claude-code", "--port", "0", "--tls-cert", certificate, "--tls-key", "~/key.pem", "--json"]
    env = os.environ | {"FLEX_RELAY_TOKEN": "a-token-of-my-own-choosing"}

    with subprocess.Popen(
        [BIN / "flex", "relay", "start", "--foreground", *flags], env=env, stdout=subprocess.PIPE
    ) as command:
        try:
            started = json.loads(command.stdout.readline())
            remote = Remote(started, env["FLEX_RELAY_TOKEN"], ssl.create_default_context(cafile=certificate))
            assert started["url"].startswith("https://")
            assert "twice" in remote.call("checkout")
            running = family(started["pid"])
            assert command.poll() is None
        finally:
            command.kill()
    assert have_ended(running)


def test_it_ends_with_the_last_host_a_purge_or_the_data_folder(home, flex, start):
    flex("install", "claude-code", "cursor", "--no-index", "--no-service")
    first = start()
    running = family(first["pid"])
    flex("uninstall", "cursor")
    assert flex.json("relay", "status")["running"]
    flex("uninstall", "claude-code")
    assert have_ended(running)

    second = start()
    assert second["token"] not in (None, first["token"])
    running = family(second["pid"])
    shutil.copytree(home / ".flex", home / "kept")
    flex("uninstall", "--purge", "--yes")
    assert have_ended(running)
    assert not (home / ".flex").exists()

    (home / "kept").rename(home / ".flex")
    running = family(start()["pid"])
    shutil.rmtree(home / ".flex")
    assert have_ended(running)
    assert not (home / ".flex").exists()


def test_the_tool_is_opt_in_and_only_repeats_the_users_last_start(home, flex, start, monkeypatch):
    monkeypatch.delenv("FLEX_NO_SERVICE")

    def act(action, *, failed=False, **more):
        call = server.send("tools/call", {"name": "flex_relay", "arguments": {"action": action, **more}})
        return server.text(call, failed=failed)

    def tools():
        return [tool["name"] for tool in server.request("tools/list")["result"]["tools"]]

    with Server() as server:
        assert tools() == ["flex"]
        assert "no tool named" in act("start", failed=True)
        home.write(".flex/config.toml", "[relay]\ntool = true\n")
        assert tools() == ["flex", "flex_relay"]
        assert "flex relay start" in act("start", failed=True)

        token = start()["token"]
        assert json.loads(act("stop"))["running"] is False
        assert "only `action`" in act("start", cells=["codex"], failed=True)
        text = act("start")

    assert token not in text
    remote = Remote(json.loads(text), token)
    assert [tool["name"] for tool in remote.send().json()["result"]["tools"]] == ["flex"]
    assert "no tool named" in remote.call("x", name="flex_relay", failed=True)


EVERY_PRESET = """
import json, os, sys
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.query import engine, presets
from flex.query.caller import Caller

home, (project, session, *cells) = Home(), sys.argv[1:]
touched, said = [], []

# Catching a listed cell up with its own source is no reach beyond it.
engine.catch_up = lambda *_, **__: []

def note(what, path):
    if what == "subprocess.Popen" or str(path).startswith(project):
        touched.append([text, what, str(path)])

def watched(call):
    return lambda path, *more, **named: (note("stat", path), call(path, *more, **named))[1]

text, os.stat, os.lstat = "", watched(os.stat), watched(os.lstat)
events = ("open", "os.scandir", "os.listdir", "subprocess.Popen")
sys.addaudithook(lambda event, args: event in events and note(event, args[0]))
for cell in cells:
    kind = engine.choose_cells(home, cell, engine.Access(home, None))[1][0].kind
    for preset in presets.load_all(kind, home)[0]:
        for value in (project + "/retry.py", session, "marmalade vault"):
            wanted = [p.name for p in preset.parameters if p.required or p.name in ("query", "path")]
            text, params = "@" + preset.name, dict.fromkeys(wanted, value)
            try:
                answer = engine.ask(home, text, cell=cell, params=params, caller=Caller.remote(cells))
                said.append([text, answer.for_json().rows, answer.notices])
            except FlexError as error:
                said.append([text, str(error)])
print(json.dumps({"touched": touched, "said": said}))
"""


def test_no_preset_shows_a_remote_caller_a_file_or_another_cell(home, flex):
    project = repository(home / "shop")
    path = project / "retry.py"
    write_edit(home, project, path, "tries = 3\n")
    path.write_text("tries = 3\nonly_on_disk = True\n")
    commit(project, "A subject that only git knows")
    write_codex_session(home, "the marmalade vault opens at midnight")
    for host in ("claude-code", "codex"):
        flex("init", "--module", host, "--no-embed")
    assert "only git knows" in flex("search", f"@why {path}").stdout
    session = flex.value("SELECT session_id FROM sessions", "claude_code")

    flex("remember", "The marmalade vault is guarded by geese", "--scope", "user", "--paths", path)
    flex("init", "--module", "filesystem", "--path", project, "--no-embed")
    flex("init", "--module", "tools", "--no-embed")

    def ask_everything(*cells):
        done = subprocess.run([sys.executable, "-c", EVERY_PRESET, project, session, *cells], capture_output=True)
        assert not done.stderr.decode()
        return json.loads(done.stdout)

    found = ask_everything("claude_code")
    assert found["touched"] == []
    assert not [each for each in found["said"] if any(word in str(each) for word in ("midnight", "on_disk", "geese"))]
    assert "write the retry" in str(next(each for each in found["said"] if each[0] == "@why"))

    found = ask_everything("shop", "notes", "tools")
    assert found["touched"] == []
    assert not [each for each in found["said"] if any(word in str(each) for word in ("midnight", "claude_code"))]
    assert "geese" in str(found["said"])
    assert {each[0] for each in found["said"] if "not offered here" in str(each)} == {"@locate"}


def write_edit(home, project, path, text):
    write = {"type": "tool_use", "id": "t1", "name": "Write", "input": {"file_path": str(path), "content": text}}
    turns = [
        ("user", "write the retry"),
        ("assistant", [write]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "File created"}]),
    ]
    common = {"sessionId": "s-1", "cwd": str(project), "timestamp": "2026-03-01T10:00:00Z"}
    records = [
        common | {"type": role, "uuid": f"u{number}", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(turns)
    ]
    home.write(".claude/projects/-shop/s-1.jsonl", "".join(json.dumps(record) + "\n" for record in records))
