"""The ``cache`` command."""

from pathlib import Path
from typing import Annotated

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, table


def cache(
    action: Annotated[str, typer.Argument(metavar="[show|clear]")] = "show",
    json: arg.Json = False,
) -> Output:
    """Show or clear what the workspace keeps to save time. Runs and models are never touched.

    \b
    Example:
      morphotex cache clear
    """
    from morphotex.workflows.workspace import Workspace

    if action not in ("show", "clear"):
        raise typer.BadParameter(f"'{action}' is neither show nor clear.")
    workspace = Workspace(Path())
    if action == "clear":
        workspace.clear_scratch()
    sizes, limit = workspace.scratch_sizes(), workspace.cache.limit
    lines = table(["kept", "MB"], ((name, round(size / 1e6)) for name, size in sizes.items()))
    lines.append(f"Features may take {limit / 1e9:g} GB; MORPHOTEX_CACHE_GB sets that.")
    return Output({"bytes": sizes, "limit": limit}, lines)
