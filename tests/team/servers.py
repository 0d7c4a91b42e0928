"""`flex team serve` as a process, and its routes as a client meets them."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2

from flex.base.system import WINDOWS
from tests import forked
from tests.support import BIN


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


@contextmanager
def held_port():
    """A port that no other process is given while its server is down. Only Linux lets a server share it; else 0."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1] if sys.platform == "linux" else 0


class Replica:
    """`database` is None for the embedded default. It comes back on the same port after a kill."""

    def __init__(self, database, *flags, port=0, env=None, program=(BIN / "flex",)):
        self._command = [*program, "team", "serve", "--json", *flags, *(("--database", database) if database else ())]
        self._env = {**os.environ, **(env or {})}
        self.port = port
        self.process = None

    def launch(self):
        command = [*map(str, self._command), "--port", str(self.port)]
        if command[0] == str(BIN / "flex") and not WINDOWS:
            self.process = forked.start(command, env=self._env)
        else:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, env=self._env)
        return self

    def wait(self):
        said = json.loads(self.process.stdout.readline())
        assert "url" in said, said
        self.url, self.port = said["url"], int(said["url"].rpartition(":")[2])
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()
            self.process = None


class Caller:
    def __init__(self, url, token, machine="box"):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=90, verify=False, trust_env=False)
        self.machine = machine
        self.cursor = ""

    def push(self, *writes, machine=None):
        """Each write's outcome."""
        sent = self.http.post("/v1/push", json={"machine": machine or self.machine, "writes": writes})
        return [ack["outcome"] for ack in sent.raise_for_status().json()["acks"]]

    def pull(self):
        """What changed since the last call, by id."""
        records, more = {}, True
        while more:
            page = self.http.get("/v1/pull", params={"cursor": self.cursor}).raise_for_status().json()
            records |= {record["id"]: record for record in page["records"]}
            self.cursor, more = page["cursor"], page["more"]
        return records

    def search(self, text="", **more):
        hits = self.http.post("/v1/search", json={"text": text, **more}).raise_for_status().json()
        return [hit["record"]["id"] for hit in hits]


def write(id, text, counter=1, **more):
    return {"id": id, "counter": counter, "entry": text and {"kind": "note", "text": text}, **more}


def texts(record):
    return [version.get("entry", {}).get("text") for version in record["versions"]]
