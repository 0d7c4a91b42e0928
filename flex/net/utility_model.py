"""The OpenAI-compatible endpoint that the user may configure. flex calls no model without one.

    if endpoint := configured(home):
        with endpoint.connect() as model:
            text = model.chat([{"role": "user", "content": "..."}]).text

Every failure is a `FlexError`. The HTTP library is loaded only by `connect`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from flex.base.config import Config
from flex.base.errors import FlexError
from flex.base.home import Home

if TYPE_CHECKING:
    from flex.net.client import Client
    from flex.net.replies import Response

SETTINGS = ("base_url", "model", "api_key_env", "timeout")
KEY_VARIABLE = "FLEX_ENDPOINT_API_KEY"
DEFAULT_TIMEOUT = 60
ATTEMPTS = 3
LONGEST_WAIT = 30
LARGEST_REPLY = 4 << 20


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model sent anything but a JSON object."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: list[ToolCall]

    @property
    def message(self) -> dict[str, Any]:
        """This reply as part of the next request. It is rebuilt, since servers refuse their own malformed calls."""
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments or {})}}
            for c in self.calls
        ]
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if calls:
            message["tool_calls"] = calls
        return message


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str
    model: str
    key: str = field(default="", repr=False)
    timeout: int = DEFAULT_TIMEOUT

    @contextmanager
    def connect(self, note: Callable[[str], None] = lambda _: None) -> Iterator[Connection]:
        from flex.net.client import Client

        with Client(
            self.base_url.rstrip("/").removesuffix("/chat/completions"),
            credentials={"Authorization": f"Bearer {self.key}"} if self.key else None,
            attempts=ATTEMPTS,
            patience=LONGEST_WAIT,
            timeout=self.timeout,
            max_bytes=LARGEST_REPLY,
            note=note,
        ) as http:
            yield Connection(http, self.model)


class Connection:
    def __init__(self, http: Client, model: str) -> None:
        self._http, self._model = http, model
        self._calls = 0

    def chat(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()) -> Reply:
        """Return the model's next reply. Each of `tools` has a `name`, a `description` and `parameters`."""
        # No temperature or token limit: providers disagree on their names, and some models refuse them.
        body: dict[str, Any] = {"model": self._model, "messages": messages}
        if tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        content = json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        return self._http.fetch("/chat/completions", self._reply, method="POST", content=content, headers=headers)

    def _reply(self, response: Response) -> Reply:
        from flex.net.replies import Retry

        match response.json():
            case {"choices": [{"message": dict(message)}, *_]}:
                calls = message.get("tool_calls")
                if not isinstance(calls, list):
                    calls = []
                return Reply(_text(message.get("content")), [self._call(sent) for sent in calls])
        raise Retry("did not answer with a chat completion")

    def _call(self, sent: Any) -> ToolCall:
        sent = sent if isinstance(sent, dict) else {}
        function = sent["function"] if isinstance(sent.get("function"), dict) else {}
        arguments = function.get("arguments") or {}
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments)
            except (ValueError, RecursionError):
                arguments = None
        self._calls += 1
        return ToolCall(
            _text(sent.get("id")) or f"call_{self._calls}",
            _text(function.get("name")) or "unnamed",
            arguments if isinstance(arguments, dict) else None,
        )


def _text(content: object) -> str:
    if isinstance(content, list):
        texts = [part.get("text") for part in content if isinstance(part, dict)]
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def configured(home: Home) -> Endpoint | None:
    """Read the endpoint from `[endpoint]` in config.toml. FLEX_ENDPOINT_BASE_URL and FLEX_ENDPOINT_MODEL come first.

    OPENAI_* variables are other programs': having them set is no consent to send code or notes anywhere.
    """
    config = Config(home)
    if unknown := [key for key in config.keys("endpoint") if key not in SETTINGS]:
        raise FlexError(
            f"{config.path}: [endpoint] has no setting {unknown[0]!r}",
            hint=f"its settings are {', '.join(SETTINGS)}; the key itself belongs in the environment",
        )
    base_url = home.env.get("FLEX_ENDPOINT_BASE_URL", config.string("endpoint", "base_url") or "").strip()
    if not base_url:
        return None
    model = (home.env.get("FLEX_ENDPOINT_MODEL") or config.string("endpoint", "model") or "").strip()
    if not model:
        raise FlexError(
            "the endpoint has no model", hint=f"set FLEX_ENDPOINT_MODEL, or model under [endpoint] in {config.path}"
        )
    variable = config.string("endpoint", "api_key_env")
    key = home.env.get(variable or KEY_VARIABLE, "").strip()
    if variable and not key:
        # Its value is not shown, since people paste the key itself there.
        raise FlexError(
            f"{config.path}: the variable that endpoint.api_key_env names is not set",
            hint="export the key under that name, or remove the setting if the endpoint needs none",
        )
    return Endpoint(base_url, model, key, config.integer("endpoint", "timeout", between=(1, 3600)) or DEFAULT_TIMEOUT)
