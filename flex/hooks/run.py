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
from flex.base.home import Home, current_folder
from flex.hooks import dispatch, translate
from flex.hooks.answers import STOP_EVENTS, Answer, combine, failed
from flex.hooks.dispatch import ENTRY
from flex.hooks.event import Event
from flex.hooks.registry import Registry
from flex.hosts.dialect import HINT_CALLS, REPLY_CALL, HookFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flex.hooks.chain import Chain
    from flex.hooks.dispatch import Chosen, InProcessHandler
    from flex.hooks.stop_loop import StopLoop
    from flex.hosts import Host

INPUT_SECONDS = 2.0
SETTINGS_SECONDS = 4.0
GRACE_SECONDS = 0.5
LAST_RESORT_SECONDS = 13
MAX_INPUT_BYTES = 64 * 1024 * 1024


def main(arguments: list[str], in_process: InProcessHandler) -> int:
    call = _Call(arguments, in_process)
    try:
        call.start_watchdog()
        call.serve()
    except BaseException as error:  # noqa: BLE001
        # Hosts read some exit codes as an order to block the prompt.
        call.pending = Answer(ENTRY, fault=f"failed with {type(error).__name__}: {error}")
    call.finish()
    return 0


class _Call:
    """One call by a host. Each step has a deadline, at which a second thread replies with what there is."""

    def __init__(self, arguments: list[str], in_process: InProcessHandler) -> None:
        self.host, self.event = [*arguments, "", ""][:2]
        self.pending: Answer | None = Answer(ENTRY, fault="could not read its settings in time")
        """The answer of this process's own work, were it to end now."""
        self._is_for_hints = self.event in HINT_CALLS
        """Such a call only ever adds context. The user's hooks have entries of their own."""
        self._options = arguments[2:]
        self._in_process = in_process
        self._deadline = time.monotonic() + SETTINGS_SECONDS
        self._asked: Event | None = None
        """The event, or as much of it as is known."""
        self._choose: Callable[[Event], Chosen] | None = None
        self._chosen: Chosen | None = None
        self._chain: Chain | None = None
        self._loop: StopLoop | None = None
        self._output = 1
        self._finishing = _thread.allocate_lock()

    def start_watchdog(self) -> None:
        # Only the reply may reach the host, whatever a library prints.
        self._output = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _thread.start_new_thread(self._finish_at_deadline, ())
        _die_after(LAST_RESORT_SECONDS)

    def serve(self) -> None:
        """Read the event, start its commands, and run the in-process handler while they work."""
        entry_host = translate.load_host(self.host)
        name = translate.event_name(entry_host, self.event)
        if not name:
            self.pending = Answer(ENTRY, fault="was called for an event that it does not know")
            return
        is_for_capture = self.event == REPLY_CALL
        self._asked = Event(name, entry_host.name, cwd=current_folder() or "")
        # The settings come first: they tell which guards go without, should the input fail.
        home = Home()
        registry = Registry(home)
        in_project = _option(self._options, "--scope") == "project"
        entry = dispatch.Entry(entry_host.name, _option(self._options, "--bundle"), in_project=in_project)
        self._choose = lambda event: dispatch.choose(home, registry, self._in_process, entry, event)

        event = self._read_event(entry_host, name)
        if event is None:
            return
        chosen = self._choose(event)
        if self._is_for_hints:
            chosen.commands, chosen.stand_ins = [], []
        elif name in HINT_CALLS.values() and _has_entries_for_hints(entry_host):
            chosen.in_process = None
        if is_for_capture:
            # The commands run at the host's own `stop`, where they can refuse it.
            chosen.commands = []
        if event.name == "prompt" and any("stop" in handler.on for handler in registry.handlers().values()):
            from flex.hooks import stop_loop

            stop_loop.on_prompt(home, event)
        if chosen.commands:
            self._start_commands(home, registry, chosen, event)
        self._chosen, self.pending = chosen, None
        if chosen.in_process and not self._is_prompt_blocked(event):
            seconds = chosen.in_process.seconds[event.name]
            late = Answer(chosen.in_process.name, fault=f"did not end within {seconds:g} s")
            self._next_step(seconds + GRACE_SECONDS, if_late=late)
            self.pending = chosen.in_process.answer(home, event)

    def finish(self) -> None:
        """Reply and end the process, from whichever thread gets here first."""
        self._finishing.acquire()
        try:
            answers = self._answers()
            if self._loop:
                self._loop.settle(answers)
            unable_to = ""
            if self._asked:
                unable_to = self._reply(self._asked, answers)
            self._log(answers, unable_to)
        finally:
            os._exit(0)

    def _read_event(self, entry_host: Host, name: str) -> Event | None:
        """Return the event, or None if there is nothing to handle."""
        self._next_step(INPUT_SECONDS, if_late=Answer(ENTRY, fault=f"got no whole input within {INPUT_SECONDS:g} s"))
        sent = _read_input()
        self._next_step(SETTINGS_SECONDS, if_late=Answer(ENTRY, fault="could not start the hooks in time"))
        if sent is None:
            self.pending = Answer(ENTRY, fault=f"got more than {MAX_INPUT_BYTES >> 20} MB of input")
            return None
        payload = fast_json.parse_event(sent)
        if payload is None:
            self.pending = Answer(ENTRY, fault="got input that is not a JSON object")
            return None
        host = translate.sender(entry_host, payload)
        self.host, self.event = host.name, name
        assert host.dialect
        self._asked = translate.to_event(host.name, host.dialect, name, payload)
        if not translate.is_real(host.dialect, self._asked):
            self.pending = None
            return None
        return self._asked

    def _start_commands(self, home: Home, registry: Registry, chosen: Chosen, event: Event) -> None:
        from flex.hooks import chain

        def cancel(*_: object) -> None:
            # The host has given up on the event. Nothing else would hold the commands to their deadlines.
            try:
                chain.cancel_all()
            finally:
                os._exit(0)

        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(_signal, name):
                _signal.signal(getattr(_signal, name), cancel)
        if event.name in STOP_EVENTS:
            from flex.hooks.stop_loop import StopLoop

            self._loop = StopLoop(home, event, " ".join(self._options))
            event.stop_retries = self._loop.retries
        self._chain = chain.Chain(home, chosen.commands, event, lambda: dispatch.other_guards(registry, chosen, event))
        _die_after(LAST_RESORT_SECONDS + self._chain.seconds)

    def _is_prompt_blocked(self, event: Event) -> bool:
        """Wait for a prompt's commands, since recall would never repeat what it gave to a prompt that was blocked."""
        if event.name != "prompt" or not self._chain:
            return False
        self._next_step(self._chain.seconds + SETTINGS_SECONDS, if_late=None)
        return any(answer.reply.deny for answer in self._chain.wait())

    def _answers(self) -> list[Answer]:
        own = [self.pending] if self.pending else []
        if self._chosen:
            return self._chosen.stand_ins + (self._chain.wait() if self._chain else []) + own
        if self._chain:
            return self._chain.wait() + own
        if self._is_for_hints or not (self.pending and self._asked and self._asked.name == "pre_tool"):
            return own
        # No guard has seen the call.
        chosen = self._chosen_after_failure(self._asked)
        if chosen is None:
            return [dispatch.unchecked(f"it {self.pending.fault}"), *own]
        why = f"did not run: flex {self.pending.fault}"
        unrun = [Answer(handler.name, failed(handler, "pre_tool", why).reply) for handler in chosen.commands]
        return chosen.stand_ins + unrun + own

    def _chosen_after_failure(self, event: Event) -> Chosen | None:
        """Return the guards that went without, or None if flex cannot tell."""
        try:
            return self._choose(event) if self._choose else None
        except Exception:  # noqa: BLE001
            # Choosing may be the very thing that failed, and no reply would let the call through.
            return None

    def _reply(self, event: Event, answers: list[Answer]) -> str:
        """Write the reply. Return what the host cannot do, if that made it a refusal."""
        dialect = translate.load_host(event.host).dialect
        assert dialect
        said = combine(answers, event)
        # A host that runs another's entries may have a standing reply that allows the call.
        if self._is_for_hints and not said.context:
            return ""
        if reply := translate.to_reply(dialect, event, said):
            with open(self._output, "wb") as output:
                output.write(fast_json.spell(reply).encode() + b"\n")
        return translate.unable_to(dialect, event, said)

    def _log(self, answers: list[Answer], unable_to: str) -> None:
        is_denied = bool(unable_to) or any(answer.reply.deny for answer in answers)
        for answer in answers:
            if answer.fault:
                from flex.hooks import faults

                faults.record(Home(), answer.hook, self.host[:40], self.event[:40], answer.fault)
            if self._asked and (answer.reply.deny or answer.reply.ask or answer.reply.input is not None):
                from flex.hooks import decisions

                decisions.record(Home(), self._asked, answer, unable_to, is_denied=is_denied)

    def _next_step(self, seconds: float, *, if_late: Answer | None) -> None:
        self._deadline, self.pending = time.monotonic() + seconds, if_late

    def _finish_at_deadline(self) -> None:
        # A step may bring the deadline forward.
        while (left := self._deadline - time.monotonic()) > 0:
            time.sleep(min(left, GRACE_SECONDS))
        self.finish()


def _has_entries_for_hints(host: Host) -> bool:
    """A file of hooks has them. A plugin or a script is called once for an event, for the hints too."""
    return any(isinstance(scope.hooks, HookFile) for scope in host.scopes.values())


def _die_after(seconds: float) -> None:
    """Have the system end this process, even in a hang that holds the interpreter's lock.

    The entry's shell line turns this death into exit 0.
    """
    if hasattr(_signal, "alarm"):
        _signal.alarm(round(seconds))


def _option(options: list[str], flag: str) -> str:
    """Return a flag's value, or "". Unknown flags pass, since a teammate's newer flex may have written the entry."""
    return options[options.index(flag) + 1] if flag in options[:-1] else ""


def _read_input() -> bytes | None:
    """Return all of the input, or None if it is too large."""
    chunks, size = [], 0
    while chunk := os.read(0, 65536):
        size += len(chunk)
        # The rest is read too, so that the host's write does not fail.
        if size <= MAX_INPUT_BYTES:
            chunks.append(chunk)
    return b"".join(chunks) if size <= MAX_INPUT_BYTES else None
