"""The steps that install.sh and install.ps1 share. They run in the new environment, which so far holds flex alone.

1. Install flex's dependencies.
2. Switch to the new version, with `activate`.
3. Run `flex install`, and delete the earlier versions that nothing runs from.

The libraries for vectors are most of the download. On a first install they are fetched during the last step, by a
process that Ctrl-C does not reach, so that text is searchable before they arrive. An upgrade fetches them before the
switch, since search by meaning must not stop meanwhile.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from flex.base import vector_libraries
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system import INSTALLER, UTF_8, files, processes
from flex.install.program import old_copies, packages
from flex.install.program.causes import this_system
from flex.install.program.layout import Layout
from flex.install.program.packages import InstallError, Packages
from flex.install.program.trimming import remove_left_over, trim, why_unloadable

ENVIRONMENT = Path(sys.prefix)
SITE_PACKAGES = Path(__file__).parents[2]
OPTIONAL = ("numkong", "onnxruntime")
"""Of the vector libraries, those that some systems have no build of. flex then searches by keywords."""


def main(given: argparse.Namespace) -> int:
    home = Home()
    dry_run = "--dry-run" in given.arguments
    if dry_run:
        os.environ.update(PIP_NO_CACHE_DIR="1", UV_NO_CACHE="1")
    previous = given.previous and str(Layout(home).current_environment())
    extra, own = _extra(previous), _own_packages(home, previous)
    if given.lock:
        (ENVIRONMENT / "locked.txt").write_text(packages.locked_versions(Path(given.lock)))
    installer = _installer(given.uv)
    needed = packages.needed(extra)
    core = [line for line in needed if packages.name_of(line) not in vector_libraries.NAMES]
    # A dry run shows changes to configs, for which it needs none of them.
    wants_vectors = core != needed and not dry_run
    is_first = not (given.upgrade or own or os.path.exists(home.path("registry.db")))
    fetches_behind = wants_vectors and is_first

    _note("[2/4] Installing the packages that flex needs")
    if not installer.add(core):
        _note("The locked versions of flex's dependencies did not install, so the newest that fit were taken.")
    if wants_vectors and not is_first:
        _note("      and those for search by meaning")
        if problem := _add_vector_libraries(installer):
            Path(vector_libraries.marker()).write_text(f"{problem.message}\n{problem.hint}", encoding="utf-8")
    if own:
        # With flex's own address, so that a package which requires flexcell gets this one.
        installer.add_sources([given.requirement, *own])
    else:
        # What the user's packages load is not known.
        trim(SITE_PACKAGES, list(map(packages.name_of, needed)))
        if not fetches_behind:
            remove_left_over(SITE_PACKAGES)
    installer.compile()

    _note("[3/4] Putting flex in place")
    if fetches_behind:
        Path(vector_libraries.marker()).touch()
    command = _activate(dry_run=dry_run)
    fetcher = _start_fetcher(given.uv) if fetches_behind else None

    _note("[4/4] Connecting your agents, and reading their history")
    upgrade = ["--upgrade"] if given.upgrade else []
    with subprocess.Popen([command, "install", *upgrade, *given.arguments]) as install:
        _wait_through_interrupts(install)
    if not dry_run:
        if given.previous:
            _note("Deleting the earlier version, unless an open agent session still runs it.")
        # Only now, since `flex install` has moved the service to the new version.
        old_copies.remove_idle(Layout(home))
    if fetcher and fetcher.poll() is None:
        _note("Waiting for the libraries for search by meaning. After Ctrl-C they still arrive.")
        fetcher.wait()
    return install.returncode


def fetch_behind(uv: str) -> None:
    """Fetch the vector libraries into an environment that is in use already."""
    with open(vector_libraries.marker(), "w", encoding="utf-8", opener=files.open_shared) as marker:
        while not files.try_lock(marker.fileno()):
            time.sleep(vector_libraries.POLL_SECONDS)
        print(flush=True)
        installer = _installer(uv)
        try:
            problem = _add_vector_libraries(installer)
        except InstallError as error:
            what = f"the libraries for search by meaning were not installed, as {error.message}"
            problem = FlexError(what, hint=vector_libraries.TRY_AGAIN)
        trim(SITE_PACKAGES, list(vector_libraries.NAMES))
        remove_left_over(SITE_PACKAGES)
        installer.compile()
        if problem:
            marker.write(f"{problem.message}\n{problem.hint}")
        else:
            files.remove(vector_libraries.marker())


def _start_fetcher(uv: str) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-I", "-m", "flex.install.setup", "--fetch-behind", "--uv", uv]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    fetcher = processes.start_apart(command, cwd=ENVIRONMENT, **streams)
    assert fetcher.stdout
    # It writes a line once it holds the marker's lock.
    fetcher.stdout.readline()
    return fetcher


def _add_vector_libraries(installer: Packages) -> FlexError | None:
    """Install them. Return what to tell the user if this system cannot have them all."""
    lines = {packages.name_of(line): line for line in packages.needed("")}
    names = [name for name in vector_libraries.NAMES if name in lines]
    # Without their markers, which say only what was known at the release.
    optional = [lines[name].partition(";")[0] for name in names if name in OPTIONAL]
    installer.add([lines[name] for name in names if name not in OPTIONAL])
    try:
        # onnxruntime runs a model with numpy alone. What else it asks for, such as sympy, is for converting models.
        installer.add(optional, "--no-deps", may_compile=False)
    except InstallError as error:
        if not error.cause.package:
            raise
        return FlexError(f"{error.cause.package} has no build for {this_system()}", hint=vector_libraries.OTHER_PYTHON)
    if "onnxruntime" in names and (why := why_unloadable("onnxruntime")):
        return FlexError(f"onnxruntime does not load here ({why})", hint=f"correct that, and run {INSTALLER} again")
    return None


def _installer(uv: str) -> Packages:
    pins = ENVIRONMENT / "locked.txt"
    return Packages(uv, pins.read_text() if pins.exists() else "")


def _activate(*, dry_run: bool) -> str:
    """Switch to the new version, and return its command."""
    flags = ["--dry-run"] if dry_run else []
    command = [sys.executable, "-I", *UTF_8, "-m", "flex.install.activate", *flags]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if done.returncode:
        raise FlexError("the new version could not be put in place", hint="see the error above, and run this again")
    return os.fsdecode(done.stdout).rstrip("\r\n")


def _wait_through_interrupts(process: "subprocess.Popen[bytes]") -> None:
    """Ctrl-C reaches the process too. Let it end in good order before the shell's prompt comes back."""
    try:
        process.wait()
    except KeyboardInterrupt:
        process.wait()
        raise


def _extra(previous: str) -> str:
    extra = _kept_choice("FLEX_EXTRAS", previous, "extras")
    if extra not in ("", "team"):
        raise FlexError(f"flex has no extra '{extra}'", hint="set FLEX_EXTRAS to team, or to nothing")
    (ENVIRONMENT / "extras").write_text(extra)
    return extra


def _own_packages(home: Home, previous: str) -> list[str]:
    """Return the addresses of the user's own packages."""
    named = _kept_choice("FLEX_PACKAGES", previous, "packages").split(os.pathsep)
    paths = [os.path.realpath(os.path.expanduser(path)) for path in named if path]
    for path in paths:
        if not os.path.exists(path):
            raise FlexError(
                f"there is no package at {path}",
                hint="set FLEX_PACKAGES to the folders or wheels of your sources, or to nothing",
            )
    # Kept relative to the home folder, which may move.
    (ENVIRONMENT / "packages").write_bytes(os.fsencode(os.pathsep.join(map(home.shorten, paths))))
    return [Path(path).as_uri() for path in paths]


def _kept_choice(variable: str, previous: str, name: str) -> str:
    """Return the variable's value, or else the one of the last install.

    An upgrade keeps what the installed version was given, or a server or a source would not come back after it.
    """
    if variable in os.environ:
        return os.environ[variable]
    kept = Path(previous, name)
    return os.fsdecode(kept.read_bytes()) if previous and kept.is_file() else ""


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requirement", help="what flex itself was installed from, as `flexcell @ URL`")
    parser.add_argument("--lock", default="", help="the source's uv.lock")
    parser.add_argument("--uv", default="", help="the program uv, to use in place of pip")
    parser.add_argument("--previous", default="", help="the path of `current`, if its version is still there")
    parser.add_argument("--upgrade", action="store_true", help="flex was installed in this home before")
    parser.add_argument("--fetch-behind", action="store_true", help="only fetch the vector libraries")
    parser.add_argument("arguments", nargs="*", help="for `flex install`")
    given = parser.parse_args()
    if not (given.requirement or given.fetch_behind):
        # It would delete pip from an environment of the user's own.
        parser.error(f"this is a step of {INSTALLER}; run that")
    return given


def _run(given: argparse.Namespace) -> int:
    kept = "the installed version is unchanged" if given.previous else "nothing was installed"
    try:
        if given.fetch_behind:
            fetch_behind(given.uv)
            return 0
        return main(given)
    except KeyboardInterrupt:
        return 130
    except InstallError as error:
        _note(f"{error.last_lines}\nflex: could not install its packages, as {error.message}; {kept}")
        _note(f"hint: {error.hint}")
    except FlexError as error:
        _note(f"flex: {error.message}; {kept}\nhint: {error.hint}")
    except OSError as error:
        _note(f"flex: {error}; {kept}\nhint: correct that, and run this again")
    return 1


if __name__ == "__main__":
    sys.exit(_run(_parse()))
