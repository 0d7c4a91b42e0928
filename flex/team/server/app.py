"""The routes. Those under /v1 get their caller from `_admit`, and from nothing else in the request."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from flex.net import listening
from flex.team.protocol import MOST_BODY_BYTES, Member, Push, Search, Welcome
from flex.team.server import records, search, tokens
from flex.team.server.events import MOST_STREAMS, Events
from flex.team.server.metrics import Metrics
from flex.team.server.rate_limit import RateLimit
from flex.team.server.store import Store, UnavailableError, deployment

FAILURES_PER_MINUTE = 120

Body = TypeVar("Body")
Handler = Callable[[Request], Awaitable[Response]]
log = logging.getLogger("flex.team")


class RefusedError(Exception):
    def __init__(self, status: int, message: str, hint: str, headers: dict[str, str] | None = None) -> None:
        self.response = JSONResponse({"error": message, "hint": hint}, status, headers)


class Server:
    def __init__(self, store: Store, per_minute: int) -> None:
        self._store = store
        self._requests = RateLimit(per_minute)
        self._failures = RateLimit(FAILURES_PER_MINUTE)
        self.events = Events(store)
        self.metrics = Metrics()
        self.metrics.listeners.set_function(self.events.open_streams)
        public = {"/healthz": self._health, "/readyz": self._ready, "/metrics": self._show_metrics}
        private = {
            ("GET", "/v1/member"): self._member,
            ("POST", "/v1/push"): self._push,
            ("GET", "/v1/pull"): self._pull,
            ("POST", "/v1/search"): self._search,
            ("GET", "/v1/events"): self._listen,
        }
        routes = [self._route("GET", path, handler) for path, handler in public.items()]
        for (method, path), handler in private.items():
            routes.append(self._route(method, path, self._for_members(handler)))
        self.app = Starlette(routes=routes)

    def _route(self, method: str, path: str, handler: Handler) -> Route:
        async def answer(request: Request) -> Response:
            began = time.monotonic()
            try:
                response = await handler(request)
            except RefusedError as refusal:
                response = refusal.response
            except records.RewoundError as error:
                response = RefusedError(409, error.message, error.hint).response
            except UnavailableError as error:
                # The cause names hosts and files, which are the operator's business.
                log.error(error.message)
                response = RefusedError(503, "the server cannot reach its database", "try again shortly").response
            except ClientDisconnect:
                response = Response(status_code=400)
            response.headers["Cache-Control"] = "no-store"
            self.metrics.count_request(path, response.status_code, time.monotonic() - began)
            return response

        return Route(path, answer, methods=[method])

    def _for_members(self, handler: Callable[[Request, Member], Awaitable[Response]]) -> Handler:
        async def answer(request: Request) -> Response:
            return await handler(request, await self._admit(request))

        return answer

    async def _admit(self, request: Request) -> Member:
        token = _token(request)
        digest = listening.token_digest(token)
        _refuse_beyond(self._requests, digest, "requests")
        # Behind a proxy everyone has one address, so failures from it must not keep a good token from being looked up.
        if member := await run_in_threadpool(tokens.member_of, self._store, token):
            self._requests.spend(digest)
            return member
        address = request.client.host if request.client else ""
        _refuse_beyond(self._failures, address, "failed attempts")
        self._failures.spend(address)
        hint = "ask the server's operator for a token, and join with it"
        raise RefusedError(401, "the token is missing, unknown or revoked", hint, {"WWW-Authenticate": "Bearer"})

    async def _health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def _ready(self, request: Request) -> Response:
        return JSONResponse({"status": "ok", "deployment": await run_in_threadpool(self._deployment)})

    async def _show_metrics(self, request: Request) -> Response:
        return Response(self.metrics.text(), media_type=self.metrics.content_type)

    async def _member(self, request: Request, member: Member) -> Response:
        return _json(msgspec.json.encode(Welcome(member, await run_in_threadpool(self._deployment))))

    async def _push(self, request: Request, member: Member) -> Response:
        receipt = await run_in_threadpool(records.push, self._store, member, await _body(request, Push))
        for ack in receipt.acks:
            self.metrics.count_write(ack.outcome)
        return _json(msgspec.json.encode(receipt))

    async def _pull(self, request: Request, member: Member) -> Response:
        return _json(await run_in_threadpool(records.pull, self._store, member, request.query_params.get("cursor", "")))

    async def _search(self, request: Request, member: Member) -> Response:
        return _json(await run_in_threadpool(search.search, self._store, member, await _body(request, Search)))

    async def _listen(self, request: Request, member: Member) -> Response:
        if not self.events.has_room(member):
            raise RefusedError(429, f"more than {MOST_STREAMS} event streams", "close one", {"Retry-After": "30"})
        # A stream without a body would never end, and would hold up the connection's next request.
        stream = self.events.stream(member, _token(request)) if request.method == "GET" else ()
        return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    def _deployment(self) -> str:
        with self._store.transaction() as tx:
            return deployment(tx)


def _refuse_beyond(allowance: RateLimit, caller: str, what: str) -> None:
    if wait := allowance.wait(caller):
        message = f"more than {allowance.per_minute} {what} a minute"
        raise RefusedError(429, message, f"try again in {wait} s", {"Retry-After": str(wait)})


def _token(request: Request) -> str:
    return listening.bearer_token(request.headers.get("Authorization", ""))


async def _body(request: Request, shape: type[Body]) -> Body:
    too_large = RefusedError(413, f"a request may hold {MOST_BODY_BYTES:,} bytes", "send it in parts")
    if int(request.headers.get("Content-Length", 0)) > MOST_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MOST_BODY_BYTES:
            raise too_large
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise RefusedError(400, f"the request cannot be read: {error}", "use the same flex as the server") from error


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")
