"""The ``check`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import morphotex
from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, data_line, finding_lines


@arg.data_options(*arg.READING, "positive")
def check(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A folder of images, or a table.")],
    overrides: arg.Overrides = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a PNG of where a shortcut is, if there is one.")
    ] = None,
    json: arg.Json = False,
    **options: Any,
) -> Output:
    """Read and audit a data set, and keep nothing.

    Reports unreadable files, related samples, conflicting labels and shortcuts. Findings do not
    change the exit status.

    \b
    Example:
      morphotex check photos --picture shortcut.png
    """
    from morphotex.cli.bars import Bars
    from morphotex.workflows.outputs import Outputs
    from morphotex.workflows.workspace import Workspace

    outputs = Outputs(Workspace(Path()), [path, options.get("labels"), options.get("regions")])
    outputs.check(picture)
    checked = morphotex.check(path, *overrides or (), progress=Bars(), **options)
    document = checked.to_dict()
    lines = [data_line(document["data"]), *(finding_lines(checked.findings) or ["Nothing wrong was found."])]
    if drawn := next((finding.picture for finding in checked.findings if finding.picture), None):
        if picture:
            outputs.write(picture, drawn)
        lines.append(
            f"Picture: {picture}" if picture else "To see where the shortcut is, add --picture FILE.png."
        )
    return Output(document, lines)
