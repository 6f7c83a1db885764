"""What a regions file says, whatever its format, before it is matched with the images."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from morphotex.errors import InputError
from morphotex.pixels import Box

#: The class of a box that was given none.
UNNAMED = "object"


class OtherFormatError(InputError):
    """A file is no annotation at all. That is harmless in a folder that also holds some."""


class Shape(NamedTuple):
    """One annotated object.

    Attributes
    ----------
    box : Box or None
        As it was drawn, perhaps backwards. None for an object that is there, but has no outline.
    fields : mapping
        What else the file says of it, such as ``iscrowd``.
    angle : float
        The radians by which the box is turned about its centre.
    counts : bool
        False for a crowd, or a region that is to be ignored.
    """

    name: str
    box: Box | None
    fields: Mapping[str, Any] = {}
    angle: float = 0
    counts: bool = True


@dataclass
class Entry:
    """What is annotated in one image."""

    image: str
    #: The folders round the regions file, which tell `train/a.png` from `test/a.png`.
    folders: tuple[str, ...] = ()
    shapes: list[Shape] = field(default_factory=list)
    #: The (rows, columns) that the image had when it was annotated.
    size: tuple[int, int] | None = None
    #: Another name for the image, tried if the first finds none.
    alias: str = ""
    patients: set[str] = field(default_factory=set)
    #: What else the file says of the image.
    fields: dict[str, Any] = field(default_factory=dict)
    #: What deserves a look, as sentences in which ``{}`` stands for the images that share them.
    doubts: set[str] = field(default_factory=set)


@dataclass
class Annotations:
    """The entries of one format."""

    format: str
    entries: dict[tuple[str, tuple[str, ...]], Entry] = field(default_factory=dict)
    #: Coordinates are fractions of the image's sides.
    fractional: bool = False
    #: Each shape is a point, as a box of no size.
    points: bool = False
    #: Coordinates are micrometres.
    micrometres: bool = False
    #: Rows are counted up from the bottom edge.
    upwards: bool = False
    #: The format leaves out images that show no object, so an unlisted image is background.
    omits_empty: bool = False
    #: It is a table, whose reader has found the classes and the patients.
    has_columns: bool = False
    #: Where the format keeps its images, as against previews of the same names.
    image_folder: str = ""
    #: The column or field that gave the entries their patients, and whether its name alone chose it.
    patient_column: str | None = None
    patients_inferred: bool = False
    #: What was assumed in reading it.
    notes: list[str] = field(default_factory=list)
    #: The files that it was read from.
    files: set[Path] = field(default_factory=set)

    def entry(self, image: str, file: Path) -> Entry:
        """Return the entry of an image that ``file`` names, new if need be."""
        self.files.add(file)
        # COCO names the folder in the file: instances_train.json.
        folders = (*file.absolute().parent.parts[-3:], file.stem.rpartition("_")[2])
        return self.entries.setdefault((image, folders), Entry(image, folders))


def stated_size(rows: Any, columns: Any) -> tuple[int, int] | None:
    """Return the size that a file states. Tools that do not know it write nothing, 0 or -1."""
    try:
        size = round(float(rows)), round(float(columns))
    except (TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


def other_fields(record: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """Return a JSON record's fields that are not ``known``, with its attributes and flags among them."""
    fields: dict[str, Any] = {}
    for key in record.keys() - known:
        is_group = key in ("attributes", "flags") and isinstance(record[key], dict)
        fields.update(record[key] if is_group else {key: record[key]})
    return fields
