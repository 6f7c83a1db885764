"""The ``serve`` command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, announce

if TYPE_CHECKING:
    from morphotex.serve.current import Served


def serve(
    model: arg.ModelReference,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token: Annotated[str | None, typer.Option(envvar="MORPHOTEX_TOKEN", help="Clients must send it.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Images computed at once; one per core.")] = None,
    queue: Annotated[
        int, typer.Option(min=1, help="Requests that may wait for an answer; more get 503.")
    ] = 64,
    max_mb: Annotated[
        float | None, typer.Option(min=0.001, help="The largest request; 100, or 500 for volumes.")
    ] = None,
    memory_mb: Annotated[
        int | None, typer.Option(min=100, help="The most memory in all; 1000, or 3000 for volumes.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for which a client may stall.")] = 30,
    json: arg.Json = False,
) -> None:
    """Serve a model over HTTP, with a page to drop images on.

    \b
    Example:
      morphotex serve waste --port 8000
    """
    from morphotex.serve.limits import Limits
    from morphotex.workflows.serve import serve as run
    from morphotex.workflows.workspace import Workspace

    def ready(url: str, served: "Served") -> None:
        line = f"Serving {served.name}/{served.version} at {url} (Ctrl-C stops it)"
        announce(Output({"url": url, "model": served.identity}, [line]), json)

    limits = partial(Limits.usual, max_mb=max_mb, queue=queue, seconds=timeout, memory_mb=memory_mb)
    run(
        Workspace(Path()),
        model,
        host=host,
        port=port,
        token=token,
        limits_for=limits,
        workers=workers,
        ready=ready,
    )
