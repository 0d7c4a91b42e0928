"""A path of this machine reaches the host as it is, even where it looks like a variable."""

import os
import re
import shlex

import pytest

from flex.base.system import WINDOWS
from flex.install.planning.server_entries import launch_of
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
