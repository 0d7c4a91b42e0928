"""One request for a page: its parameters, its way to the query engine, and its reply."""

from collections.abc import Callable, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell import registry
from flex.cell.cell import HISTORY
from flex.query.answer import Answer
from flex.query.caller import Caller
from flex.query.scope import Scope
from flex.query.values import Value, value_within
from flex.serve import gateway
from flex.serve.ui.rendering import render

THEME_COOKIE = "flex_theme"


class NoHistory(Exception):
    """flex has not been set up yet."""


class Visit:
    def __init__(self, request: Request, home: Home, caller: Caller, cell: str | None) -> None:
        self.home = home
        self.caller = caller
        self.cell = cell
        self.notices: list[str] = []
        self.is_abandoned = False
        """The browser no longer waits, as when the user has typed on."""
        self._request = request

    def text(self, name: str) -> str:
        return self._request.query_params.get(name, "").replace("\0", " ").strip()

    def required(self, name: str) -> str:
        if not self.text(name):
            raise UsageError(f"this address has no {name}", hint="check that all of it was copied")
        return self.text(name)

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name) or str(default)
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UsageError(f"{name} {text!r} is not a number", hint="check that all of the address was copied")
        return int(text)

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """Return the parameter, or the first of its choices if it is missing."""
        text = self.text(name) or choices[0]
        if text not in choices:
            raise UsageError(f"{name} cannot be {text!r}", hint=f"it is one of {', '.join(choices)}")
        return text

    def read(self, work: Callable[[Scope], Value]) -> Value:
        """Return what `work` reads from the history, under the guard of any query."""
        if not self.cell and not any(cell.in_history for cell in registry.list_cells(self.home)):
            raise NoHistory

        def on_history(scope: Scope) -> Value:
            if scope.kind != HISTORY:
                raise FlexError(f"{scope.name} holds no sessions", hint="the SQL page can query it")
            return work(scope)

        value, notices = value_within(self.home, on_history, self.cell, self.caller, lambda: self.is_abandoned)
        self._note(notices)
        return value

    def ask(
        self, text: str, cell: str | None, params: Mapping[str, object] | None = None, cwd: str | None = None
    ) -> Answer:
        """Answer words, a preset or SQL as the tool does. `cwd` is a folder to ask from."""
        caller = Caller(self.caller.host, cwd or self.caller.cwd)
        answer = gateway.ask(
            self.home, text, cell=cell, params=params, caller=caller, cancelled=lambda: self.is_abandoned
        )
        self._note(answer.notices)
        return answer

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        theme = self._request.cookies.get(THEME_COOKIE)
        root = self._request.scope["root_path"]
        return HTMLResponse(render(template, root=root, theme=theme, notices=self.notices, **values), status)

    def drop_notices(self, words: str) -> None:
        """Leave out the notices with these words, since the page tells the same in its own way, such as by a link."""
        self.notices = [notice for notice in self.notices if words not in notice]

    def _note(self, notices: list[str]) -> None:
        self.notices += [notice for notice in notices if notice not in self.notices]
