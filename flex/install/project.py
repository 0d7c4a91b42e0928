"""Project scope: where a project starts, and what is ours in a clone that has no ledger."""

import os
from contextlib import suppress
from pathlib import Path

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle
from flex.install.host_install import installs_of, record_for, wants_of
from flex.install.planning.edits import Edit, Key
from flex.install.planning.plan import Plan
from flex.install.storage import disk


def project_root(home: Home, start: str, *, search: bool = True) -> str:
    """With `search`, the top of the git work tree around `start`. Otherwise, or if there is none, `start` itself."""
    start, user = os.path.realpath(start), os.path.realpath(home.user)
    if not os.path.isdir(start):
        raise FlexError(f"{start} is not a folder", hint="name the project's folder")
    if start == user:
        raise FlexError(
            "your home folder is not a project: the hosts' project files there are your user files",
            hint="run this inside the project, or leave out --scope project",
        )
    for folder in (Path(start), *Path(start).parents) if search else ():
        if str(folder) == user:
            break
        if os.path.lexists(folder / ".git"):
            return str(folder)
    return start


def adopt_project(plan: Plan, bundle: Bundle, project: str, going: set[str]) -> set[str]:
    """Claim what a teammate committed, also for the hosts that stay, so that the files they share stay too.

    Returns the hosts that certainly have the bundle.
    """
    records = {one.host: one for one in installs_of(plan, bundle.name, project)}
    certain = set(records)
    edits: dict[str, list[Edit]] = {}
    for host in (host for host in HOSTS.values() if "project" in host.scopes):
        records.setdefault(host.name, record_for(plan.home, bundle, host, project))
        # A bundle that could not be installed here has nothing to adopt; the ledger still has its say.
        with suppress(FlexError):
            edits[host.name] = wants_of(plan.home, bundle, records[host.name]).edits
            if bundle.name == flex_bundle.NAME and host.name not in certain:
                # The teammate may have opted in to the memory tool, which the server's entry shows.
                paths = [edit.path for edit in edits[host.name] if isinstance(edit, Key)]
                readable = [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]
                if any(flex_bundle.MEMORY_TOOL.encode() in (disk.read(path) or b"") for path in readable):
                    records[host.name].memory_tool = True
                    edits[host.name] = wants_of(plan.home, bundle, records[host.name]).edits
    for name, wanted in edits.items():
        shared = {edit.path for other, theirs in edits.items() if other != name for edit in theirs}
        # Only a file that no other host reads shows that the bundle was installed for this one.
        with suppress(FlexError):
            if plan.present(records[name], [edit for edit in wanted if edit.path not in shared]):
                certain.add(name)
                plan.adopt(records[name], wanted)
        if name in going:
            plan.adopt(records[name], wanted)
    return certain
