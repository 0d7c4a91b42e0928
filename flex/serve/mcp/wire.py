"""JSON-RPC messages, one to a line, on the process's standard streams."""

from __future__ import annotations

import _thread
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

    Json = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602

LONGEST_LINE = 16 * 2**20
"""Room for the longest query that the engine takes, with every character escaped."""


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol alone: whatever a library prints from now on goes to stderr."""
    # A closed standard descriptor is filled first, or one of our copies would take its number.
    while (nothing := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(nothing, True)
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    os.close(nothing)
    return open(incoming, "rb"), open(outgoing, "wb")


def encode(message: Json) -> bytes:
    # A lone surrogate, which JSON allows and UTF-8 does not, becomes a question mark.
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


class Wire:
    """The connection to the host. Any thread may answer."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = _thread.allocate_lock()

    def messages(self) -> Iterator[Json]:
        """Yield each message, until the host closes its end. A line that holds none is refused and passed over."""
        while line := self._read_line():
            if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = self._read_line()
                self.refuse(None, INVALID_REQUEST, f"A message may have at most {LONGEST_LINE:,} bytes")
            elif line.strip():
                try:
                    message = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
                except (ValueError, RecursionError):
                    self.refuse(None, PARSE_ERROR, "Parse error: send one JSON object on each line")
                    continue
                if isinstance(message, dict):
                    yield message
                else:
                    self.refuse(None, INVALID_REQUEST, "Invalid request: send one JSON object on each line")

    def answer(self, request_id: object, result: Json) -> None:
        self.send({"id": request_id, "result": result})

    def refuse(self, request_id: object, code: int, message: str, data: object = None) -> None:
        error: Json = {"code": code, "message": message}
        if data is not None:
            error["data"] = data
        self.send({"id": request_id, "error": error})

    def _read_line(self) -> bytes:
        try:
            return self._incoming.readline(LONGEST_LINE)
        except ConnectionError:
            # Node hosts talk over a socket, which is reset rather than closed when they die with data unread.
            return b""

    def send(self, message: Json) -> None:
        with self._writing:
            try:
                self._outgoing.write(encode({"jsonrpc": "2.0"} | message))
                self._outgoing.flush()
            except OSError:
                # The host has gone, and this may be any thread. The worker ends when our end of its pipe closes.
                os._exit(0)
