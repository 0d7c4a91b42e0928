"""JSON-RPC messages, one to a line, on the process's standard streams."""

from __future__ import annotations

import _thread
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO, TypeGuard

    Json = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602

LONGEST_LINE = 16 * 2**20
"""Room for the longest query that the engine takes, with every character escaped."""
LARGEST_BATCH = 256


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


def encode(message: Json | list[Json]) -> bytes:
    # A lone surrogate, which JSON allows and UTF-8 does not, becomes a question mark.
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def is_request_id(value: object) -> TypeGuard[str | int]:
    return isinstance(value, str | int) and not isinstance(value, bool)


def is_response(message: Json) -> bool:
    return message.get("method") is None and ("result" in message or "error" in message)


class _Batch:
    """The replies to an array of messages, which go out together when the last has come."""

    def __init__(self) -> None:
        self.awaited: list[object] = [None]
        """The ids of its requests. None stands for the rest of the array, until all of that is taken."""
        self.replies: list[Json] = []


class Wire:
    """The connection to the host. Any thread may answer."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = _thread.allocate_lock()
        self.takes_batches = False
        self._batches: list[_Batch] = []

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
                elif isinstance(message, list) and message and self.takes_batches:
                    yield from self._batch(message)
                else:
                    self.refuse(None, INVALID_REQUEST, "Invalid request: send one JSON object on each line")

    def _batch(self, messages: list[object]) -> Iterator[Json]:
        if len(messages) > LARGEST_BATCH:
            self.refuse(None, INVALID_REQUEST, f"A batch may have at most {LARGEST_BATCH} messages")
            return
        batch = _Batch()
        with self._writing:
            self._batches.append(batch)
        for message in messages:
            if not isinstance(message, dict):
                self.refuse(None, INVALID_REQUEST, "Invalid request: a batch holds JSON objects")
                continue
            if is_request_id(message.get("id")) and not is_response(message):
                with self._writing:
                    batch.awaited.append(message["id"])
            yield message
        self.leave_unanswered(None)

    def leave_unanswered(self, request_id: object) -> None:
        """Keep no batch waiting for a request that was cancelled."""
        with self._writing:
            if batch := self._batch_of(request_id):
                self._tick_off(batch, request_id)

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
        message = {"jsonrpc": "2.0"} | message
        with self._writing:
            batch = self._batch_of(message.get("id")) if is_response(message) else None
            if batch is None:
                self._write(message)
                return
            batch.replies.append(message)
            if message["id"] is not None:
                self._tick_off(batch, message["id"])

    def _batch_of(self, request_id: object) -> _Batch | None:
        return next((batch for batch in self._batches if request_id in batch.awaited), None)

    def _tick_off(self, batch: _Batch, request_id: object) -> None:
        batch.awaited.remove(request_id)
        if not batch.awaited:
            self._batches.remove(batch)
            if batch.replies:
                self._write(batch.replies)

    def _write(self, message: Json | list[Json]) -> None:
        try:
            self._outgoing.write(encode(message))
            self._outgoing.flush()
        except OSError:
            # The host has gone, and this may be any thread. The worker ends when our end of its pipe closes.
            os._exit(0)
