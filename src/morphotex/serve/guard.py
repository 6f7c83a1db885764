"""What every request must pass before its body is read: the token, the size limit and room in the queue."""

import ipaddress
from dataclasses import dataclass
from hmac import compare_digest

from fastapi import HTTPException
from fastapi.datastructures import Headers
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPEN_PATHS = ("/", "/page.js", "/health", "/openapi.json")
_KINDS = {401: "token", 403: "host", 404: "not_found", 413: "too_large", 503: "busy"}


@dataclass(frozen=True)
class Limits:
    """The most that the service takes: bytes and files or rows in one request, and requests at once."""

    body_bytes: int
    queue: int
    files: int = 256
    rows: int = 10_000


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refusal(status: int, message: str, kind: str = "input") -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"error": {"kind": _KINDS.get(status, kind), "message": message}}, status, headers)


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, limits: Limits, token: str | None) -> None:
        self.app, self.limits, self.token = app, limits, token
        self._in_flight = 0
        self._too_large = (
            f"The request is larger than {limits.body_bytes / 1e6:g} MB. Send fewer or smaller files."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refused := self._refusal(scope)):
            await refused(scope, receive, send)
            return
        self._in_flight += 1
        try:
            await self.app(scope, self._counted(receive), send)
        finally:
            self._in_flight -= 1

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost")
        if not self.token and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            # A web page can point a name of its own at 127.0.0.1, and would then be allowed to read answers.
            return refusal(
                403, "Without a token, the service answers only to localhost or a loopback address."
            )
        if scope["path"] in _OPEN_PATHS:
            return None
        if self.token and not compare_digest(
            headers.get("authorization", "").encode("latin-1"), f"Bearer {self.token}".encode()
        ):
            return refusal(401, "Send the service's token in the header 'Authorization: Bearer TOKEN'.")
        if int(headers.get("content-length", 0)) > self.limits.body_bytes:
            return refusal(413, self._too_large)
        if self._in_flight >= self.limits.queue:
            return refusal(503, f"{self.limits.queue} requests are already waiting. Try again shortly.")
        return None

    def _counted(self, receive: Receive) -> Receive:
        """Hold a body of undeclared length to the limit too."""
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.limits.body_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return counted
