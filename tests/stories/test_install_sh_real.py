"""The real thing, as a new user gets it: the script piped to bash, with no checkout in reach."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
import tomllib

import pytest

from tests.support import REPO, download_env

pytestmark = pytest.mark.download

UV = REPO / ".cache/uv/bin/uv"
SESSION = "0b9f6a52-7c1e-4d0a-9a57-3f2d8c4e6b11"
ASKED = "Why does the marmalade importer drop rows?"
WHEN = "2026-01-05T10:00:00.000Z"
HISTORY = {
    "claude-code": (
        f".claude/projects/-src-shop/{SESSION}.jsonl",
        [
            {"type": "user", "uuid": "u1", "sessionId": SESSION, "timestamp": WHEN, "cwd": "/src/shop"}
            | {"message": {"role": "user", "content": ASKED}}
        ],
    ),
    "codex": (
        f".codex/sessions/2026/01/05/rollout-2026-01-05T10-00-00-{SESSION}.jsonl",
        [
            {"type": "session_meta", "timestamp": WHEN, "payload": {"id": SESSION, "cwd": "/src/shop"}},
            {"type": "response_item", "timestamp": WHEN}
            | {"payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASKED}]}},
            {"type": "event_msg", "timestamp": WHEN, "payload": {"type": "user_message", "message": ASKED}},
        ],
    ),
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def site(tmp_path, home, model, monkeypatch):
    """A publisher's folder, served on loopback, and a PATH with Python and nothing of the checkout."""
    if not UV.exists():
        pytest.skip("needs the uv that scripts/env.sh installs")
    folder = tmp_path / "site"
    (folder / "tools").mkdir(parents=True)
    (folder / "tools/python3").symlink_to(sys._base_executable)
    caches = {"UV_CACHE_DIR": REPO / ".cache/install-uv", "PIP_CACHE_DIR": REPO / ".cache/install-pip"}
    for name, value in {**download_env(), **caches, "PATH": f"{folder}/tools:/usr/bin:/bin"}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("flex", "templates", "integrations"):
        shutil.copytree(REPO / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "uv.lock", "README.md", "LICENSE", "install.sh"):
        shutil.copy(REPO / name, folder / "source")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def install_use_and_purge(host, home, folder):
    """Returns the names of the installed packages' metadata folders."""
    path, records = HISTORY[host]
    home.write(path, "".join(json.dumps(record) + "\n" for record in records))
    before = home.snapshot(ignore=(".local", ".cache"))

    run("bash", "-s", "--", host, input=(folder / "install.sh").read_text())
    shutil.rmtree(folder)

    flex, cell = home / ".local/bin/flex", host.replace("-", "_")
    assert json.loads(run(flex, "health", "--json"))["status"] == "ok"
    assert "messages" in run(flex, "search", "--cell", cell, "@orient")
    assert "marmalade" in run(flex, "search", "--cell", cell, "marmalade importer dropping rows")
    config = home / (".claude.json" if host == "claude-code" else ".codex/config.toml")
    assert f"{flex}cell" in config.read_text()
    # A module that nothing has imported yet: the installer compiled it, so no first use will have to.
    assert list((home / ".local/share/flexcell/current").glob("lib/*/site-packages/flex/hub/__pycache__/pull.*"))
    # No notice of keywords alone: the trimmed libraries run the model.
    assert "keywords" not in run(flex, "health")
    assert int(run("du", "-sm", home / ".local/share/flexcell").split()[0]) <= 300
    packages = {path.stem for path in (home / ".local/share/flexcell/current").glob("lib/*/site-packages/*.dist-info")}

    run(flex, "uninstall", "--purge", "--yes")

    assert home.snapshot(ignore=(".local", ".cache")) == before
    assert not [path for path in (home / ".local").rglob("*") if not path.is_dir()]
    return packages


def publish(folder, source):
    script = (REPO / "install.sh").read_text()
    (folder / "install.sh").write_text(script.replace("\nDEFAULT_SOURCE=", f'\nDEFAULT_SOURCE="{source}"\n# ', 1))


def test_claude_code_from_a_git_url_with_uv(site, home):
    folder, _ = site
    git = ("git", "-C", folder / "source", "-c", "user.name=Test", "-c", "user.email=test@example.test")
    for step in (("init",), ("add", "."), ("commit", "-m", "Release"), ("tag", "v1"), ("rm", "-r", "flex")):
        run(*git, *step)
    run(*git, "commit", "-m", "Break everything after the release")
    publish(folder, f"git+{(folder / 'source').as_uri()}@v1")
    (folder / "tools/uv").symlink_to(UV)

    packages = install_use_and_purge("claude-code", home, folder)

    lock = tomllib.loads((REPO / "uv.lock").read_text())["package"]
    locked = {f"{package['name'].replace('-', '_')}-{package.get('version')}" for package in lock}
    assert [name.partition("-")[0] for name in {name.lower() for name in packages} - locked] == ["flexcell"]


def test_codex_from_a_wheel_with_venv_and_pip(site, home, monkeypatch):
    folder, url = site
    if shutil.which("uv"):
        pytest.skip("needs a system without uv in /usr/bin")
    run(UV, "build", "--wheel", "--python", sys._base_executable, "--out-dir", folder, folder / "source")
    shutil.rmtree(folder / "source")
    publish(folder, "https://example.test/overridden.git")
    (wheel,) = folder.glob("*.whl")
    monkeypatch.setenv("FLEX_SOURCE", f"{url}/{wheel.name}")
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")

    install_use_and_purge("codex", home, folder)
