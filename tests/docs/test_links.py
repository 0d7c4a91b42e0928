import re
import subprocess

import pytest

from tests.docs import manual
from tests.support import REPO


@pytest.mark.parametrize("page", [*manual.PAGES, "CHANGELOG.md", "integrations/README.md"])
def test_links_and_anchors_resolve(page):
    for token in manual.inline(page, "link_open", "image"):
        link = token.attrs.get("href") or token.attrs["src"]
        path, _, anchor = link.partition("#")
        target = ((REPO / page).parent / path).resolve() if path else REPO / page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors(str(target.relative_to(REPO))), link


def test_the_readme_leads_to_every_page():
    linked = {token.attrs["href"] for token in manual.inline("README.md", "link_open")}
    assert set(manual.PAGES) - linked == {"README.md"}


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_files_and_modules_that_are_named_exist(page):
    text = manual.text(page)
    for path in re.findall(r"(?<![\w/.~-])(?:flex|tests|scripts|templates|integrations|\.ci)/[\w/.-]*\w", text):
        assert (REPO / path).exists() or page.endswith("host-files.md"), path
    for module in re.findall(r"-m (tests[\w.]*\w)", text):
        path = REPO / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


def test_the_code_points_only_to_pages_that_exist():
    places = ["flex", "templates", "integrations", "scripts", "install.sh"]
    found = subprocess.check_output(["grep", "-rIohE", r"docs/[a-z/-]+\.md", *places], cwd=REPO, text=True).split()
    assert set(found) <= set(manual.PAGES)


def test_the_picture_loads_nothing():
    assert not re.search(r"href|url\(|@import|<script", (REPO / "docs/terminal.svg").read_text())
