"""Lets in only the user's own browser, and tells it to run and fetch nothing but the viewer's own files."""

import hmac
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "flex_ui"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
# Any port, since a forwarded one may differ. It is the name that a page elsewhere could point at this machine.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?")


class Keys:
    """The secrets of one run."""

    def __init__(self) -> None:
        self.root = f"/{secrets.token_hex(6)}/"
        """All pages lie below this, and so does the cookie: a browser sends one to every port of 127.0.0.1."""
        self.token = secrets.token_urlsafe(32)
        self.cookie = secrets.token_urlsafe(32)
        self.launch_token = secrets.token_urlsafe(32)
        """It works once, since other users can read it in the browser's command line."""

    def redeem(self, token: str) -> bool:
        if _is_same(token, self.launch_token):
            self.launch_token = secrets.token_urlsafe(32)
            return True
        return _is_same(token, self.token)


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, keys = Request(scope), self._keys
        is_below_root = _is_same(scope["path"][: len(keys.root)], keys.root)
        has_token = is_below_root and keys.redeem(request.query_params.get("token", ""))
        has_cookie = is_below_root and _is_same(request.cookies.get(COOKIE, ""), keys.cookie)
        refusal = _refusal(request, has_token, has_cookie)
        # What `flex forget` erases must not stay in the browser's cache.
        is_static = not refusal and scope["path"].startswith(f"{keys.root}static/")
        caching = "private, max-age=86400" if is_static else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({**HEADERS, "Cache-Control": caching})
                if has_token and not refusal:
                    headers.append("Set-Cookie", f"{COOKIE}={keys.cookie}; Path={keys.root}; HttpOnly; SameSite=Strict")
            await send(message)

        await (refusal or self._app)({**scope, "root_path": keys.root.rstrip("/")}, receive, send_with_headers)


def _refusal(request: Request, has_token: bool, has_cookie: bool) -> Response | None:
    host = request.headers.get("host", "").lower()
    if not _OWN_HOST.fullmatch(host):
        return PlainTextResponse("flex ui answers only at 127.0.0.1 and localhost.", 403)
    has_other_origin = any(origin != f"http://{host}" for origin in request.headers.getlist("origin"))
    # An image or a link sends no Origin. A link with the token may be followed from anywhere, as from a web terminal.
    is_from_elsewhere = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
    if has_other_origin or (is_from_elsewhere and not has_token):
        return PlainTextResponse("flex ui answers no other site. If you followed a link, paste it instead.", 403)
    if not (has_token or has_cookie):
        return PlainTextResponse("Open the whole address that `flex ui` printed. Each run has a new one.", 401)
    return None


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
