"""install.ps1 in Windows' own PowerShell 7, with pip, the real packages and the model. See scripts/wine.sh."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from flex.base.system import WINDOWS
from tests.conftest import MODEL_CACHE
from tests.history.readers.transcripts import Claude
from tests.support import REPO

pytestmark = pytest.mark.skipif(not WINDOWS, reason="is about Windows; scripts/wine.sh runs it")
FETCHED = REPO / ".cache/wine"


def run(*command, env):
    # Under Wine, PowerShell does nothing without its own console, and leaves a process that would hold a pipe open.
    with open("output", "wb") as output, open("errors", "wb") as errors:
        streams = {"input": b"", "stdout": output, "stderr": errors}
        done = subprocess.run(command, env=env, creationflags=subprocess.CREATE_NO_WINDOW, **streams)
    assert done.returncode == 0, Path("errors").read_text(errors="replace")
    return Path("output").read_bytes()


def test_the_script_installs_a_flex_that_searches_by_meaning(home):
    if not MODEL_CACHE.is_dir():
        pytest.skip("needs the model, which scripts/test.sh downloads")
    Claude().turn("My automobile will not start in the cold", "Charge its battery.").save(home)
    Claude("other").turn("Rename the invoice column", "Renamed.").save(home)
    (wheel,) = FETCHED.glob("wheels/flexcell-*.whl")
    env = os.environ | {
        "PATH": os.pathsep.join([str(FETCHED / "python"), os.environ["PATH"]]),
        "FLEX_SOURCE": str(wheel),
        "HF_HOME": str(MODEL_CACHE),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheel.parent),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    powershell = [FETCHED / "powershell/powershell/pwsh.exe", "-NoProfile", "-ExecutionPolicy", "Bypass"]

    run(*powershell, "-File", REPO / "install.ps1", "claude-code", env=env)

    flex = home / ".local/bin/flex.exe"
    query = "SELECT content FROM vec_ops('similar:car trouble') v JOIN messages USING (id) ORDER BY score DESC LIMIT 1"
    assert "automobile" in json.loads(run(flex, "search", query, env=env))[0]["content"]
    assert "flex" in json.loads((home / ".claude.json").read_bytes())["mcpServers"]
