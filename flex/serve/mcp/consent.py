"""Decides how far each tool call may read, and asks the user before one reads beyond its project."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial

from flex.base.errors import FlexError
from flex.base.home import Home, current_folder
from flex.base.json_values import at
from flex.hosts.identity import THREAD_KEY
from flex.query import grants
from flex.query.own_project import Place
from flex.serve.mcp import reply, tool, workplace
from flex.serve.mcp.clients import host_of
from flex.serve.mcp.questions import Questions, ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.serve.mcp.wire import Json, Wire

ROOTS_SECONDS = 5.0
LIST_ROOTS = {"method": "roots/list", "params": {}}
"""The protocol lets `params` be left out, but Antigravity's client then fails the whole tool call."""
THIS_SESSION, ALWAYS, NO = "this session", "always in this project", "no"


class Consent:
    """Passes each call that may go ahead to `run`, with how far it may reach."""

    def __init__(self, wire: Wire, run: Callable[[ToolCall, Json], None]) -> None:
        self._wire = wire
        self._run = run
        self._home = Home()
        self._launched_in = current_folder()
        self._questions = Questions(wire)
        self._is_flexs_entry: bool | None = None
        self._roots: list[str] | None = None
        self._agreed: set[str] = set()
        """The sessions in which the user agreed, by `_session`."""

    def call(self, call: ToolCall) -> None:
        with self._questions.lock:
            if self._is_flexs_entry is None:
                self._is_flexs_entry = workplace.is_flexs_entry(self._home, self._host(call), self._launched_in)
            if not self._is_flexs_entry:
                self._run(call, {})
            elif self._questions.resume(call):
                return
            elif call.capabilities.get("roots") is None:
                self._decide(call, [])
            elif self._roots is not None:
                self._decide(call, self._roots)
            else:
                self._questions.ask(call, "roots", LIST_ROOTS, self._with_roots, seconds=ROOTS_SECONDS)

    def answered(self, message: Json) -> None:
        with self._questions.lock:
            self._questions.answered(message.get("id"), message.get("result"))

    def roots_changed(self) -> None:
        with self._questions.lock:
            self._roots = None

    def cancel(self, request_id: object) -> None:
        with self._questions.lock:
            self._questions.cancel(request_id)

    def close(self) -> None:
        with self._questions.lock:
            self._questions.close()

    def _host(self, call: ToolCall) -> str | None:
        return host_of(self._home, call.client_name)

    def _with_roots(self, call: ToolCall, result: object) -> None:
        roots = workplace.folders_of_roots(result)
        # A client that will not say when its roots change is asked with every call.
        if not call.stamp and at(call.capabilities, "roots", "listChanged"):
            self._roots = roots
        self._decide(call, roots)

    def _decide(self, call: ToolCall, roots: list[str] | None) -> None:
        folders = workplace.project_folders(self._home, self._host(call), self._launched_in, roots)
        is_open = self._session(call, folders) in self._agreed
        if is_open or not workplace.is_confined(self._home, self._host(call), folders):
            self._run(call, {"folders": folders})
        elif call.params.get("name") not in (tool.NAME, *tool.ALIASES) or not _wants_all(call):
            self._run(call, {"folders": folders, "confined": True})
        elif _can_ask(call):
            request = {"method": "elicitation/create", "params": self._form(folders or [])}
            self._questions.ask(call, "consent", request, partial(self._with_answer, folders or []))
        else:
            self._refuse(call, folders or [], "this client cannot ask them")

    def _session(self, call: ToolCall, folders: list[str] | None) -> str:
        """Return what an agreement "for this session" is tied to.

        A server may outlast a change of folders or of the user's mind, and Codex's may serve several threads.
        """
        return json.dumps([at(call.params, "_meta", THREAD_KEY), folders, grants.read(self._home).revocations])

    def _form(self, folders: list[str]) -> Json:
        """Return the question for the user. It holds nothing that the agent wrote."""
        where = ", ".join(self._home.shorten(Place(self._home, folder).root) for folder in folders)
        message = f"The agent in {where} asks flex for the history of all your other projects."
        choices = [THIS_SESSION, ALWAYS, NO]
        if not folders:
            message = "The agent asks flex for the history of all your projects. flex cannot tell which one is open."
            choices.remove(ALWAYS)
        # Codex accepts a form without a required field by itself, and a client may fill in a default.
        form = {
            "type": "object",
            "properties": {"allow": {"type": "string", "title": "Read all projects?", "enum": choices}},
            "required": ["allow"],
        }
        return {"mode": "form", "message": f"{message} What it reads is sent to its model.", "requestedSchema": form}

    def _with_answer(self, folders: list[str], call: ToolCall, result: object) -> None:
        choice = at(result, "content", "allow") if at(result, "action") == "accept" else None
        if choice == THIS_SESSION:
            self._agreed.add(self._session(call, folders))
        elif choice == ALWAYS and folders:
            try:
                grants.allow(self._home, [Place(self._home, folder) for folder in folders])
            except FlexError as error:
                self._fail(call, error)
                return
        elif choice == NO:
            hint = "go on with this project alone, without `projects`, and do not look for another way in"
            self._fail(call, FlexError("the user said no to reading other projects", hint=hint))
            return
        else:
            self._refuse(call, folders, "they were not asked or did not agree")
            return
        self._run(call, {"folders": folders})

    def _refuse(self, call: ToolCall, folders: list[str], reason: str) -> None:
        command = "`flex allow --everywhere`"
        rest = "This host does not say which project is open, so no history can be read until then"
        if folders:
            rest = "Without `projects`, the query reads this project"
            command = f"`flex allow` in {' and in '.join(map(self._home.shorten, folders))}"
        elif host := self._host(call):
            command = f"`flex allow --host {host}`"
        hint = (
            f'tell the user: "To let me read your other projects, run {command}." That is their decision, so do not'
            f" run it yourself. {rest}"
        )
        self._fail(call, FlexError(f"reading other projects needs the user's consent, and {reason}", hint=hint))

    def _fail(self, call: ToolCall, error: FlexError) -> None:
        self._wire.answer(call.request_id, reply.failure(error) | call.stamp)


def _wants_all(call: ToolCall) -> bool:
    params = at(call.params, "arguments", "params")
    if isinstance(params, str):
        try:
            params = json.loads(params)
        except (ValueError, RecursionError):
            return False
    return tool.wants_all_projects(params)


def _can_ask(call: ToolCall) -> bool:
    """Tell whether the client can show a form. One that names no mode can."""
    modes = call.capabilities.get("elicitation")
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)
