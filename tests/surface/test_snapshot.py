"""The snapshots hold flex to its releases' names, and to no others."""

import pytest

from tests.surface import snapshot


@pytest.fixture
def compare(tmp_path):
    changelog = tmp_path / "CHANGELOG.md"
    changelog.write_text("- Give `--new` in place\n  of `--old`.\n")

    def compare(lines, facts, update=False):
        (tmp_path / "x.txt").write_text(lines)
        said = snapshot.differences("x", facts, folder=tmp_path, changelog=changelog, update=update)
        return said, (tmp_path / "x.txt").read_text()

    return compare


def test_an_update_forgives_no_released_name_that_has_gone(compare):
    said, lines = compare("kept\nold\n", ["kept", "new"], update=True)

    assert said.startswith("BROKEN PROMISE") and said.endswith("back\n  old\n")
    assert lines == "kept\n+ new\nold\n"


def test_a_name_that_no_release_had_comes_and_goes_freely(compare):
    assert compare("kept\n+ tried\n", ["kept", "new"])[0].startswith("OUT OF DATE")
    assert compare("kept\n+ tried\n", ["kept", "new"], update=True) == ("", "kept\n+ new\n")


def test_a_released_name_goes_only_with_its_upgrade_step(compare):
    assert compare("- old  # in place of `--old`\n", [])[0] == ""
    assert compare("- old  # words of no step\n", [])[0].startswith("NO UPGRADE STEP")
    assert compare("- old\n", [])[0].startswith("NO UPGRADE STEP")


def test_a_release_makes_promises_of_its_new_names(tmp_path):
    (tmp_path / "x.txt").write_text("kept\n+ new\n- old  # `--old`\n")

    snapshot.release(tmp_path)

    assert (tmp_path / "x.txt").read_text() == "kept\nnew\n"
