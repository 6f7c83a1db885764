"""What a regions file says, whatever its format, before it is matched with the images."""

from dataclasses import dataclass, field
from pathlib import Path

from morphotex.pixels import Box

#: The class of a box that was given none.
UNNAMED = "object"


@dataclass
class Entry:
    """What is annotated in one image. A box of None is an object that is there, but has no outline."""

    image: str
    #: The folders round the regions file, which tell `train/a.png` from `test/a.png`.
    folders: tuple[str, ...] = ()
    objects: list[tuple[str, Box | None]] = field(default_factory=list)
    #: The (rows, columns) that the image had when it was annotated.
    size: tuple[int, int] | None = None
    #: Another name for the image, tried if the first finds none.
    alias: str = ""
    patients: set[str] = field(default_factory=set)


@dataclass
class Annotations:
    """The entries of a regions file or folder."""

    entries: dict[tuple[str, tuple[str, ...]], Entry] = field(default_factory=dict)
    #: Coordinates are fractions of the image's sides.
    fractional: bool = False
    #: Rows are counted up from the bottom edge.
    upwards: bool = False
    #: The format leaves out images that show no object, so an unlisted image is background.
    omits_empty: bool = False
    #: The column that gave the entries their patients, and whether its heading alone chose it.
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


def centred(x: float, y: float, width: float, height: float) -> Box:
    """Return the box of this size around a point."""
    return y - height / 2, x - width / 2, y + height / 2, x + width / 2


def cornered(x: float, y: float, width: float, height: float) -> Box:
    """Return the box of this size whose corner of least coordinates is a point."""
    return y, x, y + height, x + width
