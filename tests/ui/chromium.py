"""The system's Chromium, driven by Playwright. `python -m tests.ui.chromium` fails if there is none."""

import shutil
import sys
from contextlib import closing, contextmanager

from tests.support import OUTER_ENV

NAMES = (
    "chromium-headless-shell",
    "chromium",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
"""The first is the same engine without the browser around it, and takes half the time."""


def installation():
    return next(filter(None, (shutil.which(name, path=OUTER_ENV.get("PATH")) for name in NAMES)), None)


@contextmanager
def launched(home):
    from playwright.sync_api import sync_playwright

    # No name resolves, so neither a page nor the browser itself can reach the network.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=installation(), env=home.env, args=flags)
        with closing(browser):
            yield browser


if __name__ == "__main__":
    sys.exit(installation() is None)
