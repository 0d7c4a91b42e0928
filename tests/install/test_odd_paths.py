"""A path of this machine reaches the host as it is, even where it looks like a variable."""

import os
import re
import shlex
import sys

import pytest

from flex.base.system import WINDOWS
from flex.install.planning.server_entries import launch_of
from tests.history.readers.transcripts import Codex
from tests.install.configs import install, parse, run, servers


def as_gemini_reads(text):
    """It expands each string of its settings once. Here every variable is set but flex's own."""
    return re.sub(r"\$(?:\w+|\{([^}]+?)(?::-([^}]*))?\})", lambda used: used[2] or "EXPANDED", text)


@pytest.mark.xfail(WINDOWS, reason="Gemini CLI expands a variable's name in the path of a PowerShell line")
@pytest.mark.parametrize("name", ["a$USER", "a${C}b", "it's ${C:-x} $"])
def test_a_dollar_in_a_path_is_no_variable(name, home, tmp_path, monkeypatch):
    command, data = str(tmp_path / name / "flexcell"), str(tmp_path / name / "data")
    os.mkdir(tmp_path / name)
    (tmp_path / name / "flexcell").touch(0o755)
    monkeypatch.setenv("FLEX_HOME", data)

    install("gemini", "codex", "--command", command)

    codex, gemini = (servers(home / ".", host)["flex"] for host in ("codex", "gemini"))
    assert (codex["command"], codex["env"]["FLEX_HOME"]) == (command, data)
    assert as_gemini_reads(gemini["command"]) == command
    assert as_gemini_reads(gemini["env"]["FLEX_HOME"]) == data.replace("$", "\\$")
    hook = parse(home / ".gemini/settings.json")["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]
    assert shlex.split(as_gemini_reads(hook))[:2] == [f"FLEX_HOME={data}", command]
    assert (launch_of(gemini).target, launch_of(gemini).env["FLEX_HOME"]) == (command, data)
    run("uninstall", "gemini", "codex")
    assert not (home / ".gemini/settings.json").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has names that are not Unicode")
@pytest.mark.parametrize("command", [("install", "codex"), ("init", "--module", "codex")])
def test_a_data_folder_whose_name_is_not_utf_8_is_refused_by_name(home, monkeypatch, command):
    Codex().turn("Why is the heron late?", "The tide was out.").save(home)
    monkeypatch.setenv("FLEX_HOME", str(home / os.fsdecode(b"caf\xe9")))
    before = home.snapshot()

    assert "is not UTF-8" in run(*command, code=1).stderr
    assert home.snapshot() == before
