"""What every release published, pinned or kept on a server is still good, and so are its keys and tokens."""

from contextlib import contextmanager

import httpx2

from tests.released import saved
from tests.support import ScratchHome
from tests.team.servers import Caller, Replica, texts

SHARED_NOTES = ["I prefer tabs to spaces, naïve as that is", "Staging is wiped every Monday"]


@contextmanager
def serving(database):
    server = Replica(database).launch()
    try:
        yield server.wait()
    finally:
        server.kill()


def held(server, release):
    return sorted(texts(one)[0] for one in Caller(server.url, release.record["team_token"]).pull().values())


def test_the_hub_verifies_and_pulls(release, flex, tmp_path):
    reader = ScratchHome(tmp_path / "reader")

    flex("hub", "add", release.out / "hub", "--key", release.record["hub_key"], env=reader.env)
    flex("hub", "pull", "github", env=reader.env)
    flex("hub", "pull", "codex", "--name", "theirs", env=reader.env | {"FLEX_PASSPHRASE": saved.PASSPHRASE})

    files, then = saved.cell_files(reader / ".flex"), release.record["rows"]
    assert saved.rows(files["github"]) == then["pulled"]
    assert saved.rows(files["theirs"]).keys() == then["codex"].keys()


def test_the_publisher_goes_on_with_the_same_key_and_the_reader_with_its_pin(release, home, flex):
    pins = home / ".flex/hubs.json"
    pins.write_text(pins.read_text().replace(str(saved.PLACE), str(release.folder)))

    flex("hub", "publish", "claude_code", "--to", release.out / "hub", "--allow-private")
    flex("hub", "pull", "claude_code", "--name", "mine")

    assert release.record["hub_key"] in flex("hub", "status", "--json").stdout
    assert flex.value("SELECT count(*) FROM messages", "mine") == len(release.record["rows"]["claude_code"])


def test_the_team_server_serves_its_old_token_and_the_client_sends_what_waited(release, flex):
    with serving(None) as server:
        assert held(server, release) == SHARED_NOTES

        # The server has a new port, and that is all that joining again changes.
        flex.join(server.url, release.record["team_token"])

        assert flex.json("team", "push", "--no-embed")["pushed"] == 1
        assert flex.json("team", "pull", "--no-embed")["added"] == 1
        assert held(server, release) == sorted(flex.texts().values()) == [*SHARED_NOTES, "The office closes at six"]


def test_the_team_backup_restores(release, flex, tmp_path):
    flex("team", "restore", release.out / "team.backup", "--database", tmp_path / "restored.db")

    with serving(tmp_path / "restored.db") as server:
        assert held(server, release) == SHARED_NOTES


def test_the_relay_keeps_its_token(release, flex):
    def status(token):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        return httpx2.post(started["url"], json=listing, headers=headers, timeout=120).status_code

    try:
        started = flex.json("relay", "start", "--cell", "codex", "--port", 0, env=saved.RELAY_ALLOWED)

        assert [status(saved.RELAY_TOKEN), status("another-test-only-token")] == [200, 401]
    finally:
        flex("relay", "stop")
