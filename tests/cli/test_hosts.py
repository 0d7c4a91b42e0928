"""`flex hosts`, and the light check that `flex health` shares with it."""

from flex.base.home import Home
from flex.install import status
from tests.hosts_live.hosts import EVERY_HOST
from tests.install.configs import SKILL, USER, install, run, run_json


def test_it_lists_every_host_and_writes_nothing(home):
    rows = {row["name"]: row for row in run_json("hosts")}
    assert list(rows) == list(USER) and len(run("hosts").stdout.splitlines()) == len(USER) + 1
    verified = {name for name, row in rows.items() if row["verified"]}
    assert verified == {host.name for host in EVERY_HOST}
    assert rows["claude-desktop"]["supports"] == ["stdio"]
    approving = {name for name, row in rows.items() if "approval" in row["supports"]}
    assert approving == {"claude-code", "codex", "gemini", "cline", "grok", "qwen"}
    assert {"commands", "agents", "rules", "permissions"} < set(rows["claude-code"]["supports"])
    assert status.check(Home()) == [] and status.installed_hosts(Home()) == []
    assert home.snapshot(ignore=()) == {}


def test_a_lost_entry_or_command_is_a_problem_and_a_lost_skill_a_notice(home):
    install("claude-code", "cursor", "zed")
    install("codex", "--command", "/gone/flexcell", "--no-hooks")
    home.write(".claude.json", "{}")
    (home / ".cursor" / SKILL).unlink()

    found = {finding.host: (finding.problem, finding.next) for finding in status.check(Home())}

    assert found == {
        "claude-code": (True, "flex doctor claude-code --fix"),
        "codex": (True, "flex doctor codex --fix"),
        "cursor": (False, "flex doctor cursor --fix"),
    }
    assert [row["name"] for row in run_json("hosts") if row["drifted"]] == ["claude-code", "codex", "cursor"]
    assert status.installed_hosts(Home()) == ["claude-code", "codex", "cursor", "zed"]
