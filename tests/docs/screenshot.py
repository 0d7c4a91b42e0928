"""Takes the README's picture of the viewer on the invented week, in Chromium: python -m tests.docs.screenshot"""

import os
import tempfile

from tests.docs import week
from tests.support import REPO, Flex, ScratchHome
from tests.ui import chromium
from tests.ui.viewer import Viewer

PICTURE = REPO / "docs" / "viewer.png"
SIZE = {"width": 1040, "height": 800}


def take(home):
    os.environ.clear()
    os.environ.update(home.env)
    shop = week.live(home)
    for module in ("claude-code", "codex"):
        Flex()("init", "--module", module, "--no-embed")
    with Viewer(home, "--no-open", cwd=shop) as viewer, chromium.launched(home) as browser:
        page = browser.new_page(viewport=SIZE)
        page.goto(viewer.url)
        page.get_by_text("The retries flood").click()
        page.get_by_text("Show edits").click()
        page.locator(".added", has_text="2**attempt").wait_for()
        page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        take(ScratchHome(scratch))
