"""Run the application on a socket."""

import socket
from functools import partial

import uvicorn
from fastapi import FastAPI

from morphotex.errors import ConfigError, InputError
from morphotex.serve.connections import TimedConnection
from morphotex.serve.guard import is_loopback
from morphotex.serve.limits import Limits

SHORTEST_TOKEN = 8


def require_token(host: str, token: str | None) -> None:
    """Refuse to be reachable from other machines without a token."""
    if token is None and not is_loopback(host):
        raise ConfigError(
            f"On {host} others could reach the model. Set MORPHOTEX_TOKEN, or leave out --host."
        )
    if token is not None and not (len(token) >= SHORTEST_TOKEN and token.isascii()):
        raise ConfigError(f"The token must have at least {SHORTEST_TOKEN} characters, all of them ASCII.")


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket and its URL. Port 0 takes any that is free."""
    version_6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if version_6 else socket.AF_INET, backlog=512
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from None
    # Connections inherit this; without it a small answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if version_6 else host}:{listener.getsockname()[1]}"


def create_server(app: FastAPI, limits: Limits) -> uvicorn.Server:
    """Return a server that, when interrupted, first finishes the requests in progress."""
    config = uvicorn.Config(
        app,
        http=partial(TimedConnection, limits),  # type: ignore[arg-type]
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
