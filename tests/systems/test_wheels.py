"""What the install script asks for resolves from wheels alone, on every system that flex is for."""

import os
import subprocess
import sys
import tomllib
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement

from flex.install.program.packages import locked_versions, name_of
from flex.install.setup import OPTIONAL
from tests.support import REPO, download_env

UV = REPO / ".cache/uv/bin/uv"
NEEDED = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
PYTHONS = (11, 12, 13, 14)


class System(NamedTuple):
    target: str
    sys_platform: str
    machine: str
    release: str
    macos: str = ""

    def wants(self, line, minor):
        """Evaluate a requirement's marker here, since uv knows no other system's release."""
        facts = {"sys_platform": self.sys_platform, "platform_machine": self.machine, "platform_release": self.release}
        marker = Requirement(line).marker
        return marker is None or marker.evaluate(facts | {"python_version": f"3.{minor}"})


MACS = [
    System(f"{chip}-apple-darwin", "darwin", machine, f"{macos + 9}.6.0", f"{macos}.0")
    for chip, machine in (("x86_64", "x86_64"), ("aarch64", "arm64"))
    for macos in (12, 13, 14)
]
OTHERS = [
    System("x86_64-pc-windows-msvc", "win32", "AMD64", "10"),
    System("aarch64-pc-windows-msvc", "win32", "ARM64", "11"),
    System("x86_64-manylinux_2_28", "linux", "x86_64", "6.1.0-21-amd64"),
    System("aarch64-manylinux_2_28", "linux", "aarch64", "5.15.0-1021.22-aws"),
]


def resolve(system, minor, lines, *options):
    """Return what uv says against these requirements, or nothing if they resolve."""
    command = [UV, "pip", "compile", "-", "--quiet", "--only-binary", ":all:", "--python", sys.executable, *options]
    command += ["--python-platform", system.target, "--python-version", f"3.{minor}"]
    env = os.environ | download_env() | {"UV_CACHE_DIR": str(REPO / ".cache/install-uv")}
    if system.macos:
        env["MACOSX_DEPLOYMENT_TARGET"] = system.macos
    wanted = "\n".join(line.partition(";")[0] for line in lines)
    # Asking the index is most of the cost, and is needed only for what the cache cannot resolve.
    for reach in (["--offline"], []):
        done = subprocess.run(command + reach, input=wanted, env=env, capture_output=True, text=True)
        if done.returncode == 0:
            return ""
    return done.stderr


@pytest.mark.download
@pytest.mark.skipif(not UV.exists(), reason="needs the uv that scripts/env.sh installs")
def test_the_locked_versions_have_wheels_and_onnxruntime_is_asked_for_just_where_it_has_one(tmp_path):
    (pins := tmp_path / "locked.txt").write_text(locked_versions(REPO / "uv.lock"))
    optional = [line for line in NEEDED if name_of(line) in OPTIONAL]

    def faults(system, minor):
        lines = [line for line in NEEDED if line not in optional and system.wants(line, minor)]
        # What runs on a macOS runs on later ones.
        said = "" if system.macos > "12.0" else resolve(system, minor, lines, "--constraint", pins)
        has_build = not resolve(system, minor, optional, "--no-deps")
        if has_build != all(system.wants(line, minor) for line in optional):
            said += f"pyproject.toml's marker is wrong: onnxruntime has a build: {has_build}"
        return said and f"{system.target} {system.macos}, Python 3.{minor}: {said}"

    cells = [(system, minor) for system in OTHERS + MACS for minor in PYTHONS]
    # PyYAML, which huggingface-hub needs, has no wheel there. Its source installs without a compiler.
    cells.remove((OTHERS[1], 11))
    found = [faults(*cell) for cell in cells]

    assert not any(found), "\n".join(filter(None, found))


@pytest.mark.parametrize("system", MACS + OTHERS[2:], ids=lambda system: system.target + system.macos)
def test_the_script_prefers_the_newest_python_that_onnxruntime_is_built_for(system):
    script = (REPO / "install.sh").read_text()
    function = script[script.index("newest_with_vectors() {") :].partition("\n}\n")[0]
    uname = f"uname() {{ echo {system.sys_platform.title()} {system.release} {system.machine}; }}"
    (line,) = [line for line in NEEDED if name_of(line) == "onnxruntime"]

    newest = subprocess.check_output(["bash", "-c", f"{uname}\n{function}\n}}\nnewest_with_vectors"])

    assert int(newest) == max(minor for minor in (*PYTHONS, 15) if system.wants(line, minor))
