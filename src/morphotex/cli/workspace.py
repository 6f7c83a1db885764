"""The ``init`` and ``data`` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from morphotex.cli.arguments import Json
from morphotex.cli.output import Output, table

_DATA = """Copy data into the workspace and version it with DVC.

\b
Examples:
  morphotex data add photos.zip
  morphotex data list --json
"""
data = typer.Typer(help=_DATA, rich_markup_mode=None)


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or one to complete.")] = Path(),
    json: Json = False,
) -> Output:
    """Make a workspace with git, DVC and a conf/ of its own.

    \b
    Example:
      morphotex init study
    """
    from morphotex.workflows.init import init_workspace

    created = init_workspace(folder)
    root = folder.expanduser().resolve()
    done = f"Made {', '.join(created)} in {root}." if created else f"{root} is a workspace already."
    return Output({"workspace": root, "created": created}, [done, "Next, in it: morphotex data add SOURCE"])


@data.command()
def add(
    source: Annotated[str, Argument(help="A folder, a table, a ZIP or tar archive, or a git address.")],
    name: Annotated[str | None, Option(help="Its name under data/; by default the source's.")] = None,
    rev: Annotated[str | None, Option(help="The branch, tag or commit of a git source.")] = None,
    subfolder: Annotated[str | None, Option(help="Take only this folder of the source.")] = None,
    replace: Annotated[bool, Option("--replace", help="Make it the next version of that name.")] = False,
    json: Json = False,
) -> Output:
    """Copy SOURCE into data/ and version it. Given data/NAME, record that as it is now.

    \b
    Examples:
      morphotex data add ~/Downloads/photos.zip --name waste
      morphotex data add ../archive.git --rev v2 --subfolder scans
    """
    from morphotex.workflows.add_data import add_data

    added = add_data(source, name=name, revision=rev, subfolder=subfolder, replace=replace)
    return Output(
        asdict(added),
        [
            f"{added.path}: {added.files} files, version {added.version}",
            f"Commit its .dvc file to git. Next: morphotex check '{added.path}'",
        ],
    )


@data.command("list")
def list_(json: Json = False) -> Output:
    """List the versioned data, and whether each still is as it was recorded."""
    from morphotex.workflows.add_data import list_data

    found = list_data()
    rows = [
        (each.path, each.files, each.bytes and f"{each.bytes / 1e6:.1f}", each.version, each.state)
        for each in found
    ]
    lines = table(["data", "files", "MB", "version", "state"], rows)
    lines += [
        f"DVC has no version of '{each.path}' yet. Fetch an import with `dvc update`, or record files that "
        "are there with `dvc commit`."
        for each in found
        if each.version is None
    ]
    return Output(list(map(asdict, found)), lines if found else ["No data yet: morphotex data add SOURCE"])
