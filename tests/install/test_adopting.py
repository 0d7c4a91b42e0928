"""An uninstall passes over the hosts that have no files, so it must know every place where flex writes."""

import pytest

from flex.base.home import Home
from flex.hosts import HOSTS
from flex.install import adopt, installer
from flex.install.bundles import flex_bundle
from tests.support import ScratchHome


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_any_one_file_of_an_install_has_its_host_looked_at(platform, home, tmp_path):
    def at(scratch):
        return Home(scratch.env | {"USERPROFILE": str(scratch.path)}, platform)

    bundle, empty = flex_bundle.load(), at(home)
    for host in HOSTS.values():
        assert not adopt.may_have(empty, host, bundle, None)
        for number, change in enumerate(installer.install(empty, bundle, [host.name], dry_run=True).changes):
            other = ScratchHome(tmp_path / f"{host.name}-{number}")
            other.write(other.path / change.path.relative_to(home.path), "")
            assert adopt.may_have(at(other), host, bundle, None), change.path
