"""Starts `flex serve` as a host would, shakes hands, and runs a query."""

import json
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import flex
from flex.base.system import processes

SECONDS = 30.0
"""What Claude Code and Codex allow a server to connect."""
PROTOCOL = "2025-06-18"


class Failed(Exception):
    """The message completes "the server ..."."""


def probe(argv: list[str], env: dict[str, str], cwd: str, arguments: dict[str, str]) -> tuple[bool, str]:
    """Return whether the tool answered without an error, and its text."""
    with started(argv, env, cwd) as session:
        if "flex" not in _shake_hands(session):
            raise Failed("does not offer the flex tool")
        reply = session.ask("tools/call", {"name": "flex", "arguments": arguments})
    text = "".join(block.get("text", "") for block in reply.get("content", ()))
    return not reply.get("isError"), text


def list_tools(argv: list[str], env: dict[str, str], cwd: str) -> list[str]:
    """Start any server, and return the names of its tools. None is called."""
    with started(argv, env, cwd) as session:
        return _shake_hands(session)


@contextmanager
def started(argv: list[str], env: dict[str, str], cwd: str) -> Iterator["Session"]:
    with tempfile.TemporaryFile() as errors:
        try:
            process = processes.start_apart(
                argv,
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except (OSError, ValueError) as error:
            raise Failed(f"could not be started ({getattr(error, 'strerror', error)})") from error
        try:
            yield Session(process)
        except Failed as failure:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().splitlines()
            if not said:
                raise
            raise Failed(f"{failure}: {said[-1][:300]}") from failure
        finally:
            _end(process)


def _shake_hands(session: "Session") -> list[str]:
    client = {"name": "flex-doctor", "version": flex.__version__}
    session.ask("initialize", {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client})
    session.send({"method": "notifications/initialized"})
    tools = session.ask("tools/list", {}).get("tools") or ()
    return [str(tool.get("name")) for tool in tools if isinstance(tool, dict)]


class Session:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self._deadline = time.monotonic() + SECONDS
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, args=(process.stdout,), daemon=True).start()

    def send(self, message: dict[str, Any]) -> None:
        # If it has exited, the missing reply says so.
        with suppress(OSError):
            if self._process.stdin:
                self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                self._process.stdin.flush()

    def ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self.send({"id": method, "method": method, "params": params})
        while True:
            try:
                line = self._lines.get(timeout=max(self._deadline - time.monotonic(), 0))
                if not line:
                    raise Failed(f"exited before it answered {method}")
                reply = json.loads(line)
                if reply.get("id") != method:
                    continue
                if "error" in reply:
                    raise Failed(f"refused {method} ({reply['error']['message']})")
                return dict(reply["result"])
            except queue.Empty:
                raise Failed(f"did not answer {method} within {SECONDS:.0f} s") from None
            except (ValueError, AttributeError, KeyError, TypeError):
                raise Failed("printed something that is not MCP") from None

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put(b"")


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if process.stdin:
            process.stdin.close()
    try:
        process.wait(3)
    except subprocess.TimeoutExpired:
        processes.kill_tree(process.pid)
        process.wait()
