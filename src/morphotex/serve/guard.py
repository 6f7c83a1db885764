"""What every request must pass before its body is read: its host name, the token and the size limit."""

import ipaddress
from hmac import compare_digest

from fastapi import HTTPException
from fastapi.datastructures import Headers
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from morphotex.serve.limits import Limits, refusal

_OPEN_PATHS = ("/", "/page.js", "/health", "/openapi.json")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, limits: Limits, token: str | None) -> None:
        self.app, self.limits, self.token = app, limits, token
        self._too_large = (
            f"The request is larger than {limits.body_bytes / 1e6:g} MB. "
            "Send fewer or smaller files, or serve with a larger --max-mb."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refused := self._refusal(scope)):
            await refused(scope, receive, send)
            return
        await self.app(scope, self._counted(receive), send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost")
        if not self.token and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            # A web page can point a name of its own at 127.0.0.1, and would then be allowed to read answers.
            return refusal(
                403, "Without a token, the service answers only to localhost or a loopback address."
            )
        sent, wanted = headers.get("authorization", "").encode("latin-1"), f"Bearer {self.token}".encode()
        if self.token and scope["path"] not in _OPEN_PATHS and not compare_digest(sent, wanted):
            return refusal(401, "Send the service's token in the header 'Authorization: Bearer TOKEN'.")
        if int(headers.get("content-length", 0)) > self.limits.body_bytes:
            return refusal(413, self._too_large)
        if headers.get("content-encoding", "identity").lower() != "identity":
            return refusal(415, "Send the body as it is, with no Content-Encoding.")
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
