"""install.sh from first run to purge. A tiny stand-in for the command line keeps these quick and off the network."""

import fcntl
import http.server
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import psutil
import pytest

from flex.install.program import causes, packages
from tests.support import REPO

SCRIPT = REPO / "install.sh"
UV = REPO / ".cache/uv/bin/uv"
PYTHON = Path(sys._base_executable)
# Lends the real one, since no package can be fetched.
PSUTIL = f"import sys\nsys.path.insert(0, {str(Path(psutil.__file__).parents[1])!r})\n"
PSUTIL += "del sys.modules['psutil']\nimport psutil\ndel sys.path[0]\n"

APP = """
import json, sys
from flex.base.home import Home
from flex.install.program import old_copies
from flex.install.program.layout import remove_program, stable_command

def run(arguments):
    if arguments == ["wait"]:
        print(flush=True)
        input()
        import flex.base.locks
    if arguments == ["sync", "in a container"]:
        old_copies.processes.command_lines = list
    if arguments[:1] == ["sync"]:
        old_copies.remove_unless_installing(Home())
    removed = remove_program(Home()) if arguments == ["purge"] else None
    command = None if removed else stable_command(Home())
    print(json.dumps({"version": VERSION, "arguments": arguments, "command": command, "removed": removed}))
    return 0
"""


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """An awkwardly named home, and a PATH with uv, Python and no flex."""
    folder = tmp_path / """Zoë's "home" $x"""
    folder.mkdir()
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("bash", "sh", "cat", "dirname", "grep", "mkdir", "mktemp", "rm", "sleep"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "python3").symlink_to(PYTHON)
    if UV.exists():
        (tools / "uv").symlink_to(UV)
    for name, value in {"HOME": folder, "PATH": tools, "UV_NO_CACHE": 1, "UV_OFFLINE": 1, "PIP_NO_INDEX": 1}.items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def wheel(tmp_path):
    def build(version, app=APP, requires=""):
        path = tmp_path / f"flexcell-{version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as archive:
            for name in (
                "__init__",
                "entry",
                "base/atomic",
                "base/errors",
                "install/program/launchers",
                "base/home",
                "base/locks",
                "base/modes",
                "base/vector_libraries",
                "install/program/causes",
                "install/program/old_copies",
                "install/program/packages",
                "install/program/trimming",
                "install/setup",
                "install/program/layout",
                "install/program/lexer",
                "install/activate",
                "cli/commands/__init__",
            ):
                archive.write(REPO / f"flex/{name}.py", f"flex/{name}.py")
            for file in (REPO / "flex/base/system").glob("*.py"):
                archive.write(file, file.relative_to(REPO))
            archive.writestr("psutil.py", PSUTIL)
            archive.writestr("flex/cli/app.py", f"VERSION = {version}\n{app}")
            describe(archive, "flexcell", version, requires)
        return path

    return build


def describe(archive, name, version, requires):
    about = f"{name}-{version}.dist-info"
    archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
    archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    archive.writestr(f"{about}/RECORD", "".join(f"{each},,\n" for each in archive.namelist()))


def start(source, *arguments, **options):
    env = {**os.environ, "FLEX_SOURCE": str(source)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(["bash", SCRIPT, *arguments], env=env, **pipes, **options)


def install(source, *arguments, code=0):
    process = start(source, *arguments)
    process.said, process.notes = process.communicate(timeout=120)
    assert process.returncode == code, process.notes
    return process


def piped(script):
    return subprocess.run(["bash", "-s", "--", "codex"], input=script, capture_output=True, timeout=60)


def ask(user, *arguments, name="flexcell", **options):
    return json.loads(subprocess.check_output([user / ".local/bin" / name, *arguments], **options))


def environments(user):
    return list(user.glob(".local/share/flexcell/env.*"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_install_links_both_names_and_hands_its_arguments_on(user, wheel, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    done = install(wheel(1), "codex", "--command", "a b")

    assert json.loads(done.said)["arguments"] == ["install", "codex", "--command", "a b"]
    assert ask(user, "hosts", "--json", name="flex")["command"] == str(user / ".local/bin/flexcell")
    assert "~/.local/bin is not on your PATH" in done.notes
    assert [path.name for path in user.iterdir()] == [".local"]
    assert list(user.rglob("flex/base/__pycache__/locks.*.pyc"))


def test_the_users_python_settings_and_folder_do_not_matter(user, wheel, tmp_path, monkeypatch):
    for name in ("flex/__init__.py", "venv.py", "json.py"):
        write(tmp_path / name, "raise SystemExit('hijacked')")
    write(tmp_path / "uv.toml", "not toml")
    for name in ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", f"{user}/.local/bin:{os.environ['PATH']}")

    assert "PATH" not in install(wheel(1)).notes
    assert ask(user)["version"] == 1


def test_an_upgrade_keeps_data_and_a_running_servers_files_and_prunes_the_rest(user, wheel):
    assert "--upgrade" not in install(wheel(1), "codex").said
    config = write(user / ".flex/config.toml", "# mine")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([user / ".local/bin/flexcell", "wait"], **pipes) as server:
        server.stdout.readline()
        assert '["install", "--upgrade", "codex"]' in install(wheel(2), "codex").said
        install(wheel(3))
        ask(user, "sync")
        ask(user, "sync", "in a container")
        assert len(environments(user)) == 2
        assert json.loads(server.communicate(b"\n")[0])["version"] == 1

    with (user / ".local/share/flexcell/lock").open() as another_install:
        fcntl.flock(another_install, fcntl.LOCK_EX)
        ask(user, "sync")
        assert len(environments(user)) == 2

    assert ask(user, "sync")["version"] == 3
    assert len(environments(user)) == 1
    assert config.read_text() == "# mine"


def test_the_team_extra_is_installed_when_asked_for_and_kept_by_upgrades(user, wheel, monkeypatch):
    def needing(package, version):
        return wheel(version, requires=f'Provides-Extra: team\nRequires-Dist: {package}; extra == "team"\n')

    monkeypatch.setenv("FLEX_EXTRAS", "teem")
    assert "no extra 'teem'" in install(wheel(1), code=1).notes
    monkeypatch.setenv("FLEX_EXTRAS", "team")
    install(needing("flexcell", 1))
    monkeypatch.delenv("FLEX_EXTRAS")
    assert "absent" in install(needing("absent", 2), code=1).notes
    monkeypatch.setenv("FLEX_EXTRAS", "")
    install(needing("absent", 2))
    assert ask(user)["version"] == 2


def test_the_users_own_packages_are_kept_by_upgrades(user, wheel, tmp_path, monkeypatch):
    def importable():
        python = user / ".local/share/flexcell/current/bin/python"
        return [name for name in names if not subprocess.run([python, "-I", "-c", f"import {name}"]).returncode]

    names = ["forum", "wiki"]
    (folder := tmp_path / "my [sources]").mkdir()
    for name in names:
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
            archive.writestr(f"{name}.py", "import flex")
            describe(archive, name, 1, "Requires-Dist: flexcell\n")
    monkeypatch.setenv("FLEX_PACKAGES", ":".join(f"{folder.name}/{name}-1-py3-none-any.whl" for name in names))
    install(wheel(1))
    monkeypatch.delenv("FLEX_PACKAGES")
    monkeypatch.chdir(user)

    install(wheel(2))

    assert (ask(user)["version"], importable()) == (2, names)
    shutil.rmtree(folder)
    assert f"no package at {folder}/forum" in install(wheel(3), code=1).notes
    monkeypatch.setenv("FLEX_PACKAGES", "")
    install(wheel(3))
    assert importable() == []


def test_a_failed_or_killed_upgrade_leaves_the_old_version_working_and_blocks_nothing(user, wheel):
    install(wheel(1))
    for broken in (wheel(2, app="import missing"), wheel(3, requires="Requires-Dist: absent\n")):
        assert "the installed version is unchanged" in install(broken, code=1).notes
        assert ask(user)["version"] == 1
        assert len(environments(user)) == 1

    killed = start(wheel(2, app="import os; os.killpg(0, 9)"), start_new_session=True)
    killed.communicate(timeout=120)
    assert killed.returncode == -9
    assert ask(user)["version"] == 1

    interrupted = start(wheel(2, app="import os; os.killpg(0, 2)"), start_new_session=True)
    assert "flex: interrupted; the installed version is unchanged" in interrupted.communicate(timeout=120)[1]

    install(wheel(3))

    assert ask(user)["version"] == 3
    assert len(environments(user)) == 1


def test_two_installs_at_once_both_succeed(user, wheel):
    both = [start(wheel(1)), start(wheel(2))]
    assert [json.loads(process.communicate(timeout=120)[0])["version"] for process in both] == [1, 2]
    assert ask(user)["version"] in (1, 2)


def test_a_dry_run_leaves_nothing(user, wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("UV_NO_CACHE")

    said = json.loads(install(wheel(1), "codex", "--dry-run").said)

    assert said["arguments"] == ["install", "codex", "--dry-run"]
    assert said["command"] == str(user / ".local/bin/flexcell")
    assert not [*user.iterdir(), *(tmp_path / "tmp").iterdir()]


def test_a_cut_off_download_runs_nothing(user, wheel, monkeypatch):
    monkeypatch.setenv("FLEX_SOURCE", str(wheel(1)))
    script = SCRIPT.read_bytes().rstrip()
    for length in [*range(0, len(script), 397), *range(len(script) - 50, len(script))]:
        assert piped(script[:length]).stdout == b""
        assert not list(user.iterdir()), length
    assert piped(script).returncode == 0


def test_a_piped_script_never_builds_the_current_folder(user, monkeypatch):
    monkeypatch.chdir(REPO)
    done = piped(SCRIPT.read_bytes().replace(b"\nDEFAULT_SOURCE=", b'\nDEFAULT_SOURCE=""\n# '))
    assert (done.returncode, list(user.iterdir())) == (1, [])
    assert b"set FLEX_SOURCE" in done.stderr


@pytest.mark.parametrize("source", ["flexcell", "flex==1.0", "--index-url=x", "."])
def test_a_package_name_or_another_project_is_no_source(source, user, tmp_path):
    write(tmp_path / "pyproject.toml", '[project]\nname = "other"\n')
    assert "correct FLEX_SOURCE" in install(source, code=1).notes
    assert not list(user.iterdir())


def test_an_old_python_is_passed_over_and_a_missing_one_explained(user, wheel, tmp_path):
    tools = tmp_path / "tools"
    (tools / "uv").unlink(missing_ok=True)
    (tools / "python3").unlink()
    write(tools / "python3", "#!/bin/sh\nexit 1\n")
    assert "no Python 3.11 or newer" in install(wheel(1), code=1).notes

    write(tools / "python3.12", '#!/bin/sh\ncase "$*" in *ensurepip*) exit 1;; esac\necho "$0"\n')
    assert "apt install python3-venv" in install(wheel(1), code=1).notes
    assert not list(user.iterdir())


@pytest.mark.parametrize("name", ["flex", "flexcell"])
def test_a_file_that_is_not_ours_survives_install_and_purge(name, user, wheel):
    theirs = write(user / ".local/bin" / name, "#!/bin/sh\necho theirs\n")

    done = install(wheel(1))

    assert "is not ours" in done.notes
    command = json.loads(done.said)["command"]
    subprocess.run([command, "purge"], check=True)
    assert [path for path in user.rglob("*") if not path.is_dir()] == [theirs]
    assert theirs.read_text() == "#!/bin/sh\necho theirs\n"


@pytest.mark.parametrize("place", [".flex/venv/bin", "pip/bin"])
def test_getflex_keeps_its_name_and_its_folder(place, user, wheel, monkeypatch):
    getflex = write(user / place / "flex", "#!/usr/bin/python3\nfrom flex.cli import main\n")
    monkeypatch.setenv("PATH", f"{user}/.local/bin:{user}/pip/bin:{os.environ['PATH']}")
    before = sorted(user.glob(".flex/**/*"))

    assert "getflex" in install(wheel(1)).notes

    assert not os.path.lexists(user / ".local/bin/flex")
    assert ask(user, "purge")["removed"] == [str(user / ".local/bin/flexcell"), str(user / ".local/share/flexcell")]
    assert getflex.exists()
    assert sorted(user.glob(".flex/**/*")) == before


def test_the_installed_command_hands_the_lexers_calls_on(user, wheel, monkeypatch):
    write(user / "lexer/flex", '#!/bin/sh\necho "lexer $*"\n')
    monkeypatch.setenv("PATH", f"{user}/.local/bin:{user}/lexer:{os.environ['PATH']}")
    install(wheel(1))

    assert subprocess.check_output(["flex", "-t", "x.l"]) == b"lexer -t x.l\n"
    assert ask(user, "-t", "x.l")["arguments"] == ["-t", "x.l"]


WAITS_FOR_VECTORS = """
import importlib.util, json
from flex.base import vector_libraries

def run(arguments):
    def state():
        problem = vector_libraries.why_missing()
        return str(problem) if problem else bool(importlib.util.find_spec("onnxruntime"))

    if arguments[0] == "install":
        print(json.dumps(state()), flush=True)
    vector_libraries.wait()
    print(json.dumps(state()))
    return 0
"""


@pytest.fixture
def onnxruntime(tmp_path, monkeypatch):
    """Publishes a stand-in, and returns the requirement on it."""

    def publish(code=""):
        with zipfile.ZipFile(index / "onnxruntime-1-py3-none-any.whl", "w") as archive:
            archive.writestr("onnxruntime/__init__.py", code)
            archive.writestr("onnxruntime/tools/__init__.py", "")
            describe(archive, "onnxruntime", 1, "Requires-Dist: sympy\n")
        return "Requires-Dist: onnxruntime; python_version < '3'\n"

    (index := tmp_path / "index").mkdir()
    for name in ("UV_FIND_LINKS", "PIP_FIND_LINKS"):
        monkeypatch.setenv(name, str(index))
    return publish


def test_a_first_install_goes_on_while_the_vector_libraries_arrive_even_after_ctrl_c(
    user, wheel, onnxruntime, tmp_path
):
    os.mkfifo(gate := tmp_path / "gate")
    held_up = "import os\nif os.path.exists(GATE):\n    open(GATE).read()\n    os.unlink(GATE)"
    held_up = held_up.replace("GATE", repr(str(gate)))
    first = start(wheel(1, WAITS_FOR_VECTORS, onnxruntime(held_up)), start_new_session=True)

    assert "still being installed" in first.stdout.readline()
    os.killpg(first.pid, signal.SIGINT)
    notes = first.communicate(timeout=60)[1]
    gate.write_text("")

    assert [line[:5] for line in notes.splitlines() if line.startswith("[")] == ["[1/4]", "[2/4]", "[3/4]", "[4/4]"]
    assert "nothing was installed" not in notes
    assert (first.returncode, ask(user, "status")) == (130, True)
    assert not list(user.rglob("onnxruntime/tools"))


def test_an_upgrade_has_the_vector_libraries_before_it_takes_over_and_trims_nothing_in_use(user, wheel, onnxruntime):
    install(wheel(1))

    done = install(wheel(2, WAITS_FOR_VECTORS, onnxruntime("import onnxruntime.tools")))

    assert done.said.split() == ["true", "true"]
    assert list(user.rglob("onnxruntime/tools"))


@pytest.mark.usefixtures("onnxruntime")
def test_without_a_build_of_onnxruntime_flex_is_installed_and_says_so(user, wheel):
    install(wheel(1, WAITS_FOR_VECTORS, "Requires-Dist: onnxruntime\n"))

    assert f"onnxruntime has no build for Python 3.{sys.version_info[1]} on " in ask(user, "status")


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(401)


@pytest.mark.skipif(not UV.exists(), reason="needs the uv that scripts/env.sh installs")
@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ("empty", "has no build of absent for Python 3."),
        ("closed", "the package index cannot be reached"),
        ("refusing", "the package index refused the request"),
    ],
)
def test_a_failed_install_names_its_cause(index, cause, user, wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("UV_OFFLINE")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "tmp").as_uri() if index == "empty" else address)
        if index == "closed":
            server.server_close()
        else:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        notes = install(wheel(1, requires="Requires-Dist: absent\n"), code=1).notes
        if index != "closed":
            server.shutdown()

    assert cause in notes and "nothing was installed" in notes
    assert ("network" in notes.rpartition("hint:")[2]) == (index == "closed")
    assert not environments(user)


def test_an_index_that_offers_no_build_tool_is_blamed_and_not_the_system():
    said = b"ERROR: No matching distribution found for hatchling>=1.25"
    explained = subprocess.check_output([PYTHON, "-I", causes.__file__], input=said)
    assert explained.splitlines()[0] == b"the package index did not offer hatchling"


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("Looking in indexes: https://ann:secret@mirror/simple\n", ""),
        ("Collecting tree-sitter>=0.25\n  Downloading https://mirror/t.whl?key=secret\n", "Downloading tree-sitter"),
        ("Downloading numpy (15.9MiB)\nDownloading https://ann:secret@mirror/a.whl\n", "Downloading numpy"),
        ("Collecting apsw\nInstalling collected packages: apsw\n", "Unpacking"),
        ("WARNING: Retrying (Retry(total=4)) after", "The package index does not answer; trying again"),
    ],
)
def test_progress_names_the_step_and_no_address(output, shown):
    assert packages._latest_step(output) == shown


def test_the_shared_steps_leave_another_environment_alone(tmp_path):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "mine"], check=True)
    command = [tmp_path / "mine/bin/python", "-m", "flex.install.setup"]
    assert b"a step of install.sh" in subprocess.run(command, cwd=REPO, capture_output=True).stderr
