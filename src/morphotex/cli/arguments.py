"""The arguments and options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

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
#: The type, placeholder and help of each data option.
_DATA_OPTIONS = {
    "labels": (Path, "FILE", "A table that labels the images."),
    "label": (str, "COLUMN", "The table's column with the class."),
    "group": (str, "COLUMN", "The table's column with the patient or source."),
    "group_pattern": (str, "REGEX", "Its first capture in an image's relative path is the group."),
    "case": (str, "COLUMN", "The table's column with the case, all of whose images get one answer."),
    "case_pattern": (str, "REGEX", "Its first capture in an image's relative path is the case."),
    "channel_pattern": (str, "REGEX", "Its first capture in a file's relative path is the channel."),
    "channel": (str, "NAME", "The channel that a segmenter sees; by default the nuclear stain."),
    "columns": (str, "A,B", "The table's columns that the model uses beside the images."),
    "site": (str, "COLUMN", "The table's column with the hospital or laboratory that a sample comes from."),
    "reader": (list[str], "COLUMN", "The table's column with a person's calls. Repeat it, or give A,B."),
    "masks": (str, "TEMPLATE", "Each image's mask, such as '{stem}_mask.png'."),
    "roi": (str, "NAME", "The structure or label in a volume's mask to measure; several as A,B."),
    "mask_classes": (str, "TEMPLATE", "Images that give the class of each object in the masks."),
    "regions": (Path, "FILE", "Boxes, as Pascal VOC, COCO, YOLO, LabelMe or a table; or points."),
    "encoding": (str, "NAME", "Of tables and annotations, such as cp1251; by default it is detected."),
    "positive": (str, "CLASS", "The class that matters most."),
}
READING = tuple(name for name in _DATA_OPTIONS if name != "positive")


def data_options(*names: str) -> Callable[[Any], Any]:
    """Give a command these data options, which it receives as ``**options``; those not given are ``None``."""

    def decorate(command: Any) -> Any:
        parameters = list(signature(command).parameters.values())[:-1]
        for name in names:
            kind, metavar, text = _DATA_OPTIONS[name]
            hint = command.__annotations__[name] = Annotated[kind | None, Option(metavar=metavar, help=text)]
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint))
        command.__signature__ = Signature(parameters)
        return command

    return decorate
