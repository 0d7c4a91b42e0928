"""`flex hook run HOST EVENT [--bundle NAME] [--scope project]`: what a host's entry starts.

It ends with exit code 0 and in time, whatever happens. It runs before each prompt, so it imports next to nothing:
`_thread` and `_signal` stand in for their wrappers, which cost a third of a Python start.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import os
import time

from flex.base import fast_json
from flex.base.home import Home
from flex.hooks import dispatch, translate
from flex.hooks.answer import MEMORY, Answer, combine
from flex.hooks.registry import Registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.hooks.command import Running
    from flex.hooks.event import Event
    from flex.hosts.dialect import Dialect

INPUT_SECONDS = 2.0
GRACE_SECONDS = 0.5
LAST_RESORT_SECONDS = 13
MAX_INPUT_BYTES = 64 * 1024 * 1024
ENTRY = "flex"
"""Stands for the hook in a fault that is no handler's."""


def main(arguments: list[str]) -> int:
    call = _Call(*[*arguments, "", ""][:2])
    try:
        call.serve(arguments[2:])
    except BaseException as error:  # noqa: BLE001
        # Hosts read some exit codes as an order to block the prompt.
        call.pending = Answer(ENTRY, fault=f"failed with {type(error).__name__}: {error}")
    call.finish()
    return 0


class _Call:
    def __init__(self, host: str, event: str) -> None:
        self.host, self.event = host, event
        self.pending: Answer | None = Answer(ENTRY, fault=f"got no whole input within {INPUT_SECONDS:g} s")
        """The answer of this process's own work, were it to end now."""
        self._limit = time.monotonic() + INPUT_SECONDS
        self._running: list[Running] = []
        self._held: list[Answer] = []
        self._asked: tuple[Dialect, Event] | None = None
        self._output = 1
        self._finishing = _thread.allocate_lock()

    def serve(self, options: list[str]) -> None:
        # Only the reply may reach the host, whatever a library prints.
        self._output = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _thread.start_new_thread(self._watch, ())
        if hasattr(_signal, "alarm"):
            # For a hang that holds the interpreter's lock. The entry's shell line turns this death into exit 0.
            _signal.alarm(LAST_RESORT_SECONDS)
        payload = fast_json.parse_event(_read_input())
        self._allow(INPUT_SECONDS, Answer(ENTRY, fault="could not read its settings in time"))
        named = translate.load_host(self.host)
        names = named.dialect.names if named.dialect else {}
        name = next((ours for ours, theirs in names.items() if self.event in (ours, theirs)), "")
        if not name or payload is None:
            fault = "got input that is not a JSON object" if name else "was called for an event that it does not know"
            self.pending = Answer(ENTRY, fault=fault)
            return
        host, home = translate.sender(named, payload), Home()
        self.host, self.event = host.name, name
        assert host.dialect
        if (real := host.dialect.triggers.get(name)) and payload.get("trigger", real) != real:
            self.pending = None
            return
        event = translate.to_event(host.name, host.dialect, name, payload)
        self._asked = host.dialect, event
        registry = Registry(home)
        only, in_project = _option(options, "--bundle"), _option(options, "--scope") == "project"
        remembers, handlers, held = dispatch.choose(registry, event, named.name, only, in_project)
        self._held = [Answer(bundle, context=dispatch.held_notice(bundle)) for bundle in held]
        for ending in ("SIGINT", "SIGTERM", "SIGHUP") if handlers else ():
            if hasattr(_signal, ending):
                _signal.signal(getattr(_signal, ending), self._cancel)
        self._running = dispatch.start(home, handlers, event)
        if remembers:
            seconds = dispatch.MEMORY_SECONDS[name]
            self._allow(seconds + GRACE_SECONDS, Answer(MEMORY, fault=f"did not end within {seconds:g} s"))
        self.pending = dispatch.ask_memory(home, event) if remembers else None

    def finish(self) -> None:
        """Reply and end the process, from whichever thread gets here first."""
        self._finishing.acquire()
        try:
            answers = self._held + [running.wait() for running in self._running]
            answers += [self.pending] if self.pending else []
            context, deny = combine(answers)
            warning = "\n".join(answer.context for answer in self._held)
            if self._asked and (reply := translate.to_reply(*self._asked, context, deny, warning)):
                with open(self._output, "wb") as output:
                    output.write(fast_json.spell(reply).encode() + b"\n")
            for answer in answers:
                if answer.fault:
                    from flex.hooks import faults

                    faults.record(Home(), answer.hook, self.host[:40], self.event[:40], answer.fault)
        finally:
            os._exit(0)

    def _cancel(self, *_: object) -> None:
        """The host has given up on the event. Nothing else would hold the handlers to their deadlines."""
        try:
            from flex.hooks.command import kill_all

            kill_all()
        finally:
            os._exit(0)

    def _allow(self, seconds: float, otherwise: Answer) -> None:
        self._limit, self.pending = time.monotonic() + seconds, otherwise

    def _watch(self) -> None:
        while (left := self._limit - time.monotonic()) > 0:
            time.sleep(left)
        self.finish()


def _option(options: list[str], flag: str) -> str:
    """Unknown flags pass: a project's entries may have been written by a teammate's newer flex."""
    return options[options.index(flag) + 1] if flag in options[:-1] else ""


def _read_input() -> bytes:
    chunks, size = [], 0
    while chunk := os.read(0, 65536):
        size += len(chunk)
        # The rest is read too, so that the host's write does not fail.
        if size <= MAX_INPUT_BYTES:
            chunks.append(chunk)
    return b"".join(chunks)
