"""The checks that every request passes before any route sees it, and the headers on every answer."""

import hmac
from collections import Counter
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepgraph.web.refusals import Refusal, answer
from stepgraph.web.settings import Settings, as_address, is_loopback

COOKIE = "stepgraph_token"
UPLOADS = ("/api/read", "/api/pictures")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types lit-html"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Checks Host, Origin, token, size and load. The page's own files and the health check need no token."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.names = {name.lower() for name in (settings.host, *settings.other_names)}
        self.open: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, capacity = HTTPConnection(scope), self.settings.capacity
        kind = "upload" if scope["path"] in UPLOADS else "request"
        most_bytes = capacity.upload_bytes if kind == "upload" else capacity.request_bytes
        try:
            self._check_host(request)
            if scope["path"].startswith("/api/") and scope["path"] != "/api/health":
                _check_origin(request)
                self._check_token(request)
                self._check_load(kind)
            if (length := request.headers.get("content-length", "")).isdecimal() and float(length) > most_bytes:
                raise _too_large(most_bytes)
        except Refusal as refusal:
            return await answer(refusal)(scope, receive, send_with_headers)
        self.open[kind] += 1
        try:
            await self.app(scope, _limited(receive, most_bytes), send_with_headers)
        finally:
            self.open[kind] -= 1

    def _check_host(self, request: HTTPConnection) -> None:
        """A page that points its own domain at this machine arrives with that domain as Host."""
        try:
            name = urlsplit("//" + request.headers.get("host", "")).hostname or ""
        except ValueError:
            name = ""
        if not (is_loopback(name) or name in self.names or (self.settings.token and as_address(name))):
            raise Refusal(400, "This server does not answer to that host name: start it with --allow-host NAME.")

    def _check_token(self, request: HTTPConnection) -> None:
        if self.settings.token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            given = request.cookies.get(COOKIE, "")
        if not hmac.compare_digest(given.encode(), self.settings.token.encode()):
            raise Refusal(401, "This server needs its token: send it as `Authorization: Bearer TOKEN`.")

    def _check_load(self, kind: str) -> None:
        capacity = self.settings.capacity
        if kind == "upload" and self.open[kind] >= capacity.open_uploads:
            raise Refusal(429, "Too many uploads are in progress: try again in a moment.")
        if self.open.total() >= capacity.open_requests:
            raise Refusal(503, "The server is busy: try again in a moment.")


def _check_origin(request: HTTPConnection) -> None:
    origin = request.headers.get("origin")
    foreign = origin is not None and origin.lower().partition("://")[2] != request.headers["host"].lower()
    if foreign or request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, "Requests from other sites are refused: use this server's own page.")


def _too_large(most_bytes: int) -> Refusal:
    return Refusal(413, f"The request is larger than {most_bytes / 1e6:g} MB: send less at a time.")


def _limited(receive: Receive, most_bytes: int) -> Receive:
    """A chunked body has no Content-Length, so the bytes are counted as they come."""
    seen = 0

    async def receive_within_limit() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > most_bytes:
            raise _too_large(most_bytes)
        return message

    return receive_within_limit
