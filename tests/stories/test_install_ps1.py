"""install.ps1 under PowerShell 7 on Linux, with the stand-ins of install.sh's tests. scripts/powershell.sh gets it."""

import json
import os
import shutil
import subprocess

import pytest

from tests.stories.test_install_sh import ask, environments, user, wheel  # noqa: F401
from tests.support import OUTER_ENV, REPO

SCRIPT = REPO / "install.ps1"
POWERSHELL = shutil.which("pwsh", path=f"{OUTER_ENV.get('PATH')}:{REPO / '.cache/powershell/bin'}")
pytestmark = pytest.mark.skipif(not POWERSHELL, reason="needs PowerShell; `bash scripts/powershell.sh` gets it")


@pytest.fixture
def powershell(tmp_path):
    def run(source, *arguments, code=0):
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        quiet["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
        own_files = {f"XDG_{kind}_HOME": str(tmp_path / "powershell") for kind in ("CACHE", "CONFIG", "DATA")}
        env = os.environ | quiet | own_files | {"FLEX_SOURCE": str(source)}
        command = [POWERSHELL, "-NoProfile", "-NonInteractive", *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == code, done.stderr
        return done

    return run


def test_it_is_ascii_since_windows_powershell_would_read_it_in_the_code_page():
    assert SCRIPT.read_bytes().isascii()


def test_an_install_an_upgrade_and_a_failure(user, wheel, powershell, tmp_path):  # noqa: F811
    done = powershell(wheel(1), "-File", SCRIPT, "codex", "--command", "a b")
    assert json.loads(done.stdout)["arguments"] == ["install", "codex", "--command", "a b"]

    # Piped, it must leave the user's shell open and as it was.
    after = "'{0} {1} {2}' -f $LASTEXITCODE, $env:VIRTUAL_ENV, (Test-Path env:NO_COLOR)"
    done = powershell(wheel(2), "-Command", f"$env:VIRTUAL_ENV = 'mine'; Get-Content -Raw '{SCRIPT}' | iex; {after}")
    upgraded, shell = done.stdout.splitlines()
    assert (json.loads(upgraded)["arguments"], shell) == (["install", "--upgrade"], "0 mine False")

    (broken := tmp_path / "flexcell-3-py3-none-any.whl").write_text("not a wheel")
    assert "the installed version is unchanged" in powershell(broken, "-File", SCRIPT, code=1).stderr
    assert ask(user)["version"] == 2
    assert len(environments(user)) == 1
    assert list((tmp_path / "tmp").glob("flexcell.*")) == []


def test_a_dry_run_and_a_wrong_source_leave_nothing(user, wheel, powershell):  # noqa: F811
    assert "Would install flex 1" in powershell(wheel(1), "-File", SCRIPT, "--dry-run").stderr
    assert "is not a folder, a wheel or a git URL" in powershell("flexcell", "-File", SCRIPT, code=1).stderr
    assert list(user.iterdir()) == []
