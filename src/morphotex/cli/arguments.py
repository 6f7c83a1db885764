"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="[OVERRIDE]...", help="Such as classifier=svm; see `morphotex options`."),
]
ModelReference = Annotated[
    str, Argument(metavar="MODEL", help="NAME (its champion), NAME/3, NAME@alias or an exported folder.")
]
RunReference = Annotated[str, Argument(metavar="RUN", help="A run's id, or its beginning, or NAME/VERSION.")]
Name = Annotated[str, Argument(metavar="NAME", help="The model's name.")]

Data = Annotated[Path | None, Option(metavar="PATH", help="Class folders of images, or a table.")]
MovedData = Annotated[Path | None, Option(metavar="PATH", help="Where the run's data is now, if it moved.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A table that labels the images.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The table's column with the class.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="The table's column with the patient or source.")]
GroupPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Its first capture in an image's relative path is the group.")
]
Masks = Annotated[
    str | None, Option(metavar="TEMPLATE", help="Each image's mask, such as '{stem}_mask.png'.")
]
Regions = Annotated[Path | None, Option(metavar="FILE", help="Boxes, as Pascal VOC, COCO, YOLO or a table.")]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that matters most.")]

_DATA_OPTIONS = ("labels", "label", "group", "group_pattern", "masks", "regions", "positive")


def data_options(context: typer.Context) -> dict[str, Any]:
    """Return the data options that the command was given."""
    return {name: context.params[name] for name in _DATA_OPTIONS if context.params.get(name) is not None}
