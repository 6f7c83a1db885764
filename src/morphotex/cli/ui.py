"""The ``ui`` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, announce


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on this machine alone.")] = 5000,
    json: arg.Json = False,
) -> None:
    """Browse the runs, trials and models in MLflow's own interface.

    \b
    Example:
      morphotex ui --port 5001
    """
    from morphotex.tracking.ui import interface
    from morphotex.workflows.workspace import Workspace

    with interface(Workspace(Path()).tracker, port) as (url, wait):
        announce(Output({"url": url}, [f"MLflow is at {url}"]), json)
        with suppress(KeyboardInterrupt):
            wait()
