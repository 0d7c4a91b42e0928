"""A running `flex ui`."""

import json
import signal
import subprocess
from urllib.parse import urlsplit

import httpx2

from tests.support import BIN


class Viewer:
    def __init__(self, home, *arguments, cwd=None, env=None):
        self.home = home
        self.process = subprocess.Popen(
            [BIN / "flex", "ui", "--json", *arguments],
            env=home.env | (env or {}),
            cwd=cwd or home.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.first_line = self.process.stdout.readline()
        self.url = json.loads(self.first_line)["url"]
        self.origin = f"http://{urlsplit(self.url).netloc}"
        self.root = f"{self.origin}/{urlsplit(self.url).path.split('/')[1]}/"
        self.client = httpx2.Client(trust_env=False, verify=False, timeout=120)
        self.first_page = self.client.get(self.url)

    def get(self, page, **query):
        """Fetch a page with the cookie that the first one set."""
        return self.client.get(self.root + page, params=query or None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.send_signal(signal.SIGINT)
        try:
            rest = self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        assert (self.process.returncode, *rest) == (0, "", "")
