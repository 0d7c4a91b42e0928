"""What is still installed, as `flex uninstall` needs to know it."""

from flex.base import phrases
from flex.base.errors import FlexError
from flex.base.home import Home
from flex.hosts import HOSTS, find
from flex.install import status
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import MANIFEST, Bundle
from flex.install.storage import ledger


def bundle_named(home: Home, given: str) -> Bundle | str:
    """The ledger knows a bundle's name even when its folder has gone or no longer loads."""
    folder = home.expand(given.removesuffix(MANIFEST) or ".")
    try:
        return Bundle.load(folder)
    except FlexError:
        for install in ledger.load(home).installs.values():
            if install.host and (install.source == folder or install.bundle == given):
                return install.bundle
        raise


def in_projects(home: Home) -> list[str]:
    installs = ledger.load(home).installs.values()
    roots = [
        one.root
        for one in installs
        if one.bundle == flex_bundle.NAME and one.scope == "project" and status.is_in_use(one)
    ]
    return [
        f"the project {root} still has flex's entries; `flex uninstall --scope project` there removes them"
        for root in dict.fromkeys(roots)
    ]


def unrecorded(home: Home) -> list[str]:
    return [
        f"{path} has a flex entry that is not in {ledger.path(home)}; to remove it, set the FLEX_HOME that it was "
        f"installed with, or first run `flex install {host} --force`"
        for host, path in status.unrecorded(home)
    ]


def refuse_partial_purge(home: Home, names: list[str]) -> None:
    """Whatever is left in a host after a purge could never be undone, or would start a program that is gone."""
    named = [find(name).name for name in names if name != "all"]
    installs = [one for one in ledger.load(home).installs.values() if one.host and one.scope == "user"]
    if others := [one for one in installs if one.bundle != flex_bundle.NAME]:
        commands = dict.fromkeys(f"`flex uninstall --bundle {one.bundle}`" for one in others)
        raise FlexError(
            "other bundles are installed, and --purge would delete the record that undoes them; nothing was changed",
            hint=f"first run {' and '.join(commands)}",
        )
    if (
        named
        and "all" not in names
        and (staying := dict.fromkeys(one.host for one in installs if one.host not in named))
    ):
        raise FlexError(
            f"flex is also installed in {phrases.listed([HOSTS[host].title for host in staying])}; nothing was changed",
            hint="run `flex uninstall --purge` to remove it everywhere, or leave out --purge",
        )
