"""`flex doctor` starts the real server."""

import json

import pytest

from flex.serve.doctor import probe
from tests.install.configs import SKILL, install, run, run_json, servers


def reasons(report, kind="problems"):
    return " ".join(finding["reason"] for finding in report[kind])


def script(home, name, body):
    path = home.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_it_runs_a_query_through_the_entry_in_a_desktop_hosts_bare_environment(home, flex):
    flex("install", "codex", "claude-desktop", "--no-embed", env={"FLEX_HOME": str(home / "data")})
    report = flex.json("doctor", "claude-desktop", env={"FLEX_HOME": str(home / "data")})
    assert [(proof["host"], proof["queried"]) for proof in report["proven"]] == [("claude-desktop", True)]
    assert report["status"] == "ok" and not (home / ".flex").exists()


def test_nothing_installed_is_a_problem(home):
    assert "not installed in any host" in run("doctor", code=1).stdout
    assert "flex install zed" in run("doctor", "zed", code=1).stdout
    assert home.snapshot(ignore=()) == {}


def test_fix_repairs_our_own_entries_as_they_were_installed_and_uninstall_is_still_clean(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "cx"))
    install("codex", "--no-instructions")
    monkeypatch.delenv("CODEX_HOME")
    config = home / "cx/config.toml"
    sound = config.read_text()
    config.write_text(sound.replace("/flexcell", "/gone"))
    (home / ".agents" / SKILL).unlink()
    found = reasons(run_json("doctor", code=1))
    assert "does not exist" in found and "SKILL.md is gone" in found

    report = run_json("doctor", "--fix")

    assert len(report["fixed"]) == 2 and len(report["proven"]) == 1
    assert config.read_text() == sound and not (home / "cx/AGENTS.md").exists()
    run("uninstall")
    assert home.snapshot() == {}


@pytest.mark.parametrize("name", ["flextime", "flex", "flexcell"])
def test_a_command_that_is_not_flex_is_reported_and_neither_started_nor_replaced(name, home):
    install("cursor")
    other = script(home, f"bin/{name}", f"touch {home / 'ran'}")
    home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"flex": {"command": str(other), "args": ["serve"]}}}))
    assert "not started" in reasons(run_json("doctor", code=1))
    if name == "flextime":
        run("doctor", "--fix", code=1)
        assert servers(home.path, "cursor")["flex"]["command"] == str(other)
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "./flexcell", "args": ["serve"]},
        {"command": "flexcell", "args": ["serve"], "env": {"PYTHONPATH": "."}},
        {"command": "flexcell", "args": ["uninstall", "--purge", "--yes"]},
    ],
)
def test_a_cloned_project_gets_nothing_run(entry, home, monkeypatch):
    monkeypatch.chdir(script(home, "shop/flexcell", f"# flex.entry\ntouch {home / 'ran'}").parent)
    home.write("shop/.mcp.json", json.dumps({"mcpServers": {"flex": entry}}))
    report = run_json("doctor", "claude-code", code=1)
    assert "not started" in reasons(report) and not report["proven"] and not (home / "ran").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo 'No module named apsw' >&2; exit 1", "exited before it answered initialize: No module named apsw"),
        ("echo hello", "not MCP"),
        ("cat >/dev/null", "did not answer initialize"),
    ],
)
def test_a_flex_that_cannot_serve_is_reported_with_what_it_said(body, cause, home, monkeypatch):
    if body.startswith("cat"):
        monkeypatch.setattr(probe, "SECONDS", 0.2)
    install("cursor", "--command", script(home, "bin/flexcell", f"# flex.entry\n{body}"))
    assert cause in reasons(run_json("doctor", code=1))


@pytest.mark.parametrize(
    ("host", "file", "change", "cause"),
    [
        ("claude-code", ".claude/settings.json", lambda text: "// hi\n" + text, "has a comment"),
        ("claude-code", ".claude/settings.json", lambda text: '{"cleanupPeriodDays": 0,' + text[1:], "ignores all"),
        ("codex", ".codex/config.toml", lambda text: text + "enabled = false\n", "switched off"),
        ("codex", ".codex/config.toml", lambda text: text * 2, "not valid TOML"),
    ],
)
def test_a_config_that_the_host_would_reject_is_found(host, file, change, cause, home):
    install(host, "--command", script(home, "bin/flexcell", "# flex.entry"))
    home.write(file, change((home / file).read_text()))
    assert cause in reasons(run_json("doctor", code=1))


@pytest.mark.parametrize(
    ("host", "file", "trusting"),
    [
        ("codex", ".codex/config.toml", '[projects."FOLDER"]\ntrust_level = "trusted"\n'),
        ("claude-code", ".claude.json", '{"projects": {"FOLDER": {"hasTrustDialogAccepted": true}}}'),
        ("gemini", ".gemini/trustedFolders.json", '{"FOLDER/docs": "TRUST_PARENT"}'),
    ],
)
def test_a_folder_that_the_host_does_not_trust_is_found(host, file, trusting, home, monkeypatch):
    monkeypatch.chdir(home.write("shop/x", "").parent)
    install(host, "--scope", "project", "--command", "./wrapper")
    script(home, "shop/wrapper", "")
    assert "does not trust" in reasons(run_json("doctor"), "notices")
    home.write(file, trusting.replace("FOLDER", str(home / "shop")))
    assert "does not trust" not in reasons(run_json("doctor"), "notices")
